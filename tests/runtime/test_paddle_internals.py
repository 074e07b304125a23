"""What the write path assumes of Paddle's private members. A Paddle upgrade that breaks one shows up here first."""

import sys
import weakref

import paddle

from harness import tools
from paddlify_rt._core import native


def tracked(*shape):
    tensor = paddle.ones(list(shape))
    tensor.stop_gradient = False
    return tensor


def test_reconstruct_moves_history_and_spares_saved_values():
    x = tracked(2)
    hidden = x * 2
    squares = hidden * hidden
    hidden.reconstruct_from_(hidden + 1)
    (squares.sum() + hidden.sum()).backward()
    assert hidden.tolist() == [3, 3]
    assert x.grad.tolist() == [10, 10]


def test_shared_buffer_tells_views_from_copies():
    x = paddle.ones([2, 3])
    assert paddle.reshape(x, [6])._is_shared_buffer_with(x)
    assert not paddle.reshape(paddle.transpose(x, [1, 0]), [6])._is_shared_buffer_with(x)


def test_assign_out_writes_through_strides_and_counts_a_version():
    x = paddle.zeros([2, 3])
    paddle._C_ops.assign_out_(paddle.ones([2]), native.take_basic(x, (slice(None), 1)))
    assert x.tolist() == [[0, 1, 0], [0, 1, 0]]
    assert x.inplace_version == 1


def test_same_memory_has_a_version_counter_of_its_own():
    x = paddle.zeros([2])
    paddle._C_ops.assign_out_(paddle.ones([2]), native.same_memory(x))
    assert x.tolist() == [1, 1]
    assert x.inplace_version == 0


def test_set_impl_keeps_a_leaf_a_leaf():
    x = tracked(2)
    x._set_impl(paddle.full([3], 2.0))
    (x * x).sum().backward()
    assert x.grad.tolist() == [4, 4, 4]


def test_reading_a_node_does_not_keep_its_graph():
    class Hook:
        def __call__(self, gradient):
            return None

    result, hook = tracked(2) * 2, Hook()
    result._register_grad_hook(hook)
    alive = weakref.ref(hook)
    assert native.grad_fn(result).node_ptr() == native.grad_fn(result).node_ptr()
    del result, hook
    assert alive() is None


def test_a_very_deep_graph_is_freed():
    # In a process of its own, since the failure is a crash.
    program = """
import paddle, paddlify_rt
x = y = paddlify_rt.ones(1, requires_grad=True)
for _ in range(150_000):
    y = paddle._C_ops.add(y, x)
print(y.item())
del y
"""
    assert (
        tools.run(["bash", "-c", 'ulimit -S -s 8192; exec "$@"', "-", sys.executable, "-c", program]).stdout
        == "150001.0\n"
    )
