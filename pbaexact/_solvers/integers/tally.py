"""The answers, counted by candidate. A 1 means "at or after the change"."""

from bisect import bisect_left, bisect_right, insort

from pbaexact._solvers.integers.outcomes import Outcome, Skip
from pbaexact._solvers.integers.priors import Prior

# A candidate that has answered is testable, so it takes this many skips in a row to block it.
_SKIPS_TO_DOUBT = 3


class Tally:
    """Cuts the range into pieces, each ending at a candidate that has answered, or at `hi`.

    All the candidates of a piece explain the answers equally well. A candidate is blocked while
    its skips say that it cannot be tested.
    """

    def __init__(self, lo: int, hi: int, prior: Prior) -> None:
        self.lo, self.hi, self.prior = lo, hi, prior
        self.ends, self.zeros, self.ones = [hi], [0], [0]
        self.log_weights = [prior.log_weight(lo, hi)]
        self.last_zero, self.first_one = lo - 1, hi + 1
        self.calls = self.skips = 0
        self.blocked: list[int] = []
        self.skips_in_a_row: dict[int, int] = {}
        self.saw_passing_fault = False

    def piece(self, index: int) -> tuple[int, int]:
        return self.ends[index - 1] + 1 if index else self.lo, self.ends[index]

    def index_of(self, candidate: int) -> int:
        return bisect_left(self.ends, candidate)

    def has_answered(self, candidate: int) -> bool:
        index = self.index_of(candidate)
        return self.ends[index] == candidate and self.zeros[index] + self.ones[index] > 0

    def add(self, candidate: int, outcome: Outcome) -> None:
        self.calls += 1
        if isinstance(outcome, Skip):
            self._add_skip(candidate)
        else:
            self._add_answer(candidate, outcome)

    def _add_skip(self, candidate: int) -> None:
        answered = self.has_answered(candidate)
        self.skips += 1
        self.saw_passing_fault |= answered
        self.skips_in_a_row[candidate] = self.skips_in_a_row.get(candidate, 0) + 1
        if self.skips_in_a_row[candidate] == (_SKIPS_TO_DOUBT if answered else 1):
            insort(self.blocked, candidate)

    def _add_answer(self, candidate: int, answer: int) -> None:
        index = self.index_of(candidate)
        first, last = self.piece(index)
        if candidate != last:
            weigh = self.prior.log_weight
            self.log_weights[index] = weigh(candidate + 1, last)
            self.log_weights.insert(index, weigh(first, candidate))
            self.ends.insert(index, candidate)
            self.zeros.insert(index, 0)
            self.ones.insert(index, 0)
        if answer:
            self.ones[index] += 1
            self.first_one = min(self.first_one, candidate)
        else:
            self.zeros[index] += 1
            self.last_zero = max(self.last_zero, candidate)
        if self.skips_in_a_row.pop(candidate, 0):
            self.saw_passing_fault = True
            del self.blocked[self._blocked_slice(candidate, candidate)]

    def _blocked_slice(self, first: int, last: int) -> slice:
        return slice(bisect_left(self.blocked, first), bisect_right(self.blocked, last))

    def blocked_between(self, first: int, last: int) -> list[int]:
        return self.blocked[self._blocked_slice(first, last)]

    def hidden_with(self, place: int) -> tuple[int, int]:
        """The range of places for the change that only blocked candidates can tell from `place`.

        The place hi + 1 is "no change".
        """
        blocked = self.blocked
        below = bisect_left(blocked, place)
        # blocked[i] − i never falls, and is constant along consecutive candidates.
        positions, level = range(len(blocked)), place - below
        start = bisect_left(positions, level, key=lambda i: blocked[i] - i)
        stop = bisect_right(positions, level, key=lambda i: blocked[i] - i)
        return start + level, stop + level
