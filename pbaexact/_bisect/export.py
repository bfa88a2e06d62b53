"""The numbers that an oracle gets, and the working precision that it gets with them."""

import math

from gmpy2 import mpz

from pbaexact._bisect.dyadic import Dyadic, magnitude, rounded_down, rounded_up
from pbaexact._bisect.problem import RealProblem
from pbaexact._bisect.rounding import FLOAT_BITS
from pbaexact._numbers.backends import FLOAT, BackendNumber
from pbaexact._numbers.rational import Rational

_GUARD_BITS = 96  # for an oracle's own rounding errors and mild cancellation
_PRECISION_STEP = 32  # setting the precision at finer steps would cost more than it saves
_FLOAT_RANGE = 1020  # bits


class Exporter:
    """The precision grows with the digits resolved, so early calls are cheap.

    `multiple` rises when a check shows that the oracle loses digits, and `doubt` when a claim has
    failed. Tests run half as high again as the search, since a threshold made by rounding moves
    with the precision, and a root does not.
    """

    def __init__(self, problem: RealProblem) -> None:
        self._backend, self._ends = problem.backend, problem.ends
        self.log2_size = magnitude(problem.size) + 1
        self.float_sizes = math.inf, 0.0
        self.multiple, self.doubt, self.depth = 1, 0, 0
        grid = magnitude(problem.size) - FLOAT_BITS
        # Strictly between these, a point needs no comparing with the exact ends.
        self._inner = rounded_up(self._ends.left, grid), rounded_down(self._ends.right, grid)
        self._grid = grid

    def resolve(self, log2_length: float, log2_size: float = -math.inf) -> None:
        """Lengths this short have begun to matter."""
        depth = max(self.log2_size, log2_size) - log2_length
        if depth > self.depth:
            self.depth = -(-int(depth) // _PRECISION_STEP) * _PRECISION_STEP

    def bits(self, testing: bool = False) -> int:
        return (self.multiple * self.depth + _GUARD_BITS) * (2 + 2 * self.doubt + testing) // 2

    def precision(self, *, testing: bool = False) -> int:
        bits, backend = self.bits(testing), self._backend
        if backend is None or backend.unbounded:
            return bits
        if backend == FLOAT:
            return 0
        return min(bits, int(backend.exported_bits(0)) + _PRECISION_STEP)

    def significant_bits(self, x: Rational) -> float:
        """That the oracle's numbers have near x."""
        if self._backend is None:
            least, most = self.float_sizes
            in_floats = magnitude(x) < _FLOAT_RANGE and least <= abs(FLOAT.export(x, 0)) <= most
            return FLOAT_BITS if in_floats else math.inf
        return math.inf if self._backend.unbounded else self._backend.exported_bits(0)

    def number(self, x: Rational) -> BackendNumber:
        if self._backend:
            return self._backend.export(x, self.bits())
        least, most = self.float_sizes
        if least < math.inf and magnitude(x) < _FLOAT_RANGE:
            rounded = FLOAT.export(x, 0)
            if least <= abs(rounded) <= most or rounded == x:
                return rounded
        return x

    def query(self, x: Dyadic) -> BackendNumber:
        """`number` of x, cut to the range, by a quicker road."""
        coarse: mpz = x.at(self._grid)
        if not self._inner[0].mantissa < coarse < self._inner[1].mantissa:
            return self.number(min(max(x.exact(), self._ends.left), self._ends.right))
        least, most = self.float_sizes
        if least == math.inf:
            return self.number(x.exact()) if self._backend else x.exact()
        return rounded if least <= abs(rounded := float(x)) <= most else self.number(x.exact())
