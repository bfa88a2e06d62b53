"""What pbaexact itself asserts: Theorem 1 with constants, and its confidence guarantees."""
