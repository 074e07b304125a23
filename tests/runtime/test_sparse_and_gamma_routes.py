"""Sparse arithmetic and gamma gradients where no kernel reaches, and where torch has nothing to compare with."""

import math
import operator

import pytest

import paddlify_rt as rt
from paddlify_rt._kernels import calls

OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv)


def outcome(function, seed, layout, coalesced):
    rt.manual_seed(seed)
    leaves, operands = [], []
    for count in (seed % 3 * 4, 6):
        leaves.append((rt.rand(count, 2, dtype=rt.float64) + 1).requires_grad_())
        s = rt.sparse_coo_tensor(rt.randint(3, (2, count)), leaves[-1], (3, 3, 2)).to_sparse(layout=layout)
        if layout is rt.sparse_csr:
            s = rt.sparse_csr_tensor(s.crow_indices().int(), s.col_indices().int(), s.values(), s.shape)
        operands.append(s.coalesce() if coalesced else s)
    result = function(*operands)
    (result.to_dense() * rt.rand(3, 3, 2)).sum().backward()
    merged = result.to_sparse().coalesce()
    return [merged.indices(), merged.values(), leaves[1].grad], result.is_coalesced()


@pytest.mark.parametrize("function", OPERATORS)
def test_paddles_operations_give_what_the_kernels_do(function, monkeypatch):
    cases = [(seed, *kind) for seed in range(3) for kind in ((None, False), (None, True), (rt.sparse_csr, False))]
    expected = [outcome(function, *case) for case in cases]
    monkeypatch.setattr(calls, "reaches", lambda tensor: False)
    for case, (tensors, coalesced) in zip(cases, expected):
        found, found_coalesced = outcome(function, *case)
        assert found_coalesced == coalesced, case
        assert all(a.shape == b.shape and rt.allclose(a, b, 1e-12, 0, True) for a, b in zip(found, tensors)), case


@pytest.mark.parametrize("reached", [True, False])
def test_row_starts_are_checked_on_both_routes(reached, monkeypatch):
    monkeypatch.setattr(calls, "reaches", lambda tensor: reached)
    with pytest.raises(RuntimeError, match="must rise from 0"):
        rt.sparse_csr_tensor([0, 2, 1], [0], [1.0], (2, 2))


def test_a_quotient_stores_what_either_operand_does():
    a = rt.sparse_coo_tensor([[0, 1, 2, 3, 3]], [1.0, -1.0, 0.0, 2.0, 4.0], (6,))
    quotient = a / rt.sparse_coo_tensor([[4, 3]], [5.0, 2.0], (6,))
    assert quotient.indices().tolist() == [[0, 1, 2, 3, 4]]
    assert quotient.values().tolist() == pytest.approx([math.inf, -math.inf, math.nan, 3, 0], nan_ok=True)


def test_a_batch_must_stay_even():
    a, b = (rt.stack([rt.eye(2), second]).to_sparse_csr() for second in (rt.eye(2), 1 - rt.eye(2)))
    with pytest.raises(RuntimeError, match="same number of stored elements"):
        a + b


def test_positions_beyond_64_bits_are_refused():
    huge = rt.sparse_coo_tensor([[0], [0]], [1.0], (2**32, 2**32))
    with pytest.raises(rt.UnsupportedError, match="overflow 64 bits"):
        huge + huge


def test_a_dense_sum_goes_to_a_dense_out():
    out = rt.zeros(2, 2)
    assert rt.sub(rt.eye(2).to_sparse(), rt.ones(2, 2), alpha=2, out=out) is out
    assert out.tolist() == [[-1, -2], [-2, -1]]


def test_half_precision_slopes_on_the_cpu_are_those_of_float32():
    shape, sample = rt.tensor([0.5, 3.0, 20.0]), rt.tensor([0.25, 2.0, 17.0])
    assert rt.equal(rt._standard_gamma_grad(shape.half(), sample.half()), rt._standard_gamma_grad(shape, sample).half())
