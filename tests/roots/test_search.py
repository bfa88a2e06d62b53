"""The ask/tell form, state files and the plot."""

import copy
import json
import math
import pickle
import shutil
from base64 import b64decode
from pathlib import Path
from random import Random

import numpy as np
import pytest
from matplotlib.figure import Figure

import pbaexact as pba
from pbaexact._state.document import write_document
from problems.roots import gain_of_eight_workers, wait

FIXTURE = Path(__file__).parents[1] / "fixtures" / "find_root-v1.json"
METHODS = ["auto", "power-one", "batched", "spatial"]


class Line:
    """A noisy line whose noise goes by the number of the call, and which can fail at one call."""

    def __init__(self, noise=0.3, fail_at=None):
        self.calls, self.noise, self.fail_at = 0, noise, fail_at

    def __call__(self, x):
        if self.calls == self.fail_at:
            self.fail_at = None
            raise KeyboardInterrupt
        self.calls += 1
        return x - 0.3 + self.noise * Random(self.calls).gauss()


def drive(search, f, calls=math.inf):
    while not search.done and search.nfev < calls:
        search.tell(f(search.ask()))
    return search


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_asking_and_telling_is_find_root_however_often_one_looks(method, noise):
    search, f = pba.RootSearch(0, 1, maxfev=300, method=method), Line(noise)
    while not search.done:
        assert search.interval()[0] <= 0.3 <= search.interval()[1]
        assert not search.result().success
        drive(search, f, search.nfev + 23)
    assert search.result() == pba.find_root(Line(noise), 0, 1, maxfev=300, method=method)
    with pytest.raises(RuntimeError, match="done"):
        search.ask()


@pytest.mark.parametrize("method", METHODS)
def test_undo_goes_back_through_the_same_points(method):
    search = drive(pba.RootSearch(0, 1, maxfev=50, method=method), Line())
    for x, y in reversed(list(zip(*search.samples, strict=True))):
        assert (search.undo(), search.ask()) == (y, x)
    with pytest.raises(ValueError, match="no answer to undo"):
        search.undo()


def test_pending_points_are_the_next_ones_asked():
    search = drive(pba.RootSearch(0, 1, maxfev=500), Line(), 200)
    points = search.pending()
    assert drive(search, Line(), 200 + len(points)).samples[0][200:].tolist() == points != []


def test_a_refused_value_changes_nothing():
    search = drive(pba.RootSearch(0, 1, maxfev=100), Line(), 50)
    before = search.ask(), search.result()
    with pytest.raises(ValueError, match="not a number"):
        search.tell(math.nan)
    assert (search.ask(), search.result()) == before


@pytest.mark.parametrize("method", METHODS)
def test_copies_go_on_as_the_original_does(method, tmp_path):
    f = Line()
    search = drive(pba.RootSearch(0, 1, maxfev=300, method=method), f, 155)
    search.save(tmp_path / "run.json")
    copies = [
        pba.RootSearch.load(tmp_path / "run.json"),
        pickle.loads(pickle.dumps(search)),
        copy.copy(search),
    ]
    results = [drive(each, copy.copy(f)).result() for each in copies]
    assert search.nfev == 155
    assert results == [drive(search, f).result()] * 3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("noise", "fail_at"), [(0.3, 0), (0.3, 3), (0.3, 207), (0, 20)])
def test_an_interrupted_run_resumes_without_asking_again(method, noise, fail_at, tmp_path):
    options = {"maxfev": 400, "method": method}
    f, path = Line(noise, fail_at), tmp_path / "run.json"
    with pytest.raises(KeyboardInterrupt):
        pba.find_root(f, 0, 1, checkpoint=path, **options)
    assert pba.RootSearch.load(path).nfev == fail_at
    result = pba.find_root(f, 0, 1, checkpoint=path, **options)
    assert result == pba.find_root(Line(noise), 0, 1, **options)
    assert pba.find_root(f, 0, 1, checkpoint=path, **options) == result
    assert f.calls == result.nfev


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_rerun_may_raise_the_budget(noise, tmp_path):
    f, path = Line(noise), tmp_path / "run.json"
    first = pba.find_root(f, 0, 1, maxfev=40, checkpoint=path)
    second = pba.find_root(f, 0, 1, maxfev=4000, checkpoint=path)
    assert f.calls == second.nfev > first.nfev
    assert 0.2 < second.interval[0] <= 0.3 <= second.interval[1] < 0.4
    assert pba.RootSearch.load(path).result() == second


def test_a_checkpoint_of_another_problem_is_refused_and_kept(tmp_path):
    path = tmp_path / "run.json"
    pba.find_root(Line(), 0, 1, maxfev=50, checkpoint=path)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match=r"another search: it has target=0, not 0\.1"):
        pba.find_root(Line(), 0, 1, maxfev=50, target=0.1, checkpoint=path)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    "damage", [{"nfev": 3}, {"x": "?"}, {"y": "AAAAAAAA+H8="}, {"goals": []}, {"problem": {}}]
)
def test_a_damaged_file_is_named(damage, tmp_path):
    document = {**json.loads(FIXTURE.read_text()), **damage}
    del document["checksum"]
    write_document(tmp_path / "run.json", document)
    with pytest.raises(ValueError, match=r"run\.json is damaged"):
        pba.RootSearch.load(tmp_path / "run.json")


def test_a_version_1_file_opens_whole():
    search, f = pba.RootSearch.load(FIXTURE), Line()
    xs, ys = search.samples
    assert len(xs) == 300
    assert ys.tolist() == pytest.approx([f(x) for x in xs])
    assert search.interval()[0] < 0.3 < search.interval()[1] < 1
    assert drive(search, f).result().success


@pytest.mark.parametrize(
    ("name", "noise", "goal", "finished"),
    [
        ("finished", 0.3, {"maxfev": 300}, True),
        ("noiseless", 0, {"maxfev": 300, "xtol": 1e-9}, True),
        ("xtol", 0.05, {"maxfev": 5000, "xtol": 0.03}, True),
        ("part-way", 0.3, {"maxfev": 300}, False),
    ],
)
def test_a_version_1_checkpoint_resumes_and_a_finished_one_makes_no_call(
    name, noise, goal, finished, tmp_path
):
    path = Path(shutil.copy(FIXTURE.parent / "v1" / f"find_root-{name}.json", tmp_path))
    saved, f = json.loads(path.read_text()), Line(noise)
    result = pba.find_root(f, 0, 1, checkpoint=path, **goal)
    assert result.success
    assert result.interval[0] <= 0.3 <= result.interval[1]
    assert (f.calls == 0) == finished
    for field, numbers in zip("xy", result.search.samples, strict=True):
        assert numbers[: saved["nfev"]].astype("<f8").tobytes() == b64decode(saved[field])


def test_values_at_points_of_the_users_choosing_steer_but_do_not_confirm():
    search = pba.RootSearch(0, 1, maxfev=1000, xtol=0.01)
    for x in [0.05, 0.95, *[0.299, 0.301] * 50]:
        search.tell(x - 0.3, at=x)
    assert (search.done, search.interval()) == (False, (0, 1))
    assert 0.299 <= search.ask() <= 0.301
    assert drive(search, Line(0)).result().success
    assert 102 + 10 <= search.nfev <= 102 + 20  # five bets on each side


@pytest.mark.parametrize(("at", "integer"), [(1.5, False), (-1, False), (0.5, True), ("a", False)])
def test_a_point_that_f_cannot_be_asked_at_is_refused(at, integer):
    with pytest.raises(ValueError, match="at="):
        pba.RootSearch(0, 1, maxfev=10, integer=integer).tell(0, at=at)


def test_a_value_told_elsewhere_takes_the_place_of_an_open_question():
    search = drive(pba.RootSearch(0, 1, maxfev=40), Line(0), 3)
    for x in np.linspace(0.01, 0.02, 10):
        search.ask()
        search.tell(x - 0.3, at=x)
    result = drive(search, Line(0)).result()
    assert (result.success, result.nfev, len(search.samples[0])) == (True, 40, 40)


@pytest.mark.parametrize(("spread", "least", "runs"), [(1, 6, 32), (10, 3, 16)])
def test_eight_workers_cut_the_wait(spread, least, runs):
    assert gain_of_eight_workers(spread, runs, maxfev=10**5, xtol=0.06) > least


@pytest.mark.parametrize("width", [2, 3, 8])
@pytest.mark.parametrize("maxfev", [40, 53])
def test_asking_several_at_once_leaves_room_to_confirm(width, maxfev):
    search = pba.RootSearch(0, 1, maxfev=maxfev)
    while not search.done:
        for x in search.ask(width):
            search.tell(x - 0.3, at=x)
    assert search.result().success


def test_workers_of_uneven_speed_leave_room_to_confirm():
    for rng in map(Random, range(8, 12)):
        search = pba.RootSearch(0, 1, maxfev=80)
        wait(search, lambda x: x - 0.3, 3, lambda value, rng=rng: 30 ** rng.random())
        assert search.result().success


def test_a_million_values_in_arrays_take_few_calls_and_reach_the_least_error():
    rng, sizes = np.random.default_rng(0), []

    def f(xs):
        sizes.append(len(xs))
        return xs - 0.3 + rng.normal(size=len(xs))

    result = pba.find_root(f, 0, 1, maxfev=10**6, vectorized=True)
    assert sum(sizes) == 10**6
    assert len(sizes) < 60
    assert result.success
    assert result.x == pytest.approx(0.3, abs=5e-3)  # five standard errors


@pytest.mark.parametrize("calls", [0, 500])
def test_the_plot_shows_the_samples_and_the_interval(calls):
    search = drive(pba.RootSearch(0, 1, maxfev=500), Line(), calls)
    ax = search.plot(Figure().add_subplot())
    (band,) = ax.patches
    corners = band.get_patch_transform().transform(band.get_path().vertices)[:, 0]
    assert (corners.min(), corners.max()) == pytest.approx(search.interval())
    dots = [x for line in ax.lines if line.get_marker() == "." for x in line.get_xdata()]
    assert dots == search.samples[0].tolist()
