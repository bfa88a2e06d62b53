"""A base for frozen results that hold long numbers."""

import dataclasses
from enum import Enum
from fractions import Fraction

from pbaexact._numbers import interop
from pbaexact._numbers.formatting import brief

_ITEMS_SHOWN = 6


def _described(value: object) -> str:
    if type(value) is tuple:
        items = [_described(item) for item in value[:_ITEMS_SHOWN]]
        if len(value) > _ITEMS_SHOWN:
            items.append("...")
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
    if isinstance(value, Fraction) or hasattr(value, "_mpf_"):
        return brief(value)
    return repr(value.value if isinstance(value, Enum) else value)


class Record:
    """Gives a `dataclass(frozen=True, repr=False)` a short repr and lossless copies."""

    def __repr__(self) -> str:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        names = [field.name for field in fields if field.repr]
        shown = ", ".join(f"{name}={_described(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({shown})"

    def __getstate__(self) -> dict[str, object]:
        return {name: interop.packed_mpfs(value) for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({name: interop.unpacked_mpfs(value) for name, value in state.items()})
