"""`start`, `ask`, `tell`, `undo` and `status`."""

import json
import math
import random
import shutil
import zlib
from fractions import Fraction
from pathlib import Path

import pytest

import pbaexact as pba
from pbaexact._state.checkpoint import locked
from tests.cli.commands import PATIENCE, started

OLD = Path(__file__).parents[1] / "fixtures" / "v1"


def answer_all(cli, answer, at_once=1):
    while points := cli(f"ask s -n {at_once}").found["next"]:
        for x in reversed(points):
            while x is not None:
                status, found, log = cli(f"tell s {answer(x)} --at {x}")
                assert (status, log) == (0, "")
                # With one question at a time, `tell` has printed the next.
                x = found.get("next") if at_once == 1 else None
    return cli("status s").found


@pytest.mark.parametrize("at_once", [1, 3])
@pytest.mark.parametrize(
    ("options", "answer", "root", "within"),
    [
        ("--lo 0 --hi 1 --noise 0.1 --xtol 0.01", lambda x: Fraction(x) > 0.3, 0.3, 0.01),
        ("--lo 0 --hi 1 --xtol 0.01", lambda x: Fraction(x) > 0.3, 0.3, 0.01),
        ("--lo -50 --hi 49 --integers", lambda k: "bad" if k >= -7 else "good", -7, 0),
        ("--lo 0 --hi 30 --measure", lambda k: -5 + (k >= 11), 11, 0),
        ("--lo 0 --hi 1 --value --maxfev 100 --xtol 1e-6", lambda x: float(x) - 0.3, 0.3, 1e-6),
    ],
    ids=["reals", "reals with no noise given", "integers", "measure", "value"],
)
def test_every_search_by_hand_reaches_a_success(options, answer, root, within, at_once, cli):
    cli(f"start s {options}")
    assert cli("status s").found["status"] == "searching"
    found = answer_all(cli, answer, at_once)
    assert (found["success"], float(found["x"])) == (True, pytest.approx(root, abs=within))
    assert (cli("ask s").status, cli("tell s 1").status) == (1, 2)


def test_a_real_that_was_printed_rounded_is_still_the_one_that_was_asked(cli):
    cli("start s --lo 0 --hi 1 --noise 0.1 --xtol 0.01 --backend exact")
    assert answer_all(cli, lambda x: Fraction(x) > 0.3)["success"]


def test_a_search_that_spent_its_calls_goes_on_with_more(cli):
    cli("start s --lo 0 --hi 99 --integers --maxfev 2")
    assert answer_all(cli, lambda k: k >= 37)["status"] == "budget_exhausted"
    assert cli("ask s --xtol 1").status == 2
    cli("ask s --maxfev 100")
    assert answer_all(cli, lambda k: k >= 37)["x"] == 37


def test_undo_and_refusals_leave_the_question_as_it_was(cli):
    cli("start s --lo 0 --hi 1 --noise 0.2 --backend exact")
    assert cli("tell s yes --at 0.50").found == {"answers": 1, "next": "0.3125"}
    for refused in "tell s skip", "tell s maybe", "tell s no --at 2", "start s --lo 0 --hi 1":
        assert cli(refused).status == 2
    cli("tell s 0")
    assert cli("undo s").found == {"answers": 1, "next": "0.3125"}


def test_a_timeout_is_an_answer_only_with_measure(cli):
    cli("start s --lo 0 --hi 9 --measure")
    cli("tell s timeout --at 9")
    assert pba.load("s").answers == ((9, math.inf),)
    assert "no unit" in cli("tell s 12ms").log
    cli("start t --lo 0 --hi 9 --value --maxfev 50")
    assert cli("tell t timeout").status == 2


def test_an_item_is_named_by_a_unique_start(cli):
    Path("items").write_text("1.0\n1.1\n1.10\n2.0-beta\n2.0-final\n")
    cli("start s --items items")
    for words in "PASS --at 1.1", "fail --at 2.0-f", "skip --at 2.0-b":
        cli(f"tell s {words}")
    assert "could be any of 2.0-beta, 2.0-final" in cli("tell s bad --at 2").log
    assert cli("tell s bad --at 3").status == 2
    assert list(pba.load("s").answers) == [(1, 0), (4, 1), (3, pba.SKIP)]


def test_a_graph_saved_from_python_is_answered_by_its_nodes(cli):
    pba.GraphSearch({"left": ["base"], "right": ["base"], "merge": ["left", "right"]}).save("s")
    assert answer_all(cli, lambda node: node in ("right", "merge"))["x"] == "right"


def test_a_graph_is_answered_by_its_nodes(cli):
    Path("graph").write_text("merge left right\nleft base\nright base\n")
    cli("start s --graph graph")
    assert answer_all(cli, lambda node: node in ("right", "merge"))["x"] == "right"


def test_a_boundary_is_fitted_by_hand_and_its_budget_can_be_raised(cli):
    cli("start s --box -1 1 --box 10 20 --noise 0.01 --maxfev 75")
    cli("ask s --maxfev 110")
    assert "was not asked" in cli("tell s pass --at -0.3,11").log
    assert "outside the bounds" in cli("tell s pass --at 2,11").log
    found = answer_all(cli, lambda x: float(x.split(",")[1]) >= 13, at_once=4)
    assert (found["success"], 75 < found["nfev"] <= 110) == (True, True)
    assert found["estimates"] == pytest.approx([13] * len(found["nodes"]), abs=found["error"])
    assert "height at -1 " in cli("status s", as_json=False).found


def test_status_reads_a_boundary_fit(cli):
    fit = pba.fit_boundary(lambda x: x[1] >= 0.4, 2, noise=0.1, budget=600, checkpoint="s")
    found = cli("status s").found
    assert (found["nfev"], found["status"]) == (fit.nfev, fit.status)
    point = cli("undo s").found["next"]
    assert cli(f"tell s {float(point.split(',')[1]) >= 0.4} --at {point}").log == ""
    assert cli("status s").found == found


@pytest.mark.parametrize("path", sorted(OLD.glob("*.json")), ids=lambda path: path.stem)
def test_status_reads_what_the_first_release_saved_and_changes_nothing(path, cli):
    shutil.copy(path, "s")
    status, found, _ = cli("status s")
    assert (status, Path("s").read_bytes()) == (0, path.read_bytes())
    assert found["nfev"] > 0
    assert cli("status s", as_json=False).status == 0


def test_status_counts_the_confirmation_of_a_finished_bisection(cli):
    result = pba.bisect(pba.noisy(lambda x: x >= 0.3, 0.1, rng=0), noise=0.1, checkpoint="s")
    found = cli("status s").found
    assert (found["status"], found["nfev"]) == ("converged", result.nfev)
    assert list(map(float, found["interval"])) == pytest.approx([0.3, 0.3], abs=3e-12)


def test_a_plain_search_of_the_first_release_goes_on_by_hand(cli):
    shutil.copy(OLD / "search-by-hand.json", "s")
    cli("undo s")
    assert cli("undo s").found == {"answers": 1, "next": "0.3125"}
    assert cli("tell s no --at 2").status == 2
    assert cli("status s --confidence 0.5").found["interval"] == ["0", "0.5"]
    assert cli("tell s no --at 0.3125").found["answers"] == 2
    assert cli("tell s yes --at 0.9").found["answers"] == 3
    assert list(pba.load("s").queries) == [Fraction(1, 2), Fraction(5, 16), Fraction(9, 10)]


def test_a_run_over_items_of_the_first_release_resumes(cli):
    shutil.copy(OLD / "integers-items-part-way.json", "s")
    Path("items").write_text("".join(f"build-{k}\n" for k in range(20)))
    _, found, _ = cli("run --items items --noise 0.1 --state s", '[ "${1#build-}" -lt 13 ]')
    assert found["item"] == "build-13"
    assert list(pba.load("s").answers[:3]) == [(9, 0), (14, 1), (11, 0)]


def test_commands_wait_for_the_file_say_so_and_drop_no_answer(cli):
    cli("start s --lo 0 --hi 99 --integers")
    with locked("s"):
        tellers = [started(f"tell s 1 --at {k}") for k in range(3)]
        assert all("Waiting" in teller.stderr.readline() for teller in tellers)
    for teller in tellers:
        teller.communicate(timeout=PATIENCE)
    assert sorted(pba.load("s").answers) == [(k, 1) for k in range(3)]


def places(value):
    """Every (container, key) within a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize(
    "options", ["--items items", "--lo 0 --hi 1 --noise 0.1", "--lo 0 --hi 1 --value --maxfev 50"]
)
def test_a_state_file_with_any_field_spoilt_gives_an_answer_or_a_message(options, cli):
    Path("items").write_text("a\nb\nc\nd\n")
    cli(f"start s {options}")
    cli("tell s 1")
    whole, rng = Path("s").read_text(), random.Random(0)
    for _ in range(60):
        document = json.loads(whole)
        del document["checksum"]
        container, key = rng.choice(list(places(document)))
        container[key] = rng.choice([None, -1, 7, 0.5, "x", [], {}, [[]], True])
        content = json.dumps(document, sort_keys=True, separators=(",", ":"))
        document["checksum"] = f"{zlib.crc32(content.encode()):08x}"
        Path("s").write_text(spoilt := json.dumps(document))
        status, _, log = cli(rng.choice(["status s", "ask s", "tell s 0", "undo s"]))
        assert status < 2 or (log.startswith("pbaexact: ") and Path("s").read_text() == spoilt)
