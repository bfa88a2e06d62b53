"""Exact least squares, and how far it carries the errors at the anchors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from gmpy2 import mpq

from pbaexact._boundaries.box import Box, ExactPoint
from pbaexact._numbers.parsing import read_number
from pbaexact._numbers.rational import Rational


@lru_cache(maxsize=2)
def pseudoinverse(anchors: tuple[ExactPoint, ...], dim: int) -> list[list[Rational]] | None:
    """(ZᵀZ)⁻¹Zᵀ for the rows (anchor, 1) of Z; None if Z lacks full rank."""
    design = [[*(mpq(*x.reduced()) for x in anchor), mpq(1)] for anchor in anchors]
    rows = [
        [sum(z[i] * z[j] for z in design) for j in range(dim)] + [z[i] for z in design]
        for i in range(dim)
    ]
    for i in range(dim):
        # ZᵀZ is positive semidefinite, so a pivot of 0 means that it is singular.
        if not (pivot := rows[i][i]):
            return None
        rows[i] = leading = [value / pivot for value in rows[i]]
        for k, row in enumerate(rows):
            if k != i and row[i]:
                rows[k] = [a - row[i] * b for a, b in zip(row, leading, strict=True)]
    return [[read_number(value, "anchor") for value in row[dim:]] for row in rows]


def _dot(row: Sequence[Rational], column: Sequence[Rational]) -> Rational:
    return sum((a * b for a, b in zip(row, column, strict=True) if a), Rational(0))


@dataclass(frozen=True)
class PlaneFit:
    """Through `heights` over `anchors`, which span the base. Each is good to its margin."""

    box: Box
    anchors: tuple[ExactPoint, ...]
    heights: Sequence[Rational]
    margins: Sequence[Rational]

    @property
    def _inverse(self) -> list[list[Rational]]:
        inverse = pseudoinverse(self.anchors, self.box.dim)
        assert inverse is not None
        return inverse

    @cached_property
    def terms(self) -> list[Rational]:
        """The slopes, and then the intercept."""
        return [_dot(row, self.heights) for row in self._inverse]

    def __call__(self, base: ExactPoint) -> Rational:
        height: Rational = _dot(base, self.terms[:-1]) + self.terms[-1]
        return height

    @cached_property
    def weights(self) -> list[Rational]:
        """For each anchor, the most that a unit of error there moves the fit in the box."""
        middles = [side.at(0.5) for side in self.box.base]
        radii = [side.width / 2 for side in self.box.base]
        return [
            abs(_dot(slopes, middles) + intercept) + _dot(list(map(abs, slopes)), radii)
            for *slopes, intercept in zip(*self._inverse, strict=True)
        ]

    @cached_property
    def error(self) -> Rational:
        """The most that it misses a hyperplane which is within the margins."""
        return _dot(self.weights, self.margins)

    def intervals(self) -> list[tuple[Rational, Rational]]:
        clipped, pairs = self.box.height.clipped, zip(self.heights, self.margins, strict=True)
        return [(clipped(x - margin), clipped(x + margin)) for x, margin in pairs]
