"""The arithmetic of recurrent layers: one step, and one layer over a whole sequence."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting, graphs
from paddlify_rt.autograd.function import Function

State = tuple[Tensor, ...]  # (h,), or (h, c) for an LSTM.
GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


class Weights(NamedTuple):
    """Those of one direction of one layer."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


def project_input(x: Tensor, weights: Weights) -> Tensor:
    return rt.nn.functional.linear(x, weights.weight_ih, weights.bias_ih)


def step(mode: str, projected_input: Tensor, state: State, weights: Weights) -> State:
    linear, sigmoid = rt.nn.functional.linear, paddle.nn.functional.sigmoid
    projected_state = linear(state[0], weights.weight_hh, weights.bias_hh)
    if mode == "GRU":
        input_reset, input_update, input_new = paddle.split(projected_input, 3, axis=-1)
        state_reset, state_update, state_new = paddle.split(projected_state, 3, axis=-1)
        new = paddle.tanh(input_new + sigmoid(input_reset + state_reset) * state_new)
        return (new + sigmoid(input_update + state_update) * (state[0] - new),)
    gates = projected_input + projected_state
    if mode != "LSTM":
        return (paddle.tanh(gates) if mode == "RNN_TANH" else rt.relu(gates),)
    admit, forget, new, emit = paddle.split(gates, 4, axis=-1)
    cell = sigmoid(forget) * state[1] + sigmoid(admit) * paddle.tanh(new)
    hidden = sigmoid(emit) * paddle.tanh(cell)
    return hidden if weights.weight_hr is None else linear(hidden, weights.weight_hr), cell


def run_layer(
    mode: str, x: Tensor, state: State, directions: list[Weights], lengths: np.ndarray | None
) -> tuple[Tensor, State]:
    """`x` is [time, batch, features] and each state [directions, batch, size]. Outputs past `lengths` are arbitrary."""
    # The kernel has no projection and no second derivative; programs that need one switch cuDNN off, as in torch.
    fused = directions[0].weight_hr is None and 0 not in x.shape and (exporting() or rt.backends.cudnn.enabled)
    # Given lengths, the kernel's reverse direction has wrong gradients.
    if fused and (lengths is None or len(directions) == 1):
        return _run_fused(mode, x, state, directions, lengths)
    run = _run_fused_direction if fused else _run_stepwise
    runs = [
        run(mode, x, tuple(part[index] for part in state), weights, lengths, index == 1)
        for index, weights in enumerate(directions)
    ]
    outputs, finals = zip(*runs)
    return paddle.concat(outputs, axis=-1), tuple(paddle.stack(parts) for parts in zip(*finals))


def _reverse_each(x: Tensor, lengths: np.ndarray) -> Tensor:
    times, batch = np.arange(x.shape[0])[:, None], len(lengths)
    rows = np.where(times < lengths, lengths - 1 - times, times) * batch + np.arange(batch)
    return paddle.index_select(x.flatten(0, 1), paddle.to_tensor(rows.ravel(), place=x.place)).reshape(list(x.shape))


def _run_fused_direction(
    mode: str, x: Tensor, state: State, weights: Weights, lengths: Any, backwards: bool
) -> tuple[Tensor, State]:
    x = _reverse_each(x, lengths) if backwards else x
    output, final = _run_fused(mode, x, tuple(part.unsqueeze(0) for part in state), [weights], lengths)
    return _reverse_each(output, lengths) if backwards else output, tuple(part.squeeze(0) for part in final)


def _run_stepwise(
    mode: str, x: Tensor, state: State, weights: Weights, lengths: np.ndarray | None, backwards: bool
) -> tuple[Tensor, State]:
    if x.shape[0] < 0:
        raise UnsupportedError("an LSTM with proj_size exports only with a fixed sequence length")
    inputs = list(enumerate(paddle.unbind(project_input(x, weights), 0)))
    outputs = []
    for time, projected in reversed(inputs) if backwards else inputs:
        advanced = step(mode, projected, state, weights)
        if lengths is not None and time >= lengths.min():
            running = paddle.to_tensor((time < lengths)[:, None], place=x.place)
            advanced = tuple(rt.where(running, new, old) for new, old in zip(advanced, state))
        state = advanced
        outputs.append(state[0])
    return paddle.stack(outputs[::-1] if backwards else outputs), state


def _run_fused(
    mode: str, x: Tensor, state: State, directions: list[Weights], lengths: np.ndarray | None
) -> tuple[Tensor, State]:
    rows, hidden_size = directions[0].weight_hh.shape
    matrices = [matrix for weights in directions for matrix in weights[:2]]
    biases = [
        paddle.zeros([rows], x.dtype) if bias is None else bias for weights in directions for bias in weights[2:4]
    ]
    operands = [x, *state, *matrices, *biases]
    training = paddle.is_grad_enabled() and not all(tensor.stop_gradient for tensor in operands)
    if exporting():
        training = training and not graphs.saving()
    elif training:
        operands = list(_Together.apply(*operands))
    output, _, final = paddle._C_ops.rnn(
        operands[0],
        operands[1 : 1 + len(state)],
        operands[1 + len(state) :],
        None if lengths is None else paddle.to_tensor(lengths.astype("int32"), place=x.place),
        paddle.zeros([0], "uint8"),
        0.0,
        len(directions) == 2,
        directions[0].weight_ih.shape[1],
        hidden_size,
        1,
        mode,
        0,
        not training,
    )
    return output, tuple(final)


class _Together(Function):
    """The backward kernel needs room for every gradient. Behind one node, `autograd.grad` leaves out all or none."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Any:
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return grads
