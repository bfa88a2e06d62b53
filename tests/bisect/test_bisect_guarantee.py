"""The real code's chance of passing a wrong bracket, summed over every run of answers."""

import math
import pickle

import pytest

import pbaexact as pba
from pbaexact._engine.events import unfolded
from pbaexact._stats import betting

RISK = 0.2
# The chance of each (side, answer). At a wrong left end the worst oracle is a coin, and the right
# end is taken to pass. In a trial, the two ends behave alike.
CASES = {
    "side tests": (0.25, 4, {(0, 0): 0.5, (0, 1): 0.5}),
    "trial": (None, 12, {(0, 0): 0.35, (0, 1): 0.15, (1, 0): 0.35, (1, 1): 0.15}),
}


def has_passed(attempt, risk):
    left = attempt.tests[0] if hasattr(attempt, "tests") else attempt.trial
    return left.confirms(risk)


def first_claim(noise):
    """Return the plan with which a real run opens its claim, with a forecast of 1/4 and 3/4."""
    search = pba.bisect(lambda x: x >= 0.5, noise=noise, xtol=0.1).search
    plan = next(plan for plan in plans_of(search) if plan[0] == "open")
    return *plan[:7], 0.25, 0.75, False, 0


def plans_of(search):
    return [event[1] for event in unfolded(search.log.events) if event[0] == "ask"]


def chance_of_passing(attempt, risk, chances):
    """Runs with as many expected answers merge. Those left undecided count as passed."""
    alive, total = {0: (pickle.dumps(attempt), 1.0)}, 0.0
    while (undecided := sum(mass for _, mass in alive.values())) > RISK / 300:
        earlier, alive = alive, {}
        for expected, (saved, mass) in earlier.items():
            for (side, answer), chance in chances.items():
                state, key = pickle.loads(saved), expected + (side == answer)
                state.count(side, answer, risk)
                if has_passed(state, risk):
                    total += mass * chance
                elif state.verdict(risk) is None:
                    kept, gathered = alive.get(key) or (pickle.dumps(state), 0)
                    alive[key] = kept, gathered + mass * chance
    return total + undecided


def chance_of_any_wrong_success(name):
    noise, claims, chances = CASES[name]
    run = pba.Bisection(noise=noise, confidence=1 - RISK).log.strategy
    attempts = [run.issue(first_claim(noise)).attempt for _ in range(claims)]
    return sum(chance_of_passing(attempt, run.risk, chances) for attempt in attempts)


@pytest.mark.parametrize("name", CASES)
def test_all_of_a_runs_claims_together_stay_within_the_risk(name):
    assert chance_of_any_wrong_success(name) <= RISK


@pytest.mark.parametrize("name", CASES)
def test_twice_the_risk_would_be_caught(name, monkeypatch):
    monkeypatch.setattr(betting, "log_threshold", lambda risk: -math.log(2 * risk))
    assert chance_of_any_wrong_success(name) > RISK


def test_a_share_that_is_not_halved_at_each_attempt_would_be_caught(monkeypatch):
    monkeypatch.setattr(betting.Purse, "withdraw", lambda _, share: share)
    assert chance_of_any_wrong_success("side tests") > RISK


def test_a_trials_tosses_are_fair_and_differ_from_run_to_run():
    def sides(seed):
        oracle, search = pba.noisy(lambda x: x >= 0.3, 0.3, seed), pba.Bisection(xtol=0.1)
        while not search.done:
            search.tell(oracle(search.ask()))
        return tuple(plan[2] for plan in plans_of(search) if plan[0] == "test")

    runs = [sides(seed) for seed in range(12)]
    tosses = [side for run in runs for side in run]
    assert len(set(runs)) == len(runs)
    assert abs(sum(tosses) - len(tosses) / 2) < 2.5 * math.sqrt(len(tosses))
