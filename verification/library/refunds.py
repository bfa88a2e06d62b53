"""The purse of the searches on integers and graphs, which takes back a dropped leader's stake."""

import math
from fractions import Fraction
from itertools import accumulate, permutations, product

import sympy as sp

from pbaexact import SKIP, IntegerSearch
from pbaexact._changepoint.trials import Bet, Forecast, Trials
from pbaexact._stats.betting import PairedTrial, Purse
from pbaexact.verification import (
    Range,
    Steps,
    cites,
    exact,
    identity,
    inequality,
    prose,
    twin,
)
from pbaexact.verification.model import claim_about_success
from pbaexact.verification.statements import Expr

# Positive symbols let the library's own comparisons and its `min` decide.
_POSITIVE = sp.symbols("left m e1 e2 h z", positive=True)
_LEFT, _LEAST, _MORE, _MOST, _HELD, _ODDS = _POSITIVE
_PARENTS = [10, 11]


def _accounts(trial: PairedTrial) -> list[Expr]:
    return [trial.stake, *trial.wealths.values()]


def _totals(purse: Purse, old: PairedTrial, new: PairedTrial) -> sp.Matrix:
    """Return T, for each choice of the accounts that it counts."""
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
    """Return whether a merge is confirmed whose lower wealth peaks at this multiple of 1/α."""
    trial = PairedTrial(_PARENTS)
    Purse().back(trial, 0.25)
    for parent, peak in zip(_PARENTS, (10 / risk, multiple / risk), strict=True):
        for factor in (0.5, 8 * peak, 0.1):
            trial.update(parent, math.log(factor))
    return trial.confirms(risk)


def _chance_of_the_tosses(risk: Fraction) -> Fraction:
    """Run a truthful search. Return the chance of the tosses about the candidate that it names."""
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


def _mean_wealth_beside_a_skipper(share: float, odds: tuple[float, ...], answer: int) -> Expr:
    """Return the larger mean wealth after one toss, if the leader or its parent always skips."""
    bet = Bet(1, 0, share, Forecast((0.5,), odds), stake=0.5)
    means = []
    for skipper in (bet.leader, bet.parent):
        mean = 0.0
        for candidate, chance in ((bet.leader, share), (bet.parent, 1 - share)):
            trials = Trials()
            trials.add(bet, [bet.parent], [candidate], [SKIP if candidate == skipper else answer])
            while trials.to_retry:
                trials.add_retries([SKIP])
            mean += chance * trials.wealth(bet.claim, 0)
        means.append(mean)
    return sp.Rational(max(means))


def _passes_on_retries_alone() -> int:
    """Count the successes if each first try is a skip, and each retry gives its toss away."""
    bet, trials = Bet(1, 0, 0.5, Forecast((0.5,), (0.01, 100.0)), stake=0.5), Trials()
    for candidate in [bet.leader, bet.parent] * 50:
        trials.add(bet, [bet.parent], [candidate], [SKIP])
        trials.add_retries([candidate])
    return len(trials.passed(0.05))


def _skips() -> Steps:
    yield prose(
        "A toss that meets a skip is asked again at the same candidate, so a leader has two "
        "wealths against each parent, and needs both. The first counts retries. Its factors have "
        "the mean 1 if the two answer alike whenever they answer, however often each skips."
    )
    examples = product((0.2, 0.5, 0.9), ((0.1, 5.0), (3.0, 0.5)), (0, 1))
    yield exact(
        "a toss that runs out of tries must get the least factor of any answer. Run the library "
        "on 12 bets where one of the two always skips: the mean wealth from 1 is at most {left}",
        max(_mean_wealth_beside_a_skipper(*example) for example in examples),
        "<=",
        1 + sp.Rational(1, 10**12),
    )
    yield prose(
        "A retry shows its toss to an oracle that remembers the last query. So the second wealth "
        "counts first tries alone, and a skip leaves it as it is. Its factors have the mean 1 if "
        "the first outcome, which may be a skip, does not depend on the toss."
    )
    yield exact(
        "after 100 tosses whose first tries all skip and whose retries all favour the leader, the "
        "library confirms {left} leaders",
        _passes_on_retries_alone(),
        "==",
        0,
    )


@claim_about_success(
    "G4",
    "bisect_integers",
    "although stakes are refunded and skips are retried, a search on integers or on a graph names "
    "a candidate that behaves like one of its parents with a chance of at most α; two behave alike "
    "if their first outcomes, skips included, or else their answers after any skips, have the same "
    "distribution given the past before the toss",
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
        "inequality it ever reaches 1/α with a chance of at most α."
    )
    yield from _skips()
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
