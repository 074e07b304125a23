"""Tensors and failures that pass between processes."""

import os
import sys

import torch
import torch.multiprocessing as mp

from support import raises, rand


def square(x):
    return x * x


def work(rank, tasks, results, total, cells, lock, barrier):
    barrier.wait()
    x = tasks.get()
    with lock:
        total.value += x.sum().item()
    cells[rank] = rank + (mp.parent_process() is not None)
    results.put((mp.current_process().name[:6], x.tolist()))
    tasks.task_done()


def case_workers_share_queues_and_values():
    mp.set_start_method("fork", force=True)
    tasks, results, total, cells = mp.JoinableQueue(), mp.SimpleQueue(), mp.Value("d", 0), mp.Array("i", 2)
    shared = (tasks, results, total, cells, mp.Lock(), mp.Barrier(2))
    workers = [mp.Process(target=work, args=(rank, *shared), name=f"worker{rank}") for rank in range(2)]
    for worker in workers:
        worker.start()
    alive = sum(child in workers for child in mp.active_children())
    for _ in workers:
        tasks.put(rand(2))
    tasks.join()
    answers = sorted(results.get() for _ in workers)
    for worker in workers:
        worker.join()
    return alive, answers, total.value, list(cells), mp.get_start_method()


def case_tensors_pass_through_every_channel():
    queue, (near, far) = mp.Queue(), mp.Pipe()
    queue.put([rand(2, 2).t(), rand(3, 2)[1], rand(0, 3), rand(2).bfloat16(), rand(2).requires_grad_()])
    near.send(torch.nn.Parameter(rand(2)))
    with mp.Pool(1) as pool, mp.Manager() as manager:
        squares, names = pool.map(square, [rand(2), torch.arange(3)]), manager.list(["a"])
        return (
            queue.get(),
            far.recv(),
            squares,
            list(names),
            mp.reducer.ForkingPickler.loads(mp.reducer.ForkingPickler.dumps(rand(1))),
        )


def case_standard_names():
    standard = sys.modules["multiprocessing"]
    served = [
        *(mp.AuthenticationError, mp.BufferTooShort, mp.ProcessError, mp.TimeoutError, mp.BoundedSemaphore),
        *(mp.Condition, mp.Event, mp.RLock, mp.RawArray, mp.RawValue, mp.Semaphore, mp.allow_connection_pickling),
        *(mp.cpu_count, mp.freeze_support, mp.get_all_start_methods, mp.get_context, mp.get_logger),
        *(mp.log_to_stderr, mp.set_executable, mp.set_forkserver_preload),
    ]
    return [(member.__name__, member == getattr(standard, member.__name__)) for member in served]


def case_sharing_strategy():
    before = mp.get_sharing_strategy()
    mp.set_sharing_strategy("file_system")
    after = mp.get_sharing_strategy()
    mp.set_sharing_strategy(before)
    return before, after, sorted(mp.get_all_sharing_strategies()), raises(lambda: mp.set_sharing_strategy("other"))


def second_fails(rank, how):
    if rank == 1 and how == "raise":
        raise ValueError("on purpose")
    if rank == 1 and how == "exit":
        os._exit(7)


def case_groups_of_processes():
    def run(how):
        try:
            group = mp.start_processes(second_fails, (how,), 2, join=False, start_method="fork")
            while not group.join():
                pass
            return isinstance(group, mp.ProcessContext), len(group.pids())
        except mp.ProcessRaisedException as error:
            return error.error_index, "on purpose" in str(error)
        except mp.ProcessExitedException as error:
            return error.error_index, error.exit_code

    for how in ("finish", "raise", "exit"):
        yield how, lambda: run(how)


def train_shared(rank, model, column, count):
    model(torch.ones(2)).sum().backward()
    torch.optim.SGD(model.parameters(), lr=0.5).step()
    column.add_(column.is_shared())
    count.add_(1)


def case_a_spawned_process_writes_to_shared_memory():
    model, table, count = torch.nn.Linear(2, 2), rand(3, 2).share_memory_(), torch.tensor(0).share_memory_()
    mp.spawn(train_shared, (model.share_memory(), table[1:, 1], count))
    return model.state_dict(), table, count
