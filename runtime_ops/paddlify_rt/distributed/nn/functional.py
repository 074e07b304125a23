"""Collectives that autograd differentiates. Each is linear, and its gradient is another collective."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt import distributed
from paddlify_rt._core import Tensor
from paddlify_rt.autograd import Function
from paddlify_rt.distributed import ReduceOp

__all__ = [
    "_all_gather_base",
    "all_gather",
    "all_reduce",
    "all_to_all",
    "all_to_all_single",
    "broadcast",
    "gather",
    "reduce",
    "reduce_scatter",
    "scatter",
]

_Map = Callable[..., Sequence[Tensor]]


class _Linear(Function):
    """`run` maps tensors to new tensors, and `adjoint` maps their gradients back."""

    @staticmethod
    def forward(ctx: Any, run: _Map, adjoint: _Map, *tensors: Tensor) -> Any:
        ctx.maps = adjoint, run
        return tuple(run(*tensors))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return None, None, *_Linear.apply(*ctx.maps, *grads)


def _on_copy(collective: Callable[..., Any], *args: Any) -> _Map:
    def run(tensor: Tensor) -> list[Tensor]:
        copy = tensor.clone()
        collective(copy, *args)
        return [copy]

    return run


def _blanks(like: Tensor, group: Any) -> list[Tensor]:
    return [rt.zeros_like(like) for _ in range(distributed.get_world_size(group))]


def _into(targets: Sequence[Tensor], results: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """torch returns the caller's own output tensors, with a history."""
    return tuple(target.copy_(result) for target, result in zip(targets, results))


def _summed_at(root: int, group: Any) -> _Map:
    def run(tensor: Tensor) -> list[Tensor]:
        (total,) = _on_copy(distributed.reduce, root, ReduceOp.SUM, group)(tensor)
        return [total if distributed.get_rank() == root else total.zero_()]

    return run


def _gathering(root: int, group: Any) -> _Map:
    def run(tensor: Tensor) -> list[Tensor]:
        parts = _blanks(tensor, group)
        distributed.gather(tensor, parts if distributed.get_rank() == root else None, root, group)
        return parts

    return run


def _scattering(root: int, group: Any) -> _Map:
    def run(*tensors: Tensor) -> list[Tensor]:
        own = rt.zeros_like(tensors[0])
        distributed.scatter(own, list(tensors) if distributed.get_rank() == root else None, root, group)
        return [own]

    return run


def _all_gathering(group: Any) -> _Map:
    def run(tensor: Tensor) -> list[Tensor]:
        parts = _blanks(tensor, group)
        distributed.all_gather(parts, tensor, group)
        return parts

    return run


def _reduce_scattering(op: ReduceOp, group: Any) -> _Map:
    def run(*tensors: Tensor) -> list[Tensor]:
        own = rt.zeros_like(tensors[distributed.get_rank(group)])
        distributed.reduce_scatter(own, list(tensors), op, group)
        return [own]

    return run


def _exchanging(collective: Callable[[list[Tensor], list[Tensor]], Any], like: Sequence[Tensor]) -> _Map:
    shapes = [tensor.shape for tensor in like]

    def run(*tensors: Tensor) -> list[Tensor]:
        outputs = [tensors[0].new_empty(shape) for shape in shapes]
        collective(outputs, list(tensors))
        return outputs

    return run


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None) -> Tensor:
    """As in torch, the gradients are reduced with `op` too, which is right for sums and averages only."""
    run = _on_copy(distributed.all_reduce, op, group)
    return _Linear.apply(run, run, tensor)[0]


def broadcast(tensor: Tensor, src: int, group: Any = None) -> Tensor:
    return _Linear.apply(_on_copy(distributed.broadcast, src, group), _summed_at(src, group), tensor)[0]


def reduce(tensor: Tensor, dst: int, op: ReduceOp = ReduceOp.SUM, group: Any = None) -> Tensor:
    run, adjoint = _on_copy(distributed.reduce, dst, op, group), _on_copy(distributed.broadcast, dst, group)
    return _Linear.apply(run, adjoint, tensor)[0]


def gather(tensor: Tensor, dst: int = 0, group: Any = None) -> tuple[Tensor, ...]:
    return _Linear.apply(_gathering(dst, group), _scattering(dst, group), tensor)


def scatter(tensors: Sequence[Tensor], src: int = 0, group: Any = None) -> Tensor:
    return _Linear.apply(_scattering(src, group), _gathering(src, group), *tensors)[0]


def all_gather(tensor: Tensor, group: Any = None) -> tuple[Tensor, ...]:
    return _Linear.apply(_all_gathering(group), _reduce_scattering(ReduceOp.SUM, group), tensor)


def _all_gather_base(output_tensor: Tensor, input_tensor: Tensor, group: Any = None) -> Tensor:
    return output_tensor.copy_(rt.stack(all_gather(input_tensor, group)).view(output_tensor.shape))


def reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: ReduceOp = ReduceOp.SUM, group: Any = None
) -> Tensor:
    return _into([output], _Linear.apply(_reduce_scattering(op, group), _all_gathering(group), *input_list))[0]


def all_to_all(
    output_tensor_list: Sequence[Tensor], input_tensor_list: Sequence[Tensor], group: Any = None
) -> tuple[Tensor, ...]:
    def swap(outputs: list[Tensor], inputs: list[Tensor]) -> None:
        distributed.all_to_all(outputs, inputs, group)

    run, adjoint = _exchanging(swap, output_tensor_list), _exchanging(swap, input_tensor_list)
    return _into(output_tensor_list, _Linear.apply(run, adjoint, *input_tensor_list))


def all_to_all_single(
    output: Tensor, input: Tensor, output_split_sizes: Any = None, input_split_sizes: Any = None, group: Any = None
) -> Tensor:
    def swapping(like: Tensor, received: Any, sent: Any) -> _Map:
        return _exchanging(
            lambda new, old: distributed.all_to_all_single(new[0], old[0], received, sent, group), [like]
        )

    run = swapping(output, output_split_sizes, input_split_sizes)
    return _into([output], _Linear.apply(run, swapping(input, input_split_sizes, output_split_sizes), input))[0]
