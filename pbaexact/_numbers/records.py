"""A base for frozen results that hold long numbers."""

import dataclasses
from enum import Enum
from fractions import Fraction
from typing import NamedTuple

from pbaexact._numbers.formatting import brief


class _PackedMpf(NamedTuple):
    parts: tuple[int, int, int, int]


def _packed(value: object) -> object:
    if type(value) is tuple:
        return tuple(map(_packed, value))
    return _PackedMpf(value._mpf_) if hasattr(value, "_mpf_") else value


def _unpacked(value: object) -> object:
    if isinstance(value, _PackedMpf):
        from mpmath import mp

        return mp.make_mpf(value.parts)
    return tuple(map(_unpacked, value)) if type(value) is tuple else value


def _described(value: object) -> str:
    if type(value) is tuple:
        items = [_described(item) for item in value[:6]] + ["..."] * (len(value) > 6)
        return f"({', '.join(items)}{',' * (len(items) == 1)})"
    if isinstance(value, Fraction) or hasattr(value, "_mpf_"):
        return brief(value)
    return repr(value.value if isinstance(value, Enum) else value)


class Record:
    """Gives a `dataclass(frozen=True, repr=False)` a short repr and lossless copies.

    mpmath 1.4 rounds an `mpf` that is pickled or copied, so those travel as integers.
    """

    def __repr__(self) -> str:
        fields = [f for f in dataclasses.fields(self) if f.repr]  # type: ignore[arg-type]
        shown = ", ".join(f"{f.name}={_described(getattr(self, f.name))}" for f in fields)
        return f"{type(self).__name__}({shown})"

    def __getstate__(self) -> dict[str, object]:
        return {name: _packed(value) for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({name: _unpacked(value) for name, value in state.items()})
