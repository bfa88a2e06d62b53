"""Brings the state files of `find_root` up to date.

Version 1 holds the samples and no bets. Each sample is given the bet that a line through the
samples before it suggests. That bet is fixed before its value is read, so the interval is valid.
"""

from base64 import b64decode
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._state.document import Document

# Version 1 asked at up to this many points in turn.
_LONGEST_TURN = 6
_LONGEST_PLAN = 1 << 16
# These are the limits of version 2. A cap of `_LARGEST` meant that there was none.
_BET_LIMIT = 0.9
_LARGEST = 1e290


class _Past(NamedTuple):
    """The samples before a plan, with the target taken off the values."""

    xs: Floats
    values: Floats
    bounds: tuple[float, float] | None


def from_version_1(document: Document) -> Document:
    problem = {**document["problem"], "prior": None}
    last_goal = document["goals"][-1]
    goal = {name: last_goal[name] for name in ("maxfev", "xtol")}
    goal["confidence"] = problem.pop("confidence")
    xs, ys = (np.frombuffer(b64decode(document[name], validate=True), "<f8") for name in "xy")
    if not len(xs) == len(ys) == document["nfev"]:
        raise ValueError("x, y and nfev disagree on the number of samples")
    target = problem["target"]
    values = ys.clip(-_LARGEST, _LARGEST) - target
    declared = problem["y_range"] and tuple(end - target for end in problem["y_range"])

    log: list[object] = [("goal", goal)]
    outcomes: set[float] = set()
    start = 0
    while start < len(xs):
        ahead = xs[start : start + min(1 + start // 20, _LONGEST_PLAN)]
        turn, calls = _turns(ahead)
        points = ahead[:turn]
        bounds = declared or ((min(outcomes), max(outcomes)) if len(outcomes) == 2 else None)
        # The latest half of the samples lies near the root.
        recent = slice(max(start // 2, start - _LONGEST_PLAN), start)
        bets, scale = _bets(points, _Past(xs[recent], values[recent], bounds))
        number = len(log) // 2
        log.append(("ask", (points.tolist(), bets, calls, scale, _LARGEST, 0)))
        log.append(("tell", number, 0, ys[start : start + calls]))
        outcomes.update(np.unique(values[start : start + calls])[:3].tolist())
        start += calls
    return {"version": 2, "problem": problem, "log": log}


def _turns(xs: Floats) -> tuple[int, int]:
    """Return the length of the turn that covers the most of `xs` from its start, and how much."""
    options = []
    for turn in range(1, min(_LONGEST_TURN, len(xs)) + 1):
        covered = turn + int(np.append(xs[turn:] != xs[:-turn], True).argmax())
        options.append((turn, covered))
    return max(options, key=lambda option: option[1])


def _bets(points: Floats, past: _Past) -> tuple[list[float], float]:
    """Return a bet for each point, and the median size of the past values."""
    if len(past.xs) < 3 or np.ptp(past.xs) == 0 or np.ptp(past.values) == 0:
        return [0.0] * len(points), 0.0
    largest = float(np.abs(past.values).max())
    values = past.values / largest
    centre, width = past.xs.mean(), np.ptp(past.xs)
    offsets = (past.xs - centre) / width
    slope = offsets.dot(values) / offsets.dot(offsets)
    variance = np.sum((values - values.mean() - slope * offsets) ** 2) / (len(values) - 2)
    _, first, site = np.unique(past.xs, return_index=True, return_inverse=True)
    is_noisy = bool(np.any(values != values[first][site]))

    bets = []
    for x in points.tolist():
        repeats = past.values[past.xs == x]
        if len(repeats) and not is_noisy:
            bet = 1 / repeats.item(0) if repeats.item(0) else 0.0
        else:
            offset = min(max((x - centre) / width, -1), 1)
            mean = values.mean() + slope * offset
            doubt = variance * (1 / len(values) + offset**2 / offsets.dot(offsets))
            # A mean that its own standard error could explain counts for less.
            mean *= mean**2 / (mean**2 + doubt + 1e-300)
            bet = float(mean / (variance + mean**2 + 1e-300)) / largest
        drop, rise = (max(abs(bound), 1e-300) for bound in past.bounds or (0, 0))
        bets.append(min(max(bet, -_BET_LIMIT / rise), _BET_LIMIT / drop))
    return bets, float(np.median(np.abs(past.values)))


def from_version_2(document: Document) -> Document:
    """A plan gains an estimate, which version 2 did not record, and "no cap" becomes None."""
    log = []
    for kind, *fields in document["log"]:
        if kind == "ask":
            points, bets, calls, scale, cap, tie = fields[0]
            fields = [[points, bets, calls, scale, cap if cap < _LARGEST else None, tie, None]]
        log.append([kind, *fields])
    return {"version": 3, "log": log}
