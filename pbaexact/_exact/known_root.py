"""A whole run against a known root, for little more than one pass of the chain.

The forward chain gives the answers. The last median could then be found by the backward chain,
over all of them. But until late in the run no query comes between it and the root, so for both
those answers are one linear map, which the forward pass has already multiplied out.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from pbaexact._exact.chain import Map, composed, quantile_chain, root_chain
from pbaexact._exact.tracker import HALF
from pbaexact._exact.weights import Weights
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.rational import Rational

# A step of the root's chain is 2·(it is a lie) + (the root is right of the query).
_ANSWER_OF_STEP = bytes.maketrans(b"\0\1\2\3", b"\1\0\0\1")
_SPARE_BITS = 64  # the median is almost never this much farther from the root than usual


class KnownRun(NamedTuple):
    answers: bytes
    hit_root: bool  # whether some query was exactly the root
    quantile_map: Map  # takes 1/2 to the last median


def _near_bits(weights: Weights, lies: bytes) -> int:
    """The last median is all but surely within 2^−bits of the root."""
    favoured, disfavoured, unit = weights
    if not disfavoured:  # a lie then maps many points to one, which cannot be undone
        return 0
    wrong = lies.count(1)
    log_density = (len(lies) - wrong) * log_quotient(favoured, unit)
    log_density += wrong * log_quotient(disfavoured, unit)
    return max(0, int(log_density / math.log(2)) - _SPARE_BITS)


def known_run(
    weights: Weights, root: Rational, lies: bytes, advance: Callable[[int], object]
) -> KnownRun:
    forward, backward, bits = (
        root_chain(weights),
        quantile_chain(weights),
        _near_bits(weights, lies),
    )
    early = forward.follow(root, lies, advance, within=bits)
    late = forward.follow(early.value, lies[len(early.path) :], advance)
    answers = bytes(early.path + late.path).translate(_ANSWER_OF_STEP)
    back = backward.follow(HALF, answers[len(early.path) :][::-1])
    slope, shift, unit = early.product
    log_distance = log_abs(back.value - early.value) - log_quotient(slope, unit)
    if log_distance < -(bits + 1) * math.log(2):  # a bit nearer than needed, for rounding
        rest = unit, -shift, slope
    else:
        rest = backward.follow(back.value, answers[: len(early.path)][::-1]).product
    return KnownRun(answers, bool(late.ties), composed(back.product, rest))
