"""The index of a checkpoint. It is stored as a pickle, so class and field names here are part of the format."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Union

import paddlify_rt as rt
from paddlify_rt._core import Tensor

__all__ = [
    "STATE_DICT_TYPE",
    "STORAGE_TYPES",
    "BytesStorageMetadata",
    "ChunkStorageMetadata",
    "Metadata",
    "MetadataIndex",
    "StorageMeta",
    "TensorProperties",
    "TensorStorageMetadata",
]


class _MEM_FORMAT_ENCODING(enum.Enum):
    TORCH_CONTIGUOUS_FORMAT = 0
    TORCH_CHANNELS_LAST = 1
    TORCH_PRESERVE_FORMAT = 2


_MEMORY_FORMATS = (rt.contiguous_format, rt.channels_last, rt.preserve_format)


@dataclass
class TensorProperties:
    dtype: Any = field(default_factory=rt.get_default_dtype)
    layout: Any = rt.strided
    requires_grad: bool = False
    memory_format: Any = rt.contiguous_format
    pin_memory: bool = False
    strides: tuple[int, ...] | None = None

    @staticmethod
    def create_from_tensor(tensor: Tensor) -> TensorProperties:
        return TensorProperties(tensor.dtype, tensor.layout, tensor.requires_grad)

    def __getstate__(self) -> tuple[Any, ...]:
        code = _MEM_FORMAT_ENCODING(_MEMORY_FORMATS.index(self.memory_format))
        state = (self.dtype, self.layout, self.requires_grad, code, self.pin_memory)
        # Older releases of torch read only the form without strides.
        return state if self.strides is None else (*state, self.strides)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype, self.layout, self.requires_grad, code, self.pin_memory, *rest = state
        self.memory_format = _MEMORY_FORMATS[code.value]
        self.strides = rest[0] if rest else None


@dataclass
class ChunkStorageMetadata:
    """A box within a tensor."""

    offsets: rt.Size
    sizes: rt.Size


@dataclass
class TensorStorageMetadata:
    properties: TensorProperties
    size: rt.Size
    chunks: list[ChunkStorageMetadata]


@dataclass
class BytesStorageMetadata:
    """Marks a value that is not a tensor."""


STORAGE_TYPES = Union[TensorStorageMetadata, BytesStorageMetadata]
STATE_DICT_TYPE = dict[str, Any]


@dataclass
class StorageMeta:
    checkpoint_id: Any = None
    save_id: str | None = None
    load_id: str | None = None
    modules: list[str] = field(default_factory=list)


@dataclass
class Metadata:
    state_dict_metadata: dict[str, STORAGE_TYPES]
    planner_data: Any = None
    storage_data: Any = None
    storage_meta: StorageMeta | None = None
    version: str | None = None


@dataclass(frozen=True)
class MetadataIndex:
    """Names a value, or the chunk of a tensor that starts at `offset`. `index` is only a hint."""

    fqn: str
    offset: Sequence[int] | None = None
    index: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.offset is not None:
            object.__setattr__(self, "offset", rt.Size(self.offset))
