"""Finds where an oracle changes, among integers or the nodes of a graph."""

from pbaexact._changepoint.on_graphs import GraphSearch, bisect_graph
from pbaexact._changepoint.on_integers import IntegerSearch, bisect_integers
from pbaexact._changepoint.outcomes import SKIP

__all__ = ["SKIP", "GraphSearch", "IntegerSearch", "bisect_graph", "bisect_integers"]
