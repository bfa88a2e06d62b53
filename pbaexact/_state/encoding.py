"""A state file's values as JSON, in the one spelling of which its checksum is taken.

JSON has no NumPy arrays, so a file packs each as {"array": type, "shape": …, "base64": …}. Solvers
work with the arrays themselves. Users and migrations get plain JSON, in which they are packed.
`plain` and `with_arrays` convert between those two forms, and each accepts either.
"""

import base64
import json
import math
import re
import uuid
from collections.abc import Sequence
from enum import Enum
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

_ARRAY_TYPES = frozenset(
    {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"}
)
# A list of fewer answers stays a list, which a person can read.
_SHORTEST_ARRAY = 32
# Python spells a whole float below this with ".0", and a larger one with an exponent.
_LEAST_WITH_EXPONENT = 1e16
_POINT_ZERO = re.compile(r"\.0\b")


class Encoded(NamedTuple):
    """A value's JSON text, in chunks so that large arrays need not be copied."""

    chunks: list[bytes]


class Noted(int):
    """A whole number with a note of plain JSON, which is saved as [number, note]."""

    note: Sequence[object]

    def __new__(cls, number: int, note: Sequence[object] = ()) -> Self:
        noted = super().__new__(cls, number)
        noted.note = note
        return noted


def compact(answers: Any) -> object:
    """Return a batch's answers as a file holds them. Many plain ones go as an array."""
    if isinstance(answers, np.ndarray):
        return answers
    if type(answers[0]) is Noted:
        return [[int(answer), answer.note] for answer in answers]
    if len(answers) < _SHORTEST_ARRAY or type(answers[0]) not in (float, int):
        return answers
    array = np.array(answers)
    if array.dtype.kind == "i" and array.min() >= 0 and array.max() <= 1:
        return array.astype(np.uint8)
    return array


def for_file(value: object) -> Encoded:
    """Return the text that a file holds. It has 3 for 3.0, since JSON's tools confuse the two.

    So whoever reads a float from a file must accept an int.
    """
    return encoded(value, whole_as_int=True)


def encoded(value: object, *, strict: bool = True, whole_as_int: bool = False) -> Encoded:
    """Return a value's text. If `strict`, an infinite float becomes a string, as JSON demands."""
    if isinstance(value, Encoded):
        return value
    # Arrays are spliced in afterwards, since scanning their text would take longer than the write.
    arrays: list[bytes] = []
    placeholder = uuid.uuid4().hex

    def as_json(value: object) -> object:
        if isinstance(value, np.ndarray) and value.dtype != object:
            array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
            arrays.append(base64.b64encode(array.data))
            return {"array": array.dtype.str, "shape": array.shape, "base64": placeholder}
        if isinstance(value, np.ndarray | np.generic):
            return _finite(value.tolist())
        if isinstance(value, Enum):
            return value.value
        raise TypeError(f"{type(value).__name__} cannot be saved in a state file")

    dumps = partial(json.dumps, sort_keys=True, separators=(",", ":"), default=as_json)
    try:
        text = dumps(value, allow_nan=not strict)
    except ValueError:
        # Infinities are rare, so the slow walk that replaces them waits until one is met.
        arrays.clear()
        text = dumps(_finite(value), allow_nan=False)
    if whole_as_int and _POINT_ZERO.search(text):
        text = dumps(json.loads(text, parse_float=_double))
    first, *rest = text.encode().split(placeholder.encode())
    return Encoded([first, *chain.from_iterable(zip(arrays, rest, strict=True))])


def _finite(value: object) -> object:
    """Return a copy with a string in place of each float that is not finite."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return value


def _double(text: str) -> int | float:
    """Return the float nearest to a JSON number, as an int if Python would spell it with ".0"."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < _LEAST_WITH_EXPONENT else number


def decoded(content: bytes, *, as_doubles: bool = False) -> Any:
    """Parse JSON, and unpack its arrays. With `as_doubles`, a number's spelling does not matter."""
    parse = _double if as_doubles else None
    return json.loads(content, object_hook=_array_or_dict, parse_int=parse, parse_float=parse)


def _array_or_dict(fields: dict[str, Any]) -> object:
    if fields.keys() != {"array", "shape", "base64"}:
        return fields
    if fields["array"] not in _ARRAY_TYPES:
        raise ValueError("it has an array of an unknown type")
    content = base64.b64decode(fields["base64"], validate=True)
    return np.frombuffer(content, fields["array"]).reshape(list(map(int, fields["shape"])))


def plain(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields as plain JSON, with their arrays packed."""
    return {name: json.loads(b"".join(encoded(value).chunks)) for name, value in fields.items()}


def with_arrays(value: object) -> Any:
    """Return a value as it would be read from a file, with its arrays unpacked."""
    return decoded(b"".join(encoded(value).chunks))
