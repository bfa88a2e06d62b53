"""Sends an oracle to workers. Each process keeps one copy, with random generators of its own."""

import io
import os
import pickle
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import cloudpickle

from pbaexact._engine.reseeding import reseed_reachable

OutputT = TypeVar("OutputT")

# A long-lived worker keeps the oracles of this many recent runs, which may be going on at once.
_MOST_COPIES = 8


class _Held(NamedTuple):
    """An oracle, and the id of the one process that may draw from its generators."""

    process: int
    oracle: Callable[..., object]


# Both are by the key of the run. A forked process inherits its parent's originals.
_originals: dict[str, _Held] = {}
_copies: OrderedDict[str, _Held] = OrderedDict()
_copying = threading.Lock()


def _make_mpf(parts: tuple[object, ...]) -> object:
    from mpmath import mp

    return mp.make_mpf(parts)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> object:
        # mpmath 1.4 would round an mpf to the worker's precision.
        if type(value).__name__ == "mpf" and hasattr(value, "_mpf_"):
            return _make_mpf, (value._mpf_,)
        return super().reducer_override(value)


def _pickled(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


class Sender:
    """Holds one run's oracle. If it is `inherited`, the workers were forked and have it already."""

    def __init__(self, oracle: Callable[..., object], *, inherited: bool) -> None:
        self.oracle = oracle
        self.key = uuid.uuid4().hex
        self._pickled_oracle = b"" if inherited else None
        _originals[self.key] = _Held(os.getpid(), oracle)

    def pickled_oracle(self) -> bytes:
        if self._pickled_oracle is None:
            self._pickled_oracle = _pickled(self.oracle)
        return self._pickled_oracle

    def close(self) -> None:
        del _originals[self.key]


class Task(Generic[OutputT]):
    """One call of `job(oracle, *arguments)`, for any executor.

    A thread calls the oracle itself. Only an executor that pickles its tasks makes copies.
    """

    def __init__(
        self, sender: Sender, job: Callable[..., OutputT], arguments: tuple[object, ...]
    ) -> None:
        self._sender = sender
        self._job = job
        self._arguments = arguments
        # Dask runs tasks with equal pickles only once, and one answer would then count many times.
        self._identity = uuid.uuid4().hex

    def __call__(self) -> OutputT:
        return self._job(self._sender.oracle, *self._arguments)

    def __reduce__(self) -> tuple[object, ...]:
        work = _pickled((self._job, self._arguments))
        return _SentTask, (self._identity, self._sender.key, self._sender.pickled_oracle(), work)


@dataclass(frozen=True)
class _SentTask:
    """A `Task` as it arrives in a worker."""

    identity: str
    key: str
    pickled_oracle: bytes
    work: bytes

    def __call__(self) -> object:
        oracle = self._own_oracle()
        job, arguments = pickle.loads(self.work)
        try:
            return job(oracle, *arguments)
        except Exception as error:
            try:
                pickle.loads(pickle.dumps(error))
            except Exception:
                # An exception that cannot travel would break the whole pool on its way back.
                raise RuntimeError(f"the oracle raised {error!r}") from error
            raise

    def _own_oracle(self) -> Callable[..., object]:
        """Return this process's oracle. One that was inherited or sent is reseeded first."""
        with _copying:
            held = _copies.get(self.key) or _originals.get(self.key)
            if held is not None and held.process == os.getpid():
                return held.oracle
            oracle: Callable[..., object] = (
                held.oracle if held else pickle.loads(self.pickled_oracle)
            )
            reseed_reachable(oracle)
            _copies[self.key] = _Held(os.getpid(), oracle)
            if len(_copies) > _MOST_COPIES:
                _copies.popitem(last=False)
            return oracle
