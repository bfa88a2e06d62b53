"""A test that does not test what the user meant is pointed out in the first calls."""

import re
import shutil
from pathlib import Path

import pytest

from problems.repositories import build, line
from tests.cli.commands import SURE, TEST, lines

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


@pytest.mark.parametrize(
    ("setup", "test"), [("true", "echo no compiler; exit 125"), ("echo no compiler; false", "true")]
)
def test_a_search_that_only_skips_is_pointed_out_with_the_reason(setup, test, cli):
    build(line(12))
    _, found, log = cli(["git", "--good", "c0", "-q", "--maxfev", "4", "--setup", setup], test)
    assert calls_before("All 3 calls were skipped", log) == 3
    assert "  | no compiler" in log.partition("[4]")[0]
    assert "work in a fresh clone" in found["message"]


def test_a_commit_that_changes_a_file_which_the_command_names_is_reported_so(cli):
    build(line(4), 1, files=lambda k: {"new_test": ""} if k >= 2 else {})
    found = cli(f"{SURE} --decreasing", "cat new_test").found
    assert (found["subject"], "It changes new_test" in found["message"]) == ("change 2", True)
    found = cli(SURE, "cat new_test; ! ls | grep ^bu").found
    assert (found["subject"], "It changes" in found["message"]) == ("change 1", False)


def test_only_a_level_that_never_changes_is_blamed_on_the_command(cli):
    line = "run --lo 0 --hi 30 --measure --confidence 0.7 --min-step 1"
    assert "uses its value" in cli(line, "echo 5").found["message"]
    message = cli(line, "echo $(($1 < 12 ? 9 : 5))").found["message"]
    assert ("--decreasing" in message, "uses its value" in message) == (True, False)


def test_the_calls_of_an_earlier_run_count_towards_a_warning(cli):
    cli("start s --lo 0 --hi 60 --integers")
    for _ in range(2):
        cli("tell s skip")
    log = cli("run --lo 0 --hi 60 --integers --state s --maxfev 3", "exit 125").log
    assert "All 3 calls were skipped" in log.partition("The search goes on")[0]
    assert "The search goes on" in log


@pytest.mark.parametrize(
    ("content", "program", "advice"),
    [
        ("#!/bin/sh\r\ntrue\r\n", "./test.sh", "Windows line endings"),
        ("#!/no/such/shell\n", "./test.sh", "not the interpreter"),
        ("true\n", "./test.sh", "must begin with a line such as #!/bin/sh"),
        ("#!/bin/sh\n", "test.sh", "Write ./test.sh"),
        ("", "make && ./test.sh", "sh -c 'COMMAND'"),
        ("", "pytst", "not on the PATH"),
        ("", "DEBUG=1", "sh -c 'COMMAND'"),
    ],
)
def test_a_program_that_cannot_start_gets_the_advice_that_fits(content, program, advice, cli):
    Path("test.sh").write_text(content)
    Path("test.sh").chmod(0o755)
    status, _, log = cli("run --lo 0 --hi 9 --integers", command=[program, "{}"])
    assert (status, advice in log) == (3, True)


def test_a_test_that_works_gets_no_diagnosis(cli):
    build(line(6), 3)
    assert "The test has" not in cli("git --good c0", TEST).log
    for options in "--hi 1e9", "--hi 99 --target 0.5":
        assert "The test has" not in cli(f"run --lo 0 {options} --integers --maxfev 20", STEP).log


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
        ("--lo 1 --hi 5000 --target 0.5", STEP),
    ],
)
def test_a_command_for_whole_numbers_is_pointed_to_integers(options, script, cli):
    status, found, log = cli(f"run {options} -q", f"echo >>calls; {script}")
    assert (status, found, "add --integers" in log) == (3, None, True)
    assert re.search(r"\| .*\d\.0", log)
    assert len(lines("calls")) <= 30


def test_a_chance_that_changes_only_at_a_whole_number_is_no_success(cli):
    # The command fails below 37 and at every fraction, and the search learns that direction.
    status, found, log = cli("run --lo 1 --hi 99 --target 0.5 -q --state s", '[ "$1" -ge 37 ]')
    assert (status, found, "add --integers" in log) == (3, None, True)
    assert cli("status s").found["success"] is False


@pytest.mark.parametrize(
    "options",
    [
        "--lo 0 --hi 1 --maxfev 12",
        "--lo 0 --hi 99 --integers --target 0.5 --maxfev 12",
    ],
)
def test_reals_and_chances_point_out_a_command_that_always_fails(options, cli):
    _, found, log = cli(f"run {options} -q", "echo no such file; false")
    warning = log.partition("The search goes on")[0]
    assert "failed all 10 calls. Its output ended:\n  | no such file" in warning
    assert f"failed all {found['nfev']} calls" in found["message"]


def test_a_box_is_told_of_one_answer_only_at_its_end(cli):
    _, found, log = cli("run --box 0 1 --box 0 1 --noise 0.01 --maxfev 75", "true")
    assert f"passed all {found['nfev']} calls" in found["message"]
    assert "The search goes on" not in log


@pytest.mark.parametrize("options", ["fail", "skip", "fail --measure"])
def test_a_timeout_that_is_too_short_is_named_as_the_cause(options, cli):
    line = f"run --lo 0 --hi 1 --integers --maxfev 8 --timeout 0.001 --on-timeout {options}"
    _, found, log = cli(line, "exec sleep 600")
    for text in found["message"], log.partition("The search goes on")[0]:
        assert ("may be too short" in text, "Check" in text) == (True, False)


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
