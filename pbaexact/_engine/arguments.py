"""Arguments that several solvers share."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from pbaexact._numbers.parsing import Number, read_noise, read_number, shown
from pbaexact._numbers.rational import Rational

NoiseLike: TypeAlias = Number | Sequence[Number] | None
NoisePair: TypeAlias = tuple[Rational, Rational]


def read_end(value: Number, name: str, outward: int) -> Rational | None:
    """An end of a range, or None if it is infinite. `outward` is −1 for lo and 1 for hi."""
    if isinstance(value, str):
        infinite = value.strip().lower().lstrip("+-") in ("inf", "infinity")
    else:
        infinite = not isinstance(value, np.ndarray) and value in (math.inf, -math.inf)
    if not infinite:
        return read_number(value, name)
    if float(value) * outward < 0:  # type: ignore[arg-type]
        raise ValueError(f"{name}={shown(value)} leaves no range; lo must be below hi")
    return None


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
        raise ValueError(f"noise={shown(noise)} must be one number, a pair or None. {meaning}")
    false_one, false_zero = (read_number(rate, f"noise[{i}]") for i, rate in enumerate(rates))
    if min(false_one, false_zero) < 0:
        raise ValueError(f"noise={shown(noise)} has a rate below 0. {meaning}")
    if false_one + false_zero >= 1:
        hint = f"; did you mean ({false_one:.12g}, {1 - false_zero:.12g})?"
        raise ValueError(
            f"noise={shown(noise)} must have a sum below 1. {meaning}"
            + hint * (false_one < false_zero <= 1)
        )
    return false_one, false_zero
