"""Searches a batch of a grid's lines, and spot-checks what it found."""

import math
from collections.abc import Sequence
from itertools import chain, cycle, islice, pairwise
from typing import Any, NamedTuple

from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._search.search import Search
from pbaexact._solvers.boundaries.box import Point
from pbaexact._solvers.boundaries.interpolation import Grid
from pbaexact._solvers.boundaries.lines import Asker, Setting

_LINES_IN_A_BATCH = 24  # enough to even out their luck, and few enough to stay in the cache
_CHECKED_SHARE = 0.05
_NATS_TO_EXPOSE_A_COIN = 25
_FALSE_ALARM = 1e-4
# At the declared noise, few estimates are this many bits further out than their posterior's width.
_MARGIN_BITS = 9
_SUSPECT_BITS, _PRESSED_BITS = 12, 1
_EDGE_RISK = Rational(1, 100)


class Batch(NamedTuple):
    bases: Sequence[Point]
    budget: int
    checks: int


class Survey(NamedTuple):
    estimates: list[float]
    answers: list[bytes]
    outside: list[bool]
    checks: int
    surprises: int  # checks that went against the estimate
    calls: int

    def noisier_than(self, noise: float) -> bool:
        """By Chernoff's bound, allowing for the few lines that are lost at any noise."""
        seen, allowed = self.surprises / max(1, self.checks), noise + (0.5 - noise) / 50
        if seen <= allowed:
            return False
        pairs = (seen, allowed), (1 - seen, 1 - allowed)
        divergence = sum(share * math.log(share / chance) for share, chance in pairs if share)
        return self.checks * divergence > -math.log(_FALSE_ALARM)


def budget_with_checks(searching: float, capacity: float) -> float:
    return max(searching / (1 - _CHECKED_SHARE), searching + _NATS_TO_EXPOSE_A_COIN / capacity)


def ticks(side: tuple[Rational, Rational], grid: Grid, setting: Setting) -> list[Any]:
    lo, hi = side
    width = hi - lo
    return [
        setting.exported(lo + width * top / bottom)
        for top, bottom in map(grid.node, range(grid.side))
    ]


def shared_out(bases: Sequence[Point], budget: int, capacity: float) -> list[Batch]:
    checks = math.floor(max(_CHECKED_SHARE * budget, _NATS_TO_EXPOSE_A_COIN / capacity))
    lines = len(bases)
    count = max(1, lines // _LINES_IN_A_BATCH)
    return [
        Batch(bases[a:b], *(total * b // lines - total * a // lines for total in (budget, checks)))
        for a, b in pairwise(lines * index // count for index in range(count + 1))
    ]


def merged(parts: Sequence[Survey]) -> Survey:
    estimates, answers, outside, *counts = zip(*parts, strict=True)
    return Survey(
        list(chain(*estimates)), list(chain(*answers)), list(chain(*outside)), *map(sum, counts)
    )


def survey(setting: Setting, batch: Batch) -> Survey:
    blank, bases = setting.blank, batch.bases
    asker, searches = (
        Asker(setting, batch.budget - batch.checks),
        [Search.of(blank.engine.blank()) for _ in bases],
    )
    lo, hi = setting.exported(blank.lo), setting.exported(blank.hi)

    def beside(index: int) -> tuple[Any, Any, Any]:
        search = searches[index]
        x, margin = (
            search.posterior.median(),
            (hi - lo) / 2 ** max(1, int(search.engine.depth()) - _MARGIN_BITS),
        )
        return max(lo, x - margin), x, min(hi, x + margin)

    def leaving_box() -> list[bool]:
        # A search with no root to find presses its posterior against one end.
        suspects, outside = [], [False] * len(bases)
        for index, search in enumerate(searches):
            x, depth = search.posterior.median(), search.engine.depth()
            side = int(x - lo > hi - x)
            bits_away = depth + (log_abs(x - (lo, hi)[side]) - log_abs(hi - lo)) / math.log(2)
            if bits_away < min(_SUSPECT_BITS, 0.6 * depth):
                suspects.append((bits_away, index, side))
        for bits_away, index, side in sorted(suspects):
            inside = asker.confirms(bases[index], (lo, hi)[side], side, _EDGE_RISK)
            outside[index] = bits_away < _PRESSED_BITS if inside is None else not inside
        return outside

    with setting.precision():
        # The ends are tested from the last part of the budget; the searches get what is left of it.
        asker.narrow(bases, searches, keep=asker.left // 5)
        outside = leaving_box()
        inside = [index for index, out in enumerate(outside) if not out]
        asker.narrow([bases[i] for i in inside], [searches[i] for i in inside], keep=0)
        asker.left += batch.checks

        spots = [beside(index) for index in range(len(bases))]
        probes = [(bases[i], spots[i][2 * side], side) for i in inside for side in (0, 1)]
        checks = batch.checks if probes else 0
        surprises = sum(
            asker.ask(base, height) != side for base, height, side in islice(cycle(probes), checks)
        )
    estimates = [float(x) for _, x, _ in spots]
    answers = [bytes(search.answers) for search in searches]
    return Survey(estimates, answers, outside, checks, surprises, batch.budget - asker.left)
