"""Runs and studies with pairs, priors, irrational roots, oracles and policies."""

import itertools
import math
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import pbaexact as pba
from problems.textbook import Textbook
from tests.engine.solvers import dask_client
from tests.helpers import THIRD, driven, exactly, threshold

PAIR = Fraction(1, 20), Fraction(3, 10)
HISTOGRAM = ([0, Fraction(1, 4), Fraction(3, 10), 1], [1, 8, 1])
EULER = Fraction(
    "0.57721566490153286060651209008240243104215933593992359880576723488486772677766467"
)


def log10(x):
    return math.log10(x.numerator) - math.log10(x.denominator)


def with_a_budget_of_lies(root, rng):
    budget = 5

    def oracle(x):
        nonlocal budget
        lie = budget > 0 and rng.random() < 0.5
        budget -= 1 if lie else 0
        return (x >= root) != lie

    return oracle


def test_noisy_has_each_rate_of_a_pair_on_its_own_side():
    oracle = pba.noisy(lambda x: x >= 0, PAIR, rng=0)
    for x, share in [(-1, 0.05), (1, 0.7)]:
        assert np.mean([oracle(x) for _ in range(10_000)]) == pytest.approx(share, abs=0.025)
        assert oracle(np.full(10_000, x)).mean() == pytest.approx(share, abs=0.025)


@pytest.mark.parametrize("backend", ["exact", "mpmath"])
@pytest.mark.parametrize(
    "options",
    [
        {"noise": PAIR},
        {"noise": 0.2, "true_noise": PAIR[::-1]},
        {"noise": PAIR, "true_noise": 0.1, "prior": HISTOGRAM},
        {"noise": 0.1, "lo": -7, "hi": 3},
    ],
)
def test_a_simulated_variant_is_a_search_driven_by_noisy(backend, options):
    run = pba.simulate(THIRD, n=500, backend=backend, rng=2, **options)
    real = options.get("true_noise", options["noise"])
    search = pba.Search(backend=backend, **{k: v for k, v in options.items() if k != "true_noise"})
    driven(search, threshold(THIRD, real, 2), 500)
    assert (run.answers, run.x) == (search.answers, search.ask())


def test_a_log_prior_finds_a_tiny_root():
    options = {"lo": "1e-60", "hi": 1, "prior": "log", "backend": "mpmath", "rng": 0}
    assert pba.simulate("1e-50", 0.1, 100, **options).error < 1e-55
    assert pba.study("1e-50", 0.1, 100, replicates=3, **options).median[-1] < -55


@pytest.mark.parametrize("backend", ["exact", "mpmath", "mpmath:70"])
def test_the_error_is_the_distance_from_an_irrational_root(backend):
    sympy = pytest.importorskip("sympy")
    run = pba.simulate(mpmath.euler, 0.1, 350, backend=backend, rng=0)
    assert 1e-70 < run.error < 1e-40
    assert exactly(run.error) / abs(exactly(run.x) - EULER) == pytest.approx(1)
    run = pba.simulate(sympy.sqrt(2) / 2, 0.1, 350, backend=backend, rng=0)
    assert abs(exactly(run.x) ** 2 - Fraction(1, 2)) / exactly(run.error) == pytest.approx(2**0.5)
    found, expected = (
        pba.study(root, 0.1, 300, replicates=2, backend=backend, rng=0).log10_error
        for root in (mpmath.euler, EULER)
    )
    assert found == pytest.approx(expected)
    assert mpmath.mp.prec == 53


@pytest.mark.parametrize(
    "options", [{"noise": PAIR}, {"noise": 0.2, "true_noise": PAIR}, {"noise": PAIR, "lo": -5}]
)
def test_a_studys_shortcut_gives_the_errors_that_stepping_gives(options):
    fast, stepped = (
        pba.study("uniform", n=300, replicates=3, backend=backend, rng=1, **options).log10_error
        for backend in ("exact", "mpmath")
    )
    assert fast == pytest.approx(stepped, abs=1e-6)


def test_an_irrational_root_keeps_its_side_of_a_query_however_near_it_is():
    sympy = pytest.importorskip("sympy")
    half, tiny = sympy.Rational(1, 2), sympy.exp(-1000)
    assert pba.simulate(half + tiny, 0, 2).answers == [0, 1]
    assert pba.simulate(half - tiny, 0, 2).answers == [1, 0]
    assert pba.simulate(sympy.log(3) / sympy.log(9), 0, 0).error == 0


def test_a_study_under_a_pair_falls_at_the_information_of_the_median():
    result = pba.study("uniform", (0, 0.5), 1500, replicates=10, rng=0)
    # The Z-channel carries ln(5/4) at best, and H(1/4) − (ln 2)/2 with even odds.
    assert (result.capacity, result.predicted_rate) == pytest.approx(
        (math.log(1.25), 0.215762), 1e-5
    )
    assert result.rate == pytest.approx(0.2158, abs=0.02)
    assert result.label == "noise (0, 0.5), exact"


def test_a_study_with_a_policy_a_prior_and_told_noises_is_the_textbooks():
    def noise_at(x):
        return Fraction(1, 4) if abs(x - THIRD) < Fraction(1, 50) else PAIR

    def scripted(root, rng):
        calls = itertools.count()
        return lambda x: ((x >= root) != (next(calls) % 5 == 0), noise_at(x))

    book = Textbook(None, [(0, "1/4", "2/5"), ("1/4", "3/10", 16), ("3/10", 1, "1/7")])
    expected = []
    for count in range(25):
        x = book.quantile(Fraction(2, 5))
        book.tell((x >= THIRD) != (count % 5 == 0), x, noise_at(x))
        expected.append(log10(abs(book.ask() - THIRD)))
    result = pba.study(
        THIRD,
        0.1,
        25,
        replicates=2,
        prior=HISTOGRAM,
        oracle=scripted,
        policy=lambda search: search.posterior.quantile("2/5"),
    )
    assert result.log10_error == pytest.approx(np.array([expected] * 2))
    assert result.label == "noise 0.1, oracle scripted, policy given, exact"


@pytest.mark.parametrize("method", ["pba", "majority", "grid"])
def test_every_run_gets_an_oracle_of_its_own(method):
    made = []

    def recording(root, rng):
        made.append([])
        return lambda x: made[-1].append(x) or x >= root

    pba.study("uniform", 0.1, 15, replicates=3, oracle=recording, method=method, rng=0)
    assert list(map(len, made)) == [15] * 3


@pytest.mark.parametrize("method", ["pba", "majority", "grid"])
@pytest.mark.parametrize("reply", [tuple, list])
def test_a_noise_that_comes_with_every_answer_is_as_if_declared(method, reply):
    def telling(root, rng):
        return lambda x: reply((x >= root, PAIR))

    votes = 3 if method == "majority" else None
    options = {"method": method, "votes": votes, "replicates": 2, "rng": 0}
    told = pba.study(THIRD, 0.45, 20, oracle=telling, **options)
    declared = pba.study(THIRD, PAIR, 20, true_noise=0, **options)
    assert told.log10_error == pytest.approx(declared.log10_error)


def reversing_the_last_answer(search):
    if search.answers:
        search.tell(1 - search.undo())
    return search.ask()


def test_a_study_is_the_same_on_one_core_and_on_processes_threads_and_dask():
    def errors(workers):
        variants = [
            {"noise": 0.2, "n": 6000, "replicates": 20},
            {"noise": PAIR, "policy": lambda search: search.posterior.quantile(0.45)},
            {"noise": 0.1, "oracle": with_a_budget_of_lies, "prior": HISTOGRAM},
            {
                "noise": 0.1,
                "oracle": lambda root, rng: lambda x: (x >= root, rng.integers(1, 4) / 10),
            },
        ]
        shared = {"n": 20, "replicates": 3, "rng": 7, "workers": workers}
        return [pba.study("uniform", **shared | one).log10_error.tolist() for one in variants]

    expected = errors(1)
    assert errors(2) == errors(3) == expected
    with ThreadPoolExecutor(3) as threads:
        assert errors(threads) == expected
    with dask_client(n_workers=2, threads_per_worker=1) as client:
        assert errors(client.get_executor()) == expected


def test_a_generator_that_an_oracle_holds_does_not_repeat_from_run_to_run_on_workers():
    generator = random.Random(0)

    def careless(root, rng):
        return lambda x: (x >= root) != (generator.random() < 0.2)

    # Runs of this length go to the workers one at a time.
    result = pba.study(
        THIRD, 0.2, 20_000, replicates=6, oracle=careless, backend="float", workers=2
    )
    assert len({tuple(errors[:10]) for errors in result.log10_error}) == 6


@pytest.mark.parametrize(("backend", "kind"), [("float", float), ("mpmath", mpmath.mpf)])
def test_the_oracle_gets_the_backends_numbers_whatever_the_policy_gives(backend, kind):
    asked = []

    def recording(root, rng):
        return lambda x: asked.append(x) or x >= root

    pba.study(
        THIRD, 0.1, 2, replicates=1, backend=backend, oracle=recording, policy=lambda _: "1/4"
    )
    assert [(type(x), x) for x in asked] == [(kind, 0.25)] * 2


def test_an_oracle_that_cannot_take_a_fraction_is_told_what_to_write():
    with pytest.raises(TypeError, match=r"Write Decimal\(x.numerator\) / x.denominator"):
        pba.study(THIRD, 0.1, 9, oracle=lambda root, rng: lambda x: Decimal(x) > 0)


@pytest.mark.parametrize("root", ["0", "1/4", "0.2500001", "0.27", "1/2", "1"])
def test_a_study_under_a_histogram_has_the_errors_that_stepping_gives(root):
    prior = ([0, "1/4", "3/10", "1/2", 1], [1, 10**6, 1, "1e-9"])
    options = {"prior": prior, "replicates": 2, "rng": 4}
    stepped = pba.study(root, 0.2, 150, true_noise=lambda x, root: 0.2, **options)
    assert pba.study(root, 0.2, 150, **options).log10_error == pytest.approx(stepped.log10_error)


@pytest.mark.parametrize("root", ["0.01", "1", "42", "100"])
def test_a_run_under_a_log_prior_is_a_search_driven_by_noisy(root):
    options = {"lo": "0.01", "hi": 100, "prior": "log", "backend": "mpmath"}
    run = pba.simulate(root, 0.1, 200, rng=2, **options)
    search = driven(pba.Search(noise=0.1, **options), threshold(Fraction(root), 0.1, 2), 200)
    assert (run.answers, run.x) == (search.answers, search.ask())


def test_expected_error_under_a_pair_is_the_textbooks_sum():
    total = 0
    for answers in itertools.product((0, 1), repeat=5):
        book, chance = Textbook(PAIR), 1
        for answer in answers:
            truth = book.ask() >= THIRD
            wrong = Fraction(1, 4) if truth else Fraction(1, 7)
            chance *= 1 - wrong if answer == truth else wrong
            book.tell(answer)
        total += chance * abs(book.ask() - THIRD)
    assert pba.expected_error(THIRD, PAIR, 5, true_noise=("1/7", "1/4")) == total


@pytest.mark.parametrize("true_noise", [0, 0.01, 0.05, 0.2, 0.4])
def test_the_estimate_at_another_true_noise_agrees_with_enumeration(true_noise):
    estimate = pba.estimate_error(THIRD, 0.1, 12, true_noise=true_noise, replicates=4000, rng=0)
    exact = pba.expected_error(THIRD, 0.1, 12, true_noise=true_noise)
    assert estimate.standard_error < estimate.mean / 10
    assert abs(estimate.mean - exact) <= 5 * estimate.standard_error + exact / 10**9


@pytest.mark.parametrize("true_noise", [0.01, 0.05, 0.2])
def test_a_long_runs_mean_error_falls_at_chernoffs_rate_for_the_true_noise(true_noise):
    s = np.linspace(0, 1, 1001)
    rate = -np.log((1 - true_noise) * 1.8**-s + true_noise * 0.2**-s).min()
    estimate = pba.estimate_error(THIRD, 0.1, 1000, true_noise=true_noise, replicates=200, rng=0)
    assert estimate.standard_error < estimate.mean / 3
    assert -log10(estimate.mean) * math.log(10) / 1000 == pytest.approx(rate, abs=0.012)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pba.study(THIRD, 0.1, 9, oracle=lambda root, rng: True), "one run's oracle"),
        (lambda: pba.study(THIRD, 0.1, 9, oracle=lambda x: True), r"take \(root, rng\)"),
        (lambda: pba.study(THIRD, lambda x, root: 0.1, 9), r"returns \(answer, noise\)"),
        (lambda: pba.study(THIRD, 0.1, 9, oracle=print, true_noise=0.1), "not both"),
        (lambda: pba.study(THIRD, 0.1, 9, policy=lambda search: 7), "at=7 is outside"),
        (lambda: pba.study(THIRD, 0.1, 9, policy=lambda search: None), "policy's query=None"),
        (lambda: pba.study(THIRD, 0.1, 9, policy=lambda search: search.tell(1)), "changed the"),
        (lambda: pba.study(THIRD, 0.1, 9, policy=reversing_the_last_answer), "changed the"),
        (lambda: pba.error_bound(PAIR), "error_bound takes one noise and no pair"),
        (lambda: pba.study(THIRD, 0.1, 9, policy=print, method="grid"), "own queries"),
        (lambda: pba.study(THIRD, 0.1, 9, prior=HISTOGRAM, method="grid"), "takes no prior"),
        (lambda: pba.simulate(mpmath.pi, 0.1, 9), "must lie between 0 and 1"),
        (lambda: pba.expected_error(mpmath.euler, 0.1, 3), "no exact value"),
        (lambda: pba.estimate_error(THIRD, PAIR, 9), "no pair"),
        (lambda: pba.dynamics(pba.Search.replay([1], noise=0.1, at=[0.2]), 0.3, 0.4), "median"),
    ],
)
def test_bad_variants_are_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
