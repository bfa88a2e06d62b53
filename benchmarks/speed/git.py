"""`pbaexact git` beside git's own commands: on large trees, and on long histories."""

import random
import tempfile
from contextlib import chdir
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.harness import Row, at_most, seconds
from benchmarks.speed.commands import timed
from problems.repositories import branching, build, git, line

TEST = "test ! -e bug"
FILES_IN_A_FOLDER = 20


def large_tree(files, commits):
    """Make a history whose commits share many files, in folders three deep."""
    build(line(commits), commits // 3)
    for k in range(files):
        number = k // FILES_IN_A_FOLDER
        folder = Path(f"src/{number // 50}/{number}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module_{k}.py").touch()
    git("add", "src")
    shared = f"040000 tree {git('write-tree', '--prefix=src')}\tsrc\n"
    parent = []
    for k in range(commits):
        tree = git("mktree", given=git("ls-tree", f"c{k}") + "\n" + shared)
        commit = git("commit-tree", *parent, "-m", f"change {k}", tree)
        git("tag", "-f", f"c{k}", commit)
        parent = ["-p", commit]
    git("reset", "-q", "--hard", commit)


def tree_rows(files):
    """Time the gaps between the calls of a test that takes no time."""
    Path(f"tree-{files}").mkdir()
    with chdir(f"tree-{files}"):
        large_tree(files, 64)
        log = Path(f"../calls-{files}").resolve()
        test = f"sh -c 'echo $PWD {{}} $(date +%s.%N) >>{log}; touch lock; {TEST}'"
        timed("git", f"--good c0 --confidence 0.99999 --keep 1 -- {test}")
        git("status")  # The first one refreshes the index.
        status = seconds(lambda: git("status"), 5)

    gaps = {"same": [], "other": []}
    commit_in = {}
    for (_, _, before), (tree, commit, after) in pairwise(
        map(str.split, log.read_text().splitlines())
    ):
        if tree in commit_in:
            kind = "same" if commit_in[tree] == commit else "other"
            gaps[kind].append(float(after) - float(before))
        commit_in[tree] = commit
    same, other = (median(gaps[kind]) / status for kind in ("same", "other"))
    work = f"{files:,} files: a further call at a commit, over `git status` ({status:.3f} s)"
    yield at_most(work, same, 2, "×") if files == 50_000 else Row(work, f"{same:.1f}×")
    yield Row(f"{files:,} files: a call at a new commit, over `git status`", f"{other:.1f}×")


def git_bisect():
    git("bisect", "start", "HEAD", "c0")
    git("bisect", "run", *TEST.split())


def history_row(size):
    build(branching(size, random.Random(size)), size // 3, folder=f"history-{size}")
    with chdir(f"history-{size}"):
        taken, calls = timed("git", f"--good c0 -- {TEST}")
        theirs = seconds(git_bisect, 1)
    work = f"`git` on {size:,} commits with merges and an instant test; `git bisect run`"
    return Row(work, f"{taken:.2f} s for {calls} calls; {theirs:.2f} s")


def rows():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for files in 5_000, 50_000:
            yield from tree_rows(files)
        yield from map(history_row, (100, 2000, 20_000))
