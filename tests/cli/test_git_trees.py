"""Every call of `pbaexact git` meets the same files: a fresh checkout, and what was built."""

import os
import pty
import random
import shutil
import stat
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

import pbaexact as pba
from pbaexact._cli.git.snapshot import Snapshot, remove
from problems.repositories import build, git, line
from tests.cli.commands import PATIENCE, SURE, TEST, lines, script, started

# It lists every file's kind, permissions, time, link and content.
DESCRIBE = (
    """(find . -printf '%p %y %m %T@ %l\\n'; find . -type f -exec cksum {} +) | sort | cksum"""
)


def search(cli, commits, test, *options):
    status, found, log = cli([*SURE.split(), *options], test)
    assert status == 0, log
    assert found["x"] == commits[2]
    return log


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_each_call_at_a_commit_meets_the_same_files(jobs, cli):
    commits = build(line(4), 2, files=lambda k: {"src/a": "a", "src/deep/b": k, "gone": ""})
    setup = """mkdir -p out/locked; cp number out/made; cp number out/locked/in; mkfifo out/pipe
        ln -s made out/link; chmod 555 out/locked; rm gone; echo patched >>src/a"""
    script("../describe", DESCRIBE)
    test = f"""echo $1 $("$OUT/describe") >>"$OUT/seen"; {TEST}; answer=$?
        [ ! -e gone ] && grep -q patched src/a && cmp number out/link || exit 127
        echo 9 >number; echo >>out/made; chmod 700 out/locked; rm -r out/locked out/pipe src/a
        mv src/deep moved; touch gone lock ../beside; mkdir -p new/locked; chmod 500 new
        git add -A; git commit -qm mess; exit $answer"""
    search(cli, commits, test, "-j", jobs, "--setup", setup, "--confidence", "0.95")
    seen = defaultdict(list)
    for entry in lines("../seen"):
        commit, description = entry.split(maxsplit=1)
        seen[commit].append(description)
    assert len(seen[commits[2]]) > 1
    assert all(len(set(descriptions)) == 1 for descriptions in seen.values())


def test_a_lock_file_that_a_failure_leaves_does_not_fail_the_next_call(cli):
    commits = build(line(4), 2)
    test = f"""[ -e lock ] && exit 127; {TEST} || {{ touch lock; exit 1; }}"""
    search(cli, commits, test, "--keep", "1")


def test_a_test_that_builds_is_pointed_to_setup_once(cli):
    commits = build(line(4), 2)
    log = search(cli, commits, f"mkdir out && {TEST}")
    assert log.count("--setup") == 1
    assert log.index("The test left out in its tree") < log.index("[1]")
    assert "--setup" not in search(cli, commits, f"git status; {TEST}")


@pytest.mark.parametrize("where", [".gitattributes", "docs/.gitattributes"])
def test_a_reused_tree_has_the_line_endings_of_its_commit(where, cli, monkeypatch):
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")

    def files(k):
        return {"docs/a.txt": "text"} | ({where: "*.txt eol=crlf"} if k >= 2 else {})

    commits = build(line(6), files=files)
    search(cli, commits, "[ $(wc -c <docs/a.txt) = 5 ]", "--keep", "1")


@pytest.mark.parametrize("setup", ["", "cp number made"])
def test_git_sees_a_clean_and_whole_tree_with_jobs_and_from_a_sparse_checkout(setup, cli):
    commits = build(line(4), 2, files=lambda k: {"a/file": "a", "b/file": "b"})
    git("sparse-checkout", "set", "--sparse-index", "a")
    test = f"git diff-index --quiet HEAD && [ -e b/file ] || exit 127; echo >>a/file; {TEST}"
    search(cli, commits, test, "-j", "2", "--setup", setup, "--confidence", "0.95")


def test_a_build_that_holds_its_own_path_is_never_copied_to_another_tree(cli):
    commits = build(line(4), 2)
    test = f'[ "$(cat out)" = "$PWD" ] || exit 127; sleep 0.02; {TEST}'
    search(cli, commits, test, "-j", "3", "--setup", "pwd >out", "--confidence", "0.95")


def test_a_tree_that_cannot_be_restored_is_built_again(cli):
    commits = build(line(4), 2)
    setup = (
        """perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0); bind(S, pack_sockaddr_un("s"))'"""
    )
    search(
        cli,
        commits,
        f"[ -S s ] || exit 127; rm s; {TEST}",
        "--setup",
        setup,
        "--confidence",
        "0.95",
    )


def test_a_script_reaches_a_tree_that_the_setup_made_read_only(cli):
    commits = build(line(4), 2)
    script("test.sh", TEST)
    search(cli, commits, "./test.sh", "--keep", "1", "--setup", "chmod -R a-w .")


@pytest.mark.parametrize("name", ["./test.sh", "../test.sh", "{out}/test.sh"])
def test_an_edited_test_starts_the_search_again_unless_the_state_is_given(name, cli, tmp_path):
    commits = build(line(16), 2)
    name = name.format(out=tmp_path)
    script(name, "true")
    assert cli(f"{SURE} --maxfev 2", command=[name]).found["nfev"] == 2
    assert "Resuming" in cli(f"{SURE} --maxfev 3", command=[name]).log
    script(name, TEST)
    log = cli(f"{SURE} --maxfev 1", command=[name]).log
    assert f"{name} has changed" in log
    old = log.partition("add --state ")[2].split()[0]
    assert cli(f"{SURE} --maxfev 4 --state {old}", command=[name]).log.count("Leading") <= 1
    assert pba.load(old).nfev == 4
    assert cli(SURE, command=[name]).found["x"] == commits[2]
    assert list(Path(".git").glob("*pbaexact*")) == []


def test_an_edit_during_the_run_and_a_log_that_grows_change_nothing(cli, tmp_path):
    commits = build(line(8), 2)
    Path("../log").touch()
    script("test.sh", TEST)
    test = f"echo >>{tmp_path}/log; ./test.sh"
    cli(f"{SURE} --maxfev 2", test)
    assert "Resuming" in search(cli, commits, test)
    search(cli, commits, 'echo "exit 127" >"$OUT/work/test.sh"; ./test.sh')


def test_a_filter_can_ask_for_a_password_on_the_terminal(cli):
    build(line(2), files=lambda k: {".gitattributes": "secret filter=ask", "secret": ""})
    git("config", "filter.ask.smudge", "head -n 1 /dev/tty")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"sesame\n")

    def take_the_terminal():
        os.login_tty(os.dup(terminal))

    test = 'cp secret "$OUT/secret"'
    nowhere = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(f"{SURE} --maxfev 1", test, preexec_fn=take_the_terminal, **nowhere) as process:
        process.wait(PATIENCE)
    assert lines("../secret") == ["sesame"]


def contents(root):
    found = {}
    for path in root.rglob("*"):
        status = path.lstat()
        data = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        link = path.readlink() if path.is_symlink() else None
        found[path.relative_to(root)] = status.st_mode, status.st_mtime_ns, data, link
    return found


def change_something(root, outside, rng):
    paths = sorted(root.rglob("*"))
    folders = [root, *(path for path in paths if path.is_dir() and not path.is_symlink())]
    new = rng.choice(folders) / rng.choice("abcd")
    old = rng.choice(paths) if paths else new
    kind = rng.choice(["file", "folder", "link", "edit", "mode", "move", "swap", "remove"])
    if kind in ("file", "folder", "link", "remove"):
        remove(new)
    if kind == "file":
        new.write_bytes(rng.randbytes(4))
    elif kind == "folder":
        new.mkdir()
    elif kind == "link":
        new.symlink_to(outside)
    elif old.is_symlink() or not old.exists():
        return
    elif kind == "edit" and old.is_file():
        before = old.stat()
        old.write_bytes(rng.randbytes(4))
        os.utime(old, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif kind == "mode":
        old.chmod(rng.choice([0o700, 0o750, 0o755]))
    elif kind in ("move", "swap") and not os.path.lexists(new) and old not in new.parents:
        old.rename(new)
        if kind == "swap":
            old.symlink_to(new)


@pytest.mark.parametrize("seed", range(12))
def test_any_changes_are_put_back_and_nothing_is_written_through_a_link(seed, tmp_path):
    rng = random.Random(seed)
    root, copy, outside = (tmp_path / name for name in ("root", "copy", "outside"))
    root.mkdir()
    (outside / "a").mkdir(parents=True)
    (outside / "b").write_text("the user's")
    untouched = contents(outside)
    snapshot = Snapshot(root)

    def write_files(names):
        for name in names:
            shutil.copyfile(f"{copy}{name}", f"{root}{name}", follow_symlinks=False)

    for _ in range(3):
        for _ in range(30):
            change_something(root, outside, rng)
        snapshot.update(edits_in_place=True)
        remove(copy)
        shutil.copytree(root, copy, symlinks=True)
        recorded = contents(root)
        for _ in range(rng.randint(1, 12)):
            change_something(root, outside, rng)
        snapshot.restore(write_files)
        assert contents(root) == recorded
    assert contents(outside) == untouched
