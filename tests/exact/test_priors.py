import math
from fractions import Fraction

import numpy as np
import pytest

import pbaexact as pba
from problems.textbook import Textbook
from tests.helpers import BACKENDS, Recorded, exactly, threshold

stats = pytest.importorskip("scipy.stats")
HISTOGRAM = ([0, 1, "3/2", 10], [6, 3, 1])
ANSWERS = [0, 0, 1, 0, 1, 1, 0, 1, 0, 0, 1, 1]


def two_uniforms(start, stop):
    return stats.Mixture([stats.Uniform(a=1, b=start), stats.Uniform(a=stop, b=2)])


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_a_histogram_prior_gives_the_textbooks_posterior(backend):
    pieces = [(0, 1, "6/10"), (1, "3/2", "6/10"), ("3/2", 10, "1/85")]
    book = Textbook(Fraction(1, 5), pieces)
    book.queries(ANSWERS)
    posterior = pba.Search.replay(
        ANSWERS, 0, 10, noise=0.2, prior=HISTOGRAM, backend=backend
    ).posterior
    found = [posterior.median(), posterior.mean(), posterior.cdf(2), posterior.pdf(2)]
    expected = [book.query, book.mean(), book.cdf(2), book.pdf(2)]
    found += [number for piece in posterior.pieces() for number in piece]
    expected += [number for piece in book.pieces for number in piece]
    assert list(map(exactly, found)) == (
        expected if backend == "exact" else pytest.approx(expected)
    )


@pytest.mark.parametrize("backend", BACKENDS[1:], ids=str)
def test_a_log_prior_bisects_the_exponent(backend):
    search = pba.Search.replay(ANSWERS, "1e-10", "1e10", noise=0.2, prior="log", backend=backend)
    exponent = Textbook(Fraction(1, 5), [(-10, 10, Fraction(1, 20))])
    assert float(search.ask()) == pytest.approx(10 ** float(exponent.queries(ANSWERS)[-1]), 1e-12)
    assert float(search.posterior.cdf(1000)) == pytest.approx(exponent.cdf(3))
    assert float(search.posterior.pdf(1000)) == pytest.approx(exponent.pdf(3) / 1000 / math.log(10))
    mean = sum(f * (10 ** float(b) - 10 ** float(a)) for a, b, f in exponent.pieces) / math.log(10)
    assert float(search.posterior.mean()) == pytest.approx(mean)


@pytest.mark.parametrize(("lo", "hi"), [(-1, 3), (9, 12)])
def test_a_scipy_prior_is_cut_to_the_range(lo, hi):
    search = pba.Search(lo, hi, noise=0.2, prior=stats.norm(), backend="float")
    cut = stats.truncnorm(lo, hi)
    assert search.posterior.mean() == pytest.approx(cut.mean())
    search.tell(1)
    assert search.ask() == pytest.approx(cut.ppf(5 / 16))
    assert search.posterior.pdf(lo) == pytest.approx(1.6 * cut.pdf(lo))


@pytest.mark.parametrize(
    ("prior", "lo", "hi"),
    [
        (stats.uniform(0.1, 0.7), 0.1, 0.8),  # whose support ends at 0.7999999999999999
        (stats.beta(0.5, 0.5), 0, 1),
        (stats.dweibull(3), -1, 1),  # whose density is 0 at one point
        (stats.norm(0, 0.001), -50, 50),
        (stats.Normal(), -3, 3),
        (two_uniforms(1.5, 1.5), 1, 2),
    ],
)
def test_a_scipy_prior_that_covers_the_range_is_taken(prior, lo, hi):
    search = pba.Search(lo, hi, noise=0.1, prior=prior, backend="float")
    assert search.ask() == pytest.approx((lo + hi) / 2, abs=1e-4)


@pytest.mark.parametrize("root", [3e-25, 7.0, 2e28])
def test_under_a_log_prior_the_default_tolerance_is_relative(root):
    result = pba.bisect(threshold(root, 0.1), 1e-30, 1e30, noise=0.1, prior="log")
    assert result.success
    assert result.x == pytest.approx(root, rel=1e-12, abs=0)
    assert result.nfev < 200


def test_a_good_prior_saves_calls():
    def calls(prior):
        runs = [
            pba.bisect(threshold(1.2013, 0.1, seed), 0, 1000, noise=0.1, xtol=1e-4, prior=prior)
            for seed in range(30)
        ]
        return np.mean([run.nfev for run in runs if abs(run.x - 1.2013) <= 1e-4])

    most = calls(None) - 15
    assert calls(stats.norm(1.2, 0.01)) < most
    assert calls(([0, 1.19, 1.21, 1000], [1, 98, 1])) < most


def test_a_prior_that_all_but_rules_the_root_out_is_outweighed():
    result = pba.bisect(threshold(0.7, 0.1), noise=0.1, prior=([0, 0.5, 1], [1, 1e-25]))
    assert result.success
    assert result.x == pytest.approx(0.7, abs=1e-12)


def test_a_decreasing_oracle_gives_the_mirror_answers():
    search = pba.Search.replay([0, 0], noise=0.2, increasing=False)
    assert (search.ask(), search.answers, search.undo()) == (Fraction(25, 128), [0, 0], 0)
    result = pba.bisect(pba.noisy(lambda x: x < 0.3, 0.1, rng=0), noise=0.1, increasing=False)
    assert result.success
    assert result.x == pytest.approx(0.3, abs=1e-12)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": "log", "lo": 0}, "above 0"),
        ({"prior": "log", "backend": "exact"}, "irrational"),
        ({"prior": "flat"}, "prior='flat'"),
        ({"prior": stats.norm(), "backend": "exact"}, "needs backend='float'"),
        ({"prior": stats.norm(), "checkpoint": "state.json"}, "cannot be saved"),
        ({"prior": stats.uniform(0, 1.5)}, "rules out part"),
        ({"prior": stats.poisson(3)}, "continuous"),
        ({"prior": stats.Binomial(n=9, p=0.2)}, "discrete"),
        ({"prior": two_uniforms(1.3, 1.6)}, "rules out part of the range, around 1.3"),
        ({"prior": two_uniforms(1.3, 1.3000001)}, "around 1.3000000"),
        (
            {"prior": stats.rv_histogram(([1] * 700 + [0] + [2] * 299, np.linspace(1, 2, 1001)))},
            "1.700",
        ),
        ({"prior": ([1, 1.5, 2], [1, 0])}, "above 0"),
        ({"prior": ([1, 3, 2], [1, 1])}, "must increase"),
        ({"prior": ([1, 1.5, 3], [1, 1])}, "but the range is"),
        ({"prior": ([1, 1], [1, 1.5, 2])}, "one edge more"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    oracle = Recorded(bool)
    with pytest.raises((ValueError, TypeError), match=cause):
        pba.bisect(oracle, **{"lo": 1, "hi": 2, "noise": 0.1, **options})
    assert (oracle.calls, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize(
    ("prior", "lo", "hi"), [(stats.norm(0, 0.001), -50, 50), (stats.beta(0.5, 0.5), 0, 1)]
)
def test_before_any_answer_the_variance_and_entropy_are_scipys(prior, lo, hi):
    posterior = pba.Search(lo, hi, noise=0.1, prior=prior, backend="float").posterior
    assert (posterior.var(), posterior.entropy()) == pytest.approx((prior.var(), prior.entropy()))


def test_a_variance_past_the_range_of_floats_is_infinite():
    assert pba.Search(0, 1e300, noise=0.1, backend="float").posterior.var() == math.inf


def test_running_out_of_precision_under_a_scipy_prior_advises_no_backend_that_refuses_it():
    with pytest.raises(pba.PrecisionExhausted, match="give the prior as a histogram"):
        pba.simulate(0.3, 0.1, 500, prior=stats.norm(), backend="float")
