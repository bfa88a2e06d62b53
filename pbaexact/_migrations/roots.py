"""Reads the state files of release 0.1, which hold the samples and no bets."""

from base64 import b64decode

import numpy as np

from pbaexact._engine.log import ASK, GOAL, TELL, Event
from pbaexact._roots.problem import read_goal, read_problem
from pbaexact._roots.strategy import RootPlan, RootStrategy
from pbaexact._state.document import Document

_LONGEST_TURN = 6  # that release asked at up to this many points in turn
_LONGEST_PLAN = 1 << 16


def from_version_1(document: Document) -> Document:
    """Each sample gets the bet that the samples before it suggest, so the interval is valid."""
    arguments = dict(document["problem"])
    confidence = arguments.pop("confidence")
    problem = read_problem(**arguments, prior=None)
    last = document["goals"][-1]
    goal = read_goal(last["maxfev"], last["xtol"], confidence)._asdict()
    xs, ys = (np.frombuffer(b64decode(document[name], validate=True), "<f8") for name in "xy")
    if not len(xs) == len(ys) == document["nfev"]:
        raise ValueError("x, y and nfev disagree on the number of samples")

    strategy = RootStrategy(problem)
    strategy.set_goal(goal)
    log: list[Event] = [(GOAL, goal)]
    start = 0
    while start < len(xs):
        ahead = xs[start : start + min(1 + start // 20, _LONGEST_PLAN)]
        turn, calls = _turns(ahead)
        points = [float(strategy.read_point(x)) for x in ahead[:turn].tolist()]
        plan = RootPlan(points, [0.0] * turn, calls)
        if len(strategy.standing.sites.rows) > 1:
            guess = strategy.standing.guess
            bets = guess.repeat_bets if guess.sharp or guess.lost else guess.bets
            plan = strategy.staked(points, bets(points), calls)
        questions = strategy.issue(plan)
        values = strategy.read_answers(ys[start : start + len(questions)], questions, 0)
        strategy.update_test(questions, values)
        log += [(ASK, plan), (TELL, len(log) // 2, 0, values)]
        start += len(questions)
    return {"version": 2, "problem": problem.saved(), "log": log}


def _turns(xs: "np.ndarray[tuple[int, ...], np.dtype[np.float64]]") -> tuple[int, int]:
    """The length of the turn that covers the most of `xs` from its start, and how much."""
    options = []
    for turn in range(1, min(_LONGEST_TURN, len(xs)) + 1):
        agreeing = turn + int(np.append(xs[turn:] != xs[:-turn], True).argmax())
        options.append((turn, agreeing))
    return max(options, key=lambda option: option[1])


def from_version_2(document: Document) -> Document:
    return {"version": 3}
