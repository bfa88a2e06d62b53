"""The rates that `error_bound` certifies, against the Chernoff limit, and the time it takes."""

import math
import subprocess
import sys
from pathlib import Path

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds
from pbaexact._experiments.certificate import find_certificate
from pbaexact._numbers.reading import read_noise

# Rates that a certificate with the exponent 1/2 reaches, for every oracle of at most this noise.
ANY_ORACLE_TARGETS = {0.1: 0.0647, 0.2: 0.0245, 0.3: 0.0111, 0.4: 0.00122}


def chernoff_rate(p):
    """−ln min over s of q(2q)⁻ˢ + p(2p)⁻ˢ: the cost of flips that stall the density at the root."""
    q = 1 - p
    stalling = math.log(2 * q) / math.log(q / p)
    return stalling * math.log(stalling / p) + (1 - stalling) * math.log((1 - stalling) / q)


def rows(T):
    for noise, any_oracle_target in ANY_ORACLE_TARGETS.items():
        bound, any_oracle = pba.error_bound(noise), pba.error_bound(noise, at_most=True)
        call = f"error_bound({noise})"
        limit = chernoff_rate(noise)
        yield at_least(f"{call}: rate", bound.rate, 0.8 * limit)
        yield at_least(f"{call}: share of the Chernoff rate", 100 * bound.rate / limit, 80, "%")
        yield at_most(f"{call}: prefactor", bound.prefactor, 100)
        call = f"error_bound({noise}, at_most=True)"
        yield at_least(f"{call}: rate", any_oracle.rate, any_oracle_target)
        yield at_most(f"{call}: prefactor", any_oracle.prefactor, 100)
    for noise in (0.01, 0.05, 0.45, 0.49):
        rate = pba.error_bound(noise).rate
        share = rate / chernoff_rate(noise)
        yield Row(f"error_bound({noise}): rate", f"{rate:.3g} ({share:.0%} of the Chernoff rate)")

    # error_bound remembers its results, so time the search that it runs.
    search = seconds(lambda: find_certificate(read_noise(0.1), at_most=False))
    yield at_most("find and check one certificate", search, 10, " s")
    command, root = [sys.executable, "-m", "verification"], Path(__file__).parents[1]
    verify = seconds(lambda: subprocess.run(command, cwd=root, check=True, capture_output=True), 1)
    yield at_most("python -m verification", verify, 45, " s")
