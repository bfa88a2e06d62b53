"""What `find_root` returns, on functions whose root is known in closed form."""

import math
import re
from fractions import Fraction
from random import Random
from statistics import NormalDist, median

import numpy as np
import pytest

import pbaexact as pba

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
METHODS = ["auto", "power-one", "batched", "spatial"]


def line(seed=0, root=0.3, noise=0.3):
    rng = Random(seed)
    return lambda x: x - root + noise * rng.gauss()


def holds(result, root):
    return result.interval[0] <= root <= result.interval[1]


def test_error_and_width_on_a_line_are_near_the_least_possible():
    least = 0.3 / math.sqrt(1000)  # Cramér–Rao
    results = [pba.find_root(line(seed), 0, 1, maxfev=1000) for seed in range(80)]
    assert math.sqrt(np.mean([(result.x - 0.3) ** 2 for result in results])) < 1.6 * least
    assert median(np.ptp(result.interval) for result in results) < 4 * 3.92 * least
    assert sum(result.success and holds(result, 0.3) for result in results) >= 72


def test_a_jump_is_found_to_many_digits():
    rng = Random(0)

    def jump(x):
        return math.copysign(0.5, x - 0.3) + rng.gauss()

    assert median(abs(pba.find_root(jump, 0, 1, maxfev=1000).x - 0.3) for _ in range(11)) < 1e-7


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sign", [1, -1])
def test_every_method_finds_the_zero_of_the_mean_not_of_the_median(method, sign):
    rng = Random(1)
    result = pba.find_root(
        lambda x: sign * (x + rng.expovariate(1) * 0.3),
        -1,
        1,
        target=sign * 0.5,
        maxfev=20_000,
        method=method,
    )
    assert result.success
    assert holds(result, 0.2)
    assert result.x == pytest.approx(0.2, abs=0.04)  # the median crosses at 0.292


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [2.0**-660, 2.0**660, -(2.0**660)])
def test_the_scale_and_sign_of_f_change_nothing(method, scale):
    f = line()
    plain = pba.find_root(line(), 0, 1, maxfev=600, method=method)
    scaled = pba.find_root(lambda x: scale * f(x), 0, 1, maxfev=600, method=method)
    assert (scaled.x, *scaled.interval) == pytest.approx((plain.x, *plain.interval))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("lo", "width", "offset"),
    [(0, 1e-200, 0), (-1e200, 3e200, 0), (1e12, 1, 0), (-1e12, 1, 0), (0, 1, 1e14)],
)
def test_hostile_ranges_and_offsets(method, lo, width, offset):
    f = line()
    result = pba.find_root(
        lambda x: offset + f((x - lo) / width),
        lo,
        lo + width,
        target=offset,
        maxfev=3000,
        method=method,
    )
    assert holds(result, lo + 0.3 * width)
    assert abs(result.x - lo - 0.3 * width) < 0.08 * width


def test_a_function_that_spans_many_orders_of_magnitude():
    rng = Random(0)
    result = pba.find_root(
        lambda x: math.exp(x) * rng.expovariate(1), -200, 300, target=1, maxfev=10_000
    )
    assert result.success
    assert -1 < result.interval[0] < 0 < result.interval[1] < 1


@pytest.mark.parametrize("y_range", [None, (0, 1)])
@pytest.mark.parametrize("kind", [bool, np.bool_, int, np.float32, Fraction])
def test_outcomes_of_zero_and_one(kind, y_range):
    rng = Random(0)
    result = pba.find_root(
        lambda x: kind(rng.random() < x * x), 0, 1, target=0.25, maxfev=3000, y_range=y_range
    )
    assert result.success
    assert holds(result, 0.5)
    assert result.x == pytest.approx(0.5, abs=0.05)


def test_a_rare_event_is_waited_for():
    rng = Random(0)
    result = pba.find_root(lambda x: rng.random() < x / 100, 0, 1, target=0.003, maxfev=100_000)
    assert result.success
    assert holds(result, 0.3)


@pytest.mark.parametrize("method", METHODS)
def test_the_sample_size_for_80_percent_power(method):
    rng, critical = Random(0), NormalDist().inv_cdf(0.975)
    exact = math.ceil(((critical + NormalDist().inv_cdf(0.8)) / 0.5) ** 2)

    def rejects(n):
        assert type(n) is int
        return rng.gauss(0.5 * math.sqrt(n)) > critical

    result = pba.find_root(rejects, 2, 500, target=0.8, integer=True, maxfev=30_000, method=method)
    assert result.success
    assert holds(result, exact)
    assert abs(result.x - exact) <= 2
    assert {type(result.x), *map(type, result.interval)} == {int}


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_clear_whole_number_ends_the_search(noise, sign):
    f = line(root=36.5, noise=noise)
    options = {"integer": True, "maxfev": 10_000, "xtol": None if noise else 0.5}
    result = pba.find_root(lambda n: sign * f(n), -(10**9), 10**9, **options)
    assert (result.x, result.interval, result.success) == (37, (37, 37), True)
    assert result.nfev < 1500


def test_a_whole_number_that_hits_the_target_exactly_is_the_answer():
    assert pba.find_root(lambda n: n, 0, 100, target=37, integer=True, maxfev=99).x == 37


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_budget_is_never_exceeded(method, noise):
    for maxfev in [*range(1, 8), 13, 21, 77]:
        f, calls = line(noise=noise), []
        result = pba.find_root(
            lambda x, f=f, calls=calls: calls.append(x) or f(x), 0, 1, maxfev=maxfev, method=method
        )
        assert result.nfev == len(calls) <= maxfev
        assert all(0 <= x <= 1 for x in calls)
        assert holds(result, 0.3)


def test_it_stops_early_at_xtol():
    result = pba.find_root(line(), 0, 1, maxfev=10**6, xtol=0.03)
    assert result.success
    assert result.x - 0.03 <= result.interval[0] <= 0.3 <= result.interval[1] <= result.x + 0.03
    assert result.nfev < 100 * (1.96 * 0.3 / 0.03) ** 2


def test_an_xtol_out_of_reach_is_no_success():
    result = pba.find_root(line(), 0, 1, maxfev=1000, xtol=1e-4)
    assert (result.status, result.nfev) == ("budget_exhausted", 1000)
    assert holds(result, 0.3)
    assert pba.find_root(line(noise=0), 0, 1, maxfev=999, xtol="1e-400").status == (
        "precision_exhausted"
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("f", "root", "extra"),
    [
        (lambda x: x * x - 0.5, math.sqrt(0.5), 0),
        (lambda x: 0.5 - x, 0.5, 0),
        (lambda x: (x > 0.3) - 0.5, 0.3, 20),
        (lambda x: (x - 0.3) ** 9, 0.3, 20),
    ],
)
def test_without_noise_it_costs_little_more_than_bisection(method, f, root, extra):
    result = pba.find_root(f, 0, 1, maxfev=10_000, xtol=2**-41, method=method)
    assert result.success
    assert abs(result.x - root) <= 2**-41
    assert result.nfev <= 40 + extra


def test_without_noise_a_small_budget_still_ends_confirmed():
    result = pba.find_root(line(noise=0), 0, 1, maxfev=36)
    assert result.success
    assert holds(result, 0.3)
    assert np.ptp(result.interval) < 2**-34  # all that halving could reach


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [0, 0.3])
class TestFailures:
    @pytest.mark.parametrize(("root", "end", "side"), [(-0.5, 0, "above"), (1.5, 1, "below")])
    @pytest.mark.parametrize("increasing", [None, True])
    def test_no_root(self, method, noise, root, end, side, increasing):
        f = line(root=root, noise=noise)
        result = pba.find_root(f, 0, 1, maxfev=5000, method=method, increasing=increasing)
        assert (result.status, result.x) == ("at_bound", end)
        assert re.match(f"no root in range.* {side} ", result.message)
        assert result.nfev < 1000

    def test_flat(self, method, noise):
        f = line(noise=noise)
        result = pba.find_root(lambda x: f(0.3), 0, 1, maxfev=1000, method=method)
        assert (result.success, result.interval) == (False, (0, 1))
        assert "flat" in result.message

    @pytest.mark.parametrize("sign", [1, -1])
    def test_wrong_direction(self, method, noise, sign):
        f = line(noise=noise)
        result = pba.find_root(
            lambda x: sign * f(x), 0, 1, maxfev=5000, method=method, increasing=sign < 0
        )
        assert not result.success
        assert re.match(f"wrong direction.*increasing={sign > 0}", result.message)


def test_a_root_at_an_end_is_not_bracketed():
    noisy = [pba.find_root(line(seed, root=1), 0, 1, maxfev=4000) for seed in range(3)]
    for result in noisy:
        assert (result.success, result.interval[1]) == (False, 1)
        assert "beyond hi" in result.message
    assert 0.9 < median(result.interval[0] for result in noisy) < 1
    exact = pba.find_root(lambda x: x, 0, 1, maxfev=1000)
    assert (exact.x, exact.status) == (0, "at_bound")
    assert "equals the target" in exact.message


def test_an_infinite_end_gets_no_advice_to_widen_the_range():
    rng = Random(0)
    result = pba.find_root(lambda x: min(x - 10, 0) + rng.gauss(), 0, math.inf, maxfev=200)
    assert (result.success, result.interval[1]) == (False, math.inf)
    assert result.message.endswith("towards the infinite hi. x is a guess; raise maxfev")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"lo": 1}, "lo=1 must be below hi=1"),
        ({"lo": math.inf}, "lo=inf leaves no range"),
        ({"hi": math.nan}, "hi=.* is not a finite number"),
        ({"prior": "log"}, "prior='log' needs lo above 0"),
        ({"prior": "normal"}, "prior='normal' must be None or 'log'"),
        ({"hi": 1e300}, "hi=.* is past the limit"),
        ({"lo": "1e30", "hi": 10**30 + 1}, "too close for floats"),
        ({"lo": 0.5, "integer": True}, "lo=0.5 must be a whole number"),
        ({"hi": 2**60, "integer": True}, "past the limit of ±2"),
        ({"maxfev": 0}, "maxfev=0 must be at least 1"),
        ({"xtol": 0}, "xtol=0 must be above 0"),
        ({"target": math.nan}, "target=.* is not a finite number"),
        ({"confidence": 95}, "confidence=95 must lie between"),
        ({"increasing": "yes"}, "increasing='yes' must be True or False"),
        ({"y_range": 1}, "y_range=1 must be a pair"),
        ({"y_range": (0, 1)}, "target=0.0 must lie strictly inside"),
        ({"method": "newton"}, "method='newton' must be one of"),
        ({"f": 3}, "f=3 must be a function"),
    ],
)
def test_bad_arguments_are_named(arguments, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        pba.find_root(**{"f": line(), "lo": 0, "hi": 1, "maxfev": 10, **arguments})


@pytest.mark.parametrize("bad", [math.nan, np.float32("nan"), np.ma.masked, None, 1j, [1], "a"])
def test_a_bad_value_names_x_and_keeps_the_samples(bad):
    with pytest.raises((ValueError, TypeError), match=r"7\.25") as caught:
        pba.find_root(lambda x: bad if x == 7.25 else x - 0.3, 0, 7.25, maxfev=100)
    assert caught.value.search.samples[0].tolist() == [0]


def test_a_value_outside_the_declared_range_is_refused():
    with pytest.raises(ValueError, match=r"f\(x\)=2.0 at x=1.0 is outside y_range"):
        pba.find_root(lambda x: 2 * x, 0, 1, target=0.5, y_range=(0, 1), maxfev=100)


def test_progress_goes_to_standard_error(capsys):
    assert pba.find_root(line(), 0, 1, maxfev=300, progress=True).nfev == 300
    assert "/300" in capsys.readouterr().err
