"""Finite limits at the end of a variable's interval, as functions of the other variables."""

from contextlib import suppress

from pbaexact.verification.provers.polynomials import Monomial, Ratio
from pbaexact.verification.provers.tower import GeneratorKind, SignOf, Tower
from pbaexact.verification.statements import UndecidedError

# exp(−c/t^m) is recognised as vanishing for these m.
_POLE_ORDERS = (1, 2, 3, 4)


class LimitAtZero:
    """Takes limits as the variable t falls to 0, or raises `UndecidedError`.

    The generators without a positive or finite limit are t, ln t and some exponentials. A monomial
    in them is a scale. A quotient has a limit if one scale of its denominator dominates the others
    there, and none of its numerator exceeds that one.
    """

    def __init__(self, tower: Tower, t: int, sign_of: SignOf) -> None:
        self._tower = tower
        self._t = t
        self._sign_of = sign_of
        self._log_t = tower.log(Ratio.generator(t), lambda _: 1)

    def of(self, ratio: Ratio) -> Ratio:
        limits: dict[int, Ratio] = {}
        scales = []
        for index in self._tower.depending_on(self._t, ratio):
            limit = self._of_generator(index)
            if limit is None:
                scales.append(index)
            else:
                limits[index] = limit

        below = ratio.denominator.collected(scales)
        leading = self._dominant(list(below))
        total = Ratio.of(0)
        for scale, coefficient in ratio.collected(scales).items():
            if scale == leading:
                total = coefficient.numerator_at(limits)
            elif not self._term_vanishes(coefficient, scale, leading):
                raise UndecidedError("no finite limit was found")
        return self._tower.divide(total, below[leading].numerator_at(limits), self._sign_of)

    def _of_generator(self, index: int) -> Ratio | None:
        """Return the limit, or None if the generator belongs to the scales."""
        if index in (self._t, *self._log_t.generators):
            return None
        generator = self._tower.generators[index]
        try:
            return self._tower.with_argument(index, self.of(generator.argument), self._sign_of)
        except UndecidedError:
            if generator.kind is GeneratorKind.EXP:
                return None
            raise

    def _dominant(self, scales: list[Monomial]) -> Monomial:
        for scale in scales:
            if all(other == scale or self._vanishes(other, scale) for other in scales):
                return scale
        raise UndecidedError("no term of the denominator dominates")

    def _term_vanishes(self, coefficient: Ratio, scale: Monomial, leading: Monomial) -> bool:
        if self._vanishes(scale, leading):
            return True
        # A coefficient that is defined at 0 is smooth there. So if it is 0 there, it is O(t).
        at_zero = self._tower.substitute(coefficient, self._t, Ratio.of(0), self._sign_of)
        return at_zero.is_zero and self._vanishes((*scale, (self._t, 1)), leading)

    def _vanishes(self, scale: Monomial, other: Monomial) -> bool:
        """Return whether scale/other, which is exp(exponent)·(ln t)^logs, tends to 0."""
        exponent, logs = Ratio.of(0), 0
        for index, power in (*scale, *((index, -power) for index, power in other)):
            if index == self._t:
                exponent = exponent + self._log_t * power
            elif index in self._log_t.generators:
                logs += power
            else:
                exponent = exponent + self._tower.generators[index].argument * power
        if exponent.is_zero:
            return logs < 0
        # Any positive power of t, or anything smaller, outweighs every power of ln t.
        order = exponent / self._log_t
        if order.number is not None:
            return order.number > 0
        t = Ratio.generator(self._t)
        for rate in (order, *(-exponent * t**m for m in _POLE_ORDERS)):
            with suppress(UndecidedError):
                limit = self.of(rate)
                if not limit.is_zero:
                    return self._sign_of(limit.numerator) == self._sign_of(limit.denominator)
        return False
