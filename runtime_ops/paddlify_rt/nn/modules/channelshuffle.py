"""The channel shuffle layer."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from .. import functional as F
from ._building import describe
from .module import Module

__all__ = ["ChannelShuffle"]


class ChannelShuffle(Module):
    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, input: Tensor) -> Tensor:
        return F.channel_shuffle(input, self.groups)

    def extra_repr(self) -> str:
        return describe(self, "groups")
