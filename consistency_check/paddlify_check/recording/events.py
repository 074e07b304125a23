"""Streams of events, in a file or a pipe. docs/recordings.md gives the format."""

from __future__ import annotations

import json
import math
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..errors import CheckError
from .snapshots import STORAGE, Opaque, Snapshot

_LENGTH = struct.Struct("<I")
_LONGEST_HEADER = 2**28


class Site(NamedTuple):
    """A line of a file, named by its path in the converted project."""

    file: str
    line: int


@dataclass
class Event:
    """Something that a program did. The same thing on the other side has the same `key`."""

    kind: str
    name: str
    key: str
    step: int
    site: Site | None = None
    # The other side may lack it without being wrong.
    optional: bool = False
    values: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    def snapshots(self) -> list[Snapshot]:
        return [value for value in self.values.values() if isinstance(value, Snapshot)]


@dataclass(frozen=True)
class Stored:
    """Stands for a snapshot that the same file already holds."""

    description: dict[str, Any]


def encode_plain(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    return [encode_plain(item) for item in value] if isinstance(value, list) else value


def decode_plain(value: Any) -> Any:
    if isinstance(value, dict):
        return float(value["float"])
    return [decode_plain(item) for item in value] if isinstance(value, list) else value


class EventWriter:
    """Writes straight through, so that a crash loses no finished event."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.written = 0

    @classmethod
    def create(cls, path: os.PathLike[str] | str) -> EventWriter:
        return cls(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666))

    def write(self, event: Event) -> dict[str, Stored]:
        """Returns, by label, how a later event can refer to each new snapshot."""
        values, payloads = {}, {}
        for label, value in event.values.items():
            if isinstance(value, Snapshot):
                payloads[label] = np.ascontiguousarray(value.cells, value.cells.dtype.newbyteorder("<")).view(np.uint8)
                values[label] = {"dtype": value.dtype, "shape": value.shape, "cells": len(value.cells)}
                extras = {"requires_grad": value.requires_grad, "bounded": value.bounded}
                values[label].update({name: True for name, flag in extras.items() if flag})
                if value.phase is not None:
                    values[label]["phase"] = value.phase
            elif isinstance(value, Stored):
                values[label] = value.description
            else:
                values[label] = {"opaque": value.reason} if isinstance(value, Opaque) else encode_plain(value)
        header = json.dumps({**vars(event), "values": values}, separators=(",", ":")).encode()
        self._put(_LENGTH.pack(len(header)) + header)
        stored = {}
        for label, payload in payloads.items():
            stored[label] = Stored({**values[label], "at": self.written})
            self._put(payload)
        return stored

    def _put(self, data: Any) -> None:
        rest = memoryview(data)
        while rest:
            done = os.write(self._descriptor, rest)
            self.written += done
            rest = rest[done:]

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1


def _read_exactly(stream: BinaryIO, count: int) -> bytes:
    # A damaged length must not make us allocate what the file cannot hold.
    if count > 2**24 and stream.seekable() and count > os.fstat(stream.fileno()).st_size:
        raise EOFError
    data = stream.read(count)
    if len(data) != count:
        raise EOFError
    return data


def _read_snapshot(stream: BinaryIO, description: dict[str, Any]) -> Snapshot:
    storage = np.dtype(STORAGE[description["dtype"]]).newbyteorder("<")
    shape, count, phase = tuple(description["shape"]), description["cells"], description.get("phase")
    bounded = bool(description.get("bounded"))
    if not all(type(number) is int and 0 <= number < 2**48 for number in (*shape, count, phase or 0)):
        raise ValueError("a size is not a whole number")
    fits = count == math.prod(shape) and not bounded if phase is None else 0 < count - 2 * bounded <= math.prod(shape)
    if not fits:
        raise ValueError("a tensor's cells do not fit its shape")
    if "at" in description:
        here = stream.tell()
        stream.seek(description["at"])
        data = _read_exactly(stream, count * storage.itemsize)
        stream.seek(here)
    else:
        data = _read_exactly(stream, count * storage.itemsize)
    cells = np.frombuffer(data, storage)
    return Snapshot(description["dtype"], shape, cells, bool(description.get("requires_grad")), phase, bounded)


def _read_event(stream: BinaryIO) -> Event:
    (length,) = _LENGTH.unpack(_read_exactly(stream, _LENGTH.size))
    if length > _LONGEST_HEADER:
        raise ValueError("a header is too long")
    event = Event(**json.loads(_read_exactly(stream, length)))
    typed = ((event.kind, str), (event.name, str), (event.key, str), (event.step, int), (event.details, dict))
    if not all(isinstance(value, kind) for value, kind in typed):
        raise ValueError("a field has the wrong type")
    if event.site is not None:
        event.site = Site(str(event.site[0]), int(event.site[1]))
    for label, value in event.values.items():
        if isinstance(value, dict) and "dtype" in value:
            event.values[label] = _read_snapshot(stream, value)
        elif isinstance(value, dict) and "opaque" in value:
            event.values[label] = Opaque(str(value["opaque"]))
        else:
            event.values[label] = decode_plain(value)
    return event


def read_events(stream: Any, name: str, complete: bool = False) -> Iterator[Event]:
    """Unless the stream is known to be `complete`, an event that a dying writer left unfinished just ends it."""
    with stream:
        while stream.peek(1):
            try:
                yield _read_event(stream)
            except EOFError:
                if complete:
                    raise CheckError(f"{name} is damaged: it ends in the middle of an event") from None
                return
            except (ValueError, KeyError, TypeError, IndexError, AttributeError, OSError, RecursionError) as error:
                raise CheckError(f"{name} is damaged: {type(error).__name__}: {error}") from None
