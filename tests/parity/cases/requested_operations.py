"""Tensor operations that Paddle's community asked for, each on the inputs where Paddle's own version goes wrong."""

import itertools
import pickle

import torch

from support import each_frozen, grads, ints, raises, rand

F64, C128 = torch.float64, torch.complex128
INF, NAN = float("inf"), float("nan")


def doubles(*shape, **bounds):
    return rand(*shape, dtype=F64, **bounds)


def complexes(*shape):
    return torch.complex(doubles(*shape), doubles(*shape))


def dominant(make, *shape):
    return make(*shape) + 4 * torch.eye(shape[-1], dtype=F64)


def extremes(dtype=torch.float32):
    return torch.tensor([0.0, -0.0, 0.5, -2.5, NAN, INF, -INF], dtype=dtype)


def sparse(*shape):
    return doubles(*shape) * (ints(2, *shape) > 0)


def coo_parts(tensor):
    merged = tensor.coalesce()
    return merged.indices(), merged.values(), tuple(merged.shape)


def case_h2_cholesky_inverse():
    for make, shape, upper in itertools.product((doubles, complexes), ((3, 3), (2, 3, 3)), (False, True)):
        # Both triangles are filled, and one must not be read.
        factor = make(*shape) * (1 - torch.eye(3, dtype=F64)) + 3 * torch.eye(3, dtype=F64)
        label = make.__name__, shape, upper
        yield label, lambda: factor.cholesky_inverse(upper)
        yield label, lambda: grads(lambda f: torch.cholesky_inverse(f.triu() if upper else f.tril(), upper), factor)


def case_h3b_block_diag():
    yield "ranks", lambda: each_frozen(torch.block_diag, doubles(), doubles(2), doubles(2, 3))
    yield "empty", lambda: grads(torch.block_diag, doubles(0, 2), doubles(2, 2), doubles(3, 0))
    yield "dtypes", lambda: grads(torch.block_diag, ints(5, 2, 2), rand(2), doubles(1, 1), torch.tensor(True))


def case_h4_ormqr():
    for (rows, columns), left, transpose in itertools.product(((5, 3), (4, 4)), (True, False), (True, False)):
        reflectors, tau = torch.geqrf(doubles(2, rows, columns))
        other = doubles(2, rows, 2) if left else doubles(2, 2, rows)
        yield (
            (rows, left, transpose),
            lambda: each_frozen(lambda *args: torch.ormqr(*args, left, transpose), reflectors, tau, other),
        )
    reflectors, tau = torch.geqrf(complexes(4, 3))
    yield "complex", lambda: grads(lambda *args: torch.ormqr(*args, transpose=True), reflectors, tau, complexes(4, 2))


def case_h7_sinc():
    yield "finite", lambda: grads(torch.sinc, torch.tensor([0.0, 1e-3, 0.5, -1.0, 7.25], dtype=F64))
    yield "not finite", lambda: (torch.sinc(extremes()), extremes().sinc_(), torch.special.sinc(extremes(F64)))
    yield "integers", lambda: (torch.sinc(torch.arange(-2, 3)), torch.sinc(torch.tensor([True, False])))
    yield "in place", lambda: grads(lambda x: (x * 2).sinc_(), doubles(4))


def case_h9_cartesian_prod():
    yield "three", lambda: each_frozen(torch.cartesian_prod, doubles(2), doubles(3), doubles(1))
    yield "one", lambda: grads(torch.cartesian_prod, doubles(3))
    yield "empty", lambda: torch.cartesian_prod(ints(4, 2), ints(4, 0))


def case_h10a_signed_infinities():
    for dtype in (torch.float16, torch.bfloat16, F64):
        yield dtype, lambda: (torch.isposinf(extremes(dtype)), extremes(dtype).isneginf())
    for x in (torch.tensor([True, False]), ints(3, 2), rand(0)):
        yield x.dtype, lambda: (x.isposinf(), torch.isneginf(x))


def case_h10b_isreal():
    mixed = torch.tensor([1, 1j, 2 + 0j, complex(NAN, 0), complex(0, NAN)])
    return [torch.isreal(x) for x in (extremes(), ints(3, 2), torch.tensor([True]), mixed, rand(0, 2))]


def case_h10c_isin():
    for count, invert in itertools.product((2, 300), (False, True)):
        pool = torch.cat([torch.arange(count) / 2, torch.tensor([NAN, INF])])
        yield (count, invert), lambda: torch.isin(extremes(), pool, invert=invert)
    yield "only NaN", lambda: torch.isin(extremes(), torch.tensor([NAN, NAN]))
    yield "both infinities", lambda: torch.isin(extremes(), extremes())
    yield "numbers", lambda: (torch.isin(2, torch.arange(4)), torch.isin(torch.arange(4), 2.0))
    yield "dtypes", lambda: torch.isin(torch.arange(4, dtype=torch.int32), torch.tensor([0.5, 3.0], dtype=F64))


def case_h11a_bernoulli():
    for dtype in (torch.float32, F64, torch.int64, torch.uint8, torch.bool):
        yield dtype, lambda: torch.zeros(20, dtype=dtype).bernoulli_(0.3)
        yield dtype, lambda: torch.zeros(4, 5, dtype=dtype).bernoulli_(rand(5, low=0))


def case_h11b_log_normal():
    yield "draws", lambda: (torch.empty(20).log_normal_(), torch.empty(3, dtype=F64).log_normal_(mean=0.5, std=0.25))
    yield "old contents", lambda: grads(lambda x: (x * 2).log_normal_() * x, doubles(4))


def case_h12_lu_solve():
    for make, left, adjoint in itertools.product((doubles, complexes), (True, False), (False, True)):
        factor, pivots = torch.linalg.lu_factor(dominant(make, 2, 3, 3).flip(-2))
        yield (
            (make.__name__, left, adjoint),
            lambda: each_frozen(
                lambda lu, b: torch.linalg.lu_solve(lu, pivots, b, left=left, adjoint=adjoint).resolve_conj(),
                factor,
                make(2, 3, 3),
            ),
        )
    yield "factor", lambda: grads(torch.linalg.lu_factor, doubles(2, 4, 3))
    yield "no columns", lambda: torch.linalg.lu_solve(*torch.linalg.lu_factor(doubles(3, 3)), doubles(3, 0))
    yield "no rows", lambda: torch.linalg.lu_solve(*torch.linalg.lu_factor(doubles(0, 0)), doubles(0, 2))


def case_h14_tensor_inverses():
    for make in (doubles, complexes):
        matrix = dominant(make, 6, 6)
        yield "inverse", lambda: grads(lambda a: torch.linalg.tensorinv(a, ind=2), matrix.reshape(2, 3, 6))
        yield "solve", lambda: each_frozen(torch.linalg.tensorsolve, matrix.reshape(2, 3, 3, 2), make(2, 3))
        moved = matrix.reshape(2, 3, 6).permute(2, 0, 1)
        yield "dims", lambda: torch.linalg.tensorsolve(moved, make(2, 3), dims=(0,))


def case_h15_ldl():
    for make, hermitian in ((doubles, False), (complexes, False), (complexes, True)):
        half = make(2, 5, 5)
        # A zero diagonal forces pivots of 2 by 2.
        matrix = (half + (half.mH if hermitian else half.mT)) * (1 - torch.eye(5, dtype=F64))
        factor, pivots = torch.linalg.ldl_factor(matrix, hermitian=hermitian)
        yield "factor", lambda: (factor, pivots, torch.linalg.ldl_factor_ex(matrix, hermitian=hermitian))
        yield "solve", lambda: torch.linalg.ldl_solve(factor, pivots, make(2, 5, 2), hermitian=hermitian)
    yield "singular", lambda: torch.linalg.ldl_factor_ex(torch.zeros(3, 3))


def case_h17_sparse_mask():
    for shape, sparse_dims in (((3, 4), 2), ((2, 3, 2), 3), ((2, 1, 2, 2, 2), 5), ((3, 2, 2), 1)):
        mask = sparse(*shape).to_sparse(sparse_dims)
        yield shape, lambda: coo_parts(doubles(*shape).sparse_mask(mask))
        yield shape, lambda: grads(lambda x: x.sparse_mask(mask).to_dense(), doubles(*shape))
    yield "empty", lambda: coo_parts(rand(2, 2).sparse_mask(torch.zeros(2, 2).to_sparse()))
    for pattern in (sparse(3, 4), torch.eye(3, dtype=F64).repeat(2, 1, 1)):
        picked = doubles(*pattern.shape).sparse_mask(pattern.to_sparse_csr())
        yield "csr", lambda: (picked.crow_indices(), picked.col_indices(), picked.values())


def joins(join, dims):
    for dim in dims:
        first, second = sparse(2, 3, 2), sparse(2, 3, 2)
        yield dim, lambda: coo_parts(join([first.to_sparse(), second.to_sparse()], dim))
        yield ("hybrid", dim), lambda: coo_parts(join([first.to_sparse(2), second.to_sparse(2)], dim))
    yield "csr", lambda: raises(lambda: join([sparse(2, 2).to_sparse_csr()] * 2))


def case_h18_sparse_cat():
    yield from joins(torch.cat, (0, 1, -1))
    yield "empty", lambda: coo_parts(torch.cat([torch.zeros(2, 3, dtype=F64).to_sparse(), sparse(1, 3).to_sparse()]))


def case_h19_sparse_stack():
    yield from joins(torch.stack, (0, 2, -1))


def case_h22_sparse_arithmetic():
    first, second = sparse(3, 4), sparse(3, 4)
    patterns = first.to_sparse(), second.to_sparse()
    for operation in (torch.add, torch.sub, torch.mul):

        def combined(*values):
            operands = [torch.sparse_coo_tensor(like.indices(), each, (3, 4)) for like, each in zip(patterns, values)]
            return operation(*operands).to_dense()

        yield operation.__name__, lambda: each_frozen(combined, *(pattern.values() for pattern in patterns))
    for operation in (torch.add, torch.mul):
        yield "csr", lambda: operation(first.to_sparse_csr(), second.to_sparse_csr()).to_dense()
    yield "csr gradient", lambda: grads(lambda a: a.to_sparse_csr().to_dense(), first)
    yield "csr values", lambda: grads(lambda a: a.to_sparse_csr().values(), first)
    yield "div", lambda: grads(lambda a: torch.div(a.to_sparse(), 4).to_dense(), first)


def case_h24c_quantile():
    levels, x = torch.tensor([0.1, 0.5, 0.8], dtype=F64), doubles(3, 6)
    for interpolation in ("linear", "lower", "higher", "midpoint", "nearest"):
        yield interpolation, lambda: grads(lambda x: torch.quantile(x, levels, 1, interpolation=interpolation), x)
    yield "levels", lambda: each_frozen(lambda x, q: torch.quantile(x, q, 1, keepdim=True), x, levels)
    yield "one level", lambda: (torch.quantile(x, levels[:1], 0), torch.nanquantile(x, levels[:1]))
    holes = x.clone()
    holes[0], holes[1, 2] = NAN, NAN
    for function in (torch.quantile, torch.nanquantile):
        found = grads(lambda x: function(x, 0.3, dim=1), holes)
        # Known exception: which of several equal cells, here the NaNs of row 0, gets the gradient.
        yield function.__name__, lambda: (found["output"], found["grads"][0][0].sum(), found["grads"][0][1:])


def case_h25a_histogram():
    for dtype, density in itertools.product((torch.float32, F64), (False, True)):
        x, weight = rand(40, dtype=dtype), rand(40, dtype=dtype, low=0)
        edges = torch.tensor([-1.5, -0.1, 0.3, 2.0], dtype=dtype)
        yield "count", lambda: torch.histogram(x, 5, density=density)
        yield "range", lambda: torch.histogram(x, bins=4, range=(-1.0, 1.1), weight=weight, density=density)
        yield "edges", lambda: torch.histogram(torch.cat([x, edges]), edges, density=density)


def case_h26a_view():
    def written_through(x, y):
        base = x * 1
        base.view(-1)[1:3] = y
        base.view(3, 2).mul_(y)
        return base

    yield "sizes", lambda: grads(lambda x: (x.view(-1, 2), x.view((6,)), x.view(size=[1, 6])), doubles(2, 3))
    yield "dtype", lambda: (rand(2, 2).view(torch.int32), rand(2, 2).view(torch.uint8))
    yield "empty", lambda: (rand(0, 3).view(3, 0), rand(0, 4).view(-1, 2))
    yield "write", lambda: each_frozen(written_through, doubles(2, 3), doubles(2))


def case_h28a_round():
    x = torch.tensor([0.5, 1.5, 2.5, -0.125, 0.375, 15.0, 25.0, 1234.567, NAN, INF], dtype=F64)
    for decimals in (0, 2, -1):
        yield (
            decimals,
            lambda: (grads(lambda x: torch.round(x, decimals=decimals), x), x.float().round(decimals=decimals)),
        )


def case_h30b_stft():
    window = torch.hann_window(6, dtype=F64)
    for mode in ("reflect", "replicate", "constant", "circular"):
        yield (
            mode,
            lambda: each_frozen(
                lambda x, w: torch.stft(x, 8, 3, 6, w, pad_mode=mode, return_complex=True), doubles(2, 20), window
            ),
        )
    options = {"win_length": 6, "window": window, "center": False, "normalized": True, "return_complex": True}
    for make in (doubles, complexes):
        yield make.__name__, lambda: grads(lambda x: torch.stft(x, 8, **options), make(20))


def case_h31_complex_normal():
    for dtype, count in itertools.product((torch.complex64, C128), (3, 20)):
        yield count, lambda: (torch.randn(count, dtype=dtype), torch.empty(count, dtype=dtype).normal_(1.0, 2.0))


def case_w_rng_state():
    state = torch.get_rng_state()
    first = torch.rand(3)
    torch.random.set_rng_state(pickle.loads(pickle.dumps(state)))
    same = torch.equal(state, torch.random.get_rng_state())
    return state.dtype, tuple(state.shape), same, first, torch.rand(3)


def case_w_numpy_force():
    x, tracked = rand(3), rand(3).requires_grad_()
    x.numpy()[0] = 5
    x.numpy(force=True)[1] = 6
    return x, tracked.numpy(force=True), raises(lambda: tracked.numpy()), complexes(2).conj().numpy(force=True)


def case_w_filldiag():
    for shape, wrap in (((3, 3), False), ((7, 3), False), ((7, 3), True), ((2, 4), True), ((3, 3, 3), False)):
        # Rounding this value to float32 would show.
        yield (shape, wrap), lambda: grads(lambda x: (x * 1).fill_diagonal_(0.1, wrap) - 0.1 == 0, doubles(*shape))
        yield (shape, wrap), lambda: grads(lambda x: (x * 1).fill_diagonal_(0.1, wrap=wrap), doubles(*shape))


def case_w_type():
    x = rand(2) * 5
    casts = x.type(torch.int64), x.type(torch.DoubleTensor), x.type("torch.IntTensor"), x.type(dtype=torch.float16)
    return x.type(), x.long().type(), casts, x.type(x.type()) is x, grads(lambda x: x.type(F64), x)


def case_w_rot90():
    for turns in (-1, 0, 2, 5):
        yield turns, lambda: grads(lambda x: torch.rot90(input=x, k=turns, dims=(2, 0)), doubles(2, 3, 2))


def case_w_tile():
    return grads(lambda x: (x.tile(2, 2), x.tile((2,)), x.tile(2, 1, 3), torch.tile(x, dims=(1, 2))), doubles(2, 3))


def case_w_inplace():
    with_gradients = "exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid sin cos tan tanh abs ceil square"
    for name in with_gradients.split():
        yield name, lambda: grads(lambda x: getattr(x * 1, f"{name}_")(), doubles(4, low=0.1))
    for name, shift in (("asinh_", 0), ("acosh_", 1), ("atanh_", 0)):
        x = doubles(4, low=0.1) + shift
        yield name, lambda: (getattr(x, name)() is x, x)
    yield "functions", lambda: (torch.expm1_(doubles(3)), torch.exp_(doubles(3)), doubles(3).square_())


def case_w_assert():
    failures = [raises(lambda: torch._assert(condition, "no")) for condition in (True, False, rand(1) > 9, rand(1) < 9)]
    try:
        torch._assert(condition=1 > 2, message="the reason")
    except AssertionError as error:
        return failures, str(error)


def case_w_logit():
    x, out = torch.tensor([-0.5, 0.0, 0.05, 0.3, 1.0, 1.5], dtype=F64), torch.empty(6, dtype=F64)
    for eps in (None, 0.1):
        yield eps, lambda: grads(lambda x: torch.logit(input=x, eps=eps), x)
        yield eps, lambda: (torch.special.logit(x, eps, out=out) is out, out.clone(), x.clone().logit_(eps))


def case_w_aminmax():
    x = torch.tensor([[1.0, 1.0, 3.0, 3.0], [2.0, NAN, 0.0, 5.0]], dtype=F64)
    yield "ties", lambda: grads(lambda x: torch.aminmax(x, dim=1, keepdim=True), x[:1])
    yield "nan", lambda: (torch.aminmax(x), x.aminmax(dim=0).min, x.aminmax(dim=-1).max)
    yield "integers", lambda: torch.aminmax(ints(9, 2, 3), dim=0)


def case_w_addcmul():
    yield (
        "broadcast",
        lambda: each_frozen(lambda *xs: torch.addcmul(*xs, value=0.1), doubles(3), doubles(2, 1), doubles()),
    )
    yield "integers", lambda: ints(9, 3).addcmul_(ints(9, 3), ints(9, 1), value=2)


def case_triangular_solves_with_a_frozen_side():
    factor, right = dominant(doubles, 3, 3).tril(), doubles(3, 2)
    yield (
        "triangular",
        lambda: each_frozen(lambda a, b: torch.linalg.solve_triangular(a, b, upper=False), factor, right),
    )
    yield "cholesky", lambda: each_frozen(torch.cholesky_solve, right, factor)


def case_searching_for_infinities():
    rows = torch.tensor([[-INF, -INF, 0.0, 1.0, INF], [-3.0, -2.0, 0.5, INF, INF]])
    for right in (False, True):
        yield right, lambda: torch.searchsorted(rows, extremes().repeat(2, 1), right=right, out_int32=right)
        yield right, lambda: torch.bucketize(extremes(), rows[0, 2:4], right=right)
