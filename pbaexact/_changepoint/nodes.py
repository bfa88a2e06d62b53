"""A user's graph, with its nodes numbered parents first."""

import graphlib
from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from pbaexact._changepoint.graph import Graph
from pbaexact._changepoint.priors import read_weights
from pbaexact._numbers.parsing import Number
from pbaexact._numbers.wording import argument, shown
from pbaexact._state.document import Document

NodeT = TypeVar("NodeT", bound=Hashable)
SavedNode: TypeAlias = "str | int | tuple[SavedNode, ...]"


def saved_node(node: object) -> SavedNode:
    """As a state file holds it. What JSON cannot hold is saved as its repr."""
    if isinstance(node, str):
        return node
    if isinstance(node, tuple | list):
        return tuple(map(saved_node, node))
    return int(node) if isinstance(node, Integral) else repr(node)


def _read_parents(parents: Mapping[NodeT, Iterable[NodeT]]) -> dict[NodeT, tuple[NodeT, ...]]:
    if not isinstance(parents, Mapping):
        raise TypeError(f"parents={shown(parents)} must be a dict from each node to its parents")
    read = {}
    for node, own in parents.items():
        if isinstance(own, str | bytes) or not isinstance(own, Iterable):
            raise TypeError(
                f"parents[{shown(node)}]={shown(own)} must be a list of nodes, which may be empty"
            )
        read[node] = tuple(dict.fromkeys(own))
    read = {parent: () for own in read.values() for parent in own} | read
    if None in read:
        raise ValueError("parents has None as a node; give a first node an empty list of parents")
    if not any(read.values()):
        raise ValueError("parents has no node with a parent, so none can be the change")
    return read


def _in_order(parents: dict[NodeT, tuple[NodeT, ...]]) -> list[NodeT]:
    """Parents first and a branch at a time, in an order that does not depend on the mapping's."""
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
        ready += sorted(sorter.get_ready(), key=lambda node: str(saved_node(node)), reverse=True)
        order.append(ready.pop())
        sorter.done(order[-1])
    return order


class NumberedNodes(Generic[NodeT]):
    """The `Candidates` of a graph."""

    def __init__(
        self, parents: Mapping[NodeT, Iterable[NodeT]], prior: Mapping[NodeT, Number] | None
    ) -> None:
        self.parents = _read_parents(parents)
        self._nodes = _in_order(self.parents)
        self._numbers = {node: number for number, node in enumerate(self._nodes)}
        self._saved = {saved_node(node): node for node in self._nodes}
        self._edges = sorted(
            (child, self._numbers[parent])
            for child, node in enumerate(self._nodes)
            for parent in self.parents[node]
        )
        self._weights = np.array([bool(self.parents[node]) for node in self._nodes], float)
        self._weighted = prior is not None
        if prior is not None:
            suspects = [node for node in self._nodes if self.parents[node]]
            if not isinstance(prior, Mapping):
                raise TypeError(
                    f"{argument('prior', prior)} must be a dict from each node to its weight"
                )
            if missing := [node for node in suspects if node not in prior]:
                raise ValueError(
                    f"prior lacks {shown(missing)}; each node with a parent needs a weight"
                )
            self._weights[self._weights > 0] = read_weights([prior[n] for n in suspects], suspects)

    def space(self) -> Graph:
        return Graph(self._edges, self._weights)

    def saved(self) -> Document:
        return {
            "nodes": list(map(saved_node, self._nodes)),
            "edges": np.array(self._edges, np.int32),
            "prior": self._weights if self._weighted else None,
        }

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Hashable) and node in self._numbers

    def read(self, value: object) -> NodeT:
        if value in self:
            return self._nodes[self._numbers[value]]  # type: ignore[index]
        if saved_node(value) not in self._saved:
            raise ValueError(f"{argument('at', value)} is not a node of the graph")
        return self._saved[saved_node(value)]

    def saved_point(self, point: NodeT) -> SavedNode:
        return saved_node(point)

    def point(self, number: int) -> NodeT:
        return self._nodes[number]

    def number(self, point: NodeT) -> int:
        return self._numbers[point]

    def holds(self, number: object) -> bool:
        return type(number) is int and 0 <= number < len(self._nodes)
