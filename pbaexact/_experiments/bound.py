"""The paper's Theorem 1 with proved constants, for any true noise below the threshold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import gmpy2
from gmpy2 import mpfr, mpq

from pbaexact._exact import rule
from pbaexact._experiments.certificate import Certificate, Flips, find_certificate
from pbaexact._experiments.oracles import read_single_noises
from pbaexact._numbers.parsing import Number, read_flag
from pbaexact._numbers.wording import argument

CLOSED_PREFACTOR = 1.2  # Theorems A and B both have this prefactor.
_LARGEST_PREFACTOR = 100.0  # Above this, a bound would say nothing about short runs.


@dataclass(frozen=True)
class ErrorBound:
    """After n answers on [0, 1], the mean error is at most `prefactor`·exp(−`rate`·n).

    Attributes
    ----------
    prefactor : float
        At most 100, and rounded up.
    rate : float
        In nats per answer, and rounded down.
    method : {"certificate", "closed form", "noiseless"}
        The proof that gave the constants.

    Examples
    --------
    >>> error_bound(0)
    ErrorBound(prefactor=0.5, rate=0.6931471805599452, method='noiseless')
    """

    prefactor: float
    rate: float
    method: Literal["certificate", "closed form", "noiseless"]


def error_bound(
    noise: Number, *, true_noise: Number | None = None, at_most: bool = False
) -> ErrorBound:
    """Return proved constants with E|X_{n+1} − θ| ≤ prefactor·exp(−rate·n), for all roots θ and n.

    The proof is a certificate, found in floats and checked with outward rounding. Where none is
    found, as at a noise very near 0 or 1/2, the result is a closed form with a far smaller rate.

    Parameters
    ----------
    noise : number
        The noise p that the search assumes, from 0 to below 1/2.
    true_noise : number, optional
        The chance with which answers really flip, independently. The default is `noise`. It must
        be below the threshold p* = ln 2q / ln(q/p), where q = 1 − p.
    at_most : bool, default False
        Cover every oracle whose chance of a flip, given the past, is at most the true noise.

    Returns
    -------
    ErrorBound
        The prefactor, the rate, and the method that proved them.

    Raises
    ------
    ValueError
        If `true_noise` is above the threshold, where the search does not converge. Also if no
        certificate is found for an oracle that may never flip, which no closed form covers.

    References
    ----------
    .. [1] "Probabilistic Bisection Algorithm Provably Achieves Exponential Convergence",
       Theorem 1 and section 3. The repaired proof and the extension are in docs/paper.md.

    Examples
    --------
    >>> bound = error_bound(0.1)
    >>> round(bound.rate, 3), bound.method
    (0.096, 'certificate')
    >>> round(error_bound(0.1, true_noise=0.2).rate, 3)
    0.012
    """
    declared, true = read_single_noises(noise, true_noise, "error_bound")
    flips = Flips(declared, true, read_flag(at_most, "at_most"))
    if declared == true == 0:
        # Classical bisection: the root is within half of an interval of length 2⁻ⁿ.
        return ErrorBound(0.5, _rounded(gmpy2.const_log2, upwards=False), "noiseless")
    threshold = _threshold(flips)
    if mpq(true) > threshold:
        raise ValueError(
            f"{argument('true_noise', true_noise)} is above {float(threshold):.6g}, the most that "
            f"a search with {argument('noise', noise)} survives: it does not converge to the root. "
            "Declare a noise nearer the true one"
        )
    bounds = [_certified_bound(flips)]
    if true < declared:
        # The bound for every quieter oracle covers this one too, and is often the better.
        bounds.append(_certified_bound(Flips(declared, declared, at_most=True)))
    if certified := [bound for bound in bounds if bound is not None]:
        return max(certified, key=lambda bound: bound.rate)
    return _closed_form(flips, threshold - mpq(true))


def squared_closed_rate(noise: mpq, true_noise: mpq) -> mpq:
    """Return the square of Theorem A's rate, a rational. `pbaexact verify A4` proves it."""
    return true_noise**2 * noise * (1 - 2 * noise) ** 10 / 576**2


def closed_rate_above(noise: mpq, true_noise: mpq, margin: mpq) -> mpq:
    """Return Theorem B's rate, `margin` below the threshold. `pbaexact verify Q4` proves it."""
    return true_noise * (1 - 2 * noise) * margin**4 / 2048


def _threshold(flips: Flips) -> mpq:
    """Return p*, so finely that its distance from the true noise is right to 100 bits.

    p* is irrational for a rational noise above 0, so that distance is never 0.
    """
    if flips.declared == 0:
        return mpq(0)
    favoured, disfavoured = rule.factors(1, mpq(flips.declared))
    bits = 200
    while True:
        with gmpy2.context(precision=bits):
            threshold = mpq(gmpy2.log1p(favoured - 1) / gmpy2.log1p(favoured / disfavoured - 1))
        rounding_error = threshold / 2 ** (bits - 10)
        if abs(threshold - mpq(flips.true)) > rounding_error * 2**100:
            return threshold
        bits *= 2


def _closed_form(flips: Flips, margin: mpq) -> ErrorBound:
    if flips.at_most or flips.true == 0:
        raise ValueError(
            f"no certificate was found at noise={flips.declared:.12g} for an oracle that may "
            "never flip; at some noises no bound covers every such oracle. With at_most=False "
            "and a true noise above 0 there is always a bound"
        )
    noise, true = mpq(flips.declared), mpq(flips.true)
    if true <= noise:
        rate = _rounded(lambda: gmpy2.sqrt(squared_closed_rate(noise, true)), upwards=False)
    else:
        rate = _rounded(lambda: closed_rate_above(noise, true, margin), upwards=False)
    return ErrorBound(CLOSED_PREFACTOR, rate, "closed form")


@lru_cache(maxsize=256)
def _certified_bound(flips: Flips) -> ErrorBound | None:
    try:
        certificate = find_certificate(flips)
    except ArithmeticError:  # Floats cannot tell the noise from 0, 1/2 or the threshold.
        return None
    if not certificate.contraction < 1:
        return None
    prefactor = _prefactor(certificate)
    # An error is at most 1, so a bound on it may be raised to any power in (0, 1].
    power = _rounded(lambda: gmpy2.log(_LARGEST_PREFACTOR) / gmpy2.log(prefactor), upwards=False)
    rate = _rounded(lambda: -gmpy2.log(certificate.contraction) * min(1.0, power), upwards=False)
    return ErrorBound(min(prefactor, _LARGEST_PREFACTOR), rate, "certificate")


def _prefactor(certificate: Certificate) -> float:
    """Return 2^b·(πs/sin πs)·max W/(min W below 1/2), from Markov's inequality integrated in δ."""
    weights = certificate.weights
    s, b = map(mpq, certificate.exponents)
    spread = mpq(weights.max()) / mpq(weights[: len(weights) // 2].min())

    def value() -> mpfr:
        angle = gmpy2.const_pi() * s
        return gmpy2.exp2(mpfr(b)) * angle / gmpy2.sin(angle) * spread

    return _rounded(value, upwards=True)


def _rounded(value: Callable[[], mpfr | mpq], *, upwards: bool) -> float:
    """Return a float on the safe side of a positive number that a few MPFR operations compute.

    At 200 bits their error is far below the step to the next float.
    """
    with gmpy2.context(precision=200):
        nearest = float(mpfr(value()))
    return math.nextafter(nearest, math.inf if upwards else 0.0)
