"""The files of `bisect_integers` and `bisect_graph`."""

import math

import numpy as np

from pbaexact._migrations.changepoint_version_2 import EDGES, Judgement, judge
from pbaexact._state.document import Document
from pbaexact._state.encoding import with_arrays


def from_version_1(document: Document) -> Document:
    """Version 1 ran no trial, so its answers steer the search and cannot confirm a result."""
    problem = {**document["problem"], "measure": False}
    labels = {"items": problem.pop("items")} if "items" in problem else {}
    if problem["prior"] is not None:
        problem["prior"] = np.array(problem["prior"], float)
    goal = {"confidence": 0.95, "maxfev": None, "setup_cost": 0.0}
    log = [("goal", goal), *(("unrequested", k, answer) for k, answer in document["answers"])]
    return {"version": 2, "problem": problem, "labels": labels, "log": log}


def from_version_2(document: Document) -> Document:
    """Version 3 has `min_step`, the order of a merge's parents, and one form of forecast.

    A run stopped with only just enough evidence by its release's rules.
    So that ending is the field `ending` of a last goal. The plain goal follows it once more,
    so that `undo` drops the ending with the answer that it rests on.
    """
    problem = dict(document["problem"])
    if document["kind"] == "graph":
        problem["parent_order"] = []
    judgement = _judgement(with_arrays(document))
    log = []
    for event in document["log"]:
        match event:
            case ["goal", old_goal]:
                goal = {**old_goal, "min_step": 0.05}
                log.append(["goal", goal])
            case ["ask", ["trial", candidates, [leader, parent, share, forecast, stake]]]:
                bins = _measured_bins(*forecast) if problem["measure"] else _binary_bins(*forecast)
                lead = 1.0 if not problem["measure"] or leader in judgement.favourites else 0.0
                bet = [leader, parent, share, bins, stake, lead, True, [], None]
                log.append(["ask", ["trial", candidates, bet]])
            case _:
                log.append(event)
    if judgement.ending:
        if judgement.min_step is not None:
            goal = {**goal, "min_step": max(float(f"{judgement.min_step:.2g}"), 1e-12)}
        log += [["goal", {**goal, "ending": judgement.ending}], ["goal", goal]]
    return {"version": 3, "problem": problem, "log": log}


def _judgement(document: Document) -> Judgement:
    problem = document["problem"]
    batches, outcomes = [], []
    asked = 0
    for kind, *fields in document["log"]:
        if kind == "goal":
            confidence = fields[0]["confidence"]
        elif kind == "ask":
            batches.append(fields[0][1])
        elif kind == "unrequested":
            point, value = fields
            outcomes.append((problem["nodes"].index(point) if "nodes" in problem else point, value))
        else:
            number, offset, values = fields
            outcomes += zip(batches[number][offset:], values, strict=False)
            asked += len([value for value in values if value != "skip"])
    answers = [(int(candidate), float(value)) for candidate, value in outcomes if value != "skip"]
    if not answers:
        return Judgement(set(), None)
    judgement = judge(problem, answers, asked, confidence)
    if judgement.ending == "hidden" and len(answers) == len(outcomes):
        # Only the trial can make this a success. The ending spares it a further look around.
        return judgement._replace(ending="confirmed")
    return judgement


def _binary_bins(before: float, after: float) -> list[list[float]]:
    return [[0.5], [(1 - after) / (1 - before), after / before]]


def _measured_bins(centre: float, width: float, *log_odds: float) -> list[list[float]]:
    edges = centre + width * EDGES
    # Where most values were equal, the scale was so narrow that they had the middle bin alone.
    edges = np.where(EDGES < 0, np.minimum(edges, math.nextafter(centre, -math.inf)), edges)
    return [edges.tolist(), list(map(math.exp, log_odds))]
