"""Opens a checkpoint of any format as plain containers of `StoredTensor`. No code of the file's is run."""

from __future__ import annotations

import contextlib
import functools
import io
import json
import os
import pickle
import struct
from typing import IO, Any

import numpy as np

from .containers import open_container, read_chunks
from .layout import ELEMENTS, STORAGE_GLOBALS, CorruptFileError, check_length, parse_storage_record
from .pickles import Placeholder, RestrictedUnpickler, complete_pickle, is_saved_class, modern_name
from .shards import file_in, is_index, merge_shards
from .stored import StoredBytes, StoredTensor, dense_strides

_HEADER_LENGTH = struct.Struct("<Q")
_LONGEST_HEADER = 100_000_000
_BY_SAFETENSORS_NAME = {each.safetensors: name for name, each in ELEMENTS.items() if each.safetensors}


class Refusal(Exception):
    """What the command tells its user."""


def _tensor(
    storage: Any, offset: int, shape: Any, strides: Any, *rest: Any, element: str | None = None
) -> StoredTensor:
    if len(rest) > 2 and rest[2] and any(rest[2].values()):
        raise CorruptFileError("a tensor was saved with a pending conjugation or negation; load it with the runtime")
    return StoredTensor(storage, offset, shape, strides, element)


def _typed_tensor(storage: Any, offset: int, shape: Any, strides: Any, *rest: Any) -> StoredTensor:
    return _tensor(storage, offset, shape, strides, *rest[:2], *rest[3:], element=rest[2].removeprefix("torch."))


class _NumberType:
    """Stands for a NumPy dtype, so that a saved NumPy number becomes a Python one."""

    def __init__(self, code: str, *flags: Any) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "biuf":
            raise CorruptFileError(f"it holds NumPy values of the type {code!r}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _number(kind: _NumberType, data: bytes) -> Any:
    return np.frombuffer(data, kind.dtype).item()


_GLOBALS = {
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _typed_tensor,
    "torch._utils._rebuild_parameter": lambda data, *flags: data,
    "torch._utils._rebuild_parameter_with_state": lambda data, *flags: data,
    "torch._tensor._rebuild_from_type_v2": lambda build, kind, arguments, state: build(*arguments),
    "torch.Tensor": "torch.Tensor",
    "torch.nn.parameter.Parameter": "torch.nn.Parameter",
    "torch.Size": tuple,
    "torch.device": lambda *parts: ":".join(map(str, parts)),
    "torch.torch_version.TorchVersion": str,
    "numpy.dtype": _NumberType,
    "numpy.core.multiarray.scalar": _number,
    "numpy._core.multiarray.scalar": _number,
    **{f"torch.{name}": f"torch.{name}" for name in ELEMENTS},
    **{".".join(name): kind for name, kind in STORAGE_GLOBALS.items()},
}


class _Unpickler(RestrictedUnpickler):
    def __init__(self, pickled: bytes, skips_objects: bool) -> None:
        super().__init__(io.BytesIO(pickled), _GLOBALS, encoding="utf-8")
        self.stateful.add(_NumberType)
        self._skips_objects = skips_objects

    def refusal(self, what: str) -> Exception:
        return CorruptFileError(f"it {what}, which is not allowed. To go on without such objects, add --skip-objects")

    def find_class(self, module: str, name: str) -> Any:
        if self._skips_objects and (full_name := modern_name(module, name)) not in self.allowed:
            self.allowed[full_name] = kind = type(full_name, (Placeholder,), {})
            self.stateful.add(kind)
        return super().find_class(module, name)


def _is_safetensors(file: IO[bytes]) -> bool:
    head = file.read(_HEADER_LENGTH.size + 1)
    file.seek(0)
    return head[4:] == b"\0\0\0\0{"


class Checkpoint(contextlib.ExitStack):
    """Keeps its files open until it is closed."""

    def __init__(self, skips_objects: bool) -> None:
        super().__init__()
        self._skips_objects = skips_objects
        self.metadata: dict[str, str] = {}
        self.files: list[str] = []

    def read(self, path: str) -> Any:
        try:
            if os.path.isdir(path):
                return self.read(file_in(path))
            self.files.append(path)
            return merge_shards(path, self._read_shard) if is_index(path) else self._read_file(path)
        except (CorruptFileError, EOFError, pickle.UnpicklingError) as error:
            raise Refusal(f"cannot read {path}: {error}") from None
        except OSError as error:
            raise Refusal(f"cannot read {path}: {error.strerror or error}") from None
        except Refusal:
            raise
        except Exception as error:  # A damaged pickle or header can fail in any way.
            raise Refusal(f"cannot read {path}: the file is damaged ({error!r})") from None

    def _read_shard(self, path: str) -> Any:
        return None if is_index(path) else self.read(path)

    def _read_file(self, path: str) -> Any:
        file = self.enter_context(open(path, "rb"))  # noqa: SIM115
        is_safetensors = _is_safetensors(file) or path.endswith(".safetensors")
        return self._read_safetensors(file, path) if is_safetensors else self._read_torch(file, path)

    def _read_torch(self, file: IO[bytes], path: str) -> Any:
        container = open_container(file)
        if container.is_torchscript:
            raise CorruptFileError("it is a TorchScript archive; save its state_dict() with torch")

        def persistent_load(record: Any) -> Any:
            if is_saved_class(record):
                return record[1]
            element, key, _, count = parse_storage_record(record)
            check_length(size := container.size(key), element, count)
            chunks = functools.partial(container.chunks, key)
            return StoredBytes(path, key, size, element, chunks, container.byteorder == "big")

        unpickler: Any = _Unpickler(container.pickled, self._skips_objects)
        unpickler.persistent_load = persistent_load
        with complete_pickle():
            return unpickler.load()

    def _read_safetensors(self, file: IO[bytes], path: str) -> dict[str, StoredTensor]:
        total = os.fstat(file.fileno()).st_size
        (length,) = _HEADER_LENGTH.unpack(file.read(_HEADER_LENGTH.size).ljust(_HEADER_LENGTH.size, b"\xff"))
        base = _HEADER_LENGTH.size + length
        if base > total or length > _LONGEST_HEADER:
            raise CorruptFileError("the file is truncated, or is not in the safetensors format")
        header, tensors = json.loads(file.read(length)), {}
        self.metadata.update(header.pop("__metadata__", None) or {})
        for name, entry in header.items():
            if entry["dtype"] not in _BY_SAFETENSORS_NAME:
                raise CorruptFileError(f"{name} has the unknown type {entry['dtype']}")
            (start, end), element, shape = entry["data_offsets"], _BY_SAFETENSORS_NAME[entry["dtype"]], entry["shape"]
            if not 0 <= start <= end <= total - base:
                raise CorruptFileError(f"the file is truncated inside {name}")
            chunks = functools.partial(_shifted_chunks, file, base + start)
            storage = StoredBytes(path, name, end - start, element, chunks)
            tensors[name] = StoredTensor(storage, 0, shape, dense_strides(shape))
            check_length(end - start, element, tensors[name].size // ELEMENTS[element].size)
        return tensors


def _shifted_chunks(file: IO[bytes], base: int, start: int, length: int, most: int) -> Any:
    return read_chunks(file, base + start, length, most)
