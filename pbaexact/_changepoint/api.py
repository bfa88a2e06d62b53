"""`bisect_integers` and `bisect_graph`, and their ask/tell forms."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from types import EllipsisType, MappingProxyType
from typing import Generic, Self

from pbaexact._changepoint.candidates import (
    Candidates,
    GraphNodes,
    IntegerRange,
    NodeT,
    WeightsLike,
    restored_graph,
)
from pbaexact._changepoint.endings import Goal, best_so_far, suspects
from pbaexact._changepoint.messages import Report
from pbaexact._changepoint.strategy import ChangeStrategy
from pbaexact._changepoint.tally import Outcome
from pbaexact._engine import driver
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Result
from pbaexact._engine.solver import Solver
from pbaexact._engine.strategy import PointT
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.parsing import (
    NoiseLike,
    NoisePair,
    Number,
    read_confidence,
    read_count,
    read_flag,
    read_integer,
    read_noise_or_pair,
    read_number,
)
from pbaexact._numbers.wording import argument, either
from pbaexact._state.document import Document, FilePath

_MAX_CONFIDENCE = 1 - Fraction(1, 10**12)
_MAX_SETUP_COST = 10**12
_MIN_STEP = Fraction(1, 10**12)
_MAX_LEADERS = 1_000_000


@dataclass(frozen=True)
class ChangeProblem(Generic[PointT]):
    """The arguments that a resumed run may not change."""

    candidates: Candidates[PointT]
    noise: NoisePair | None
    increasing: bool
    measure: bool

    def new_strategy(self) -> ChangeStrategy[PointT]:
        return ChangeStrategy(self.candidates, self.noise, self.increasing, self.measure)

    def saved(self) -> Document:
        return {
            **self.candidates.saved(),
            "noise": None if self.noise is None else list(map(exact_text, self.noise)),
            "increasing": self.increasing,
            "measure": self.measure,
        }


def _read_problem(
    candidates: Candidates[PointT], noise: NoiseLike, increasing: bool, measure: bool
) -> ChangeProblem[PointT]:
    measure = read_flag(measure, "measure")
    if measure and noise is not None:
        raise ValueError(
            f"{argument('noise', noise)} is for yes/no answers. With "
            f"{either('measure=True', '--measure')} the noise is learned; leave it out"
        )
    rates = read_noise_or_pair(noise)
    pair = rates if rates is None or isinstance(rates, tuple) else (rates, rates)
    return ChangeProblem(candidates, pair, read_flag(increasing, "increasing"), measure)


class ChangeSearch(Solver[PointT, Outcome, ChangeStrategy[PointT]]):
    """The members that `IntegerSearch` and `GraphSearch` share.

    Attributes
    ----------
    name
        The function that names a candidate in messages; `str` by default. It is not saved.
    """

    # A loop until `finished(confidence)` may have to go on past the search's own goal.
    ASKS_WHEN_DONE = True
    name: Callable[[PointT], str] = str
    problem: ChangeProblem[PointT]

    @staticmethod
    def read_goal(
        confidence: Number, maxfev: Number | None, setup_cost: Number, min_step: Number
    ) -> Document:
        level = read_confidence(confidence)
        if level > _MAX_CONFIDENCE:
            raise ValueError(
                f"{argument('confidence', confidence)} is above 1 - 1e-12, the most that this "
                "search resolves"
            )
        cost = read_number(setup_cost, "setup_cost")
        if not 0 <= cost <= _MAX_SETUP_COST:
            raise ValueError(
                f"{argument('setup_cost', setup_cost)} must be from 0 to 1e12. It is the number of "
                "further calls that cost as much as setting a candidate up"
            )
        step = read_number(min_step, "min_step")
        if not _MIN_STEP <= step <= 1:
            raise ValueError(
                f"{argument('min_step', min_step)} must be from 1e-12 to 1. It is a share of the "
                "level, so 0.05 means 5%"
            )
        calls = None if maxfev is None else read_count(maxfev, "maxfev")
        return Goal(float(level), calls, float(cost), float(step))._asdict()

    def _goal_with(self, **changes: Number | EllipsisType | None) -> Goal:
        given = {name: value for name, value in changes.items() if value is not ...}
        arguments: Document = {**self.log.goal, **given}
        return Goal(**self.read_goal(**arguments))

    @property
    def increasing(self) -> bool:
        """Whether answers are higher from the change on."""
        return self.problem.increasing

    @property
    def measure(self) -> bool:
        """Whether answers are numbers, and not yes or no."""
        return self.problem.measure

    @property
    def answers(self) -> tuple[tuple[PointT, Outcome], ...]:
        """Every (candidate, answer), in the order told. An answer is 0, 1, a number or SKIP."""
        strategy = self.log.strategy
        return tuple(
            (
                strategy.candidates.point(number),
                answer if self.increasing else strategy.flip(answer),
            )
            for number, answer in strategy.history
        )

    def probability_of_no_change(self) -> float:
        """Return the posterior probability of no change in the range, or of one the other way.

        Examples
        --------
        >>> from pbaexact import IntegerSearch
        >>> search = IntegerSearch(0, 9, noise=0)
        >>> search.tell(False, at=9)
        >>> search.probability_of_no_change()
        1.0
        """
        return self.log.strategy.locator.posterior.no_rise

    def leaders(self, count: Number = 5) -> list[tuple[PointT, float]]:
        """Return up to `count` pairs (candidate, its `probability` above 0), likeliest first.

        Examples
        --------
        >>> from pbaexact import IntegerSearch
        >>> search = IntegerSearch(0, 3, noise=0)
        >>> search.tell(False, at=1)
        >>> search.leaders()
        [(2, 0.5), (3, 0.5)]
        """
        wanted = read_count(count, "count", 1, _MAX_LEADERS)
        posterior = self.log.strategy.locator.posterior
        found = posterior.space.leaders(posterior.given_rise, wanted)
        return [(self.problem.candidates.point(number), chance) for number, chance in found]

    def finished(
        self, confidence: Number | EllipsisType = ..., maxfev: Number | EllipsisType | None = ...
    ) -> bool:
        """Return whether the search would be `done` with this goal, by default its own.

        Examples
        --------
        >>> from pbaexact import bisect_integers
        >>> search = bisect_integers(lambda k: k >= 7, 0, 9).search
        >>> search.finished(), search.finished(confidence=0.9999)
        (True, False)
        """
        goal = self._goal_with(confidence=confidence, maxfev=maxfev)
        is_spent = goal.maxfev is not None and self.nfev >= goal.maxfev
        return is_spent or self.log.strategy.is_over(goal)

    def result(self, confidence: Number | EllipsisType = ...) -> Result[PointT, Self]:
        """Return what the answers show, at this confidence or by default the search's own.

        While they do not decide, the status is `budget_exhausted`.

        Examples
        --------
        >>> from pbaexact import IntegerSearch
        >>> IntegerSearch(0, 9).result().success
        False
        """
        strategy = self.log.strategy
        goal = self._goal_with(confidence=confidence)
        conclusion = strategy.conclusion(goal) or best_so_far(strategy.locator, goal)
        report = Report(strategy, conclusion, self.name)
        seen = report.before_and_after()
        return Result(
            *report.verdict(goal.confidence),
            nit=self.nfev - strategy.tally.skips,
            nfev=self.nfev,
            search=self,
            rates=None if self.measure else seen,
            levels=seen if self.measure else None,
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in super().__getstate__().items() if name != "name"}


class IntegerSearch(ChangeSearch[int]):
    """`bisect_integers`, one answer at a time, with the same guarantee.

    Answers at candidates of your own choosing steer the search. Only those that it asked for can
    confirm a result.

    Parameters
    ----------
    lo, hi, noise, confidence, maxfev, prior, increasing, measure, min_step, setup_cost
        As in `bisect_integers`.

    Examples
    --------
    >>> search = IntegerSearch(0, 99, noise=0.1)
    >>> search.tell(False, at=49)
    >>> round(search.probability(49), 9), round(search.probability(50), 9)
    (0.002, 0.018)
    >>> while not search.done:
    ...     search.tell(search.ask() >= 73)
    >>> search.result().x
    73
    """

    KIND = "integers"

    def __init__(
        self,
        lo: Number,
        hi: Number,
        *,
        noise: NoiseLike = None,
        confidence: Number = 0.95,
        maxfev: Number | None = None,
        prior: WeightsLike | None = None,
        increasing: bool = True,
        measure: bool = False,
        min_step: Number = 0.05,
        setup_cost: Number = 0,
    ) -> None:
        self._range = IntegerRange(lo, hi, prior)
        problem = _read_problem(self._range, noise, increasing, measure)
        super().__init__(problem, self.read_goal(confidence, maxfev, setup_cost, min_step))

    @property
    def lo(self) -> int | float:
        """The first candidate, or −inf."""
        return self._range.lo

    @property
    def hi(self) -> int | float:
        """The last candidate, or inf."""
        return self._range.hi

    def probability(self, k: Number) -> float:
        """Return the posterior probability that the change is at `k`, given that it is in [lo, hi].

        It guides the search, and confirms nothing.

        Examples
        --------
        >>> IntegerSearch(0, 3, noise=0.1).probability(2)
        0.25
        """
        candidate = int(read_integer(k, "k"))
        if not self._range.has_number(candidate):
            return 0.0
        return self.log.strategy.locator.posterior.probability(candidate)

    def __repr__(self) -> str:
        if self.measure:
            oracle = "measure=True"
        elif self.problem.noise is None:
            oracle = "noise=None"
        else:
            oracle = f"noise=({', '.join(map(brief, self.problem.noise))})"
        ends = f"[{brief(self.lo)}, {brief(self.hi)}]"
        return f"<IntegerSearch of {ends}, {oracle}, {self.nfev:,} answers>"


class GraphSearch(ChangeSearch[NodeT]):
    """`bisect_graph`, one answer at a time, with the same guarantee.

    Answers at nodes of your own choosing steer the search. Only those that it asked for can
    confirm a result.

    Parameters
    ----------
    parents, noise, confidence, maxfev, prior, increasing, measure, min_step, setup_cost
        As in `bisect_graph`.

    Examples
    --------
    >>> search = GraphSearch({"a": ["root"], "b": ["root"], "merge": ["a", "b"]})
    >>> while not search.done:
    ...     search.tell(search.ask() in ("b", "merge"))
    >>> search.result().x
    'b'
    """

    KIND = "graph"
    STEERING = frozenset({"parent_order"})

    def __init__(
        self,
        parents: Mapping[NodeT, Iterable[NodeT]],
        *,
        noise: NoiseLike = None,
        confidence: Number = 0.95,
        maxfev: Number | None = None,
        prior: Mapping[NodeT, Number] | None = None,
        increasing: bool = True,
        measure: bool = False,
        min_step: Number = 0.05,
        setup_cost: Number = 0,
    ) -> None:
        self._nodes = GraphNodes(parents, prior)
        problem = _read_problem(self._nodes, noise, increasing, measure)
        super().__init__(problem, self.read_goal(confidence, maxfev, setup_cost, min_step))

    @property
    def parents(self) -> Mapping[NodeT, tuple[NodeT, ...]]:
        """Every node's parents."""
        return MappingProxyType(self._nodes.parents)

    def probability(self, node: NodeT) -> float:
        """Return the posterior probability that `node` is the culprit, given that some node is.

        Examples
        --------
        >>> GraphSearch({"a": ["root"], "b": ["a"]}).probability("a")
        0.5
        """
        posterior = self.log.strategy.locator.posterior
        return posterior.probability(self._nodes.number(node)) if node in self._nodes else 0.0

    def suspects(self) -> list[NodeT]:
        """Return the nodes that may still be the culprit, parents first.

        They are those among which skips hide it, or those of weight 0 at which it seems to be.
        Otherwise they are the fewest whose probabilities add up to the confidence.

        Examples
        --------
        >>> search = GraphSearch({"a": ["root"], "b": ["root"], "merge": ["a", "b"]}, noise=0)
        >>> search.tell(False, at="a")
        >>> search.suspects()
        ['b', 'merge']
        """
        strategy = self.log.strategy
        conclusion = strategy.conclusion(strategy.goal)
        return list(map(self._nodes.point, suspects(strategy.locator, conclusion, strategy.goal)))

    def merges(self, node: NodeT) -> list[NodeT]:
        """Return the merges that brought `node` in, innermost first.

        The last is on the main line, which follows first parents from the tip. A node of the main
        line has none.

        Examples
        --------
        >>> search = GraphSearch({"a": ["root"], "b": ["root"], "merge": ["a", "b"]})
        >>> search.merges("b"), search.merges("a")
        (['merge'], [])
        """
        if node not in self._nodes:
            raise ValueError(f"{argument('node', node)} is not a node of the graph")
        numbers = self.log.strategy.tally.space.merges(self._nodes.number(node))
        return list(map(self._nodes.point, numbers))

    @classmethod
    def from_arguments(cls, problem: Document, goal: Document) -> Self:
        """Return a new search with the arguments that a state file holds."""
        return super().from_arguments(restored_graph(problem), goal)

    def __repr__(self) -> str:
        return f"<GraphSearch of {len(self.parents):,} nodes, {self.nfev:,} answers>"


def bisect_integers(
    oracle: Callable[[int], object],
    lo: Number,
    hi: Number,
    *,
    noise: NoiseLike = None,
    confidence: Number = 0.95,
    maxfev: Number | None = None,
    prior: WeightsLike | None = None,
    increasing: bool = True,
    measure: bool = False,
    min_step: Number = 0.05,
    setup_cost: Number = 0,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[int, IntegerSearch]:
    """Find the integer at which an oracle changes, from answers that can be wrong.

    A success means that a randomised trial showed the oracle to behave differently at `x` and at
    `x - 1`. The chance of a success where it does not is at most `1 - confidence`, whatever `noise`
    and `prior` say, and even if the oracle drifts or fails in runs.

    Parameters
    ----------
    oracle
        Takes an int. Returns True at or after the change, False before it, or `SKIP` if the
        candidate cannot be tested.
    lo, hi
        The first and last candidates. Either may be infinite. Choose `lo` before the change.
    noise
        A first guess at the chance of a wrong answer, or at the pair (chance of a false True,
        chance of a false False). A good guess saves calls. By default both are learned.
    confidence
        Of a success; at most 1 - 1e-12.
    maxfev
        The most calls, with skips and those in `checkpoint` included. Every run ends without it.
    prior
        One weight for each candidate. A weight of 0 rules it out as the change.
    increasing
        False if the answers are True, or higher, before the change.
    measure
        The oracle returns a number, such as a time, that is higher from the change on, in all runs
        or in some. An infinite value counts as higher than any other.
    min_step
        With `measure`, "no change" rules out a step of this share of the level.
    setup_cost
        A first call at a candidate costs as much as this many further calls.
    workers
        The number of calls to make at once, or an `Executor` to make them.
    vectorized
        The oracle takes an array of candidates and returns an array of answers.
    checkpoint
        A file that keeps every answer. The same call resumes from it.
    progress
        Count the calls on standard error.

    Returns
    -------
    Result
        `x` is the first candidate after the change. `rates`, or `levels` with `measure`, is what
        was seen before it and from it on. `search` is the `IntegerSearch`.

    Raises
    ------
    ValueError, TypeError
        For a bad argument or answer, or a checkpoint from another search.

    Examples
    --------
    >>> import random
    >>> rng = random.Random(0)
    >>> result = bisect_integers(lambda k: k >= 700 and rng.random() < 0.3, 0, 1000)
    >>> result.x, result.success
    (700, True)
    """
    search = IntegerSearch(
        lo,
        hi,
        noise=noise,
        confidence=confidence,
        maxfev=maxfev,
        prior=prior,
        increasing=increasing,
        measure=measure,
        min_step=min_step,
        setup_cost=setup_cost,
    )
    driver.run(
        search,
        oracle,
        workers=workers,
        vectorized=vectorized,
        checkpoint=checkpoint,
        progress=progress,
    )
    return search.result()


def bisect_graph(
    oracle: Callable[[NodeT], object],
    parents: Mapping[NodeT, Iterable[NodeT]],
    *,
    noise: NoiseLike = None,
    confidence: Number = 0.95,
    maxfev: Number | None = None,
    prior: Mapping[NodeT, Number] | None = None,
    increasing: bool = True,
    measure: bool = False,
    min_step: Number = 0.05,
    setup_cost: Number = 0,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[NodeT, GraphSearch[NodeT]]:
    """Find the node of an acyclic graph at which an oracle changes, from answers that can be wrong.

    A success means that a randomised trial showed the oracle to behave differently at `x` and at
    each of its parents. The chance of a success where it does not is at most `1 - confidence`,
    whatever `noise` and `prior` say, and even if the oracle drifts or fails in runs. A merge's
    parent is set aside, and named in the message, if the trial shows its branch to act as after the
    change from its roots on.

    Parameters
    ----------
    oracle
        Takes a node. Returns True at the culprit and its descendants, False elsewhere, or `SKIP`
        if the node cannot be tested.
    parents
        Maps each node to its parents, as in `graphlib`. A node without parents is before the
        change. It may still be asked, to be compared with its child. As in git, a merge's first
        parent is on its own branch. The search looks into the others only once it blames the merge.
    prior
        Maps each node that has a parent to its weight. A weight of 0 rules it out as the culprit.
    noise, confidence, maxfev, increasing, measure, min_step, setup_cost
        As in `bisect_integers`.
    workers, vectorized, checkpoint, progress
        As in `bisect_integers`.

    Returns
    -------
    Result
        `x` is the culprit, which may be a merge. `rates`, or `levels` with `measure`, is what was
        seen without it and with it. `search` is the `GraphSearch`.

    Raises
    ------
    ValueError, TypeError
        For a cycle, another bad argument or answer, or a checkpoint from another search.

    Examples
    --------
    >>> history = {"a": ["root"], "b": ["root"], "merge": ["a", "b"], "tip": ["merge"]}
    >>> bisect_graph(lambda node: node in ("merge", "tip"), history).x
    'merge'
    """
    search = GraphSearch(
        parents,
        noise=noise,
        confidence=confidence,
        maxfev=maxfev,
        prior=prior,
        increasing=increasing,
        measure=measure,
        min_step=min_step,
        setup_cost=setup_cost,
    )
    driver.run(
        search,
        oracle,
        workers=workers,
        vectorized=vectorized,
        checkpoint=checkpoint,
        progress=progress,
    )
    return search.result()
