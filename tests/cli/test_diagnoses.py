"""A test that does not test what the user meant is pointed out in the first calls."""

import re
import shutil
from pathlib import Path

import pytest

from problems.repositories import build, line
from tests.cli.commands import TEST, lines

STEP = '[ "$1" -lt 37 ]'


def calls_before(text, log):
    return len(re.findall(r"^\[\d+\]", log[: log.index(text)], re.MULTILINE))


def test_a_test_that_older_commits_lack_is_shown_with_the_end_of_its_output(cli):
    build(line(12), files=lambda k: {"new_test": ""} if k >= 5 else {})
    test = "seq 100; cat new_test"
    status, found, log = cli("git --good c0 -q", test)
    assert calls_before("has failed all 3 calls at the good commit", log) <= 12
    assert re.search(r"\| 100\n  \| cat: .*new_test.*: No such file", log)
    assert "| 50\n" not in log
    assert (status, "may lack the test" in found["message"]) == (1, True)


def test_a_bad_commit_that_keeps_passing_points_to_the_users_own_checkout(cli):
    build(line(12))
    assert calls_before("your own checkout", cli("git --good c0 --maxfev 12", "true").log) <= 12
    assert "your own checkout" in cli("git --good c0 --noise 0", "true").found["message"]


def test_a_test_that_works_gets_no_diagnosis(cli):
    build(line(6), 3)
    assert "The test has" not in cli("git --good c0", TEST).log
    assert "The test has" not in cli("run --lo 0 --hi 1e9 --integers --maxfev 20", STEP).log


@pytest.mark.parametrize(
    ("options", "script", "told"),
    [
        ("", "false", "failed all 3 calls at the start of the range, 0"),
        ("", "true", "passed all 3 calls at the end of the range, 60"),
        ("--decreasing", "true", "passed all 3 calls at the start of the range, 0"),
        ("--decreasing", "false", "failed all 3 calls at the end of the range, 60"),
    ],
)
def test_a_command_with_one_answer_is_pointed_out_once(options, script, told, cli):
    log = cli(f"run --lo 0 --hi 60 --integers --maxfev 15 {options}", script).log
    assert log.partition("[15]")[0].count(told) == 1


@pytest.mark.parametrize(
    ("options", "script"),
    [
        ("--lo 1 --hi 5000", STEP),
        ("--lo 1 --hi 99 --noise 0 --xtol 0.01", STEP),
        ("--lo 0.5 --hi inf", STEP),
        ("--lo 1 --hi 99", '! [ "$1" -ge 37 ]'),
        ("--lo 1 --hi 99 --decreasing", '[ "$1" -ge 37 ]'),
    ],
)
def test_a_command_for_whole_numbers_is_pointed_to_integers(options, script, cli):
    status, found, log = cli(f"run {options} -q", f"echo >>calls; {script}")
    assert (status, found, "add --integers" in log) == (3, None, True)
    assert re.search(r"\| .*\d\.0", log)
    assert len(lines("calls")) <= 30


def test_a_root_near_an_end_is_not_taken_for_whole_numbers(cli):
    command = ["awk", "BEGIN { exit ARGV[1] + 0 > 1.001 }", "{}"]
    status, found, _ = cli("run --lo 1 --hi 99 --xtol 1e-4 --noise 0", command=command)
    assert (status, float(found["x"])) == (0, pytest.approx(1.001, abs=1e-4))


def test_status_shows_no_success_for_a_run_that_stopped_for_want_of_integers(cli):
    assert cli("run --lo 1 --hi 99 --xtol 1 --state s", STEP).status == 3
    assert cli("status s").found["success"] is False
    assert cli("run --lo 1 --hi 99 --xtol 1 --state s", STEP).status == 3


def test_nor_is_such_a_run_a_success_if_version_0_2_let_it_finish(cli):
    shutil.copy(Path(__file__).with_name("stopped-for-integers.json"), "s")
    found = cli("status s").found
    assert (found["success"], "add --integers" in found["message"]) == (False, True)
    status, _, log = cli("run --lo 1 --hi 99 --xtol 1 --state s", STEP)
    assert (status, "add --integers" in log) == (3, True)
