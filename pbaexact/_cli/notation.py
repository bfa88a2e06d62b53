"""Writes a solver's points as the user knows them, and reads them: numbers, items or nodes."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias, cast

from pbaexact._cli.options import AnySolver, answers_are_numbers, as_candidate_search
from pbaexact._cli.output import Fields, printable
from pbaexact._numbers.decimals import leading_exponent, to_significant
from pbaexact._numbers.formatting import floored
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_integer, read_number
from pbaexact._numbers.wording import shown

if TYPE_CHECKING:
    from pbaexact import GraphSearch

# A point is a number, an item's position, a node, or a tuple of coordinates.
Point: TypeAlias = object

FLOAT_DIGITS = 17
_PLACES_BEYOND_WIDTH = 4  # Rounding an interval's ends outward then widens it by 0.02% at most.
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHORT_HASH_LENGTH = 10  # This tells apart the commits of all but the largest projects.
_MATCHES_NAMED = 3  # An error names so many of the candidates that a prefix could mean.


def short_hash(commit: str) -> str:
    return commit[:_SHORT_HASH_LENGTH]


def _without_trailing_zeros(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def _decimal(x: Number, significant: int) -> str:
    """Write x with no exponent, which many programs cannot read. A float keeps its short form."""
    if isinstance(x, int):
        return str(x)
    numerator, denominator, _ = read_number(x, "x").terms
    if numerator:
        # A range with no end cannot say how many digits will stand before the point.
        significant += max(0, leading_exponent(numerator, denominator))
    return _without_trailing_zeros(format(to_significant(numerator, denominator, significant), "f"))


class Notation:
    """The notation for reals and coordinates. `text` may be called from any thread.

    Attributes
    ----------
    takes_numbers
        Whether an answer is a number, and not a pass or a failure.
    may_skip
        Whether a point may be declared untestable.
    """

    def __init__(
        self, digits: int = FLOAT_DIGITS, *, takes_numbers: bool = False, may_skip: bool = False
    ) -> None:
        self._digits = digits
        self.takes_numbers = takes_numbers
        self.may_skip = may_skip

    def text(self, x: Point) -> str:
        """Write a point in full, for a command or a person to test."""
        parts = x if isinstance(x, tuple) else [x]
        return ",".join(_decimal(cast(Number, part), self._digits) for part in parts)

    def name(self, x: Point) -> str:
        """Write a point for a message."""
        return self.text(x)

    def for_json(self, x: Point) -> int | str:
        return x if isinstance(x, int) else self.text(x)

    def point(self, text: str, asked: Sequence[Point]) -> Point:
        """Return the open question that was printed as `text`, or else the point that it spells."""
        coordinates = _coordinates(text)
        for x in asked:
            if _coordinates(self.text(x)) == coordinates:
                return x
        return text if len(coordinates) == 1 else tuple(coordinates)

    def users_texts(self) -> Iterable[str]:
        """Return the points' texts that come from the user, and so may hold any character."""
        return ()

    def estimate(self, x: Point, interval: Sequence[Point]) -> Fields:
        """Return the fields for an estimate and its interval.

        Long numbers become decimals a little finer than the interval, which is rounded outward.
        """
        if all(isinstance(value, int | float) for value in (x, *interval)):
            return {"x": x, "interval": list(interval)}
        if math.inf in interval or -math.inf in interval:
            return {"x": self.text(x), "interval": [float(cast(float, end)) for end in interval]}
        middle, low, high = (read_number(cast(Number, value), "x") for value in (x, *interval))
        log10_width = log_abs(high - low) / math.log(10) if high > low else -FLOAT_DIGITS
        places = _PLACES_BEYOND_WIDTH - math.floor(log10_width)
        form = f".{max(0, places)}f"
        ends = floored(low, places), -floored(-high, places)
        return {
            "x": _without_trailing_zeros(format(middle, form)),
            "interval": [_without_trailing_zeros(format(end, form)) for end in ends],
        }

    def headline(self, x: Point, interval: Sequence[Point]) -> Fields:
        """Return the fields of `estimate` that a person wants after a success."""
        return self.estimate(x, interval)


def _coordinates(text: str) -> list[Number]:
    return [read_number(part, "--at") for part in text.split(",")]


class Integers(Notation):
    def point(self, text: str, asked: Sequence[Point]) -> Point:
        return read_integer(text, "--at")


class _Names(Notation):
    """The notation for points that the user has named."""

    def __init__(self, points: Iterable[Point], *, takes_numbers: bool, may_skip: bool) -> None:
        super().__init__(takes_numbers=takes_numbers, may_skip=may_skip)
        self._points = points

    def for_json(self, x: Point) -> int | str:
        return self.text(x)

    def users_texts(self) -> Iterable[str]:
        return map(self.text, self._points)

    def point(self, text: str, asked: Sequence[Point]) -> Point:
        """Return the point with this name, or the only one whose name begins so."""
        wanted = printable(text)
        starting = [x for x in self._points if printable(self.text(x)).startswith(wanted)]
        whole = [x for x in starting if printable(self.text(x)) == wanted]
        # Of two items with one name, the one that was asked is meant.
        for x in asked:
            if x in whole:
                return x
        matches = whole or starting
        if not matches:
            raise ValueError(f"--at {shown(text)} is the start of no candidate")
        if len(matches) > 1:
            names = [self.name(x) for x in matches[:_MATCHES_NAMED]]
            if len(matches) > _MATCHES_NAMED:
                names.append("...")
            raise ValueError(f"--at {shown(text)} could be any of {', '.join(names)}")
        return matches[0]


class Items(_Names):
    """The notation for the lines of a file. A point is a line's position."""

    def __init__(self, items: Sequence[str], *, takes_numbers: bool, may_skip: bool) -> None:
        super().__init__(range(len(items)), takes_numbers=takes_numbers, may_skip=may_skip)
        self._items = items

    def text(self, x: Point) -> str:
        return self._items[cast(int, x)]

    def estimate(self, x: Point, interval: Sequence[Point]) -> Fields:
        names = {"item": self.text(x), "item_interval": [self.text(end) for end in interval]}
        return names | super().estimate(x, interval)

    def headline(self, x: Point, interval: Sequence[Point]) -> Fields:
        first, last = interval
        if first == last:
            return {"item": self.text(x)}
        return {"item": self.text(x), "item_interval": [self.text(first), self.text(last)]}


class Nodes(_Names):
    """The notation for a graph, whose nodes may be commits."""

    def text(self, x: Point) -> str:
        return str(x)

    def name(self, x: Point) -> str:
        text = str(x)
        return short_hash(text) if _HASH.fullmatch(text) else text

    def estimate(self, x: Point, interval: Sequence[Point]) -> Fields:
        return {"x": x, "interval": list(interval)}

    def headline(self, x: Point, interval: Sequence[Point]) -> Fields:
        return {"x": x}


def notation_of(solver: AnySolver) -> Notation:
    """Return the notation for a solver, and let the solver's messages use it."""
    numbers = answers_are_numbers(solver)
    search = as_candidate_search(solver)
    notation: Notation
    if solver.KIND == "graph":
        nodes = cast("GraphSearch[str]", solver).parents
        notation = Nodes(nodes, takes_numbers=numbers, may_skip=True)
    elif "items" in solver.labels:
        notation = Items(_saved_items(solver), takes_numbers=numbers, may_skip=search is not None)
    elif search:
        notation = Integers(takes_numbers=numbers, may_skip=True)
    else:
        digits = getattr(solver, "digits", FLOAT_DIGITS)
        notation = Notation(max(digits, FLOAT_DIGITS), takes_numbers=numbers)
    if search:
        search.name = notation.name
    return notation


def _saved_items(solver: AnySolver) -> list[str]:
    items = solver.labels["items"]
    if isinstance(items, list) and all(type(item) is str for item in items):
        problem = solver.problem.saved()
        ends = [read_number(problem[end], end) for end in ("lo", "hi")]
        if ends == [0, len(items) - 1]:
            return items
    raise ValueError("the state file's items do not match its range")
