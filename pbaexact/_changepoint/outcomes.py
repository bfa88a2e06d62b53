"""What one call can give: 0 or 1, a measurement, or SKIP."""

import math
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Final, TypeAlias

from pbaexact._numbers.parsing import read_answer
from pbaexact._numbers.wording import shown


class Skip(Enum):
    """The type of `SKIP`, the answer for a candidate that cannot be tested."""

    SKIP = "skip"

    def __repr__(self) -> str:
        return "SKIP"

    __str__ = __repr__


SKIP: Final = Skip.SKIP
Outcome: TypeAlias = float | Skip

_OR_SKIP = "For a candidate that cannot be tested, give SKIP"


def read_outcome(value: object) -> Outcome:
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
    if not math.isfinite(value):
        raise ValueError(
            f"{shown(value)} is not a finite measurement. For a run that was cut off, give the "
            f"time at which it was. {_OR_SKIP}"
        )
    return float(value)
