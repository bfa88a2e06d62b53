"""What the bets of an old `find_root` file had refuted, in the form that version 3 saves."""

from typing import NamedTuple, TypeAlias

from pbaexact._numbers.arrays import Flags, Floats

Pair: TypeAlias = tuple[float, float]

# These limits were the same in versions 1 and 2.
BET_LIMIT = 0.9
LARGEST = 1e290
# A bet was reckless if a value that had occurred could lose this much, before clipping.
RECKLESS_LOSS = 2 * BET_LIMIT


class Unrefuted(NamedTuple):
    """Where the mean may rise or fall through the target, and whether it may stay on one side."""

    rising: Pair | None
    falling: Pair | None
    above: bool
    below: bool


def unrefuted(peaks: Floats, current: Floats, xs: Floats, threshold: float) -> Unrefuted:
    """Return the candidates whose log wealth, by direction and cell, is below the threshold."""
    alive = peaks < threshold
    if not alive.any():
        alive = current < threshold
    return Unrefuted(_span(alive[0], xs), _span(alive[1], xs), alive.item(0, 0), alive.item(0, -1))


def _span(alive: Flags, xs: Floats) -> Pair | None:
    (cells,) = alive[1:-1].nonzero()
    return (xs.item(cells[0]), xs.item(cells[-1] + 1)) if len(cells) else None
