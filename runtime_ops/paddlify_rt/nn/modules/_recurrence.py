"""Recurrent layers over whole sequences: by Paddle's kernel where it serves, otherwise step by step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, autocast, cast, exporting, graphs, native, nodes
from paddlify_rt._core.gradients import building_higher_order, needs_gradient
from paddlify_rt._core.saved import save
from paddlify_rt.nn.functional._precision import rounded_once
from paddlify_rt.nn.utils._packing import PackedLayout

from ._cells import State, Weights, project_input, step, step_gradients


def run_layers(
    mode: str, x: Tensor, state: State, weights: list[Weights], directions: int, dropout: float, layout: Any = None
) -> tuple[Tensor, State]:
    """`x` is [time, batch, features], padded as the `PackedLayout` says, and each state [len(weights), batch, size]."""
    if x.shape[0] == 0:
        raise RuntimeError("a recurrent layer needs a sequence of at least one step")
    finals = []
    for first in range(0, len(weights), directions):
        if first and dropout:
            # torch draws one mask cell for each element it holds, so none for padding.
            drop = rt.nn.functional.dropout
            x = drop(x, dropout) if layout is None else layout.pad(drop(layout.pack(x), dropout))
        layer = slice(first, first + directions)
        x, final = _run_layer(mode, x, tuple(part[layer] for part in state), weights[layer], layout)
        finals.append(final)
    return x, tuple(rt.cat(parts) for parts in zip(*finals))


def _run_layer(
    mode: str, x: Tensor, state: State, directions: list[Weights], layout: PackedLayout | None
) -> tuple[Tensor, State]:
    """Outputs past the end of a sequence are arbitrary."""
    lengths = None if layout is None else layout.lengths
    fused = directions[0].weight_hr is None and 0 not in x.shape
    # Autocast lowers a plain LSTM as a whole, and of the other layers only the products.
    fused = fused and (not autocast.active() or (mode == "LSTM" and layout is None))
    # Given lengths, the kernel's reverse direction has wrong gradients.
    if fused and (lengths is None or len(directions) == 1):
        return _run_fused(mode, x, state, directions, lengths)
    run = _run_fused_direction if fused else _run_stepwise
    runs = [
        run(mode, x, tuple(part[index] for part in state), weights, lengths, index == 1)
        for index, weights in enumerate(directions)
    ]
    outputs, finals = zip(*runs)
    return rt.cat(outputs, -1), tuple(rt.stack(parts) for parts in zip(*finals))


def _reverse_each(x: Tensor, lengths: np.ndarray) -> Tensor:
    times, batch = np.arange(x.shape[0])[:, None], len(lengths)
    rows = np.where(times < lengths, lengths - 1 - times, times) * batch + np.arange(batch)
    return rt.index_select(x.flatten(0, 1), 0, paddle.to_tensor(rows.ravel(), place=x.place)).reshape(list(x.shape))


def _run_fused_direction(
    mode: str, x: Tensor, state: State, weights: Weights, lengths: Any, backwards: bool
) -> tuple[Tensor, State]:
    x = _reverse_each(x, lengths) if backwards else x
    output, final = _run_fused(mode, x, tuple(part.unsqueeze(0) for part in state), [weights], lengths)
    return _reverse_each(output, lengths) if backwards else output, tuple(part.squeeze(0) for part in final)


def _while_running(time: int, lengths: np.ndarray | None, new: State, old: Sequence[Any]) -> State:
    """`new` for the sequences that are longer than `time`, and `old` for those that have ended."""
    if lengths is None or time < lengths.min():
        return new
    running = paddle.to_tensor((time < lengths)[:, None], place=new[0].place)
    return tuple(rt.where(running, *pair) for pair in zip(new, old))


def _states(
    mode: str, inputs: list[tuple[int, Tensor]], state: State, weights: Weights, lengths: np.ndarray | None
) -> list[State]:
    """The initial state, and the state after each of the (time, projected input) pairs."""
    states = [state]
    for time, projected in inputs:
        states.append(_while_running(time, lengths, step(mode, projected, states[-1], weights), states[-1]))
    return states


def _in_order(x: Tensor, weights: Weights, backwards: bool) -> list[tuple[int, Tensor]]:
    return list(enumerate(rt.unbind(project_input(x, weights), 0)))[:: -1 if backwards else 1]


def _run_stepwise(
    mode: str, x: Tensor, state: State, weights: Weights, lengths: np.ndarray | None, backwards: bool
) -> tuple[Tensor, State]:
    if x.shape[0] < 0:
        raise UnsupportedError("an LSTM with proj_size exports only with a fixed sequence length")
    states = _states(mode, _in_order(x, weights, backwards), state, weights, lengths)[1:]
    return rt.stack([each[0] for each in states][:: -1 if backwards else 1]), states[-1]


def _stepwise_gradients(
    mode: str, x: Tensor, state: State, weights: Weights, lengths: Any, backwards: bool, grads: list[Tensor]
) -> list[Tensor]:
    """From the gradients of the output and the final state: those of `x`, the state and the four weights."""
    inputs = _in_order(x, weights, backwards)
    states = _states(mode, inputs, state, weights, lengths)
    of_outputs, carried = rt.unbind(grads[0], 0), tuple(grads[1:])
    rows: list[Any] = [None] * len(inputs)
    for (time, projected), before, after in reversed(list(zip(inputs, states, states[1:]))):
        carried = (carried[0] + of_outputs[time], *carried[1:])
        live = _while_running(time, lengths, carried, [0.0] * len(carried))
        of_input, of_state, earlier = step_gradients(mode, projected, before, after, weights, live)
        carried = _while_running(time, lengths, earlier, carried)
        rows[time] = (of_input, of_state, before[0])
    of_inputs, of_states, hidden = (rt.cat(parts) for parts in zip(*rows))
    of_x = (of_inputs @ weights.weight_ih).reshape(x.shape)
    return [of_x, *carried, of_inputs.t() @ x.flatten(0, 1), of_states.t() @ hidden, of_inputs.sum(0), of_states.sum(0)]


def _run_fused(
    mode: str, x: Tensor, state: State, directions: list[Weights], lengths: np.ndarray | None
) -> tuple[Tensor, State]:
    rows = directions[0].weight_hh.shape[0]
    matrices = [matrix for weights in directions for matrix in weights[:2]]
    biases = [
        paddle.zeros([rows], x.dtype) if bias is None else bias for weights in directions for bias in weights[2:4]
    ]
    output, *final = _differentiable_kernel(mode, lengths, x, *state, *matrices, *biases)
    return output, tuple(final)


def _kernel(mode: str, lengths: np.ndarray | None, operands: Sequence[Tensor], training: bool) -> tuple[Tensor, ...]:
    """The operands are the input, the state, two matrices for each direction, then two biases for each."""
    first_weight = 3 if mode == "LSTM" else 2
    x, state, weights = operands[0], list(operands[1:first_weight]), list(operands[first_weight:])
    output, _, final = paddle._C_ops.rnn(
        x,
        state,
        weights,
        None if lengths is None else paddle.to_tensor(lengths.astype("int32"), place=x.place),
        paddle.zeros([0], "uint8"),
        0.0,
        len(weights) == 8,
        weights[0].shape[1],
        weights[1].shape[1],
        1,
        mode,
        0,
        not training,
    )
    return output, *final


def _recorded_gradients(mode: str, lengths: Any, operands: list[Tensor], grads: list[Tensor]) -> list[Tensor]:
    """The kernel's gradients in operations that can be differentiated again."""
    x, state, weights = operands[0], operands[1 : len(grads)], operands[len(grads) :]
    directions = len(weights) // 4
    found = []
    for index, of_output in enumerate(rt.chunk(grads[0], directions, -1)):
        own = Weights(*weights[2 * index :][:2], *weights[2 * (directions + index) :][:2])
        arrived = [of_output, *(grad[index] for grad in grads[1:])]
        initial = tuple(part[index] for part in state)
        found.append(_stepwise_gradients(mode, x, initial, own, lengths, index == 1, arrived))
    of_x, *of_state = list(zip(*found))[:-4]
    matrices, biases = ([grad for each in found for grad in each[part]] for part in (slice(-4, -2), slice(-2, None)))
    return [sum(of_x[1:], of_x[0]), *map(rt.stack, of_state), *matrices, *biases]


@autocast.low_precision
@rounded_once
def _differentiable_kernel(mode: str, lengths: np.ndarray | None, *operands: Tensor) -> tuple[Tensor, ...]:
    if exporting() or not needs_gradient(*operands):
        return _kernel(mode, lengths, operands, exporting() and needs_gradient(*operands) and not graphs.saving())
    # The backward kernel needs room for every gradient and cannot be recorded, so it gets a graph of its own.
    leaves = [native.detach(operand) for operand in operands]
    for leaf in leaves:
        leaf.stop_gradient = False
    outputs = _kernel(mode, lengths, leaves, True)
    readers, wanted = list(map(save, operands)), [i for i, operand in enumerate(operands) if not operand.stop_gradient]

    @autocast.uncast
    def backward(arrived: list[Tensor]) -> list[Tensor]:
        with nodes.user_callback():
            grads = [rt.zeros_like(output) if grad is None else grad for output, grad in zip(outputs, arrived)]
            if building_higher_order():
                found = _recorded_gradients(mode, lengths, [cast(read(), grads[0].dtype) for read in readers], grads)
            else:
                paddle.base.core.eager.run_backward(list(outputs), [grad.clone() for grad in grads], True, None)
                found = [native.same_memory(native.get_grad(leaf)) for leaf in leaves]
                for leaf in leaves:
                    leaf.clear_gradient(False)
            return [found[index] for index in wanted]

    return tuple(nodes.attach(list(map(native.detach, outputs)), [operands[index] for index in wanted], backward))
