"""Element types and strided views, as checkpoints describe them."""

from __future__ import annotations

from typing import Any, NamedTuple


class CorruptFileError(Exception):
    """The content is not a whole checkpoint. The caller adds the name of the file."""


class Element(NamedTuple):
    size: int
    storage: (
        str  # torch's storage class. Newer types have none: their bytes are stored, and each tensor names its type.
    )
    safetensors: str


ELEMENTS = {
    "bool": Element(1, "BoolStorage", "BOOL"),
    "uint8": Element(1, "ByteStorage", "U8"),
    "int8": Element(1, "CharStorage", "I8"),
    "int16": Element(2, "ShortStorage", "I16"),
    "int32": Element(4, "IntStorage", "I32"),
    "int64": Element(8, "LongStorage", "I64"),
    "uint16": Element(2, "", "U16"),
    "uint32": Element(4, "", "U32"),
    "uint64": Element(8, "", "U64"),
    "float8_e4m3fn": Element(1, "", "F8_E4M3"),
    "float8_e5m2": Element(1, "", "F8_E5M2"),
    "float16": Element(2, "HalfStorage", "F16"),
    "bfloat16": Element(2, "BFloat16Storage", "BF16"),
    "float32": Element(4, "FloatStorage", "F32"),
    "float64": Element(8, "DoubleStorage", "F64"),
    "complex64": Element(8, "ComplexFloatStorage", "C64"),
    "complex128": Element(16, "ComplexDoubleStorage", ""),
}


class StorageType(NamedTuple):
    """Stands for one of torch's storage classes, which a pickle names to give the type of elements."""

    module: str
    name: str
    element: str


TYPED_STORAGES = {name: StorageType("torch", each.storage, name) for name, each in ELEMENTS.items() if each.storage}
# By the type of their integers.
QUANTIZED_STORAGES = {
    name: StorageType("torch", f"{prefix}Storage", name)
    for name, prefix in (("int8", "QInt8"), ("uint8", "QUInt8"), ("int32", "QInt32"))
}
UNTYPED_STORAGE = StorageType("torch.storage", "UntypedStorage", "uint8")
STORAGE_GLOBALS = {
    **{kind[:2]: kind for kind in (*TYPED_STORAGES.values(), *QUANTIZED_STORAGES.values(), UNTYPED_STORAGE)},
    **{("torch.cuda", kind.name): kind for kind in TYPED_STORAGES.values()},
}


class StorageRecord(NamedTuple):
    element: str
    key: str
    location: str
    length: int  # In elements.


def parse_storage_record(record: Any) -> StorageRecord:
    """From a pickle's persistent id."""
    expected = (str, StorageType, str, str, int)
    if not isinstance(record, tuple) or len(record) < 5 or not all(map(isinstance, record, expected)) or record[4] < 0:
        raise CorruptFileError(f"{record!r} does not describe a storage")
    if record[5:] not in ((), (None,)):
        raise CorruptFileError("storage views, written by torch 0.3 and earlier, are not supported")
    return StorageRecord(record[1].element, *record[2:5])


def check_length(size: int, element: str, count: int) -> None:
    if size != count * ELEMENTS[element].size:
        raise CorruptFileError(f"a storage of {count} {element} values has {size} bytes")


def view_extent(offset: Any, shape: Any, strides: Any, count: int) -> int:
    """How many elements a view spans. One that does not fit its storage would show stray memory, and is refused."""
    if len(shape) != len(strides) or not all(type(n) is int and 0 <= n < 2**60 for n in (offset, *shape, *strides)):
        raise CorruptFileError(f"a tensor has the invalid shape {shape}, strides {strides} or offset {offset}")
    extent = 0 if 0 in shape else 1 + sum((size - 1) * stride for size, stride in zip(shape, strides))
    if extent and offset + extent > count:
        raise CorruptFileError(
            f"a tensor of shape {tuple(shape)} at storage offset {offset} "
            f"reaches element {offset + extent - 1} of a storage of {count}"
        )
    return extent


def swapped(data: bytes, element: str) -> bytes:
    """The same values in the other byte order."""
    width, result = ELEMENTS[element].size // (2 if element.startswith("complex") else 1), bytearray(len(data))
    for place in range(width):
        result[place::width] = data[width - 1 - place :: width]
    return bytes(result)
