"""Seeded problems for `bisect_integers` and `bisect_graph`."""

import random


def flaky(root, before, after, seed=0):
    """Return an oracle that is true with chance `before` below the root, and `after` from it on."""
    rng = random.Random(seed)
    return lambda k: rng.random() < (after if k >= root else before)


def spread_root(candidates, run, runs):
    """Return a root above 0. Over the runs, the roots spread evenly across the candidates."""
    return 1 + int((run + random.Random(run).random()) * (candidates - 1) / runs)


def outages(rng):
    """Return an oracle that ignores the candidate, and whose failures come in runs."""
    failed = False

    def oracle(k):
        nonlocal failed
        failed = rng.random() < (0.8 if failed else 0.05)
        return failed

    return oracle


def timing(rng, root, step, noise=0.02, outliers=0.05, scatter=0, drift=lambda call: 0):
    """Return an oracle for a time of about 1. An outlier is 1.2 to 3 times too long."""
    offsets = {}
    calls = 0

    def oracle(k):
        nonlocal calls
        calls += 1
        offset = offsets.setdefault(k, rng.gauss(0, scatter))
        outlier = rng.uniform(1.2, 3) if rng.random() < outliers else 1
        level = 1 + step * (k >= root) + offset + rng.gauss(0, noise)
        return level * outlier * (1 + drift(calls))

    return oracle


def sometimes_slow(rng, root, share=0.25):
    """Return an oracle for 40 ms ± 2.4%. From the root on, this share of the runs take 85 ms."""

    def oracle(k):
        slow = k >= root and rng.random() < share
        return (85 if slow else 40) * rng.gauss(1, 0.024)

    return oracle


def generated_history(size, seed=0):
    """Return each commit's parents, of which the first is on its own branch.

    Branches fork from recent commits of the main line, take it in now and then, and are merged.
    """
    rng = random.Random(seed)
    parents, main, branches = {0: []}, [0], []
    while len(parents) + len(branches) < size or branches:
        node, luck = len(parents), rng.random()
        if branches and (luck < 0.22 or len(parents) + len(branches) >= size):
            parents[node] = [main[-1], branches.pop(rng.randrange(len(branches)))]
            main.append(node)
        elif len(branches) < 12 and luck < 0.5:
            parents[node] = [rng.choice(main[-20:])]
            branches.append(node)
        elif branches and luck < 0.9:
            which = rng.randrange(len(branches))
            parents[node] = [branches[which], main[-1]] if luck > 0.87 else [branches[which]]
            branches[which] = node
        else:
            parents[node] = [main[-1]]
            main.append(node)
    return parents


def descendants(parents, culprit):
    """Return the culprit and all that descend from it. Parents must come first in `parents`."""
    found = {culprit}
    for node, own in parents.items():
        if not found.isdisjoint(own):
            found.add(node)
    return found


def flaky_bug(parents, run, rate=0.5):
    """Return a random culprit, and an oracle that fires at this rate from it on."""
    rng = random.Random(f"graph {run}")
    culprit = rng.choice([node for node, own in parents.items() if own])
    broken = descendants(parents, culprit)
    return culprit, lambda node: node in broken and rng.random() < rate


def _merged_branches(rng, count):
    """Return each commit's parents, and each branch's commits. Branches fork from recent merges."""
    parents, main, branches = {0: []}, [0], []
    for _ in range(count):
        tip = rng.choice(main[-4:])
        branch = range(len(parents), len(parents) + rng.randint(3, 8))
        for node in branch:
            parents[node] = [tip]
            tip = node
        parents[tip + 1] = [main[-1], tip]
        main.append(tip + 1)
        branches.append(branch)
    return parents, branches


def repaired_branches(run, rate=1.0):
    """Return a history, the culprit of its one lasting bug, and an oracle.

    Three in ten of its 30 branches are broken for a while, and repaired before their merge.
    """
    rng = random.Random(f"repaired {run}")
    parents, branches = _merged_branches(rng, 30)
    guilty = rng.choice(branches)
    culprit = rng.choice(guilty)
    broken = descendants(parents, culprit)
    for branch in branches:
        if branch is not guilty and rng.random() < 0.3:
            first, repair = sorted(rng.sample(branch, 2))
            broken.update(range(first, repair))
    return parents, culprit, lambda node: node in broken and rng.random() < rate


def fix_beside_an_old_branch(run, rate=1.0):
    """Return a history, the commit that fixed a bug, and an oracle that fires while the bug lasts.

    A long branch from before the bug, which never had it, is merged in the range.
    """
    rng = random.Random(f"old branch {run}")
    parents = {0: [], -1: []}
    parents |= {node: [node + 1] for node in range(-2, -40, -1)}
    parents |= {node: [node - 1] for node in range(1, 40)}
    parents[rng.randrange(2, 39)].append(-39)
    fix = rng.randrange(1, 40)
    return parents, fix, lambda node: 0 <= node < fix and rng.random() < rate
