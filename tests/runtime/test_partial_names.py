"""Names that libraries may hold and query, but whose real work is refused."""

import paddle
import pytest

import paddlify_rt as rt


def test_a_flop_counter_refuses_to_count():
    with pytest.raises(rt.UnsupportedError, match="paddle.flops"), rt.utils.flop_counter.FlopCounterMode():
        pass


def test_a_storage_cannot_be_made_alone():
    with pytest.raises(rt.UnsupportedError, match="make a tensor"):
        rt.UntypedStorage(8)


def test_dtypes_keep_paddles_names_outside_converted_files():
    assert str(paddle.float32) == "paddle.float32"
