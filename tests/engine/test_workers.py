"""Workers: where oracles can run, what they draw there, and what survives a failure."""

import math
import multiprocessing
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction

import mpmath
import numpy as np
import psutil
import pytest

import pbaexact as pba
from pbaexact._engine.events import GOAL
from pbaexact._engine.log import EventLog
from pbaexact._engine.strategy import Questions
from tests.engine.solvers import dask_client

MEETING, MET = threading.Barrier(4, timeout=20), threading.Event()
GENERATOR, LEGACY, PLAIN = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
SEQUENCE, IN_ARRAY = np.random.SeedSequence(0), np.array([np.random.default_rng(0)])
PAIRED = np.random.RandomState(0)
PAIRED.randn()  # It keeps the second of the pair that it drew.


class Model:
    def __init__(self):
        self.parts = {"rng": np.random.default_rng(0)}

    def __call__(self, x):
        return self.parts["rng"].random()


MODEL = Model()


def helper():
    return PLAIN.random()


def by_reference(x):
    return GENERATOR.random()


def closure():
    rng = random.Random(0)
    return lambda x: rng.random()


def seeded_globals(x):
    return random.random() if x < 0.5 else np.random.rand()


DRAWS = {
    "a global Generator": by_reference,
    "a global RandomState": lambda x: LEGACY.rand(),
    "a cached normal": lambda x: PAIRED.randn() + 0.5,
    "a helper's global": lambda x: helper(),
    "a closure": closure(),
    "an attribute": Model(),
    "a global's attribute": lambda x: MODEL(x),
    "a spawned generator": lambda x: np.random.default_rng(SEQUENCE.spawn(1)[0]).random(),
    "one in an array": lambda x: IN_ARRAY[0].random(),
    "the modules' own": seeded_globals,
}


@pytest.fixture(scope="module", params=["count", "fork", "spawn", "threads"])
def workers(request):
    if request.param == "count":
        yield 2
    elif request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context(request.param)) as pool:
            yield pool


@pytest.mark.parametrize("name", DRAWS)
def test_no_draw_of_a_generator_is_repeated_by_a_copy(name, workers):
    np.random.seed(0)
    runs = [
        pba.find_root(DRAWS[name], 0, 1, target=0.5, maxfev=20, workers=workers) for _ in range(2)
    ]
    values = np.concatenate([run.search.samples[1] for run in runs])
    assert len(set(values)) == len(values) > 20


def test_a_lambda_with_mpmath_gets_its_digits_on_workers(workers):
    with mpmath.workdps(60):
        root = mpmath.sqrt(2)
    oracle = pba.noisy(lambda x: mpmath.mpf(1) * x >= root, 0.02)
    result = pba.bisect(
        oracle, 1, 2, noise=0.05, xtol="1e-30", confidence=1 - 1e-6, workers=workers
    )
    assert result.success
    assert abs(result.x**2 - 2) < Fraction(3, 10**30)


def test_a_noisy_coin_sent_call_by_call_is_still_a_coin():
    coin = pba.noisy(bool, 0.5, rng=0)
    coin(1)
    assert 60 < sum(pickle.loads(pickle.dumps(coin))(1) for _ in range(200)) < 140


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_noisy_coin_does_not_repeat_its_parent():
    coin, (reader, writer) = pba.noisy(bool, 0.5, rng=0), os.pipe()
    coin(1)
    if not (child := os.fork()):
        os.write(writer, bytes(coin(1) for _ in range(64)))
        os._exit(0)
    os.waitpid(child, 0)
    assert os.read(reader, 64) != bytes(coin(1) for _ in range(64))


def test_a_dask_worker_may_die_in_mid_run(tmp_path):
    mark, rng = tmp_path / "died", np.random.default_rng(0)

    def oracle(x):
        if abs(x - 0.3) < 1e-3 and not mark.exists():
            mark.touch()
            os._exit(1)
        return (x >= 0.3) != (rng.random() < 0.05)

    with dask_client(n_workers=2, threads_per_worker=2) as client:
        pool = client.get_executor()
        result = pba.bisect(oracle, noise=0.1, xtol=1e-5, confidence=1 - 1e-6, workers=pool)
    assert mark.exists()
    assert (result.success, result.x) == (True, pytest.approx(0.3, abs=1e-5))


def waiting_for_three_others(x):
    if not MET.is_set():
        with suppress(threading.BrokenBarrierError):
            MEETING.wait()
            MET.set()
    return x >= 0.3


def test_a_dask_cluster_that_starts_empty_is_kept_busy_once_it_has_workers():
    with dask_client(n_workers=0, threads_per_worker=4, processes=False, protocol="tcp") as client:
        threading.Timer(0.2, client.cluster.scale, [1]).start()
        pba.bisect(waiting_for_three_others, noise=0.1, xtol=0.01, workers=client.get_executor())
    assert MET.is_set()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux has CPU affinity")
def test_one_worker_for_each_core_counts_only_the_cores_that_may_be_used():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        result = pba.find_root(lambda x: os.getpid(), 0, 1, maxfev=4, workers=-1)
    finally:
        os.sched_setaffinity(0, allowed)
    assert set(result.search.samples[1]) == {os.getpid()}


def test_an_exception_keeps_every_answer_that_came_back():
    returned, lock = [], threading.Lock()

    def oracle(x):
        with lock:
            if len(returned) < 10:
                returned.append(x)
                return x >= 0.3
        time.sleep(0.2)
        raise KeyboardInterrupt

    with ThreadPoolExecutor(4) as pool, pytest.raises(KeyboardInterrupt) as caught:
        pba.bisect(oracle, noise=0.1, workers=pool)
    assert caught.value.search.nfev == 10


def test_a_worker_that_dies_is_a_clear_error_that_keeps_the_answers():
    with pytest.raises(RuntimeError, match="a worker died") as caught:
        pba.bisect(lambda x: os._exit(1) if abs(x - 0.3) < 1e-4 else x >= 0.3, workers=2)
    assert caught.value.search.nfev > 5


class AwkwardError(Exception):
    def __init__(self, where, why):
        super().__init__(f"{why} at {where}")


def test_an_exception_that_cannot_travel_is_still_named():
    def oracle(x):
        raise AwkwardError(x, "no licence")

    # Once Dask is imported, any exception can travel.
    with pytest.raises((RuntimeError, AwkwardError), match="no licence"):
        pba.bisect(oracle, workers=2)


def test_ctrl_c_stops_a_worker_in_the_middle_of_an_import():
    script = """
import _imp, os, time, pbaexact as pba
def oracle(x):
    _imp.acquire_lock()  # From here on, no other thread can import anything.
    os.write(1, b".")
    time.sleep(600)
pba.bisect(oracle, workers=2)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as run:
        try:
            assert run.stdout.read(2) == b".."
            run.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in run.communicate(timeout=30)[1]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def test_ctrl_c_stops_the_workers_children_and_lets_them_clean_up(tmp_path):
    script = """
import subprocess, pbaexact as pba
slow = "trap 'touch cleaned; exit' TERM; echo $$; while :; do sleep 0.1; done"
if __name__ == "__main__":
    pba.bisect(lambda x: subprocess.call(["sh", "-c", slow]), workers=2, checkpoint="run.json")
"""
    words, quiet = [sys.executable, "-c", script], subprocess.DEVNULL
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=quiet) as run:
        shells = [psutil.Process(int(run.stdout.readline())) for _ in range(2)]
        run.send_signal(signal.SIGINT)
        run.wait(30)
    assert not any(shell.is_running() for shell in shells)
    assert (tmp_path / "cleaned").exists()


class Repeats:
    """A strategy that asks at one point again and again, and notes the order that tests see."""

    budget = math.inf
    increasing = True

    def __init__(self):
        self.counted = []

    def propose(self, count):
        return 0

    def issue(self, plan):
        return Questions([plan])

    def update_test(self, questions, answers):
        self.counted += answers

    set_goal = update_posterior = lambda *_: None


def test_tests_count_answers_in_the_order_asked_however_they_return():
    log = EventLog(Repeats, [(GOAL, {})])
    batches = [log.issue(1) for _ in range(5)]
    for number, counted in [(3, []), (1, []), (0, [0, 1]), (4, [0, 1]), (2, [0, 1, 2, 3, 4])]:
        log.record(batches[number], 0, [number])
        assert log.strategy.counted == counted


def test_quick_failures_told_at_one_point_do_not_come_first_in_a_test():
    log = EventLog(Repeats, [(GOAL, {})])
    for _ in range(200):
        for _ in range(4):
            log.issue(1)
        for answer in (1, 1, 0):
            log.record_at(0, answer)
            assert log.issue(1) is None
        log.record_at(0, 0)
    assert 65 < sum(log.strategy.counted[::4]) < 135


def test_a_coin_whose_trues_return_sooner_is_seldom_a_success():
    def outcome(seed):
        search, rng = (
            pba.Bisection(noise=0.3, xtol=0.2, maxfev=96, confidence=0.8),
            random.Random(seed),
        )
        while points := search.ask(16):
            answers = [(x >= 0.9 or rng.random() < 0.5, x) for x in points]
            for answer, x in sorted(answers, reverse=seed % 2):
                search.tell(answer, at=x)
        result = search.result()
        return result.success and result.interval[1] < 0.9

    assert sum(map(outcome, range(100))) <= 20
