"""The files of `bisect_integers` and `bisect_graph`."""

import numpy as np

from pbaexact._state.document import Document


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
    return {"version": 3}
