"""Collectives and messages. Runs on three ranks, so that a group can leave one out."""

import datetime
import itertools
import warnings

import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

from support import ints, raises, rand, reversed_memory

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int32, torch.int64, torch.bool]
DTYPES = [*FLOATS, *INTEGERS, torch.complex64, torch.complex128]


def own(*shape, dtype=torch.float32):
    """Small whole numbers that differ among the ranks, whose sums and products every dtype holds exactly."""
    values = ints(4, 2, dist.get_world_size(), *shape)[:, dist.get_rank()]
    return torch.complex(values[0].double(), values[1].double()).to(dtype) if dtype.is_complex else values[0].to(dtype)


def blanks(*shape, dtype=torch.float32):
    return [torch.zeros(shape, dtype=dtype) for _ in range(dist.get_world_size())]


def after(collective, first, *args, **kwargs):
    assert collective(first, *args, **kwargs) is None
    return first


def case_all_reduce():
    plain = [ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX]
    pairs = [
        *itertools.product([*plain, ReduceOp.AVG], FLOATS),
        *itertools.product([*plain, ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR], INTEGERS),
        *itertools.product([ReduceOp.SUM, ReduceOp.AVG], [torch.complex64, torch.complex128]),
    ]
    for place, (op, dtype) in enumerate(pairs):
        # torch's gloo adds the bytes of bools, and `!= 0` reads any of its sums as True.
        plainly = (lambda x: x.view(torch.uint8) != 0) if dtype == torch.bool else (lambda x: x)
        yield f"{place} {dtype}", lambda: plainly(after(dist.all_reduce, own(2, 5, dtype=dtype), op))


def case_every_dtype_is_moved():
    rank, size = dist.get_rank(), dist.get_world_size()
    for dtype in DTYPES:

        def x(*shape):
            return own(*shape, dtype=dtype)

        def shares():
            return [x(2) for _ in range(size)]

        yield f"broadcast {dtype}", lambda: after(dist.broadcast, x(3, 2), 1)
        yield f"all_gather {dtype}", lambda: after(dist.all_gather, blanks(3, dtype=dtype), x(3))
        yield f"into_tensor {dtype}", lambda: after(dist.all_gather_into_tensor, x(2 * size, 2), x(2, 2))
        yield f"all_to_all {dtype}", lambda: after(dist.all_to_all, blanks(2, dtype=dtype), shares())
        yield f"single {dtype}", lambda: after(dist.all_to_all_single, x(size, 2), x(size, 2))
        given = shares()
        yield f"scatter {dtype}", lambda: after(dist.scatter, x(2), given if rank == 2 else None, 2)
        gathered = blanks(2, dtype=dtype) if rank == 1 else None
        if not dtype.is_complex:  # torch's gloo refuses to gather them.
            yield f"gather {dtype}", lambda: (dist.gather(x(2), gathered, 1), gathered)
        sent, received = x(3), x(3)
        requests = [dist.isend(sent, (rank + 1) % size), dist.irecv(received, (rank - 1) % size)]
        yield f"ring {dtype}", lambda: ([request.wait() for request in requests], received)


def case_random_shapes():
    size = dist.get_world_size()
    for trial in range(12):
        shape = ints(4, trial % 4).tolist()
        yield f"all_reduce {shape}", lambda: after(dist.all_reduce, reversed_memory(own(*shape)))
        yield f"broadcast {shape}", lambda: after(dist.broadcast, reversed_memory(own(*shape)), trial % size)
        yield f"all_gather {shape}", lambda: after(dist.all_gather, blanks(*shape), reversed_memory(own(*shape)))
    yield "large", lambda: after(dist.all_reduce, own(300_001) / 7)[::1000]


def case_views_and_autograd():
    base = own(4, 3)
    dist.all_reduce(base[1])
    dist.broadcast(base[2:], 2)
    yield "rows", lambda: base
    table = torch.zeros(dist.get_world_size(), 2)
    dist.all_gather(list(table.unbind()), own(2))
    yield "unbound", lambda: table
    weight = torch.nn.Parameter(own(3))
    dist.broadcast(weight.data, 1)
    (weight * weight * own(3)).sum().backward()
    dist.all_reduce(weight.grad)
    yield "parameter", lambda: (weight, weight.grad)
    squares = weight.exp()
    dist.all_reduce(squares.detach())
    loss = squares.sum()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        dist.all_reduce(loss)
        dist.broadcast(weight, 0)
        loss.backward()
    yield "in a graph", lambda: (loss, weight.grad)


def case_reduce_and_reduce_scatter():
    rank, size = dist.get_rank(), dist.get_world_size()
    for op in (ReduceOp.SUM, ReduceOp.MAX, ReduceOp.AVG):
        x = after(dist.reduce, own(4), 1, op)
        # On the other ranks torch leaves partial sums.
        yield "reduce", lambda: x if rank == 1 else None
        yield "list", lambda: after(dist.reduce_scatter, own(2), [own(2) for _ in range(size)], op)
        yield "tensor", lambda: after(dist.reduce_scatter_tensor, own(2, 3), own(2 * size, 3), op)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield "coalesced", lambda: after(dist.all_reduce_coalesced, [own(2), own(1, 3)])


def case_uneven_all_to_all():
    rank, size = dist.get_rank(), dist.get_world_size()
    for trial in range(5):
        rows = ints(3, size, size) * (trial > 0)
        sent, expected = rows[rank].tolist(), rows[:, rank].tolist()
        x = own(10, 2)[: sum(sent)]
        yield (
            str(rows.tolist()),
            lambda: after(dist.all_to_all_single, torch.zeros(sum(expected), 2), x, expected, sent),
        )


def case_asynchronous_work():
    x, y, parts = own(3), own(2), blanks(2)
    works = [dist.all_reduce(x, async_op=True), dist.all_gather(parts, y, async_op=True), dist.barrier(async_op=True)]
    yield "reversed", lambda: ([work.wait() for work in works[::-1]], [work.is_completed() for work in works], x, parts)
    future = dist.all_reduce(own(3), async_op=True).get_future()
    yield "future", lambda: future.then(lambda done: done.value()[0] * 2).then(lambda done: done.wait() + 1).wait()
    futures = [dist.broadcast(own(2), root, async_op=True).get_future() for root in range(2)]
    yield "wait_all", lambda: torch.futures.wait_all(futures)
    z = own(3)
    dist.all_reduce(z, async_op=True)
    dist.barrier()
    yield "never waited for", lambda: z
    work = dist.all_reduce(z, async_op=True)
    while not work.is_completed():
        pass
    yield "polled", lambda: (z, work.result())


def case_collective_passes_a_message():
    rank, x, note = dist.get_rank(), own(2), own(1)
    if rank == 1:
        dist.recv(note, 0)
    work = dist.all_reduce(x, async_op=True)
    if rank == 0:
        dist.send(note, 1)
    work.wait()
    return x, note


def case_messages():
    rank, size = dist.get_rank(), dist.get_world_size()
    a, b, longer = own(2), own(3), own(5)
    if rank == 0:
        for request in [dist.isend(a, 1, tag=1), dist.isend(b, 1, tag=2), dist.isend(a, 1)]:
            request.wait()
    sources = [dist.recv(b, 0, tag=2), dist.recv(a, 0, tag=1), dist.recv(longer, 0)] if rank == 1 else None
    yield "tags", lambda: (a, b, longer, sources)
    x, found = own(2), {}
    if rank == 2:
        for _ in range(size - 1):
            source = dist.recv(x)
            found[source] = x.clone()
    else:
        dist.send(x, 2)
    yield "any source", lambda: sorted(found.items())
    sent, received = own(70_000), torch.zeros(70_000)
    batch = [dist.P2POp(dist.isend, sent, (rank + 1) % size), dist.P2POp(dist.irecv, received, (rank - 1) % size)]
    yield "batch", lambda: ([request.wait() for request in dist.batch_isend_irecv(batch)], received[::999])


def case_objects():
    rank, size = dist.get_rank(), dist.get_world_size()
    value = {"rank": rank, "text": "x" * 50 * rank, "tensor": own(2)}
    for safely in (False, True):
        options = {"weights_only": safely}
        yield "all_gather", lambda: after(dist.all_gather_object, [None] * size, value, **options)
        yield "broadcast", lambda: after(dist.broadcast_object_list, [value, rank], 1, **options)
        shares = [value, None, "last"] if rank == 0 else None
        yield "scatter", lambda: after(dist.scatter_object_list, [0], shares, **options)
        gathered = [None] * size if rank == 0 else None
        yield "gather", lambda: (dist.gather_object(value, gathered, **options), gathered)
        items = [value, rank]
        if rank == 2:
            dist.send_object_list(items, 0, **options)
        yield "send", lambda: (dist.recv_object_list(items, 2, **options) if rank == 0 else None, items)


def case_groups():
    rank = dist.get_rank()
    pair = dist.new_group([2, 1])
    yield "place", lambda: (dist.get_rank(pair), dist.get_world_size(pair), pair == dist.GroupMember.NON_GROUP_MEMBER)
    x, y, z, w = own(2), own(2), own(2), own(2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        dist.all_reduce(x, group=pair)
        dist.broadcast(y, 2, pair)
    yield "members only", lambda: (x, y, len(caught))
    if rank > 0:
        dist.broadcast(z, group=pair, group_src=0)
        source = dist.send(w, group=pair, group_dst=0) if rank == 2 else dist.recv(w, group=pair)
        places = dist.get_process_group_ranks(pair), dist.get_global_rank(pair, 0), dist.get_group_rank(pair, 2)
        yield "group ranks", lambda: (z, w, source, places, pair.rank(), pair.size(), pair.name())
    dist.destroy_process_group(pair)
    mine, groups = dist.new_subgroups_by_enumeration([[0, 2], [1]])
    yield "enumerated", lambda: (after(dist.all_reduce, own(2), group=mine), len(groups))
    alone, groups = dist.new_subgroups(1)
    yield "alone", lambda: (after(dist.all_gather, [own(2)], own(2), alone), len(groups))
    yield "alone all_to_all", lambda: after(dist.all_to_all_single, own(2), own(2), group=alone)
    shares = [own(2)]
    yield "alone scatter", lambda: after(dist.scatter, own(2), shares, rank, alone)
    yield "world", lambda: after(dist.all_reduce, own(2), group=dist.group.WORLD)


def case_descriptions():
    dist.monitored_barrier(timeout=datetime.timedelta(seconds=80), wait_all_ranks=True)
    return (
        dist.get_backend() == dist.Backend.GLOO == dist.Backend("GLOO"),
        dist.get_backend_config(),
        dist.get_node_local_rank(),
        dist.get_default_backend_for_device("cpu"),
        dist.is_backend_available("gloo"),
        dist.distributed_c10d._get_default_group() is dist.group.WORLD,
    )


def case_refusals():
    rank, x = dist.get_rank(), rand(3)
    attempts = [
        lambda: dist.all_reduce([x]),
        lambda: dist.all_reduce(x, "sum"),
        lambda: dist.all_reduce(x, ReduceOp.BAND),
        lambda: dist.all_reduce(x.long(), ReduceOp.AVG),
        lambda: dist.all_reduce(x.to(torch.complex64), ReduceOp.MAX),
        lambda: dist.broadcast(x),
        lambda: dist.broadcast(x, 7),
        lambda: dist.broadcast(x, group_src=7),
        lambda: dist.broadcast(x, 0, group_src=0),
        lambda: dist.all_gather(x, x),
        lambda: dist.all_gather([x], x),
        lambda: dist.all_gather(blanks(2), x),
        lambda: dist.all_gather(blanks(3, dtype=torch.float64), x),
        lambda: dist.all_gather_into_tensor(rand(4), x),
        lambda: dist.gather(x, None, rank),
        lambda: dist.gather(x, blanks(3), (rank + 1) % 3),
        lambda: dist.gather_object(1, None, rank),
        lambda: dist.gather_object(1, [0, 0, 0], (rank + 1) % 3),
        lambda: dist.all_to_all_single(rand(4), rand(4)),
        lambda: dist.send(x, rank),
        lambda: dist.P2POp(dist.send, x, 0),
        lambda: dist.batch_isend_irecv([1]),
        lambda: dist.new_group([0, 9]),
        lambda: dist.new_subgroups(2),
        lambda: dist.new_subgroups_by_enumeration([]),
        lambda: dist.init_process_group("gloo"),
        lambda: dist.Backend(1),
    ]
    return [raises(attempt) for attempt in attempts]
