"""Standard inequalities of probability and information theory, all of them true.

The prover was developed on DEVELOPMENT. HELD_OUT was written after that work had stopped.
"""

import sympy as sp
from sympy import E, Max, Min, cosh, exp, log, sqrt

from pbaexact.verification import Range

a, b, h, n, p, q, r, s, t, x, y = sp.symbols("a b h n p q r s t x y", real=True)
HALF = sp.Rational(1, 2)


def unit(*symbols):
    return [Range(symbol, 0, 1) for symbol in symbols]


def positive(*symbols):
    return [Range(symbol, 0) for symbol in symbols]


ENTROPY = -p * log(p) - (1 - p) * log(1 - p)
DIVERGENCE = p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))
BENNETT = (1 + x) * log(1 + x) - x

DEVELOPMENT = {
    "the tangent of exp": (exp(x) >= 1 + x, []),
    "Bernoulli, r ≥ 1": ((1 + x) ** r >= 1 + r * x, [Range(x, -1), Range(r, 1, sp.oo, "[)")]),
    "Bernoulli, r ≤ 1": ((1 + x) ** r <= 1 + r * x, [Range(x, -1), Range(r, 0, 1, "[]")]),
    "Young": (
        a * b <= a**r / r + b ** (r / (r - 1)) * (r - 1) / r,
        [*positive(a, b), Range(r, 1)],
    ),
    "weighted means": (a**t * b ** (1 - t) <= t * a + (1 - t) * b, [*positive(a, b), *unit(t)]),
    "Pinsker": (2 * (p - q) ** 2 <= DIVERGENCE, unit(p, q)),
    "Hoeffding's lemma": (
        (1 - p) * exp(-p * h) + p * exp((1 - p) * h) <= exp(h**2 / 8),
        [Range(p, 0, 1, "[]")],
    ),
    "entropy is at most ln 2": (log(2) >= ENTROPY, unit(p)),
    "entropy is above a parabola": (4 * log(2) * p * (1 - p) <= ENTROPY, unit(p)),
    "entropy is above a tent": (2 * log(2) * Min(p, 1 - p) <= ENTROPY, unit(p)),
    "entropy is below a half circle": (2 * log(2) * sqrt(p * (1 - p)) >= ENTROPY, unit(p)),
    "divergence is below χ²": ((p - q) ** 2 / (q * (1 - q)) >= DIVERGENCE, unit(p, q)),
    "a sign is sub-Gaussian": (cosh(x) <= exp(x**2 / 2), []),
    "Bennett implies Bernstein": (x**2 / (2 + 2 * x / 3) <= BENNETT, [Range(x, 0, sp.oo, "[)")]),
    "compound interest": ((1 + 1 / n) ** n < E, positive(n)),
    "Fenchel for exp": (x * y <= exp(x) + y * log(y) - y, positive(y)),
    "the logarithmic mean": ((x - y) / (log(x) - log(y)) > sqrt(x * y), [Range(y, 0), Range(x, y)]),
    "softplus": (log(exp(x) + exp(y)) <= Max(x, y) + log(2), []),
    "Fan's inequality": (
        log(1 + t * x) >= t * x + x**2 * (log(1 - t) + t),
        [Range(t, 0, 1, "[)"), Range(x, -1, sp.oo, "[)")],
    ),
    "a concave power is subadditive": ((a + b) ** s <= a**s + b**s, [*positive(a, b), *unit(s)]),
}

HELD_OUT = {
    "Gibbs": (DIVERGENCE >= 0, unit(p, q)),
    "divergence is above Hellinger's distance": (
        2 * (1 - sqrt(p * q) - sqrt((1 - p) * (1 - q))) <= DIVERGENCE,
        unit(p, q),
    ),
    "Bretagnolle and Huber": ((p - q) ** 2 <= 1 - exp(-DIVERGENCE), unit(p, q)),
    "divergence is below ln(1 + χ²)": (
        log(p**2 / q + (1 - p) ** 2 / (1 - q)) >= DIVERGENCE,
        unit(p, q),
    ),
    "Okamoto's bound": ((q - p) ** 2 / (2 * q) <= DIVERGENCE, [*unit(q), Range(p, 0, q)]),
    "the log sum inequality": (
        a * log(a / x) + b * log(b) >= (a + b) * log((a + b) / (x + 1)),
        positive(a, b, x),
    ),
    "Donsker and Varadhan": (p * h - log(1 - q + q * exp(h)) <= DIVERGENCE, unit(p, q)),
    "entropy is above collision entropy": (-log(p**2 + (1 - p) ** 2) <= ENTROPY, unit(p)),
    "entropy is below p·ln(e/p)": (p * log(E / p) >= ENTROPY, unit(p)),
    "Topsøe's lower bound": (log(p) * log(1 - p) <= ENTROPY, unit(p)),
    "Chernoff's lower tail": ((1 - x) * log(1 - x) + x >= x**2 / 2, [Range(x, 0, 1, "[)")]),
    "Chernoff's upper tail": (
        exp(x) / (1 + x) ** (1 + x) <= exp(-(x**2) / (2 + x)),
        [Range(x, 0, sp.oo, "[)")],
    ),
    "Bernstein's moment bound": (
        exp(x) - 1 - x <= x**2 / (2 * (1 - abs(x) / 3)),
        [Range(x, -3, 3)],
    ),
    "a coin is sub-Poisson": (1 - p + p * exp(h) <= exp(p * (exp(h) - 1)), [Range(p, 0, 1, "[]")]),
    "no success in n trials": ((1 - p) ** n <= exp(-n * p), [Range(p, 0, 1, "[]"), Range(n, 0)]),
    "Catoni's influence function": (-log(1 - x + x**2 / 2) <= log(1 + x + x**2 / 2), []),
    "Jensen for exp": (exp(t * x + (1 - t) * y) <= t * exp(x) + (1 - t) * exp(y), unit(t)),
    "the c_r inequality": (
        (a + b) ** r <= 2 ** (r - 1) * (a**r + b**r),
        [*positive(a, b), Range(r, 1, sp.oo, "[)")],
    ),
    "Lyapunov": (
        (1 - p + p * x) ** s >= 1 - p + p * x**s,
        [*unit(p, s), Range(x, 0, sp.oo, "[)")],
    ),
    "Kearns and Saul": (
        log((1 - p) * exp(-p * h) + p * exp((1 - p) * h))
        <= (1 - 2 * p) * h**2 / (4 * log((1 - p) / p)),
        [Range(p, 0, HALF)],
    ),
}
