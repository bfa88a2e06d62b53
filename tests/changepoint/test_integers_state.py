"""Undoing, copying, saving and resuming a search over integers."""

import copy
import json
import pickle
import random
import shutil
import zlib
from pathlib import Path

import pytest

from pbaexact import SKIP, IntegerSearch, bisect_integers
from pbaexact._state.document import write_document

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPTIONS = [
    {},
    {"noise": ("1/30", 0.4)},
    {"noise": 0.2, "prior": [k % 7 / 3 for k in range(100)], "increasing": False},
]


def oracle_for(options, calls, stop_at=None, error=None):
    """Its answers depend only on the calls so far, so that a resumed run meets the same ones."""

    def oracle(k):
        if len(calls) == stop_at:
            raise error
        calls.append(k)
        luck = zlib.crc32(str(calls).encode()) % 10
        return SKIP if luck == 0 else ((k >= 61) == options.get("increasing", True)) != (luck == 1)

    return oracle


@pytest.mark.parametrize("options", OPTIONS)
def test_undo_retraces_every_step(options):
    search = IntegerSearch(0, 99, confidence=1 - 1e-9, **options)
    oracle, states = oracle_for(options, []), []
    for _ in range(30):
        states.append((search.ask(), search.leaders(3), search.answers))
        search.tell(oracle(search.ask()))
    for state in reversed(states):
        search.undo()
        assert (search.ask(), search.leaders(3), search.answers) == state
    with pytest.raises(ValueError, match="no answer to undo"):
        search.undo()


def test_an_answer_outside_the_range_is_refused():
    search = IntegerSearch(0, 9)
    with pytest.raises(ValueError, match="at=10 is outside"):
        search.tell(True, at=10)
    assert search.answers == ()


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("how", ["pickle", "deepcopy", "copy", "file"])
def test_a_copy_is_the_same_search_and_independent(options, how, tmp_path):
    search = bisect_integers(oracle_for(options, []), 0, 99, maxfev=8, **options).search
    search.set_goal(maxfev=None)
    search.tell(SKIP, at=3)
    search.save(tmp_path / "state.json")
    twin = {
        "pickle": lambda: pickle.loads(pickle.dumps(search)),
        "deepcopy": lambda: copy.deepcopy(search),
        "copy": lambda: copy.copy(search),
        "file": lambda: IntegerSearch.load(tmp_path / "state.json"),
    }[how]()
    assert (twin.answers, twin.ask(), twin.result()) == (
        search.answers,
        search.ask(),
        search.result(),
    )
    assert twin.answers[-1][1] is SKIP
    twin.tell(True)
    assert len(search.answers) == 9


def test_a_result_survives_pickle_and_deepcopy():
    result = bisect_integers(oracle_for({}, []), 0, 99)
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert twin == result
        assert twin.search.answers == result.search.answers


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_interrupted_run_resumes_without_asking_again(options, error, tmp_path):
    straight_calls, calls, path = [], [], tmp_path / "state.json"
    straight = bisect_integers(oracle_for(options, straight_calls), 0, 99, **options)
    for stop_at in (0, 3, 9):
        with pytest.raises(error):
            bisect_integers(
                oracle_for(options, calls, stop_at, error), 0, 99, checkpoint=path, **options
            )
        assert len(IntegerSearch.load(path).answers) == stop_at
    for _ in range(2):  # the second finds the run finished
        resumed = bisect_integers(oracle_for(options, calls), 0, 99, checkpoint=path, **options)
        assert (resumed, calls) == (straight, straight_calls)


def test_earlier_data_resumes_as_a_checkpoint(tmp_path):
    search, path = IntegerSearch(0, 1023, noise=0), tmp_path / "state.json"
    search.tell(False, at=499)
    search.tell(True, at=503)
    search.save(path)
    result = bisect_integers(lambda k: k >= 502, 0, 1023, noise=(0, 0), checkpoint=path)
    assert result.search.answers[:4] == ((499, 0), (503, 1), (501, 0), (502, 1))
    assert (result.x, result.success) == (502, True)


def test_answers_at_the_users_own_points_cannot_confirm():
    search = IntegerSearch(0, 9, noise=0.1)
    for _ in range(50):
        search.tell(False, at=4)
        search.tell(True, at=5)
    assert search.leaders(1) == [(5, pytest.approx(1))]
    assert not search.done
    assert search.result().status == "budget_exhausted"


def test_a_finished_search_goes_on_to_another_goal():
    search = bisect_integers(lambda k: k >= 5, 0, 9).search
    assert search.finished()
    assert search.finished(0.9999, maxfev=search.nfev)
    assert not search.finished(0.9999)
    assert not search.result(0.9999).success
    while not search.finished(0.9999):
        search.tell(search.ask() >= 5)
    assert search.result(0.9999).success
    assert IntegerSearch.from_document(search.to_document()).result() == search.result()


def test_the_set_up_cost_can_change_in_mid_run():
    search = IntegerSearch(0, 1000, noise=0.3, maxfev=50)
    search.tell(True, at=500)
    search.set_goal(setup_cost=100)
    assert search.ask() == 500
    search.undo()
    search.tell(True, at=500)
    search.set_goal(setup_cost=0)
    assert search.ask() != 500
    assert search.log.goal["maxfev"] == 50


def test_a_checkpoint_goes_on_to_a_higher_confidence(tmp_path):
    def run(confidence):
        return bisect_integers(
            lambda k: k >= 5, 0, 9, noise=0.2, confidence=confidence, checkpoint=tmp_path / "s"
        )

    first, second = run(0.9), run(0.9999)
    assert second.search.answers[: first.nfev] == first.search.answers
    assert first.search.probability(5) < 0.9999 <= second.search.probability(5)


@pytest.mark.parametrize(
    "change", [{"hi": 4}, {"noise": 0.1}, {"prior": [1, 2, 3, 4]}, {"increasing": False}]
)
def test_a_checkpoint_of_another_problem_is_refused_and_kept(change, tmp_path):
    path = tmp_path / "state.json"
    IntegerSearch(0, 3).save(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"another search: it has {next(iter(change))}="):
        bisect_integers(lambda k: True, **{"lo": 0, "hi": 3, **change}, checkpoint=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "event",
    [
        ["unrequested", 10, 1],
        ["unrequested", 1.5, 1],
        ["unrequested", 1, 2],
        ["ask", ["locate", [10], None]],
        ["ask", ["locate", [], None]],
        ["ask", ["retry", [3], None]],
        ["ask", ["trial", [5], [5, 3, 0.5, [[0.5], [0.1, 9]], 0.5, 1, False, [], None]]],
        ["ask", ["trial", [7], [5, 4, 0.5, [[0.5], [0.1, 9]], 0.5, 1, False, [], None]]],
        ["ask", ["trial", [5], [5, 4, 0, [[0.5], [0.1, 9]], 0.5, 1, False, [], None]]],
        ["ask", ["trial", [5], [5, 4, 0.5, [[0.5], [0.1, 9]], 2, 1, False, [], None]]],
        ["ask", ["trial", [5], [5, 4, 0.5, [[0.5], [0, 9]], 0.5, 1, False, [], None]]],
        ["ask", ["trial", [5], [5, 4, 0.5, [[0.5], [9]], 0.5, 1, False, [], None]]],
        ["ask", ["trial", [5], [5, 4, 0.5, [[0.5], [0.1, 9]], 0.5, 1, False, [4], None]]],
        ["ask", ["trial", [0], [5, 4, 0.5, [[0.5], [0.1, 9]], 0.5, 1, False, [], 0]]],
    ],
)
def test_a_file_with_nonsense_in_its_log_is_called_damaged(event, tmp_path):
    path, document = tmp_path / "state.json", IntegerSearch(0, 9, noise=0).to_document()
    write_document(path, {**document, "log": [*document["log"], event]})
    with pytest.raises(ValueError, match="is damaged"):
        IntegerSearch.load(path)


def test_a_version_1_file_resumes_whole_and_is_then_confirmed(tmp_path):
    for name in ("finished", "part-way"):
        path = Path(shutil.copy(FIXTURES / "v1" / f"integers-{name}.json", tmp_path))
        saved = [
            (k, SKIP if a == "skip" else a) for k, a in json.loads(path.read_text())["answers"]
        ]
        assert not IntegerSearch.load(path).done
        rng = random.Random(0)
        result = bisect_integers(lambda k: k >= 70 and rng.random() < 0.5, 0, 127, checkpoint=path)  # noqa: B023
        assert (result.x, result.success) == (70, True)
        assert list(result.search.answers[: len(saved)]) == saved


def test_the_items_of_a_version_1_file_become_a_label():
    search = IntegerSearch.load(FIXTURES / "v1" / "integers-items-part-way.json")
    assert search.labels == {"items": [f"build-{k}" for k in range(20)]}
    assert search.answers == ((9, 0), (14, 1), (11, 0))


def test_a_version_1_file_with_weights_resumes(tmp_path):
    path = shutil.copy(FIXTURES / "integers-v1.json", tmp_path)
    search = IntegerSearch(-1, 2, noise=(0.1, "1/3"), prior=[1, 2, 0, 1], increasing=False)
    search.resume(path)
    assert search.nfev == 3


def test_a_version_1_file_opens():
    search = IntegerSearch.load(FIXTURES / "integers-v1.json")
    assert (search.lo, search.hi, search.answers) == (-1, 2, ((0, 1), (1, SKIP), (2, 0)))
    # It says 1 with chance 2/3 below the change and 1/10 from it on. The weights are 1, 2, 0, 1.
    masses = [1 * 0.1 * 0.9, 2 * 0.1 * 0.9, 0, 1 * 2 / 3 * 0.9]
    expected = [mass / sum(masses) for mass in masses]
    assert [search.probability(k) for k in range(-1, 3)] == pytest.approx(expected)
