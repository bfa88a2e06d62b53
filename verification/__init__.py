"""The paper's claims and the library's guarantees, checked with SymPy and z3."""
