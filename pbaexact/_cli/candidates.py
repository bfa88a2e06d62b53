"""A search over integers, or over the lines of a file, as the commands see it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pbaexact._numbers.reading import read_integer, shown
from pbaexact._solvers.integers import IntegerSearch
from pbaexact._storage.document import Document

MAX_ITEMS_BYTES = 200_000_000


def read_items(path: str) -> list[str]:
    """One for each line that is not blank."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_ITEMS_BYTES + 1)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    if len(text) > MAX_ITEMS_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_ITEMS_BYTES:,} characters")
    if "\0" in text:
        raise ValueError(f"{path} holds NUL characters; save it as UTF-8, one item on each line")
    items = [item for line in text.split("\n") if (item := line.strip())]
    if len(items) < 2:
        raise ValueError(f"{path} has {len(items)} items; give two or more, one on each line")
    return items


@dataclass(frozen=True)
class Candidates:
    """With `items`, candidate k is items[k]."""

    search: IntegerSearch
    items: list[str] | None

    def name(self, k: int) -> int | str:
        return k if self.items is None else self.items[k]

    def index(self, name: str) -> int:
        if self.items is None:
            return read_integer(name, "--at")
        if (count := self.items.count(name)) != 1:
            raise ValueError(f"--at {shown(name)} must name one item, but names {count}")
        return self.items.index(name)

    def leaders(self, count: int) -> list[dict[str, Any]]:
        return [
            {"candidate": self.name(k), "probability": p} for k, p in self.search.leaders(count)
        ]

    def to_document(self) -> Document:
        document = self.search.to_document()
        if self.items is not None:
            # Part of the problem, so that answers are never applied to another list.
            document["problem"]["items"] = self.items
        return document

    @classmethod
    def from_document(cls, document: Document) -> Self:
        search, items = IntegerSearch.from_document(document), document["problem"].get("items")
        if items is not None and (search.lo, search.hi) != (0, len(items) - 1):
            raise ValueError("its items do not match its range")
        return cls(search, items and list(map(str, items)))
