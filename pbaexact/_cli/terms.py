"""A solver's points as the user knows them: numbers, items or commits."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from pbaexact._cli.options import AnySolver
from pbaexact._numbers.decimals import leading_exponent, to_significant
from pbaexact._numbers.formatting import floored
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_integer, read_number
from pbaexact._numbers.wording import shown

if TYPE_CHECKING:
    from pbaexact import GraphSearch, IntegerSearch

# Whatever the solver at hand asks about: a number, an item's index, a node or coordinates.
Point: TypeAlias = Any
Fields: TypeAlias = dict[str, object]

FLOAT_DIGITS = 17
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHORT_HASH = 10  # tells apart the commits of all but the largest projects


def _plain(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def decimal(x: Number, significant: int) -> str:
    """With no exponent, which many programs cannot read. A float keeps its shortest digits."""
    if isinstance(x, int):
        return str(x)
    top, bottom, _ = read_number(x, "x").terms
    # A range with no end cannot say how many digits will stand before the point.
    whole = max(0, leading_exponent(top, bottom)) if top else 0
    return _plain(format(to_significant(top, bottom, significant + whole), "f"))


class Terms:
    """For numbers, and a boundary's coordinates. `text` may be called from any thread."""

    def __init__(self, digits: int, *, takes_numbers: bool, may_skip: bool = False) -> None:
        self._digits, self.takes_numbers, self.may_skip = digits, takes_numbers, may_skip

    def text(self, x: Point) -> str:
        """For a command, or for a person to test."""
        parts = x if isinstance(x, tuple) else [x]
        return ",".join(decimal(part, self._digits) for part in parts)

    def name(self, x: Point) -> str:
        """For a message."""
        return self.text(x)

    def for_json(self, x: Point) -> int | str:
        return x if isinstance(x, int) else self.text(x)

    def point(self, text: str, asked: Iterable[Point]) -> Point:
        """The open question that was printed as `text`, or else the point that it spells."""
        spelled = self._read(text)
        unasked = text if len(spelled) == 1 else tuple(spelled)
        return next((x for x in asked if self._read(self.text(x)) == spelled), unasked)

    def _read(self, text: str) -> list[Number]:
        return [read_number(part, "--at") for part in text.split(",")]

    def estimate(self, x: Point, interval: Sequence[Point]) -> Fields:
        """Long numbers become decimals a little finer than the interval, rounded outward."""
        if all(isinstance(value, int | float) for value in (x, *interval)):
            return {"x": x, "interval": list(interval)}
        if any(abs(value) == math.inf for value in interval):
            return {"x": self.text(x), "interval": list(map(float, interval))}
        middle, low, high = (read_number(value, "x") for value in (x, *interval))
        width = log_abs(high - low) / math.log(10) if high > low else -FLOAT_DIGITS
        places = 4 - math.floor(width)
        numbers = middle, floored(low, places), -floored(-high, places)
        texts = [_plain(format(number, f".{max(0, places)}f")) for number in numbers]
        return {"x": texts[0], "interval": texts[1:]}

    def leaders(self, count: int) -> list[tuple[Point, float]]:
        return []

    def users_words(self) -> Iterable[str]:
        """The points' texts that come from the user, and so may hold any character."""
        return ()

    def headline(self, x: Point, interval: Sequence[Point]) -> Fields:
        """`estimate`, as people read it after a success."""
        return self.estimate(x, interval)


class Integers(Terms):
    def __init__(self, search: "IntegerSearch | GraphSearch[Point]") -> None:
        super().__init__(FLOAT_DIGITS, takes_numbers=search.measure, may_skip=True)
        self._search = search
        search.name = self.name

    def point(self, text: str, asked: Iterable[Point]) -> Point:
        return read_integer(text, "--at")

    def leaders(self, count: int) -> list[tuple[Point, float]]:
        return list(self._search.leaders(count))


class _Named(Integers):
    def for_json(self, x: Point) -> int | str:
        return self.text(x)

    def _named(self, text: str, asked: Iterable[Point], points: Iterable[Point]) -> Point:
        starting = [x for x in points if self.text(x).startswith(text)]
        whole = [x for x in starting if self.text(x) == text]
        # Of two items with one name, the one that was asked is meant.
        matches = [x for x in asked if x in whole][:1] or whole or starting
        if len(matches) != 1:
            names = ", ".join(map(self.name, matches[:3])) + ", ..." * (len(matches) > 3)
            fault = f"could be any of {names}" if matches else "is the start of no candidate"
            raise ValueError(f"--at {shown(text)} {fault}")
        return matches[0]


class Items(_Named):
    def __init__(self, search: "IntegerSearch") -> None:
        super().__init__(search)
        self._items = search.labels["items"]
        listed = isinstance(self._items, list) and all(type(one) is str for one in self._items)
        if not listed or (search.lo, search.hi) != (0, len(self._items) - 1):
            raise ValueError("the state file's items do not match its range")

    def text(self, x: Point) -> str:
        return str(self._items[x])

    def point(self, text: str, asked: Iterable[Point]) -> Point:
        return self._named(text, asked, range(len(self._items)))

    def users_words(self) -> Iterable[str]:
        return map(str, self._items)

    def estimate(self, x: Point, interval: Sequence[Point]) -> Fields:
        names = {"item": self.text(x), "item_interval": list(map(self.text, interval))}
        return names | super().estimate(x, interval)

    def headline(self, x: Point, interval: Sequence[Point]) -> Fields:
        return {"item": self.text(x)}


class Nodes(_Named):
    def __init__(self, search: "GraphSearch[Point]") -> None:
        super().__init__(search)
        self._parents = search.parents

    def text(self, x: Point) -> str:
        return str(x)

    def name(self, x: Point) -> str:
        return x[:_SHORT_HASH] if _HASH.fullmatch(str(x)) else str(x)

    def point(self, text: str, asked: Iterable[Point]) -> Point:
        return self._named(text, asked, self._parents)

    def users_words(self) -> Iterable[str]:
        return map(str, self._parents)

    def estimate(self, x: Point, interval: Sequence[Point]) -> Fields:
        return {"x": x, "interval": list(interval)}

    def headline(self, x: Point, interval: Sequence[Point]) -> Fields:
        return {"x": x}


class Commits(Nodes):
    def __init__(self, search: "GraphSearch[str]", subject: Callable[[str], str]) -> None:
        super().__init__(search)
        self._subject = subject

    def title(self, commit: str) -> str:
        return f"{self.name(commit)} ({self._subject(commit)})"

    def estimate(self, x: Point, interval: Sequence[Point]) -> Fields:
        return super().estimate(x, interval) | {"subject": self._subject(x)}

    def headline(self, x: Point, interval: Sequence[Point]) -> Fields:
        return {"commit": x, "subject": self._subject(x)}


def terms_of(solver: AnySolver) -> Terms:
    search: Point = solver  # its kind says which class it is, with no need to load them all
    if solver.KIND == "graph":
        return Nodes(search)
    if solver.KIND == "integers":
        return Items(search) if "items" in solver.labels else Integers(search)
    digits = getattr(solver, "digits", FLOAT_DIGITS)
    if solver.KIND.startswith("fit_"):
        digits = max(digits, solver.digits)
    return Terms(digits, takes_numbers=solver.KIND == "find_root")
