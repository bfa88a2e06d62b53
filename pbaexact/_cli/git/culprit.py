"""Describes the commit that a search has found, with what a bug report needs."""

import tempfile
from collections.abc import Mapping
from statistics import median

from pbaexact import GraphSearch
from pbaexact._cli.command import FAIL, Tail
from pbaexact._cli.git.history import History
from pbaexact._cli.notation import Point, short_hash
from pbaexact._cli.output import Fields


class CulpritReport:
    """`failures` has the output of a failing call at each commit that has had one in this run."""

    def __init__(
        self, search: GraphSearch[str], history: History, failures: Mapping[Point, Tail]
    ) -> None:
        self._search = search
        self._history = history
        self._failures = failures
        result = search.result()
        self._confirmed = result.success
        self._commit = result.x
        self._parents = list(search.parents[result.x])
        merges = search.merges(result.x)
        self._merge = merges[-1] if merges else None

    def for_people(self) -> Fields:
        fields: Fields = {"commit": self._commit, **self._history.describe(self._commit)._asdict()}
        if self._merge:
            fields["merge"] = self._history.title(self._merge)
        fields["evidence"] = self._evidence()
        if path := self._save_a_failure():
            fields["output"] = path
        return fields

    def for_json(self) -> Fields:
        return {
            **self._history.describe(self._commit)._asdict(),
            "merge": self._merge,
            "evidence": self._evidence(),
            "counts": [self._counts(commit) for commit in (self._commit, *self._parents)],
            "output": self._save_a_failure() if self._confirmed else None,
        }

    def _answers(self, commit: str) -> list[float]:
        """Return the answers at a commit, less the skips."""
        answers = [answer for x, answer in self._search.answers if x == commit]
        return [answer for answer in answers if isinstance(answer, int | float)]

    def _counts(self, commit: str) -> Fields:
        answers = self._answers(commit)
        counts: Fields = {"commit": commit, "calls": len(answers)}
        if self._search.measure:
            counts["median"] = median(answers) if answers else None
        else:
            counts["failed"] = answers.count(FAIL)
        return counts

    def _evidence(self) -> str:
        parts = [f"{self._summary(self._commit)} here"]
        for parent in self._parents:
            place = "its parent" if len(self._parents) == 1 else f"parent {short_hash(parent)}"
            parts.append(f"{self._summary(parent)} at {place}")
        return f"{'median' if self._search.measure else 'failed'} {', '.join(parts)}"

    def _summary(self, commit: str) -> str:
        answers = self._answers(commit)
        if not self._search.measure:
            return f"{answers.count(FAIL)} of {len(answers)}"
        return f"{median(answers):.6g} in {len(answers)} calls" if answers else "unknown"

    def _save_a_failure(self) -> str | None:
        """Write a failing call's output to a file that outlasts the run, and return its path."""
        failing = [self._commit] if self._search.increasing else self._parents
        for commit in failing:
            if commit in self._failures:
                prefix = f"pbaexact-{short_hash(commit)}-"
                with tempfile.NamedTemporaryFile(prefix=prefix, suffix=".log", delete=False) as log:
                    log.write(self._failures[commit].data)
                return log.name
        return None
