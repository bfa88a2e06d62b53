"""Running one command: its output, its exit code, and stopping all that it started."""

import os
import random
import signal
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pbaexact._cli.candidates import read_graph, read_items
from pbaexact._cli.command import Command
from pbaexact._cli.processes import Stopped, supervised
from tests.cli.commands import PATIENCE, is_running, lines, wait_until


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def number(script):
    with supervised(1) as processes:
        command = Command(["sh", "-c", script], PATIENCE, prints_number=True)
        return command.call(processes, "0").answer


def answer(processes, script, text=""):
    return Command(["sh", "-c", script, "{}"]).call(processes, text).answer


@pytest.mark.parametrize(
    "printed",
    [
        r"2.5",
        r"7\n2.5\n\n  \n",
        r"7\r\n2.5\r\n",
        r"10%%\r99%%\r2.5\n",
        r"\033[1;32m2.5\033[0m\n\033[?25h\n",
        r"working\r\033[2K2.5\033(B\033[m\n",
        r"\033]0;a title\a2.5\n",
        r"\377\376 junk\n 25e-1 \n",
        r"\357\273\2772.5\n",
    ],
)
def test_the_number_is_what_a_terminal_shows_last(printed):
    assert number(f"printf '{printed}'; echo 9 >&2") == 2.5


@pytest.mark.parametrize(
    "script",
    [
        "true",
        "echo 2.5 s",
        "echo 2,5",
        "echo 2.5; echo done",
        "echo 1e999",
        "printf 1; head -c 100000 /dev/zero | tr '\\0' 0; echo 7",
    ],
)
def test_a_last_line_that_is_not_one_float_is_never_guessed_at(script):
    with pytest.raises(Stopped, match="no usable number"):
        number(script)


def test_huge_output_takes_little_memory():
    tracemalloc.start()
    assert number("head -c 200000000 /dev/zero; echo; echo 2.5") == 2.5
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


def test_a_child_in_the_background_is_not_waited_for_and_can_still_write():
    os.mkfifo("go")
    assert number("(cat go; echo late && echo late >&2 && touch alive) & echo 2.5") == 2.5
    Path("go").write_text("")
    wait_until(Path("alive").exists)


def test_programs_at_once_do_not_mix_within_a_line(capfd):
    # Each writes half a line, and the rest only when all have.
    script = """printf $0; touch $0.half; until [ $(ls | wc -l) = 4 ]; do sleep 0.01; done
        echo $0 >&2; printf $0$0"""
    with supervised(4) as processes, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: answer(processes, script, name), "abcd"))
    assert sorted(capfd.readouterr().err.splitlines()) == sorted(["aa", "bb", "cc", "dd"] * 2)


def stopped_when_ready(script, ready):
    with ThreadPoolExecutor(1) as pool:
        with supervised(1) as processes:
            call = pool.submit(answer, processes, script)
            wait_until(ready)
        assert isinstance(call.exception(), KeyboardInterrupt)


def test_orphans_and_children_in_other_sessions_are_stopped():
    away = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"
    script = f"""(sleep 600 & echo $! >>pids); sh -c 'sleep 600 & echo $! >>pids; wait' &
        {sys.executable} -S -c '{away}' >>pids; touch went-on"""
    stopped_when_ready(script, lambda: len(lines("pids")) == 3)
    assert not any(map(is_running, lines("pids")))
    assert not Path("went-on").exists()


def test_a_clean_up_trap_runs_to_its_end_and_is_heard(monkeypatch, capfd):
    monkeypatch.setattr("pbaexact._engine.process_tree.GRACE", PATIENCE)
    script = """trap 'sleep 0.2 && head -c 200000 /dev/zero && echo cleaned; exit' TERM
        sh -c 'touch ready; exec sleep 600' & wait"""
    stopped_when_ready(script, Path("ready").exists)
    assert capfd.readouterr().err.endswith("cleaned\n")


def test_what_ignores_the_request_is_killed(monkeypatch):
    monkeypatch.setattr("pbaexact._engine.process_tree.GRACE", 0.1)
    stopped_when_ready("trap '' TERM; sleep 600 & echo $! >pid; wait", lambda: lines("pid"))
    wait_until(lambda: not is_running(*lines("pid")))


def test_a_call_that_ends_after_a_signal_gives_no_answer():
    with supervised(1) as processes, pytest.raises(KeyboardInterrupt):
        answer(processes, f"kill -TERM {os.getpid()}; exit 1")


def test_a_signal_that_nohup_ignores_stays_ignored():
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with supervised(1) as processes:
            assert answer(processes, f"kill -HUP {os.getpid()}; exit 1") == 1
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_comments_are_left_out_but_a_number_sign_can_begin_an_item():
    Path("items").write_text("# oldest first\n#1234\n  # later\n#\n## merged\nC# 7\n#b\n")
    assert read_items("items") == ["#1234", "C# 7", "#b"]


def test_a_list_with_colour_codes_is_refused_by_its_line():
    Path("items").write_text("1.0\n\n\x1b[1;32m1.1\x1b[m\n")
    with pytest.raises(ValueError, match="items has a colour code in line 3"):
        read_items("items")


def test_a_graph_has_a_node_and_its_parents_on_each_line_which_may_repeat():
    Path("graph").write_bytes(b"\xef\xbb\xbf# newest first\r\nm\ta \r\n\r\nm  b\r\na r\r\nr\r\n")
    assert read_graph("graph") == {"m": ["a", "b"], "a": ["r"], "r": []}


@pytest.mark.parametrize("line", ["m: a b", "m a,b", "m;a", "a -> m", '"m" "a"', "m a # merge"])
def test_a_graph_in_another_notation_is_refused_by_its_line(line):
    Path("graph").write_text(f"a r\n{line}\n")
    with pytest.raises(ValueError, match=f"graph has the line '{line}'"):
        read_graph("graph")


def test_items_survive_any_layout_and_junk_is_refused_by_name():
    rng = random.Random(0)
    for _ in range(100):
        items = ["".join(rng.choices("aé1#{}'\" -", k=4)).join("<>") for _ in range(5)]
        gaps = ["\n", "\r\n", "\r", " \n\t", "\n\n", "\n# note\n", "\xa0\n"]
        data = "".join(item + rng.choice(gaps) for item in items)
        data = data.encode(rng.choice(["utf-8", "utf-8-sig"]))
        Path("items").write_bytes(data)
        assert read_items("items") == items
        cut = rng.randrange(len(data))
        Path("items").write_bytes(data[:cut] + rng.choice([b"\0", b"\xff"]) + data[cut:])
        with pytest.raises(ValueError, match=r"^items .* save it as UTF-8"):
            read_items("items")
