"""What every solver must do alike."""

import copy
import itertools
import os
import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pbaexact as pba
from tests.engine.solvers import CASES, Numbered, dask_client, outcome
from tests.helpers import RESPELLINGS, respell


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


def step(search, case):
    x = search.ask()
    search.tell(answer := case.answer(x, search.nfev + 1))
    return x, answer


def finished(search, case):
    while not search.done:
        step(search, case)
    return outcome(search.result())


def stride(case):
    """The fits take hundreds of calls, so a prime share of their steps stands for all."""
    return 7 if "budget" in case.options else 1


def test_asking_and_telling_is_the_function(case):
    result = case.run(Numbered(case))
    assert result.success
    assert case.is_right(result)
    assert finished(search := case.new(), case) == outcome(result)
    assert search.ask(3) == []


def test_undo_retraces_every_step(case):
    search, steps = case.new(), []
    while not search.done:
        steps.append(step(search, case))
    for count, (x, answer) in reversed(list(enumerate(steps))):
        assert search.undo() == answer
        if count % stride(case) == 0:
            assert (search.ask(), search.nfev, search.done) == (x, count, False)
    with pytest.raises(ValueError, match="to undo"):
        search.undo()
    assert finished(search, case) == outcome(case.run(Numbered(case)))


@pytest.mark.parametrize("tool", RESPELLINGS)
def test_a_file_whose_numbers_a_tool_has_respelled_goes_on_the_same(case, tool, path):
    search = case.new()
    search.labels["rate"] = 1.0
    for _ in range(12):
        step(search, case)
    search.save(path)
    respell(path, tool)
    assert finished(pba.load(path), case) == finished(search, case)
    search.save(path)
    respell(path, tool)
    assert outcome(pba.load(path).result()) == outcome(search.result())


def test_a_search_that_is_copied_or_saved_at_every_step_ends_the_same(case, path):
    def loaded(search):
        search.save(path)
        return pba.load(path)

    def redone(search):
        return type(search).from_document(search.to_document())

    ways = [copy.copy, loaded, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s)), redone]
    search, turn = case.new(), 0
    while not search.done:
        if turn % 2:
            search.ask()
        original, search = search, ways[turn % len(ways)](search)
        count, turn = original.nfev, turn + 1
        for _ in range(stride(case)):
            if not search.done:
                step(search, case)
        assert (type(search), original.nfev) == (case.form, count)
    assert outcome(search.result()) == outcome(case.run(Numbered(case)))


def test_a_run_that_is_interrupted_again_and_again_loses_and_repeats_nothing(case, path):
    expected = outcome(case.run(whole := Numbered(case)))
    oracle = Numbered(case)
    for oracle.fail_at in range(0, len(whole.calls), 3 * stride(case)):
        oracle.error = (KeyboardInterrupt, RuntimeError)[oracle.fail_at % 2]
        with pytest.raises(oracle.error) as caught:
            case.run(oracle, checkpoint=path)
        assert caught.value.search.nfev == oracle.fail_at
    oracle.fail_at = None
    assert [outcome(case.run(oracle, checkpoint=path)) for _ in range(2)] == [expected] * 2
    assert oracle.calls == whole.calls


def test_without_a_checkpoint_an_exception_carries_a_search_that_goes_on(case):
    with pytest.raises(KeyboardInterrupt) as caught:
        case.run(Numbered(case, fail_at=7))
    assert finished(caught.value.search, case) == outcome(case.run(Numbered(case)))


def test_answers_may_come_in_any_order(case):
    search, rng = case.new(), random.Random(0)
    while points := search.ask(5):
        assert search.ask(5) == points
        assert (search.ask(), len(points) <= 5) == (points[0], True)
        for x in rng.sample(points, rng.randint(1, len(points))):
            search.tell(case.answer(x, search.nfev + 1), at=x)
    result = search.result()
    assert result.success
    assert case.is_right(result)
    assert outcome(type(search).from_document(search.to_document()).result()) == outcome(result)


@pytest.mark.parametrize("bad", [None, "yes", float("nan"), np.ma.masked, [1, 0], 1j], ids=repr)
def test_a_bad_answer_is_refused_and_changes_nothing(case, bad):
    search = case.new()
    step(search, case)
    x, before = search.ask(), search.to_document()
    for place in ({}, {"at": x}):
        with pytest.raises((TypeError, ValueError)):
            search.tell(bad, **place)
    with pytest.raises((TypeError, ValueError)):
        search.tell(case.answer(x, 0), at=(9, 9) if isinstance(x, tuple) else 99)
    assert search.to_document() == before


def test_a_bad_answer_from_the_oracle_keeps_those_before_it(case):
    good = Numbered(case)
    with pytest.raises((TypeError, ValueError)) as caught:
        case.run(lambda x: good(x) if len(good.calls) < 9 else None)
    assert caught.value.search.nfev == 9


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def workers(request):
    if request.param == "processes":
        yield 2
    elif request.param == "threads":
        with ThreadPoolExecutor(4) as pool:
            yield pool
    else:
        with dask_client(n_workers=1, threads_per_worker=8) as client:
            yield client.get_executor()


def test_on_workers_the_result_is_right_and_each_answer_is_a_real_call(case, workers, tmp_path):
    calls, value, truth = tmp_path / "calls", case.value, case.truth

    def oracle(x):
        with calls.open("ab") as file:
            file.write(b".")
        return value(truth(x), 0.5)

    result = case.run(oracle, workers=workers)
    assert (result.success, case.is_right(result)) == (True, True)
    assert result.nfev == calls.stat().st_size


def test_workers_do_not_spend_the_budget_while_one_call_hangs(case):
    numbers, made_meanwhile = itertools.count(), []

    def oracle(x):
        if next(numbers) == 0:
            time.sleep(0.3)
            made_meanwhile.append(next(numbers))
        return case.value(case.truth(x), 0.5)

    with ThreadPoolExecutor(2) as pool:
        result = case.run(oracle, workers=pool)
    assert (result.success, case.is_right(result)) == (True, True)
    # Eight tasks may overtake the call, and a fit puts a round of its lines into one task.
    assert made_meanwhile[0] < 100


def test_an_answer_elsewhere_does_not_replay_the_log(case):
    search = case.new()
    for _ in range(5):
        x, answer = step(search, case)
    strategy = search.log.strategy
    for _ in range(3):
        search.ask()
        search.tell(answer, at=x)
    assert search.log.strategy is strategy
    assert search.nfev == 8
    copied = type(search).from_document(search.to_document())
    assert finished(copied, case) == finished(search, case)


def test_a_goal_keeps_what_is_left_out_and_refuses_what_cannot_change(case):
    search = case.new()
    before = dict(search.log.goal)
    limit = "budget" if "budget" in before else "maxfev"
    search.set_goal(**{limit: 1000})
    assert search.log.goal == {**before, limit: 1000}
    with pytest.raises(TypeError, match="noise is not part of this search's goal"):
        search.set_goal(noise=0.2)


def test_a_search_that_is_done_asks_on_only_towards_a_stricter_goal(case):
    finished(search := case.new(), case)
    if hasattr(search, "finished"):
        while not search.finished(confidence=0.99999):
            step(search, case)
        assert search.result(0.99999).success
        return
    with pytest.raises(RuntimeError, match="the search is done"):
        search.ask()


@pytest.mark.parametrize(
    "name", [n for n in CASES if n not in ("bisect, fractions", "bisect, exact")]
)
def test_a_vectorized_oracle_gets_arrays_and_its_points_are_counted(name):
    case, sizes = CASES[name], []

    def oracle(points):
        assert isinstance(points, np.ndarray)
        sizes.append(len(points))
        return np.array([case.answer(x, sum(sizes) + k) for k, x in enumerate(points)])

    result = case.run(oracle, vectorized=True)
    assert (result.success, case.is_right(result), result.nfev) == (True, True, sum(sizes))
    assert len(sizes) < result.nfev / 2
    with pytest.raises(ValueError, match="one answer for each point"):
        case.run(lambda points: True, vectorized=True)


def test_an_oracle_that_changes_folder_does_not_move_the_checkpoint(case, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    (other / "run.json").write_text("precious")
    monkeypatch.chdir(tmp_path)
    oracle = Numbered(case)
    result = case.run(lambda x: os.chdir(other) or oracle(x), checkpoint="run.json")
    assert (other / "run.json").read_text() == "precious"
    assert pba.load(tmp_path / "run.json").nfev == result.nfev


def test_a_second_run_on_one_checkpoint_is_refused(case, path):
    def oracle(_):
        case.run(Numbered(case), checkpoint=path)

    with pytest.raises(OSError, match="in use by another"):
        case.run(oracle, checkpoint=path)
    assert case.run(Numbered(case), checkpoint=path).success


def test_a_write_that_fails_in_mid_run_loses_no_answer_and_says_so(case, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    oracle = Numbered(case)
    with pytest.raises(OSError, match="No space") as caught:
        case.run(lambda x: monkeypatch.setattr(os, "fsync", full) or oracle(x), checkpoint=path)
    assert (caught.value.search.nfev, caught.value.checkpoint) == (len(oracle.calls), None)
    assert "lacks the latest answers" in caught.value.__notes__[0]
    assert pba.load(path).nfev == 0
