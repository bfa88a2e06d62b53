"""The provers, on statements whose truth is known from elsewhere."""

import flint
import mpmath
import pytest
import sympy as sp
from sympy import E, Max, Min, Rational, exp, log, oo, pi, sqrt

from pbaexact.verification import (
    Range,
    cites,
    claim,
    counterexample,
    exact,
    identity,
    inequality,
    named,
    twin,
)
from pbaexact.verification.provers import audit, counterexamples, decide, regions, smt
from pbaexact.verification.provers.decide import Outcome
from pbaexact.verification.provers.positivity import Prover
from problems.inequalities import DEVELOPMENT, HELD_OUT
from problems.statements import generated

TRUE, FALSE, UNKNOWN = Outcome.TRUE, Outcome.FALSE, Outcome.UNKNOWN
x, y = sp.symbols("x y", real=True)
k = sp.Symbol("k", integer=True)
z = sp.Symbol("z", positive=True)
HALF, TINY = Rational(1, 2), Rational(1, 10**20)
OPEN, CLOSED, POSITIVE = [Range(x, 0, 1)], [Range(x, 0, 1, "[]")], [Range(x, 0)]
SQUARE = [*OPEN, Range(y, 0, 1)]
ENTROPY = -x * log(x) - (1 - x) * log(1 - x)
DIVERGENCE = x * log(x / y) + (1 - x) * log((1 - x) / (1 - y))

TRUE_STATEMENTS = [
    (x * (1 - x) > 0, OPEN),
    (x * (1 - x) >= 0, CLOSED),
    (y < x, [*OPEN, Range(y, 0, x)]),
    (sqrt(x) >= x, CLOSED),
    (x ** Rational(1, 3) <= 1, OPEN),
    (x ** (1 / 4) <= 1 + (x - 1) / 4, POSITIVE),
    (x**1.1 > x, [Range(x, 1)]),
    (Min(x, 1 - x) <= 1 / 2, []),
    (k * (k - 1) >= 0, []),
    (2**k >= k**2, [Range(k, 3)]),
    (log(z) < z, []),
    (log(x) < x - 1, OPEN),
    (log(1 + x) >= x * log(2), CLOSED),
    (x * log(x) >= -37 / 100, OPEN),
    (x * log(x) >= -1 / E, POSITIVE),
    (exp(x) >= 1 + x, [Range(x, -oo, pi)]),
    (log(x) <= 1, [Range(x, 0, E, "(]")]),
    (Max(exp(x), 2 - x) >= 1.5, []),
    (Max(x, y) < log(exp(x) + exp(y)), []),
    (Max(*(exp(Rational(j, 9)) * (1 + x - Rational(j, 9)) for j in range(9))) < exp(x) + 1, CLOSED),
    (sp.Or(exp(x) > 2, x < 1), []),
    (sp.Implies(x > 1, log(x) > 0), POSITIVE),
    (sp.tanh(x) <= x, POSITIVE),
    ((1 - x) * (2 * (1 - x)) ** -y + x * (2 * x) ** -y < 1, [Range(x, 0, HALF), Range(y, 0, 1)]),
]
FALSE_STATEMENTS = [
    (x * (1 - x) > 0, CLOSED),
    ((3 * x - 1) ** 2 > 0, OPEN),
    ((3 * x - 1) ** 2 > TINY**2, OPEN),
    (y < x, [*OPEN, Range(y, 0, x, "(]")]),
    (sqrt(x) <= x, CLOSED),
    (sp.Ne(x**2, 2), POSITIVE),
    (k * (k - 2) >= 0, []),
    (log(1 + x) <= x / 2, [Range(x, 0, 1e-13)]),
    (log(x) < x - 1, [Range(x, 0, 1, "(]")]),
    (log(x / 3) < x / 3 - 1, [Range(x, 0, 7)]),
    (log(x / 3) <= x / 3 - 1 - TINY, [Range(x, 0, 7)]),
    (log(x) > -100, OPEN),
    (log(x) < 100, POSITIVE),
    (log(x) < 1, [Range(x, 0, E, "(]")]),
    (x * log(x) >= -0.3678, OPEN),
    (log(2) > ENTROPY, [Range(x, 0, 0.7)]),
    (2.01 * (x - y) ** 2 <= DIVERGENCE, SQUARE),
    (sp.And(log(x) < 0, x < 0.5), OPEN),
    (sp.Or(exp(x) > 2, x < 0.69), []),
    (Max(exp(x), 2 - x) >= 1.56, []),
    ((1 + 1 / x) ** x < 2.718, POSITIVE),
    (x * exp(-x) > TINY, [Range(x, 1)]),
    (log(1 + exp(x)) > x + TINY, POSITIVE),
]


@pytest.mark.parametrize(("statement", "domain"), TRUE_STATEMENTS, ids=str)
def test_a_true_inequality_is_proved(statement, domain):
    assert inequality("", statement, domain).outcome is TRUE


@pytest.mark.parametrize(("statement", "domain"), FALSE_STATEMENTS, ids=str)
def test_a_false_inequality_is_refuted(statement, domain):
    assert inequality("", statement, domain).outcome is FALSE


@pytest.mark.parametrize(
    "name",
    [
        "the tangent of exp",
        "Bernoulli, r ≥ 1",
        "Pinsker",
        "entropy is above a parabola",
        "entropy is above a tent",
        "compound interest",
        "Fenchel for exp",
        "softplus",
        "Fan's inequality",
        "Topsøe's lower bound",
        "Bernstein's moment bound",
        "no success in n trials",
    ],
)
def test_a_standard_inequality_is_proved(name):
    assert inequality("", *(DEVELOPMENT | HELD_OUT)[name]).outcome is TRUE


def test_no_generated_statement_gets_the_wrong_outcome():
    outcomes = []
    for kind, case in generated(range(60)):
        step = case.run()
        assert step.outcome in (TRUE if case.is_true else FALSE, UNKNOWN), (kind, case)
        assert "independent check" not in step.reason, (kind, case)
        outcomes.append(step.outcome)
    assert outcomes.count(UNKNOWN) < 12


@pytest.mark.parametrize(("statement", "domain"), FALSE_STATEMENTS[7:], ids=str)
def test_the_rules_prove_nothing_false_even_if_no_counterexample_stops_them(
    statement, domain, monkeypatch
):
    monkeypatch.setattr(Prover, "_failing_point", lambda *_: None)
    monkeypatch.setattr("pbaexact.verification.provers.positivity._MOST_GOALS", 40)
    with pytest.raises(regions.UndecidedError):
        regions.prove(statement.replace(lambda t: t.is_Float, Rational), whole(domain), [])


def whole(domain):
    return tuple(domain) or (Range(x, -oo),)


@pytest.mark.parametrize(
    ("statement", "domain", "reason"),
    [
        (1 / x >= 1, CLOSED, "it is undefined at x = 0"),
        (log(x) <= 0, CLOSED, "it is undefined at x = 0"),
        (sqrt(2 * x - 1) <= 1, CLOSED, "it is undefined at x = 0"),
        (1 / (7 * x - 3) ** 2 > 0, OPEN, "undefined on part of its domain"),
        (exp(1 / (7 * x - 3) ** 2) > 1, OPEN, "it divides by 0"),
        (sp.Or(x > -1, log(x - 2) < 0), OPEN, "it is undefined at"),
        (y > 0, [Range(x, -1, 1), Range(y, sqrt(x), 2)], "the end of a range, is undefined"),
        (sp.Implies(x > 2, x < 0), OPEN, "no point was found that meets the assumptions"),
        (log(1 + x) >= sp.Piecewise((1, abs(x - 0.45) < 0.04), (0, True)), OPEN, "beyond the"),
        (sp.floor(x) <= y, OPEN, "floor(x) is beyond the provers"),
        (sp.sin(x) <= x, OPEN, "sin(x) is beyond the provers"),
        (sp.Derivative(x**2, x) < 3, OPEN, "evaluate it first, with .doit()"),
        (x < oo * y, OPEN, "beyond the provers"),
        (x < 2, [Range(x, 0, sp.sin(1))], "sin(1) is beyond the provers"),
        (log(1 + TINY) / TINY < HALF, OPEN, "SymPy replaced the statement by"),
        (sum(sp.symbols("v:97", real=True)) > 0, [], "more than 96 symbols"),
        (2**k >= k + 1, [Range(k, -1)], "no counterexample was found"),
    ],
    ids=str,
)
def test_an_undecided_inequality_fails_and_says_why(statement, domain, reason):
    step = inequality("", statement, domain)
    assert (step.outcome, step.failed, twin(step).failed) == (UNKNOWN, True, True)
    assert reason in step.reason


@pytest.mark.parametrize(
    ("statement", "domain", "message"),
    [
        (x > 2, Range(x, 5, 3), "no point has"),
        (x > 2, Range(x, 1, 1, "[)"), "no point has"),
        (k > 2, Range(k, 0, 1), "no point has"),
        (x > 2, (Range(x, 0, y), Range(y, 0, 1)), "after those of its ends"),
        (x > 2, Range(sp.Symbol("x"), 3, 4), "two different symbols are called x"),
        (x <= sp.Dummy("x"), OPEN, "two different symbols are called x"),
        (abs(z) <= z, Range(z, -1, 1), "SymPy simplifies as if z > 0"),
        (1 / z > 0, Range(z, 0, 1, "[]"), "SymPy simplifies as if z > 0"),
        (sp.Symbol("n", even=True) > 1, (), "n has even=True"),
        (sp.Symbol("n", irrational=True) > 1, (), "irrational=True"),
    ],
    ids=str,
)
def test_a_domain_or_a_symbol_that_would_mislead_is_refused(statement, domain, message):
    with pytest.raises(ValueError, match=message):
        inequality("", statement, domain)


@pytest.mark.parametrize(
    ("left", "relation", "right", "outcome"),
    [
        (log(1 + TINY) / TINY, "<", HALF, FALSE),
        (log(1 + TINY**20) / TINY**20, "<", 1, TRUE),
        (sp.Float("1e-400"), "<=", 0, FALSE),
        (sp.Float("0.1000000000000000000001", 30), ">", 0.1, TRUE),
        (log(6), "==", log(2) + log(3), TRUE),
        (sqrt(3 + 2 * sqrt(2)), ">", 1 + sqrt(2), FALSE),
        (exp(pi * sqrt(163)), "==", 640320**3 + 744, FALSE),
        (sp.sin(1) ** 2 + sp.cos(1) ** 2, "==", 1, TRUE),
        (1 / (log(6) - log(2) - log(3)), ">", 0, UNKNOWN),
        (sqrt(-2), "!=", 0, UNKNOWN),
    ],
    ids=str,
)
def test_two_numbers_are_compared_rigorously(left, relation, right, outcome):
    assert exact("", left, relation, right).outcome is outcome


@pytest.mark.parametrize(
    ("left", "right", "domain", "outcome"),
    [
        (log(x - x**2), log(x) + log(1 - x), OPEN, TRUE),
        (log((2 * x - 1) ** 2), 2 * log(2 * x - 1), OPEN, UNKNOWN),
        (sqrt(x**2), x, [], FALSE),
        (x**y * x, x ** (y + 1), POSITIVE, TRUE),
        (sp.sin(x) ** 2, 1 - sp.cos(x) ** 2, [], TRUE),
        (sp.binomial(k, 2), k * (k - 1) / 2, [Range(k, 2)], TRUE),
        (sp.factorial(k), k * sp.factorial(k - 1), [Range(k, 2)], TRUE),
        (x + log(1 + TINY), x, [], FALSE),
        (Max(x, TINY), x, OPEN, FALSE),
    ],
    ids=str,
)
def test_an_identity_holds_wherever_its_sides_are_defined(left, right, domain, outcome):
    assert identity("", left, right, domain).outcome is outcome


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cites("C1"), "names no claim"),
        (lambda: inequality(x < 1, OPEN), "text=x < 1 must be a string"),
        (lambda: identity(x + x, 2 * x, OPEN), "must be a string"),
        (lambda: claim("X", "Lemma 1", x < 1), "statement=x < 1 must be a string"),
        (lambda: inequality("", [x < 1, x > 0], OPEN), "join several statements with And"),
        (lambda: inequality("", x < 1, sp.Interval(0, 1)), r"Range\(symbol, low, high\)"),
        (lambda: exact("", mpmath.pi, "<=", 3.141592653589793), "would be rounded"),
        (lambda: exact("", 1, "=", 1), "relation='=' must be one of ==, "),
    ],
)
def test_a_call_of_the_wrong_shape_is_refused_with_the_right_one(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_refuted_identity_names_a_point_where_both_sides_are_defined():
    assert identity("", log(-1 - x), x, Range(x, -3, 3)).reason.startswith(
        "the sides differ at x = -"
    )


def test_the_precision_of_the_users_own_libraries_is_left_alone():
    before = (flint.ctx.prec, mpmath.mp.prec, mpmath.iv.prec)
    assert not inequality("", exp(x) >= 1 + x).failed
    assert (flint.ctx.prec, mpmath.mp.prec, mpmath.iv.prec) == before


def test_true_twins_and_false_counterexamples_fail():
    assert twin(identity("", (x + 1) ** 2, x**2 + 2 * x + 1)).failed
    assert counterexample("", 1, "<", 2).failed
    assert not counterexample("", 2, "<", 1).failed


def test_a_named_formula_is_differentiated_and_substituted_as_its_meaning():
    rest = named("w", 1 - x)
    assert not identity("", (x * rest**2).diff(x), (1 - x) * (1 - 3 * x)).failed
    assert not identity("", (x * rest).subs(x, y), y - y**2).failed
    assert inequality("", x * rest < Rational(1, 4), OPEN).reason == "it fails at x = 1/2"


def test_the_independent_check_stops_a_wrong_proof_and_a_wrong_counterexample(monkeypatch):
    monkeypatch.setattr(counterexamples, "at_a_sample", lambda *_: None)
    monkeypatch.setattr(regions, "prove", lambda *_: frozenset())
    steps = [inequality("", exp(x) <= 1 + x, OPEN)]
    for point in ({x: HALF}, {x: sp.Integer(-5)}):
        monkeypatch.setattr(counterexamples, "at_a_sample", lambda *_, point=point: point)
        steps.append(inequality("", exp(x) >= 1, OPEN))
    for step in steps:
        assert step.outcome is UNKNOWN
        assert "an independent check disagrees" in step.reason


def test_the_independent_check_imports_no_prover():
    modules = {value.__name__ for value in vars(audit).values() if type(value) is type(audit)}
    assert modules == {"math", "mpmath", "random"}


def test_a_timeout_of_z3_proves_and_refutes_nothing(monkeypatch):
    monkeypatch.setattr(smt.z3.Solver, "check", lambda _: smt.z3.unknown)
    step = inequality("", k * (k - 1) >= 0)
    assert (step.outcome, step.reason[:10]) == (UNKNOWN, "z3 gave up")


def test_a_sign_certificate_equals_the_difference_of_the_sides():
    domain = [*OPEN, Range(y, x, 2, "[]")]
    step = inequality("", x * y / (3 - y) < y + x, domain)
    (certificate,) = step.certificates
    assert sp.cancel(certificate().doit() - (y + x - x * y / (3 - y))) == 0
    assert decide.certify(x * y / (3 - y) < y - x, tuple(domain)) is None
