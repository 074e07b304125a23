"""What the random, linear algebra, sparse and distribution code does where torch cannot be its twin."""

import gc
import multiprocessing
import threading
import weakref

import numpy as np
import paddle
import pytest

import paddlify_rt as rt
from paddlify_rt._ops import draws


def test_manual_seed_also_seeds_paddle():
    def paddles_draw(seed):
        rt.manual_seed(seed)
        return paddle.rand([4]).tolist()

    assert paddles_draw(-1) == paddles_draw(-1) != paddles_draw(2)


def test_fork_rng_restores_paddles_generator():
    with rt.random.fork_rng():
        inside = paddle.rand([4]).tolist()
    assert paddle.rand([4]).tolist() == inside


def test_a_forked_process_continues_the_stream_without_moving_its_parents():
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(rt.randint(10**9, (3,)).tolist()))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert results.get() == rt.randint(10**9, (3,)).tolist()


def test_threads_share_a_generator_without_losing_or_repeating_draws():
    generator, found = rt.Generator().manual_seed(1), []

    def draw():
        for _ in range(20):
            found.extend(rt.randint(2**60, (500,), generator=generator).tolist())

    threads = [threading.Thread(target=draw) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(found) == sorted(rt.randint(2**60, (40000,), generator=generator.manual_seed(1)).tolist())


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("uniform", (-1.0, 3.0)),
        ("normal", (2.0, 0.5)),
        ("bernoulli", (0.3,)),
        ("exponential", (2.0,)),
        ("geometric", (0.2,)),
        ("cauchy", (1.0, 2.0)),
        ("log_normal", (0.0, 0.5)),
        ("integers", (-3, 4)),
    ],
)
def test_draws_from_paddles_generator_have_the_streams_distribution(name, parameters):
    """A stream of None is what a GPU and an exported graph use."""
    rt.manual_seed(0)
    ours, paddles = (
        np.sort(getattr(draws, name)(stream, (20000,), rt.float32, *parameters).numpy())
        for stream in (rt.default_generator, None)
    )
    gap = np.abs(np.searchsorted(ours, ours, "right") - np.searchsorted(paddles, ours, "right")).max()
    assert gap / 20000 < 0.025


def test_paddles_own_keywords_and_calls_still_work():
    x = paddle.zeros([50]).uniform_(min=2.0, max=3.0)
    assert 2 <= float(x.min()) <= float(x.max()) <= 3
    assert x.is_sparse() is False
    assert not x.is_sparse
    native = paddle.sparse.sparse_coo_tensor([[0], [1]], [5.0], [1, 2])
    assert native.is_sparse() is True
    assert native.to_dense().tolist() == [[0.0, 5.0]]


def test_spellings_that_torch_has_removed_mean_what_they_meant():
    a = rt.tensor([[4.0, 2.0], [2.0, 3.0]])
    assert rt.equal(rt.cholesky(a, upper=True), rt.linalg.cholesky(a, upper=True))
    assert rt.equal(a[:, :1].qr(some=False).Q, rt.linalg.qr(a[:, :1], "complete").Q)
    signal = rt.arange(16.0)
    assert rt.equal(rt.stft(signal, 8), rt.stft(signal, 8, return_complex=False))


def test_a_singular_matrix_has_its_cofactors_as_the_gradient_of_det():
    a = rt.tensor([[1.0, 2.0], [2.0, 4.0]], dtype=rt.float64, requires_grad=True)
    rt.det(a).backward()
    np.testing.assert_allclose(a.grad.numpy(), [[4, -2], [-2, 1]], atol=1e-12)


def test_a_factorisation_that_is_never_differentiated_is_freed():
    a = rt.eye(3, requires_grad=True) * 2
    watched, result = weakref.ref(a), rt.linalg.inv(a)
    del a, result
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("name", ["Gamma", "Beta", "StudentT"])
def test_a_second_derivative_through_a_gamma_draw_is_refused(name):
    shape = rt.ones(2, requires_grad=True)
    (slope,) = rt.autograd.grad(getattr(rt.distributions, name)(shape, 1.0).rsample().sum(), shape, create_graph=True)
    with pytest.raises(rt.UnsupportedError, match="no second derivative"):
        slope.sum().backward()


def sparse():
    return rt.eye(2).to_sparse()


@pytest.mark.parametrize(
    "call",
    [
        lambda: rt.exp(sparse()),
        lambda: rt.cat([sparse(), rt.eye(2)]),
        lambda: rt.mean(sparse()),
        lambda: rt.zeros_like(sparse()),
        lambda: rt.nn.functional.linear(sparse(), rt.eye(2)),
        lambda: paddle.concat([sparse(), sparse()]),
        lambda: rt.eye(2)[sparse()],
        lambda: rt.tensor(sparse()),
        lambda: sparse()[:1],
        lambda: sparse().reshape(4),
        lambda: rt.masked.sum(sparse()),
        lambda: rt.lobpcg(rt.eye(3), tracker=print),
        lambda: sparse() == sparse(),
        lambda: sparse().requires_grad_().grad,
        lambda: rt.sparse.mm(sparse(), rt.eye(2), "amax"),
        lambda: rt.sparse_coo_tensor([[0], [2]], [1.0], (2, 2)),
        lambda: rt.sparse_coo_tensor([[0], [-1]], [1.0], (2, 2)),
        lambda: rt.linalg.lu_factor(rt.eye(2), pivot=False),
    ],
)
def test_what_is_not_implemented_raises(call):
    with pytest.raises((TypeError, ValueError, AttributeError, IndexError, RuntimeError)):
        call()
