"""A saved fit means the same under any tuning, and a damaged one is refused."""

import re
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import pbaexact as pba
from pbaexact._boundaries import (
    anchors,
    check,
    grid_strategy,
    locator,
    plane_strategy,
    residuals,
    strategy,
)
from pbaexact._engine.events import unfolded
from problems.boundaries import above, plane

FILES = sorted((Path(__file__).parents[1] / "fixtures").glob("v*/fit_*.json"))
# These are stated limits or parts of the format, and no tuning.
NOT_TUNING = {"MAX_ANCHORS", "MAX_ANSWERS"}
CONSTANTS = [
    (module, name)
    for module in (anchors, check, grid_strategy, locator, plane_strategy, residuals, strategy)
    for name, value in vars(module).items()
    if re.fullmatch(r"[A-Z_]+", name) and isinstance(value, int | float | str | np.ndarray)
    if name not in NOT_TUNING
]


def changed(value, factor):
    if isinstance(value, int):
        return round(value * factor) + (1 if factor > 1 else 0)
    if isinstance(value, str):
        return str(float(value) * factor)
    # A chance stays below 1.
    return value / (1 + value) * factor if np.max(value) < 1 and factor > 1 else value * factor


def loaded(path):
    """Load a search, and return it with its meaning: its questions, answers and success."""
    heard = []
    issue, update_test = strategy.FitStrategy.issue, strategy.FitStrategy.update_test

    def recorded_issue(self, plan):
        questions = issue(self, plan)
        heard.append(questions.listed(0, len(questions)))
        return questions

    def recorded_update(self, questions, answers):
        heard.append(list(answers))
        update_test(self, questions, answers)

    # Listening to the load takes half the time of replaying its history afterwards.
    with patch.multiple(strategy.FitStrategy, issue=recorded_issue, update_test=recorded_update):
        search = pba.load(path)
    assert heard
    fit = search.result()
    if not fit.success:
        return search, (heard, search.nfev)
    bases = np.random.default_rng(0).random((20, len(heard[0][0]) - 1))
    return search, (heard, search.nfev, fit(bases).tolist(), fit.error, fit.message)


def test_there_are_constants_to_change_and_files_to_load():
    assert len(CONSTANTS) > 20
    assert len(FILES) == 16


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_no_constant_changes_what_a_file_means(file, tmp_path, monkeypatch):
    search, expected = loaded(file)
    search.save(resaved := tmp_path / "resaved.json")
    for path, factor in (file, 0.6), (resaved, 1.7):
        with monkeypatch.context() as retuned:
            for module, name in CONSTANTS:
                retuned.setattr(module, name, changed(getattr(module, name), factor))
            _, meaning = loaded(path)
            assert meaning == expected


@pytest.mark.parametrize("kind", ["fit_boundary", "fit_hyperplane"])
def test_a_released_file_that_is_part_way_goes_on_to_a_success(kind):
    search = pba.load(FILES[0].with_name(f"{kind}-part-way.json"))
    surface = plane(pba.to_fraction("1/7"), pba.to_fraction("2/7"))
    oracle = above(surface if kind == "fit_hyperplane" else lambda t: 0.5 + np.sin(3 * t) / 4)
    while not search.done:
        search.tell(oracle(search.ask()))
    assert (search.result().success, search.increasing) == (True, True)


def test_a_saved_budget_is_not_held_to_the_least_of_another_tuning(monkeypatch):
    document = pba.BoundarySearch(2, noise=0.1, budget=300).to_document()
    monkeypatch.setattr(locator.GridLocator, "least_calls", lambda self: 1000)
    assert pba.BoundarySearch.from_document(document).nfev == 0


@cache
def finished(kind):
    search = kind(2, noise=0.1, budget=500)
    while not search.done:
        x = search.ask()
        search.tell(3 * x[1] >= 1 + abs(2 * x[0] - 1))
    return search


@pytest.mark.parametrize(
    ("kind", "step", "field", "nonsense"),
    [
        (pba.BoundarySearch, "start", 1, [10**9]),
        (pba.BoundarySearch, "refine", 1, 1),
        (pba.BoundarySearch, "check", 1, 1.5),
        (pba.BoundarySearch, "check", 3, [99]),
        (pba.BoundarySearch, "check", 4, -1.0),
        (pba.BoundarySearch, "check", 8, 1.0),
        (pba.BoundarySearch, "probe", 1, []),
        (pba.HyperplaneSearch, "anchor", 1, [["0"], ["0"]]),
        (pba.HyperplaneSearch, "check", 2, [["1", 10**9, 10**9]] * 2),
        (pba.HyperplaneSearch, "check", 3, ["2"]),
    ],
)
def test_a_step_that_makes_no_sense_is_refused_on_loading(kind, step, field, nonsense):
    document = finished(kind).to_document()
    events = unfolded(document["log"])
    plan = next(event[1] for event in events if event[0] == "ask" and event[1][0] == step)
    plan[field] = nonsense
    with pytest.raises(ValueError, match=r"its log|dependent|share of the risk"):
        kind.from_document(document)
