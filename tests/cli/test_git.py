"""`pbaexact git` on real repositories."""

import json
import os
import random
import signal
from collections import Counter
from datetime import datetime
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

import pbaexact as pba
from problems.repositories import branching, build, git, line, lucky
from tests.cli.commands import (
    ASCII_LOCALE,
    PATIENCE,
    SURE,
    TEST,
    everything,
    lines,
    script,
    started,
    wait_until,
)


@pytest.mark.parametrize("seed", range(6))
def test_a_test_that_never_lies_gives_the_commit_that_git_bisect_gives(seed, cli):
    rng = random.Random(seed)
    parents = branching(40, rng)
    merges = [k for k, own in enumerate(parents) if len(own) > 1]
    culprit = rng.choice(merges) if seed % 3 == 0 else rng.randrange(1, len(parents))
    commits = build(parents, culprit)
    status, found, _ = cli("git --good c0", TEST)
    git("bisect", "start", "HEAD", "c0")
    git("bisect", "run", *TEST.split())
    assert status == 0
    assert found["x"] == git("rev-parse", "refs/bisect/bad") == commits[culprit]


@pytest.fixture
def _steady_clock(monkeypatch):
    """The time of a checkout steers the search, so a seeded run needs this to repeat."""
    clock = SimpleNamespace(monotonic=count().__next__)
    monkeypatch.setattr("pbaexact._cli.git.trees.time", clock)


@pytest.mark.usefixtures("_steady_clock")
def test_a_flaky_failure_is_found_and_told_in_the_users_terms(cli):
    commits = build(branching(40, random.Random(1)), 23)
    flaky = f"{lucky('$OUT/seed')}; [ ! -e bug ] || [ $luck -ge 50 ]"
    status, text, log = cli("git --good c0 --confidence 0.99", flaky, as_json=False)
    assert status == 0
    assert text.split()[:5] == ["commit", commits[23], "subject", "change", "23"]
    assert "fails 0% of the time before" in text
    assert f"Leading: {commits[23][:10]} (" in log


@pytest.mark.usefixtures("_steady_clock")
def test_a_slowdown_is_found_with_both_levels(cli):
    commits = build(line(30), 11)
    timed = f"""{lucky("$OUT/seed")}
        [ -e bug ] && echo 12.$((luck % 10)) || echo 10.$((luck % 10))"""
    _, found, _ = cli("git --good c0 --measure --confidence 0.99", timed)
    assert (found["x"], found["subject"]) == (commits[11], "change 11")
    assert found["levels"] == pytest.approx([10.45, 12.45], abs=0.46)


def test_no_change_names_no_commit(cli):
    build(line(6))
    status, text, _ = cli(SURE, TEST, as_json=False)
    assert (status, text.split()[0]) == (1, "success")


def test_the_users_repository_is_left_as_it_was(cli, monkeypatch):
    commits = build(line(12), 5)
    Path("number").write_text("staged")
    git("add", "number")
    Path("number").write_text("not staged")
    script(".git/hooks/post-checkout", 'touch "$OUT/hooked"')
    monkeypatch.setenv("GIT_DIR", os.path.abspath(".git"))  # as in a hook or an alias
    before = everything()
    untidy = f'[ "$(git rev-parse HEAD)" = "$1" ] || exit 127; mkdir -p a/b; chmod 500 a; {TEST}'
    assert cli(SURE, untidy).found["x"] == commits[5]
    assert everything() == before
    assert not Path("../hooked").exists()


@pytest.mark.parametrize(
    ("place", "command"),
    [
        ("test.sh", ["./test.sh"]),
        ("new/my test.sh", ["sh", "new/my test.sh"]),
        ("../test.sh", ["../test.sh"]),
        ("../test.sh", ["sh", "-c", "true && ../test.sh;"]),
    ],
)
def test_an_untracked_script_is_found_by_its_relative_path(place, command, cli):
    commits = build(line(8), 3)
    script(place, TEST)
    assert cli(SURE, command=command).found["x"] == commits[3]


def test_a_script_that_looks_beside_itself_sees_the_commit_from_the_users_folder(cli):
    commits = build(line(8), 3, files=lambda k: {"tools/test.sh": "exit 127"} if k < 5 else {})
    script("tools/test.sh", f'[ "${{PWD##*/}}" = tools ] && cd "$(dirname "$0")/.." && {TEST}')
    os.chdir("tools")
    assert cli(SURE, command=["./test.sh"]).found["x"] == commits[3]


def test_a_tracked_file_or_one_that_the_setup_builds_is_never_replaced_by_the_users(cli):
    commits = build(line(8), 3)
    Path("built").write_text("stale")
    Path("number").write_text("edited")
    script("build.sh", "[ -e built ] || cp number built")
    _, found, log = cli(f"{SURE} --setup ./build.sh", f"cmp built number || exit 127; {TEST}")
    assert found["x"] == commits[3]
    assert "number is tracked" in log


def test_a_test_that_was_committed_later_runs_on_the_older_commits(cli):
    commits = build(line(8), 3)
    script("ci/test.sh", 'test ! -e "$1"')
    git("add", "ci")
    git("commit", "-qm", "Add a test")
    _, found, log = cli(SURE, command=["ci/test.sh", "bug"])
    assert (found["x"], log.count("Some commits lack")) == (commits[3], 1)


def test_a_file_behind_a_tracked_link_is_used_and_left_alone(cli):
    build(line(2))
    script("../data/input", "")
    Path("data").symlink_to(Path("../data").resolve())
    git("add", "data")
    git("commit", "-qm", "Link the data")
    assert (
        cli(SURE, "cat data/input || exit 127; test ! -L data").found["subject"] == "Link the data"
    )
    assert Path("../data/input").exists()


def test_a_linked_interpreter_runs_from_where_it_is(cli):
    commits = build(line(8), 3)
    script("../real", f'[ -e "$(dirname "$0")/settings" ] || exit 127; {TEST}')
    script("env/settings", "")
    Path("env/run").symlink_to("../../real")
    assert cli(SURE, command=["env/run"]).found["x"] == commits[3]


# 0 - 1 - 2 - 3 ----- 6 - 7 - 10      8 - 9 is a history of its own, merged at 10,
#      \- 4 - 5 ----/                 and 11 is a branch from 2.
FORKED = [[], [0], [1], [2], [1], [4], [3, 5], [6], [], [8], [7, 9], [2]]


@pytest.mark.parametrize(
    ("good", "culprit", "untested"),
    [
        (["c3", "--good", "c4"], 5, {0, 1, 2}),
        (["c5"], 3, {0, 4}),  # on a branch that was merged
        (["c11"], 4, {0, 11}),  # not an ancestor
        ([":/change 3"], 6, {0, 2}),
        (["c10^1~2", "c10^2"], 7, {0, 2, 8}),
        (["c7"], 8, {0, 1, 2, 3, 4, 5, 6}),  # the first commit of the other history
    ],
)
def test_good_commits_may_be_several_anywhere_and_in_any_syntax(good, culprit, untested, cli):
    commits = build(FORKED, culprit)
    git("tag", "-a", "-m", "release", "v2", "c10")
    words = ["git", "--noise", "0", "--confidence", "0.7", "--bad", "v2", "--good", *good]
    assert cli(words, f'cat number >>"$OUT/seen"; {TEST}').found["x"] == commits[culprit]
    assert untested.isdisjoint(map(int, lines("../seen")))


def test_the_first_commit_of_a_merged_history_is_not_said_to_have_a_parent(cli):
    commits = build(FORKED, 8)
    evidence = cli("git --good c7 --bad c10 --noise 0 --confidence 0.7", TEST).found["evidence"]
    assert evidence.endswith(f"at the good commit {commits[7][:10]}")


def test_a_bare_repository_serves(cli):
    commits = build(line(8), 3, folder="../origin")
    git("clone", "-q", "--bare", "../origin", ".")
    assert cli(SURE, TEST).found["x"] == commits[3]


def test_a_fix_is_found_with_decreasing(cli):
    commits = build(line(8), 3)
    assert cli(f"{SURE} --decreasing", "test -e bug").found["x"] == commits[3]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--good v9", "'v9' names no single commit"),
        ("--good c0..c2", "names no single commit"),
        ("--good c3 --bad c1", "no commit lies between"),
        ("--good c0 --measure --noise 0.1", "--noise does not apply"),
        ("--good c0 -j 0", "--jobs"),
        ("--good c0 --path ../x", "--path '../x' is outside the repository"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(words, cause, cli):
    build(line(4))
    before = everything()
    status, _, log = cli(f"git {words}", TEST)
    assert (status, cause in log, everything()) == (2, True, before)


def test_a_shallow_clone_serves_only_where_it_has_the_history(cli):
    commits = build(line(10), 8, folder="../origin")
    git("clone", "-q", "--depth=4", f"file://{Path('../origin').resolve()}", ".")
    assert cli("git --good HEAD~3 --noise 0", TEST).found["x"] == commits[8]
    assert "--unshallow" in cli("git --good HEAD~6", TEST).log
    git("fetch", "-q", "--depth=1", "origin", "tag", "c1")
    status, _, log = cli("git --good c1", TEST)
    assert (status, "--unshallow" in log) == (2, True)


def test_submodules_come_from_the_users_own_copies(cli):
    def holding(name, commits, pick):
        where = Path(f"../{name}").resolve()
        modules = f'[submodule "{name}"]\npath = lib/{name}\nurl = {where}'
        return lambda k: {".gitmodules": modules, f"lib/{name}": (commits[pick(k)],)}

    inner = build(line(2), 1, "../inner")
    outer = build(line(2), None, "../outer", holding("inner", inner, lambda k: k))
    files = holding("outer", outer, lambda k: int(k >= 4))
    commits = build(line(7), files=lambda k: files(k) if k else {})
    assert "left empty" in cli(f"{SURE} --maxfev 1 --state ../s", "true").log
    git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    for name in "inner", "outer":
        Path(f"../{name}").rename(f"../{name}-is-offline")
    before = everything()
    assert cli(f"{SURE} --keep 1", "test ! -e lib/outer/lib/inner/bug").found["x"] == commits[4]
    assert everything() == before


def test_a_submodule_that_is_gone_is_fetched_or_else_skipped(cli):
    (inner,) = build(line(1), 0, "../inner")
    modules = f'[submodule "old"]\npath = old\nurl = {Path("../inner").resolve()}'
    commits = build(
        line(3), files=lambda k: {".gitmodules": modules, "old": (inner,)} if k == 1 else {}
    )
    _, found, log = cli(f"{SURE} --bad c1", "test ! -e old/bug")
    assert (found["status"], "could not get its submodule old" in log) == ("unconfirmed", True)
    git("config", "--global", "protocol.file.allow", "always")
    assert cli(f"{SURE} --bad c1", "test ! -e old/bug").found["x"] == commits[1]


@pytest.mark.parametrize("jobs", [1, 3])
def test_setup_runs_once_for_each_commit_and_its_failure_skips(jobs, cli):
    commits = build(line(16), 12)
    setup = 'n=$(cat number); echo $n >>"$OUT/built"; [ $n -lt 4 -o $n -gt 9 ] && cp number made'
    alone = f"""busy="busy $(git rev-parse --git-dir)/busy"; git diff --quiet HEAD || exit 127
        cmp -s made number && mkdir $busy || exit 127; sleep 0.01; rmdir $busy; {TEST}"""
    _, found, log = cli(["git", "--good", "c0", "-j", str(jobs), "--setup", setup], alone)
    assert found["x"] == commits[12]
    assert set(Counter(lines("../built")).values()) == {1}
    assert "cannot be tested: --setup exited with 1" in log


def test_few_trees_are_kept_and_a_recycled_one_is_clean(cli):
    commits = build(line(64), 41)
    test = f"""find "$TMPDIR" -name number | wc -l >>"$OUT/trees"
        [ $(wc -l <log) = 1 ] || exit 127; {TEST}"""
    assert (
        cli([*SURE.split(), "--keep", "2", "--setup", "echo >>log"], test).found["x"] == commits[41]
    )
    assert max(map(int, lines("../trees"))) == 2


def test_the_cost_of_the_setup_is_measured_in_tests(cli, monkeypatch):
    # A clock that only the commands move: 20 for a set-up, and 1 for a test.
    clock = type("Clock", (), {"monotonic": lambda: len(lines("../ticks"))})
    monkeypatch.setattr("pbaexact._cli.git.trees.time", clock)
    build(line(8), 3)
    words = [*SURE.split(), "--state", "../s", "--setup", 'seq 20 >>"$OUT/ticks"']
    cli(words, f'echo >>"$OUT/ticks"; {TEST}')
    assert pba.load("../s").log.goal["setup_cost"] == 20


def test_the_same_line_resumes_a_stopped_run_but_not_a_finished_one(cli):
    commits = build(line(30), 17)
    before = everything()
    test = f'[ -e "$OUT/stop" -a -s "$OUT/calls" ] && exit 127; echo >>"$OUT/calls"; {TEST}'
    assert (cli(SURE, "exit 127").status, everything()) == (3, before)
    Path("../stop").touch()
    status, _, log = cli(SURE, test)
    assert (status, "the same command line resumes" in log) == (3, True)
    Path("../stop").unlink()
    _, found, _ = cli(SURE, test)
    assert (found["x"], found["nfev"]) == (commits[17], len(lines("../calls")))
    assert everything() == before


def test_a_timeout_is_for_the_test_and_not_the_setup(cli):
    build(line(3))
    words = f"{SURE} --timeout 0.05 --on-timeout fail --maxfev 1 --state ../s --setup".split()
    cli([*words, "sleep 0.2"], "sleep 600")
    assert [answer for _, answer in pba.load("../s").answers] == [1]


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGKILL])
def test_trees_go_at_a_signal_or_else_at_the_next_run(ending, cli):
    commits = build(line(8), 3)
    before = everything()
    test = f'[ -e "$OUT/go" ] || {{ echo $$ >>"$OUT/pids"; exec sleep 600; }}; {TEST}'
    with started(SURE, test) as process:
        wait_until(lambda: lines("../pids"))
        process.send_signal(ending)
        process.wait(PATIENCE)
    if ending == signal.SIGKILL:
        os.kill(int(*lines("../pids")), signal.SIGKILL)
    assert len(os.listdir(os.environ["TMPDIR"])) == (1 if ending == signal.SIGKILL else 0)
    Path("../go").touch()
    assert cli(SURE, test).found["x"] == commits[3]
    assert everything() == before


def test_the_report_has_what_a_bug_tracker_needs(cli):
    commits = build(FORKED, 4)
    test = f'echo "testing $1"; echo $1 >>"$OUT/calls"; {TEST}'
    _, found, log = cli(f"{SURE} --bad c7 -q", test)
    here, before = (lines("../calls").count(commits[k]) for k in (4, 1))
    assert found["evidence"] == f"failed {here} of {here} here, 0 of {before} at its parent"
    assert found["counts"] == [
        {"commit": commits[4], "calls": here, "failed": here},
        {"commit": commits[1], "calls": before, "failed": 0},
    ]
    assert (found["author"], found["merge"]) == ("Test <test@example.org>", commits[6])
    assert datetime.fromisoformat(found["date"]).timestamp() == 10**9 + 4
    assert lines(found["output"]) == [f"testing {commits[4]}"]
    assert "testing" not in log
    assert cli(f"{SURE} --bad c4", TEST).found["output"] is None  # This test prints nothing.
    text = cli(f"{SURE} --bad c7", test, as_json=False).found
    labels = [row.split()[0] for row in text.splitlines()]
    assert labels[:7] == ["commit", "subject", "author", "date", "merge", "evidence", "output"]
    assert f"{commits[6][:10]} (change 6)" in text


def test_a_terminal_gets_no_escape_from_a_commit(cli):
    build(line(1))
    Path("bug").touch()
    git("add", "bug")
    git("commit", "-qm", "a\x1b[2J\rb", "--author", "c\x1b]0;d\x07 <e@example.org>")
    _, text, log = cli(SURE, TEST, as_json=False)
    assert r"a\x1b[2J\rb" in text
    assert (text + log).replace("\n", "").isprintable()


def test_first_parent_names_the_merge_and_tests_no_branch(cli):
    commits = build(FORKED, 4)
    found = cli(f"{SURE} --bad c7 --first-parent", f'cat number >>"$OUT/seen"; {TEST}').found
    assert (found["x"], found["merge"]) == (commits[6], None)
    assert {"4", "5"}.isdisjoint(lines("../seen"))


def test_paths_narrow_the_search_and_never_move_the_blame(cli):
    def files(k):
        return {"src/a": k // 40, "src/b": (k + 20) // 40, "docs/c": k}

    commits = build(line(128), 60, files=files)
    os.chdir("src")
    paths = f"--path a {os.path.abspath('b')}"
    test = "test ! -e ../bug"
    _, found, log = cli(f"{SURE} {paths}", test)
    assert (found["x"], found["success"], ": 6\n" in log) == (commits[60], True, True)
    assert found["nfev"] < cli(SURE, test).found["nfev"]
    status, text, _ = cli(f"{SURE} --path a", test, as_json=False)
    assert (status, text.split()[0], "--path" in text) == (1, "success", True)
    assert "no commit between" in cli(f"{SURE} --path a --path typo", test).log


@pytest.mark.usefixtures("_steady_clock")
def test_a_commit_that_times_out_is_slower_than_any_other(cli, monkeypatch):
    # Only a call that hangs moves this clock, so no load on the machine can time out another.
    clock = SimpleNamespace(monotonic=lambda: len(lines("../hangs")))
    monkeypatch.setattr("pbaexact._cli.processes.time", clock)
    commits = build(line(3), 2)
    test = f"""[ -e bug ] && while echo | tee -a "$OUT/hangs"; do sleep 0.01; done
        {lucky("$OUT/seed")}; echo 1.$luck"""
    words = "git --good c0 --measure --confidence 0.8 --timeout 0.5 --on-timeout fail --state ../s"
    found = cli(words, test).found
    assert (found["x"], found["success"]) == (commits[2], True)
    assert found["counts"][0]["median"] is None
    assert found["evidence"].startswith("median a timeout in")
    assert "before, a timeout after" in cli("status ../s", as_json=False).found


def test_a_subject_is_read_as_utf8_in_any_locale(cli, monkeypatch):
    build(line(1))
    git("commit", "--allow-empty", "-qm", "Café")
    for name, value in ASCII_LOCALE.items():
        monkeypatch.setenv(name, value)
    with started(f"{SURE} --maxfev 1 --json", "true") as process:
        assert json.loads(process.communicate()[0])["subject"] == "Café"


def test_a_branch_that_was_repaired_before_its_merge_is_not_blamed(cli):
    # The branch 1 - 2 - 3 - 4 - 5 is broken from 2 to 4 and merged at 7. The lasting bug is 8.
    parents = [[], [0], [1], [2], [3], [4], [0], [6, 5], [7]]
    commits = build(parents, 8, files=lambda k: {"bug": ""} if 2 <= k <= 4 else {})
    assert cli("git --good c0", TEST).found["x"] == commits[8]


def test_a_fix_is_found_though_a_branch_from_before_the_bug_is_merged(cli):
    # The bug comes at 1 and is fixed at 8. The branch 3 - 4 - 5 - 6 never had it.
    parents = [[], [0], [1], [0], [3], [4], [5], [2, 6], [7], [8]]
    commits = build(parents, files=lambda k: {"bug": ""} if k in (1, 2, 7) else {})
    found = cli("git --good c1 --decreasing", f"echo at $1; {TEST}").found
    assert (found["x"], found["success"]) == (commits[8], True)
    assert lines(found["output"]) == [f"at {commits[7]}"]
