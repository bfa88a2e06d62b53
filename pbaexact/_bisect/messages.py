"""The status and the words of each ending."""

import math
from collections.abc import Callable

from pbaexact._bisect.endings import Ending
from pbaexact._bisect.rounding import FLOAT32_BITS, FLOAT_BITS, short_number
from pbaexact._bisect.strategy import BisectStrategy
from pbaexact._engine.result import Status
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.wording import (
    advice_to_reverse,
    argument,
    either,
    option,
    setting,
    the_oracle,
)


def status_and_message(run: BisectStrategy, ending: Ending) -> tuple[Status, str]:
    status, words = _ENDINGS[ending]
    return status, words(run)


def _digits(bits: int) -> int:
    return round(bits * math.log10(2))


def _confirmed(run: BisectStrategy) -> str:
    confidence = f"at confidence {run.goal.confidence:.12g}"
    if run.has_one_noise:
        message = f"both ends of the interval are confirmed, {confidence}"
    else:
        message = (
            f"{the_oracle()} is confirmed to change between the ends of the interval, {confidence}"
        )
    assert run.attempts.claim
    short = short_number(run.attempts.claim.bracket)
    if short is None or short.where.denominator == 1:
        return message
    kind = "a float" if short.bits <= FLOAT_BITS else f"a binary number of {short.bits} bits"
    return (
        f"{message}. The root is exactly {kind}: if it is a constant that was computed beforehand, "
        f"only about {_digits(max(short.bits, FLOAT_BITS))} digits of it are the true value's"
    )


def _oracle_rounds(run: BisectStrategy) -> str:
    assert run.attempts.rounding
    bits = run.attempts.rounding.bits
    kind = {FLOAT_BITS: "a float", FLOAT32_BITS: "a float32"}.get(bits, f"about {bits} bits")
    if run.attempts.rounding.resolution:
        return (
            f"{the_oracle()}'s answer changes exactly at a binary number of {bits} bits, as when "
            f"x is added to a far larger float. {_floats_may_err()}"
        )
    cure = either(
        "Compute with Fraction or mpmath in the oracle, and leave the precision to bisect",
        "Make it compute with more digits",
    )
    return (
        f"{the_oracle()} rounds x, or a number made from it, to {kind}: its answer changes where "
        f"that rounding does, so only about {_digits(bits)} digits mean anything. {cure}, or ask "
        "for a wider tolerance"
    )


def _erratic(run: BisectStrategy) -> str:
    return (
        f"{the_oracle()} is wrong more often just beside the interval that it confirmed than far "
        f"from it. {_floats_may_err()}. Otherwise, ask for a wider tolerance"
    )


def _out_of_float_range(run: BisectStrategy) -> str:
    return (
        f"{the_oracle()}'s answer changes where its floats overflow or underflow, which is "
        f"unlikely to be the root. {argument('backend', 'exact')} gives it exact numbers instead"
    )


def _or_reversed(run: BisectStrategy) -> str:
    message = f"Or {the_oracle()} is reversed: {advice_to_reverse(run.increasing)}"
    # An oracle with no root says much the same everywhere, and an erratic one does not.
    is_mixed = 3 * min(map(run.step_answers.count, (0, 1))) > len(run.step_answers)
    return f"{message}. {_floats_may_err()}" if is_mixed and _gets_floats(run) else message


def _gets_floats(run: BisectStrategy) -> bool:
    return isinstance(run.guard.export(run.locator.median()), float)


def _floats_may_err() -> str:
    return (
        "If it computes a formula in floats, their rounding errors are the likely cause: "
        f"{argument('backend', 'exact')} gives it exact numbers instead"
    )


def _below_range(run: BisectStrategy) -> str:
    if run.domain.lo is None:
        return f"the answers put the root below -1e300. There may be no root. {_or_reversed(run)}"
    return (
        f"the answers put the root at or below {setting('lo', brief(run.domain.lo))}. "
        f"There may be no root in the range: widen it. {_or_reversed(run)}"
    )


def _above_range(run: BisectStrategy) -> str:
    if run.domain.hi is None:
        return f"the answers put the root above 1e300. There may be no root. {_or_reversed(run)}"
    return (
        f"the answers put the root above {setting('hi', brief(run.domain.hi))}. "
        f"There may be no root in the range: widen it. {_or_reversed(run)}"
    )


def _no_change(run: BisectStrategy) -> str:
    on_the_command_line = "begin to fail" if run.increasing else "begin to pass"
    return (
        f"{the_oracle()} does not {either(f'turn {run.increasing}', on_the_command_line)} between "
        f"the ends of the range. There may be no root in it: widen it. {_or_reversed(run)}"
    )


def _threshold_moves(run: BisectStrategy) -> str:
    return (
        f"no interval was confirmed in {len(run.attempts.failures)} attempts. "
        f"{the_oracle().capitalize()}'s threshold moves with the working precision, which was "
        f"raised to {_digits(run.guard.search_bits):,} digits, or it has several. Rewrite it to "
        "lose fewer digits to cancellation, or ask for a wider tolerance"
    )


def _unconfirmed(run: BisectStrategy) -> str:
    return f"no interval was confirmed in {len(run.attempts.failures)} attempts. {_causes(run)}"


def _no_precision(run: BisectStrategy) -> str:
    return (
        f"{argument('backend', str(run.guard.backend))} ran out of precision before the tolerance "
        f"was met; use a wider tolerance, or {argument('backend', 'auto')}"
    )


def _no_budget(run: BisectStrategy) -> str:
    message = (
        f"no interval was confirmed within {len(run.roles):,} calls; "
        f"raise {option('maxfev')} or the tolerance"
    )
    if not run.goal.tolerance.xtol and run.domain.ends.lo <= 0 <= run.domain.ends.hi:
        message += f", and give {option('xtol')} if the root may be 0"
    if run.attempts.failures or (run.noise is None and run.goal.maxfev is None):
        message += f". {_causes(run)}"
    return message


def _causes(run: BisectStrategy) -> str:
    """List the likely reasons why no bracket has passed."""
    if run.has_one_noise:
        sentences = [
            f"{the_oracle().capitalize()} may be wrong more often than "
            f"{setting('noise', f'{run.noise:.6g}')}: try a higher noise, or leave it out"
        ]
    else:
        sentences = [f"{the_oracle().capitalize()} may have no sharp change, or too faint a one"]
    sentences.append(
        f"If its answers near the root are close to a coin's, use {option('find_root')}"
    )
    if _gets_floats(run):
        sentences.append(_floats_may_err())
    elif run.attempts.failed_checks():
        sentences.append("It may also lose its digits to cancellation")
    return ". ".join(sentences)


_ENDINGS: dict[Ending, tuple[Status, Callable[[BisectStrategy], str]]] = {
    Ending.CONFIRMED: (Status.CONVERGED, _confirmed),
    Ending.ORACLE_ROUNDS: (Status.PRECISION_EXHAUSTED, _oracle_rounds),
    Ending.ERRATIC: (Status.PRECISION_EXHAUSTED, _erratic),
    Ending.OUT_OF_FLOAT_RANGE: (Status.PRECISION_EXHAUSTED, _out_of_float_range),
    Ending.BELOW_RANGE: (Status.AT_BOUND, _below_range),
    Ending.ABOVE_RANGE: (Status.AT_BOUND, _above_range),
    Ending.NO_CHANGE: (Status.AT_BOUND, _no_change),
    Ending.THRESHOLD_MOVES: (Status.PRECISION_EXHAUSTED, _threshold_moves),
    Ending.UNCONFIRMED: (Status.UNCONFIRMED, _unconfirmed),
    Ending.NO_PRECISION: (Status.PRECISION_EXHAUSTED, _no_precision),
    Ending.NO_BUDGET: (Status.BUDGET_EXHAUSTED, _no_budget),
}
