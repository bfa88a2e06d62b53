"""No constant of the locator can change what a saved search holds, or whether it succeeded."""

import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import pbaexact as pba
from pbaexact import _changepoint
from pbaexact._changepoint.posterior import ChangePrior

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted([*FIXTURES.glob("v*/integers-*.json"), *FIXTURES.glob("v*/graph-*.json")])
# The trials and the candidates' numbering belong to the state format, and the rest is no tuning.
FIXED_MODULES = {"api", "candidates", "trials"}
FIXED_NAMES = {"RISE", "FALL", "HORIZON", "_NO_NODE", "_LARGEST", "_SAMPLE_SIZE"}


def changed(value):
    if isinstance(value, ChangePrior):
        return value._replace(flat=1000 * value.flat)
    return value + 1 if isinstance(value, int) else 0.7 * value


def constants():
    found = pkgutil.iter_modules(_changepoint.__path__)
    names = [f"_changepoint.{one.name}" for one in found if one.name not in FIXED_MODULES]
    for module in [import_module(f"pbaexact.{name}") for name in [*names, "_stats.rates"]]:
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        for owner in [module, *(c for c in classes if c.__module__ == module.__name__)]:
            for name, value in vars(owner).items():
                is_number = isinstance(value, int | float | np.ndarray | ChangePrior)
                if is_number and name.isupper() and name not in FIXED_NAMES:
                    yield owner, name, changed(value)


def contents(search):
    result = search.result()
    return search.answers, list(search.log.history()), result.success and result.x


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_changed_constants_leave_a_saved_search_as_it_was(file, monkeypatch, tmp_path):
    search = pba.load(file)
    search.save(tmp_path / "again.json")
    expected = contents(search)
    changes = list(constants())
    assert len(changes) > 30
    for owner, name, value in changes:
        monkeypatch.setattr(owner, name, value)
    for path in file, tmp_path / "again.json":
        assert contents(pba.load(path)) == expected


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("v2/integers-*.json")), ids=lambda f: f.stem)
def test_a_search_that_version_2_had_ended_asks_nothing_more(file):
    outcome = json.loads((file.parent / "expected" / file.name).read_text())["outcome"]
    assert pba.load(file).done == (outcome["status"] != "budget_exhausted")


def test_a_measured_trial_of_version_2_needed_the_posterior_too():
    document = json.loads((FIXTURES / "v2" / "integers-measured.json").read_text())
    assert pba.IntegerSearch.from_document(document).result().success
    # The trial at 37 stands, but these builds show that the step there is only scatter.
    for build in range(20, 55):
        if build not in (36, 37):
            document["log"] += [["steer", build, 10 + build % 2 + n / 50] for n in range(4)]
    assert not pba.IntegerSearch.from_document(document).result().success


@pytest.mark.parametrize(("name", "rise"), [("quiet", 10.12 / 9.998), ("loud", 10.87 / 9.984)])
def test_a_measured_no_change_of_version_2_claims_only_what_that_release_ruled_out(name, rise):
    # Each rise is the ratio of the two levels in the message of release 0.2.0.
    search = pba.load(FIXTURES / "v2" / f"integers-measured-no-change-{name}.json")
    again = pba.IntegerSearch.from_document(search.to_document())
    assert search.done
    assert again.result() == search.result()
    percent = re.search(r"rules out a step of (.*?)%", search.result().message)[1]
    assert float(percent) == pytest.approx(100 * (rise - 1), abs=0.1)
    assert "of the runs" not in search.result().message


def test_an_ending_of_version_2_does_not_outlast_its_goal_or_its_answers():
    def loaded():
        return pba.load(FIXTURES / "v2" / "integers-measured-no-change-loud.json")

    assert loaded().finished(confidence=0.9)
    assert not loaded().finished(confidence=0.9999)
    search = loaded()
    search.set_goal(min_step=0.05)
    assert not search.done
    search = loaded()
    for _ in range(20):
        search.tell(100, at=99)
    assert not search.done
    search = loaded()
    for _ in range(100):
        search.undo()
    assert search.result().status == "budget_exhausted"
