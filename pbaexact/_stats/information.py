"""Shares at which to divide a belief, so that answers tell the most."""

import math

GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over (0, 1), however many are taken


def coin_entropy(chance: float) -> float:
    return -chance * math.log(chance) - (1 - chance) * math.log1p(-chance) if 0 < chance < 1 else 0


def information(before: float, after: float, share: float = 0.5) -> float:
    """The nats in an answer that is true with chance `before` a change, and `after` it.

    The change lies at or before the question with chance `share`.
    """
    mixed = coin_entropy(before + share * (after - before))
    return mixed - (1 - share) * coin_entropy(before) - share * coin_entropy(after)


def best_share(before: float, after: float) -> float:
    """Where `information`, which is concave in the share, is greatest."""
    if (gap := after - before) < 1e-6:  # rounding would swamp the formula, whose limit this is
        return 0.5
    return (1 / (1 + math.exp((coin_entropy(after) - coin_entropy(before)) / gap)) - before) / gap
