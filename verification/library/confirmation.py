"""Why a success is wrong with a chance of at most α. All of it runs the library's own code."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, product
from operator import mul

import sympy as sp

from pbaexact import Bisection
from pbaexact._stats import betting
from pbaexact.verification import (
    Range,
    Steps,
    cites,
    exact,
    identity,
    inequality,
    named,
    prose,
    twin,
)
from pbaexact.verification.model import HALF, Pair, claim_about_success, p, r

_RISKS = (Fraction(1, 2), Fraction(1, 20), Fraction(1, 10**9), Fraction(1, 10**400))
_SHARES = (0.01, 0.5, 0.7, 0.99)
_ALPHA, _ROOT = Fraction(1, 20), Fraction(1, 3)


def _is_confirmed(wealth: betting.Wealth, factors: list[Fraction], risk: Fraction) -> bool:
    for factor in factors:
        wealth.grow(math.log(factor.numerator) - math.log(factor.denominator))
    return wealth.confirms(risk)


def _confirmed_at(product_of_goal: Fraction) -> tuple[int, int]:
    """Let claims peak at this multiple of 1/α. Return how many are confirmed, and of how many."""
    verdicts = []
    for risk, shares in product(_RISKS, product(_SHARES, repeat=3)):
        purse, left = betting.Purse(), Fraction(1)
        for share in shares:
            start, left = left * Fraction(share), left * (1 - Fraction(share))
            factors = [Fraction(1, 3), 3 * product_of_goal / (start * risk), Fraction(1, 2)]
            wealth = betting.Wealth(math.log(purse.withdraw(share)))
            verdicts.append(_is_confirmed(wealth, factors, risk))
    return sum(verdicts), len(verdicts)


def _successes(
    noise: Fraction | None, count: int, period: int, risk: Fraction
) -> Iterator[list[list[bool]]]:
    """For each success of a run that is resumed for more digits, yield its test's answers.

    They come as a list for each side, which says whether each answer was true. Only `ask` and
    `tell` are used. Every `period`-th answer is wrong.
    """
    search = Bisection(0, 1, noise=noise)
    tested = 0
    for stage in range(count):
        search.set_goal(xtol=Fraction(1, 64 * 4**stage), confidence=1 - risk, maxfev=10**5)
        told: list[tuple[Fraction, bool]] = []
        while not search.done:
            query, is_true = Fraction(search.ask()), (len(told) + 1) % period > 0
            told.append((query, is_true))
            search.tell((query >= _ROOT) == is_true)
        result = search.result()
        if not result.success:
            raise RuntimeError(f"an honest run ended with: {result.message}")
        low, high = (Fraction(float(end)) for end in result.interval)
        in_tests = result.nfev - result.nit - tested
        tested += in_tests
        last = [(x, is_true) for x, is_true in told[-in_tests:] if low <= x <= high]
        yield [[is_true for x, is_true in last if (x >= _ROOT) == side] for side in (False, True)]


def _successes_of_a_falling_oracle() -> int:
    successes = 0
    for root in (Fraction(1, 3), Fraction(9, 10)):
        search = Bisection(0, 1, xtol=0.01, maxfev=200)
        while not search.done:
            search.tell(search.ask() < root)
        successes += int(search.result().success)
    return successes


@claim_about_success(
    "G0",
    "confirmation",
    "if every factor of a false claim has a mean of at most 1, given the past, then the chance "
    "that a run ever confirms a false claim is at most α",
)
def purse() -> Steps:
    left, share = sp.symbols("left share", real=True)
    yield inequality(
        "each claim starts with a share of what is left of 1, so the starts sum to 1 at most",
        sp.And(left * share > 0, left - left * share > 0),
        (Range(left, 0, 1, "(]"), Range(share, 0, 1)),
    )
    yield prose(
        "By Ville's inequality, a false claim that starts at w ever reaches 1/α with a chance of "
        "at most αw, given the past. Sum over the claims. The library keeps wealth as a float "
        "logarithm, so its purse and its goal are run on numbers, against exact fractions."
    )
    early, total = _confirmed_at(1 - Fraction(1, 10**12))
    text = f"of {total} claims, with α from 1/2 to 10^−400, whose wealth peaks"
    yield exact(f"{text} just below 1/α, the library confirms {{left}}", early, "==", 0)
    due, _ = _confirmed_at(1 + Fraction(1, 10**6))
    yield exact(f"{text} a millionth above 1/α, it confirms {{left}}", due, "==", total)
    yield twin(exact("none is confirmed above 1/α: the count is {left}", due, "==", 0))


@claim_about_success(
    "G2",
    "bisect",
    "with a number for noise: if each flip has a chance of at most 1/2, then an interval that "
    "misses the root is confirmed with a chance of at most α, over all attempts",
)
def side_test() -> Steps:
    # At a point on the wrong side of the root, the expected answer is a flip.
    growth = Pair(correct=betting.side_factor(p, False), wrong=betting.side_factor(p, True))
    noise = Range(p, 0, HALF, "[)")
    yield inequality("no factor is negative", sp.And(*(f >= 0 for f in growth)), (noise,))
    shrinks = growth.mean(r) <= 1
    yield inequality(
        "at a point on the wrong side of the root, the mean factor is at most 1",
        shrinks,
        (noise, Range(r, 0, HALF, "[]")),
    )
    low, high, left, right, root = sp.symbols("lo hi x y θ", real=True)
    interval = (Range(low, -sp.oo), Range(high, low))
    points = (Range(left, low, high, "[]"), Range(right, low, high, "[]"))
    yield inequality(
        "each question is at a new point x or y of a stretch inside the left or the right end. If "
        "the root is not in (lo, hi], then all the points of one side are on its wrong side",
        sp.And(sp.Implies(root <= low, root <= left), sp.Implies(root > high, root > right)),
        (*interval, *points),
    )
    yield prose("Both sides must pass, and only one is counted as false, so they share one stake.")
    yield cites("an interval and its stretches are fixed before its test, and one purse pays", "G0")

    faint = Fraction(2, 5)  # whose factors are so near 1 that a wealth overshoots its goal little

    def peak(truths: list[bool]) -> Fraction:
        return Fraction(max(accumulate((betting.side_factor(faint, x) for x in truths), mul)))

    spent = sum(1 / min(map(peak, ends)) for ends in _successes(faint, 5, period=7, risk=_ALPHA))
    yield exact(
        "run the real Bisection at noise 2/5 to five successes in a row. By Ville's inequality, "
        "the evidence that it took on their two sides risks {left} in all, and α is {right}",
        spent,
        "<=",
        _ALPHA,
    )
    yield twin(inequality("for r up to 0.51", shrinks, (noise, Range(r, 0, 0.51))))


def _direction() -> Steps:
    before, after, left, right = sp.symbols("u v g h", real=True)

    def mean_on_side(is_right: bool, chance: sp.Expr) -> sp.Expr:
        if_true = betting.trial_factor(HALF, is_right, after, before)
        if_false = betting.trial_factor(HALF, is_right, 1 - after, 1 - before)
        return chance * if_true + (1 - chance) * if_false

    mean = named("F", (mean_on_side(False, left) + mean_on_side(True, right)) / 2)
    forecasts = (Range(before, 0, 1), Range(after, before, 1, "[)"))
    chances = (Range(left, 0, 1, "[]"), Range(right, 0, left, "[]"))
    yield inequality(
        "bisect also promises a direction. Its toss is fair, and picks a new point in the left or "
        "the right stretch. It forecasts a true answer there with chances u ≤ v. If the real "
        "chances are g ≥ h, the mean factor F is at most 1",
        mean <= 1,
        (*forecasts, *chances),
    )
    yield exact(
        "run the real Bisection twice on answers that fall. It succeeds {left} times",
        _successes_of_a_falling_oracle(),
        "==",
        0,
    )
    yield twin(inequality("with v < u", mean <= 1, (forecasts[0], Range(after, 0, 1), *chances)))


@claim_about_success(
    "G3",
    "the randomised trial",
    "if, given the past, a leader and its parent have answers of the same distribution, then a "
    "trial confirms a change between them with a chance of at most α, over all leaders; in bisect, "
    "the same holds if a true answer is no likelier on the right side than on the left",
)
def trial() -> Steps:
    share, leader, parent = sp.symbols("π L1 L0", real=True)
    yield prose(
        "A toss picks the leader with chance π, and else its parent. L1 and L0 are the likelihoods "
        "that a forecast, made before the toss, gave the answer at each. If the two behave alike, "
        "the answer is independent of the toss. So fix the answer, and average over the toss."
    )
    heads, tails = (betting.trial_factor(share, asked, leader, parent) for asked in (True, False))
    domain = (Range(share, 0, 1), Range(leader, 0), Range(parent, 0))
    yield inequality("both factors are positive", sp.And(heads > 0, tails > 0), domain)
    mean = share * heads + (1 - share) * tails
    yield identity("their mean is exactly 1, for every answer and forecast", mean, 1)

    yield from _direction()

    count, chance = 20_000, 0.3
    tosses = [betting.toss("verification", number, chance) for number in range(count)]
    for name, seen, expected in (
        ("heads", sum(tosses), count * chance),
        ("heads twice in a row", sum(map(min, tosses[::2], tosses[1::2])), count / 2 * chance**2),
    ):
        yield exact(
            f"in {count:,} of the library's tosses at π = {chance}, the count of {name} is off "
            "its mean by {left}, and five standard deviations are at most {right}",
            abs(seen - round(expected)),
            "<",
            math.ceil(5 * math.sqrt(expected)),
        )
    yield prose(
        "The toss is a BLAKE2 hash, which is taken as random: the oracle must not foresee it."
    )
    yield cites("each trial is staked from one purse", "G0")
    # At this α the first wealths overshoot their goals little, so that a laxer goal would show.
    risk = Fraction(1, 10)
    runs = _successes(None, 12, period=10**5, risk=risk)
    yield exact(
        "run the real Bisection, with no noise given, to twelve successes in a row. Answers that "
        "ignore its fair tosses match n of them with chance 2⁻ⁿ. The sum is {left}; α is {right}",
        sum(Fraction(1, 2 ** sum(map(len, ends))) for ends in runs),
        "<=",
        risk,
    )
    yield twin(identity("with a fair toss, whatever π is", (heads + tails) / 2, 1))
