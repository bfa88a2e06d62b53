"""The tree: exact answers at any points, each with a noise of its own.

The posterior's pieces are the leaves of a balanced search tree, a treap. Masses and densities are
never normalised, so they stay integers: an answer multiplies the subtrees on each side of its
point by a short weight. A subtree only notes its factor, and hands it down when it is opened. Where
the mass below a point is a fraction, the whole tree is first multiplied by its denominator.

So an answer costs about log n multiplications, and the numbers grow linearly with the answers.
Nodes are never changed, so keeping an old tree costs little.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from gmpy2 import divexact, mpq, mpz

from pbaexact._exact import rule
from pbaexact._exact.rule import Noise, Weights
from pbaexact._exact.tracker import MedianTracker, State, Tracker
from pbaexact._numbers.backends import Arithmetic, BackendNumber, Scalar
from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.rational import HALF, ONE, ZERO, Rational, ratio

# The number of answers times the length of the total mass may reach this. That takes 1 to 3 GB.
MAX_TREE_BITS = 4_000_000_000
# One answer may lengthen the masses by this much. A point such as the exact mean can double in
# length with each answer, and would take hours to reach the limit above.
MAX_POINT_BITS = 1_000_000
_GUARD_BITS = 64  # Two levels are seldom this much closer than the posterior is wide.

# Priorities only keep the tree balanced, and no result depends on them.
_priorities = random.Random(0)


@dataclass(slots=True)
class Node:
    """A subtree. Its `mass` includes `factor`, and its children's do not.

    A leaf has no `branch`, and its factor is its density.
    """

    factor: mpz
    mass: mpz
    branch: "Branch | None"


@dataclass(slots=True)
class Branch:
    level: Rational  # The left subtree ends here. Its bottom divides the density on either side.
    priority: float
    left: Node
    right: Node


def _scaled(node: Node, factor: mpz) -> Node:
    if factor == 1:
        return node
    return Node(node.factor * factor, node.mass * factor, node.branch)


def _joined(branch: Branch, left: Node, right: Node) -> Node:
    """Return a node with the level and priority of `branch`, and these children."""
    return Node(1, left.mass + right.mass, Branch(branch.level, branch.priority, left, right))


def _balanced(branch: Branch, left: Node, right: Node) -> Node:
    """Join two children, and rotate one up if its priority is higher than their parent's."""
    if (child := left.branch) and child.priority > branch.priority:
        outer, inner = _scaled(child.left, left.factor), _scaled(child.right, left.factor)
        return _joined(child, outer, _joined(branch, inner, right))
    if (child := right.branch) and child.priority > branch.priority:
        inner, outer = _scaled(child.left, right.factor), _scaled(child.right, right.factor)
        return _joined(child, _joined(branch, left, inner), outer)
    return _joined(branch, left, right)


def _times_level(density: mpz, level: Rational) -> mpz:
    """Multiply a leaf's density by the level at which the leaf starts."""
    top, bottom, _ = level.terms
    return divexact(density, bottom) * top


def _updated(node: Node, start: Rational, cut: mpz, below: mpz, above: mpz) -> Node:
    """Multiply the first `cut` of a subtree's mass by `below`, and the rest by `above`.

    The subtree begins at the level `start`.
    """
    if cut == 0:
        return _scaled(node, above)
    if cut == node.mass:
        return _scaled(node, below)
    branch = node.branch
    if branch is None:
        density = node.factor
        level = ratio(_times_level(density, start) + cut, density, density)
        left = Node(density * below, cut * below, None)
        right = Node(density * above, (node.mass - cut) * above, None)
        return Node(1, left.mass + right.mass, Branch(level, _priorities.random(), left, right))
    left = _scaled(branch.left, node.factor)
    if cut <= left.mass:
        left = _updated(left, start, cut, below, above)
        right = _scaled(branch.right, node.factor * above)
    else:
        right = _scaled(branch.right, node.factor)
        right = _updated(right, branch.level, cut - left.mass, below, above)
        left = _scaled(left, below)
    return _balanced(branch, left, right)


def updated(tree: Node, mass_below: mpq, answer: int, weights: Weights) -> Node:
    """Return the tree after an answer at the point that has this much of its mass below it."""
    favoured, disfavoured, _ = weights
    below, above = (favoured, disfavoured) if answer else (disfavoured, favoured)
    whole = _scaled(tree, mass_below.denominator)
    return _updated(whole, ZERO, mass_below.numerator, below, above)


def _at_most(level: Rational, other: Rational, bits: int) -> bool:
    """Return whether level ≤ other. Their leading `bits` decide, unless the two are that close."""
    (a, b, _), (c, d, _) = level.terms, other.terms
    cut, other_cut = b.bit_length() - bits, d.bit_length() - bits
    if cut > 0 and other_cut > 0:
        difference = (a >> cut) * (d >> other_cut) - (c >> other_cut) * (b >> cut)
        # Each factor is below 2^bits and lost less than 1, so a product lost under 2^(bits + 1).
        if difference.bit_length() > bits + 1:
            return bool(difference < 0)
    return bool(level <= other)


def at_level(tree: Node, level: Rational, depth: float) -> tuple[mpq, mpz]:
    """Return the tree's mass at or below a level, and its density just left of it.

    The tree has resolved `depth` bits. Exact levels are many times as long as that.
    """
    bits = max(0, math.ceil(depth)) + _GUARD_BITS
    node, factor, start, mass_below = tree, tree.factor, ZERO, mpz(0)
    while branch := node.branch:
        if _at_most(level, branch.level, bits):
            node = branch.left
        else:
            mass_below += factor * branch.left.mass
            node, start = branch.right, branch.level
        factor *= node.factor
    top, bottom, _ = level.terms
    # A quantile's bottom nearly equals the density, so cancelling first spares a long product.
    return mpq(factor, bottom) * top + (mass_below - _times_level(factor, start)), factor


def at_share(tree: Node, share: Rational) -> tuple[Rational, mpz]:
    """Return the least level with this share of the mass at or below it, and the density there."""
    top, bottom, _ = share.terms
    # All masses are multiplied by the share's bottom, so that they stay whole.
    node, factor, start, rest = tree, tree.factor * bottom, ZERO, tree.mass * top
    while branch := node.branch:
        left_mass = factor * branch.left.mass
        if rest <= left_mass:
            node = branch.left
        else:
            rest -= left_mass
            node, start = branch.right, branch.level
        factor *= node.factor
    return ratio(_times_level(factor, start) + rest, factor, factor), divexact(factor, bottom)


def leaves(node: Node, factor: mpz = 1, stop: Rational = ONE) -> Iterator[tuple[Rational, mpz]]:
    """Yield the level at which each piece ends, and its density, from left to right."""
    factor = factor * node.factor
    if branch := node.branch:
        yield from leaves(branch.left, factor, branch.level)
        yield from leaves(branch.right, factor, stop)
    else:
        yield stop, factor


class Circumstances(NamedTuple):
    """Where an answer was given, and with what noise. None means the median, or the declared."""

    at: Rational | None = None
    noise: Noise | None = None


@dataclass(slots=True)
class TreeState:
    count: int
    arithmetic: Arithmetic
    exhausted: bool
    tree: Node
    median: Rational
    resolved_bits: float

    def level(self) -> Scalar:
        return self.arithmetic.number(self.median)

    def depth(self) -> float:
        return self.resolved_bits


class TreeTracker(Tracker[TreeState]):
    """Tracks any answers. It computes exactly under every backend, and rounds what it hands out.

    `circumstances` has the answers that were not given at the median with the declared noise, in
    their order. `before` tracks the answers up to the first of them.
    """

    def __init__(self, before: MedianTracker) -> None:
        super().__init__(before.scale, before.noise)
        self.before = before
        self.answers += before.answers
        self.circumstances: dict[int, Circumstances] = {}
        bits_per_answer = max(one.unit.bit_length() for one in self.weights)
        self.limit = math.isqrt(MAX_TREE_BITS // bits_per_answer)
        self._origin = self._latest = self._state(0, Node(mpz(1), mpz(1), None))

    def truncated(self, count: int) -> Self:
        other = super().truncated(count)
        other.circumstances = {
            index: given for index, given in self.circumstances.items() if index < count
        }
        return other

    def append(self, answer: int, given: Circumstances) -> None:
        """Take an answer, or raise `ValueError` and change nothing."""
        index = len(self.answers)
        state = self._next(self._tree_state(index), answer, given)
        try:
            self.circumstances[index] = given
            self.answers.append(answer)
        finally:
            # After an interruption, the circumstances must not pass to the next answer.
            if len(self.answers) == index:
                self.circumstances.pop(index, None)
        self._latest = self._kept[state.count & -state.count] = state

    def _state(self, count: int, tree: Node) -> TreeState:
        median, density = at_share(tree, HALF)
        depth = 1 + log_quotient(density, tree.mass) / math.log(2)
        arithmetic = self.backend.arithmetic(depth + self.headroom)
        exhausted = depth > self.usable_bits(arithmetic)
        return TreeState(count, arithmetic, exhausted, tree, median, depth)

    def _next(self, state: TreeState, answer: int, given: Circumstances) -> TreeState:
        if given.noise is None:
            weights = self.weights[answer]
        else:
            weights = rule.integer_weights(rule.equivalent_noise(answer, given.noise))
        if given.at is None:
            mass_below = mpq(state.tree.mass, 2)
        else:
            level = self.scale.level(given.at, state.arithmetic)
            mass_below, _ = at_level(state.tree, level, state.depth())
        if (bits := mass_below.denominator.bit_length()) > MAX_POINT_BITS:
            raise ValueError(
                f"an answer at this point would lengthen every number by {bits:,} bits, past the "
                f"limit of {MAX_POINT_BITS:,}; round the point, as with "
                "pbaexact.digits(x, search.digits + 10)"
            )
        tree = updated(state.tree, mass_below, answer, weights)
        count = state.count + 1
        if not tree.mass:
            raise ValueError(
                "this answer contradicts an earlier one or the range, and the noise says that "
                "neither can be wrong; give a noise above 0"
            )
        if count * tree.mass.bit_length() > MAX_TREE_BITS:
            raise ValueError(
                f"{count:,} answers with numbers of {tree.mass.bit_length():,} bits are past the "
                f"limit of {MAX_TREE_BITS:,} bits in all; give points and noises with fewer digits"
            )
        return self._state(count, tree)

    def _tree_state(self, count: int) -> TreeState:
        state = self._nearest(count)
        while (index := state.count) < count:
            given = self.circumstances.get(index, Circumstances())
            state = self._next(state, self.answers[index], given)
            self._latest = self._kept[state.count & -state.count] = state
        return state

    def fork(self) -> Self:
        other = super().fork()
        other.before = self.before.fork()
        return other

    def locate(self, count: int) -> State:
        # Earlier queries stay just as they were handed out, whatever their rounding.
        if count <= len(self.before.answers):
            return self.before.locate(count)
        return self._tree_state(count)

    def query_number(self, index: int) -> BackendNumber:
        at = self.circumstances.get(index, Circumstances()).at
        return super().query_number(index) if at is None else self.exported(at, index)

    def quantile(self, mass: Rational, count: int) -> Rational:
        level, _ = at_share(self._tree_state(count).tree, mass)
        return level

    def cdf(self, level: Rational, count: int) -> Rational:
        state = self._tree_state(count)
        mass_below, _ = at_level(state.tree, level, state.depth())
        bottom = mass_below.denominator * state.tree.mass
        return ratio(mass_below.numerator, bottom, bottom)

    def gain(self, level: Rational, count: int) -> Rational:
        state = self._tree_state(count)
        _, density = at_level(state.tree, level, state.depth())
        return ratio(density, state.tree.mass, state.tree.mass)

    def pieces(self, count: int, arithmetic: Arithmetic) -> Iterator[tuple[Scalar, Rational]]:
        tree = self._tree_state(count).tree
        for stop, density in leaves(tree):
            yield arithmetic.number(stop), ratio(density, tree.mass, tree.mass)

    def hull(self, risk: Rational, count: int) -> tuple[BackendNumber, BackendNumber]:
        state = self._tree_state(count)
        least_density = math.floor(risk * int(state.tree.mass))
        ends, start = [], ZERO
        for stop, density in leaves(state.tree):
            if density > least_density:
                ends += [start, stop]
            start = stop
        number = state.arithmetic.number
        left = self.scale.point(number(ends[0]), state.arithmetic)
        right = self.scale.point(number(ends[-1]), state.arithmetic)
        return self.exported(left, count), self.exported(right, count)

    def mass_outside(self, left: Rational, median: Rational, right: Rational) -> float:
        count = len(self.answers)
        arithmetic = self.arithmetic(count)
        below = self.cdf(self.scale.level(left, arithmetic), count)
        above = 1 - self.cdf(self.scale.level(right, arithmetic), count)
        return float(below) + float(above)
