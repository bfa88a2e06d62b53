"""The exact chance that the real code confirms a false claim, summed over every toss."""

import copy
import math
import random

import pytest

from pbaexact import SKIP, GraphSearch, IntegerSearch
from pbaexact._changepoint import strategy
from pbaexact._changepoint.trials import Bet, Forecast, Trials
from problems.clock import run_on_clock

RISK = 0.05


@pytest.fixture
def chance_of_success(monkeypatch):
    """Runs a search once for each sequence of tosses, and adds up those that succeed."""

    def total(new_search, run):
        chance, scripts = 0.0, [[]]
        while scripts:
            script, weights = scripts.pop(), []

            def toss(seed, number, share, script=script, weights=weights):
                if len(weights) == len(script):
                    scripts.append([*script, False])
                    script.append(True)
                weights.append(share if script[len(weights)] else 1 - share)
                return script[len(weights) - 1]

            monkeypatch.setattr(strategy, "toss", toss)
            run(search := new_search())
            chance += math.prod(weights) * search.result().success
        return chance

    return total


def by_the_clock(answers):
    """An oracle that ignores the candidate: an outage that comes and goes."""
    stream = iter(answers)
    return lambda candidate: next(stream)


def sure_of_1(maxfev):
    search = IntegerSearch(0, 1, noise=0, maxfev=maxfev + 2)
    search.tell(False, at=0)
    search.tell(True, at=1)
    return search


@pytest.mark.parametrize("answers", [[1, 0] * 4, [1] * 8, [0, 0, 0, 1, 1, 1, 1, 0]])
def test_an_oracle_that_ignores_the_candidate_passes_no_more_than_the_risk(
    chance_of_success, answers
):
    chance = chance_of_success(
        lambda: sure_of_1(6), lambda search: run_on_clock(search, by_the_clock(answers), 1)
    )
    assert RISK / 2 < chance <= RISK


def test_the_risk_holds_with_workers_when_failures_return_sooner(chance_of_success):
    def run(search):
        run_on_clock(search, by_the_clock([0, 1] * 4), 3, lambda answer: 1 if answer else 10)

    assert RISK / 2 < chance_of_success(lambda: sure_of_1(5), run) <= RISK


def test_tosses_are_counted_in_the_order_of_asking():
    search = sure_of_1(100)
    (first, *others), log = search.ask(12), search.log
    for batch, candidate in zip(list(log.open)[1:], others, strict=True):
        log.record(batch, 0, [candidate])
    assert not search.result().success
    search.tell(first)
    assert search.result().success


def test_a_merge_that_is_like_one_parent_passes_no_more_than_the_risk(chance_of_success):
    def new_search():
        parents = {"merge": ["good", "twin"]}
        search = GraphSearch(parents, noise=0, confidence=0.8, maxfev=10)
        for node in ("good", "twin", "merge"):
            search.tell(node == "merge", at=node)
        return search

    def run(search):
        def oracle(node):
            bet = search.log.open[-1].questions.plan.bet
            # Against "good" the merge really differs. Against "twin" only time matters.
            return node == "merge" if bet and bet.parent == 1 - twin else search.nfev % 2

        twin = search.log.strategy.candidates.number("twin")
        run_on_clock(search, oracle, 1)

    assert 0.1 < chance_of_success(new_search, run) <= 0.2


def test_a_parent_is_set_aside_wrongly_no_more_than_the_risk(chance_of_success):
    def new_search():
        search = GraphSearch({"merge": ["good", "old"]}, noise=0, confidence=0.8, maxfev=16)
        for node in ("good", "old", "merge") * 3:
            search.tell(node != "good", at=node)
        return search

    def run(search):
        def oracle(node):
            bet = search.log.open[-1].questions.plan.bet
            # The merge really differs from "good". Between that and "old" only time matters.
            return node == "merge" if bet and bet.root is None else search.nfev % 2

        run_on_clock(search, oracle, 1)

    assert 0.1 < chance_of_success(new_search, run) <= 0.2


def chance_of_passing(trials, bet, answers_to, tosses):
    """`answers_to(candidate)` lists the answers to one toss: some skips, and then an answer."""
    if trials.passed(RISK):
        return 1.0
    if not tosses:
        return 0.0
    chance = 0.0
    for candidate, share in (1, bet.leader_share), (0, 1 - bet.leader_share):
        twin, answers = copy.deepcopy(trials), iter(answers_to(candidate))
        twin.add(bet, [0], [candidate], [next(answers)])
        while twin.to_retry:
            assert twin.to_retry == [candidate]
            twin.add_retries([next(answers)])
        chance += share * chance_of_passing(twin, bet, answers_to, tosses - 1)
    return chance


FORECASTS = [Forecast((0.5,), (1 / 99, 99)), Forecast((-3, 0, 0.5), (1 / 500, 1 / 9, 1, 500))]


@pytest.mark.parametrize("skips", [0, 2, 100])
@pytest.mark.parametrize("forecast", FORECASTS)
def test_a_parent_that_skips_does_not_bias_the_coin(skips, forecast):
    def answers_to(candidate):
        return [1] if candidate else [SKIP] * skips + [1]

    chance = chance_of_passing(Trials(), Bet(1, 0, 0.5, forecast, 0.99), answers_to, 7)
    assert chance == 1 / 32  # Five tosses in a row must pick the leader.


def test_an_oracle_that_answers_a_retry_about_its_previous_query_is_not_confirmed():
    bet = Bet(1, 0, 0.5, FORECASTS[0], 0.99)
    assert chance_of_passing(Trials(), bet, lambda candidate: [SKIP, candidate], 7) == 0


def test_an_oracle_that_skips_every_other_call_and_lags_by_one_has_no_success():
    asked = []

    def oracle(k):
        asked.append(k)
        return SKIP if len(asked) % 2 else asked[-2] >= 1

    search = sure_of_1(100)
    run_on_clock(search, oracle, 1)
    assert not search.result().success


def test_runs_of_one_problem_do_not_share_their_tosses():
    def tosses(seed):
        search, rng = IntegerSearch(0, 1, noise=0.2), random.Random(seed)
        for k in [0, 1] * 20:
            search.tell(k ^ (rng.random() < 0.2), at=k)
        return tuple(search.ask(20))

    assert len({tosses(seed) for seed in range(10)}) == 10
