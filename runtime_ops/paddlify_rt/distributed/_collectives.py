"""Collectives on tensors, built from the four that Paddle's gloo has: all_reduce, broadcast, all_gather and scatter."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from ._buffers import as_bytes, byte_count, check_count, check_tensor, check_tensors, fill, flat_copy
from ._communicator import Communicator, finished
from ._group import communicator_of, place_in
from ._reductions import ReduceOp, start_gathering, start_reducing
from ._work import Work, conclude

__all__ = [
    "_all_gather_base",
    "_reduce_scatter_base",
    "all_gather",
    "all_gather_into_tensor",
    "all_gather_single",
    "all_reduce",
    "all_reduce_coalesced",
    "all_to_all",
    "all_to_all_single",
    "barrier",
    "broadcast",
    "gather",
    "monitored_barrier",
    "reduce",
    "reduce_scatter",
    "reduce_scatter_single",
    "reduce_scatter_tensor",
    "scatter",
]


def _flat(communicator: Communicator, *tensors: Tensor) -> Tensor:
    return flat_copy(tensors, communicator.uses_nccl(tensors[0]))


def _fill_each(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> list[Tensor]:
    return [fill(target, source) for target, source in zip(targets, sources)]


def _root_list(tensors: Any, name: str, communicator: Communicator, root: int, like: Tensor) -> list[Tensor]:
    """The list that only the root of a gather or scatter has."""
    if communicator.rank != root:
        if tensors:
            raise ValueError(f"only rank {communicator.ranks[root]} may pass {name}")
        return []
    check_tensors(tensors or [], name, len(communicator.ranks), like)
    _check_shapes(tensors, name, like)
    return list(tensors)


def _check_shapes(tensors: Sequence[Tensor], name: str, like: Tensor) -> None:
    for tensor in tensors:
        check_count(tensor, f"each item of {name}", rt.numel(like))


def barrier(
    group: Any = None, async_op: bool = False, device_ids: Any = None, timeout: timedelta | None = None
) -> Work | None:
    """The ranks meet on the host, so `device_ids` has nothing to choose."""
    if (communicator := communicator_of(group, "barrier")) is None:
        return None
    if communicator._nccl is not None:
        rt.cuda.synchronize()
    return conclude(Work(communicator.run("barrier", lambda group: None, timeout=timeout), list), async_op)


def monitored_barrier(
    group: Any = None, timeout: timedelta | float | None = None, wait_all_ranks: bool = False
) -> None:
    """Every barrier here names all the ranks that are late."""
    barrier(group, timeout=timedelta(seconds=timeout) if isinstance(timeout, (int, float)) else timeout)


def broadcast(
    tensor: Tensor, src: int | None = None, group: Any = None, async_op: bool = False, group_src: int | None = None
) -> Work | None:
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "broadcast")) is None:
        return None
    root, flat = place_in(communicator, "src", src, group_src), _flat(communicator, tensor)
    raw, count = as_bytes(flat), byte_count(flat)
    arrival = communicator.run(
        f"broadcast of {count} bytes from rank {communicator.ranks[root]}",
        lambda group: count and group.broadcast(raw, root, True),
        communicator.uses_nccl(flat),
    )
    return conclude(Work(arrival, lambda: [tensor if communicator.rank == root else fill(tensor, flat)]), async_op)


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False) -> Work | None:
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "all_reduce")) is None:
        return None
    arrival, result = start_reducing(communicator, "all_reduce", _flat(communicator, tensor), op)
    return conclude(Work(arrival, lambda: [fill(tensor, result())]), async_op)


def all_reduce_coalesced(
    tensors: Sequence[Tensor], op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    check_tensors(tensors, "tensors", len(tensors))
    if (communicator := communicator_of(group, "all_reduce_coalesced")) is None:
        return None
    arrival, result = start_reducing(communicator, "all_reduce", _flat(communicator, *tensors), op)
    work = Work(arrival, lambda: _fill_each(tensors, rt.split(result(), [rt.numel(tensor) for tensor in tensors])))
    return work.get_future() if async_op else conclude(work, False)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "reduce")) is None:
        return None
    root = place_in(communicator, "dst", dst, group_dst)
    what = f"reduce to rank {communicator.ranks[root]}"
    arrival, result = start_reducing(communicator, what, _flat(communicator, tensor), op)
    return conclude(Work(arrival, lambda: [fill(tensor, result()) if communicator.rank == root else tensor]), async_op)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> Work | None:
    """As with torch's NCCL, the ranks' tensors may differ in size."""
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "all_gather")) is None:
        return None
    check_tensors(tensor_list, "tensor_list", len(communicator.ranks), tensor)
    targets, counts = list(tensor_list), [rt.numel(target) for target in tensor_list]
    check_count(targets[communicator.rank], "this rank's item of tensor_list", rt.numel(tensor))
    padding = [tensor.new_zeros(lack)] if (lack := max(counts) - rt.numel(tensor)) else []
    what = "all_gather" if len(set(counts)) == 1 else f"all_gather {counts}"
    arrival, rows = start_gathering(communicator, what, _flat(communicator, tensor, *padding))
    return conclude(
        Work(arrival, lambda: _fill_each(targets, [row[:count] for row, count in zip(rows, counts)])), async_op
    )


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    check_tensors([output_tensor, input_tensor], "output_tensor and input_tensor", 2)
    if (communicator := communicator_of(group, "all_gather_into_tensor")) is None:
        return None
    check_count(output_tensor, "output_tensor", len(communicator.ranks) * rt.numel(input_tensor))
    arrival, rows = start_gathering(communicator, "all_gather", _flat(communicator, input_tensor))
    return conclude(Work(arrival, lambda: [fill(output_tensor, rows)]), async_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "gather")) is None:
        return None
    root = place_in(communicator, "dst", dst, group_dst, 0)
    targets = _root_list(gather_list, "gather_list", communicator, root, tensor)
    what = f"gather to rank {communicator.ranks[root]}"
    arrival, rows = start_gathering(communicator, what, _flat(communicator, tensor))
    return conclude(Work(arrival, lambda: _fill_each(targets, rows)), async_op)


def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "scatter")) is None:
        return None
    root, size = place_in(communicator, "src", src, group_src, 0), len(communicator.ranks)
    shares = _root_list(scatter_list, "scatter_list", communicator, root, tensor)
    # Paddle wants a source of the full size on every rank.
    source = as_bytes(_flat(communicator, *(shares or [tensor] * size)))
    count = byte_count(tensor)
    target = source if size == 1 else source.new_empty(count)
    arrival = communicator.run(
        f"scatter of {count} bytes from rank {communicator.ranks[root]}",
        lambda group: count and group.scatter_tensor(target, source, root, True),
        communicator.uses_nccl(source),
    )
    return conclude(Work(arrival, lambda: [fill(tensor, target)]), async_op)


def _reduce_and_keep(
    communicator: Communicator, output: Tensor, inputs: Sequence[Tensor], start: int, op: ReduceOp
) -> Work:
    arrival, result = start_reducing(communicator, "reduce_scatter", _flat(communicator, *inputs), op)
    return Work(arrival, lambda: [fill(output, result()[start : start + rt.numel(output)])])


def reduce_scatter(
    output: Tensor, input_list: list[Tensor], op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    check_tensor(output, "output")
    if (communicator := communicator_of(group, "reduce_scatter")) is None:
        return None
    check_tensors(input_list, "input_list", len(communicator.ranks), output)
    check_count(output, "output", rt.numel(input_list[communicator.rank]))
    start = sum(rt.numel(tensor) for tensor in input_list[: communicator.rank])
    return conclude(_reduce_and_keep(communicator, output, input_list, start, op), async_op)


def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    check_tensors([output, input], "output and input", 2)
    if (communicator := communicator_of(group, "reduce_scatter_tensor")) is None:
        return None
    check_count(input, "input", len(communicator.ranks) * rt.numel(output))
    return conclude(_reduce_and_keep(communicator, output, [input], communicator.rank * rt.numel(output), op), async_op)


def _exchange(
    communicator: Communicator, targets: Sequence[Tensor], sources: Sequence[Tensor]
) -> tuple[Any, Callable[[], list[Tensor]]]:
    """One scatter from each rank, of shares padded to one length. That has to be agreed on first, which blocks."""
    size = len(communicator.ranks)
    counts = [[byte_count(tensor) for tensor in tensors] for tensors in (sources, targets)]
    arrival, rows = start_gathering(communicator, "all_to_all", rt.tensor(counts, device="cpu").flatten())
    arrival.result()
    sent, expected = rows.view(size, 2, size).unbind(1)
    if sent.tolist() != expected.t().tolist():
        raise RuntimeError(f"the ranks of all_to_all send {sent.tolist()} bytes, but expect {expected.tolist()}")
    width = int(sent.max())
    shares = [as_bytes(_flat(communicator, source)) for source in sources]
    padded = rt.cat([part for share in shares for part in (share, share.new_zeros(width - rt.numel(share)))])
    received = [padded] if size == 1 else [padded.new_empty(width, dtype=paddle.uint8) for _ in targets]

    def scatter_each(group: Any) -> None:
        for root, buffer in enumerate(received):
            group.scatter_tensor(buffer, padded, root, True)

    arrival = communicator.run("all_to_all", scatter_each, communicator.uses_nccl(padded)) if width else finished()
    return arrival, lambda: _fill_each(targets, [raw[:count] for raw, count in zip(received, counts[1])])


def all_to_all(
    output_tensor_list: list[Tensor], input_tensor_list: list[Tensor], group: Any = None, async_op: bool = False
) -> Work | None:
    if (communicator := communicator_of(group, "all_to_all")) is None:
        return None
    check_tensors(input_tensor_list, "input_tensor_list", len(communicator.ranks))
    check_tensors(output_tensor_list, "output_tensor_list", len(communicator.ranks), input_tensor_list[0])
    return conclude(Work(*_exchange(communicator, list(output_tensor_list), input_tensor_list)), async_op)


def _shares(tensor: Tensor, lengths: Sequence[int] | None, size: int) -> Sequence[Tensor]:
    rows = tensor.shape[0] if tensor.ndim else -1
    lengths = [rows // size] * size if lengths is None or len(lengths) == 0 else [int(length) for length in lengths]
    if len(lengths) != size or sum(lengths) != rows or min(lengths) < 0:
        raise RuntimeError(f"shape {tuple(tensor.shape)} cannot be split among {size} ranks as {lengths}")
    return rt.split(tensor.data, lengths)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    check_tensors([output, input], "output and input", 2)
    if (communicator := communicator_of(group, "all_to_all_single")) is None:
        return None
    size = len(communicator.ranks)
    arrival, finish = _exchange(
        communicator, _shares(output, output_split_sizes, size), _shares(input, input_split_sizes, size)
    )
    return conclude(Work(arrival, lambda: finish() and [output]), async_op)


all_gather_single = _all_gather_base = all_gather_into_tensor
reduce_scatter_single = _reduce_scatter_base = reduce_scatter_tensor
