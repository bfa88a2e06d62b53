"""Arguments that several solvers share."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from pbaexact._numbers.parsing import Number, read_noise, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument

NoiseLike: TypeAlias = Number | Sequence[Number] | None
NoisePair: TypeAlias = tuple[Rational, Rational]


def read_noise_or_pair(
    noise: NoiseLike, read_one: Callable[[Number], Rational] = read_noise
) -> Rational | NoisePair | None:
    """One chance, (chance of a false 1, chance of a false 0), or None if they are to be learned."""
    if noise is None:
        return None
    if not (isinstance(noise, tuple | list) or getattr(noise, "shape", ()) != ()):
        return read_one(noise)  # type: ignore[arg-type]
    meaning = "A pair is (chance of a false 1, chance of a false 0)"
    rates: list[Number] = list(noise)  # type: ignore[arg-type]
    if len(rates) != 2:
        raise ValueError(
            f"{argument('noise', noise)} must be one number, a pair or None. {meaning}"
        )
    false_one, false_zero = (read_number(rate, f"noise[{i}]") for i, rate in enumerate(rates))
    if min(false_one, false_zero) < 0:
        raise ValueError(f"{argument('noise', noise)} has a rate below 0. {meaning}")
    if false_one + false_zero >= 1:
        hint = f"; did you mean ({false_one:.12g}, {1 - false_zero:.12g})?"
        raise ValueError(
            f"{argument('noise', noise)} must have a sum below 1. {meaning}"
            + hint * (false_one < false_zero <= 1)
        )
    return false_one, false_zero
