"""`pbaexact run`, and what all the commands share."""

import csv
import errno
import math
import os
import pty
import random
import re
import signal
import subprocess
import termios
from fractions import Fraction
from pathlib import Path

import pytest

import pbaexact as pba
from pbaexact._cli.main import main
from pbaexact._cli.notation import notation_of
from pbaexact._cli.report import progress_line
from problems.repositories import lucky
from tests.cli.commands import (
    ASCII_LOCALE,
    PATIENCE,
    PROGRAM,
    is_running,
    lines,
    started,
    wait_until,
)

INTEGERS = "run --lo 0 --hi 60 --integers --noise 0"
STEP = '[ "$1" -lt 37 ]'


def awk(program):
    return ["awk", f"BEGIN {{ x = ARGV[1] + 0; {program} }}", "{}"]


def saved_in(log):
    return re.search(r"--state (\S+)$", log)[1]


def test_simulate_reports_digits_that_are_right(cli):
    _, found, _ = cli("simulate --root 1/3 --noise 0.1 -n 5e4 --seed 0")
    assert found["correct_digits"] == pytest.approx(50_000 * 0.3681 / math.log(10), rel=0.04)
    assert found["estimate"].startswith("0." + "3" * (found["correct_digits"] - 1))
    assert found["rate"] == pytest.approx(found["capacity"], rel=0.04)


def test_a_terminal_shows_a_progress_bar():
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, 80))
    words = [*PROGRAM, "simulate", "--noise", "0.1", "-n", "1000"]
    printed = subprocess.run(words, stdout=subprocess.PIPE, stderr=writer, check=True).stdout
    assert b"correct digits" in printed
    os.write(writer, b".")
    assert b"%|" in os.read(reader, 4096)


def test_study_writes_a_table_and_a_picture(cli):
    pytest.importorskip("matplotlib")
    _, found, _ = cli(
        "study --noise 0.1 0.3 -n 2000 --backend float exact --seed 0 --plot f.png --csv e.csv"
    )
    assert [row["rate"] > 0.05 for row in found] == [False, True, False, True]
    rows = list(csv.DictReader(Path("e.csv").read_text().splitlines()))
    assert len(rows) == 4000
    assert float(rows[-1]["log10_median"]) == found[-1]["log10_median_error"]
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run --lo 0 --hi 1 --noise 0,1 -- true {}", "no commas"),
        ("simulate --noise 0.1 -n 1e13", "limit"),
        ("study --noise 0.1 -n 10 --csv missing/e.csv", "does not exist"),
        ("study --noise 0.1 -n 10 --plot figure.foo", "try .png"),
        ("run --lo 0 --hi 9 --integers -- true", "no {}"),
        ("run --box 0 1 --box 0 1 --noise 0.1,0.2 --maxfev 500 -- true {}", "one chance"),
        ("run --lo 9 --hi 0 -- true {}", "--lo '9' must be below --hi '0'"),
        ("run --lo 0 --hi 9 --noise 0 0 0 -- true {}", "one chance or two"),
        ("run --box 0 1 --box 0 1 --maxfev 500 -- true {}", "--box needs --noise"),
        ("run --box 1 0 --box 0 1 --noise 0.1 --maxfev 500 -- true {}", "--box 1 0 is empty"),
        ("run --box 0 1 --noise 0.1 --maxfev 500 -- true {}", "two or more axes"),
        ("run --box 0 1 --box 0 1 --lo 0 -- true {}", "--lo does not apply to --box"),
        ("run --lo 0 --hi 9 --integers --xtol 1 -- true {}", "--xtol does not apply"),
        ("run --lo 0 --hi 1 --timeout 1 --on-timeout skip -- true {}", "cannot be skipped"),
        ("run --lo 0 --hi 9 --measure --timeout 1 --on-timeout pass -- true {}", "no number"),
        ("run --lo 0 --hi 1 --value -- echo {}", "needs --maxfev"),
        ("run --lo 0 --hi 9 --target 200 -- echo {}", "add --value"),
        ("run --lo 0 --hi 9 --target 0.5 --noise 0.1 -- true {}", "does not apply to --target"),
        ("run --lo 0 --hi 9 --integers --min-step 0.1 -- true {}", "without --measure"),
        ("run --lo 0 --hi 9 --target 1e-6 -- true {}", "50000050 calls; give --maxfev"),
        ("run --items missing.txt -- true {}", "missing.txt"),
        ("ask missing.json", "missing.json"),
        ("git --good v1 ./test.sh", "give the command after --"),
        ("git --good v1 -- true", "not a git repository"),
    ],
)
def test_bad_input_is_one_line_and_status_two(line, cause, cli, capfd):
    assert main(line.split()) == 2
    (message,) = capfd.readouterr().err.splitlines()
    assert cause in message
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("code", [1, 2, 124])
def test_any_ordinary_exit_code_is_a_failure(code, cli, tmp_path):
    status, found, log = cli(INTEGERS, f"echo chatter; {STEP} || exit {code}")
    assert (status, found["x"], found["success"]) == (0, 37, True)
    assert "Leading: 37 (" in log
    assert list(tmp_path.glob("*/*")) == []


def test_a_long_run_shows_every_answer_and_the_leaders_now_and_then():
    search = pba.IntegerSearch(0, 9)
    shown = []
    for _ in range(400):
        search.tell(False, at=0)
        shown.append(progress_line(search, notation_of(search), 0, 0))
    assert all(line.startswith(f"[{k}] 0: pass") for k, line in enumerate(shown, 1))
    with_leaders = ["Leading" in line for line in shown]
    assert (all(with_leaders[:199]), sum(with_leaders[300:])) == (True, 34)


def test_skips_that_hide_the_change_give_the_range_they_leave(cli):
    _, found, _ = cli(
        f"{INTEGERS} --state s", '[ "$1" -lt 30 ] && exit 0; [ "$1" -lt 33 ] && exit 125; exit 1'
    )
    assert found["interval"] == [30, 33]
    assert cli("status s", as_json=False).found.split()[:4] == ["interval", "30", "to", "33"]


def test_a_reversed_test_is_told_which_option_cures_it(cli):
    status, found, _ = cli("run --lo 0 --hi 60 --integers", f"! {STEP}")
    assert (status, "--decreasing" in found["message"]) == (1, True)
    assert cli(f"{INTEGERS} --decreasing", f"! {STEP}").found["x"] == 37


def test_a_graph_is_searched_with_its_nodes_as_text(cli):
    Path("graph").write_text("a r\nb$x r\nm a b$x\n")
    assert cli("run --graph graph", '[ "$1" = a ] || [ "$1" = r ]').found["x"] == "b$x"
    assert "read as code" in cli("run --graph graph", "test {} = a").log


@pytest.mark.parametrize("backend", ["float", "exact"])
def test_a_flat_boundary_is_fitted_through_a_command(backend, cli):
    line = f"run --box 0 1 --box -1 2 --flat --noise 0.05 --maxfev 300 --backend {backend}"
    above = awk('split(ARGV[1], p, ","); exit p[2] >= p[1] / 4 + 0.5')
    status, found, _ = cli(line, command=above)
    plane = [float(found["coefficients"][0]), float(found["intercept"])]
    assert (status, plane) == (0, pytest.approx([0.25, 0.5], abs=2 * float(found["error"])))
    assert float(found["error"]) < 0.01


def test_a_float_trace_is_written_as_far_as_it_goes(cli):
    status, _, log = cli("simulate --noise 0.1 -n 500 --backend float --seed 0 --trace t.csv")
    answers = int(re.search(r"after (\d+) answers", log)[1])
    assert (status, cli("compare t.csv").found["queries"]) == (1, answers)


def test_an_end_may_be_infinite(cli):
    assert cli("run --lo 0 --hi inf --integers --noise 0", STEP).found["x"] == 37
    found = cli("run --lo -inf --hi inf --xtol 0.01", command=awk("exit x >= -123.4")).found
    assert float(found["x"]) == pytest.approx(-123.4, abs=0.01)
    line = "run --value --lo 0 --hi inf --maxfev 200 --xtol 0.01"
    assert cli(line, command=awk("print x - 123.4")).found["x"] == pytest.approx(123.4, abs=0.01)


@pytest.mark.parametrize("failure", ["exit 126", "exit 127", "exit 139", "kill -9 $$"])
def test_a_failure_stops_with_the_state_saved_and_a_rerun_resumes(failure, cli):
    script = f"[ -e calls ] && [ $(wc -l <calls) = 3 ] && {failure}; echo >>calls; {STEP}"
    status, _, log = cli(INTEGERS, script)
    assert status == 3
    _, found, _ = cli(f"{INTEGERS} --state {saved_in(log)}", f"echo >>calls; {STEP}")
    assert (found["x"], found["nfev"]) == (37, len(lines("calls")))


@pytest.mark.parametrize(
    ("meaning", "status", "answers"), [("stop", 3, []), ("fail", 1, [1]), ("skip", 1, [pba.SKIP])]
)
def test_a_timeout_stops_the_run_or_has_the_given_meaning(meaning, status, answers, cli):
    line = f"{INTEGERS} --timeout 0.05 --on-timeout {meaning} --maxfev 1 --state s"
    assert cli(line, "sleep 600").status == status
    assert [answer for _, answer in pba.load("s").answers] == answers


@pytest.mark.parametrize(
    ("ending", "jobs"), [(signal.SIGTERM, 1), (signal.SIGHUP, 1), (signal.SIGINT, 3)]
)
def test_a_signal_saves_the_state_stops_the_tree_and_is_no_answer(ending, jobs, cli):
    script = f"""mkdir first 2>&- && exit 0; trap 'echo >>cleaned; exit 1' TERM
        sh -c 'echo $$ >>pids; exec sleep 600' & wait; {STEP}"""
    line = f"run --lo 0 --hi 999 --integers --state s -j {jobs}"
    with started(line, script, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)) as process:
        wait_until(lambda: len(lines("pids")) == jobs)
        process.send_signal(ending)
        assert process.wait(PATIENCE) == 130
    assert pba.load("s").nfev == 1
    assert len(lines("cleaned")) == jobs
    assert not any(map(is_running, lines("pids")))


def test_a_reader_that_leaves_gives_no_answer(cli):
    os.mkfifo("go")
    script = "mkdir first 2>&- && exit 0; cat go; echo testing || exit 1"
    with started(f"{INTEGERS} --state s", script) as process:
        process.stderr.readline()
        process.stderr.close()
        Path("go").write_text("")
        assert process.wait(PATIENCE) == 141
    assert [answer for _, answer in pba.load("s").answers] == [0]


def test_a_stream_that_the_shell_closed_takes_nothing_from_the_other(cli, monkeypatch):
    monkeypatch.setattr("sys.stderr", None)
    assert cli(INTEGERS, f"echo chatter; {STEP}").found["x"] == 37
    monkeypatch.setattr("sys.stdout", None)
    assert cli(INTEGERS, STEP)[:2] == (0, None)


def test_answers_survive_a_state_file_that_cannot_be_written(cli):
    Path("folder").mkdir()
    status, _, log = cli(f"{INTEGERS} --state folder/s", f"echo >>calls; rm -rf folder; {STEP}")
    assert (status, "folder/s could not be written" in log) == (2, True)
    assert pba.load(saved_in(log)).nfev == len(lines("calls"))


def test_answers_that_no_file_takes_are_not_called_saved(cli, monkeypatch):
    def full(_):
        if Path("calls").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    status, _, log = cli(f"{INTEGERS} --state s", f"touch calls; {STEP}")
    assert (status, "answers are lost" in log, "resume" in log) == (2, True, False)


def test_jobs_run_at_once(cli):
    # No call ends before three have begun.
    script = f"echo >>begun; until [ $(wc -l <begun) -ge 3 ]; do sleep 0.01; done; {STEP}"
    _, found, _ = cli(f"{INTEGERS} -j 3 --timeout {PATIENCE}", script)
    assert (found["x"], found["nfev"]) == (37, len(lines("begun")))


ITEMS = ["plain", "two words", "$(touch x)", "a;b", "it's", "{}", "é", "last"]
ITEM_STEP = 'printf "%s\\n" "$1" >>seen; case "$1" in plain|two*) ;; *) exit 1;; esac'


def test_items_reach_the_command_as_text(cli):
    Path("items").write_text("\n".join(["# oldest first", *ITEMS]), "utf-8")
    assert cli("run --items items --noise 0.1", ITEM_STEP).found["item"] == "$(touch x)"
    assert {"two words", "$(touch x)"} <= set(lines("seen")) <= set(ITEMS)
    assert not Path("x").exists()


def test_items_are_spoken_of_by_name_and_none_is_blamed_for_nothing(cli):
    Path("items").write_text("\n".join(f"build-{letter}" for letter in "abcdefghijklmnopqrst"))
    _, text, _ = cli("run --items items --noise 0", 'test "$1" \\< build-n', as_json=False)
    assert text.split()[:2] == ["item", "build-n"]
    assert not re.search(r"\b1[23]\b", text.partition("nfev")[0])
    status, text, _ = cli("run --items items --noise 0", "true", as_json=False)
    assert (status, text.split()[0]) == (1, "success")


def test_items_are_not_pasted_into_a_script(cli):
    Path("items").write_text("\n".join(ITEMS))
    status, _, log = cli("run --items items", command=["sh", "-c", "echo {}"])
    assert (status, "would be read as code" in log) == (2, True)


def test_answers_are_not_applied_to_another_list(cli):
    Path("items").write_text("a\nb\nc\n")
    cli("start s.json --items items")
    Path("items").write_text("a\nc\nb\n")
    status, _, log = cli("run --items items --state s.json", "true")
    assert (status, "another search" in log) == (2, True)


def test_a_real_reaches_the_command_with_enough_digits(cli):
    # Between -1 and 0, decimals compare as their texts do, in reverse.
    below_the_root = f'[ "$1" = -1 ] || [ "$1" != 0 -a "$1" \\> -0.{"3" * 60} ]'
    status, found, _ = cli("run --lo -1e0 --hi 0 --noise 0 --xtol 1e-24", below_the_root)
    low, high = map(Fraction, found["interval"])
    assert status == 0
    assert low < Fraction(-1, 3) < high < low + Fraction(3, 10**24)


def test_a_far_root_of_an_endless_range_gets_the_digits_that_it_needs(cli):
    root = 10**40 + Fraction(1, 3)
    script = f"""whole=${{1%.*}}; [ ${{#whole}} -lt 41 ] ||
        [ ${{#whole}} = 41 -a "$1" \\< {10**40}.333333333 ]"""
    status, found, _ = cli("run --lo 0 --hi inf --noise 0 --xtol 1e-3", script)
    assert status == 0
    assert abs(Fraction(found["x"]) - root) <= Fraction(1, 1000)


@pytest.mark.parametrize("noise", ["", "--noise 0 0.4", "--noise 0,0.4"])
def test_reals_need_no_noise_and_take_a_pair(noise, cli):
    status, found, _ = cli(f"run --lo 0 --hi 1 --xtol 1e-4 {noise}", command=awk("exit x >= 0.3"))
    assert (status, float(found["x"])) == (0, pytest.approx(0.3, abs=1e-4))


def test_a_command_that_reads_a_float_is_exposed(cli):
    line = "run --lo 0 --hi 1 --noise 0 --xtol 1e-17"
    status, found, _ = cli(line, command=awk("exit x >= 0.3"))
    assert (status, found["status"]) == (1, "precision_exhausted")


def test_reals_with_no_sharp_change_are_pointed_to_an_option_that_takes_exit_codes(cli):
    rng = random.Random(0)
    search = pba.Bisection(0, 1, xtol=1e-6)
    while not search.done:
        search.tell(rng.random() < search.ask())
    search.save("s")
    assert "use --target 0.5" in cli("status s").found["message"]


def test_a_real_cannot_be_skipped(cli):
    status, _, log = cli("run --lo 0 --hi 1 --noise 0.1", "exit 125")
    assert (status, "cannot be skipped" in log) == (3, True)


def test_value_finds_where_a_printed_number_reaches_the_target(cli):
    line = "run --value --lo 0 --hi 3 --target 2 --maxfev 200 --xtol 1e-6 --state s.json"
    assert "no usable number" in cli(line, "echo nan").log
    status, found, _ = cli(line, command=awk('print "working"; printf "%.17g\\n", x ^ 2'))
    assert (status, found["x"]) == (0, pytest.approx(math.sqrt(2), abs=1e-6))
    assert cli("status s.json").found == found


def test_measure_finds_where_a_printed_number_steps(cli):
    script = f"""[ "$1" = 30 ] && exit 125; echo >>calls; luck=$(($(wc -l <calls) * 7 % 10))
        {STEP} && echo 10.$luck || echo 12.$luck"""
    status, found, _ = cli("run --measure --lo 0 --hi 60", script)
    assert (status, found["x"]) == (0, 37)
    assert found["levels"] == pytest.approx([10.45, 12.45], abs=0.46)


def test_a_benchmark_that_fails_stops_the_run_and_is_told_how_to_skip(cli):
    status, _, log = cli("run --measure --lo 0 --hi 3", "echo 1; exit 1")
    assert (status, "125 to skip" in log) == (3, True)


def test_large_counts_are_shown_to_the_unit(cli):
    line = "run --measure --lo 0 --hi 3 --confidence 0.7"
    text = cli(line, "echo $((1000000001 + ($1 >= 2)))", as_json=False).found
    assert "1000000001 before, 1000000002 after" in text


def test_a_value_that_is_refused_in_mid_run_loses_no_earlier_one(cli):
    script = '[ -e once ] && echo 1e999 && exit; touch once; echo "$1"'
    status, _, log = cli("run --value --lo -1 --hi 1 --maxfev 50", script)
    assert status == 3
    assert pba.load(saved_in(log)).nfev == 1


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "-ceu", "echo {}"],
        ["sh", "-cx", "echo {}"],
        ["sh", "-c", "--", "echo {}"],
        ["env", "-S", "sh -c 'echo {}'"],
        ["awk", 'BEGIN { system("echo {}") }'],
    ],
)
def test_shell_syntax_is_never_put_within_an_argument(command, cli):
    Path("items").write_text("a\nb; touch MARK\nc\n")
    status, _, log = cli("run --items items", command=command)
    assert (status, "would be read as code" in log) == (2, True)
    assert not Path("MARK").exists()


def test_plain_items_may_stand_within_an_argument(cli):
    Path("items").write_text("v1.0\nv1.1+b2\nteam/x@2\n")
    command = ["sh", "-c", "test {} = v1.0"]
    assert cli("run --items items --noise 0", command=command).found["item"] == "v1.1+b2"


def test_a_terminal_gets_no_escape_from_an_item(cli):
    hostile = "b\x1b]0;title\x07\x9b2J\u202e"
    Path("items").write_text(f"a\n{hostile}\nc\n", "utf-8")
    _, text, log = cli("run --items items --noise 0 --state s", '[ "$1" = a ]', as_json=False)
    assert text.split()[1] == r"b\x1b]0;title\x07\x9b2J\u202e"
    assert cli("status s").found["item"] == hostile
    cli("start t --items items")
    asked = cli("ask t -n 3", as_json=False).found
    assert (text + log + asked).replace("\n", "").isprintable()
    assert cli(["tell", "t", "fail", "--at", text.split()[1]]).status == 0


def test_items_can_come_from_standard_input_even_if_the_locale_lacks_a_letter(cli, monkeypatch):
    for name, value in ASCII_LOCALE.items():
        monkeypatch.setenv(name, value)
    test = """[ "$1" != "$(printf '\\303\\251')" ]"""
    with started("run --items - --noise 0", test, stdin=subprocess.PIPE, encoding="utf-8") as ran:
        assert ran.communicate("a\né\n")[0].split()[:2] == ["item", r"\xe9"]


def test_an_item_that_looks_like_an_argument_keeps_its_name(cli):
    Path("items").write_text("noise=0\ntarget=arm64\nxtol\n")
    found = cli("run --items items --noise 0", '[ "$1" = noise=0 ]').found
    assert "target=arm64" in found["message"]


# It fails never at 650, half the time at 800 and always at 950, by the digits of the golden ratio.
LOAD = """read n 2>&- <calls; echo $((n += 1)) 1<>calls
    [ $((n * 61803 % 100000 * 300 / 100000 + 650)) -ge "${1#load-}" ]"""


def test_target_finds_where_the_chance_of_failing_reaches_it(cli):
    status, found, _ = cli("run --lo 1 --hi 5000 --integers --target 0.5 --state s", LOAD)
    low, high = found["interval"]
    assert (status, 500 < low <= 800 <= high < 950) == (0, True)
    assert abs(found["x"] - 800) < 3 * found["stderr"] < 100
    assert "approximate" in cli("status s", as_json=False).found
    cli("undo s")
    assert cli("tell s fail").status == 0
    assert (
        "another search"
        in cli(
            "run --lo 1 --hi 5000 --integers --value --target 0.5 --maxfev 9 --state s", "echo 1"
        ).log
    )


def test_target_searches_items(cli):
    Path("items").write_text("".join(f"load-{load}\n" for load in range(500, 1100, 50)))
    found = cli("run --items items --target 0.6 --maxfev 150", LOAD).found
    assert found["item"] in ("load-800", "load-850", "load-900")


def test_a_box_may_fail_below_its_boundary(cli):
    line = "run --box 0 1 --box 0 1 --flat --noise 0.01 --maxfev 300 --decreasing"
    status, found, _ = cli(line, command=awk('split(ARGV[1], p, ","); exit p[2] < 0.25'))
    assert (status, found["intercept"]) == (0, pytest.approx(0.25, abs=0.02))


def test_quiet_shows_the_output_only_of_a_call_that_stops_the_run(cli):
    assert "chatter" not in cli(f"{INTEGERS} -q", f"echo chatter; echo chatter >&2; {STEP}").log
    assert "  | chatter" in cli(f"{INTEGERS} -q", "echo chatter; exit 127").log


def test_min_step_sets_what_no_change_rules_out(cli):
    level = f"{lucky('seed')}; echo $((96 + luck % 9))"
    found = cli("run --lo 0 --hi 9 --measure --min-step 0.5 --state s", level).found
    assert (found["status"], pba.load("s").log.goal["min_step"]) == ("at_bound", 0.5)
    assert cli("ask s --min-step 0.001").status == 0
