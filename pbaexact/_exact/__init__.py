"""The paper's algorithm, in exact rationals, mpmath or floats."""
