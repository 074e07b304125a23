"""Recurrent layers and cells as functions of their weights. `nn` is imported on first use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddlify_rt._core import Tensor, is_tensor

__all__ = ["gru", "gru_cell", "lstm", "lstm_cell", "rnn_relu", "rnn_relu_cell", "rnn_tanh", "rnn_tanh_cell"]


def _cell(mode: str, input: Tensor, hx: Any, *weights: Tensor | None) -> tuple[Tensor, ...]:
    from paddlify_rt.nn.modules._cells import Weights
    from paddlify_rt.nn.modules.rnn import advance_cell

    return advance_cell(mode, input, hx, Weights(*weights))


def lstm_cell(
    input: Tensor, hx: Sequence[Tensor], w_ih: Tensor, w_hh: Tensor, b_ih: Tensor = None, b_hh: Tensor = None
) -> tuple[Tensor, ...]:
    return _cell("LSTM", input, hx, w_ih, w_hh, b_ih, b_hh)


def gru_cell(input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor = None, b_hh: Tensor = None) -> Tensor:
    return _cell("GRU", input, hx, w_ih, w_hh, b_ih, b_hh)[0]


def rnn_tanh_cell(
    input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor = None, b_hh: Tensor = None
) -> Tensor:
    return _cell("RNN_TANH", input, hx, w_ih, w_hh, b_ih, b_hh)[0]


def rnn_relu_cell(
    input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor = None, b_hh: Tensor = None
) -> Tensor:
    return _cell("RNN_RELU", input, hx, w_ih, w_hh, b_ih, b_hh)[0]


def _padded(
    mode: str,
    input: Tensor,
    hx: Any,
    params: Sequence[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    layout: Any = None,
) -> tuple[Tensor, ...]:
    from paddlify_rt.nn.modules.rnn import run_flat_weights

    x = input.transpose(0, 1) if batch_first else input
    directions = 2 if bidirectional else 1
    output, state = run_flat_weights(mode, x, hx, params, has_biases, num_layers, directions, dropout * train, layout)
    return output.transpose(0, 1) if batch_first else output, *state


def _packed(mode: str, data: Tensor, batch_sizes: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
    from paddlify_rt.nn.utils._packing import PackedLayout
    from paddlify_rt.nn.utils.rnn import PackedSequence

    layout = PackedLayout.of(PackedSequence(data, batch_sizes))
    kwargs.update(batch_first=False, layout=layout)
    output, *state = _padded(mode, layout.pad(data), *args, **kwargs)
    return layout.pack(output), *state


def _layers(name: str) -> Any:
    def call(*args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
        packed = "batch_sizes" in kwargs or (len(args) > 1 and is_tensor(args[1]) and args[1].ndim == 1)
        return (_packed if packed else _padded)(name.upper(), *args, **kwargs)

    call.__name__ = call.__qualname__ = name
    return call


gru, lstm, rnn_relu, rnn_tanh = map(_layers, ("gru", "lstm", "rnn_relu", "rnn_tanh"))
