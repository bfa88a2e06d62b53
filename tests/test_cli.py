import csv
import json
import math
import os
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from fractions import Fraction
from pathlib import Path

import pytest

import pbaexact as pba
from pbaexact._cli.main import main

PROGRAM = [sys.executable, "-m", "pbaexact"]
INTEGERS = "run --lo 0 --hi 60 --integers --noise 0"


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command line, then `sh -c script` on its value. Gives (status, JSON, stderr)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def run(line, script=None, command=()):
        command = ["sh", "-c", script, "sh", "{}"] if script else command
        status = main([*line.split(), "--json", *(["--", *command] if command else [])])
        out, err = capfd.readouterr()
        return status, json.loads(out) if out else None, err

    return run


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
        ("simulate --noise 0,1 -n 10", "no commas"),
        ("simulate --noise 0.1 -n 1e13", "limit"),
        ("study --noise 0.1 -n 10 --csv missing/e.csv", "does not exist"),
        ("run --lo 0 --hi 1 -- true {}", "needs one --noise"),
        ("run --lo 0 --hi 9 --integers -- true", "no {}"),
        ("run --lo 0 --hi 9 --integers --xtol 1 -- true {}", "--xtol does not apply"),
        ("run --lo 0 --hi 1 --value -- echo {}", "needs --maxfev"),
        ("run --items missing.txt -- true {}", "missing.txt"),
        ("ask missing.json", "missing.json"),
    ],
)
def test_bad_input_is_one_line_and_status_two(line, cause, cli, capfd):
    assert main(line.split()) == 2
    (message,) = capfd.readouterr().err.splitlines()
    assert cause in message
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("code", [1, 2, 124])
def test_exit_codes_are_read_as_git_bisect_reads_them(code, cli):
    status, found, log = cli(INTEGERS, f'echo chatter; [ "$1" -lt 37 ] || exit {code}')
    assert (status, found["x"], found["success"]) == (0, 37, True)
    assert "Leading: 37 (" in log
    assert list(Path().iterdir()) == []


def test_skips_that_hide_the_change_give_the_range_they_leave(cli):
    _, found, _ = cli(INTEGERS, '[ "$1" -lt 30 ] && exit 0; [ "$1" -lt 33 ] && exit 125; exit 1')
    assert found["interval"] == [30, 33]


def test_no_change_is_status_one(cli):
    status, found, _ = cli(INTEGERS, "true")
    assert (status, found["status"]) == (1, "at_bound")


@pytest.mark.parametrize("failure", ["exit 126", "exit 127", "exit 139", "kill -9 $$", "sleep 60"])
def test_a_failure_stops_with_the_state_saved_and_a_rerun_resumes(failure, cli):
    script = f'[ -e calls ] && [ $(wc -l <calls) = 3 ] && {failure}; echo >>calls; [ "$1" -lt 37 ]'
    status, _, log = cli(f"{INTEGERS} --timeout 1", script)
    assert status == 3
    state = re.search(r"--state (\S+)$", log)[1]
    _, found, _ = cli(f"{INTEGERS} --state {state}", 'echo >>calls; [ "$1" -lt 37 ]')
    assert (found["x"], found["nfev"]) == (37, len(Path("calls").read_text()))


def test_a_timeout_can_be_an_answer_and_stops_the_commands_children(cli):
    script = '[ "$1" -lt 3 ] || { (sleep 1.5; touch survived) & wait; }'
    _, found, _ = cli(
        "run --lo 0 --hi 3 --integers --noise 0 --timeout 0.7 --on-timeout after", script
    )
    time.sleep(1.2)
    assert found["x"] == 3
    assert not Path("survived").exists()


def test_a_signal_saves_the_state_and_stops_the_command(cli):
    script = '[ -e once ] && { echo $$ >&2; exec sleep 60; }; touch once; [ "$1" -lt 37 ]'
    words = [*PROGRAM, *INTEGERS.split(), "--state", "s.json", "--", "sh", "-c", script, "sh", "{}"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        sleeper = next(int(line) for line in process.stderr if line.strip().isdigit())
        time.sleep(0.2)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 130
    assert len(pba.IntegerSearch.load("s.json").answers) == 1
    with pytest.raises(ProcessLookupError):
        os.kill(sleeper, 0)


ITEMS = ["plain", "two words", "$(touch x)", "a;b", "it's", "{}", "é", "last"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", " \r\n\r\n")])
def test_items_reach_the_command_as_text(encoding, newline, cli):
    Path("items").write_bytes(newline.join(ITEMS).encode(encoding))
    script = 'printf "%s\\n" "$1" >>seen; case "$1" in plain|two*) ;; *) exit 1;; esac'
    _, found, _ = cli("run --items items --noise 0.1", script)
    assert found["item"] == "$(touch x)"
    assert {"two words", "$(touch x)"} <= set(Path("seen").read_text().splitlines()) <= set(ITEMS)
    assert not Path("x").exists()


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
    code = "import sys, decimal; sys.exit(decimal.Decimal(sys.argv[1]) >= decimal.Decimal(-1) / 3)"
    command = [sys.executable, "-S", "-c", code, "{}"]
    status, found, _ = cli("run --lo -1e0 --hi 0 --noise 0 --xtol 1e-24", command=command)
    low, high = map(Fraction, found["interval"])
    assert status == 0
    assert low < Fraction(-1, 3) < high < low + Fraction(3, 10**24)


def test_a_command_that_reads_a_float_is_exposed(cli):
    command = ["awk", "BEGIN { exit ARGV[1] + 0 >= 0.3 }", "{}"]
    status, found, _ = cli("run --lo 0 --hi 1 --noise 0 --xtol 1e-17", command=command)
    assert (status, found["status"]) == (1, "precision_exhausted")


def test_a_real_cannot_be_skipped(cli):
    status, _, log = cli("run --lo 0 --hi 1 --noise 0.1", "exit 125")
    assert (status, "cannot be skipped" in log) == (3, True)


def test_value_finds_where_a_printed_number_reaches_the_target(cli):
    line = "run --value --lo 0 --hi 3 --target 2 --maxfev 200 --xtol 1e-6 --state s.json"
    command = ["awk", 'BEGIN { print "working"; printf "%.17g\\n", ARGV[1] ^ 2 }', "{}"]
    assert "no usable number" in cli(line, "echo nan")[2]
    status, found, _ = cli(line, command=command)
    assert (status, found["x"]) == (0, pytest.approx(math.sqrt(2), abs=1e-6))
    assert cli("status s.json")[1] == found


def test_a_search_of_the_reals_by_hand(cli):
    cli("start s.json --lo 0 --hi 1 --noise 0.2")
    assert cli("tell s.json yes --at 0.5")[1] == {"answers": 1, "next": "0.3125"}
    assert cli("tell s.json no --at 0.5")[0] == cli("tell s.json skip")[0] == 2
    assert cli("start s.json --lo 0 --hi 1 --noise 0.2")[0] == 2
    cli("tell s.json 0")
    cli("undo s.json")
    assert cli("ask s.json")[1] == {"next": "0.3125"}
    assert cli("status s.json --confidence 0.5")[1]["interval"] == ["0", "0.5"]


def test_a_search_of_integers_by_hand(cli):
    cli("start s.json --lo -50 --hi 49 --integers --noise 0.1")
    while cli("status s.json")[1]["status"] == "searching":
        cli(f"tell s.json {int(cli('ask s.json')[1]['next'] >= -7)}")
    cli("tell s.json skip --at -20")
    assert cli("status s.json")[1]["x"] == -7


def test_commands_at_once_drop_no_answer(cli):
    cli("start s.json --lo 0 --hi 99 --integers")
    tellers = [
        subprocess.Popen([*PROGRAM, "tell", "s.json", "1", "--at", str(k)]) for k in range(8)
    ]
    assert [teller.wait() for teller in tellers] == [0] * 8
    assert sorted(pba.IntegerSearch.load("s.json").answers) == [(k, 1) for k in range(8)]


def test_the_commit_that_made_a_test_flaky_is_found(cli):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *words], text=True)

    git("init", "-q")
    for number in range(40):
        Path("failure_percent").write_text("40" if number >= 23 else "0")
        git("add", "failure_percent")
        git("commit", "-q", "--allow-empty", "-m", f"change {number}")
    Path("commits").write_text(commits := git("rev-list", "--reverse", "HEAD"))
    # The number of calls so far seeds the test's luck.
    flaky = """git checkout -q "$1" && echo >>calls || exit 125
        luck=$(git hash-object calls | cksum | cut -d' ' -f1)
        [ $((luck % 100)) -ge "$(cat failure_percent)" ]"""
    status, found, _ = cli("run --items commits --confidence 0.999", flaky)
    assert (status, found["item"]) == (0, commits.split()[23])


def test_a_value_that_is_refused_in_mid_run_loses_no_earlier_one(cli):
    script = '[ -e once ] && echo 1e300 && exit; touch once; echo "$1"'
    status, _, log = cli("run --value --lo -1 --hi 1 --maxfev 50", script)
    assert status == 2
    assert pba.RootSearch.load(re.search(r"--state (\S+)$", log)[1]).nfev == 1
