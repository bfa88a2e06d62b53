"""The lines' priors and answers, and what can be read from them afterwards."""

import math
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pbaexact._boundaries.problem import FitSetting
from pbaexact._exact.search import Search
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import PrecisionExhausted
from pbaexact._numbers.rational import Rational

# A forecast is a histogram around its centre. Its edges, in scales, and the mass beyond each on
# one side: tails heavy enough that a forecast which is far out costs only a few more answers.
_OFFSETS = np.array([2.0**17, 1024, 32, 4, 1])[:, None, None]
# An outer bin has this mass, over its length in scales. Each then adds a little to the spread, so
# a line that runs toward one is seen to be lost long before its median arrives.
_FAR_MASS = 1 / 32
_TAILS = np.cumsum([0, _FAR_MASS / 2**17, _FAR_MASS / 1024, 0.03, 0.17])[:, None, None]
WIDEST_SCALE = 1 / 8
_CLEAR_SPREADS = 8  # nearer to its estimate, a line has been drawn toward its own lies


def forecast_bins(centres: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """The edges and the tails of `FloatLines.add`."""
    middles = np.clip(centres, scales, 1 - scales)[:, None]
    rooms, offsets = np.array([0.0, 1.0]) - middles, _OFFSETS * scales[:, None]
    # The harmonic sum keeps the edges inside the box, and apart.
    edges = middles + offsets * rooms / (offsets + np.abs(rooms))
    return edges, _TAILS + _FAR_MASS * scales[:, None] / np.abs(rooms)


@dataclass(frozen=True, repr=False, eq=False)
class LineRecord:
    """Heights are shares of the box. The first lines have no forecast, and a scale of 0."""

    setting: FitSetting
    centres: Floats
    scales: Floats
    lines: Indices  # of each answer, oldest first
    heights: Floats
    answers: NDArray[np.uint8]

    def lies(self, medians: Floats, spreads: Floats) -> tuple[int, int]:
        """Of the answers that are clearly above or below these estimates: the lies, and all."""
        offsets = self.heights - medians[self.lines]
        clear = np.abs(offsets) > (_CLEAR_SPREADS * spreads)[self.lines]
        lies = clear & ((offsets > 0) != self.answers)
        return int(np.count_nonzero(lies)), int(np.count_nonzero(clear))

    def search(self, line: int) -> Search:
        height, prior = self.setting.box.height, None
        if self.scales[line]:
            edges, tails = (
                bins[:, 0].T.tolist()
                for bins in forecast_bins(self.centres[[line]], self.scales[[line]])
            )
            masses = [*map(Rational, tails[0]), *(1 - Rational(t) for t in tails[1][::-1])]
            # Next to the floor or the ceiling, outer edges may round to one.
            cdf = dict(zip([*edges[0], *edges[1][::-1]], masses, strict=True)) | {0.0: 0, 1.0: 1}
            points, levels = zip(*sorted(cdf.items()), strict=True)
            prior = list(map(height.at, points)), [b - a for a, b in pairwise(levels)]
        answers = self.answers[self.lines == line].tolist()
        for backend in (self.setting.backend, "exact"):
            # A `Search` works on its prior's levels, so a narrow one can spend a fixed precision.
            with suppress(PrecisionExhausted):
                search = Search.replay(
                    answers, *height, noise=self.setting.noise, backend=backend, prior=prior
                )
                search.ask()
                break
        return search

    def intervals(self) -> Floats:
        """What `Search.interval` gives for each line, of shape (lines, 2)."""
        count, noise = len(self.scales), float(self.setting.noise)
        # A piece starts at the floor, or at a query. From there up, a 1 is a lie and a 0 is not.
        lines = np.concatenate([np.arange(count), self.lines])
        starts = np.concatenate([np.zeros(count), self.heights])
        sizes, ones = (np.bincount(self.lines, w, count) for w in (None, self.answers))
        changes = np.concatenate([sizes - ones, 2.0 * self.answers - 1])
        order = np.lexsort((starts, lines))
        lines, starts, changes = lines[order], starts[order], changes[order]
        firsts = np.flatnonzero(order < count)
        totals = np.cumsum(changes)
        lies = totals - (totals - changes)[firsts][lines]
        stops = np.append(starts[1:], 1.0)
        stops[firsts[1:] - 1] = 1.0
        log_odds = math.log(1 / noise - 1) if noise else math.inf
        allowed = (sizes * math.log(2 - 2 * noise) - math.log(self.setting.risk)) / log_odds
        dense = lies <= allowed[lines]
        lows = np.minimum.reduceat(np.where(dense, starts, 1.0), firsts)
        return np.column_stack([lows, np.maximum.reduceat(np.where(dense, stops, 0.0), firsts)])
