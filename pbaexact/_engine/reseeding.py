"""Gives a process's copy of an oracle random generators of its own.

A copy would repeat its original's draws, and answers that repeat void every guarantee. So this
walks through every object that the oracle can reach, and reseeds each generator that it finds.
"""

import gc
import random
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

# These are too large to walk through, so only what an oracle names in them is looked at.
# Our own code is among them, since it leads to `sys.modules`, and so to everything.
_LARGE_LIBRARIES = {
    *sys.stdlib_module_names,
    "numpy",
    "scipy",
    "mpmath",
    "gmpy2",
    "sympy",
    "pbaexact",
}
# The garbage collector tracks every other object that can lead to a generator.
_UNTRACKED_CONTAINERS = np.ndarray, dict, tuple


def reseed_reachable(oracle: object) -> None:
    """Reseed from fresh entropy, since a seed of the parent's would repeat in a resumed run."""
    random.seed()
    np.random.seed()
    # This holds each object as well as its id, so that no id is used again during the walk.
    seen = {id(oracle): oracle}
    waiting = [oracle]
    while waiting:
        value = waiting.pop()
        _reseed(value)
        for referent in _referents(value):
            may_hold_one = gc.is_tracked(referent) or type(referent) in _UNTRACKED_CONTAINERS
            if may_hold_one and id(referent) not in seen:
                seen[id(referent)] = referent
                waiting.append(referent)


def _reseed(value: Any) -> None:
    """Reseed the value in place if it is a generator. A NumPy `Generator` holds a bit generator."""
    # Asking `isinstance` would make a lazy object load what it stands for.
    kind = type(value)
    if issubclass(kind, random.Random):
        value.seed()
    elif issubclass(kind, np.random.BitGenerator):
        fresh = kind()
        value.__setstate__(fresh.__getstate__())
    elif issubclass(kind, np.random.RandomState):
        # It draws normal numbers in pairs, and keeps the second outside its bit generator.
        value.set_state({**value.get_state(legacy=False), "has_gauss": 0})
    elif kind is np.random.SeedSequence:
        # It stays the seed that it is, but spawns other children.
        value.__init__(**{**value.state, "n_children_spawned": random.getrandbits(31)})


def _referents(value: Any) -> list[object]:
    """Return the objects that the walk goes on to from this one."""
    kind = type(value)
    if kind is FunctionType:
        return _function_referents(value)
    if issubclass(kind, ModuleType):
        namespace = vars(value)
        return [] if _in_large_library(namespace.get("__name__")) else list(namespace.values())
    if kind is np.ndarray:
        return list(value.flat) if value.dtype == object else []
    if kind is ContextVar:
        return [value.get(None)]
    if kind is FrameType or (issubclass(kind, type) and _in_large_library(value.__module__)):
        return []
    return gc.get_referents(value)


def _function_referents(function: FunctionType) -> list[object]:
    """Return what a function holds, and the globals that its code names."""
    referents: list[object] = [
        function.__closure__,
        function.__defaults__,
        function.__kwdefaults__,
        function.__dict__,
    ]
    if _in_large_library(function.__module__):
        return referents
    names = set(_names_in(function.__code__))
    # A name may also be that of a module which the function imports as it runs.
    referents += _look_up(names, [function.__globals__, sys.modules])
    if "globals" in names:
        # The function may then look up any global by its text.
        referents.append(function.__globals__)
    return referents


def _look_up(names: set[str], namespaces: list[dict[str, Any]]) -> list[object]:
    """Return what these names stand for in these namespaces, and in modules that they lead to."""
    found: dict[int, object] = {}
    while namespaces:
        namespace = namespaces.pop()
        for name in names & namespace.keys():
            value = namespace[name]
            if id(value) not in found and issubclass(type(value), ModuleType):
                namespaces.append(vars(value))
            found[id(value)] = value
    return list(found.values())


def _in_large_library(module_name: object) -> bool:
    return str(module_name).partition(".")[0] in _LARGE_LIBRARIES


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the globals and attributes that the code names, or that a function inside it does."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
