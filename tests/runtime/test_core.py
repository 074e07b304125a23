"""Behaviour of the runtime's core that has no twin in torch: refusals, placeholders and static graphs."""

import gc
import weakref

import numpy as np
import paddle
import pytest

import paddlify_rt as rt

_paddlify_semantics = True


def test_placeholder_can_be_named_but_not_used():
    missing = rt.unsupported("torch.distributed.rpc")

    class Child(missing.RRef):
        pass

    @missing.functions.async_execution.decorator
    def remote():
        return 1

    assert not isinstance(rt.ones(1), missing.RRef)
    for use in (missing.init_rpc, Child, remote, lambda: bool(missing.flag)):
        with pytest.raises(rt.UnsupportedError, match=r"torch\.distributed\.rpc"):
            use()


def test_call_site_functions_leave_other_receivers_to_their_own_methods():
    numbers = [2, 1]
    rt.sort(numbers)
    assert numbers == [1, 2]
    assert rt.split("a b", " ") == ["a", "b"]
    assert rt.max(np.eye(2), 1).tolist() == [1, 1]
    assert rt.bound(rt.eye(2), "max")(1).indices.tolist() == [0, 1]


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: rt.ones(1, device="xla"),
        lambda: (middle := rt.ones(1, requires_grad=True) * 2).sum().backward(create_graph=True, inputs=[middle]),
        lambda: rt.view_as_real(rt.ones(2, dtype=rt.cfloat, requires_grad=True) * 2).mul_(2),
    ],
)
def test_refusals(attempt):
    with pytest.raises(rt.UnsupportedError):
        attempt()


def test_graphs_are_kept_only_while_a_prepared_input_lives():
    gc.collect()
    source, weight = rt.ones(2, requires_grad=True), rt.nn.Parameter(rt.ones(2))
    prepared = source.double()
    kept = (prepared * weight).sum()
    kept.backward()
    kept.backward()
    assert weight.grad.tolist() == [2, 2]
    del prepared
    transposed = weight.t()
    freed = (source * transposed).sum()
    freed.backward()
    with pytest.raises(Exception, match="retain_graph"):
        freed.backward()


def test_detached_tensors_do_not_keep_their_source_alive():
    source = rt.ones(3, requires_grad=True) * 2
    kept, reference = source[1:].detach(), weakref.ref(source)
    gc.disable()
    try:
        del source
        assert reference() is None
    finally:
        gc.enable()
    assert kept.tolist() == [2, 2]


def test_write_under_a_tensor_condition_is_refused_in_a_graph():
    def forward(x):
        y = x * 2
        if x.sum() > 0:
            y.add_(1)
        return y

    with pytest.raises(NotImplementedError, match="in-place write inside a branch"):
        paddle.jit.to_static(forward, full_graph=True)(rt.ones(2))


@pytest.mark.parametrize("full_graph", [True, False])
def test_to_static_keeps_torchs_meaning(full_graph):
    def forward(x):
        y = (x * (x > 1)).view(x.size(0), -1)
        alias = y
        y += 1
        y[:, 0] = 7
        return rt.split(alias, 2, 1)[0].transpose(0, 1).sum(1, True) + y.gather(1, rt.max(y, 1, True).indices).mean()

    def run(function):
        x = rt.arange(12.0).view(2, 3, 2).requires_grad_()
        output = function(x)
        output.sum().backward()
        return output.tolist(), x.grad.tolist()

    assert run(paddle.jit.to_static(forward, full_graph=full_graph)) == run(forward)
