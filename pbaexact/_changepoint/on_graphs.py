"""The search of an acyclic graph."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Self

import numpy as np

from pbaexact._changepoint.graph import Graph
from pbaexact._changepoint.nodes import NodeT, NumberedNodes, saved_node
from pbaexact._changepoint.problem import read_behaviour, read_goal
from pbaexact._changepoint.search import ChangeProblem, ChangeSearch
from pbaexact._changepoint.verdict import Ending
from pbaexact._engine import driver
from pbaexact._engine.arguments import NoiseLike
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Result
from pbaexact._numbers.parsing import Number
from pbaexact._state.document import Document, FilePath


class GraphSearch(ChangeSearch[NodeT]):
    """`bisect_graph`, one answer at a time, with the same guarantee.

    Answers at nodes of your own choosing steer the search. Only those that it asked for can
    confirm a result.

    Parameters
    ----------
    parents, noise, confidence, maxfev, prior, increasing, measure, setup_cost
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
        setup_cost: Number = 0,
    ) -> None:
        self._nodes = NumberedNodes(parents, prior)
        problem = ChangeProblem(self._nodes, read_behaviour(noise, increasing, measure))
        super().__init__(problem, read_goal(confidence, maxfev, setup_cost))

    @property
    def parents(self) -> Mapping[NodeT, tuple[NodeT, ...]]:
        """Every node's parents."""
        return MappingProxyType(self._nodes.parents)

    def probability(self, node: NodeT) -> float:
        """The posterior probability that `node` is the culprit, given that some node is.

        Examples
        --------
        >>> GraphSearch({"a": ["root"], "b": ["a"]}).probability("a")
        0.5
        """
        posterior = self.log.strategy.belief.posterior
        return posterior.probability(self._nodes.number(node)) if node in self._nodes else 0.0

    def suspects(self) -> list[NodeT]:
        """The nodes that may still be the culprit, parents first.

        They are all those that skips hide it among, or else the fewest whose probabilities add up
        to the confidence.

        Examples
        --------
        >>> search = GraphSearch({"a": ["root"], "b": ["root"], "merge": ["a", "b"]}, noise=0)
        >>> search.tell(False, at="a")
        >>> search.suspects()
        ['b', 'merge']
        """
        strategy = self.log.strategy
        conclusion, hiding = strategy.conclusion(strategy.goal), strategy.belief.hiding
        space = strategy.tally.space
        assert isinstance(space, Graph)
        if conclusion and conclusion.ending is Ending.HIDDEN and hiding:
            return list(map(self._nodes.point, space.members(hiding.cells)))
        ranked = space.leaders(strategy.belief.posterior.in_range, len(self.parents))
        enough = np.cumsum([chance for _, chance in ranked]).searchsorted(strategy.goal.confidence)
        return [self._nodes.point(number) for number, _ in sorted(ranked[: enough + 1])]

    @classmethod
    def from_arguments(cls, problem: Document, goal: Document) -> Self:
        """A new search with the arguments that a state file holds."""
        options = dict(problem)
        nodes, weights = list(map(saved_node, options.pop("nodes"))), options["prior"]
        parents: dict[object, list[object]] = {node: [] for node in nodes}
        for child, parent in options.pop("edges").tolist():
            parents[nodes[child]].append(nodes[parent])
        options["prior"] = None if weights is None else dict(zip(nodes, weights, strict=True))
        return super().from_arguments({"parents": parents, **options}, goal)

    def __repr__(self) -> str:
        return f"<GraphSearch of {len(self.parents):,} nodes, {self.nfev:,} answers>"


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
    setup_cost: Number = 0,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[NodeT, GraphSearch[NodeT]]:
    """Find the node of an acyclic graph at which an oracle changes, from answers that can be wrong.

    A success means that a randomised trial showed the oracle to behave differently at `x` and at
    each of its parents. The chance of a success where it does not is at most `1 - confidence`,
    whatever `noise` and `prior` say, and even if the oracle drifts or fails in runs.

    Parameters
    ----------
    oracle
        Takes a node. Returns True at the culprit and its descendants, False elsewhere, or `SKIP`
        if the node cannot be tested.
    parents
        Maps each node to its parents, as in `graphlib`. A node without parents is before the
        change. It may still be asked, to be compared with its child.
    prior
        Maps each node that has a parent to its weight. A weight of 0 rules it out as the culprit.
    noise, confidence, maxfev, increasing, measure, setup_cost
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
