"""Each way in which a fit ends, with its status and its words."""

from collections.abc import Sequence
from typing import NamedTuple

from pbaexact._boundaries.box import described
from pbaexact._engine.result import Status
from pbaexact._numbers.parsing import Number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import (
    advice_to_reverse,
    argument,
    either,
    option,
    setting,
    the_oracle,
)


class Ending(NamedTuple):
    status: Status
    message: str


def _raise_budget() -> str:
    return either("raise the budget", f"raise {option('budget')}")


def _higher_noise() -> str:
    return f"try a higher {option('noise')}"


def _widen_the_box() -> str:
    return either("Widen the last pair of bounds", f"Widen the last {option('bounds')}")


def _check_direction(increasing: bool) -> str:
    side = "above" if increasing else "below"
    true = either("is true", "fails")
    return f"check that {the_oracle()} {true} {side} it (if not, {advice_to_reverse(increasing)})"


def _proof(spots: int, percent: int) -> str:
    return f"at {spots:,} random spots, which prove it for {percent}% of the base or more"


def not_done() -> Ending:
    return Ending(
        Status.BUDGET_EXHAUSTED, "the fit has not been checked yet; go on with the search"
    )


def no_calls_for_a_check() -> Ending:
    return Ending(
        Status.BUDGET_EXHAUSTED, f"the calls ran out before the fit was checked; {_raise_budget()}"
    )


def check_cut_short() -> Ending:
    return Ending(
        Status.UNCONFIRMED,
        "the calls ran out before the fit had passed its check; "
        f"{_raise_budget()}, or {_higher_noise()}",
    )


def boundary_confirmed(lines: int, error: float, spots: int, percent: int) -> Ending:
    return Ending(
        Status.CONVERGED,
        f"searched {lines:,} lines; confirmed to within {error:.1e} {_proof(spots, percent)}",
    )


def boundary_refuted(error: float, point: Sequence[Number]) -> Ending:
    return Ending(
        Status.UNCONFIRMED,
        f"the fit misses the boundary by more than {error:.1e} at {described(point)}: the boundary "
        f"has detail between the lines, or {the_oracle()} is noisier than declared; "
        f"{_raise_budget()}, or {_higher_noise()}",
    )


def error_exceeds_box() -> Ending:
    return Ending(
        Status.UNCONFIRMED,
        "the lines differ too much to bound the error by less than the box's height; "
        f"{_raise_budget()}, and check that the boundary has no jumps",
    )


def noisier_than_declared(observed: float, noise: Rational) -> Ending:
    return Ending(
        Status.UNCONFIRMED,
        f"{observed:.0%} of the answers go against the fit, more than "
        f"{setting('noise', f'{float(noise):g}')} explains; {_higher_noise()}",
    )


def boundary_leaves_box(
    outside: int, lines: int, example: Sequence[Number], increasing: bool
) -> Ending:
    return Ending(
        Status.AT_BOUND,
        f"the boundary reaches or leaves the box on {outside:,} of {lines:,} lines, as over "
        f"{described(example)}, and the fit may be wrong there. {_widen_the_box()}, and "
        f"{_check_direction(increasing)}",
    )


def hyperplane_confirmed(error: Rational, spots: int, percent: int) -> Ending:
    return Ending(
        Status.CONVERGED,
        f"confirmed to within {error:.1e}, at the anchors and {_proof(spots, percent)}",
    )


def too_few_anchors(increasing: bool) -> Ending:
    return Ending(
        Status.AT_BOUND,
        "too few anchors were found over which the boundary is inside the box. "
        f"{_widen_the_box()}, {either('give other anchors, ', '')}{_raise_budget()} or "
        f"{_higher_noise()}, and {_check_direction(increasing)}",
    )


def anchor_refuted(base: Sequence[Number], increasing: bool) -> Ending:
    return Ending(
        Status.UNCONFIRMED,
        f"the boundary's height over {described(base)} was not confirmed; {_higher_noise()}, and "
        f"{_check_direction(increasing)}",
    )


def flat_only_in_floats() -> Ending:
    exactly = either("compute with Fraction in it", "make it compute with more digits")
    return Ending(
        Status.PRECISION_EXHAUSTED,
        f"the boundary is flat to about 13 digits but no further, as when {the_oracle()} computes "
        f"in floats; {exactly}, or use {argument('backend', 'float')}",
    )


def not_flat(error: Rational, base: Sequence[Number]) -> Ending:
    return Ending(
        Status.UNCONFIRMED,
        f"the boundary misses the fit by more than {error:.1e} over {described(base)}, so it is "
        f"not flat, or {the_oracle()} is noisier than declared; "
        f"{either('use fit_boundary', 'leave out --flat')}, or {_higher_noise()}",
    )
