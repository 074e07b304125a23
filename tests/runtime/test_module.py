"""nn.Module beside native Paddle code, and the refusals that torch has no twin for."""

import subprocess
import sys

import numpy as np
import paddle
import pytest

import paddlify_rt as rt
from paddlify_rt import nn
from paddlify_rt._core import UnsupportedError
from paddlify_rt.utils.checkpoint import checkpoint


class Frozen(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.register_buffer("order", rt.tensor([2, 0, 1]))
        self.offset = rt.ones(3)

    def train(self, mode=True):
        super().train(mode)
        self.linear.eval()
        return self

    def forward(self, x):
        return self.linear(x).index_select(1, self.order) + self.offset


class NativeBranch(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.inner = Frozen()

    def forward(self, x):
        if x.mean() > 100:
            x = x * 0
        return self.inner(x)


def native_parent():
    return paddle.nn.Sequential(paddle.nn.Linear(3, 3), Frozen())


def native_children():
    return nn.Sequential(paddle.nn.Linear(3, 3), NativeBranch())


both_nestings = pytest.mark.parametrize("make", [native_parent, native_children])


def assert_close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-5, atol=1e-6)


@both_nestings
def test_state_moves_between_mixed_models(make):
    source, x = make(), rt.randn(2, 3)
    for load in ("set_state_dict", "load_state_dict"):
        target = make()
        assert list(map(list, getattr(target, load)(source.state_dict()))) == [[], []]
        assert_close(target(x), source(x))
    assert len(source.state_dict()) == 5


@both_nestings
def test_overridden_train_is_reached(make):
    net = make()
    (frozen,) = (module for module in net.sublayers() if isinstance(module, Frozen))
    net.eval()
    assert not frozen.training
    net.train()
    assert frozen.training and not frozen.linear.training


@both_nestings
def test_casts_spare_integer_buffers(make):
    net = make()
    net.to(dtype="float64")
    assert {parameter.dtype for parameter in net.parameters()} == {paddle.float64}
    assert [buffer.dtype for buffer in net.buffers()] == [paddle.int64]


@both_nestings
@pytest.mark.parametrize("grouped", [False, True])
def test_paddle_optimizer_trains_every_parameter(make, grouped):
    net = make()
    optimizer = paddle.optimizer.SGD(0.5, parameters=[{"params": net.parameters()}] if grouped else net.parameters())
    net(rt.randn(2, 3)).sum().backward()
    expected = [(parameter - 0.5 * parameter.grad).detach() for parameter in net.parameters()]
    optimizer.step()
    assert len(expected) == 4
    for parameter, value in zip(net.parameters(), expected):
        assert_close(parameter, value)


@both_nestings
def test_mixed_models_export(make, tmp_path):
    net = make()
    net.eval()
    paddle.jit.save(net, str(tmp_path / "net"), input_spec=[paddle.static.InputSpec([None, 3])])
    loaded = paddle.jit.load(str(tmp_path / "net"))
    for batch in (1, 4):
        x = rt.randn(batch, 3)
        assert_close(loaded(x), net(x))


@pytest.mark.parametrize("full_graph", [True, False])
def test_to_static_trains_and_updates_rebound_buffers(full_graph):
    class Counting(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Linear(3, 2), nn.Tanh())
            self.register_buffer("total", rt.zeros(3))

        def forward(self, x):
            self.total = self.total + x.sum(0)
            return self.body(x)

    net, x = Counting(), rt.randn(2, 3)
    (expected,) = rt.autograd.grad(net.body(x).sum(), net.body[0].weight)
    paddle.jit.to_static(net, full_graph=full_graph, backend=None)
    net(x)
    net(x).sum().backward()
    assert_close(net.body[0].weight.grad, expected)
    assert_close(net.total, 2 * x.sum(0))


def test_failed_export_leaves_the_module_as_it_was(tmp_path):
    class Failing(nn.Module):
        def forward(self, x):
            self.cache = x * 2
            return x.no_such_method()

    net = Failing()
    net.cache = None
    with pytest.raises(Exception, match="no_such_method"):
        paddle.jit.save(net, str(tmp_path / "net"), input_spec=[paddle.static.InputSpec([None, 3])])
    assert net.cache is None


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_recurrent_layer_exports_with_a_dynamic_length(kind, tmp_path):
    net, x = nn.Sequential(getattr(nn, kind)(3, 2, bidirectional=True)), rt.randn(4, 2, 3)
    paddle.jit.save(net, str(tmp_path / "net"), input_spec=[paddle.static.InputSpec([None, None, 3])])
    assert_close(paddle.jit.load(str(tmp_path / "net"))(x)[0], net(x)[0])


def test_paddle_helpers_accept_a_module(tmp_path):
    net = nn.Sequential(nn.Linear(3, 2), nn.ReLU())
    assert paddle.summary(net, (1, 3))["total_params"] == 8
    assert len(net.parameters() + net.parameters(include_sublayers=False)) == 2
    paddle.save(net.state_dict(), str(tmp_path / "net.pdparams"))
    assert_close(paddle.load(str(tmp_path / "net.pdparams"))["0.weight"], net[0].weight)
    net.extra = net.create_parameter([2])
    assert isinstance(net.extra, nn.Parameter) and "extra" in net.state_dict()


def test_legacy_hook_refuses_gradients_that_depend_on_torch_internals():
    layer = nn.Linear(2, 2)
    layer.register_backward_hook(lambda module, grad_input, grad_output: grad_input[0])
    with pytest.raises(Exception, match="register_full_backward_hook"):
        layer(rt.randn(1, 2)).sum().backward()


def test_several_devices_are_refused(monkeypatch):
    monkeypatch.setattr(rt.cuda, "is_available", lambda: True)
    with pytest.raises(UnsupportedError, match="one GPU"):
        nn.DataParallel(nn.Linear(1, 1), device_ids=[0, 1])


def test_checkpoint_reruns_on_the_input_as_it_was():
    x = rt.randn(3).requires_grad_()
    h = x * 1
    h.add_(checkpoint(rt.sin, h, use_reentrant=False))
    h.sum().backward()
    assert_close(x.grad, 1 + x.cos())


def test_grad_during_another_grad_is_refused():
    def slope(x):
        return rt.autograd.grad(x.sin().sum(), x, create_graph=True)[0] * x

    x = rt.randn(3).requires_grad_()
    with pytest.raises(UnsupportedError, match="during another"):
        rt.autograd.grad(checkpoint(slope, x, use_reentrant=False).sum(), x)


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_checkpoint_saves_memory():
    code = """
import paddlify_rt as rt
from paddlify_rt.utils.checkpoint import checkpoint

def resident():
    return int(open("/proc/self/statm").read().split()[1])

def chain(x):
    for _ in range(4):
        x = rt.nn.functional.gelu(x.sin())  # One gradient of Paddle's, and one of the runtime's.
    return x

x, kept = rt.ones(10_000_000).requires_grad_(), []
for reentrant in (False, True, None):
    before = resident()
    kept.append(chain(x) if reentrant is None else checkpoint(chain, x, use_reentrant=reentrant))
    print(resident() - before)
"""
    *checkpointed, plain = map(int, run_python(code))
    assert max(checkpointed) < plain / 4


@pytest.mark.parametrize(
    "imports", ["import einops, paddlify_rt", "import paddlify_rt; assert 'einops' not in sys.modules"]
)
def test_einops_backend_is_installed_in_either_import_order(imports):
    code = f"""
import sys
{imports}
import einops
x = paddlify_rt.ones(2).requires_grad_()
einops.reduce(x, "a ->", "max").backward()
print(*x.grad.tolist())
"""
    assert run_python(code) == ["0.5", "0.5"]
