"""Trace files: a run's queries and answers as a table that any language can read and write."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from gmpy2 import mpz

from pbaexact._exact.engine import Engine
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import read_exactly, to_fraction
from pbaexact._numbers.rational import Rational, scaled
from pbaexact._numbers.wording import shown
from pbaexact._state.document import FilePath

MAX_TRACE_BYTES = 1_000_000_000
_SPARE_DIGITS = 20  # past the posterior's width, so that rounding moves about 1e-20 of the mass

_SETTING = re.compile(r"#\s*(lo|hi|noise)\s*[=:]\s*(.*?)[\s,;]*", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"([+-]?)0x([\da-f]+)\.?([\da-f]*)p([+-]?\d{1,7})", re.ASCII)
_ANSWERS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1}
_COLUMNS = ["query", "answer"]


@dataclass
class Trace:
    settings: dict[str, str] = field(default_factory=dict)  # lo, hi and noise, where given
    queries: list[Rational | float] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)


def require_room(count: int, rate: float) -> None:
    """Refuse a trace of `count` answers that each resolve `rate` nats, if it would be too long."""
    size = count * (count * rate / math.log(10) / 2 + _SPARE_DIGITS + 6)
    if size > MAX_TRACE_BYTES:
        raise ValueError(
            f"a trace of {count:,} answers would take about {size:.1e} bytes, past the limit of "
            f"{MAX_TRACE_BYTES:,}; its size grows as the square of the answers, so ask for fewer"
        )


def write_trace(path: FilePath, run: Engine) -> None:
    """Of a run on [0, 1]."""
    engine = run.blank()
    with Path(path).open("w", encoding="ascii", newline="\n") as file:
        file.write(f"# lo = 0\n# hi = 1\n# noise = {exact_text(run.noise)}\nquery,answer\n")
        for answer in run.answers:
            places = _SPARE_DIGITS + max(0, math.ceil(engine.depth() * math.log10(2)))
            query = format(to_fraction(engine.ask()), f".{places}f").rstrip("0").rstrip(".")
            file.write(f"{query},{answer}\n")
            engine.tell(answer)


def _query(text: str) -> Rational | float:
    if hexadecimal := _HEXADECIMAL.fullmatch(text):  # C's %a, which loses nothing
        sign, whole, places, exponent = hexadecimal.groups()
        mantissa = mpz(sign.lstrip("+") + whole + places, 16)
        return scaled(mantissa, 2, int(exponent) - 4 * len(places))
    point = read_exactly(text.replace("//", "/"), "query")  # Julia writes 5//18
    return math.nan if point is None else point


def _table(lines: Iterable[str], trace: Trace) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that has any. Comments give `trace` its settings."""
    delimiter = None
    for number, line in enumerate(map(str.strip, lines), 1):
        if setting := _SETTING.fullmatch(line):
            trace.settings[setting[1].lower()] = setting[2]
        elif line.startswith("#") and (delimiter is None or line[1:2] in " #"):
            pass  # a comment; but within the table, a cell such as #N/A is not one
        elif line.strip(",;"):
            delimiter = delimiter or next((mark for mark in ";\t," if mark in line), " ")
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            yield number, [cell.strip().lower() for cell in cells]


def _add_row(trace: Trace, row: dict[str, str]) -> None:
    if len(trace.queries) > len(trace.answers):
        raise ValueError("the row before has no answer, which only the last row may lack")
    trace.queries.append(_query(row.get("query", "")))
    if answer := row.get("answer"):
        if answer not in _ANSWERS:
            raise ValueError(f"answer={shown(answer)} must be 1 (root at or below the query) or 0")
        trace.answers.append(_ANSWERS[answer])


def read_trace(path: FilePath) -> Trace:
    if Path(path).stat().st_size > 2 * MAX_TRACE_BYTES:  # ours may run over their estimate
        raise ValueError(f"{path} is past the limit of {2 * MAX_TRACE_BYTES:,} bytes for a trace")
    trace, number = Trace(), 0
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        try:
            rows = _table(file, trace)
            number, columns = next(rows, (0, _COLUMNS))
            if set(_COLUMNS).isdisjoint(columns):
                rows, columns = chain([(number, columns)], rows), _COLUMNS
            elif any(columns.count(name) != 1 for name in _COLUMNS):
                raise ValueError(f"the columns {columns} must have one query and one answer")
            for number, cells in rows:  # noqa: B007, since an error names the line
                if any(cells[len(columns) :]):
                    raise ValueError(f"it has {len(cells)} cells for the columns {columns}")
                _add_row(trace, dict(zip(columns, cells, strict=False)))
        except (ValueError, csv.Error) as error:
            raise ValueError(
                f"{path}, line {number}: {error}. A trace is UTF-8 text with the header "
                "query,answer, and comments that start with #"
            ) from error
    if not trace.answers:
        raise ValueError(f"{path} has no rows of a query and its answer")
    return trace
