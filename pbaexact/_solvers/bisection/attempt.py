"""One attempt to confirm a bracket, and its saved form."""

from dataclasses import dataclass, field
from typing import Any, Self

from pbaexact._numbers.printing import exact_text
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_count, read_number
from pbaexact._solvers.bisection.rounding import Reading, log_gap
from pbaexact._solvers.confirmation import Tally


@dataclass
class End:
    x: Rational
    tally: Tally = field(default_factory=Tally)
    readings: list[Reading] = field(default_factory=list)


@dataclass
class Attempt:
    after: int  # steps of the search
    ends: tuple[End, End]

    @property
    def calls(self) -> int:
        return sum(end.tally.calls for end in self.ends)

    @property
    def log_gap(self) -> float | None:
        return log_gap(self.ends[0].readings, self.ends[1].readings)

    def saved(self) -> dict[str, Any]:
        ends = [
            {"x": exact_text(end.x), **vars(end.tally), "readings": end.readings}
            for end in self.ends
        ]
        return {"after": self.after, "ends": ends}

    @classmethod
    def restored(cls, saved: dict[str, Any], steps: int) -> Self:
        left, right = (
            End(
                read_number(end["x"], "x"),
                Tally(*(read_count(end[name], name) for name in ("expected", "unexpected"))),
                [(float(nearest), float(gap)) for nearest, gap in end["readings"]],
            )
            for end in saved["ends"]
        )
        return cls(read_count(saved["after"], "after", 0, steps), (left, right))
