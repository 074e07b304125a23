"""Arithmetic on two sparse tensors that share half of their entries. Each call reads the indices of its result."""

from functools import partial

import torch

# Nodes and edges of graphs like Cora, PubMed and ogbn-arxiv.
GRAPHS = ((2_708, 10_000), (19_717, 90_000), (169_343, 1_000_000))
# Rows of an embedding table, those that a batch touches, and their width.
TABLES = ((30_000, 1_000, 64), (50_000, 8_000, 128), (250_000, 30_000, 256))
ON_TORCH = type(torch.zeros(1)).__module__.startswith("torch")


def overlapping(shape, axes, count):
    indices = torch.stack([torch.randint(size, (count * 3 // 2,)) for size in shape[:axes]])
    parts = indices[:, :count], indices[:, -count:]
    return [torch.sparse_coo_tensor(part.contiguous(), torch.rand(count, *shape[axes:]) + 1, shape) for part in parts]


def graphs(prepare=lambda s: s.coalesce()):
    for nodes, edges in GRAPHS:
        yield f"{nodes} nodes, {edges} edges", *map(prepare, overlapping((nodes, nodes), 2, edges))


def matrices():
    return graphs(lambda s: s.coalesce().to_sparse_csr())


def forward(pairs, function):
    def read(s):
        return (s._indices(), s._values()) if s.is_sparse else (s.crow_indices(), s.col_indices(), s.values())

    for size, a, b in pairs:
        yield size, lambda a=a, b=b: read(function(a, b))


def gradients(function, a, b, values, gradient):
    return torch.autograd.grad(function(a, b).values(), values, gradient, retain_graph=True)


def with_backward(function):
    for size, *operands in graphs():
        values = [s.values().clone().requires_grad_() for s in operands]
        a, b = (torch.sparse_coo_tensor(s.indices(), v, s.shape, is_coalesced=True) for s, v in zip(operands, values))
        gradient = torch.randn(function(a, b)._nnz())
        yield size, partial(gradients, function, a, b, values, gradient)


def bench_coo_add():
    yield from forward(graphs(), torch.add)


def bench_coo_sub():
    yield from forward(graphs(), torch.sub)


def bench_coo_mul():
    yield from forward(graphs(), torch.mul)


def bench_coo_div_beside_torch_add():
    """torch has no such quotient. Its sum stores the same entries."""
    yield from forward(graphs(), torch.add if ON_TORCH else torch.div)


def bench_coo_add_with_backward():
    yield from with_backward(torch.add)


def bench_coo_mul_with_backward():
    yield from with_backward(torch.mul)


def bench_coo_div_with_backward_beside_torch_add():
    yield from with_backward(torch.add if ON_TORCH else torch.div)


def bench_coo_add_of_rows():
    for rows, touched, width in TABLES:
        pair = [s.coalesce() for s in overlapping((rows, width), 1, touched)]
        yield from forward([(f"{touched} rows of {width}", *pair)], torch.add)


def bench_uncoalesced_add():
    yield from forward(graphs(lambda s: s), torch.add)


def bench_uncoalesced_mul():
    yield from forward(graphs(lambda s: s), torch.mul)


def bench_coalesce():
    yield from forward(graphs(lambda s: s), lambda a, _: a.coalesce())


def bench_csr_add():
    yield from forward(matrices(), torch.add)


def bench_csr_sub_beside_torch_add():
    yield from forward(matrices(), (lambda a, b: torch.add(a, b, alpha=-1)) if ON_TORCH else torch.sub)


def bench_csr_mul():
    yield from forward(matrices(), torch.mul)


def bench_csr_div_beside_torch_add():
    yield from forward(matrices(), torch.add if ON_TORCH else torch.div)
