"""Finds where an oracle changes, among integers or the nodes of a graph."""

from pbaexact._changepoint.api import GraphSearch, IntegerSearch, bisect_graph, bisect_integers
from pbaexact._changepoint.tally import SKIP, Skip

__all__ = ["SKIP", "GraphSearch", "IntegerSearch", "Skip", "bisect_graph", "bisect_integers"]
