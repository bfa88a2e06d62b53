"""A saved search means the same under any tuning, and a long one is light."""

import numbers
import sys
from pathlib import Path

import mpmath
import pytest

import pbaexact as pba
from pbaexact._bisect import density, endings, locators, screens, strategy
from tests.helpers import THIRD, threshold

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("**/bisect-*.json"))
FILES = [path for path in FIXTURES if path.parent.name != "expected"]
TUNING = [
    (module, name, value)
    for module in (density, endings, locators, screens, strategy)
    for name, value in vars(module).items()
    if name.startswith("_") and name.isupper() and isinstance(value, numbers.Real)
]


def record(path):
    search = pba.load(path)
    result = search.result()
    return list(search.log.history()), result.success and (result.x, result.interval)


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_other_tuning_finds_the_same_points_answers_and_success(file, tmp_path, monkeypatch):
    expected = record(file)
    pba.load(file).save(saved_again := tmp_path / "again.json")
    for path, factor in (file, 0.6), (saved_again, 1.4):
        for module, name, value in TUNING:
            changed = round(value * factor) if type(value) is int else value * type(value)(factor)
            assert changed != value
            monkeypatch.setattr(module, name, changed)
        assert record(path) == expected


def test_the_tuning_that_is_changed_is_found():
    assert {"_CLAIM_FLOOR", "_REFIT_GROWTH", "_QUANTILE_BITS"} <= {name for _, name, _ in TUNING}


def lossy(x):
    """Turn true at a place that moves with the precision, until that is doubled."""
    return x >= mpmath.sin(x)


@pytest.mark.parametrize(
    ("predicate", "options"),
    [
        (lambda x: 3 * x >= 1, {"xtol": "1e-400"}),
        (lambda x: 3 * x < 1, {"xtol": "1e-400", "noise": 0.1, "increasing": False}),
        (lossy, {"lo": -1, "hi": 2, "xtol": "1e-150", "noise": 0.1}),
    ],
)
def test_a_long_run_that_is_saved_and_opened_on_the_way_asks_the_same(predicate, options, tmp_path):
    whole = pba.bisect(pba.noisy(predicate, 0.1, rng=1), **options)
    oracle, path = pba.noisy(predicate, 0.1, rng=1), tmp_path / "run.json"
    for maxfev in *range(385, whole.nfev, 401), None:
        result = pba.bisect(oracle, checkpoint=path, maxfev=maxfev, **options)
    assert (result.success, result) == (True, whole)
    assert result.search.queries == whole.search.queries
    assert result.search.answers == whole.search.answers


def test_a_long_run_holds_and_hears_again_only_its_last_part(tmp_path, monkeypatch):
    result = pba.bisect(threshold(THIRD, 0), xtol="1e-3000", checkpoint=tmp_path / "run.json")
    assert len(list(result.search.posterior.pieces())) < result.nfev / 4
    heard = []
    add_step = locators.DyadicLocator.add_step
    monkeypatch.setattr(
        locators.DyadicLocator, "add_step", lambda *call: heard.append(add_step(*call))
    )
    assert pba.load(tmp_path / "run.json").result() == result
    assert len(heard) < result.nfev / 4


def test_a_step_that_jumps_too_far_for_a_json_integer_is_saved(tmp_path):
    search = pba.Bisection(noise=0, xtol="1e-900")
    for _ in range(190):
        search.tell(3 * search.ask() >= 1)
    for _ in range(300):
        search.tell(False, at=0.9)
    search.tell(True)
    search.save(tmp_path / "run.json")
    assert search.queries[-1] > 0.9
    assert pba.load(tmp_path / "run.json").queries == search.queries


def test_an_interval_that_trusts_the_noise_stays_narrow_just_after_a_check():
    search = pba.Bisection(noise=0, xtol="1e-100")
    widths = []
    while search.nfev < 230:
        search.tell(3 * search.ask() >= 1)
        if search.nfev > 195:
            lo, hi = search.interval()
            assert lo <= THIRD <= hi
            widths.append(hi - lo)
    assert max(widths) < sys.float_info.epsilon**3
