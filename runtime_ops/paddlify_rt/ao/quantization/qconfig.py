"""Which observers a layer's activations and weights are to get."""

from __future__ import annotations

import collections
from typing import Any

from paddlify_rt.nn.modules.module import Module

from .fake_quantize import default_fake_quant, default_weight_fake_quant
from .observer import default_observer, default_per_channel_weight_observer, default_weight_observer

__all__ = ["QConfig", "default_per_channel_qconfig", "default_qat_qconfig", "default_qconfig"]


class QConfig(collections.namedtuple("QConfig", "activation weight")):
    __slots__ = ()

    def __new__(cls, activation: Any, weight: Any) -> QConfig:
        if isinstance(activation, Module) or isinstance(weight, Module):
            raise ValueError("a QConfig holds classes, not instances; choose their arguments by with_args")
        return super().__new__(cls, activation, weight)


default_qconfig = QConfig(default_observer, default_weight_observer)
default_per_channel_qconfig = QConfig(default_observer, default_per_channel_weight_observer)
default_qat_qconfig = QConfig(default_fake_quant, default_weight_fake_quant)
