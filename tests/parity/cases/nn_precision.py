"""Half precision and autocast on the CPU."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from support import grads, ints, module_grads, raises, rand

HALVES = (torch.float16, torch.bfloat16)


def in_precision(result, dtype):
    """Each tensor with its dtype, compared in `dtype`, whose rounding float32 results carry under autocast.

    A parameter's gradient sums rounded terms that may cancel, so it is measured against its largest cell.
    """
    output = result["output"]
    found = [output if torch.is_tensor(output) else output[0], *result["grads"]]
    found += [grad / grad.abs().max().round().clamp(min=1) for grad in result.get("parameter_grads", {}).values()]
    return [(tensor.to(dtype), tensor.dtype) for tensor in found if tensor is not None]


def vision():
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1, padding_mode="reflect"),
        nn.BatchNorm2d(4),
        nn.SiLU(inplace=True),
        nn.AvgPool2d(2),
        nn.ConvTranspose2d(4, 4, 2, 2, bias=False),
        nn.GroupNorm(2, 4),
        nn.Upsample(scale_factor=2),
        nn.GELU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(16, 3),
    )


def text():
    layer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True)
    return nn.Sequential(nn.Embedding(7, 8, padding_idx=0), layer, nn.RMSNorm(8), nn.Linear(8, 3), nn.LogSoftmax(-1))


def case_half_models():
    for dtype in HALVES:
        yield (
            f"vision {dtype}",
            lambda: in_precision(module_grads(vision().to(dtype), rand(3, 2, 4, 4, dtype=dtype)), dtype),
        )
        yield f"text {dtype}", lambda: in_precision(module_grads(text().to(dtype), ints(7, 2, 3)), dtype)
        for kind in (nn.LSTM, nn.GRU, nn.LSTMCell):
            yield (
                kind.__name__,
                lambda: in_precision(module_grads(kind(3, 4).to(dtype), rand(4, 3, dtype=dtype)), dtype),
            )


def case_half_kernels_round_once():
    names = "relu6 hardswish hardsigmoid leaky_relu elu selu celu silu gelu softplus logsigmoid mish softshrink"
    for dtype in HALVES:
        x = torch.cat([rand(8) * 3, torch.zeros(1)]).to(dtype)
        for name in names.split():
            yield f"{name} {dtype}", lambda: grads(getattr(F, name), x)
        yield "in place", lambda: [F.elu_(y := x.clone()) is y, y]
        yield "mixed dtypes", lambda: raises(lambda: F.linear(x, x.float()))


def case_autocast_rules():
    m, v = rand(4, 4) + 3 * torch.eye(4), rand(4)
    low, image = m.bfloat16(), rand(1, 2, 4, 4).bfloat16()
    programs = {
        "products": lambda: [m @ m, v @ v, m.mm(m), torch.addmm(v, m, m), m[None].bmm(low[None]), F.linear(low, m, v)],
        "built on products": lambda: [torch.einsum("ij,jk", m, m), torch.tensordot(m, m, 1), torch.inner(m, m)],
        "left alone": lambda: [m.mv(v), v.dot(v), m.det(), m.double() @ m.double(), low.softmax(0), m + low],
        "written": lambda: [m.clone().addmm_(m, m), torch.mm(m, m, out=torch.empty(4, 4))],
        "float32": lambda: [low.prod(0), low.trace(), torch.linalg.inv(low), torch.fft.rfft(low), torch.cdist(low, m)],
        "promoted": lambda: [torch.cat([low, m]), torch.stack([m, low]), low.index_copy(0, torch.tensor([1]), m[:1])],
        "losses": lambda: [F.cross_entropy(low, ints(4, 4)), F.mse_loss(low, m), F.l1_loss(low, low.t())],
        "padding": lambda: [F.pad(image, [1, 1] * n, mode) for n in (2, 3) for mode in ("reflect", "replicate")],
        "pooling": lambda: [F.max_pool2d(image, 2), F.max_pool3d(image, 2), F.avg_pool3d(image, 2)],
        "layers": lambda: [F.prelu(m, v), F.scaled_dot_product_attention(m, low, m), F.layer_norm(low, [4], v)],
    }
    for name, program in programs.items():
        yield name, torch.autocast("cpu")(program)


def case_autocast_models():
    for dtype in HALVES:
        models = {
            "vision": (vision(), rand(3, 2, 4, 4)),
            "text": (text(), ints(7, 2, 3)),
            "gru": (nn.GRU(3, 4), rand(4, 2, 3)),
            "rnn": (nn.RNN(3, 4), rand(4, 2, 3)),
            "cell": (nn.LSTMCell(3, 4), rand(2, 3)),
        }
        for name, (model, x) in models.items():
            model.forward = torch.autocast("cpu", dtype)(model.forward)
            yield f"{name} {dtype}", lambda: in_precision(module_grads(model, x), dtype)


def case_autocast_reaches_recomputation():
    layer = nn.Linear(3, 3)
    for reentrant in (False, True):
        run = torch.autocast("cpu")(lambda x: checkpoint(lambda y: layer(y).tanh(), x, use_reentrant=reentrant))
        yield f"reentrant {reentrant}", lambda: in_precision(grads(run, rand(2, 3)), torch.bfloat16)


def case_autocast_switches():
    m, record = rand(2, 2), []
    with torch.autocast("cpu", torch.float16, cache_enabled=False):
        record += [m @ m, torch.autocast_increment_nesting(), torch.autocast_decrement_nesting()]
        with torch.autocast("cpu", enabled=False):
            record += [m @ m, torch.is_autocast_cache_enabled()]
        torch.set_autocast_dtype("cpu", torch.bfloat16)
        torch.set_autocast_cache_enabled(True)
        torch.clear_autocast_cache()
        record += [m @ m, torch.is_autocast_cache_enabled()]
        torch.set_autocast_enabled("cpu", False)
        record.append(m @ m)
        torch.set_autocast_cpu_enabled(True)
        torch.set_autocast_cpu_dtype(torch.float16)
        record += [m @ m, torch.is_autocast_cpu_enabled()]
    with torch.autocast("cuda", enabled=False):
        torch.set_autocast_gpu_dtype(torch.bfloat16)
        record.append(torch.get_autocast_gpu_dtype())
    return record, m @ m, torch.get_autocast_cpu_dtype(), torch.get_autocast_gpu_dtype()
