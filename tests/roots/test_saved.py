"""What a saved search means does not depend on the locator's tuning."""

import ast
import copy
import json
import math
from pathlib import Path

import numpy as np
import pytest

import pbaexact as pba
from pbaexact._migrations import roots as migration
from pbaexact._roots import curves, design, fit, noise, published

FOLDER = Path(__file__).parents[1] / "fixtures"
EXPECTED = sorted(FOLDER.glob("*/expected/find_root-*.json"))
FILES = sorted({*FOLDER.glob("**/find_root-*.json")} - {*EXPECTED})


def own_constants(module):
    """Return the names of the numbers that a module defines, as opposed to those it imports."""
    body = ast.parse(Path(module.__file__).read_text()).body
    names = [node.targets[0].id for node in body if isinstance(node, ast.Assign)]
    return [name for name in names if isinstance(getattr(module, name), int | float | list)]


CONSTANTS = [
    (module, name)
    for module in (curves, design, fit, noise, published)
    for name in own_constants(module)
]


def meaning(search):
    result = search.result()
    interval = result.interval if result.success else None
    return *(numbers.tolist() for numbers in search.samples), result.success, interval


@pytest.fixture(scope="module")
def documents():
    """Return each fixture as it was saved and as version 3 saves it, with what it means."""
    pairs = []
    for path in FILES:
        search = pba.load(path)
        for document in json.loads(path.read_text()), search.to_document():
            pairs.append((document, meaning(search)))
    return pairs


@pytest.mark.parametrize("factor", [0.5, 1.5])
def test_changing_every_constant_of_the_locator_changes_no_saved_search(
    documents, factor, monkeypatch
):
    assert len(CONSTANTS) > 30
    points = pba.find_root(lambda x: x**3 - 0.3, 0, 1, maxfev=20).search.samples[0].tolist()
    for module, name in CONSTANTS:
        value = getattr(module, name)
        changed = np.multiply(value, factor).tolist()
        monkeypatch.setattr(module, name, math.ceil(changed) if type(value) is int else changed)
    assert pba.find_root(lambda x: x**3 - 0.3, 0, 1, maxfev=20).search.samples[0].tolist() != points
    for document, expected in documents:
        assert meaning(pba.RootSearch.from_document(document)) == expected


def test_the_migration_imports_no_solver():
    for path in Path(migration.__file__).parent.glob("roots*.py"):
        assert "pbaexact._roots" not in path.read_text()


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda path: path.parts[-3] + path.stem[9:])
def test_a_released_file_has_the_status_and_the_very_interval_that_its_release_gave(expected):
    then = json.loads(expected.read_text())["outcome"]
    result = pba.load(expected.parents[1] / expected.name).result()
    assert (result.status, list(result.interval)) == (then["status"], then["interval"])


@pytest.mark.parametrize("name", ["v1/find_root-two-outcomes", "v2/find_root-outliers"])
def test_a_releases_evidence_ends_with_the_values_and_the_confidence_that_it_rests_on(name):
    # Each of these runs stopped early, and is a few calls short of success by today's rules.
    search = pba.load(FOLDER / f"{name}.json")
    saved = search.result()
    longer, surer, retold, extended = (copy.copy(search) for _ in range(4))
    longer.set_goal(maxfev=100_000)
    assert longer.result().success
    surer.set_goal(confidence=0.9999)
    retold.tell(retold.undo())
    extended.tell(0, at=saved.x)
    assert [each.done for each in (surer, retold, extended)] == [False] * 3
    extended.undo()
    assert extended.result() == saved


def test_a_wide_success_of_version_1_is_one_only_for_the_goal_that_it_had():
    search = pba.load(FOLDER / "v1" / "find_root-wide.json")
    assert search.result().success
    assert np.ptp(search.interval()) > 0.5
    search.set_goal(maxfev=search.nfev - 1)
    assert not search.result().success


def test_a_success_of_version_1_that_rests_on_clipped_outliers_is_judged_afresh():
    # That release reported success in (0.787, 0.806), under t(1.5) noise with rare spikes.
    result = pba.load(FOLDER / "v1" / "find_root-clipped.json").result()
    assert not result.success
    assert result.interval[0] < 0.6932 < result.interval[1]


@pytest.mark.parametrize("calls", [40, 2000])
def test_infinite_ends_and_values_are_saved_as_plain_json(calls, tmp_path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def f(x):
        return math.log(x) if 0 < x < 2 else math.copysign(math.inf, x - 1)

    path = tmp_path / "run.json"
    result = pba.find_root(f, 0, math.inf, target=0.5, maxfev=calls, checkpoint=path)
    json.loads(path.read_text(), parse_constant=refuse)
    loaded = pba.load(path)
    assert loaded.result() == result
    assert {-math.inf, math.inf} < set(loaded.samples[1].tolist())


@pytest.mark.parametrize(
    "plan",
    [
        [[0.5], [], 1, 0, None, 0, None],
        [[1.5], [0], 1, 0, None, 0, None],
        [[0.5], ["inf"], 1, 0, None, 0, None],
        [[0.5], [0], 0, 0, None, 0, None],
        [[0.5], [0], 1, -1, None, 0, None],
        [[0.5], [0], 1, 0, 0, 0, None],
        [[0.5], [0], 1, 0, None, 2, None],
        [[0.5], [0], 1, 0, None, 0],
    ],
)
def test_a_plan_that_makes_no_sense_is_refused(plan):
    document = pba.RootSearch(0, 1, maxfev=10).to_document()
    document["log"].append(["ask", plan])
    with pytest.raises(ValueError, match=r"plan|calls|at=|unpack"):
        pba.RootSearch.from_document(document)
