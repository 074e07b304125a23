"""Starting and ending process groups, timeouts, stores and futures, on two ranks."""

import contextlib
import os
import socket
import threading
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.distributed.elastic.multiprocessing.errors import record
from torch.futures import Future, collect_all, wait_all

from support import ints, raises

SHORT, LONG = timedelta(seconds=0.2), timedelta(seconds=90)
RANK = int(os.environ["RANK"])


def shared_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = [server.getsockname()[1]]
    dist.broadcast_object_list(port)
    return port[0]


@record
def restart(init_method=None, **options):
    dist.barrier()
    dist.destroy_process_group()
    between = dist.is_initialized(), raises(dist.get_rank), dist.group.WORLD
    dist.init_process_group("gloo", init_method, LONG, **options)
    x = torch.tensor([dist.get_rank() + 1.0])
    dist.all_reduce(x, group=dist.new_group())
    return between, dist.get_rank(), x


def case_every_way_to_meet():
    place = {"rank": RANK, "world_size": 2}
    yield "tcp", lambda: restart(f"tcp://localhost:{shared_port()}", rank=1 - RANK, world_size=2)
    yield "query", lambda: restart(f"tcp://127.0.0.1:{shared_port()}?rank={RANK}&world_size=2")
    yield "file", lambda: restart(f"file://{os.getcwd()}/meeting", **place)
    store = dist.TCPStore("127.0.0.1", shared_port(), 2, RANK == 0, LONG)
    yield "store", lambda: restart(store=dist.PrefixStore("job", store), **place)
    yield "file store", lambda: restart(store=dist.FileStore("own", 2), **place)
    os.environ["MASTER_PORT"] = str(shared_port())
    yield "env", lambda: restart("env://")
    default = dist.distributed_c10d._get_default_store()
    default.set(f"from {RANK}", str(RANK))
    yield "default store", lambda: default.get(f"from {1 - RANK}")
    dist.barrier()


def case_timeouts():
    group, x = dist.new_group(), torch.ones(1)
    if RANK == 0:
        yield "wait", lambda: raises(lambda: dist.irecv(x, 1, group).wait(SHORT))
    group = dist.new_group()
    if RANK == 0:
        yield "monitored", lambda: raises(lambda: dist.monitored_barrier(group, SHORT))
    dist.barrier()
    dist.all_reduce(x)
    yield "the world goes on", lambda: x


def random_steps(store):
    steps = [
        lambda key, value: store.set(key, value),
        lambda key, value: store.add(key, int(value)),
        lambda key, value: store.append(key, value.encode()),
        lambda key, value: store.compare_set(key, value, "7"),
        lambda key, value: store.compare_set(key, "", value),
        lambda key, value: store.delete_key(key) and None,
        lambda key, value: store.check([key]) and store.get(key),
    ]
    return [steps[step](f"key {key % 2}", str(value % 3)) for step, key, value in ints(len(steps), 40, 3).tolist()]


def case_stores():
    server = dist.TCPStore("127.0.0.1", 0, is_master=True)
    client = dist.TCPStore(server.host, server.port)
    for name, store in [("hash", dist.HashStore()), ("tcp", client), ("prefix", dist.PrefixStore("in", server))]:
        yield name, lambda: random_steps(store)
    for store in (dist.HashStore(), client, dist.FileStore(f"table {RANK}"), dist.PrefixStore("a", dist.HashStore())):
        before = store.num_keys()
        store.multi_set(["bytes", "text"], [b"\xff\x00", "é"])
        store.wait(["bytes", "text"])
        yield "values", lambda: (store.multi_get(["text", "bytes"]), store.add("n", -2), store.num_keys() - before)
        yield "late", lambda: raises(lambda: store.wait(["absent"], SHORT / 10))
        store.set_timeout(LONG)
        yield "timeout", lambda: store.timeout == LONG
    store = dist.HashStore()
    store.set("text", "a")
    attempts = [
        lambda: store.add("text", 1),
        lambda: store.set("number", 1),
        lambda: dist.TCPStore("127.0.0.1", server.port, is_master=True),
        lambda: dist.TCPStore("127.0.0.1", 2**16),
        lambda: dist.Store().get("a"),
    ]
    yield "refusals", lambda: [raises(attempt) for attempt in attempts]


def case_futures():
    first, second, seen = Future(), Future(), []
    first.add_done_callback(lambda done: seen.append(done.value()))
    chained, both = first.then(lambda done: done.wait() + 1), collect_all([first, second])
    yield "pending", lambda: (first.done(), chained.done(), both.done())
    first.set_result(2)
    yield "one", lambda: (seen, chained.wait(), both.done(), raises(lambda: first.set_result(3)))
    threading.Thread(target=second.set_result, args=["b"]).start()
    yield "both", lambda: ([each.wait() for each in both.wait()], wait_all([second, first]), wait_all([]))
    failed = Future()
    yield "no exception", lambda: raises(lambda: failed.set_exception(1))
    failed.set_exception(KeyError("on purpose"))
    with contextlib.suppress(KeyError):
        yield failed.wait(), lambda: None
    yield "errors", lambda: [raises(first.then(lambda done: 1 / 0).wait), raises(lambda: wait_all([first, failed]))]
