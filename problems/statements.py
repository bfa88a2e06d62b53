"""Generated statements for the prover, each true or false by its construction.

Most false ones are false by a hair, at one point, or on a sliver of their domain.
"""

import random
from typing import NamedTuple

import mpmath
import sympy as sp
from sympy import Max, Min, Rational, exp, log, sqrt

from pbaexact.verification import Range, exact, identity, inequality

x, y = sp.symbols("x y", real=True)

# Each is positive for u > −1, except at u = 0, where it is 0.
GAPS = (
    lambda u: exp(u) - 1 - u,
    lambda u: u - log(1 + u),
    lambda u: log(1 + u) - u / (1 + u),
    lambda u: (1 + u) * log(1 + u) - u,
    lambda u: u * (exp(u) - 1),
    lambda u: u * log(1 + u),
    lambda u: sp.cosh(u) - 1,
    lambda u: 1 + u / 2 - sqrt(1 + u),
    lambda u: (1 + u) ** Rational(3, 2) - 1 - 3 * u / 2,
    lambda u: 1 + u / 7 - (1 + u) ** Rational(1, 7),
    lambda u: u**2 / (2 + u),
    lambda u: u**2 * (2 - u + u**2),
    lambda u: log(1 + u**2),
    lambda u: Max(u, -u / 2),
    lambda u: abs(exp(u) - 1),
)
# Each rises strictly for u > 0, and is positive there.
RISING = (
    lambda u: u**2,
    lambda u: sqrt(u),
    lambda u: log(1 + u),
    lambda u: exp(u / 4),
    lambda u: u / (1 + u),
    lambda u: 3 * u + 1,
    lambda u: u + log(1 + u),
    lambda u: 2 - exp(-u),
    lambda u: sp.pi * u,
    lambda u: Min(2 * u, u + 1),
)


class Case(NamedTuple):
    """`step(*arguments)` checks a statement whose truth is known."""

    step: object
    arguments: tuple
    is_true: bool

    def run(self):
        return self.step("", *self.arguments)


def _compare(relation, left, right, domain, is_true):
    return Case(inequality, (sp.Rel(left, right, relation, evaluate=False), domain), is_true)


def _fraction(rng, low, high):
    """Return a fraction strictly between two integers."""
    denominator = rng.choice((7, 97, 1009))
    return Rational(rng.randrange(low * denominator + 1, high * denominator), denominator)


def _hair(rng):
    return Rational(rng.randint(1, 9), 10 ** rng.choice((3, 9, 13, 20, 30, 45)))


def _gap(rng):
    """Return a function, its only zero, and a length for which it is defined on either side."""
    zero, length = _fraction(rng, -3, 3), _fraction(rng, 0, 2)
    u = rng.choice((-1, 1)) * (x - zero) / (2 * length)
    return rng.choice(GAPS)(u), zero, length


def touching(rng):
    """The sides touch inside the range."""
    gap, zero, length = _gap(rng)
    ends = (zero - length * _fraction(rng, 0, 1), zero + length)
    domain = [Range(x, *ends, rng.choice(("()", "[]", "[)")))]
    relation, bound, is_true = rng.choice(
        ((">=", 0, True), (">", 0, False), (">=", _hair(rng), False), (">", -_hair(rng), True))
    )
    return _compare(relation, gap, bound, domain, is_true)


def touching_at_an_end(rng):
    """The sides touch at an end, or a hair from it."""
    gap, zero, length = _gap(rng)
    hair = _hair(rng) * length
    low, opening, is_true = rng.choice(
        ((zero, "(", True), (zero, "[", False), (zero - hair, "(", False), (zero + hair, "[", True))
    )
    return _compare(">", gap, 0, [Range(x, low, zero + length, opening + ")")], is_true)


def sliver(rng):
    """A narrow dent does or does not reach below 0."""
    centre, width, is_true = _fraction(rng, 0, 1), _hair(rng), rng.random() < 0.4
    height = rng.choice(RISING)(x + 1)
    distance = (x - centre) / width
    dents = [1 / (1 + distance**2), Max(0, 1 - abs(distance))]
    if width > 1e-21:  # A narrower bell is only slow: its exponent is beyond the working precision.
        dents.append(exp(-(distance**2)))
    dent = rng.choice(dents)
    depth = 1 - _hair(rng) if is_true else 1 + _hair(rng)
    return _compare(">=", height * (1 - depth * dent), 0, [Range(x, 0, 1)], is_true)


def monotone(rng):
    """A rising function is compared with nearly its value at the low end."""
    outer, inner = rng.choice(RISING), rng.choice(RISING[:-1])
    low, hair = _fraction(rng, 0, 3), _hair(rng) * rng.choice((-1, 1))
    domain = [Range(x, low, rng.choice((low + 1, low + 100, sp.oo)), rng.choice(("()", "[)")))]
    with mpmath.workdps(150):
        least = sp.lambdify(x, outer(inner(x)), "mpmath")(mpmath.mpf(low.p) / low.q)
        bound = Rational(mpmath.nstr(least, 80)) * (1 + hair)
    return _compare(">=", outer(inner(x)), bound, domain, bool(hair < 0))


def far_away(rng):
    """The statement fails only very far out, or very near an open end."""
    large, is_true = Rational(10 ** rng.choice((2, 4, 9))), rng.random() < 0.4
    t, domain = rng.choice(((x, Range(x, 1)), (1 / x, Range(x, 0, 1)), (-x, Range(x, -sp.oo, -1))))
    unbounded = rng.choice((log(t), sqrt(t), log(1 + log(t)), t / (1 + log(t))))
    bounded = rng.choice((log(t) / t, t * exp(-t), log(1 + 1 / t), t * log(1 + 1 / t)))
    return _compare("<", bounded if is_true else unbounded, large, [domain], is_true)


def two_symbols(rng):
    """The sides touch on a line, or the second range depends on the first symbol."""
    slope = _fraction(rng, 0, 1)
    gap = rng.choice(GAPS)((y - slope * x) / 2)
    if rng.random() < 0.5:
        opening = rng.choice("([")
        domain = [Range(x, 0, 1), Range(y, slope * x, 1, opening + ")")]
        return _compare(">", gap, 0, domain, opening == "(")
    relation, bound, is_true = rng.choice(
        ((">=", 0, True), (">", 0, False), (">=", _hair(rng), False))
    )
    return _compare(relation, gap, bound, [Range(x, 0, 1), Range(y, 0, 1)], is_true)


def undefined(rng):
    """A formula has no value at one point, or on a sliver, and holds elsewhere."""
    centre, hair = _fraction(rng, 0, 1), _hair(rng)
    is_true = rng.random() < 0.4
    square = (x - centre) ** 2 + (hair if is_true else rng.choice((0, -hair)))
    formula = rng.choice((1 / square**2, 5 - log(square), exp(1 / square), 1 / sqrt(square)))
    return _compare(">", formula, 0, [Range(x, 0, 1)], is_true)


def integers(rng):
    """A product is negative only between two roots, with or without an integer there."""
    k, root = sp.Symbol("k", integer=True), rng.randint(-50, 50)
    is_true = rng.random() < 0.5
    other = root + 1 + (0 if is_true else _hair(rng))
    domain = rng.choice(([], [Range(k, -100, 100)], [Range(k, root, sp.oo, "[)")]))
    return _compare(">=", (k - root) * (k - other), 0, domain, is_true)


def constant(rng):
    """Two numbers differ by a tiny part of their size. The first terms of a series say how."""
    u = _hair(rng) ** rng.choice((1, 1, 10))
    smaller, larger = rng.choice(
        (
            (log(1 + u) / u, 1),
            (1 - u / 2, log(1 + u) / u),
            (1 + u + u**2 / 2, exp(u)),
            (sqrt(1 + u, evaluate=False), 1 + u / 2),
            (Rational(1, 2), log(1 + u) / u),
            (0, sp.Float(f"1e-{rng.randint(300, 900)}")),
            (u - u**3 / 6, sp.sin(u, evaluate=False)),
        )
    )
    relation = rng.choice(("<", "<=", "!=", ">", ">=", "=="))
    return Case(exact, (smaller, relation, larger), relation in ("<", "<=", "!="))


def equation(rng):
    """An identity, or one that is off by a hair or on a sliver."""
    c, hair = _fraction(rng, 0, 2), _hair(rng)
    left, right = rng.choice(
        (
            ((x + c) ** 3, x**3 + 3 * c * x**2 + 3 * c**2 * x + c**3),
            (log(c * x * (1 + x)), log(c) + log(x) + log(1 + x)),
            (exp(c + x) * (1 + exp(-x)), exp(c) * (exp(x) + 1)),
            (abs(x + c), x + c),
        )
    )
    error = rng.choice((0, 0, hair, hair * x**2, Max(0, hair - abs(x - _fraction(rng, 0, 1)))))
    return Case(identity, (left, right + error, [Range(x, 0, 1)]), error == 0)


KINDS = (
    touching,
    touching_at_an_end,
    sliver,
    monotone,
    far_away,
    two_symbols,
    undefined,
    integers,
    constant,
    equation,
)


def generated(seeds):
    """Yield the name of a kind and a case of it, for each seed."""
    for seed in seeds:
        kind = KINDS[seed % len(KINDS)]
        yield kind.__name__, kind(random.Random(seed))
