"""Takes an oracle to a worker, which keeps one copy of it with random generators of its own."""

import io
import os
import pickle
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import cloudpickle

from pbaexact._engine.reseeding import reseed_reachable

OutputT = TypeVar("OutputT")

_MOST_COPIES = 8  # that a long-lived worker keeps, one for each recent run


class _Held(NamedTuple):
    process: int
    oracle: Callable[..., object]


_originals: dict[str, _Held] = {}
_copies: OrderedDict[str, _Held] = OrderedDict()
_unpacking = threading.Lock()


def _mpf(parts: tuple[object, ...]) -> object:
    from mpmath import mp

    return mp.make_mpf(parts)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> object:
        # mpmath 1.4 would round it to the worker's precision.
        if type(value).__name__ == "mpf" and hasattr(value, "_mpf_"):
            return _mpf, (value._mpf_,)
        return super().reducer_override(value)


def _packed(value: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


class Courier:
    """Threads call the oracle itself. Only an executor that pickles its tasks makes copies."""

    def __init__(self, oracle: Callable[..., object], *, inherited: bool) -> None:
        self._oracle, self._token = oracle, uuid.uuid4().hex
        self._payload = b"" if inherited else None
        _originals[self._token] = _Held(os.getpid(), oracle)

    def close(self) -> None:
        del _originals[self._token]

    def carrying(
        self, job: Callable[..., OutputT], arguments: tuple[object, ...]
    ) -> Callable[[], OutputT]:
        return _Errand(partial(job, self._oracle, *arguments), partial(self._sent, job, arguments))

    def _sent(
        self, job: Callable[..., object], arguments: tuple[object, ...]
    ) -> tuple[object, ...]:
        if self._payload is None:
            self._payload = _packed(self._oracle)
        return partial, (_run_abroad, self._token, self._payload, _packed((job, arguments)))


class _Errand:
    def __init__(self, run: Callable[[], object], reduce: Callable[[], tuple[object, ...]]) -> None:
        self._run, self._reduce = run, reduce

    def __call__(self):  # type: ignore[no-untyped-def]
        return self._run()

    def __reduce__(self) -> tuple[object, ...]:
        return self._reduce()


def _run_abroad(token: str, payload: bytes, task: bytes) -> object:
    with _unpacking:
        held = _copies.get(token) or _originals.get(token)
        if held is None or held.process != os.getpid():
            oracle = held.oracle if held else pickle.loads(payload)
            reseed_reachable(oracle)
            held = _copies[token] = _Held(os.getpid(), oracle)
            if len(_copies) > _MOST_COPIES:
                _copies.popitem(last=False)
    job, arguments = pickle.loads(task)
    try:
        return job(held.oracle, *arguments)
    except Exception as error:
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:  # it would break the whole pool on its way back
            raise RuntimeError(f"the oracle raised {error!r}") from error
        raise
