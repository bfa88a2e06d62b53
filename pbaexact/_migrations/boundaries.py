"""The files of `fit_boundary` and `fit_hyperplane`, which version 1 did not have.

Version 2 named lines and left their points, the claim and every risk to the code of release 0.2.0.
This module does that release's arithmetic again, and writes the outcomes into the plans. Its
numbers are part of the old format, and must never change.
"""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias

import numpy as np

from pbaexact._exact.engine import read_engine
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import read_backend
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import read_number
from pbaexact._state.document import Document
from pbaexact._state.encoding import with_arrays

# These are the fields of a plan of version 3, less its kind.
Fields: TypeAlias = list[object]

_PURSE_SHARE = 0.9
_SPOT_RISK = 0.6
_CHECK_FALSE_ALARM = 1e-3
_FALSE_ALARM_OF_AN_EDGE_PROBE = 1e-4
_TINY = 1e-300
# A new line's prior had edges at these multiples of its scale, with these masses beyond them.
_OFFSETS = np.array([2.0**17, 1024, 32, 4, 1])[:, None, None]
_TAILS = np.cumsum([0, 2.0**-22, 2.0**-15, 0.03, 0.17])[:, None, None]


def from_version_2(document: Document) -> Document:
    problem = document["problem"]
    log = with_arrays(document["log"])
    decoder = _Grid(problem) if document["kind"] == "fit_boundary" else _Plane(problem)
    for event in log:
        if event[0] == "goal":
            decoder.set_budget(event[1]["budget"])
        elif event[0] == "ask":
            kind, *fields = event[1]
            event[1] = [kind, *decoder.plans[kind](*fields)]
        elif event[0] in ("tell", "tell-any"):
            _, batch, offset, answers = event
            for index, answer in enumerate(answers, offset):
                decoder.tell(batch, index, int(answer))
    checks = [event[1] for event in log if event[0] == "ask" and event[1][0] == "check"]
    if checks and isinstance(decoder, _Grid):
        # The test of the declared noise also counted the answers of the check itself.
        checks[-1][-2:] = decoder.noise_test()
    return {"version": 3, "problem": {**problem, "increasing": True}, "log": log}


class _Line:
    """The posterior of one line of a grid, in floats on [0, 1].

    Each side of the median has a stack of (height, mass beyond the next entry over that beyond this
    one, mean distance of the mass beyond), and the mass beyond the top of that stack.
    """

    def __init__(self, edges: list[list[float]], tails: list[list[float]]) -> None:
        self._stacks = [[(0.0, 0.0, 0.0)], [(1.0, 0.0, 0.0)]]
        self._masses = [0.0, 0.0]
        self.told: list[tuple[float, int]] = []
        for heights, masses in zip(edges, tails, strict=True):
            for side in (0, 1):
                self._push(side, heights[side], masses[side])
        self._locate(near=0)

    def _push(self, side: int, height: float, mass: float) -> None:
        top, _, distance = self._stacks[side][-1]
        ratio = self._masses[side] / mass
        half_gap = abs(top - height) / 2
        self._stacks[side].append((height, ratio, half_gap + ratio * (half_gap + distance)))
        self._masses[side] = mass

    def _locate(self, near: int) -> None:
        start, _, near_distance = self._stacks[near][-1]
        stop, _, far_distance = self._stacks[1 - near][-1]
        near_mass, far_mass = self._masses[near], self._masses[1 - near]
        fraction = (0.5 - near_mass) / ((0.5 - near_mass) + (0.5 - far_mass) + _TINY)
        self.median = start + fraction * (stop - start)
        self.spread = (
            abs(stop - start) / 2 * (0.5 + far_mass + fraction * (near_mass - far_mass))
            + near_mass * near_distance
            + far_mass * far_distance
        )

    def tell(self, answer: int, noise: float) -> None:
        self.told.append((self.median, answer))
        favoured = 1 - answer
        self._push(answer, self.median, 0.5)
        self._masses[answer] = noise
        self._masses[favoured] *= 2 * (1 - noise)
        while (mass := self._masses[favoured]) > 0.5:
            height, ratio, _ = self._stacks[favoured].pop()
            self._masses[favoured] = mass * ratio
            self._push(answer, height, max(1 - mass, _TINY))
        self._locate(near=answer)


def _interpolate(values: Floats, degrees: list[int], bases: Floats) -> Floats:
    """Evaluate the polynomial through the nearest nodes, with the roundings of release 0.2.0."""
    places = bases.T * (np.array(values.shape)[:, None] - 1)
    firsts = [
        np.clip((place - (degree - 1) / 2).astype(np.intp), 0, nodes - 1 - degree)
        for place, degree, nodes in zip(places, degrees, values.shape, strict=True)
    ]
    block = np.indices([degree + 1 for degree in degrees]).reshape(len(degrees), -1, 1)
    near = values[tuple(block + np.array(firsts)[:, None])]
    for t, degree in zip(places - firsts, degrees, strict=True):
        basis = [
            math.comb(degree, i)
            * (-1) ** (degree - i)
            * math.prod((t - j for j in range(i)), start=np.ones(len(t)))
            * math.prod(t - j for j in range(degree, i, -1))
            for i in range(degree + 1)
        ]
        near = np.einsum("ijk,ik->jk", near.reshape(degree + 1, -1, len(t)), np.array(basis))
    heights: Floats = near[0] / math.prod(map(math.factorial, degrees), start=1.0)
    return heights


def _noisier(lies: int, answers: int, noise: float) -> bool:
    allowed = noise + (0.5 - noise) / 100
    seen = lies / max(1, answers)
    pairs = (seen, allowed), (1 - seen, 1 - allowed)
    divergence = sum(share * math.log(share / chance) for share, chance in pairs if share)
    return seen > allowed and answers * divergence > math.log(100)


class _Probes:
    """Counts the answers at each of a set of probes: those as expected, and the others."""

    def __init__(self, expected: list[int]) -> None:
        self.expected = expected
        self.right = np.zeros(len(expected), int)
        self.wrong = np.zeros(len(expected), int)

    def tell(self, probe: int, answer: int) -> None:
        counts = self.right if answer == self.expected[probe] else self.wrong
        counts[probe] += 1


class _Grid:
    """Follows the log of `fit_boundary`."""

    def __init__(self, problem: Document) -> None:
        noise = read_number(problem["noise"], "noise")
        self._noise = float(noise)
        bits = 50.0
        if not (backend := read_backend(problem["backend"])).unbounded:
            lo, hi = (read_number(end, "bounds") for end in problem["bounds"][-1])
            common_bits = (log_abs(max(-lo, hi)) - log_abs(hi - lo)) / math.log(2)
            bits = min(bits, backend.exported_bits(0) - max(0.0, common_bits) - 3)
        self._resolution = float(2**-bits / (1 - 2 * noise))
        self._lines: list[_Line] = []
        self._numbers = np.empty(0, np.intp)
        # A batch has the numbers of its lines, or else those of its probes and their set.
        self._batches: list[tuple[list[int], _Probes | None]] = []
        self._latest = self._edges = self._spots = _Probes([])
        self._lies = self._clear_answers = 0
        self.plans: dict[str, Callable[..., Fields]] = {
            "start": self._start,
            "search": self._search,
            "refine": self._refine,
            "edges": self._probe_edges,
            "check": self._check,
            "probe": self._probe,
        }

    def set_budget(self, budget: int) -> None:
        self._budget = budget
        self._edges = _Probes([])

    def tell(self, batch: int, index: int, answer: int) -> None:
        numbers, probes = self._batches[batch]
        if probes is None:
            self._lines[numbers[index]].tell(answer, self._noise)
        else:
            probes.tell(numbers[index], answer)

    def _medians(self, lines: list[int]) -> Floats:
        return np.array([self._lines[line].median for line in lines])

    def _start(self, shape: list[int]) -> Fields:
        if math.prod(shape) > self._budget:
            raise ValueError("its log starts with more lines than calls")
        self._lines = [_Line([], []) for _ in range(math.prod(shape))]
        self._numbers = np.arange(len(self._lines)).reshape(shape)
        self._batches.append((self._numbers.ravel().tolist(), None))
        return [shape]

    def _search(self, lines: Indices, review: object) -> Fields:
        self._batches.append((lines.tolist(), None))
        return [lines, self._medians(lines.tolist())]

    def _refine(self, review: object, axis: int, centres: Floats, scales: Floats) -> Fields:
        middles = np.clip(centres, scales, 1 - scales)[:, None]
        rooms = np.array([0.0, 1.0]) - middles
        offsets = _OFFSETS * scales[:, None]
        edges = middles + offsets * rooms / (offsets + np.abs(rooms))
        tails = _TAILS + scales[:, None] / 32 / np.abs(rooms)
        new = np.arange(len(self._lines), len(self._lines) + len(centres))
        self._lines += map(_Line, edges.swapaxes(0, 1).tolist(), tails.swapaxes(0, 1).tolist())
        old = np.moveaxis(self._numbers, axis, -1)
        numbers = np.empty((*old.shape[:-1], 2 * old.shape[-1] - 1), np.intp)
        numbers[..., ::2] = old
        numbers[..., 1::2] = new.reshape(*old.shape[:-1], -1)
        self._numbers = np.moveaxis(numbers, -1, axis)
        self._batches.append((new.tolist(), None))
        return [axis, edges, tails, self._medians(new.tolist())]

    def _probe(self, probes: list[int]) -> Fields:
        self._batches.append((probes, self._latest))
        return [probes]

    def _probe_edges(self, lines: Indices) -> Fields:
        nodes = np.array([np.argwhere(self._numbers == line)[0] for line in lines])
        above = (self._medians(lines.tolist()) > 0.5).astype(int)
        self._latest = self._edges = _Probes(above.tolist())
        self._probe([0])
        points = np.column_stack([nodes / (np.array(self._numbers.shape) - 1), above])
        return [points, 0.05, _FALSE_ALARM_OF_AN_EDGE_PROBE * len(lines)]

    def _leaves_box(self) -> bool:
        wealths = (2 - 2 * self._noise) ** self._edges.right
        wealths *= (2 * self._noise) ** self._edges.wrong
        return bool((wealths <= _FALSE_ALARM_OF_AN_EDGE_PROBE).any())

    def _check(self, degrees: list[int], error: float, bases: Floats, sides: list[int]) -> Fields:
        values = self._medians(self._numbers.ravel().tolist()).reshape(self._numbers.shape)
        above = np.array(sides)
        heights = _interpolate(values, degrees, bases) + (2 * above - 1) * error
        probed = np.ones(len(above), bool)
        outside = []
        if self._leaves_box():
            probed = np.where(above, heights < 1, heights > 0)
            probed[probed.argmax()] = True
            for number, line in enumerate(self._lines):
                gap = min(line.median, 1 - line.median)
                if gap < min(32 * max(line.spread, self._resolution), 1 / 16):
                    outside.append(number)
        self._latest = self._spots = _Probes(above[probed].tolist())
        self._probe([0])
        self._lies = self._clear_answers = 0
        for line in self._lines:
            for height, answer in line.told:
                if abs(height - line.median) > 8 * line.spread:
                    self._clear_answers += 1
                    if (height > line.median) != answer:
                        self._lies += 1
        return [
            _PURSE_SHARE,
            values,
            degrees,
            error,
            len(above),
            np.column_stack([bases, heights.clip(0, 1)])[probed],
            above[probed].tolist(),
            _SPOT_RISK,
            _CHECK_FALSE_ALARM * float(probed.mean()),
            np.array(outside, np.int32),
            *self.noise_test(),
        ]

    def noise_test(self) -> tuple[float, bool]:
        """Return the noise seen in the latest check and its lines, and if it is too high."""
        lies = self._lies + int(self._spots.wrong.sum())
        answers = self._clear_answers + int(self._spots.wrong.sum() + self._spots.right.sum())
        return lies / max(1, answers), _noisier(lies, answers, self._noise)


@dataclass
class _Query:
    """A node in the tree of a line's queries. `children` are those that follow, by answer."""

    answer: int | None = None
    children: dict[int, "_Query"] = field(default_factory=dict)

    def after(self, answer: int) -> "_Query":
        return self.children.setdefault(answer, _Query())


class _Plane:
    """Follows the log of `fit_hyperplane`."""

    def __init__(self, problem: Document) -> None:
        self._noise = read_number(problem["noise"], "noise")
        self._backend = problem["backend"]
        self._sides = [[read_number(end, "bounds") for end in side] for side in problem["bounds"]]
        # A batch has a line and a query for each question, or nothing if it asks probes.
        self._batches: list[list[tuple[int, _Query]]] = []
        self.plans: dict[str, Callable[..., Fields]] = {
            "scout": self._scout,
            "anchor": self._anchor,
            "search": self._search,
            "check": self._check,
            "rounding": self._rounding,
            "probe": self._probe,
        }

    def set_budget(self, budget: int) -> None:
        self._bits = int(1.25 * budget / len(self._sides) * math.log2(2 - 2 * self._noise)) + 256

    def tell(self, batch: int, index: int, answer: int) -> None:
        if not self._batches[batch]:
            return
        line, query = self._batches[batch][index]
        query.answer = answer
        while (known := self._medians[line].answer) is not None:
            self._engines[line].tell(known == 1)
            self._medians[line] = self._medians[line].after(known)

    def _probe(self, probes: list[int]) -> Fields:
        self._batches.append([])
        return [probes]

    def _scout(self, bases: list[list[str]]) -> Fields:
        self._probe([0])
        lo, hi = self._sides[-1]
        heights = [exact_text(lo), exact_text(hi - (hi - lo) / 2**30)]
        return [bases, heights, 0.025, _FALSE_ALARM_OF_AN_EDGE_PROBE * 2 * len(bases), self._bits]

    def _anchor(self, anchors: list[list[str]], inside: bool) -> Fields:
        lo, hi = self._sides[-1]
        self._anchors = [[read_number(x, "anchor") for x in anchor] for anchor in anchors]
        self._anchor_bits = self._bits
        self._engines = [read_engine(lo, hi, self._noise, self._backend) for _ in anchors]
        self._medians = [_Query() for _ in anchors]
        self._batches.append(list(enumerate(self._medians)))
        return [anchors, inside, self._bits]

    def _search(self, lines: list[int], paths: list[str]) -> Fields:
        batch = []
        for line, path in zip(lines, paths, strict=True):
            query = self._medians[line]
            for digit in path:
                query = query.after(int(digit))
            batch.append((line, query))
        self._batches.append(batch)
        return [lines, paths, self._anchor_bits]

    def _unused_corners(self) -> Iterator[str]:
        base = self._sides[:-1]
        stride = random.Random(0).getrandbits(len(base)) | 1
        for index in range(2 ** len(base)):
            ends = [(index * stride - 1) >> axis & 1 for axis in range(len(base))]
            if [side[end] for side, end in zip(base, ends, strict=True)] not in self._anchors:
                yield "".join(map(str, ends))

    def _check(self, depths: list[int], spots: Floats, above: list[int]) -> Fields:
        self._probe([0])
        lo, hi = self._sides[-1]
        estimates = []
        for engine, depth in zip(self._engines, depths, strict=True):
            if depth > len(engine.answers) + 1:
                raise ValueError("its log claims more bits than a line has answers")
            median = read_number(engine.posterior.median(), "median")
            numerator = round((median - lo) / ((hi - lo) / 2 ** (depth + 24)))
            estimates.append([f"{numerator:x}", depth + 24, depth - min(16, depth // 2)])
        corners = list(islice(self._unused_corners(), max(12, len(above) // 8)))
        risks = _SPOT_RISK, _CHECK_FALSE_ALARM
        return [_PURSE_SHARE, estimates, corners, spots, above, *risks, self._bits]

    def _rounding(self) -> Fields:
        self._probe([0])
        return ["1e-13", _CHECK_FALSE_ALARM, self._bits]
