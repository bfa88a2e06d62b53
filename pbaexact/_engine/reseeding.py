"""Gives a process's copy of an oracle random generators of its own.

A copy would repeat its original's draws, and answers that repeat void every guarantee.
"""

import gc
import random
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

# These are too large to search, so only what an oracle names in them is looked at.
_KNOWN = sys.stdlib_module_names | {"numpy", "scipy", "mpmath", "gmpy2", "sympy"}
# The garbage collector may leave these untracked, whatever they hold.
_HOLDERS = np.ndarray, dict, tuple


def reseed_reachable(oracle: object) -> None:
    """Reseed from fresh entropy, since a seed of the parent's would repeat in a resumed run."""
    random.seed()
    np.random.seed()
    seen, waiting = {id(oracle): oracle}, [oracle]
    while waiting:
        _reseed(value := waiting.pop())
        for other in _referents(value):
            if id(other) not in seen and (gc.is_tracked(other) or type(other) in _HOLDERS):
                seen[id(other)] = other
                waiting.append(other)


def _reseed(value: Any) -> None:
    # Asking `isinstance` would make a lazy object load what it stands for.
    kind = type(value)
    if issubclass(kind, random.Random):
        value.seed()
    elif issubclass(kind, np.random.BitGenerator):
        value.__setstate__(kind().__getstate__())
    elif issubclass(kind, np.random.RandomState):
        # It draws normal numbers in pairs, and keeps the second outside its bit generator.
        value.set_state({**value.get_state(legacy=False), "has_gauss": 0})
    elif kind is np.random.SeedSequence:
        # It stays the seed that it is, but spawns other children.
        value.__init__(**{**value.state, "n_children_spawned": random.getrandbits(31)})


def _referents(value: Any) -> list[object]:
    kind = type(value)
    if kind is FunctionType:
        own = [value.__closure__, value.__defaults__, value.__kwdefaults__, value.__dict__]
        if _is_known(value.__module__):
            return own
        names, space = set(_names(value.__code__)), value.__globals__
        # It may also import a module as it runs, or look a name up by its text.
        return own + _named(names, [space, sys.modules]) + [space] * ("globals" in names)
    if issubclass(kind, ModuleType):
        return [] if _is_known(vars(value).get("__name__")) else list(vars(value).values())
    if kind is np.ndarray:
        return list(value.flat) if value.dtype == object else []
    if kind is ContextVar:
        return [value.get(None)]
    if kind is FrameType or (issubclass(kind, type) and _is_known(value.__module__)):
        return []
    return gc.get_referents(value)


def _named(names: set[str], spaces: list[dict[str, Any]]) -> list[object]:
    """Return what these names stand for in these namespaces, and in modules that they lead to."""
    found: dict[int, object] = {}
    while spaces:
        space = spaces.pop()
        for value in (space[name] for name in names & space.keys()):
            if id(value) not in found and issubclass(type(value), ModuleType):
                spaces.append(vars(value))
            found[id(value)] = value
    return list(found.values())


def _is_known(module: object) -> bool:
    return str(module).partition(".")[0] in _KNOWN


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
