"""Brings the state files of `find_root` up to date.

Each release judged its bets in its own way, and a run that stopped early had only just enough
evidence. So the log ends with what the release itself had refuted, which stands until a further
value is counted. It is the field `evidence` of a goal. The plain goal follows it once more, so that
`undo` drops the evidence with the value that it rests on.
"""

import random
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pbaexact._migrations import roots_version_1, roots_version_2
from pbaexact._migrations.roots_evidence import LARGEST, Unrefuted
from pbaexact._numbers.arrays import Floats
from pbaexact._state.document import Document
from pbaexact._state.encoding import with_arrays

# Version 1 asked at up to this many points in turn.
_LONGEST_TURN = 6
# No plan of version 2 had more calls.
_LONGEST_PLAN = 1 << 17


def _evidence_events(goal: Document, unrefuted: Unrefuted, any_width: bool) -> list[object]:
    evidence = {**unrefuted._asdict(), "any_width": any_width}
    return [("goal", {**goal, "evidence": evidence}), ("goal", goal)]


@np.errstate(over="ignore")
def from_version_1(document: Document) -> Document:
    """The samples become plans, with the bets that the release had placed on them."""
    problem: Document = {**document["problem"], "prior": None}
    goals = [roots_version_1.Goal(**goal) for goal in document["goals"]]
    confidence = problem.pop("confidence")
    goal = {"maxfev": goals[-1].maxfev, "xtol": goals[-1].xtol, "confidence": confidence}
    xs, ys = (np.frombuffer(b64decode(document[name], validate=True), "<f8") for name in "xy")
    if not len(xs) == len(ys) == document["nfev"]:
        raise ValueError("x, y and nfev disagree on the number of samples")
    lo, hi, target = problem["lo"], problem["hi"], problem["target"]
    if not np.all((lo <= xs) & (xs <= hi) & (np.abs(ys) <= LARGEST)):
        raise ValueError("a sample is out of range")
    values = ys - target
    bounds = problem["y_range"] and tuple(end - target for end in problem["y_range"])
    old_problem = roots_version_1.Problem(lo, hi, problem["integer"], bounds, 1 - confidence, goals)
    replay = roots_version_1.replay(old_problem, xs, values)

    log: list[object] = [("goal", goal)]
    start = 0
    for bets, cap in replay.rounds:
        # The latest half of the samples lies near the root.
        recent = values[max(start // 2, start - _LONGEST_PLAN) : start]
        scale = float(np.median(np.abs(recent))) if start else 0.0
        while len(bets):
            turn, calls = _turns(xs[start : start + min(len(bets), _LONGEST_PLAN)])
            points = xs[start : start + turn].tolist()
            number = len(log) // 2
            log.append(("ask", (points, bets[:turn].tolist(), calls, scale, cap, 0, None)))
            log.append(("tell", number, 0, ys[start : start + calls]))
            start += calls
            bets = bets[calls:]
    if replay.unrefuted:
        # Without xtol, any bracket was a success once the run was done.
        log += _evidence_events(goal, replay.unrefuted, replay.done and goal["xtol"] is None)
    return {"version": 3, "problem": problem, "log": log}


def _turns(xs: Floats) -> tuple[int, int]:
    """Return the length of the turn that covers the most of `xs` from its start, and how much."""
    options = []
    for turn in range(1, min(_LONGEST_TURN, len(xs)) + 1):
        covered = turn + int(np.append(xs[turn:] != xs[:-turn], True).argmax())
        options.append((turn, covered))
    return max(options, key=lambda option: option[1])


@np.errstate(over="ignore")
def from_version_2(document: Document) -> Document:
    """A plan gains an estimate, which version 2 did not record, and "no cap" becomes None."""
    log: list[object] = []
    for kind, *fields in document["log"]:
        if kind == "ask":
            points, bets, calls, scale, cap, tie = fields[0]
            fields = [[points, bets, calls, scale, cap if cap < LARGEST else None, tie, None]]
        elif kind == "goal":
            (goal,) = fields
        log.append([kind, *fields])

    problem = document["problem"]
    limit = 2.0**52 if problem["integer"] else LARGEST
    ends = max(float(problem["lo"]), -limit), min(float(problem["hi"]), limit)
    risk = 1 - goal["confidence"]
    unrefuted = roots_version_2.replay(_batches(document), ends, bool(problem["y_range"]), risk)
    return {"version": 3, "log": log + _evidence_events(goal, unrefuted, any_width=False)}


def _batches(document: Document) -> Iterator[roots_version_2.Batch]:
    """Yield the values that version 2 had counted, one point of one plan at a time."""
    for plan, answers in _counted_plans(document):
        points, bets, _, scale, cap, tie = plan
        values = answers.clip(-LARGEST, LARGEST) - document["problem"]["target"]
        for turn, (x, bet) in enumerate(zip(points, bets, strict=True)):
            yield roots_version_2.Batch(x, values[turn :: len(points)], bet, scale, cap, tie)


def _counted_plans(document: Document) -> Iterator[tuple[roots_version_2.Plan, Floats]]:
    """Yield each plan with its answers, once it and all the earlier ones are whole."""
    plans: list[roots_version_2.Plan] = []
    answers: list[Floats] = []
    missing: list[int] = []
    counted = 0
    # Answers that were told at equal points are shuffled among them, once nothing is missing.
    ambiguous: defaultdict[float, list[tuple[int, int]]] = defaultdict(list)
    for kind, *fields in with_arrays(document["log"]):
        if kind == "ask":
            plans.append(roots_version_2.Plan(*fields[0]))
            answers.append(np.empty(min(plans[-1].calls, _LONGEST_PLAN)))
            missing.append(plans[-1].calls)
        elif kind == "unrequested":
            x, answer = fields
            yield roots_version_2.Plan([x], [0], 1, 0, LARGEST, 0), np.array([answer], float)
        elif kind != "goal":
            number, offset, told = fields
            answers[number][offset : offset + len(told)] = np.array(told, float)
            missing[number] -= len(told)
            if kind == "tell-any":
                points = plans[number].points
                ambiguous[points[offset % len(points)]].append((number, offset))
            if ambiguous and any(missing[counted:]):
                continue
            generator = random.Random(len(plans))
            for slots in ambiguous.values():
                shuffled = [answers[number][offset] for number, offset in slots]
                generator.shuffle(shuffled)
                for (number, offset), answer in zip(slots, shuffled, strict=True):
                    answers[number][offset] = answer
            ambiguous.clear()
            while counted < len(plans) and not missing[counted]:
                yield plans[counted], answers[counted]
                counted += 1
