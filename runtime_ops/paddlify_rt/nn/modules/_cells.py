"""One step of a recurrent layer, and its gradient."""

from __future__ import annotations

from typing import NamedTuple

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor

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


def _project_state(state: State, weights: Weights) -> Tensor:
    return rt.nn.functional.linear(state[0], weights.weight_hh, weights.bias_hh)


def _gru_gates(projected_input: Tensor, projected_state: Tensor) -> tuple[Tensor, ...]:
    input_reset, input_update, input_new = paddle.split(projected_input, 3, axis=-1)
    state_reset, state_update, state_new = paddle.split(projected_state, 3, axis=-1)
    reset = rt.sigmoid(input_reset + state_reset)
    return reset, rt.sigmoid(input_update + state_update), rt.tanh(input_new + reset * state_new), state_new


def _lstm_gates(total: Tensor) -> tuple[Tensor, ...]:
    admit, forget, new, emit = paddle.split(total, 4, axis=-1)
    return rt.sigmoid(admit), rt.sigmoid(forget), rt.tanh(new), rt.sigmoid(emit)


def step(mode: str, projected_input: Tensor, state: State, weights: Weights) -> State:
    projected_state = _project_state(state, weights)
    if mode == "GRU":
        _, update, new, _ = _gru_gates(projected_input, projected_state)
        return (new + update * (state[0] - new),)
    total = projected_input + projected_state
    if mode != "LSTM":
        return (rt.tanh(total) if mode == "RNN_TANH" else rt.relu(total),)
    admit, forget, new, emit = _lstm_gates(total)
    cell = forget * state[1] + admit * new
    hidden = emit * rt.tanh(cell)
    return hidden if weights.weight_hr is None else rt.nn.functional.linear(hidden, weights.weight_hr), cell


def step_gradients(
    mode: str, projected_input: Tensor, before: State, after: State, weights: Weights, grads: State
) -> tuple[Tensor, Tensor, State]:
    """For a step without `weight_hr`: the gradients of the projected input, the projected state and the state."""
    grad = grads[0]
    if mode == "GRU":
        reset, update, new, state_new = _gru_gates(projected_input, _project_state(before, weights))
        of_new = grad * (1 - update) * (1 - new * new)
        of_gates = [of_new * state_new * reset * (1 - reset), grad * (before[0] - new) * update * (1 - update)]
        of_state = rt.cat([*of_gates, of_new * reset], -1)
        return rt.cat([*of_gates, of_new], -1), of_state, (of_state @ weights.weight_hh + grad * update,)
    if mode != "LSTM":
        of_total = grad * (1 - after[0] * after[0] if mode == "RNN_TANH" else after[0] > 0)
        return of_total, of_total, (of_total @ weights.weight_hh,)
    admit, forget, new, emit = _lstm_gates(projected_input + _project_state(before, weights))
    squashed = rt.tanh(after[1])
    of_cell = grads[1] + grad * emit * (1 - squashed * squashed)
    of_gates = [
        of_cell * new * admit * (1 - admit),
        of_cell * before[1] * forget * (1 - forget),
        of_cell * admit * (1 - new * new),
        grad * squashed * emit * (1 - emit),
    ]
    of_total = rt.cat(of_gates, -1)
    return of_total, of_total, (of_total @ weights.weight_hh, of_cell * forget)
