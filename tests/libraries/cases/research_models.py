"""The main models of vit-pytorch, x-transformers and vector-quantize-pytorch, and torchdiffeq's solvers."""

import importlib

import torch
import torchdiffeq
import vector_quantize_pytorch as vq
import x_transformers as xt
from torch import nn

from support import ints, rand, training_record

VIT = {"image_size": 16, "patch_size": 4, "num_classes": 5, "dim": 16, "depth": 2, "heads": 2, "mlp_dim": 32}
VITS = {
    "vit.ViT": {**VIT, "dropout": 0.1, "emb_dropout": 0.1},
    "simple_vit.SimpleViT": VIT,
    "deepvit.DeepViT": VIT,
    "cait.CaiT": {**VIT, "cls_depth": 1},
    "pit.PiT": {**VIT, "depth": (1, 1)},
    "t2t.T2TViT": {"image_size": 16, "num_classes": 5, "dim": 16, "depth": 1, "heads": 2, "mlp_dim": 32},
    "cross_vit.CrossViT": {
        "image_size": 16,
        "num_classes": 5,
        "sm_dim": 8,
        "lg_dim": 16,
        "sm_patch_size": 4,
        "lg_patch_size": 8,
        "depth": 1,
        "dropout": 0,
        "emb_dropout": 0,
    },
    "cvt.CvT": {"num_classes": 5, "s1_emb_dim": 8, "s2_emb_dim": 8, "s3_emb_dim": 8, "s3_depth": 1},
    "nest.NesT": {
        "image_size": 16,
        "patch_size": 2,
        "num_classes": 5,
        "dim": 8,
        "heads": 2,
        "num_hierarchies": 2,
        "block_repeats": (1, 1),
    },
    "cct.CCT": {
        "img_size": 16,
        "embedding_dim": 16,
        "num_layers": 1,
        "num_heads": 2,
        "num_classes": 5,
        "dropout_rate": 0.0,
    },
    "parallel_vit.ViT": VIT,
    "vit_for_small_dataset.ViT": VIT,
    "xcit.XCiT": {**VIT, "cls_depth": 1},
    "rvt.RvT": VIT,
}


def vit(path, **options):
    module, name = path.split(".")
    return getattr(importlib.import_module(f"vit_pytorch.{module}"), name)(**options)


def case_vit_pytorch():
    images = rand(3, 3, 16, 16)
    for path, options in VITS.items():
        yield path, lambda: training_record(vit(path, **options), lambda model: model(images))
    ragged = [[rand(3, 16, 8), rand(3, 8, 8)], [rand(3, 12, 16)]]
    yield "NaViT", lambda: training_record(vit("na_vit.NaViT", **VIT), lambda model: model(ragged))
    dino = {"image_size": 16, "hidden_layer": "to_latent", "projection_hidden_size": 8, "num_classes_K": 8}
    yield (
        "Dino",
        lambda: training_record(vit("dino.Dino", net=vit("vit.ViT", **VIT), **dino), lambda model: model(images)),
    )


DECODERS = {
    "plain": {},
    "rotary": {"rotary_pos_emb": True, "use_rmsnorm": True, "ff_glu": True, "ff_swish": True, "attn_kv_heads": 1},
    "flash": {"attn_flash": True, "attn_qk_norm": True},
    "alibi": {"alibi_pos_bias": True, "attn_num_mem_kv": 2, "sandwich_norm": True},
    "relative": {"rel_pos_bias": True, "attn_pre_talking_heads": True, "gate_residual": True, "shift_tokens": 1},
    "dropout": {"attn_dropout": 0.1, "ff_dropout": 0.1, "macaron": True},
}


def case_x_transformers():
    tokens, mask = ints(20, 3, 9), torch.arange(9) < torch.tensor([[9], [6], [4]])

    def wrapper(layers):
        return xt.TransformerWrapper(num_tokens=20, max_seq_len=16, attn_layers=layers)

    for name, options in DECODERS.items():
        model = xt.AutoregressiveWrapper(wrapper(xt.Decoder(dim=32, depth=2, heads=2, **options)))
        yield name, lambda: training_record(model, lambda model: model(tokens))
        yield f"{name} generates", lambda: model.generate(tokens[:, :3], 4)
    yield (
        "encoder",
        lambda: training_record(wrapper(xt.Encoder(dim=16, depth=2, heads=2)), lambda model: model(tokens, mask=mask)),
    )
    sides = {
        f"{side}_{key}": value
        for side in ("enc", "dec")
        for key, value in {"num_tokens": 20, "depth": 1, "heads": 2, "max_seq_len": 16}.items()
    }
    yield (
        "XTransformer",
        lambda: training_record(xt.XTransformer(dim=16, **sides), lambda model: model(tokens, tokens, mask=mask)),
    )
    vision = xt.ViTransformerWrapper(image_size=8, patch_size=4, num_classes=3, attn_layers=xt.Encoder(dim=16, depth=1))
    yield "vision", lambda: training_record(vision, lambda model: model(rand(2, 3, 8, 8)))


QUANTIZERS = {
    "plain": lambda: vq.VectorQuantize(dim=8, codebook_size=16),
    "kmeans": lambda: vq.VectorQuantize(dim=8, codebook_size=4, kmeans_init=True, threshold_ema_dead_code=2),
    "cosine": lambda: vq.VectorQuantize(dim=8, codebook_size=16, codebook_dim=4, heads=2, use_cosine_sim=True),
    "learnable": lambda: vq.VectorQuantize(
        dim=8, codebook_size=16, learnable_codebook=True, ema_update=False, orthogonal_reg_weight=1.0
    ),
    "residual": lambda: vq.ResidualVQ(dim=8, num_quantizers=3, codebook_size=16),
    "grouped": lambda: vq.GroupedResidualVQ(dim=8, groups=2, num_quantizers=2, codebook_size=16),
    "FSQ": lambda: vq.FSQ([8, 5, 5], dim=8),
    "LFQ": lambda: vq.LFQ(codebook_size=16, dim=8),
    "residual FSQ": lambda: vq.ResidualFSQ(dim=8, levels=[8, 5, 3], num_quantizers=2),
    "residual LFQ": lambda: vq.ResidualLFQ(dim=8, codebook_size=16, num_quantizers=2),
    "SimVQ": lambda: vq.SimVQ(dim=8, codebook_size=16),
    "random projection": lambda: vq.RandomProjectionQuantizer(dim=8, codebook_size=16, codebook_dim=4),
}


def case_vector_quantize():
    features = rand(2, 12, 8)
    for name, build in QUANTIZERS.items():
        yield name, lambda: training_record(nn.Sequential(nn.Linear(8, 8), build()), lambda model: model(features))
    residual = QUANTIZERS["residual"]().eval()
    yield "decoding", lambda: residual.get_output_from_indices(residual(features)[1])


class Dynamics(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))

    def forward(self, t, y):
        return self.net(y) * torch.cos(t)


def case_torchdiffeq():
    for solver in (torchdiffeq.odeint_adjoint, torchdiffeq.odeint):
        for method in ("dopri5", "rk4"):
            start = rand(3, 2, dtype=torch.float64).requires_grad_()
            times = torch.linspace(0, 2, 4, dtype=torch.float64).requires_grad_()
            yield (
                f"{solver.__name__} {method}",
                lambda: (
                    training_record(Dynamics().double(), lambda model: solver(model, start, times, method=method)),
                    start.grad,
                    times.grad,
                ),
            )
    yield (
        "float32 adjoint",
        lambda: training_record(
            Dynamics(),
            lambda model: torchdiffeq.odeint_adjoint(model, rand(3, 2), torch.linspace(0, 1, 3), rtol=1e-6, atol=1e-7),
        ),
    )
