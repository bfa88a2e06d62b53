"""The purse of the searches on integers and graphs, which takes back a dropped leader's stake."""

import math
from fractions import Fraction
from itertools import accumulate, permutations, product

import sympy as sp

from pbaexact import IntegerSearch
from pbaexact._stats.betting import PairedTrial, Purse
from pbaexact.verification import (
    Range,
    Steps,
    cites,
    claim,
    exact,
    identity,
    inequality,
    prose,
    twin,
)
from pbaexact.verification.statements import Expr

# Positive symbols let the library's own comparisons and its `min` decide.
_POSITIVE = sp.symbols("left m e1 e2 h z", positive=True)
_LEFT, _LEAST, _MORE, _MOST, _HELD, _ODDS = _POSITIVE
_PARENTS = [10, 11]


def _accounts(trial: PairedTrial) -> list[Expr]:
    return [trial.stake, *trial.wealths.values()]


def _totals(purse: Purse, old: PairedTrial, new: PairedTrial) -> sp.Matrix:
    """T, for each choice of the accounts that it counts."""
    return sp.Matrix([purse.left + a + b for a, b in product(_accounts(old), _accounts(new))])


def _purse_with(old_accounts: tuple[Expr, ...]) -> tuple[Purse, PairedTrial, PairedTrial]:
    purse, old = Purse(), PairedTrial(_PARENTS)
    purse.back(old, 0.5)
    purse.left = _LEFT
    old.stake, *wealths = old_accounts
    old.wealths = dict(zip(_PARENTS, wealths, strict=True))
    return purse, old, PairedTrial(_PARENTS, _HELD)


def _change_of_leader() -> Steps:
    yield prose(
        "Run the library's change of leader on symbols. The old leader is a merge, whose three "
        "accounts are m, m + e1 and m + e1 + e2 in any order. The new one holds h in each, and "
        "gets the share 1/(1 + z) of the purse."
    )
    changes: list[Expr] = []
    balances: list[Expr] = []
    for order in permutations(accumulate((_LEAST, _MORE, _MOST))):
        purse, old, new = _purse_with(order)
        before = _totals(purse, old, new)
        purse.back(new, 1 / (1 + _ODDS))
        changes += map(sp.cancel, _totals(purse, old, new) - before)
        balances += [purse.left, *_accounts(old), *_accounts(new)]
    real = {x: sp.Symbol(x.name, real=True) for x in _POSITIVE}
    yield identity(
        "T is unchanged, whichever accounts it counts: the squares of its changes sum to 0",
        sum(change.xreplace(real) ** 2 for change in changes),
        0,
    )
    amounts, domain = [x.xreplace(real) for x in balances], [Range(x, 0) for x in real.values()]
    yield inequality("no account becomes negative", sp.And(*(x >= 0 for x in amounts)), domain)
    yield twin(identity("the winnings of the old leader come back too", amounts[2], 0))


def _confirmed_at(multiple: float, risk: float) -> bool:
    """Whether a merge is confirmed whose lower wealth peaks at this multiple of 1/α."""
    trial = PairedTrial(_PARENTS)
    Purse().back(trial, 0.25)
    for parent, peak in zip(_PARENTS, (10 / risk, multiple / risk), strict=True):
        for factor in (0.5, 8 * peak, 0.1):
            trial.update(parent, math.log(factor))
    return trial.confirms(risk)


def _chance_of_the_tosses(risk: Fraction) -> Fraction:
    """In a truthful run, the chance of the tosses about the candidate that it names."""
    search, chances = IntegerSearch(0, 7, confidence=1 - risk), {k: Fraction(1) for k in range(8)}
    while not search.done:
        if (plan := search.log.strategy.propose(1)) is None:
            raise RuntimeError("the search waits, though it has all its answers")
        for candidate in plan.candidates:
            if bet := plan.bet:
                heads = Fraction(bet.leader_share)
                chances[bet.leader] *= heads if candidate == bet.leader else 1 - heads
            search.tell(search.ask() >= 5)
    result = search.result()
    return chances[result.x] if result.success else Fraction(1)


@claim(
    "G4",
    "bisect_integers",
    "although a dropped leader's stake is refunded and staked again, a search on integers or on a "
    "graph names a candidate that behaves like one of its parents with a chance of at most α",
    "holds",
)
def refunds() -> Steps:
    yield prose(
        "A leader's accounts are its net stake, and a wealth against each parent. Let "
        "T be the sum of what is left in the purse, each false leader's wealth against one parent "
        "that it behaves like, and each true leader's stake."
    )
    yield exact("T starts at {left}", Purse().left, "==", 1)
    yield from _change_of_leader()
    yield cites("a bet multiplies one wealth; if T counts it, the factor's mean is 1", "G3")
    yield prose(
        "So T is a supermartingale, and is at least every false leader's wealth. By Ville's "
        "inequality it ever reaches 1/α with a chance of at most α. A toss that meets a skip is "
        "asked again at the same candidate; the answer's distribution must not depend on the wait."
    )
    risks = (0.5, 0.05, 1e-9, 1e-50)
    early, due = (sum(_confirmed_at(m, risk) for risk in risks) for m in (1 - 1e-12, 1 + 1e-6))
    text = f"of {len(risks)} merges, with α from 1/2 to 10^−50, whose lower wealth peaks"
    yield exact(f"{text} just below 1/α, the library confirms {{left}}", early, "==", 0)
    yield exact(f"{text} a millionth above 1/α, it confirms {{left}}", due, "==", len(risks))
    risk = Fraction(1, 1000)
    yield exact(
        "run the real IntegerSearch to a success at α = {right}. Answers that ignore its tosses "
        "would match them with chance {left}",
        _chance_of_the_tosses(risk),
        "<=",
        risk,
    )
