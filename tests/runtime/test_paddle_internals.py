"""What the write path assumes of Paddle's private members. A Paddle upgrade that breaks one shows up here first."""

import paddle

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
