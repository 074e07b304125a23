"""A softmax over a large vocabulary whose rare classes sit in smaller, cheaper clusters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from .container import ModuleList, Sequential
from .linear import Linear
from .module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        bounds = [*cutoffs, n_classes]
        if len(bounds) < 2 or any(low >= high or int(low) != low for low, high in zip([0, *bounds], bounds)):
            raise ValueError("cutoffs must be increasing integers between 1 and n_classes - 1")
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = bounds
        self.div_value = div_value
        self.head_bias = head_bias
        self.shortlist_size = bounds[0]
        self.n_clusters = len(bounds) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(zip(bounds, bounds[1:]), 1):
            width = int(in_features // div_value**depth)
            narrow = Linear(in_features, width, False, device, dtype)
            self.tail.append(Sequential(narrow, Linear(width, high - low, False, device, dtype)))

    def reset_parameters(self) -> None:
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        if input_.ndim not in (1, 2) or list(input_.shape)[:-1] != list(target_.shape):
            raise RuntimeError(f"Expected one target for each row of {list(input_.shape)}, got {list(target_.shape)}")
        rows, labels = rt.atleast_2d(input_), target_.reshape(-1)
        if bool(((labels < 0) | (labels >= self.n_classes)).any()):
            raise RuntimeError(f"Target values should be in [0, {self.n_classes - 1}]")
        head_labels = labels
        output = rows.new_zeros(rows.shape[0])
        for cluster, (low, high) in enumerate(zip(self.cutoffs, self.cutoffs[1:])):
            inside = (labels >= low) & (labels < high)
            # A cluster that no target falls in is never run, and gets no gradient.
            if bool(inside.any()):
                log_probs = rt.log_softmax(self.tail[cluster](rows[inside]), 1)
                output = output.masked_scatter(inside, log_probs.gather(1, labels[inside].unsqueeze(1) - low))
                head_labels = rt.where(inside, self.shortlist_size + cluster, head_labels)
        output = output + rt.log_softmax(self.head(rows), 1).gather(1, head_labels.unsqueeze(1)).squeeze(1)
        return _ASMoutput(output.reshape(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        head = rt.log_softmax(self.head(input), 1)
        tails = [
            rt.log_softmax(tail(input), 1) + head[:, column : column + 1]
            for column, tail in enumerate(self.tail, self.shortlist_size)
        ]
        return rt.cat([head[:, : self.shortlist_size], *tails], 1)

    def predict(self, input: Tensor) -> Tensor:
        return rt.argmax(self.log_prob(input), 1)
