"""Recurrent layers and cells."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, is_tensor, sizes
from paddlify_rt.nn import init
from paddlify_rt.nn.parameter import Parameter
from paddlify_rt.nn.utils._packing import PackedLayout
from paddlify_rt.nn.utils.rnn import PackedSequence

from ._cells import GATES, State, Weights, project_input, step
from ._recurrence import run_layers
from .module import Module

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]


def _reset_uniformly(module: Module) -> None:
    bound = 1 / math.sqrt(module.hidden_size) if module.hidden_size > 0 else 0
    for parameter in module.parameters():
        init.uniform_(parameter, -bound, bound)


def _describe(module: Module, **defaults: Any) -> str:
    changed = [
        f"{name}={value}" for name, default in defaults.items() if (value := getattr(module, name, default)) != default
    ]
    return ", ".join([str(module.input_size), str(module.hidden_size), *changed])


def _casting() -> bool:
    return autocast.active() or rt.is_autocast_enabled()


def _check_features(input: Tensor, weight: Tensor, size: int) -> None:
    if input.dtype != weight.dtype and not _casting():
        raise ValueError(f"the input is {input.dtype}, but the weights are {weight.dtype}")
    if input.shape[-1] not in (size, -1):
        raise RuntimeError(f"the input has {input.shape[-1]} features, but input_size is {size}")


def _initial_state(hx: Any, like: Tensor, shapes: list[list[Any]]) -> State:
    """Zeros, or `hx` once it is known to fit: Paddle's kernel would read past the end of a small one."""
    if hx is None:
        return tuple(like.new_zeros(shape) for shape in shapes)
    state = (hx,) if len(shapes) == 1 else tuple(hx)
    if len(state) != len(shapes) or not all(map(is_tensor, state)):
        raise RuntimeError("the hidden state must be a tensor, or for an LSTM a pair of tensors")
    for part, shape in zip(state, shapes):
        known = [(a, b) for a, b in zip(part.shape, shape) if a >= 0 and isinstance(b, int)]
        if part.ndim != len(shape) or any(a != b for a, b in known):
            raise RuntimeError(f"Expected hidden size {tuple(shape)}, got {list(part.shape)}")
        if part.dtype != like.dtype and not _casting():
            raise RuntimeError(f"the hidden state is {part.dtype}, but the input is {like.dtype}")
    return state


def advance_cell(mode: str, input: Tensor, hx: Any, weights: Weights) -> State:
    if input.ndim not in (1, 2):
        raise ValueError(f"a recurrent cell needs 1-D or 2-D input, not {input.ndim}-D")
    _check_features(input, weights.weight_ih, weights.weight_ih.shape[1])
    shapes = [[*sizes(input)[:-1], weights.weight_hh.shape[1]]] * (2 if mode == "LSTM" else 1)
    return step(mode, project_input(input, weights), _initial_state(hx, input, shapes), weights)


def run_flat_weights(
    mode: str,
    x: Tensor,
    hx: Any,
    params: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    directions: int,
    dropout: float,
    layout: PackedLayout | None,
) -> tuple[Tensor, State]:
    """Run layers whose weights come as one list. Paddle's kernel trusts their shapes, so those are checked."""
    plain = 4 if has_biases else 2
    each, rest = divmod(len(params), layers * directions)
    if rest or each not in (plain, plain + (mode == "LSTM")) or x.ndim != 3:
        raise RuntimeError(f"{len(params)} weights and {x.ndim}-D input do not fit {layers} recurrent layers")
    hidden_size, output_size = params[0].shape[0] // GATES[mode], params[1].shape[-1]
    _check_features(x, params[0], params[0].shape[-1])
    weights = []
    for index in range(layers * directions):
        inputs = output_size * directions if index >= directions else params[0].shape[-1]
        shapes = _weight_shapes(mode, inputs, hidden_size, has_biases, output_size * (each > plain))
        own = params[index * each : (index + 1) * each]
        if [list(weight.shape) for weight in own] != list(shapes.values()):
            raise RuntimeError(f"Expected weights of shapes {shapes}, got {[list(weight.shape) for weight in own]}")
        weights.append(Weights(**dict(zip(shapes, own))))
    widths = [output_size, hidden_size][: 2 if mode == "LSTM" else 1]
    state = _initial_state(hx, x, [[len(weights), sizes(x)[1], width] for width in widths])
    return run_layers(mode, x, state, weights, directions, dropout, layout)


def _weight_shapes(mode: str, input_size: int, hidden_size: int, bias: bool, proj_size: int) -> dict[str, list[int]]:
    rows = GATES[mode] * hidden_size
    return {
        "weight_ih": [rows, input_size],
        "weight_hh": [rows, proj_size or hidden_size],
        **({"bias_ih": [rows], "bias_hh": [rows]} if bias else {}),
        **({"weight_hr": [proj_size, hidden_size]} if proj_size else {}),
    }


def _mode_of(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"nonlinearity must be 'tanh' or 'relu', not {nonlinearity!r}")
    return "RNN_" + nonlinearity.upper()


class RNNBase(Module):
    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if mode not in GATES:
            raise ValueError(f"unknown RNN mode {mode!r}")
        if isinstance(dropout, bool) or not isinstance(dropout, numbers.Number) or not 0 <= dropout <= 1:
            raise ValueError(f"dropout must be a probability, not {dropout!r}")
        if hidden_size <= 0 or num_layers <= 0:
            raise ValueError("hidden_size and num_layers must be positive")
        if not 0 <= proj_size < hidden_size or (proj_size and mode != "LSTM"):
            raise ValueError("proj_size is for an LSTM only, and must be smaller than hidden_size")
        self.mode, self.input_size, self.hidden_size, self.num_layers = mode, input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout = bias, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size

        suffixes = ("", "_reverse") if bidirectional else ("",)
        self._all_weights: list[list[str]] = []
        for layer in range(num_layers):
            inputs = (proj_size or hidden_size) * len(suffixes) if layer else input_size
            shapes = _weight_shapes(mode, inputs, hidden_size, bias, proj_size)
            for suffix in suffixes:
                self._all_weights.append([f"{kind}_l{layer}{suffix}" for kind in shapes])
                for name, shape in zip(self._all_weights[-1], shapes.values()):
                    setattr(self, name, Parameter(rt.empty(shape, device=device, dtype=dtype)))
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_uniformly(self)

    def flatten_parameters(self) -> None:
        """Weights are read afresh on each call, so there is no flat copy to refresh."""

    @property
    def all_weights(self) -> list[list[Tensor]]:
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    @property
    def _flat_weights(self) -> list[Tensor | None]:
        return [getattr(self, name, None) for name in self._flat_weights_names]

    @_flat_weights.setter
    def _flat_weights(self, weights: list[Tensor | None]) -> None:
        # Weight dropout installs masked weights this way.
        for name, weight in zip(self._flat_weights_names, weights):
            if weight is not None and weight is self._parameters.get(name):
                self.__dict__.pop(name, None)
            elif weight is not None:
                self.__dict__[name] = weight

    def __getstate__(self) -> dict[str, Any]:
        # torch reads this entry when it unpickles the module.
        return {**super().__getstate__(), "_flat_weights": self._flat_weights}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "_flat_weights"})

    def extra_repr(self) -> str:
        return _describe(self, proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False)

    def _state_shapes(self, *batch: Any) -> list[list[Any]]:
        widths = [self.proj_size or self.hidden_size, self.hidden_size][: 2 if self.mode == "LSTM" else 1]
        return [[len(self._all_weights), *batch, width] for width in widths]

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        data = input.data if isinstance(input, PackedSequence) else input
        if data.ndim != 2 and (data.ndim != 3 or data is not input):
            raise ValueError(f"{type(self).__name__} needs 2-D or 3-D input, not {data.ndim}-D")
        _check_features(data, getattr(self, self._flat_weights_names[0]), self.input_size)
        if data is not input:
            output, state = self._run_packed(input, hx)
        elif input.ndim == 2:
            state = _initial_state(hx, input, self._state_shapes())
            output, state = self._run_layers(input.unsqueeze(1), tuple(part.unsqueeze(1) for part in state))
            output, state = output.squeeze(1), tuple(part.squeeze(1) for part in state)
        else:
            x = input.transpose(0, 1) if self.batch_first else input
            output, state = self._run_layers(x, _initial_state(hx, x, self._state_shapes(sizes(x)[1])))
            output = output.transpose(0, 1) if self.batch_first else output
        return output, state if self.mode == "LSTM" else state[0]

    def _run_packed(self, packed: PackedSequence, hx: Any) -> tuple[PackedSequence, State]:
        layout = PackedLayout.of(packed)
        state = _initial_state(hx, packed.data, self._state_shapes(len(layout.lengths)))
        if packed.sorted_indices is not None:
            state = tuple(part.index_select(1, packed.sorted_indices) for part in state)
        output, state = self._run_layers(layout.pad(packed.data), state, layout)
        if packed.unsorted_indices is not None:
            state = tuple(part.index_select(1, packed.unsorted_indices) for part in state)
        return PackedSequence(layout.pack(output), *packed[1:]), state

    def _run_layers(self, x: Tensor, state: State, layout: PackedLayout | None = None) -> tuple[Tensor, State]:
        weights = [
            Weights(**{name.rpartition("_l")[0]: getattr(self, name) for name in names}) for names in self._all_weights
        ]
        dropout = self.dropout if self.training else 0.0
        return run_layers(self.mode, x, state, weights, len(weights) // self.num_layers, dropout, layout)


class RNN(RNNBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(_mode_of(nonlinearity), input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class GRU(RNNBase):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)


class RNNCellBase(Module):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool, num_chunks: int, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = num_chunks * hidden_size
        self.weight_ih = Parameter(rt.empty(rows, input_size, device=device, dtype=dtype))
        self.weight_hh = Parameter(rt.empty(rows, hidden_size, device=device, dtype=dtype))
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, Parameter(rt.empty(rows, device=device, dtype=dtype)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_uniformly(self)

    def extra_repr(self) -> str:
        return _describe(self, bias=True, nonlinearity="tanh")

    def _advance(self, mode: str, input: Tensor, hx: Any) -> State:
        return advance_cell(mode, input, hx, Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh))


class RNNCell(RNNCellBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._advance(_mode_of(self.nonlinearity), input, hx)[0]


class LSTMCell(RNNCellBase):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(self, input: Tensor, hx: State | None = None) -> State:
        return self._advance("LSTM", input, hx)


class GRUCell(RNNCellBase):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._advance("GRU", input, hx)[0]
