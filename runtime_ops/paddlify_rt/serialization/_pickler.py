"""Write the pickle that torch would write: torch's names, with tensor data set aside as storages."""

from __future__ import annotations

import io
import pickle
import types
from collections import OrderedDict
from typing import Any, NamedTuple

import paddle
from paddle.base.framework import EagerParamBase

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, native
from paddlify_rt._core.dtypes import BY_NAME, ITEM_SIZE, NAME
from paddlify_rt._core.releases import PADDLE_SIZES
from paddlify_rt._core.tensors import Quantized, Sparse
from paddlify_rt._ops.quantized_types import QuantizedDType
from paddlify_rt._weights.layout import QUANTIZED_STORAGES, UNTYPED_STORAGE, StorageType
from paddlify_rt.nn.parameter import is_lazy, user_attributes

from . import _rebuild
from ._names import Name, builtin_globals, torch_name
from ._storage import Storage, storage_type_of


class _StorageRecord(NamedTuple):
    key: str
    kind: StorageType
    storage: Storage


def _parameter_with_state(*arguments: Any) -> Tensor:
    """The runtime has one function for both kinds of parameter, and torch two. This stands for the second."""
    return _rebuild.parameter(*arguments)


class Encoder:
    """Pickles one object, and collects the storages that the pickle refers to by key."""

    def __init__(self, pickle_module: Any, protocol: int, legacy: bool) -> None:
        # The C pickler insists on importing what it names, so only the Python one can write torch's names.
        self._base = pickle._Pickler if pickle_module is pickle else pickle_module.Pickler
        if not issubclass(self._base, pickle._Pickler):
            raise UnsupportedError(f"save(pickle_module={pickle_module.__name__}): only pickle and dill are supported")
        self._protocol = protocol
        self._legacy = legacy
        self._records: dict[tuple[Any, ...], _StorageRecord] = {}
        self._names = {id(value): name for name, value in reversed(builtin_globals().items())}
        self._names[id(_parameter_with_state)] = ("torch._utils", "_rebuild_parameter_with_state")

    @property
    def storages(self) -> dict[str, Storage]:
        return {record.key: record.storage for record in self._records.values()}

    def encode(self, value: Any) -> bytes:
        buffer = io.BytesIO()
        pickler = type("Pickler", (_TorchPickling, self._base), {})(buffer, self._protocol)
        pickler.encoder = self
        pickler.dump(value)
        return buffer.getvalue()

    def name_of(self, value: Any) -> Name | None:
        if isinstance(value, paddle.dtype):
            return "torch", NAME[value]
        if isinstance(value, (type, types.FunctionType, StorageType, QuantizedDType, rt.qscheme)):
            return self._names.get(id(value)) or torch_name(value)
        return None

    def persistent_id(self, record: _StorageRecord) -> tuple[Any, ...]:
        described = ("storage", record.kind, record.key, str(record.storage.device), len(record.storage))
        return (*described, None) if self._legacy else described

    def reduce(self, tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
        if tensor.is_meta:
            raise UnsupportedError("a meta tensor has no data to save")
        if isinstance(tensor, EagerParamBase):
            arguments: tuple[Any, ...] = (native.detach(tensor), tensor.requires_grad, OrderedDict())
            attributes = user_attributes(tensor)
            return (_parameter_with_state, (*arguments, attributes)) if attributes else (_rebuild.parameter, arguments)
        build, parts = self._reduce_dense(tensor) if tensor.layout == rt.strided else _reduce_sparse(tensor)
        attributes = {name: value for name, value in vars(tensor).items() if not name.startswith("_rt_")}
        if not attributes and type(tensor) is paddle.Tensor:
            return build, parts
        kind = type(tensor) if type(tensor).__module__.partition(".")[0] not in ("paddle", rt.__name__) else rt.Tensor
        return _rebuild.tensor_with_attributes, (build, kind, parts, attributes)

    def reduce_quantized(self, tensor: Any) -> tuple[Any, tuple[Any, ...]]:
        levels, (scale, zero_point, axis) = tensor.int_repr(), tensor._grid
        _, (*window, requires_grad, hooks) = self._reduce_dense(levels, QUANTIZED_STORAGES[NAME[levels.dtype]])
        per_channel = (rt.per_channel_affine, scale, zero_point, axis)
        grid = (rt.per_tensor_affine, scale, zero_point) if axis is None else per_channel
        return _rebuild.quantized_tensor, (*window, grid, requires_grad, hooks)

    def _reduce_dense(self, tensor: Tensor, kind: StorageType | None = None) -> tuple[Any, tuple[Any, ...]]:
        data, shape = native.detach(tensor), tuple(native.dims(tensor))
        if 0 in shape:
            identity, offset, strides = (len(self._records),), 0, tuple(max(1, stride) for stride in data.strides)
        else:
            data = native.contiguous(data) if any(stride < 0 for stride in data.strides) else data
            identity = (data.data_ptr() - data.offset, data._holder_size(), str(data.device))  # type: ignore[assignment]
            offset, strides = data.offset // ITEM_SIZE[data.dtype], tuple(data.strides)
        kind = kind or storage_type_of(data.dtype)
        if identity not in self._records:
            storage = Storage.under(data).reinterpreted(BY_NAME[kind.element])
            self._records[identity] = _StorageRecord(str(len(self._records)), kind, storage)
        record = self._records[identity]
        if record.kind is not kind:
            raise RuntimeError("cannot save tensors that view the same memory as different dtypes")
        arguments: tuple[Any, ...] = (record, offset, shape, strides, tensor.requires_grad, OrderedDict())
        return (
            (_rebuild.tensor_v3, (*arguments, data.dtype))
            if kind is UNTYPED_STORAGE
            else (_rebuild.tensor_v2, arguments)
        )


def _reduce_sparse(tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
    shape = rt.Size(tensor.shape)
    if tensor.layout in (rt.sparse_csr, rt.sparse_bsr):
        parts = (tensor.crow_indices(), tensor.col_indices(), tensor.values().detach(), shape)
    elif tensor.layout in (rt.sparse_csc, rt.sparse_bsc):
        parts = (tensor.ccol_indices(), tensor.row_indices(), tensor.values().detach(), shape)
    else:
        parts = (tensor._indices(), tensor._values().detach(), shape, tensor.is_coalesced())
    return _rebuild.sparse_tensor, (tensor.layout, parts)


class _TorchPickling:
    """Mixed into a Python pickler."""

    encoder: Encoder

    def persistent_id(self, value: Any) -> Any:
        return self.encoder.persistent_id(value) if type(value) is _StorageRecord else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, paddle.Tensor) and not is_lazy(value):
            return self.encoder.reduce(value)
        if isinstance(value, Sparse):
            return _reduce_sparse(value)
        if isinstance(value, Quantized):
            return self.encoder.reduce_quantized(value)
        if isinstance(value, rt.layout):
            return _rebuild.layout, (str(value),)
        if isinstance(value, PADDLE_SIZES):
            return rt.Size, (tuple(value),)
        return NotImplemented

    def save(self: Any, value: Any, save_persistent_id: bool = True) -> None:
        name = self.encoder.name_of(value)
        if name is None:
            super().save(value, save_persistent_id)  # type: ignore[misc]
        else:
            self.write(pickle.GLOBAL + "\n".join((*name, "")).encode())
