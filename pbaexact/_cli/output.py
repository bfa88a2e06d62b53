"""What the commands print. Results go to standard output, and all else to standard error."""

import json
import math
import sys
from enum import IntEnum
from typing import Any

from pbaexact._numbers.decimals import to_significant
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.printing import floored
from pbaexact._numbers.reading import read_number


class Exit(IntEnum):
    SUCCESS = 0
    NO_SUCCESS = 1
    BAD_INPUT = 2
    STOPPED = 3
    INTERRUPTED = 130


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _plain(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def decimal(x: Any, significant: int = 17) -> str:
    """With no exponent, which many programs cannot read. A float keeps its shortest digits."""
    if isinstance(x, int):
        return str(x)
    return _plain(format(to_significant(*read_number(x, "x").terms[:2], significant), "f"))


def estimate_fields(x: Any, interval: tuple[Any, Any]) -> dict[str, Any]:
    """Long numbers become decimals a little finer than the interval, which is rounded outward."""
    if isinstance(x, int | float):
        return {"x": x, "interval": list(interval)}
    middle, low, high = (read_number(value, "x") for value in (x, *interval))
    places = 4 - math.floor(max(log_abs(high - low), -1e7) / math.log(10)) if high > low else 17
    numbers = middle, floored(low, places), -floored(-high, places)
    texts = [_plain(format(number, f".{max(0, places)}f")) for number in numbers]
    return {"x": texts[0], "interval": texts[1:]}


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _for_json(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_for_json, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def for_people(value: Any) -> str:
    if isinstance(value, list):
        if value and isinstance(value[0], dict):
            return ", ".join(f"{one['candidate']} ({one['probability']:.1%})" for one in value)
        return " to ".join(map(str, value))
    return str(value)


def show(fields: Any, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_for_json(fields)))
        return
    width = max(map(len, fields)) + 2
    for name, value in fields.items():
        print(f"{name.replace('_', ' '):<{width}}{for_people(value)}")
