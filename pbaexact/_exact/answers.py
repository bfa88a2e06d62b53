"""A search's answers: as users see them, and as files hold them."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pbaexact._numbers.parsing import MAX_ANSWERS, read_answer, read_count
from pbaexact._numbers.wording import shown

_OPPOSITE = bytes.maketrans(b"\0\1", b"\1\0")


def opposite(bits: bytes) -> bytes:
    return bits.translate(_OPPOSITE)


class Answers(Sequence[int]):
    """A read-only sequence of 0s and 1s. It equals a list or tuple of the same answers."""

    def __init__(self, growing: bytes | bytearray, count: int, inverted: bool = False) -> None:
        # A view, so that len(search.answers) costs nothing. The buffer is only ever appended to.
        self._growing, self._count, self._inverted = growing, count, inverted

    def __bytes__(self) -> bytes:
        bits = bytes(self._growing[: self._count])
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
        return self._growing[range(self._count)[where]] ^ self._inverted

    def __iter__(self) -> Iterator[int]:
        return iter(bytes(self))

    def __array__(self, dtype: DTypeLike | None = None, copy: object = None) -> NDArray[np.generic]:
        return np.frombuffer(bytes(self), np.uint8).astype(dtype or int)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Answers):
            return bytes(self) == bytes(other)
        return list(self) == list(other) if isinstance(other, list | tuple) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        more = f" and {len(self) - 60:,} more" if len(self) > 60 else ""
        return f"Answers({list(self[:60])}{more})"


def _plain_bits(answers: Sequence[object]) -> bool:
    return {*map(type, answers)} <= {int, bool} and {*answers} <= {0, 1}


def read_answers(answers: Iterable[object]) -> bytes:
    """One byte for each answer."""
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
    eights = np.packbits(np.frombuffer(bits, np.uint8)).tobytes()
    return {"count": len(bits), "base64": base64.b64encode(eights).decode()}


def unpacked(field: PackedAnswers) -> bytes:
    count = read_count(field["count"], "count")
    eights = base64.b64decode(field["base64"], validate=True)
    if len(eights) != (count + 7) // 8:
        raise ValueError(f"it should hold {count:,} answers, but has {len(eights):,} bytes of them")
    return np.unpackbits(np.frombuffer(eights, np.uint8), count=count).tobytes()
