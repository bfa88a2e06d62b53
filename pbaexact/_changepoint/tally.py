"""What one call can give, and the answers and skips at each site.

Inside the search, a higher answer always means "at or after the change".
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from decimal import Decimal
from enum import Enum
from itertools import chain, compress
from numbers import Real
from typing import Final, TypeAlias

import numpy as np

from pbaexact._changepoint.space import Space
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._numbers.parsing import read_answer
from pbaexact._numbers.wording import shown

# One skip blocks a site. Once skips have been seen to pass, it takes this many in a row.
# Otherwise an oracle that skips two calls in five takes 17% more of them.
_SKIPS_TO_BLOCK = 3
_OR_SKIP = "For a candidate that cannot be tested, give SKIP"


class Skip(Enum):
    """The type of `SKIP`, the answer for a candidate that cannot be tested."""

    SKIP = "skip"

    def __repr__(self) -> str:
        return "SKIP"

    __str__ = __repr__


SKIP: Final = Skip.SKIP
Outcome: TypeAlias = float | Skip


def read_yes_or_no(value: object) -> Outcome:
    if isinstance(value, Skip):
        return value
    try:
        return read_answer(value)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{error}. {_OR_SKIP}; to find where a number steps, give measure=True"
        ) from None


def read_measurement(value: object) -> Outcome:
    if isinstance(value, Skip):
        return value
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise TypeError(
            f"{shown(value)} is not a measurement. With measure=True the oracle returns a number, "
            f"such as a time; for True and False, leave measure out. {_OR_SKIP}"
        )
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(
            f"{shown(value)} is not a measurement that floats hold; scale it down. {_OR_SKIP}"
        ) from None
    if math.isnan(number):
        raise ValueError(
            f"{shown(value)} is not a measurement. For a run that was cut off, give math.inf. "
            f"{_OR_SKIP}"
        )
    return number


class Tally:
    """The answers and skips so far."""

    def __init__(self, space: Space) -> None:
        self.space = space
        # These two lists hold every answer but the skips, in the order told.
        self.candidates: list[int] = []
        self.values: list[float] = []
        self.values_at: defaultdict[int, list[float]] = defaultdict(list)
        self.unrequested = 0  # This many of those were at points of the user's choosing.
        self.skips = 0
        self.skips_in_a_row: Counter[int] = Counter()
        self.skips_can_pass = False  # It says whether some site has both skipped and answered.
        self.tried: set[int] = set()  # It includes sites whose first answer is outstanding.
        self._sites = set(space.sites)
        self._counts = np.zeros((len(space.sites), 2))

    @property
    def blocked(self) -> set[int]:
        """The sites whose skips say that they cannot be tested."""
        least = _SKIPS_TO_BLOCK if self.skips_can_pass else 1
        return {site for site, skips in self.skips_in_a_row.items() if skips >= least}

    def expect(self, candidate: int) -> None:
        """Note that the candidate has been asked."""
        self.tried.add(candidate)
        if candidate in self._sites:
            return
        # Only its roots can show that an old branch has a rate of its own, so they become sites.
        roots = self.space.roots(candidate) if self.space.is_on_old_branch(candidate) else []
        for site in candidate, *roots:
            if site not in self._sites:
                self._sites.add(site)
                self._counts = np.insert(self._counts, self.space.add_site(site), 0, axis=0)

    def withdraw(self, candidate: int) -> None:
        """Note that the question at the candidate will get no answer. It stays a site."""
        if not self.values_at[candidate] and not self.skips_in_a_row[candidate]:
            self.tried.discard(candidate)

    def add(self, candidate: int, outcome: Outcome) -> None:
        self.expect(candidate)
        if outcome is SKIP:
            self.skips += 1
            self.skips_in_a_row[candidate] += 1
            self.skips_can_pass |= bool(self.values_at[candidate])
            return
        self.candidates.append(candidate)
        self.values.append(outcome)
        self.values_at[candidate].append(outcome)
        column = 1 if outcome == 1 else 0  # For measurements, only the rows' sums are used.
        self._counts[self.space.position(candidate), column] += 1
        if self.skips_in_a_row.pop(candidate, 0):
            self.skips_can_pass = True

    def zeros_and_ones(self) -> Floats:
        """Return the numbers of false and of true answers, with a row for each site."""
        return self._counts.copy()

    def answers_by_site(self) -> Floats:
        counts: Floats = self._counts.sum(axis=1)
        return counts

    def sites_in(self, candidates: Collection[int]) -> Flags:
        flags = np.zeros(len(self._counts), bool)
        flags[[self.space.position(k) for k in candidates if k in self._sites]] = True
        return flags

    def sites_after(self, candidate: int) -> Flags:
        cells = np.zeros(len(self.space.log_weights))
        cells[self.space.cell_of(candidate)] = 1
        return self.space.sum_before(cells) > 0

    def sites_by_side(self, candidate: int) -> tuple[Flags, Flags]:
        """Return the sites that show how things are without a change here, and with it."""
        after = self.sites_after(candidate)
        before = ~after
        for sites in self.space.old_branches():
            # Unless it holds the change, an old branch may have a rate of its own.
            if not after[sites].any():
                before &= ~sites
        return before, after

    def cells_before(self, sites: Flags) -> Flags:
        """Return the cells that any of these sites is after."""
        return self.space.sum_after(sites.astype(float)) > 0

    def answers_differ(self, sites: Flags) -> bool:
        """Return whether these sites gave more than one value between them."""
        by_site = (self.values_at[site] for site in compress(self.space.sites, sites))
        return len(set(chain.from_iterable(by_site))) > 1

    def is_higher(self, candidate: int, other: int) -> bool:
        """Return whether the candidate's answers exceed some level more often than the other's.

        For yes/no answers, that is a higher share of true ones.
        """
        own, levels = np.sort(self.values_at[candidate]), np.sort(self.values_at[other])
        own_at_most = own.searchsorted(levels, "right")
        others_at_most = levels.searchsorted(levels, "right")
        return bool((own_at_most * len(levels) < others_at_most * len(own)).any())
