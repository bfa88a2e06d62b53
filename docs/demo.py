"""Finds the solution of cos x = x to 1,000 digits, from a test that lies one time in ten."""

import textwrap

import mpmath

import pbaexact as pba

oracle = pba.noisy(lambda x: x >= mpmath.cos(x), noise=0.1)
result = pba.bisect(oracle, noise=0.1, xtol="1e-1000")
print(f"\nThe solution of cos x = x, from {result.nfev:,} noisy answers ({result.message}):")
print(textwrap.fill(pba.digits(result.x, 1000), 100))

with mpmath.workdps(1100):
    error = abs(result.x - mpmath.findroot(lambda x: x - mpmath.cos(x), 0.7))
    print(f"Its distance from the root that mpmath finds without noise is {pba.digits(error, 2)}.")
