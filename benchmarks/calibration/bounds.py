"""The rates that `error_bound` certifies, against the Chernoff limit, and the time it takes."""

import math

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds
from pbaexact._experiments.certificate import Flips, find_certificate
from pbaexact._numbers.parsing import read_noise

# Rates that a certificate with the exponent 1/2 reaches, for every oracle of at most this noise.
ANY_ORACLE_TARGETS = {0.1: 0.0647, 0.2: 0.0245, 0.3: 0.0111, 0.4: 0.00122}


def threshold(p):
    return math.log(2 - 2 * p) / math.log((1 - p) / p)


def chernoff_rate(p, true_noise=None):
    """−ln min over s of E (2q or 2p)⁻ˢ: the cost of flips that stall the density at the root."""
    stalling, flip = threshold(p), true_noise or p
    return stalling * math.log(stalling / flip) + (1 - stalling) * math.log(
        (1 - stalling) / (1 - flip)
    )


def shares_for_noisier_oracles(noise):
    """Of the Chernoff rate, in percent, at 40% and 85% of the way to the threshold."""
    for way in (0.4, 0.85):
        true = noise + way * (threshold(noise) - noise)
        yield 100 * pba.error_bound(noise, true_noise=true).rate / chernoff_rate(noise, true)


def noisier_rows():
    for noise in (0.1, 0.2, 0.3, 0.4):
        for way, share in zip((40, 85), shares_for_noisier_oracles(noise), strict=True):
            name = f"noise {noise}, true noise {way}% of the way to p*: share of the Chernoff rate"
            yield at_least(name, share, 70, "%")
    shares = " and ".join(f"{share:.0f}%" for share in shares_for_noisier_oracles(0.191))
    yield Row("the same at the resonant noise 0.191", shares)


def rows():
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

    yield from noisier_rows()

    # Certificates are remembered, so time the search behind the cache.
    search = seconds(lambda: find_certificate.__wrapped__(Flips(read_noise(0.1), read_noise(0.1))))
    yield at_most("find and check one certificate", search, 10, " s")
