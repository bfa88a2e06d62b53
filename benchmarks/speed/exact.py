"""The exact engine: summaries of long posteriors, pairs of rates, and answers anywhere."""

import random
from fractions import Fraction
from functools import partial

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds, time_ratio
from benchmarks.speed.search import THIRD, peak_megabytes, stepping
from problems.textbook import Textbook

LONG = 100_000


def summary_ratios(root, noise, count, backend="exact"):
    """Return the times of mean over simulate, var over mean, and entropy over simulate."""
    run = partial(pba.simulate, root, noise, count, backend=backend, rng=0)
    posterior = run().search.posterior
    simulating = seconds(run)
    mean = seconds(posterior.mean, 2)
    return (
        mean / simulating,
        seconds(posterior.var, 1) / mean,
        seconds(posterior.entropy) / simulating,
    )


def summary_rows():
    mean, variance, entropy = summary_ratios(THIRD, 0.1, LONG)
    yield at_most("exact `mean`, 100,000 answers at noise 0.1, over `simulate`", mean, 20, "×")
    yield at_most("… `var`, over `mean`", variance, 4, "×")
    yield at_most("… `entropy`, over `simulate`", entropy, 5, "×")
    cases = {
        "at noise 0.01": (THIRD, 0.01, LONG),
        "at noise 0.45": (THIRD, 0.45, LONG),
        "with the root on a query": ("1/2", 0.1, LONG),
        "under mpmath": (THIRD, 0.1, LONG, "mpmath"),
    }
    for name, case in cases.items():
        ratios = " / ".join(f"{ratio:.1f}×" for ratio in summary_ratios(*case))
        yield Row(f"the same three {name}", ratios)


def million_rows():
    run = partial(pba.simulate, THIRD, 0.1, 10**6, rng=0)
    ratio = seconds(run().search.posterior.mean, 1) / seconds(run, 2)
    yield at_most("exact `mean`, 1,000,000 answers, over `simulate`", ratio, 30, "×")
    memory = peak_megabytes("pba.simulate(THIRD, 0.1, 10**6, rng=0).search.posterior.mean()")
    yield at_most("… peak memory", memory, 500, " MB")


def tell_elsewhere(search, count=1000):
    """Give answers at random points of six decimal places, and ask for the median after each."""
    generator = random.Random(0)
    for _ in range(count):
        x = Fraction(generator.randrange(10**6), 10**6)
        search.tell((x >= THIRD) != (generator.random() < 0.1), at=x)
        search.ask()


def tell_own_noises(search, count=1000):
    """Give answers at the median, each with a noise of its own from 0.01 to 0.3."""
    generator = random.Random(0)
    for _ in range(count):
        noise = Fraction(generator.randint(1, 30), 100)
        search.tell((search.ask() >= THIRD) != (generator.random() < noise), noise=noise)


def any_answer_rows():
    ratio = time_ratio(stepping((0.1, 0.2), 10_000), stepping(0.1, 10_000))
    yield at_most("10,000 exact steps under the pair (0.1, 0.2), over noise 0.1", ratio, 3, "×")
    for name, tell in [("at other points", tell_elsewhere), ("with own noises", tell_own_noises)]:
        ours = seconds(lambda tell=tell: tell(pba.Search(noise=0.1)))
        textbook = seconds(partial(tell, Textbook(Fraction(1, 10))), 1)
        yield at_least(f"1,000 answers {name}: faster than the textbook", textbook / ours, 30, "×")


def rows():
    yield from summary_rows()
    yield from million_rows()
    yield from any_answer_rows()
