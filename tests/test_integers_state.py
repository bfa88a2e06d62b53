"""Undoing, copying, saving and resuming a search over integers."""

import copy
import pickle
import zlib
from pathlib import Path

import pytest

from pbaexact import SKIP, IntegerSearch, bisect_integers
from pbaexact._storage.document import write_document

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
    search, oracle, states = IntegerSearch(0, 99, **options), oracle_for(options, []), []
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
    assert result.search.answers == ((499, 0), (503, 1), (501, 0), (502, 1))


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
    "answers", [[[10, 1]], [[1.5, 1]], [[None, 1]], [[1, 2]], [[1]], [[1, 1], [2, 0]], 7]
)
def test_a_file_with_nonsense_for_answers_is_called_damaged(answers, tmp_path):
    path = tmp_path / "state.json"
    write_document(path, {**IntegerSearch(0, 9, noise=0).to_document(), "answers": answers})
    with pytest.raises(ValueError, match="is damaged"):
        IntegerSearch.load(path)


def test_a_version_1_file_opens():
    search = IntegerSearch.load(Path(__file__).parent / "fixtures" / "integers-v1.json")
    assert (search.lo, search.hi, search.answers) == (-1, 2, ((0, 1), (1, SKIP), (2, 0)))
    # It says 1 with chance 2/3 below the change and 1/10 from it on. The weights are 1, 2, 0, 1.
    masses = [1 * 0.1 * 0.9, 2 * 0.1 * 0.9, 0, 1 * 2 / 3 * 0.9]
    expected = [mass / sum(masses) for mass in masses]
    assert [search.probability(k) for k in range(-1, 3)] == pytest.approx(expected)
