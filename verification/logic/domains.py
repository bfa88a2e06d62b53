"""Sets of real points, given by a range for each symbol in turn."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import sympy as sp

Expr: TypeAlias = Any


@dataclass(frozen=True)
class Range:
    """Where one symbol lies. The ends may use the symbols of earlier ranges."""

    symbol: Expr
    low: Expr
    high: Expr = sp.oo
    brackets: Literal["()", "[)", "(]", "[]"] = "()"

    def closed_ends(self) -> list[Expr]:
        ends = zip((self.low, self.high), self.brackets, strict=True)
        return [sp.sympify(end) for end, bracket in ends if bracket in "[]"]

    def condition(self) -> Expr:
        x, (opening, closing) = self.symbol, self.brackets
        above = x >= self.low if opening == "[" else x > self.low
        return sp.And(above, x <= self.high if closing == "]" else x < self.high)

    def point(self, z: Expr) -> Expr:
        """Sweeps the interior of the range as z sweeps the positive numbers."""
        return self.low + z if self.high == sp.oo else (self.low + self.high * z) / (1 + z)

    def __str__(self) -> str:
        return f"{self.symbol} ∈ {self.brackets[0]}{self.low}, {self.high}{self.brackets[1]}"


Domain: TypeAlias = tuple[Range, ...]
