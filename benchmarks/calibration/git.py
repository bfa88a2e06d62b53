"""Whether `pbaexact git` names the commit that explains --bad, in real repositories."""

import random
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import fmean

import pbaexact as pba
from benchmarks.harness import Row
from benchmarks.speed.commands import timed
from problems.repositories import branching, build, descendants, git, lucky, merged_branches

RUNS = 20


def repaired_branches(rng):
    """One lasting bug, and three branches in ten that are broken for a while."""
    parents, branches = merged_branches(30, rng)
    culprit = rng.choice(rng.choice(branches))
    broken = descendants(parents, culprit)
    for branch in branches:
        if rng.random() < 0.3 and culprit not in branch:
            first, repair = sorted(rng.sample(range(len(branch)), 2))
            broken.update(branch[first:repair])
    return parents, broken, culprit, "--good c0"


def fix_and_an_old_branch(rng):
    """The bug comes at commit 1, and a long branch from commit 0 is merged before its fix."""
    before, branch, after = rng.randint(5, 20), rng.randint(20, 60), rng.randint(10, 40)
    parents = [[], *([k] for k in range(before))]
    parents += [[0], *([before + k] for k in range(1, branch))]
    parents.append([before, len(parents) - 1])
    merge = len(parents) - 1
    parents += [[merge + k] for k in range(after)]
    fix = rng.choice([*range(2, before + 1), *range(merge + 1, len(parents))])
    return (
        parents,
        descendants(parents, 1) - descendants(parents, fix),
        fix,
        "--good c1 --decreasing",
    )


def one_bug(rng):
    parents = branching(100, rng)
    culprit = rng.randrange(1, 100)
    return parents, descendants(parents, culprit), culprit, "--good c0"


def search(problem, percent, seed):
    """Return the result, and the commit that it should name."""
    parents, broken, answer, options = problem(random.Random(seed))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        commits = build(parents, files=lambda k: {"bug": ""} if k in broken else {})
        luck = Path("luck").resolve()
        luck.write_text(f"{seed}\n")
        test = f"{lucky(luck)}; [ ! -e bug ] || [ $luck -ge {percent} ]"
        timed("git", f"{options} -- sh -c '{test}'")
        if problem is one_bug:
            git("bisect", "start", "HEAD", "c0")
            git("bisect", "run", "test", "!", "-e", "bug")
            assert git("rev-parse", "refs/bisect/bad") == commits[answer]
        return pba.load("state").result(), commits[answer]


def rows():
    for work, problem, percent in [
        ("One bug, which `git bisect run` finds too", one_bug, 100),
        ("30 merged branches, some repaired before their merge", repaired_branches, 100),
        ("The same, with a bug that shows half the time", repaired_branches, 50),
        ("A fix, with a branch from before the bug", fix_and_an_old_branch, 100),
    ]:
        runs = [search(problem, percent, seed) for seed in range(1000, 1000 + RUNS)]
        right = sum(result.success and result.x == commit for result, commit in runs)
        wrong = sum(result.success and result.x != commit for result, commit in runs)
        calls = fmean(result.nfev for result, _ in runs)
        yield Row(work, f"{right} of {RUNS} right, {wrong} wrong successes, {calls:.0f} calls")
