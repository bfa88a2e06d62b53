"""A state file's values as JSON, in the one spelling that its checksum is taken of."""

import base64
import json
import uuid
from collections.abc import Sequence
from enum import Enum
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

_ARRAY_TYPES = frozenset(
    {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"}
)
_SHORTEST_ARRAY = 32  # shorter lists stay readable


class Encoded(NamedTuple):
    """JSON that is ready to write."""

    chunks: list[bytes]


class Noted(int):
    """A whole number with a note of plain JSON, which is saved as [number, note]."""

    note: Sequence[object]

    def __new__(cls, number: int, note: Sequence[object] = ()) -> Self:
        noted = super().__new__(cls, number)
        noted.note = note
        return noted


def _chunks(value: object) -> list[bytes]:
    """Arrays are spliced in, since JSON's scan of their text would take longer than the write."""
    arrays, mark = [], uuid.uuid4().hex

    def special(value: object) -> object:
        if isinstance(value, np.ndarray) and value.dtype != object:
            array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
            arrays.append(base64.b64encode(array.data))
            return {"array": array.dtype.str, "shape": array.shape, "base64": mark}
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Enum):
            return value.value
        raise TypeError(f"{type(value).__name__} cannot be saved in a state file")

    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=special)
    first, *rest = text.encode().split(mark.encode())
    return [first, *chain.from_iterable(zip(arrays, rest, strict=True))]


class GrowingList:
    """Events that another thread may append to. Each is encoded once, however often it is saved."""

    def __init__(self, events: Sequence[tuple[Any, ...]]) -> None:
        self._events, self._count = events, 0
        self._chunks: list[bytes] = []

    def encoded(self) -> Encoded:
        if fresh := self._events[self._count :]:
            chunks = _chunks(list(map(_compact, fresh)))
            chunks[0] = b"," * bool(self._count) + chunks[0][1:]
            chunks[-1] = chunks[-1][:-1]
            self._chunks, self._count = [*self._chunks, *chunks], self._count + len(fresh)
        return Encoded([b"[", *self._chunks, b"]"])


def _compact(event: tuple[Any, ...]) -> tuple[Any, ...]:
    """An event ends with its answers, if it has any. Many plain ones go as an array."""
    last = event[-1]
    if type(last) not in (list, tuple) or not last:
        return event
    if type(last[0]) is Noted:
        return *event[:-1], [[int(answer), answer.note] for answer in last]
    if type(last) is tuple or len(last) < _SHORTEST_ARRAY or type(last[0]) not in (float, int):
        return event
    array = np.array(last)
    if array.dtype.kind == "i" and not (array >> 1).any():
        array = array.astype(np.uint8)
    return *event[:-1], array


def encoded(value: object) -> Encoded:
    if isinstance(value, GrowingList):
        return value.encoded()
    return value if isinstance(value, Encoded) else Encoded(_chunks(value))


def plain(fields: dict[str, Any]) -> dict[str, Any]:
    """As they would be read back from a file."""
    return {name: json.loads(b"".join(encoded(value).chunks)) for name, value in fields.items()}


def _array_or_dict(fields: dict[str, Any]) -> object:
    if fields.keys() != {"array", "shape", "base64"}:
        return fields
    if fields["array"] not in _ARRAY_TYPES:
        raise ValueError("it has an array of an unknown type")
    content = base64.b64decode(fields["base64"], validate=True)
    return np.frombuffer(content, fields["array"]).reshape(fields["shape"])


def with_arrays(value: object) -> Any:
    """Plain JSON with its arrays unpacked."""
    return json.loads(json.dumps(value), object_hook=_array_or_dict)
