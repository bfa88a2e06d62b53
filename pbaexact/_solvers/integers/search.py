"""The search over integers, a step at a time, and its saved form."""

from fractions import Fraction
from typing import Any, Self

from pbaexact._core.result import Result
from pbaexact._numbers.printing import brief, exact_text
from pbaexact._numbers.reading import (
    Number,
    read_confidence,
    read_count,
    read_flag,
    read_integer,
    read_range,
    shown,
)
from pbaexact._solvers.integers.outcomes import SKIP, Outcome, Skip, read_outcome
from pbaexact._solvers.integers.policy import choose_query
from pbaexact._solvers.integers.posterior import Posterior
from pbaexact._solvers.integers.priors import read_prior
from pbaexact._solvers.integers.rate_priors import prior_for_beliefs
from pbaexact._solvers.integers.rates import GivenRates, LearnedRates, Rates, read_rates
from pbaexact._solvers.integers.tally import Tally
from pbaexact._solvers.integers.verdict import best_so_far, decide, out_of_calls
from pbaexact._storage.document import Document, FilePath, blamed_on, read_document, write_document

KIND = "integers"

_MAX_END_DIGITS = 1_000
_MAX_CONFIDENCE = 1 - Fraction(1, 10**12)


def _read_end(value: Number, name: str) -> int:
    end = int(read_integer(value, name))
    if abs(end) >= 10**_MAX_END_DIGITS:
        raise ValueError(f"{name}={shown(value)} is past the limit of {_MAX_END_DIGITS:,} digits")
    return end


def read_goal(confidence: Number, maxfev: Number | None) -> tuple[float, int | None]:
    level = read_confidence(confidence)
    if level > _MAX_CONFIDENCE:
        raise ValueError(
            f"confidence={shown(confidence)} is above 1 - 1e-12, the most that the search over "
            "integers resolves"
        )
    return float(level), None if maxfev is None else read_count(maxfev, "maxfev")


class IntegerSearch:
    """Finds the smallest integer in [lo, hi] whose true answer is 1, one answer at a time.

    `noise` is the chance of a wrong answer, a pair (chance of a false 1, chance of a false 0), or
    None to learn both. `prior` has one weight per candidate. With `increasing=False` the oracle
    says 1 below the change and 0 from it on.

    >>> search = IntegerSearch(0, 99, noise=0.1)
    >>> search.tell(False, at=49)
    >>> round(search.probability(49), 9), round(search.probability(50), 9)
    (0.002, 0.018)
    >>> while not search.finished():
    ...     search.tell(search.ask() >= 73)
    >>> search.result().x
    73
    """

    def __init__(
        self,
        lo: Number,
        hi: Number,
        *,
        noise: Any = None,
        prior: Any = None,
        increasing: bool = True,
    ) -> None:
        self._lo, self._hi = _read_end(lo, "lo"), _read_end(hi, "hi")
        read_range(lo, hi)
        self._noise = read_rates(noise)
        self._prior = read_prior(prior, self._lo, self._hi)
        self._increasing = read_flag(increasing, "increasing")
        self._rates: Rates = (
            GivenRates(*(self._noise if self._increasing else self._noise[::-1]))
            if self._noise
            else LearnedRates(prior_for_beliefs())
        )
        # The answers are the whole state. The rest follows from them, when it is needed.
        self._answers: list[tuple[int, Outcome]] = []
        self._tally: Tally | None = None
        self._posterior: Posterior | None = None

    @property
    def lo(self) -> int:
        return self._lo

    @property
    def hi(self) -> int:
        return self._hi

    @property
    def answers(self) -> tuple[tuple[int, Outcome], ...]:
        """Every (candidate, answer) so far, in order. An answer is 0, 1 or SKIP."""
        return tuple(self._answers)

    def ask(self) -> int:
        """The candidate to test next. It stays the same until the answers change."""
        return choose_query(self._belief())

    def tell(self, answer: Any, at: Number | None = None) -> None:
        """Record an answer or SKIP for the candidate `at`, by default the one that `ask` gives.

        An answer that a given rate of 0 makes impossible is refused, and changes nothing.
        """
        outcome = read_outcome(answer)
        candidate = self.ask() if at is None else self._read_candidate(at, "at")
        self._require_possible(candidate, outcome)
        self._answers.append((candidate, outcome))

    def undo(self) -> Outcome:
        """Take back the last answer, and return it."""
        if not self._answers:
            raise ValueError("there is no answer to undo")
        self._tally = self._posterior = None
        return self._answers.pop()[1]

    def probability(self, k: Number) -> float:
        """The posterior probability that the change is at `k`, given that it is in [lo, hi]."""
        candidate, belief = int(read_integer(k, "k")), self._belief()
        if not self._lo <= candidate <= self._hi:
            return 0.0
        index = belief.tally.index_of(candidate)
        return float(belief.in_range()[index]) * belief.share(index, candidate, candidate)

    def probability_of_no_change(self) -> float:
        """The posterior probability of what `probability` leaves out."""
        return self._belief().no_change

    def leaders(self, count: Number = 5) -> list[tuple[int, float]]:
        """Up to `count` pairs (k, probability(k)), likeliest first; none with probability 0."""
        belief = self._belief()
        return belief.leaders(belief.in_range(), read_count(count, "count", 1, 1_000_000))

    def finished(self, confidence: Number = 0.95, maxfev: Number | None = None) -> bool:
        """Whether `bisect_integers` would stop here: the answers decide, or the calls are spent."""
        level, budget = read_goal(confidence, maxfev)
        belief = self._belief()
        return decide(belief, level) is not None or out_of_calls(belief, level, budget)

    def result(self, confidence: Number = 0.95) -> "Result[Any, Self]":
        """What the answers show. While they do not decide, the status is `budget_exhausted`."""
        level, _ = read_goal(confidence, None)
        belief = self._belief()
        verdict = decide(belief, level) or best_so_far(belief, level)
        calls, skips = belief.tally.calls, belief.tally.skips
        return Result(*verdict, nit=calls - skips, nfev=calls, search=self)

    def save(self, path: FilePath) -> None:
        """Write a file that `load` opens and that `bisect_integers` resumes as a checkpoint."""
        write_document(path, self.to_document())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        document = read_document(path, KIND)
        with blamed_on(path):
            return cls.from_document(document)

    def to_document(self) -> Document:
        """The body of the state file. Another thread may call this while the search runs."""
        problem = {
            "lo": str(self._lo),
            "hi": str(self._hi),
            "noise": self._noise and [exact_text(rate) for rate in self._noise],
            "prior": self._prior.saved(),
            "increasing": self._increasing,
        }
        answers = [[k, SKIP.value if answer is SKIP else answer] for k, answer in self.answers]
        return {"kind": KIND, "problem": problem, "answers": answers}

    @classmethod
    def from_document(cls, document: Document) -> Self:
        """The search that `to_document` described."""
        problem = document["problem"]
        options = {name: problem[name] for name in ("noise", "prior", "increasing")}
        search = cls(problem["lo"], problem["hi"], **options)
        for candidate, answer in document["answers"]:
            at = search._read_candidate(candidate, "candidate")
            search.tell(SKIP if answer == SKIP.value else answer, at)
        return search

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_answers": self._answers.copy(), "_tally": None, "_posterior": None}

    def __repr__(self) -> str:
        noise = self._noise and f"({', '.join(map(brief, self._noise))})"
        return (
            f"<IntegerSearch of [{brief(self._lo)}, {brief(self._hi)}], noise={noise}, "
            f"{len(self._answers):,} answers>"
        )

    def _read_candidate(self, value: Number, name: str) -> int:
        candidate = value if type(value) is int else int(read_integer(value, name))
        if not self._lo <= candidate <= self._hi:
            raise ValueError(
                f"{name}={shown(value)} is outside the range from lo={shown(self._lo)} to "
                f"hi={shown(self._hi)}"
            )
        return candidate

    def _as_increasing(self, outcome: Outcome) -> Outcome:
        return outcome if self._increasing or isinstance(outcome, Skip) else 1 - outcome

    def _require_possible(self, candidate: int, outcome: Outcome) -> None:
        rates, answer = self._rates, self._as_increasing(outcome)
        if not (answer == 1 and rates.ones_are_true) and not (answer == 0 and rates.zeros_are_true):
            return
        tally = self._counted()
        first = tally.last_zero + 1 if rates.zeros_are_true else self._lo
        last = tally.first_one if rates.ones_are_true else self._hi + 1
        first, last = (first, min(last, candidate)) if answer else (max(first, candidate + 1), last)
        if last <= self._hi and self._prior.log_weight(first, last) == float("-inf"):
            raise ValueError(
                f"the answer {outcome} at {shown(candidate)} is impossible: `noise` says that a "
                f"{outcome} is never false, and the earlier answers or the prior leave no place "
                "for the change that agrees with it. Undo a mistaken answer, or start again "
                "with rates above 0 or noise=None"
            )

    def _counted(self) -> Tally:
        # Set aside while it changes, so that Ctrl-C cannot leave half an answer in it.
        tally, self._tally = self._tally or Tally(self._lo, self._hi, self._prior), None
        for candidate, outcome in self._answers[tally.calls :]:
            self._posterior = None
            tally.add(candidate, self._as_increasing(outcome))
        self._tally = tally
        return tally

    def _belief(self) -> Posterior:
        tally = self._counted()
        self._posterior = self._posterior or Posterior(tally, self._rates)
        return self._posterior
