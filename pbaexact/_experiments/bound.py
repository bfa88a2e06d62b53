"""The paper's Theorem 1, with proved constants."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal

import gmpy2
from gmpy2 import mpfr, mpq

from pbaexact._experiments.certificate import Certificate, find_certificate
from pbaexact._numbers.reading import Number, read_flag, read_noise, shown

_LARGEST_PREFACTOR = 100.0


@dataclass(frozen=True)
class ErrorBound:
    """After n answers on [0, 1], the mean error is at most `prefactor`·exp(−`rate`·n).

    `method` names the proof. The prefactor is rounded up and the rate down.
    """

    prefactor: float
    rate: float
    method: Literal["certificate", "closed form", "noiseless"]


def error_bound(noise: Number, *, at_most: bool = False) -> ErrorBound:
    """Proved constants with E|X_{n+1} − θ| ≤ prefactor·exp(−rate·n), for every root θ and n.

    Answers flip independently with chance exactly `noise`. With `at_most`, the bound covers every
    oracle whose chance of a flip, given the past, is at most `noise`. The prefactor is at most 100.

    The proof is a certificate, found in floats and checked with outward rounding. Where none is
    found, as at a noise very near 0 or 1/2, the result is a closed form with a far smaller rate.
    That form does not cover `at_most`, which then raises `ValueError`. See docs/paper.md.

    >>> bound = error_bound(0.1)
    >>> round(bound.rate, 3), bound.method
    (0.096, 'certificate')
    """
    chance, any_oracle = read_noise(noise), read_flag(at_most, "at_most")
    if chance == 0:
        # Classical bisection: the root is within half of an interval of length 2⁻ⁿ.
        return ErrorBound(0.5, _rounded(gmpy2.const_log2, upwards=False), "noiseless")
    certified = _certified_bound(chance, any_oracle)
    if certified is not None:
        return certified
    if any_oracle:
        raise ValueError(
            f"no certificate was found for every oracle of noise at most {shown(noise)}; at some "
            "noises no such bound exists. at_most=False bounds flips of exactly that chance"
        )
    p = mpq(chance)
    return ErrorBound(
        1.2, _rounded(lambda: gmpy2.sqrt(squared_closed_rate(p)), upwards=False), "closed form"
    )


def squared_closed_rate(noise: Any) -> Any:
    """The square of Theorem A's rate, which is rational. `python -m verification A4` proves it."""
    return noise**3 * (1 - 2 * noise) ** 10 / 576**2


@lru_cache(maxsize=256)
def _certified_bound(noise: Fraction, at_most: bool) -> ErrorBound | None:
    try:
        certificate = find_certificate(noise, at_most)
    except ArithmeticError:  # floats cannot tell this noise from 0
        return None
    if not certificate.contraction < 1:
        return None
    prefactor = _prefactor(certificate)
    # An error is at most 1, so a bound on it may be raised to any power in (0, 1].
    power = min(1.0, _rounded(lambda: _log_ratio(_LARGEST_PREFACTOR, prefactor), upwards=False))
    rate = _rounded(lambda: -gmpy2.log(certificate.contraction) * power, upwards=False)
    return ErrorBound(min(prefactor, _LARGEST_PREFACTOR), rate, "certificate")


def _log_ratio(top: float, bottom: float) -> Any:
    return gmpy2.log(top) / gmpy2.log(bottom)


def _prefactor(certificate: Certificate) -> float:
    """√2·(πs/sin πs)·max W/(min W below 1/2): Markov's inequality, integrated over δ."""
    weights = certificate.weights
    spread = mpq(weights.max()) / mpq(weights[: len(weights) // 2].min())

    def value() -> Any:
        angle = gmpy2.const_pi() * mpq(certificate.exponent)
        return gmpy2.sqrt(2) * angle / gmpy2.sin(angle) * spread

    return _rounded(value, upwards=True)


def _rounded(value: Callable[[], Any], *, upwards: bool) -> float:
    """A float on the safe side of a positive number that a few MPFR operations compute.

    At 200 bits their error is far below the step to the next float.
    """
    with gmpy2.context(precision=200):
        nearest = float(mpfr(value()))
    return math.nextafter(nearest, math.inf if upwards else 0.0)
