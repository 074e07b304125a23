"""The way from a tensor to a kernel. There is no GPU here, so tensors are only said to be on one."""

import multiprocessing
import struct
import subprocess
import sys
import types

import numpy as np
import paddle
import pytest

import paddlify_rt as rt
from paddlify_rt import _kernels
from paddlify_rt._kernels import calls, threads
from paddlify_rt.nn import functional as F

HALVING = (2, 2, 0, 1)


@pytest.fixture
def on_gpu(monkeypatch):
    """The tensors added to this list pass for ones on GPU 3, whose current stream is 77."""
    tensors, real = [], calls._device
    monkeypatch.setattr(calls, "_device", lambda x: 3 if any(x is other for other in tensors) else real(x))
    streams = {3: types.SimpleNamespace(cuda_stream=77)}
    monkeypatch.setattr(paddle.base.core, "_get_current_stream", streams.__getitem__, raising=False)
    calls._entry_point.cache_clear()
    return tensors


def test_gpu_tensors_go_to_the_cuda_library_on_paddles_stream(on_gpu, monkeypatch):
    seen = []
    monkeypatch.setattr(calls, "_entry_point", lambda *chosen: lambda context, *_: seen.append((chosen, context)))
    on_gpu += [rt.ones(4), rt.ones(2)]
    calls.launch("max_pool", on_gpu[0], 1, HALVING, on_gpu[1], None)
    ((chosen, context),) = seen
    assert chosen == ("max_pool", False)
    assert struct.unpack_from("qP", context) == (3, 77)


def test_a_gpu_tensor_never_reaches_the_cpu_library(on_gpu, monkeypatch):
    monkeypatch.setattr(calls, "cuda_library", lambda: None)
    on_gpu.append(rt.ones(2))
    assert not calls.serves(on_gpu[0])
    with pytest.raises(RuntimeError, match="built without a CUDA toolkit"):
        calls.launch("max_pool", on_gpu[0], 1, HALVING, rt.ones(1), None)
    with pytest.raises(RuntimeError, match="output is on another device"):
        calls.launch("max_pool", rt.ones(4), 1, HALVING, on_gpu[0], None)


def test_a_gpu_without_the_cuda_library_takes_paddles_operations(on_gpu, monkeypatch):
    monkeypatch.setattr(calls, "cuda_library", lambda: None)
    monkeypatch.setattr(calls, "launch", None)
    on_gpu.append(rt.tensor([[3.0, 4.0, 0.0, -2.0]]))
    assert F.max_pool1d(on_gpu[0], 2).tolist() == [[4, 0]]
    assert F.lp_pool1d(on_gpu[0], 2, 2).tolist() == [[5, 2]]


def test_results_reuse_freed_memory():
    program = """
import resource, paddlify_rt as rt
x = rt.ones(400_000)
faults = []
for _ in range(40):
    rt.nn.functional.silu(x)
    faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
print(faults[-1] - faults[-11])
"""
    pages_of_one_result = 400_000 * 4 // 4096
    assert int(subprocess.check_output([sys.executable, "-c", program])) < pages_of_one_result


def test_a_cuda_library_that_cannot_load_is_said(tmp_path, monkeypatch):
    monkeypatch.setattr(_kernels, "_CUDA_LIBRARY", tmp_path / "cuda.so")
    assert _kernels.cuda_library.__wrapped__() is None
    (tmp_path / "cuda.so").write_text("not a library")
    with pytest.warns(UserWarning, match="cannot load its CUDA kernels.*cuda.so"):
        assert _kernels.cuda_library.__wrapped__() is None


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (lambda: rt.ones(8)[::2], "contiguous tensors only"),
        (lambda: rt.ones(4, dtype=rt.int16), "does not take a .*int16 tensor"),
        (lambda: rt.ones([1] * 6 + [4]), r"of shape \[1, 1, 1, 1, 1, 1, 4\]"),
    ],
)
def test_what_cannot_be_described_is_refused(tensor, message):
    with pytest.raises(RuntimeError, match=message):
        calls.launch("max_pool", tensor(), 1, HALVING, rt.ones(2), None)


def test_threads_work_on_large_tensors_and_after_a_fork(monkeypatch):
    monkeypatch.setattr(threads, "count", 2)
    assert threads.pool() != 0
    values = np.random.default_rng(0).normal(size=(16, 64, 2000)).astype("float32")

    def check():
        np.testing.assert_array_equal(F.max_pool1d(rt.tensor(values), 2).numpy(), values.reshape(16, 64, -1, 2).max(3))

    check()
    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
