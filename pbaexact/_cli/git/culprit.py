"""Describes the commit that a search has found, with what a bug report needs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from pbaexact import GraphSearch
from pbaexact._cli.command import FAIL, Call, Tail
from pbaexact._cli.git.history import History
from pbaexact._cli.notation import short_hash
from pbaexact._cli.output import Fields
from pbaexact._cli.report import level_text


class CulpritReport:
    """The report on a search. `named_files` are the tracked files that the test's words name."""

    def __init__(
        self, search: GraphSearch[str], history: History, named_files: Sequence[Path]
    ) -> None:
        self._search = search
        self._history = history
        self._named_files = named_files
        self._failing_outputs: dict[str, Tail] = {}

    def keep_output(self, commit: str, call: Call) -> None:
        """Keep what one failing call at each commit printed. Any thread may call this."""
        if not self._search.measure and call.answer == FAIL and call.output.data:
            self._failing_outputs.setdefault(commit, call.output)

    def added_to(self, fields: Fields, as_json: bool) -> Fields:
        """Return a result's fields with the report's. A person gets those only after a success."""
        success = fields["success"]
        if not (success or as_json):
            return fields
        commit = str(fields["x"])
        parents = self._search.parents[commit]
        merges = self._search.merges(commit)
        merge = merges[-1] if merges else None
        description = self._history.describe(commit)._asdict()
        evidence = self._evidence(commit, parents)
        output = None
        if success:
            output = self._save_a_failure([commit] if self._search.increasing else parents)
            fields = fields | {"message": f"{fields['message']}{self._caution(commit, parents)}"}

        if as_json:
            counts = [self._counts(one) for one in (commit, *parents)]
            details = {"merge": merge, "evidence": evidence, "counts": counts, "output": output}
            return {**fields, **description, **details}
        report: Fields = {"commit": commit, **description}
        if merge:
            report["merge"] = self._history.title(merge)
        report["evidence"] = evidence
        if output:
            report["output"] = output
        return report | {name: value for name, value in fields.items() if name != "x"}

    def _caution(self, commit: str, parents: Sequence[str]) -> str:
        """Return a further sentence for the verdict if the commit changes the test itself."""
        changed = self._history.changed_files(parents[0], commit, self._named_files)
        if not changed:
            return ""
        return (
            f". It changes {', '.join(changed)}, which the command names. If that is the test "
            "itself, copy today's version to a new name and search with the copy"
        )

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

    def _evidence(self, commit: str, parents: Sequence[str]) -> str:
        parts = [f"{self._summary(commit)} here"]
        for parent in parents:
            place = "its parent" if len(parents) == 1 else f"parent {short_hash(parent)}"
            if self._history.is_first_commit(commit):
                place = f"the good commit {short_hash(parent)}"
            parts.append(f"{self._summary(parent)} at {place}")
        return f"{'median' if self._search.measure else 'failed'} {', '.join(parts)}"

    def _summary(self, commit: str) -> str:
        answers = self._answers(commit)
        if not self._search.measure:
            return f"{answers.count(FAIL)} of {len(answers)}"
        return f"{level_text(median(answers))} in {len(answers)} calls" if answers else "unknown"

    def _save_a_failure(self, commits: Sequence[str]) -> str | None:
        """Write a failing call's output to a file that outlasts the run, and return its path."""
        for commit in commits:
            if commit in self._failing_outputs:
                prefix = f"pbaexact-{short_hash(commit)}-"
                with tempfile.NamedTemporaryFile(prefix=prefix, suffix=".log", delete=False) as log:
                    log.write(self._failing_outputs[commit].data)
                return log.name
        return None
