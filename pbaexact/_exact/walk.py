"""The walk: one answer at a time, touching only the past queries that the median crosses.

Past queries sit in two stacks, left and right of the median, the nearest on top. An answer
multiplies the mass beyond every query of a stack by one factor, so a stack only notes that
factor, and hands it down when its top is taken. No division or gcd is needed:

    stack = (top entry or None, scale, whole)      its masses await the factor scale/whole
    entry = (mass, whole, index, answer, *stack below)

where mass/whole is twice the posterior mass beyond the query: the median crosses it when that
passes 1. The tuples are never changed, so keeping an old state costs nothing.
"""

from collections.abc import Iterator
from typing import TypeAlias

from pbaexact._exact.weights import Weights
from pbaexact._numbers.arithmetic import Scalar

# These are made for every answer, so they are plain tuples, which only this module opens.
Entry: TypeAlias = "tuple[Scalar, Scalar, int, int, Entry | None, Scalar, Scalar]"
Stack: TypeAlias = "tuple[Entry | None, Scalar, Scalar]"
Stacks: TypeAlias = tuple[Stack, Stack]
# (how far the mass passed 1, its denominator, the query's index, whether it had this answer too)
Crossing: TypeAlias = tuple[Scalar, Scalar, int, bool]

_EMPTY: Stack = (None, 1, 1)
NO_QUERIES: Stacks = (_EMPTY, _EMPTY)
FENCE = -1


class FenceCrossed(Exception):
    """The median has left the part of the posterior that the stacks describe."""


def advance(
    stacks: Stacks, index: int, answer: int, weights: tuple[Scalar, Scalar, Scalar]
) -> tuple[Stacks, list[Crossing]]:
    """The stacks after answer number `index`, and the queries that the median crossed."""
    favoured, disfavoured, unit = weights
    behind, scale, whole = stacks[answer]
    if behind is not None:
        scale, whole = scale * disfavoured, whole * unit
    behind = disfavoured, unit, index, answer, behind, scale, whole

    top, scale, whole = stacks[1 - answer]
    scale, whole = scale * favoured, whole * unit
    ahead, crossings = _EMPTY, []
    while top is not None:
        mass, mass_whole, asked, told, below, its_scale, its_whole = top
        mass, mass_whole = mass * scale, mass_whole * whole
        if mass <= mass_whole:
            ahead = top, scale, whole
            break
        if asked == FENCE:
            raise FenceCrossed
        excess = mass - mass_whole
        crossings.append((excess, mass_whole, asked, told == answer))
        behind = mass_whole - excess, mass_whole, asked, told, behind, 1, 1
        top, scale, whole = below, scale * its_scale, whole * its_whole
    return ((ahead, (behind, 1, 1)) if answer else ((behind, 1, 1), ahead)), crossings


def entries(stack: Stack) -> Iterator[tuple[Scalar, Scalar, int, int]]:
    """(mass, whole, index, answer) from the median outward, with all factors applied."""
    top, scale, whole = stack
    while top is not None:
        mass, mass_whole, asked, told, top, its_scale, its_whole = top
        yield mass * scale, mass_whole * whole, asked, told
        scale, whole = scale * its_scale, whole * its_whole


def indices(stack: Stack) -> list[int]:
    """The queries' indices from the median outward."""
    found, (top, _, _) = [], stack
    while top is not None:
        _, _, asked, _, top, _, _ = top
        found.append(asked)
    return found


def fenced(stack: Stack, bits: int) -> Stack:
    """`stack` cut off by a fence where the mass beyond falls to 2^−bits, unless one is nearer."""
    kept, last = [], None
    for mass, whole, asked, told in entries(stack):
        if mass * 2 ** (bits - 1) <= whole:
            break
        kept.append((mass, whole, asked, told))
        last = asked
    if last != FENCE:
        kept.append((1, 2 ** (bits - 1), FENCE, 0))
    stack = _EMPTY
    for mass, whole, asked, told in reversed(kept):
        below, scale, its_whole = stack
        stack = (mass, whole, asked, told, below, scale, its_whole), 1, 1
    return stack


def order(answers: bytes | bytearray, weights: Weights, bits: int = 24) -> list[int]:
    """The queries' indices from left to right. Those far out leave the stacks, to save memory."""
    stacks = NO_QUERIES
    outer: tuple[list[int], list[int]] = [], []
    next_cut = 64 * bits
    try:
        for index, answer in enumerate(answers):
            if index == next_cut:
                whole, stacks = stacks, (fenced(stacks[0], bits), fenced(stacks[1], bits))
                for far, before, after in zip(outer, whole, stacks, strict=True):
                    kept = len(indices(after)) - 1
                    far += _inward(before, skipping=kept)
                    next_cut += 32 * (bits + kept)  # a cut costs long products for each one kept
            stacks, _ = advance(stacks, index, answer, weights)
    except FenceCrossed:
        return order(answers, weights, 16 * bits)
    return outer[0] + _inward(stacks[0]) + (outer[1] + _inward(stacks[1]))[::-1]


def _inward(stack: Stack, skipping: int = 0) -> list[int]:
    return [index for index in reversed(indices(stack)[skipping:]) if index != FENCE]
