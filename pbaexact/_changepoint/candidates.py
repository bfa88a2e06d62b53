"""The user's candidates, read and checked: a range of integers, or the nodes of a graph."""

import graphlib
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set, Sized
from numbers import Integral
from typing import Generic, Protocol, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from pbaexact._changepoint.graph import Graph
from pbaexact._changepoint.line import HORIZON, Endless, Line, LinePrior, Uniform, Weighted
from pbaexact._changepoint.space import Space
from pbaexact._engine.strategy import PointT, Saved
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import Number, read_integer, read_number
from pbaexact._numbers.wording import argument, option, shown
from pbaexact._state.document import Document
from pbaexact._stats.axes import read_end

NodeT = TypeVar("NodeT", bound=Hashable)
SavedNode: TypeAlias = "str | int | tuple[SavedNode, ...]"
WeightsLike: TypeAlias = Sequence[Number] | NDArray[np.number]

_MAX_END_DIGITS = 1_000
_MAX_WEIGHT = 1e300  # Weights are held as floats.


class Candidates(Protocol[PointT]):
    """The user's candidates, each with the number that stands for it in a `Space`."""

    def new_space(self) -> Space: ...

    def saved(self) -> Document: ...

    def read(self, value: object) -> PointT:
        """Return the candidate that a user or a file names, or raise an error."""

    def saved_point(self, point: PointT) -> Saved: ...

    def point(self, number: int) -> PointT: ...

    def number(self, point: PointT) -> int: ...

    def has_number(self, number: object) -> bool: ...


def _read_weight(value: Number, label: object) -> float:
    name = f"prior[{shown(label)}]"
    weight = read_number(value, name)
    if weight and not 1 / _MAX_WEIGHT < abs(weight) < _MAX_WEIGHT:
        raise ValueError(f"{name}={shown(value)} is outside 1e-300 to 1e300; rescale them")
    return float(weight)


def _read_weights(values: WeightsLike, labels: Sequence[object]) -> Floats:
    """Read a prior's weights. An error names a weight by its label."""
    given = np.asarray(values)
    if given.ndim == 1 and given.dtype.kind in "iuf" and (abs(given) < _MAX_WEIGHT).all():
        weights = given.astype(float)
    else:
        weights = np.array(list(map(_read_weight, values, labels)))
    if weights.min() < 0:
        label = labels[int(weights.argmin())]
        raise ValueError(f"prior[{shown(label)}]={shown(weights.min())} is below 0")
    if not weights.any():
        raise ValueError("prior has only weights of 0; at least one must be above 0")
    if weights[weights > 0].min() < weights.max() / _MAX_WEIGHT:
        raise ValueError("prior has weights more than 1e300 times apart; raise the small ones")
    return weights


def _read_line_weights(prior: WeightsLike, count: int) -> Floats:
    is_list = isinstance(prior, Sized) and np.iterable(prior)
    if not is_list or isinstance(prior, str | bytes | Mapping | Set):
        raise TypeError(
            f"{argument('prior', prior)} must be a list or array of one weight per candidate"
        )
    if len(prior) != count:
        raise ValueError(
            f"prior has {len(prior):,} weights, and needs one for each of the {shown(count)} "
            "candidates from lo to hi, both included"
        )
    weights = _read_weights(prior, range(count))
    if not weights[1:].any():
        raise ValueError(
            "prior gives weight to lo alone, where no change can be seen; lower lo by 1"
        )
    return weights


def _read_integer_end(value: Number, name: str, outward: int) -> int | float:
    if read_end(value, name, outward) is None:
        return outward * math.inf
    end = int(read_integer(value, name))
    if abs(end) >= 10**_MAX_END_DIGITS:
        raise ValueError(f"{argument(name, value)} is past the limit of {_MAX_END_DIGITS:,} digits")
    return end


class IntegerRange:
    """The `Candidates` from `lo` to `hi`. Those from `first` to `last` are within the horizon."""

    def __init__(self, lo: Number, hi: Number, prior: WeightsLike | None) -> None:
        self.lo = _read_integer_end(lo, "lo", -1)
        self.hi = _read_integer_end(hi, "hi", 1)
        if self.lo >= self.hi:
            raise ValueError(f"{argument('lo', lo)} must be below {argument('hi', hi)}")
        finite_ends = [end for end in (self.lo, self.hi) if isinstance(end, int)]
        origin = finite_ends[0] if finite_ends else 0
        self.first = self.lo if isinstance(self.lo, int) else origin - HORIZON
        self.last = self.hi if isinstance(self.hi, int) else origin + HORIZON
        self._weights = None
        self._prior: LinePrior = Uniform() if len(finite_ends) == 2 else Endless(origin)
        if prior is not None:
            if len(finite_ends) < 2:
                raise ValueError(
                    f"{option('prior')} has one weight per candidate, so {option('lo')} and "
                    f"{option('hi')} must be finite"
                )
            self._weights = _read_line_weights(prior, self.last - self.first + 1)
            self._prior = Weighted(self.first, self._weights)

    def new_space(self) -> Line:
        return Line(self.first, self.last, self._prior)

    def saved(self) -> Document:
        return {"lo": str(self.lo), "hi": str(self.hi), "prior": self._weights}

    def read(self, value: object) -> int:
        candidate = int(read_integer(cast(Number, value), "at"))
        if not self.has_number(candidate):
            raise ValueError(
                f"{argument('at', value)} is outside the range from {shown(self.first)} to "
                f"{shown(self.last)}"
            )
        return candidate

    def saved_point(self, point: int) -> int:
        return point

    def point(self, number: int) -> int:
        return number

    def number(self, point: int) -> int:
        return point

    def has_number(self, number: object) -> bool:
        return type(number) is int and self.first <= number <= self.last


def _as_saved(node: object) -> SavedNode:
    """Return a node as a state file holds it. What JSON cannot hold is saved as its repr."""
    if isinstance(node, str):
        return node
    if isinstance(node, tuple | list):
        return tuple(map(_as_saved, node))
    return int(node) if isinstance(node, Integral) else repr(node)


def _saved_names(nodes: Iterable[NodeT]) -> dict[NodeT, SavedNode]:
    """Give each node a name of its own. Nodes with equal reprs are numbered in their order."""
    names = {node: _as_saved(node) for node in nodes}
    taken: set[SavedNode] = {name for node, name in names.items() if name == node}
    repeats: Counter[SavedNode] = Counter()
    for node, name in names.items():
        if name != node:
            while names[node] in taken:
                repeats[name] += 1
                names[node] = f"{name} #{repeats[name] + 1}"
            taken.add(names[node])
    return names


def _read_parents(parents: Mapping[NodeT, Iterable[NodeT]]) -> dict[NodeT, tuple[NodeT, ...]]:
    if not isinstance(parents, Mapping):
        raise TypeError(f"parents={shown(parents)} must be a dict from each node to its parents")
    listed = {}
    for node, own in parents.items():
        if isinstance(own, str | bytes) or not isinstance(own, Iterable):
            raise TypeError(
                f"parents[{shown(node)}]={shown(own)} must be a list of nodes, which may be empty"
            )
        listed[node] = tuple(dict.fromkeys(own))
    every = {parent: () for own in listed.values() for parent in own} | listed
    if None in every:
        raise ValueError("parents has None as a node; give a first node an empty list of parents")
    if not any(every.values()):
        raise ValueError("parents has no node with a parent, so none can be the change")
    return every


def _parents_first(
    parents: dict[NodeT, tuple[NodeT, ...]], names: dict[NodeT, SavedNode]
) -> list[NodeT]:
    """Order the nodes a branch at a time, whatever the order in which they were given.

    A state file numbers the nodes in this order, so it must never change.
    """
    sorter: graphlib.TopologicalSorter[NodeT] = graphlib.TopologicalSorter(parents)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise ValueError(
            f"parents has a cycle, {shown(error.args[1])}; no node may descend from itself"
        ) from None
    order: list[NodeT] = []
    ready: list[NodeT] = []
    while sorter.is_active():
        ready += sorted(sorter.get_ready(), key=lambda node: str(names[node]), reverse=True)
        order.append(ready.pop())
        sorter.done(order[-1])
    return order


class GraphNodes(Generic[NodeT]):
    """The `Candidates` of a graph, numbered parents first."""

    def __init__(
        self, parents: Mapping[NodeT, Iterable[NodeT]], prior: Mapping[NodeT, Number] | None
    ) -> None:
        self.parents = _read_parents(parents)
        self._names = _saved_names(self.parents)
        self._nodes = _parents_first(self.parents, self._names)
        self._numbers = {node: number for number, node in enumerate(self._nodes)}
        self._named = {name: node for node, name in self._names.items()}
        self._parent_numbers = [tuple(map(self.number, self.parents[node])) for node in self._nodes]
        self._weights = np.array([1.0 if own else 0.0 for own in self._parent_numbers])
        self._has_prior = prior is not None
        if prior is not None:
            self._weights[self._weights > 0] = self._read_prior(prior)

    def _read_prior(self, prior: Mapping[NodeT, Number]) -> Floats:
        if not isinstance(prior, Mapping):
            raise TypeError(
                f"{argument('prior', prior)} must be a dict from each node to its weight"
            )
        suspects = [node for node in self._nodes if self.parents[node]]
        if missing := [node for node in suspects if node not in prior]:
            raise ValueError(
                f"prior lacks {shown(missing)}; each node with a parent needs a weight"
            )
        return _read_weights([prior[node] for node in suspects], suspects)

    def new_space(self) -> Graph:
        return Graph(self._parent_numbers, self._weights)

    def saved(self) -> Document:
        numbered = list(enumerate(self._parent_numbers))
        edges = [(child, parent) for child, own in numbered for parent in sorted(own)]
        # The order of a merge's parents only steers the search, so it is kept apart.
        order = [[child, *own] for child, own in numbered if list(own) != sorted(own)]
        return {
            "nodes": [self._names[node] for node in self._nodes],
            "edges": np.array(edges, np.int32),
            "parent_order": order,
            "prior": self._weights if self._has_prior else None,
        }

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Hashable) and node in self._numbers

    def read(self, value: object) -> NodeT:
        if value in self:
            return self.point(self.number(cast(NodeT, value)))
        if _as_saved(value) not in self._named:
            raise ValueError(f"{argument('at', value)} is not a node of the graph")
        return self._named[_as_saved(value)]

    def saved_point(self, point: NodeT) -> SavedNode:
        return self._names[point]

    def point(self, number: int) -> NodeT:
        return self._nodes[number]

    def number(self, point: NodeT) -> int:
        return self._numbers[point]

    def has_number(self, number: object) -> bool:
        return type(number) is int and 0 <= number < len(self._nodes)


def restored_graph(problem: Document) -> Document:
    """Return the arguments of a `GraphSearch`, given the `problem` of its state file."""
    arguments = dict(problem)
    nodes = list(map(_as_saved, arguments.pop("nodes")))
    parents: dict[SavedNode, list[SavedNode]] = {node: [] for node in nodes}
    if len(parents) < len(nodes):
        raise ValueError("it has two nodes of one name")
    for child, parent in arguments.pop("edges").tolist():
        parents[nodes[child]].append(nodes[parent])
    for child, *order in arguments.pop("parent_order"):
        parents[nodes[child]].sort(key=[nodes[parent] for parent in order].index)
    if arguments["prior"] is not None:
        arguments["prior"] = dict(zip(nodes, arguments["prior"], strict=True))
    return {"parents": parents, **arguments}
