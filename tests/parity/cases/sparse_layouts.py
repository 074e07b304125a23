"""The compressed layouts, and the functions on sparse tensors beyond a plain product."""

import io

import torch

from support import each_frozen, grads, ints, raises, rand

BLOCKS = {torch.sparse_csr: None, torch.sparse_csc: None, torch.sparse_bsr: (2, 3), torch.sparse_bsc: (2, 3)}
PATTERN = torch.tensor([[1, 0, 0, 0, 2, 3], [0, 0, 0, 0, 0, 0], [0, 4, 5, 0, 0, 0], [0, 6, 0, 0, 0, 0]])


def holed(*batch):
    return rand(*batch, 4, 6) * PATTERN


def parts(s):
    if s.layout == torch.sparse_coo:
        return s.coalesce().indices(), s.coalesce().values()
    if s.layout in (torch.sparse_csr, torch.sparse_bsr):
        return s.crow_indices(), s.col_indices(), s.values()
    return s.ccol_indices(), s.row_indices(), s.values()


def described(s):
    return str(s.layout), parts(s), s.to_dense(), s.sparse_dim(), s.dense_dim(), s.is_sparse


def reloaded(s):
    file = io.BytesIO()
    torch.save(s, file)
    file.seek(0)
    return torch.load(file)


def case_layouts():
    makers = (torch.sparse_csr_tensor, torch.sparse_csc_tensor, torch.sparse_bsr_tensor, torch.sparse_bsc_tensor)
    for (layout, block), make in zip(BLOCKS.items(), makers):
        for name, dense, dense_dim in (
            ("plain", holed(), 0),
            ("batch", holed(2), 0),
            ("hybrid", holed()[..., None], 1),
        ):
            s = dense.to_sparse(layout=layout, blocksize=block, dense_dim=dense_dim)
            yield f"{layout} {name}", lambda: (described(s), s._nnz(), described(reloaded(s)))
            yield f"{layout} {name} built", lambda: described(make(*parts(s), s.shape))
            yield f"{layout} {name} size", lambda: described(torch.sparse_compressed_tensor(*parts(s), layout=layout))
        s = holed().to_sparse(layout=layout, blocksize=block)
        yield f"{layout} others", lambda: (described(s.t()), described(s.to_sparse_coo()), described(s.tanh()))
        yield f"{layout} bad", lambda: raises(lambda: make([0, 2], [0], s.values()[:1], check_invariants=True))
    x = holed()
    yield "methods", lambda: [described(s) for s in (x.to_sparse_csc(), x.to_sparse_bsr(2), x.to_sparse_bsc((1, 2)))]
    yield "between", lambda: (described(x.to_sparse_csr().to_sparse_csc()), described(x.to_sparse().to_sparse_bsr(2)))
    yield "nothing stored", lambda: described(torch.zeros(2, 3).to_sparse_csc())
    yield "uneven batch", lambda: raises(lambda: torch.stack([x, x * 0]).to_sparse_csr())
    yield "int32", lambda: parts(torch.sparse_csr_tensor(*torch.tensor([[0, 2], [0, 1]]).int(), [1.0, 2.0]))


def case_products():
    s, x = holed().to_sparse(), rand(6, 2)
    for name in ("smm", "hspmm", "hsmm"):
        yield name, lambda: described(getattr(torch, name)(s, x))
    start = rand(4, 2).relu().to_sparse()
    yield "sspaddmm", lambda: described(torch.sspaddmm(start, s, x, beta=2, alpha=3))
    yield "spellings", lambda: [described(t) for t in (start.sspaddmm(s, x), torch.saddmm(start, s, x), s.smm(x))]
    yield "dsmm", lambda: (torch.dsmm(s, x), torch.mv(s, x[:, 0]), torch.addmm(rand(4, 2), s, x, beta=2))
    yield "csc", lambda: (s.to_sparse_csc() @ x, x.T @ s.to_sparse_csr().t())
    yield "bmm", lambda: grads(lambda y: torch.bmm(holed(2).to_sparse(), y), rand(2, 6, 3))
    for reduce in ("mean", "amax", "amin"):
        rows = PATTERN.sign().float().to_sparse_csr()
        yield f"ties {reduce}", lambda: grads(lambda y: torch.sparse.mm(rows, y, reduce), ints(2, 6, 4).float())

    def sampled(a, b):
        return torch.sparse.sampled_addmm(s.to_sparse_csr(), a, b, beta=2, alpha=3).values()

    yield "sampled", lambda: each_frozen(sampled, rand(4, 3), rand(3, 6))
    yield "sampled batch", lambda: sampled(rand(2, 4, 3), rand(2, 3, 6))


def case_functions():
    s = torch.sparse_coo_tensor([[2, 0, 1, 2, 0], [1, 3, 0, 1, 0]], rand(5), (3, 4))
    other = rand(3, 4).relu().to_sparse()
    for name, function in {
        "unary": lambda: [torch.abs(s), torch.log1p(s * s), s.relu(), torch.neg(s), s.square(), s.half(), s.int()],
        "binary": lambda: [torch.add(s, other, alpha=2), torch.mul(s, other), torch.div(s, 2), s * rand(3, 1)],
        "axes": lambda: [torch.t(s), torch.transpose(s, 0, 1), s.permute(1, 0), s.unsqueeze(1)],
        "joined": lambda: [torch.cat([s, other]), torch.cat([s, other], -1), torch.stack([s, other], 1)],
        "picked": lambda: [s.index_select(0, torch.tensor([2, 2, 0])), s[2], s.select(1, 0)],
        "sums": lambda: [torch.sum(s, 0), s.sum(1, keepdim=True)],
        "grown": lambda: [
            s.clone().sparse_resize_((5, 4), 2, 0),
            torch.resize_as_sparse_(s.clone(), torch.cat([s, s])),
        ],
        "cleared": lambda: [s.clone().sparse_resize_and_clear_((2, 2, 3), 2, 1)],
        "diagonals": lambda: [torch.sparse.spdiags(rand(3, 3), torch.tensor([0, -1, 2]), (3, 4))],
    }.items():
        yield name, lambda: [(str(t.layout), t.to_dense()) for t in function()]
    yield "dense results", lambda: (torch.sum(s), s[2, 1], s[1, 1])
    yield "log_softmax", lambda: grads(lambda x: torch.sparse.log_softmax(x.to_sparse(), 1).values(), holed())
    for name in ("BFloat16", "Byte", "Char", "Double", "Half", "Int", "Long", "Short"):
        yield name, lambda: getattr(torch.sparse, f"{name}Tensor")(2, 3).to_dense()


def case_invariant_switch():
    switch = torch.sparse.check_sparse_tensor_invariants
    seen = [switch.is_enabled(), switch()(switch.is_enabled)()]
    switch.enable()
    with switch(False):
        seen.append(switch.is_enabled())
    seen += [switch.is_enabled(), raises(lambda: torch.sparse_coo_tensor([[3]], [1.0], (2,)))]
    switch.disable()
    return seen, switch.is_enabled()


def case_large_matrix_methods():
    dense = rand(12, 7, dtype=torch.float64).relu()
    for function in (torch.svd_lowrank, torch.pca_lowrank):
        yield function.__name__, lambda: [part.abs() for part in function(dense.to_sparse(), 3)]
    root = rand(2, 12, 12, dtype=torch.float64)
    A, B = root @ root.mT + torch.eye(12), torch.diag(rand(12, low=1, high=2, dtype=torch.float64))

    def pairs(*args, **options):
        values, vectors = torch.lobpcg(*args, tol=1e-13, **options)
        return values, vectors * vectors[..., :1, :]

    yield "lobpcg", lambda: (grads(lambda a: pairs(a, 2), A), torch.rand(1))
    yield "lobpcg smallest", lambda: grads(lambda a: pairs(a, 2, n=3, largest=False), A[0])
    yield "lobpcg general", lambda: pairs(A[0].to_sparse(), B=B, X=root[1, :, :2], iK=B)
    yield "lobpcg too small", lambda: raises(lambda: torch.lobpcg(A, 5))
