"""Gives a process's copy of an oracle random generators of its own.

A copy would repeat its original's draws, and answers that repeat void every guarantee.
"""

import gc
import random
import sys
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, ModuleType

import numpy as np

# These hold no generator but the two global ones, and are too large to search.
_KNOWN = sys.stdlib_module_names | {"numpy", "scipy", "mpmath", "gmpy2", "sympy"}


def reseed_reachable(oracle: object) -> None:
    """From fresh entropy, since a seed of the parent's would repeat when a run is resumed."""
    random.seed()
    np.random.seed()
    seen, waiting = {id(oracle): oracle}, [oracle]
    while waiting:
        value = waiting.pop()
        if isinstance(value, random.Random):
            value.seed()
        elif isinstance(value, np.random.BitGenerator):
            value.__setstate__(type(value)().__getstate__())  # type: ignore[attr-defined]
        for other in _referents(value):
            if id(other) not in seen and gc.is_tracked(other):
                seen[id(other)] = other
                waiting.append(other)


def _referents(value: object) -> list[object]:
    kind = type(value)
    if kind is FunctionType:
        assert isinstance(value, FunctionType)
        own: list[object] = [
            value.__closure__,
            value.__defaults__,
            value.__kwdefaults__,
            value.__dict__,
        ]
        if _is_known(value.__module__):
            return own
        names = set(_names(value.__code__))
        # A function may also import its module as it runs.
        return own + [
            space[name]
            for space in (value.__globals__, sys.modules)
            for name in names & space.keys()
        ]
    if issubclass(kind, ModuleType):
        space = vars(value)
        return [] if _is_known(space.get("__name__")) else list(space.values())
    if issubclass(kind, FrameType) or (isinstance(value, type) and _is_known(value.__module__)):
        return []
    return gc.get_referents(value)


def _is_known(module: object) -> bool:
    return str(module).partition(".")[0] in _KNOWN


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
