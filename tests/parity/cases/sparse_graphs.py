"""Sparse tensors as graph networks use them."""

import copy
import io

import torch

from support import grads, ints, module_grads, raises, rand

EDGES = [[2, 0, 1, 2, 0], [1, 3, 0, 1, 0]]


def adjacency(values=None):
    return torch.sparse_coo_tensor(torch.tensor(EDGES), rand(5) if values is None else values, (3, 4))


def described(s):
    merged = s.coalesce()
    return s.to_dense(), merged.indices(), merged.values(), list(s.shape), s.is_sparse, s.dtype, s.sparse_dim()


def case_construction():
    s = adjacency()
    yield "uncoalesced", lambda: (described(s), s._indices(), s._values(), s._nnz(), s.is_coalesced(), s.size(1))
    yield "lists", lambda: described(torch.sparse_coo_tensor(EDGES, [1, 2, 3, 4, 5]))
    yield "empty", lambda: described(torch.sparse_coo_tensor(size=(2, 3)))
    yield "hybrid", lambda: described(torch.sparse_coo_tensor([[1, 1, 0]], rand(3, 2), (3, 2)))
    yield "legacy", lambda: described(torch.sparse.FloatTensor(torch.tensor(EDGES), rand(5), torch.Size([4, 4])))
    dense = rand(3, 4).relu()
    yield "from dense", lambda: (described(dense.to_sparse()), described(dense.to_sparse(1)), dense.to_dense())
    yield "through dense", lambda: grads(lambda x: x.to_sparse().to_dense(), dense)
    yield "mask", lambda: described(dense.sparse_mask(s.coalesce()))
    yield "kinds", lambda: (bool(dense.is_sparse), torch.is_tensor(s), isinstance(s, torch.Tensor), str(s.layout))
    yield "copies", lambda: [described(t) for t in (s.double(), s.to("cpu"), s.clone(), s.detach(), copy.deepcopy(s))]
    yield "needs coalescing", lambda: (raises(s.indices), raises(s.values))


def case_saved():
    file = io.BytesIO()
    torch.save({"graph": adjacency()}, file)
    file.seek(0)
    return described(torch.load(file)["graph"])


def case_csr():
    s = adjacency().to_dense().to_sparse_csr()
    built = torch.sparse_csr_tensor([0, 2, 2, 3], [0, 3, 1], [1.0, 2.0, 3.0], size=(3, 4))
    parts = [(t.crow_indices(), t.col_indices(), t.values(), t.to_dense(), t.is_sparse_csr) for t in (s, built)]
    return parts, grads(lambda x: built @ x, rand(4, 2))


def case_products():
    for name, product in {"sparse.mm": torch.sparse.mm, "mm": torch.mm, "spmm": torch.spmm, "@": torch.matmul}.items():
        yield name, lambda: grads(lambda x: product(adjacency(), x), rand(4, 2))
    s = adjacency()
    yield "values", lambda: grads(lambda v, x: torch.sparse.mm(adjacency(v), x), rand(5), rand(4, 2))
    yield "transposed", lambda: grads(lambda x: s.t() @ x, rand(3, 2))
    yield "dense first", lambda: grads(lambda x: (x @ s, x.mm(s)), rand(2, 3))
    yield "vector", lambda: s.matmul(rand(4))
    yield "both sparse", lambda: described(torch.sparse.mm(s, s.t()))
    yield "no entries", lambda: torch.sparse.mm(torch.sparse_coo_tensor(size=(2, 3)), rand(3, 2))
    yield "addmm", lambda: grads(lambda b, x: torch.sparse.addmm(b, s, x, beta=2, alpha=3), rand(3, 2), rand(4, 2))
    yield "wrong size", lambda: raises(lambda: torch.sparse.mm(s, rand(3, 2)))
    for count in (1, 7, 60):
        edges = ints(6, 2, count)
        yield (
            f"random {count}",
            lambda: grads(
                lambda v, x: torch.sparse.mm(torch.sparse_coo_tensor(edges, v, (8, 6)), x), rand(count), rand(6, 3)
            ),
        )


def case_arithmetic():
    s, other, dense = adjacency(), rand(3, 4).relu().to_sparse(), rand(3, 4)
    yield "scaled", lambda: [t.to_dense() for t in (s * 2, 3 * s, s / 4, -s, s**2, s * torch.tensor(2.0), s * dense)]
    yield "sums", lambda: ((s + other).to_dense(), (s - other).to_dense(), dense + s, dense - s, (dense * s).to_dense())
    for dim in (0, -1, (0, 1)):
        yield f"sum {dim}", lambda: grads(lambda v: torch.sparse.sum(adjacency(v), dim).to_dense(), rand(5))
    yield "total", lambda: grads(lambda v: torch.sparse.sum(adjacency(v)), rand(5))
    yield "softmax", lambda: grads(lambda v: torch.sparse.softmax(adjacency(v), 1).to_dense(), rand(5))


class GraphLayer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(2, 2)
        self.register_buffer("graph", adjacency())

    def forward(self, x):
        return torch.sparse.mm(self.graph, self.linear(x))


def case_buffer():
    layer = GraphLayer().double()
    layer.load_state_dict(GraphLayer().state_dict())
    result = module_grads(layer, rand(4, 2, dtype=torch.float64))
    return result["output"], result["parameter_grads"], described(layer.graph), list(layer.state_dict())
