"""A search's answers and queries: as users give and see them, and as files hold them."""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.parsing import MAX_ANSWERS, read_answer, read_count
from pbaexact._numbers.wording import shown

Item = TypeVar("Item")

_ANSWERS_SHOWN = 60
_OPPOSITE = bytes.maketrans(b"\0\1", b"\1\0")


def opposite(bits: bytes) -> bytes:
    return bits.translate(_OPPOSITE)


class Answers(Sequence[int]):
    """A read-only sequence of 0s and 1s. It equals a list or tuple of the same answers."""

    def __init__(self, buffer: bytes | bytearray, count: int, inverted: bool = False) -> None:
        # This is a view, so that len(search.answers) costs nothing. The buffer only ever grows.
        self._buffer = buffer
        self._count = count
        self._inverted = inverted

    def __bytes__(self) -> bytes:
        bits = bytes(self._buffer[: self._count])
        return opposite(bits) if self._inverted else bits

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, where: int) -> int: ...
    @overload
    def __getitem__(self, where: slice) -> "Answers": ...
    def __getitem__(self, where: int | slice) -> "int | Answers":
        if isinstance(where, slice):
            bits = bytes(self)[where]
            return Answers(bits, len(bits))
        bit = self._buffer[range(self._count)[where]]
        return 1 - bit if self._inverted else bit

    def __iter__(self) -> Iterator[int]:
        return iter(bytes(self))

    def __array__(self, dtype: DTypeLike | None = None, copy: object = None) -> NDArray[np.generic]:
        return np.frombuffer(bytes(self), np.uint8).astype(dtype or int)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Answers):
            return bytes(self) == bytes(other)
        if isinstance(other, list | tuple):
            return list(self) == list(other)
        return NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        hidden = len(self) - _ANSWERS_SHOWN
        more = f" and {hidden:,} more" if hidden > 0 else ""
        return f"Answers({list(self[:_ANSWERS_SHOWN])}{more})"


class Computed(Sequence[Item]):
    """Items that are made on demand, since keeping them all would take quadratic memory.

    They come fastest in order. It equals any sequence of the same items.
    """

    def __init__(self, item: Callable[[int], Item], length: int) -> None:
        self._item = item
        self._indices = range(length)

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, where: int) -> Item: ...
    @overload
    def __getitem__(self, where: slice) -> list[Item]: ...
    def __getitem__(self, where: int | slice) -> Item | list[Item]:
        if isinstance(where, slice):
            return [self._item(index) for index in self._indices[where]]
        return self._item(self._indices[where])

    def __iter__(self) -> Iterator[Item]:
        return map(self._item, self._indices)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} items computed on demand; list() makes them all>"


class Queries(Computed[BackendNumber]):
    """A search's queries. A copy is a list, since the walk's stacks nest too deep to pickle."""

    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)


def _plain_bits(answers: Sequence[object]) -> bool:
    return {*map(type, answers)} <= {int, bool} and {*answers} <= {0, 1}


def read_answers(answers: Iterable[object]) -> bytes:
    """Return one byte for each answer."""
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        raise TypeError(f"answers={shown(answers)} must be a sequence such as [1, 0, 1]")
    if isinstance(answers, Answers):
        return bytes(answers)
    if isinstance(answers, np.ndarray) and answers.ndim == 1 and answers.dtype.kind in "biu":
        if np.all((answers == 0) | (answers == 1)):
            return answers.astype(np.uint8).tobytes()
    elif isinstance(answers, list | tuple) and _plain_bits(answers):
        return bytes(answers)
    bits = bytearray()
    for answer in answers:
        bits.append(read_answer(answer))
        if len(bits) > MAX_ANSWERS:
            raise ValueError(f"answers are past the limit of {MAX_ANSWERS:,}")
    return bytes(bits)


class PackedAnswers(TypedDict):
    count: int
    base64: str


def packed(bits: bytes) -> PackedAnswers:
    content = np.packbits(np.frombuffer(bits, np.uint8)).tobytes()
    return {"count": len(bits), "base64": base64.b64encode(content).decode()}


def unpacked(field: PackedAnswers) -> bytes:
    count = read_count(field["count"], "count")
    content = base64.b64decode(field["base64"], validate=True)
    if len(content) != (count + 7) // 8:
        raise ValueError(
            f"it should hold {count:,} answers, but has {len(content):,} bytes of them"
        )
    return np.unpackbits(np.frombuffer(content, np.uint8), count=count).tobytes()
