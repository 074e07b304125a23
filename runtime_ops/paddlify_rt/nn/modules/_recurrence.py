"""The arithmetic of recurrent layers: one step, and one layer over a whole sequence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting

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
    if fused:
        return _run_fused(mode, x, state, directions, lengths)
    runs = [
        _run_stepwise(mode, x, tuple(part[index] for part in state), weights, lengths, backwards=index == 1)
        for index, weights in enumerate(directions)
    ]
    outputs, finals = zip(*runs)
    return paddle.concat(outputs, axis=-1), tuple(paddle.stack(parts) for parts in zip(*finals))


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
    training = not exporting() and paddle.is_grad_enabled() and not all(tensor.stop_gradient for tensor in operands)
    if training:
        operands = [_asking_for_gradient(tensor) for tensor in operands]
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
        not training and not (exporting() and paddle.is_grad_enabled()),
    )
    return output, tuple(final)


def _asking_for_gradient(tensor: Tensor) -> Tensor:
    """The backward kernel writes every gradient, whether or not there is a place for it."""
    if tensor.stop_gradient:
        tensor = paddle.assign(tensor)
        tensor.stop_gradient = False
    return tensor
