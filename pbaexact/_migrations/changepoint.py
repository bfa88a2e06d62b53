"""The files of `bisect_integers` and `bisect_graph`."""

import math

import numpy as np

from pbaexact._migrations.measured_version_2 import EDGES, chances_of_sites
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
    """Version 3 has `min_step`, the order of a merge's parents, and one form of forecast."""
    problem = dict(document["problem"])
    if document["kind"] == "graph":
        problem["parent_order"] = []
    favourites = _favourites(with_arrays(document)) if problem["measure"] else None
    log = []
    for event in document["log"]:
        match event:
            case ["goal", goal]:
                log.append(["goal", {**goal, "min_step": 0.05}])
            case ["ask", ["trial", candidates, [leader, parent, share, forecast, stake]]]:
                bins = _measured_bins(*forecast) if problem["measure"] else _binary_bins(*forecast)
                lead = 1.0 if favourites is None or leader in favourites else 0.0
                bet = [leader, parent, share, bins, stake, lead, True, [], None]
                log.append(["ask", ["trial", candidates, bet]])
            case _:
                log.append(event)
    return {"version": 3, "problem": problem, "log": log}


def _favourites(document: Document) -> set[int]:
    """Return the candidates of a measured search that were likely enough to be a success."""
    problem = document["problem"]
    batches, answers = [], []
    for kind, *fields in document["log"]:
        if kind == "goal":
            confidence = fields[0]["confidence"]
        elif kind == "ask":
            batches.append(fields[0][1])
        elif kind == "unrequested":
            point, value = fields
            answers.append((problem["nodes"].index(point) if "nodes" in problem else point, value))
        else:
            number, offset, values = fields
            answers += zip(batches[number][offset:], values, strict=False)
    answers = [(int(candidate), value) for candidate, value in answers if value != "skip"]
    if not answers:
        return set()
    chances = chances_of_sites(problem, answers)
    return {candidate for candidate, chance in chances.items() if chance >= confidence}


def _binary_bins(before: float, after: float) -> list[list[float]]:
    return [[0.5], [(1 - after) / (1 - before), after / before]]


def _measured_bins(centre: float, width: float, *log_odds: float) -> list[list[float]]:
    edges = centre + width * EDGES
    # Where most values were equal, the scale was so narrow that they had the middle bin alone.
    edges = np.where(EDGES < 0, np.minimum(edges, math.nextafter(centre, -math.inf)), edges)
    return [edges.tolist(), list(map(math.exp, log_odds))]
