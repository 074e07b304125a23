"""What the runtime refuses of torch's environment, and the helpers that have no parity case."""

import os

import paddle
import pytest

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rt.jit.save(rt.nn.ReLU(), "model.pt"), "jit.trace"),
        (lambda: rt.optim.ASGD([rt.zeros(1)], rt.ones(1, requires_grad=True), differentiable=True).step(), "options"),
    ],
)
def test_what_would_change_results_is_refused(attempt, message):
    with pytest.raises(UnsupportedError, match=message):
        attempt()


def test_script_and_trace_of_older_releases_keep_the_python():
    @rt.jit.script
    def double(x):
        return x * 2

    class Scripted(rt.jit.ScriptModule):
        @rt.jit.script_method
        def forward(self, x):
            return double(x) + 1

    assert rt.jit.trace(rt.jit.script(Scripted()), rt.zeros(1), check_trace=False)(rt.ones(1)).tolist() == [3]


def test_print_options():
    try:
        rt.set_printoptions(precision=2, threshold=float("inf"))
        assert "0.33," in str(rt.ones(2000) / 3) and "..." not in str(rt.ones(2000))
    finally:
        rt.set_printoptions(profile="default")
    assert "..." in str(rt.ones(2000))


def test_adam_checks_replaced_state_before_using_raw_memory():
    param = rt.nn.Parameter(rt.ones(64))
    optimizer = rt.optim.Adam([param])
    param.grad = rt.ones(64)
    optimizer.step()
    optimizer.state[param]["exp_avg"] = rt.zeros(3)
    with pytest.raises((ValueError, RuntimeError)):
        optimizer.step()


def test_optimizers_train_paddles_own_layers():
    layer = paddle.nn.Linear(2, 1, bias_attr=False)
    before = layer.weight.numpy().copy()
    layer(paddle.ones([1, 2])).sum().backward()
    rt.optim.SGD(layer.parameters(), lr=0.5).step()
    assert layer.weight.numpy() == pytest.approx(before - 0.5)


def leave_mark(index, folder):
    (folder / str(index)).touch()


def fail_second(index, how):
    if index == 1:
        how()


def test_started_processes_run_and_report_failures(tmp_path):
    start = rt.multiprocessing.start_processes
    start(leave_mark, (tmp_path,), nprocs=2, start_method="fork")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1"]
    with pytest.raises(rt.multiprocessing.ProcessRaisedException, match="(?s)process 1 .*ZeroDivisionError"):
        start(fail_second, (lambda: 1 / 0,), nprocs=2, start_method="fork")
    with pytest.raises(rt.multiprocessing.ProcessExitedException, match="exit code 7"):
        start(fail_second, (lambda: os._exit(7),), nprocs=2, start_method="fork")
