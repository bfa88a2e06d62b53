"""What a release saved opens with the answers, points and outcome that it had then."""

import json
from pathlib import Path

import numpy as np
import pytest

import pbaexact as pba
from tests.fixtures.write import exact_digest, in_floats, outcome

FIXTURES = Path(__file__).parents[1] / "fixtures"
PINNED = [path.parent.parent / path.name for path in sorted(FIXTURES.glob("v*/expected/*.json"))]
UNPINNED = sorted({*FIXTURES.glob("*.json"), *FIXTURES.glob("v*/*.json")} - {*PINNED})


def label(file):
    return f"{file.parent.name}-{file.stem}"


def expected_of(file):
    return json.loads((file.parent / "expected" / file.name).read_text())


def assert_same_calls(search, expected):
    if isinstance(search, pba.Search):
        points, answers = list(search.queries), list(search.answers)
    else:
        points, answers = zip(*search.log.history(), strict=True)
    assert in_floats(answers) == expected["answers"]
    if "exact_points" not in expected:
        assert list(points) == expected["points"]
    elif isinstance(search, pba.BoundarySearch):
        # Version 2 held no points for this kind. Their last bits depend on the machine's NumPy.
        assert np.allclose(in_floats(points), expected["points"], rtol=0, atol=1e-14)
    else:
        assert exact_digest(points) == expected["exact_points"]


def assert_same_once_saved_again(search, folder):
    search.save(folder / "again.json")
    assert pba.load(folder / "again.json").to_document() == search.to_document()


@pytest.mark.parametrize("file", UNPINNED, ids=label)
def test_a_released_file_with_no_recorded_outcome_opens_and_saves(file, tmp_path):
    assert_same_once_saved_again(pba.load(file), tmp_path)


@pytest.mark.parametrize("file", PINNED, ids=label)
def test_a_released_file_has_its_points_answers_and_outcome(file, tmp_path):
    search, expected = pba.load(file), expected_of(file)
    assert_same_once_saved_again(search, tmp_path)
    assert_same_calls(search, expected)
    then = expected["outcome"]
    if isinstance(search, pba.Search):
        assert exact_digest([search.ask()]) == then["next_query"]
        return
    now = outcome(search)
    for name in ("success", "status", "nfev"):
        assert now[name] == then[name]
    if not then["success"]:
        return
    if "heights" in then:
        assert now["error"] == pytest.approx(then["error"])
        assert now["heights"] == pytest.approx(then["heights"], abs=then["error"] + 1e-15)
    elif isinstance(search, pba.RootSearch):
        # Its estimate and interval are worked out afresh from the values and the bets.
        assert now["interval"][0] <= then["x"] <= now["interval"][1]
        assert then["interval"][0] <= now["x"] <= then["interval"][1]
    else:
        assert now["interval"] == then["interval"]
        assert then["interval"][0] <= now["x"] <= then["interval"][1]
