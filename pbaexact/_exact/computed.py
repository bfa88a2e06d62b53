"""Sequences whose items would take memory quadratic in their number, if all were kept."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, overload

T = TypeVar("T")


class Computed(Sequence[T]):
    """Items made on demand, fastest in order. It equals any sequence of the same items."""

    def __init__(self, item: Callable[[int], T], length: int) -> None:
        self._item, self._indices = item, range(length)

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, where: int) -> T: ...
    @overload
    def __getitem__(self, where: slice) -> list[T]: ...
    def __getitem__(self, where: int | slice) -> T | list[T]:
        if isinstance(where, slice):
            return [self._item(index) for index in self._indices[where]]
        return self._item(self._indices[where])

    def __iter__(self) -> Iterator[T]:
        return map(self._item, self._indices)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} items computed on demand; list() makes them all>"
