"""Worker processes fail loudly and leave nothing behind."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import pytest

import paddlify_rt as rt
from harness import tools
from paddlify_rt.utils.data import DataLoader, IterableDataset


class Faulty:
    """Calls `fault` at index 2."""

    def __init__(self, fault):
        self.fault = fault

    def __len__(self):
        return 5

    def __getitem__(self, index):
        return self.fault() if index == 2 else index


class NeedsTwoArguments(Exception):
    def __init__(self, first, second):
        super().__init__(first, second)


def throw(error):
    raise error


@pytest.fixture(autouse=True)
def no_process_is_left():
    yield
    gc.collect()
    assert multiprocessing.active_children() == []


def test_an_error_is_raised_in_order_and_loading_goes_on():
    batches = iter(DataLoader(Faulty(lambda: throw(KeyError("lost"))), None, num_workers=2))
    assert [next(batches), next(batches)] == [0, 1]
    with pytest.raises(KeyError, match="worker process 0.*in throw.*lost"):
        next(batches)
    assert list(batches) == [3, 4]


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (lambda: throw(NeedsTwoArguments(1, 2)), RuntimeError, "Caught NeedsTwoArguments"),
        (lambda: throw(type("Local", (ValueError,), {})()), ValueError, "Caught Local"),
        (threading.Lock, TypeError, "cannot pickle"),
        (lambda: os._exit(3), RuntimeError, "exited unexpectedly with exit code 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), RuntimeError, "exit code -9"),
        (sys.exit, RuntimeError, "exited unexpectedly"),
    ],
)
def test_failures_reach_the_caller(fault, kind, message):
    with pytest.raises(kind, match=message):
        list(DataLoader(Faulty(fault), None, num_workers=2))


def test_a_stuck_worker_times_out():
    with pytest.raises(RuntimeError, match="timed out after 0.5 seconds"):
        list(DataLoader(Faulty(threading.Event().wait), num_workers=1, timeout=0.5))


def test_a_failing_init_function_is_reported():
    with pytest.raises(OSError, match="no disk"):
        list(DataLoader(range(3), num_workers=1, worker_init_fn=lambda _: throw(OSError("no disk"))))


def test_leaving_an_endless_stream_early_stops_the_workers():
    class Endless(IterableDataset):
        def __iter__(self):
            while True:
                yield rt.zeros(100_000)

    for batch in DataLoader(Endless(), 2, num_workers=2):
        assert batch.shape == (2, 100_000)
        break
    assert multiprocessing.active_children() == []


def test_requests_and_replies_larger_than_a_pipe_do_not_deadlock():
    batches = DataLoader(range(600_000), 150_000, num_workers=1, collate_fn=list)
    assert [key for batch in batches for key in batch] == list(range(600_000))


def test_persistent_workers_are_reused_and_replaced_after_a_death():
    loader = DataLoader(Faulty(os.getpid), None, num_workers=1, persistent_workers=True)
    pid = list(loader)[2]
    assert list(loader)[2] == pid
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(RuntimeError, match="exited unexpectedly"):
        list(loader)
    assert list(loader)[2] != pid


def test_workers_of_one_loader_do_not_stop_those_of_another():
    outer = iter(DataLoader(range(9), None, num_workers=1))
    assert list(DataLoader(range(3), None, num_workers=1)) == [0, 1, 2]
    assert list(outer) == list(range(9))


START_METHODS = """
import multiprocessing
import paddlify_rt as rt
from paddlify_rt.utils.data import DataLoader

class Products:
    def __init__(self, context):
        self.matrix, self.reads = rt.ones(300, 300), context.Value("i", 0)
    def __len__(self):
        return 4
    def __getitem__(self, index):
        with self.reads.get_lock():
            self.reads.value += 1
        return (self.matrix @ self.matrix)[0, 0] + rt.rand(())

if __name__ == "__main__":
    rt.set_num_threads(4)
    seen = []
    for method in ("fork", "spawn"):
        dataset = Products(multiprocessing.get_context(method))
        dataset[0]  # Starts this process's thread pool.
        rt.manual_seed(0)
        seen.append(rt.cat(list(DataLoader(dataset, 2, num_workers=1, multiprocessing_context=method))).tolist())
        assert dataset.reads.value == 5
    assert seen[0] == seen[1] and 300 <= min(seen[0]) < max(seen[0]) <= 301, seen
    print("agreed")
"""


def test_fork_after_threaded_work_agrees_with_spawn(tmp_path):
    (tmp_path / "main.py").write_text(START_METHODS)
    assert tools.run([sys.executable, tmp_path / "main.py"]).stdout.strip() == "agreed"


KILLED_MAIN = """
import os, signal, time
from paddlify_rt.utils.data import DataLoader

main, forks = os.getpid(), []

def hold_back_the_second_worker():
    while len(forks) == 2 and os.getppid() == main:
        time.sleep(0.01)

os.register_at_fork(before=lambda: forks.append(1), after_in_child=hold_back_the_second_worker)
batches = iter(DataLoader(range(99), num_workers=2, multiprocessing_context="fork"))
print(int(next(batches)), flush=True)
os.kill(main, signal.SIGKILL)
"""


def test_workers_exit_when_the_main_process_is_killed_even_before_they_start():
    with subprocess.Popen([sys.executable, "-c", KILLED_MAIN], stdout=subprocess.PIPE, start_new_session=True) as main:
        try:
            # The workers inherit the pipe, so it ends only when they have all gone.
            assert main.communicate(timeout=300)[0] == b"0\n"
        except subprocess.TimeoutExpired:
            os.killpg(main.pid, signal.SIGKILL)
            raise
