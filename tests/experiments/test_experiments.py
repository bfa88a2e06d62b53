import math
import multiprocessing.connection
import os
import signal
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import pbaexact as pba
from pbaexact._exact.rule import answer_weights
from pbaexact._experiments.error_curves import log_errors
from pbaexact._numbers.rational import Rational
from problems.textbook import Textbook
from tests.helpers import BACKENDS, THIRD, driven, exactly, threshold

HALF = Fraction(1, 2)
ROOTS = [THIRD, Fraction(0), Fraction(1), HALF, Fraction(5, 18), HALF + Fraction(1, 10**40)]


def ln(x):
    return math.log(x.numerator) - math.log(x.denominator) if x else -math.inf


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
@pytest.mark.parametrize("root", ROOTS, ids=float)
@pytest.mark.parametrize(("noise", "true_noise"), [(0.1, 0.1), (0.4, 0.4), (0.1, 0.5), (0, 0.01)])
def test_simulate_is_a_search_driven_by_noisy(backend, root, noise, true_noise):
    n = 900 if backend in ("exact", "mpmath") else 45
    run = pba.simulate(root, noise, n, true_noise=true_noise, backend=backend, rng=5)
    search = driven(pba.Search(noise=noise, backend=backend), threshold(root, true_noise, 5), n)
    assert (run.answers, run.x) == (search.answers, search.ask())
    assert abs(exactly(run.error) - abs(exactly(run.x) - root)) <= exactly(run.error) / 10**15 + (
        Fraction(1, 10**16) if backend == "float" else 0
    )


@pytest.mark.parametrize("spare_bits", [64, 0, -20])
def test_simulate_is_right_however_far_the_last_median_strays(spare_bits, monkeypatch):
    monkeypatch.setattr("pbaexact._exact.chain._SPARE_BITS", spare_bits)
    for seed in range(20):
        run = pba.simulate(Fraction(seed, 19), 0.2, 400, rng=seed)
        search = driven(pba.Search(noise=0.2), threshold(Fraction(seed, 19), 0.2, seed), 400)
        assert (run.answers, run.x) == (search.answers, search.ask())


def test_a_long_run_gains_digits_at_capacity():
    run = pba.simulate(THIRD, 0.1, 200_000, rng=0)
    assert -ln(run.error) / 200_000 == pytest.approx(0.3681, abs=0.008)
    assert run.search.posterior.cdf(run.x) == HALF


def test_noisy_lies_as_often_as_asked():
    oracle = pba.noisy(lambda x: True, 0.3, rng=0)
    assert sum(not oracle(0) for _ in range(20_000)) == pytest.approx(6000, abs=330)


@pytest.mark.parametrize("root", ROOTS, ids=float)
@pytest.mark.parametrize(
    ("noise", "true_noise"), [(0.1, 0.1), (0.4, 0.4), (0.1, 0.4), (1e-6, 0.05)]
)
def test_error_curves_are_the_errors_of_the_exact_queries(root, noise, true_noise):
    search, expected = pba.Search(noise=noise), []
    lies = (np.random.default_rng(1).random(600) < true_noise).tobytes()
    for lie in lies:
        expected.append(ln(abs(search.ask() - root)))
        search.tell((search.ask() >= root) != lie)
    found, _ = log_errors(
        [(Rational(root), lies)] * 2, answer_weights(search.noise), np.arange(600)
    )
    assert found[1] == pytest.approx(expected, abs=1e-7)


def test_a_study_records_a_thousand_steps_and_falls_at_capacity():
    result = pba.study(THIRD, 0.2, 10_000, rng=0)
    assert result.steps.tolist() == list(range(10, 10_001, 10))
    assert result.log10_error.shape == (20, 1000)
    assert result.capacity == pytest.approx(0.1927, abs=1e-4)
    assert result.rate == pytest.approx(0.1927, abs=0.01)
    low, high = result.band()
    assert low[-1] < result.median[-1] < high[-1] <= result.mean[-1] < -700


def test_the_mean_of_many_replicates_is_the_exact_mean():
    result = pba.study(THIRD, 0.3, 8, replicates=20_000, rng=0)
    assert 10 ** result.mean[-1] == pytest.approx(0.0952460252801424, rel=0.04)


def test_floats_flatten_where_exact_and_mpmath_go_on():
    exact, growing, floats = (
        pba.study(THIRD, 0.1, 500, backend=name, rng=0) for name in ("exact", "mpmath", "float")
    )
    assert growing.log10_error == pytest.approx(exact.log10_error, abs=1e-6)
    assert floats.log10_error[:, :20] == pytest.approx(exact.log10_error[:, :20], abs=1e-6)
    assert exact.median[-1] < -70 < -17 < floats.median[-1] < -15


@pytest.mark.parametrize(
    ("true_noise", "rate"), [(0, 0.5878), (0.05, 0.4779), (0.2, 0.1483), (0.3, 0)]
)
def test_the_rate_follows_the_true_noise_down_to_the_threshold(true_noise, rate):
    result = pba.study("uniform", 0.1, 4000, true_noise=true_noise, rng=0)
    assert result.breakdown_noise == pytest.approx(0.2675, abs=1e-4)
    assert result.predicted_rate == pytest.approx(rate, abs=1e-4)
    assert result.rate == pytest.approx(rate, abs=0.025)


@pytest.mark.parametrize(
    "options",
    [{}, {"backend": "float"}, {"method": "majority"}, {"method": "grid"}, {"workers": 2}],
    ids=str,
)
def test_a_constant_function_as_the_true_noise_is_that_number(options):
    fixed, varying = (
        pba.study("uniform", 0.1, 150, replicates=4, true_noise=chance, rng=3, **options)
        for chance in (0.15, lambda query, root: 0.15)
    )
    assert varying.log10_error == pytest.approx(fixed.log10_error, abs=1e-7)
    assert math.isnan(varying.predicted_rate)


def test_a_true_noise_by_side_lies_on_that_side_alone():
    run = pba.simulate(THIRD, 0.2, 3000, true_noise=lambda x, root: 0.25 * (x < root), rng=0)
    told = list(zip(run.search.queries, run.answers, strict=True))
    assert all(answer for x, answer in told if x >= THIRD)
    below = [answer for x, answer in told if x < THIRD]
    assert np.mean(below) == pytest.approx(0.25, abs=5 * math.sqrt(3 / 16 / len(below)))


def test_noise_that_rises_near_the_root_slows_the_search_there():
    def rising(x, root):
        return 0.2 if abs(x - root) < Fraction(1, 10**100) else 0.05

    result = pba.study(THIRD, 0.1, 1500, replicates=10, true_noise=rising, rng=0)
    slopes = np.diff(result.median[[0, 199, 299, 749]]) / [398, 200, 900] * -math.log(10)
    assert slopes[[0, 2]] == pytest.approx([0.4779, 0.1483], abs=0.06)
    assert result.label == "noise 0.1, truly rising, exact"


def test_uniform_roots_differ_and_are_never_exhausted():
    result = pba.study("uniform", 0, 2000, replicates=50, rng=0)
    assert len(set(result.log10_error[:, -1])) == 50
    assert result.median[-1] == pytest.approx(-2002 * math.log10(2), abs=0.6)
    assert np.isfinite(result.log10_error).all()


def test_majority_votes_halve_once_in_each_round():
    result = pba.study(THIRD, 0.1, 700, true_noise=0, method="majority", votes=7)
    assert result.median[-1] == pytest.approx(math.log10(2.0**-100 / 6))
    assert 0.04 < pba.study(THIRD, 0.1, 2000, method="majority", rng=0).rate < 0.1


def test_the_grid_algorithm_stalls_at_the_middle_of_the_roots_cell():
    result = pba.study(THIRD, 0.1, 500, method="grid", cells=100, rng=0)
    assert 10 ** result.log10_error[:, -1] == pytest.approx(0.335 - 1 / 3)


def test_a_dead_worker_is_a_clear_error():
    before = set(multiprocessing.active_children())
    with pytest.raises(RuntimeError, match="a worker died"):
        pba.study(THIRD, 0.1, 9, oracle=lambda root, rng: os._exit(1), workers=2)
    assert set(multiprocessing.active_children()) <= before


def test_an_interrupt_stops_every_worker():
    script = """
import multiprocessing, threading, time, pbaexact as pba
def report():
    while len(multiprocessing.active_children()) < 2:
        time.sleep(0.05)
    time.sleep(0.3)
    print(*(child.pid for child in multiprocessing.active_children()), flush=True)
threading.Thread(target=report, daemon=True).start()
pba.study("1/3", 0.45, 10**6, backend="mpmath", workers=2)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            workers = list(map(int, process.stdout.readline().split()))
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert len(workers) == 2
    for pid in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.mark.parametrize(
    ("noise", "n", "expected"),
    [
        (0.1, 0, Fraction(1, 6)),
        (0.1, 4, Fraction(3986593, 65610000)),
        (0.3, 4, Fraction(2977873, 24010000)),
        (0.1, 16, pytest.approx(0.00617886794950039, rel=1e-14)),
        (0.3, 12, pytest.approx(0.0838082005372385, rel=1e-14)),
        (0, 20, Fraction(1, 6 * 2**20)),
    ],
)
def test_expected_error_matches_an_independent_enumeration(noise, n, expected):
    assert pba.expected_error(THIRD, noise, n) == expected


def test_importance_sampling_agrees_with_enumeration():
    estimate = pba.estimate_error(THIRD, 0.1, 18, replicates=20_000, rng=0)
    assert estimate.standard_error < estimate.mean / 50
    assert abs(estimate.mean - 0.00411210487660693) < 5 * estimate.standard_error


def test_the_mean_error_falls_at_about_chernoffs_rate_and_obeys_the_proved_bound():
    estimate, bound = (
        pba.estimate_error(THIRD, 0.1, 3000, replicates=400, rng=0),
        pba.error_bound(0.1),
    )
    assert estimate.standard_error < estimate.mean / 3
    assert -ln(estimate.mean) / 3000 == pytest.approx(0.1124, abs=0.005)
    assert ln(estimate.mean) < math.log(bound.prefactor) - bound.rate * 3000


@pytest.mark.parametrize("backend", ["exact", "float"])
@pytest.mark.parametrize(
    ("root", "delta"), [(2, 3), (Fraction(5, 2), 3), (1, Fraction(5, 2)), (2, 2.001)]
)
def test_dynamics_are_the_papers_definitions(root, delta, backend):
    delta = Fraction(str(delta))
    search = driven(pba.Search(1, 4, noise=0.2, backend=backend), threshold(root, 0.2), 60)
    book, masses, queries = Textbook(Fraction(1, 5), [(1, 4, THIRD)]), [], []
    for answer in [*search.answers, 0]:
        masses.append((book.cdf(root), book.cdf(delta) - book.cdf(root), 1 - book.cdf(delta)))
        queries.append(book.ask())
        book.tell(answer)
    found = pba.dynamics(search, root, delta)
    assert found.masses == masses
    assert (found.masses[17], found.masses[-2:]) == (masses[17], masses[-2:])
    assert found.ratio == [a3 / a2 for _, a2, a3 in masses]
    intervals = [(x > root) + (x >= delta) for x in queries[:-1]]
    assert found.counts == tuple(map(intervals.count, range(3)))
    signs = [a1 >= HALF for a1, _, _ in masses]
    assert found.crossings == tuple(t for t in range(1, 61) if signs[t] != signs[t - 1])
    assert len(found.crossings) == found.T


def test_dynamics_take_a_bisection_only_if_its_queries_were_the_papers():
    search = pba.bisect(threshold(THIRD, 0.1), noise=0.1, backend="exact").search
    twin = pba.Search.replay(search.engine.answers, noise=0.1)
    assert len(twin.answers) > 40
    assert pba.dynamics(search, THIRD, HALF).masses == pba.dynamics(twin, THIRD, HALF).masses
    with pytest.raises(ValueError, match="backend='auto'"):
        pba.dynamics(pba.bisect(threshold(THIRD, 0.1), noise=0.1).search, THIRD, HALF)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pba.expected_error(THIRD, 0.1, 25), "n=25 is past the limit of 24"),
        (lambda: pba.study("normal", 0.1, 10), "root="),
        (lambda: pba.study(THIRD, 0.1, 10, replicates=0), "replicates=0"),
        (lambda: pba.study(THIRD, 0.1, 10, true_noise=0.7), "true_noise=0.7"),
        (lambda: pba.study(THIRD, 0.1, 10, true_noise=lambda x, r: r - x), "true_noise gave -1/6"),
        (lambda: pba.study(THIRD, 0.1, 10, true_noise=lambda x, r: None), "true_noise gave None"),
        (lambda: pba.dynamics([1, 0], 0.3, 0.4), "not a Search"),
        (lambda: pba.study(THIRD, 0.1, 10, workers="2"), "workers="),
        (lambda: pba.study(THIRD, 0.1, 10, method="majority", votes=4), "odd"),
        (lambda: pba.dynamics(pba.Search(noise=0.1), 0.5, 0.4), "root < delta"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
