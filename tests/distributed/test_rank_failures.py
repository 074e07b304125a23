"""What has no oracle in torch, where it hangs, aborts or reads the wrong memory."""

import os
import pickle
import signal
import socket
import threading
import time
import types
from datetime import timedelta

import paddle
import pytest
from paddle.base import core

import paddlify_rt as rt
from paddlify_rt import UnsupportedError
from paddlify_rt import distributed as dist
from paddlify_rt.distributed import _communicator, _lifecycle, _rendezvous, _sockets
from paddlify_rt.distributed.optim import ZeroRedundancyOptimizer
from paddlify_rt.nn.parallel import DistributedDataParallel

SHORT = timedelta(seconds=0.2)


def be_rank(rank, scenario, address):
    signal.alarm(200)
    rt.set_num_threads(1)
    dist.init_process_group("gloo", address, timedelta(seconds=90), world_size=2, rank=rank)
    try:
        scenario(rank, address)
    except pytest.fail.Exception as failure:
        raise AssertionError(failure) from failure


def on_two_ranks(scenario, address=None):
    address = address or f"tcp://127.0.0.1:{_sockets.free_port()}"
    rt.multiprocessing.start_processes(be_rank, (scenario, address), 2, start_method="fork")


@pytest.fixture
def alone():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


def disagree(rank, address):
    with pytest.raises(dist.DistBackendError, match=r"runs all_reduce \(SUM\) of . paddle.float32, but rank . runs"):
        dist.all_reduce(rt.ones(2 + rank))
    with pytest.raises(dist.DistBackendError, match="barrier"):
        dist.barrier() if rank else dist.broadcast(rt.ones(1), 0)
    with pytest.raises(RuntimeError, match="but expect"):
        dist.all_to_all_single(rt.ones(2), rt.ones(2), [1, 1], [2, 0])
    with pytest.raises(RuntimeError, match="parameters of rank 1"):
        DistributedDataParallel(rt.nn.Linear(1, 1 + rank))
    dist.send(rt.ones(3), 1 - rank)
    work = dist.irecv(rt.ones(2), 1 - rank)
    with pytest.raises(dist.DistBackendError, match="sent 12 bytes to a tensor of 8"):
        work.wait()
    assert not work.is_success() and isinstance(work.exception(), dist.DistError)
    dist.send_object_list([1, 2], 1 - rank)
    with pytest.raises(RuntimeError, match="2 objects"):
        dist.recv_object_list([None])
    dist.barrier()


def test_ranks_that_disagree_are_told_how():
    on_two_ranks(disagree)


def be_late_then_leave(rank, address):
    group, x = dist.new_group(), rt.ones(1)
    if rank == 0:
        with pytest.raises(dist.DistBackendError, match=r"barrier timed out after 0.2 s waiting for ranks \[1\]"):
            dist.monitored_barrier(group, 0.2)
        with pytest.raises(dist.DistBackendError, match="timed out"):
            dist.irecv(x, 1).wait(SHORT)
        work = dist.all_reduce(x, async_op=True)
        with pytest.raises(dist.DistBackendError, match="timed out"):
            work.wait(SHORT)
        with pytest.raises(RuntimeError, match="no value yet"):
            work.result()
        dist.send(x, 1)
        work.synchronize()
        assert x.item() == 2
        # The receive that timed out does not take this message.
        assert dist.recv(x, 1) == 1 and x.item() == 7
        for attempt in (lambda: dist.recv(x, 1), dist.barrier, lambda: [dist.send(x, 1) for _ in range(1000)]):
            with pytest.raises(dist.DistBackendError, match="rank 1 has exited"):
                attempt()
    else:
        dist.recv(x, 0)
        dist.all_reduce(x)
        dist.send(rt.full((1,), 7.0), 0)


def test_late_and_vanished_ranks_are_named():
    on_two_ranks(be_late_then_leave)


def use_strided_and_uneven_tensors(rank, address):
    base = rt.arange(6.0).view(2, 3) * (rank + 1)
    dist.all_reduce(base[:, 1])
    assert base.tolist() == [[0, 3, 2 * (rank + 1)], [3 * (rank + 1), 12, 5 * (rank + 1)]]
    table = rt.zeros(2, 2, dtype=rt.int16)
    dist.all_gather(list(table.unbind(1)), rt.tensor([1, 2], dtype=rt.int16) + 2 * rank)
    assert table.tolist() == [[1, 3], [2, 4]]
    parts = [rt.zeros(1), rt.zeros(3)]
    dist.all_gather(parts, rt.ones(1 + 2 * rank) + rank)
    assert [part.tolist() for part in parts] == [[1], [2, 2, 2]]


def test_strided_and_uneven_tensors():
    on_two_ranks(use_strided_and_uneven_tensors)


def start_again(rank, address):
    for total in (1, 2):
        dist.destroy_process_group()
        dist.init_process_group("gloo", address, world_size=2, rank=rank)
        x = rt.tensor(rank * total)
        dist.all_reduce(x)
        assert x.item() == total and "PADDLE_TRAINER_ID" not in os.environ


@pytest.mark.parametrize("in_file", [False, True])
def test_an_address_serves_one_group_after_another(tmp_path, in_file):
    on_two_ranks(start_again, f"file://{tmp_path}/store" if in_file else None)
    assert not list(tmp_path.iterdir())


def pretend_to_have_gpus(rank, address):
    made = []

    def create(store, place, size, number, milliseconds, init_option, config):
        made.append(milliseconds)
        return core.ProcessGroupGloo.create(store, place, size, number)

    stand_ins = {
        "ProcessGroupNCCL": type("ProcessGroupNCCL", (), {"create": staticmethod(create)}),
        "CommContextManager": types.SimpleNamespace(set_device_id=made.append),
        "get_cuda_current_device_id": lambda: rank,
    }
    _communicator.core = types.SimpleNamespace(**{**vars(core), **stand_ins})
    _communicator.on_cpu, _lifecycle.is_nccl_available = lambda tensor: False, lambda: True
    rt.cuda.synchronize = lambda: made.append("synchronised")
    group, x = dist.new_group(backend="nccl", timeout=timedelta(seconds=80)), rt.tensor([rank + 1.0])
    dist.all_reduce(x, dist.ReduceOp.AVG, group)
    dist.barrier(group)
    assert (x.item(), made, group.name()) == (1.5, [rank, 80_000, "synchronised"], "nccl")


def test_gpu_tensors_go_to_a_second_group_for_which_gloo_stands_in():
    on_two_ranks(pretend_to_have_gpus)


def outwait_gloo(rank, address):
    time.sleep(35 * rank)
    x = rt.ones(1)
    dist.all_reduce(x)
    assert x.item() == 2


@pytest.mark.sweep
def test_a_rank_may_be_later_than_the_thirty_seconds_of_paddles_gloo():
    on_two_ranks(outwait_gloo)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"backend": "mpi"}, UnsupportedError, "'mpi' is not available"),
        ({"backend": "cpu:gloo,cuda:nccl"}, RuntimeError, "needs a GPU"),
        ({"pg_options": object()}, UnsupportedError, "pg_options"),
        ({"timeout": 5}, TypeError, "timedelta"),
        ({}, ValueError, "variable RANK"),
        ({"rank": 0, "world_size": 2}, ValueError, "variable MASTER_ADDR"),
        ({"rank": 2, "world_size": 2}, ValueError, "does not lie"),
        ({"init_method": "http://127.0.0.1"}, RuntimeError, "must start with"),
        ({"init_method": "tcp://127.0.0.1:1"}, ValueError, "needs rank"),
        ({"init_method": "tcp://127.0.0.1", "rank": 0, "world_size": 2}, ValueError, "a host and a port"),
        ({"init_method": "file://", "rank": 0, "world_size": 2}, ValueError, "names no file"),
        ({"init_method": "env://", "store": dist.HashStore()}, AssertionError, "not both"),
        ({"init_method": "tcp://127.0.0.1:{port}", "rank": 0, "world_size": 2}, dist.DistStoreError, "rank 1 of 2"),
        (
            {"init_method": "tcp://127.0.0.1:{port}", "rank": 1, "world_size": 2},
            dist.DistNetworkError,
            "cannot connect",
        ),
    ],
)
def test_a_start_that_cannot_work_says_why(monkeypatch, options, error, message):
    monkeypatch.setattr(rt.cuda, "is_available", lambda: False)
    monkeypatch.setattr(_rendezvous, "_servers", {})
    for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR"):
        monkeypatch.delenv(name, raising=False)
    if "init_method" in options:
        options = {**options, "init_method": options["init_method"].format(port=_sockets.free_port())}
    with pytest.raises(error, match=message):
        dist.init_process_group(**{"timeout": SHORT, **options})
    assert not dist.is_initialized()


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n", b"\0\0\0\0\0\0\0\1x"])
def test_another_kind_of_server_is_noticed(answer):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def reply():
            with server.accept()[0] as connection:
                connection.recv(100)
                connection.sendall(answer)

        threading.Thread(target=reply).start()
        with pytest.raises(dist.DistNetworkError, match="not a store of this runtime"):
            dist.TCPStore("127.0.0.1", server.getsockname()[1])


def test_a_connection_without_the_jobs_token_is_dropped():
    with _sockets.listen("127.0.0.1") as listener:
        links = [_sockets.Link.to("127.0.0.1", listener.getsockname()[1], 5) for _ in range(2)]
        links[0].send(b"another 1")
        links[1].send(b"token 2")
        assert list(_rendezvous._accept_peers(listener, "token", 1, 5)) == [2]
        with pytest.raises(dist.DistNetworkError, match="only 0 of 1"):
            _rendezvous._accept_peers(listener, "token", 1, 0.01)


def test_a_lost_store_is_reported():
    store = dist.TCPStore("127.0.0.1", 0, is_master=True)
    store._link.close()
    with pytest.raises(dist.DistNetworkError, match="lost the store"):
        store.get("key")


def test_a_file_of_something_else_is_left_alone(tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with pytest.raises(dist.DistStoreError, match="not a store"):
        dist.FileStore(path).set("a", "b")
    assert path.read_text() == "mine"


def backward_with_hook(hook):
    model = DistributedDataParallel(rt.nn.Linear(1, 1))
    model.register_comm_hook(None, hook)
    model(rt.ones(1)).sum().backward()


def use_destroyed_group():
    dist.destroy_process_group(group := dist.new_group())
    dist.barrier(group)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: DistributedDataParallel(rt.nn.Linear(1, 1), mixed_precision=1), UnsupportedError, "autocast"),
        (lambda: DistributedDataParallel(rt.nn.ReLU(), param_to_hook_all_reduce=1), UnsupportedError, "delay"),
        (lambda: ZeroRedundancyOptimizer([], rt.optim.SGD, overlap_with_ddp=True), UnsupportedError, "overlap"),
        (lambda: dist.all_reduce(rt.eye(2).to_sparse()), UnsupportedError, "dense"),
        (lambda: backward_with_hook(lambda state, bucket: bucket.buffer()), RuntimeError, "must return a Future"),
        (lambda: dist.barrier(async_op=True).source_rank(), RuntimeError, "only a receive"),
        (lambda: pickle.dumps(dist.group.WORLD), TypeError, "cannot be pickled"),
        (lambda: dist.get_default_backend_for_device("mps"), ValueError, "no backend"),
        (use_destroyed_group, ValueError, "not a live process group"),
    ],
)
def test_refusals(alone, attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


def test_outside_a_group_every_call_warns_and_does_nothing(alone):
    x, outside = rt.ones(2), {"group": dist.GroupMember.NON_GROUP_MEMBER}
    calls = {
        (): "barrier",
        (x,): "reduce gather scatter isend irecv send recv",
        (x, x): "all_gather all_gather_into_tensor reduce_scatter reduce_scatter_tensor all_to_all all_to_all_single",
        ((x,),): "all_reduce_coalesced gather_object broadcast_object_list scatter_object_list recv_object_list",
    }
    for arguments, names in calls.items():
        for name in names.split():
            with pytest.warns(UserWarning, match="not in the group"):
                assert getattr(dist, name)(*arguments, **outside) in (None, -1)
    assert x.tolist() == [1, 1]


def test_paddles_own_backward_reaches_the_wrapper(alone):
    model = DistributedDataParallel(rt.nn.Linear(1, 1))
    model.register_comm_hook(
        None, lambda state, bucket: dist.barrier(async_op=True).get_future().then(lambda _: bucket.buffer() * 5)
    )
    paddle.autograd.backward([model(rt.ones(1)).sum()])
    assert model.module.bias.grad.item() == 5


def kill_second(index):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.kill(os.getpid(), signal.SIGKILL) if index else time.sleep(600)


def test_a_killed_process_is_reported_and_a_stubborn_one_is_killed():
    group = rt.multiprocessing.start_processes(kill_second, nprocs=2, join=False, start_method="fork")
    with pytest.raises(rt.multiprocessing.ProcessExitedException, match="^process 1 .* signal SIGKILL$") as caught:
        while not group.join(grace_period=0.1):
            pass
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.signal_name, copy.exit_code, copy.error_pid) == ("SIGKILL", -9, group.pids()[1])
    assert not any(process.is_alive() for process in group.processes)


def start_then_vanish(index):
    rt.multiprocessing.start_processes(lambda index: time.sleep(600), join=False, start_method="fork")
    os._exit(0)


def test_started_processes_end_with_their_parent():
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            parent = rt.multiprocessing.get_context("fork").Process(target=start_then_vanish, args=[0])
            parent.start()
        ours.settimeout(100)
        assert ours.recv(1) == b""
    parent.join()
