"""Embeddings, one-hot codes and distances."""

import torch
import torch.nn.functional as F
from torch import nn

from support import grads, ints, module_grads, raises, rand, second_order

DOUBLE = torch.float64


def case_embedding():
    for shape in [(), (7,), (2, 3, 2), (0,), (2, 0)]:
        for options in [{}, {"padding_idx": 1}, {"padding_idx": -1, "scale_grad_by_freq": True}]:
            indices = ints(4, *shape)
            yield (shape, str(options)), lambda: grads(lambda table: F.embedding(indices, table, **options), rand(4, 3))
    yield "int32, strided", lambda: module_grads(nn.Embedding(5, 3), ints(5, 2, 3).int().T)
    for norm_type in (1, 2):
        layer = nn.Embedding(6, 4, max_norm=1.5, norm_type=norm_type)
        yield ("max_norm", norm_type), lambda: (module_grads(layer, ints(4, 5)), layer.weight)
    indices = ints(4, 6)
    yield "second order", lambda: second_order(lambda table: F.embedding(indices, table, 1), rand(4, 3))
    yield "integer table", lambda: F.embedding(indices, ints(9, 4, 2))
    yield "top level", lambda: torch.embedding(rand(4, 2), indices)
    for bad in ([4], [-1], [1.0]):
        yield str(bad), lambda: raises(lambda: F.embedding(torch.tensor(bad), rand(4, 2)))


def case_from_pretrained():
    for kind in (nn.Embedding, nn.EmbeddingBag):
        for freeze in (True, False):
            yield (
                (kind.__name__, freeze),
                lambda: module_grads(kind.from_pretrained(rand(4, 3), freeze, padding_idx=0), ints(4, 2, 3)),
            )


def case_embedding_bag():
    indices, offsets = ints(5, 9), torch.tensor([0, 2, 2, 3, 9])
    for mode in ("sum", "mean", "max"):
        for options in [{}, {"padding_idx": int(indices[2])}, {"include_last_offset": True}]:
            yield (
                (mode, str(options)),
                lambda: module_grads(nn.EmbeddingBag(5, 3, mode=mode, **options), indices, offsets),
            )
            yield (
                (mode, str(options), "2d"),
                lambda: module_grads(nn.EmbeddingBag(5, 3, mode=mode, **options), indices.view(3, 3)),
            )
    yield "weighted", lambda: module_grads(nn.EmbeddingBag(5, 3, mode="sum"), indices, offsets, rand(9))
    yield "old argument order", lambda: F.embedding_bag(rand(5, 3), indices, offsets)
    yield "nothing", lambda: module_grads(nn.EmbeddingBag(5, 3), indices[:0], offsets[:1])
    for bad in ([1, 2], [0, 12]):
        yield str(bad), lambda: raises(lambda: F.embedding_bag(indices, rand(5, 2), torch.tensor(bad)))


def case_one_hot():
    yield (
        "values",
        lambda: [
            F.one_hot(ints(4, 2, 3)),
            F.one_hot(ints(4, 3), 6),
            F.one_hot(torch.tensor(2)),
            F.one_hot(ints(4, 0), 3),
        ],
    )
    for bad in ([3], [-1], [1.0]):
        yield str(bad), lambda: raises(lambda: F.one_hot(torch.tensor(bad), 3))


def case_distances():
    x, y = rand(4, 5, dtype=DOUBLE), rand(4, 5, dtype=DOUBLE)
    x[0] = 0
    for p in (1, 2, 3, float("inf")):
        yield ("normalize", p), lambda: grads(lambda x: F.normalize(x, p), x)
        yield ("pairwise", p), lambda: grads(nn.PairwiseDistance(p, keepdim=True), x, y[:1])
        yield ("pdist", p), lambda: grads(lambda x: F.pdist(x, p), x)
    yield "normalize two axes", lambda: grads(lambda x: F.normalize(x, dim=(0, 2)), rand(2, 3, 4))
    yield "normalize scalar", lambda: F.normalize(torch.tensor(-2.0), dim=0)
    for other in (y, y[0], y[:, :1], y[:, None], y.float(), y * 1e-10):
        yield (
            ("cosine", tuple(other.shape), other.element_size()),
            lambda: grads(lambda a, b: torch.cosine_similarity(a, b, dim=-1), x, other),
        )
