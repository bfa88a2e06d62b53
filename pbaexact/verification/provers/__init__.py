"""Decides statements about real numbers. `decide` says which prover is tried when.

SymPy holds the formulas, but no sign is taken from it. Signs come from exact arithmetic, from z3,
and from Arb's enclosures.
"""
