"""Trace files: a run's queries and answers as a table that any language can read and write."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from gmpy2 import mpz

from pbaexact._exact.engine import Engine, saved_noise
from pbaexact._numbers.parsing import read_count, read_exactly, to_fraction
from pbaexact._numbers.rational import Rational, scaled
from pbaexact._numbers.wording import shown
from pbaexact._state.document import FilePath

MAX_TRACE_BYTES = 1_000_000_000
# A query has so many digits past the posterior's width, so that rounding moves 1e-20 of the mass.
_SPARE_DIGITS = 20

_SETTING = re.compile(
    r'"?#\s*(lo|hi|noise|answers)\s*[=:]\s*(.*?)(?:\s*\((\d+) answers follow\))?[\s,;"]*',
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r'"?sep=(.)[\s,;"]*', re.IGNORECASE)
_HEXADECIMAL = re.compile(r"([+-]?)0x([\da-f]+)\.?([\da-f]*)p([+-]?\d{1,7})", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_ANSWER = re.compile(r"([01])(?:[.,]0*)?")
_ANSWER_WORDS = {"false": 0, "true": 1}
_COLUMNS = ["query", "answer"]


@dataclass
class Trace:
    # This has lo, hi and noise, where the file gives them. A pair of rates is a list.
    settings: dict[str, str | list[str]] = field(default_factory=dict)
    queries: list[Rational | float] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)
    promised: int | None = None  # The file says that it has so many answers.


def require_room(count: int, rate: float) -> None:
    """Refuse a trace of `count` answers that each resolve `rate` nats, if it would be too long."""
    mean_row = count * rate / math.log(10) / 2 + _SPARE_DIGITS + len("0.,1\r\n")
    size = count * mean_row
    if size > MAX_TRACE_BYTES:
        raise ValueError(
            f"a trace of {count:,} answers would take about {size:.1e} bytes, past the limit of "
            f"{MAX_TRACE_BYTES:,}; its size grows as the square of the answers, so ask for fewer"
        )


def write_trace(path: FilePath, run: Engine) -> None:
    """Write a run on [0, 1]. Programs skip exactly four lines, so the count shares the first."""
    engine = run.blank()
    noise = saved_noise(run.noise)
    with Path(path).open("w", encoding="ascii", newline="\n") as file:
        file.write(f"# lo = 0 ({len(run.answers)} answers follow)\n# hi = 1\n")
        file.write(f"# noise = {noise if isinstance(noise, str) else ' '.join(noise)}\n")
        file.write("query,answer\n")
        for answer in run.answers:
            places = _SPARE_DIGITS + max(0, math.ceil(engine.depth() * math.log10(2)))
            query = format(to_fraction(engine.ask()), f".{places}f").rstrip("0").rstrip(".")
            file.write(f"{query},{answer}\n")
            engine.tell(answer)


def _with_decimal_point(text: str) -> str:
    """Spreadsheets in many countries write 0,5 for a half."""
    if _THOUSANDS.fullmatch(text):
        raise ValueError(
            f"the comma in {text!r} may mark decimals or thousands; use a point or none"
        )
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def _noise_from_text(text: str) -> str | list[str]:
    """Return one noise, or the two rates of a pair such as "0.1,0.2" or "0.1 0.2"."""
    plain = _with_decimal_point(re.sub(r"\s*/\s*", "/", text.strip("() ")))
    rates = re.split(r",?\s+", plain) if " " in plain else plain.split(",")
    return plain if len(rates) == 1 else [_with_decimal_point(rate) for rate in rates]


def _query(text: str) -> Rational | float:
    if hexadecimal := _HEXADECIMAL.fullmatch(text):  # This is C's %a, which loses nothing.
        sign, whole, places, exponent = hexadecimal.groups()
        mantissa = mpz(sign.lstrip("+") + whole + places, 16)
        return scaled(mantissa, 2, int(exponent) - 4 * len(places))
    # Julia writes a fraction as 5//18.
    point = read_exactly(_with_decimal_point(text).replace("//", "/"), "query")
    return math.nan if point is None else point


def _answer(text: str) -> int:
    if number := _ANSWER.fullmatch(text):
        return int(number[1])
    if text not in _ANSWER_WORDS:
        raise ValueError(f"answer={shown(text)} must be 1 (root at or below the query) or 0")
    return _ANSWER_WORDS[text]


class _Reader:
    """Fills a trace from lines of text. `line_number` is that of the line being read."""

    def __init__(self) -> None:
        self.trace = Trace()
        self.line_number = 0
        self._delimiter: str | None = None
        self._in_table = False

    def read(self, lines: Iterable[str]) -> None:
        rows = self._rows(lines)
        columns = next(rows, _COLUMNS)
        if set(_COLUMNS).isdisjoint(columns):  # There is no header.
            rows, columns = chain([columns], rows), _COLUMNS
        elif any(columns.count(name) != 1 for name in _COLUMNS):
            raise ValueError(f"the columns {columns} must have one query and one answer")
        for cells in rows:
            if any(cells[len(columns) :]):
                raise ValueError(
                    f"it has {len(cells)} cells for the columns {columns}; "
                    "with decimal commas, separate the cells by semicolons"
                )
            self._add_row(dict(zip(columns, cells, strict=False)))

    def _rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Yield the cells of each line of the table, and take in the settings on the way."""
        for raw_line in lines:
            self.line_number += 1
            line = raw_line.strip()
            if separator := _SEPARATOR.fullmatch(raw_line):  # This is a spreadsheet's hint.
                self._delimiter = separator[1]
            elif setting := _SETTING.fullmatch(line):
                self._add_setting(setting[1].lower(), setting[2], setting[3])
            elif not self._is_comment(line) and line.strip(',;" \t'):
                self._in_table = True
                if self._delimiter is None:
                    self._delimiter = next((mark for mark in ";\t|," if mark in line), " ")
                # A leading tab stands for an empty cell, so that line is not stripped.
                text = raw_line if self._delimiter == "\t" else line
                cells = next(csv.reader([text], delimiter=self._delimiter, skipinitialspace=True))
                yield [cell.strip().lower() for cell in cells]

    def _is_comment(self, line: str) -> bool:
        # Within the table, a cell such as #N/A is no comment.
        text = line.removeprefix('"')
        return text.startswith("#") and (not self._in_table or text[1:2] in " #")

    def _add_setting(self, name: str, text: str, promised: str | None) -> None:
        if promised:
            self.trace.promised = read_count(promised, "answers")
        if name == "answers":
            self.trace.promised = read_count(text, "answers")
        elif name == "noise":
            self.trace.settings[name] = _noise_from_text(text)
        else:
            self.trace.settings[name] = _with_decimal_point(text)

    def _add_row(self, row: dict[str, str]) -> None:
        trace = self.trace
        if len(trace.queries) > len(trace.answers):
            raise ValueError("the row before has no answer, which only the last row may lack")
        trace.queries.append(_query(row.get("query", "")))
        if answer := row.get("answer"):
            trace.answers.append(_answer(answer))


def _encoding(file: io.BufferedReader) -> str:
    """Excel's "Unicode text" and the > of Windows PowerShell write UTF-16, with its mark."""
    is_marked = file.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_marked else "utf-8-sig"


def read_trace(path: FilePath) -> Trace:
    if Path(path).stat().st_size > 2 * MAX_TRACE_BYTES:  # Ours may run over their estimate.
        raise ValueError(f"{path} is past the limit of {2 * MAX_TRACE_BYTES:,} bytes for a trace")
    reader = _Reader()
    with (
        Path(path).open("rb") as raw,
        io.TextIOWrapper(raw, _encoding(raw), errors="replace") as file,
    ):
        try:
            reader.read(file)
        except (ValueError, csv.Error) as error:
            raise ValueError(
                f"{path}, line {reader.line_number}: {error}. A trace is UTF-8 text with the "
                "header query,answer, and comments that start with #"
            ) from error
    trace = reader.trace
    if not trace.answers:
        raise ValueError(f"{path} has no rows of a query and its answer")
    if trace.promised not in (None, len(trace.answers)):
        raise ValueError(
            f"{path} says that it has {trace.promised:,} answers, "
            f"but it has {len(trace.answers):,}. If you changed its length on purpose, "
            "correct that number at its top"
        )
    return trace
