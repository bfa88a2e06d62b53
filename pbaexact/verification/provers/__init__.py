"""Decides statements about real numbers. `decide` says which prover is tried when.

SymPy holds the formulas, but no sign is taken from it. Signs come from exact arithmetic, from z3,
and from Arb's enclosures.

- Quotients of `polynomials` get sign `certificates`, and other algebraic statements go to `smt`.
- For the rest, `regions` removes abs, Min, Max and logic. `positivity` has the rules for the smooth
  functions that are left, which are written in a `tower` of exponentials and logarithms. Its rules
  draw on `boxes`, `limits` and `zeros`.
- `counterexamples` refutes a statement, by `enclosures` of its value at a point.
- `audit` checks every outcome again.

A new rule is a method of `positivity.Prover`, listed in its `_rules`. A new function is listed in
`statements`, evaluated in `enclosures` and in `audit`, and converted in `regions`.
"""
