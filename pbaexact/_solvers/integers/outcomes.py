"""What one call can give: 0, 1 or SKIP."""

from enum import Enum
from typing import Any, Final, TypeAlias

from pbaexact._numbers.reading import read_answer


class Skip(Enum):
    """The type of `SKIP`, the answer for a candidate that cannot be tested."""

    SKIP = "skip"

    def __repr__(self) -> str:
        return "SKIP"

    __str__ = __repr__


SKIP: Final = Skip.SKIP
Outcome: TypeAlias = int | Skip


def read_outcome(value: Any) -> Outcome:
    if isinstance(value, Skip):
        return value
    try:
        return read_answer(value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{error}. For a candidate that cannot be tested, give SKIP") from None
