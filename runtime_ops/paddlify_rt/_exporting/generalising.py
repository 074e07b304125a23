"""Finds the axes that a traced model can leave dynamic. A graph must agree with the model at two sizes."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence

import paddlify_rt as rt

from .._core import Tensor, native
from .archive import Archive
from .calls import Axes, Call, evaluating
from .graph_module import GraphModule


def _lengths(tensor: Tensor) -> list[int]:
    """The axes after the first that usually hold a length: those of tokens, of a sequence, or of an image."""
    rank = tensor.ndim
    return list(range(1, rank) if not tensor.is_floating_point() else [1] if rank == 3 else range(2, rank))


def _candidates(call: Call) -> Iterator[Axes]:
    tensors, batched = call.tensors, call.batch_axes()
    widest = [axes and axes + _lengths(each) for axes, each in zip(batched, tensors)]
    channels_first = [[0, 2] if axes and each.ndim == 3 else wide for axes, wide, each in zip(batched, widest, tensors)]
    seen: list[Axes] = [[[] for _ in tensors]]
    for axes in (widest, channels_first, batched):
        if axes not in seen:
            seen.append(axes)
            yield axes


def _grown(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    for axis in axes:
        tensor = rt.cat([tensor, tensor[:1] if axis == 0 else tensor], axis)
    return tensor.clone()


def _close(actual: Tensor, expected: Tensor) -> bool:
    if not expected.is_floating_point() or not rt.numel(expected):
        return bool(rt.equal(actual, expected))
    bound = max(1e-3, 8 * rt.finfo(expected.dtype).eps) * float(rt.nan_to_num(expected, 0, 0, 0).abs().amax())
    return bool(rt.allclose(actual, expected, rtol=0, atol=bound, equal_nan=True))


def _agrees(call: Call, graph: GraphModule, tensors: Sequence[Tensor]) -> bool:
    with evaluating(call.model):
        first, second = (call.run([each.clone() for each in tensors])[1] for _ in range(2))
        actual = graph.run([each.clone() for each in tensors])
    if [native.dims(each) for each in actual] != [native.dims(each) for each in first]:
        return False
    # Of results that are random, only the shapes can be compared.
    return all(_close(ours, theirs) or not _close(again, theirs) for ours, theirs, again in zip(actual, first, second))


def general_graph(call: Call) -> Archive:
    call.warn_if_mode_matters()
    obstacle: object = "the example has no batch axis"
    for axes in _candidates(call):
        grown = list(map(_grown, call.tensors, axes))
        try:
            with evaluating(call.model):
                call.run([each.clone() for each in grown])
            archive = call.build(axes)
            graph = GraphModule(archive)
            if _agrees(call, graph, call.tensors) and _agrees(call, graph, grown):
                return archive
            obstacle = "at another size its graph gives other results"
        except Exception as error:
            obstacle = str(error).strip().rpartition("\n")[2].strip() or type(error).__name__
    archive = call.build([[] for _ in call.tensors])
    if not _agrees(call, GraphModule(archive), call.tensors):
        raise RuntimeError("the model's graph does not give the model's results on the example, so it is not saved")
    warnings.warn(f"the saved graph takes only the example's shapes: {obstacle}", stacklevel=3)
    return archive
