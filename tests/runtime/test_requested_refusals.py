"""What torch allows of quantization, compiling and custom functions, and the runtime refuses."""

import subprocess
import sys

import paddle
import pytest

import paddlify_rt as rt

TABLE = rt.ones(2)


def per_tensor(scale=0.1):
    return rt.quantize_per_tensor(rt.ones(2, 2), scale, 0, rt.qint8)


def per_channel(zero_points):
    return rt.quantize_per_channel(rt.ones(2, 2), rt.ones(2), rt.tensor(zero_points), 0, rt.quint8)


@pytest.mark.parametrize(
    "call",
    [
        lambda: per_channel([0, 0])[..., 0],
        lambda: per_channel([0.5, 0.5])[0],
        lambda: per_tensor().__setitem__(0, per_tensor(0.2)[0]),
        lambda: per_tensor().view(rt.int8),
        lambda: rt.compile(rt.nn.ReLU(), backend=lambda graph, inputs: graph),
        lambda: rt.graph_to_dot(rt.ao.quantization.FakeQuantize(), [rt.ones(2)]),
    ],
)
def test_refused(call):
    with pytest.raises(rt.UnsupportedError):
        call()


def test_a_backward_pass_in_a_graph_reads_only_what_ctx_holds():
    class Holder:
        pass

    class Hiding(rt.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.holder = Holder()
            ctx.holder.factor = x.exp()
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.holder.factor

    class Global(Hiding):
        @staticmethod
        def backward(ctx, grad):
            return grad * TABLE

    class Misshapen(Hiding):
        @staticmethod
        def backward(ctx, grad):
            return grad.repeat(2)

    def run(function, x):
        return function.apply(x)

    for function, message in ((Hiding, "can read only"), (Global, "can read only"), (Misshapen, "does not fit")):
        with pytest.raises(RuntimeError, match=message):
            paddle.jit.to_static(run, full_graph=True)(function, rt.ones(2, requires_grad=True))


REFUSED_THEN_FREED = """
import gc, types, paddle, paddlify_rt as rt

class Hiding(rt.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.holder = types.SimpleNamespace(factor=x.exp())
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.holder.factor

def run(x):
    return Hiding.apply(x)

try:
    paddle.jit.to_static(run, full_graph=True)(rt.ones(2, requires_grad=True))
except RuntimeError as error:
    print("can read only" in str(error))
holders = [item for item in gc.get_objects() if isinstance(item, types.SimpleNamespace) and hasattr(item, "factor")]
print([holder.factor.use_empty() for holder in holders])
gc.collect()
"""


def test_a_refused_graph_can_be_freed(tmp_path):
    """In a new process, so that the trace is also what first imports `nn`."""
    (program := tmp_path / "program.py").write_text(REFUSED_THEN_FREED)
    assert subprocess.check_output([sys.executable, program], text=True).split() == ["True", "[True]"]


def test_a_custom_backward_pass_cannot_be_in_a_graphs_loop():
    class Doubled(rt.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

    def grow(x):
        while x.sum() < 10:
            x = Doubled.apply(x)
        return x

    with pytest.raises(rt.UnsupportedError, match="inside a loop"):
        paddle.jit.to_static(grow, full_graph=True)(rt.ones(2, requires_grad=True))
