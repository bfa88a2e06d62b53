"""mpmath's global precision, raised while oracles run."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from pbaexact._numbers.backends import FLOAT, Backend

_lock = threading.Lock()
_wanted: list[int] = []  # the user's own setting, then one entry for each active run


def oracle_precision(backend: Backend, bits: int) -> AbstractContextManager[None]:
    """Lets an oracle that calls mpmath see `bits` of the backend's numbers, or all if fewer."""
    if backend == FLOAT:
        return nullcontext()
    return _mpmath_precision_at_least(int(min(bits, backend.exported_bits(bits) + 64)))


@contextmanager
def _mpmath_precision_at_least(bits: int) -> Iterator[None]:
    """Threads share the setting, so it is the highest that any of them needs."""
    from mpmath import mp

    with _lock:
        if not _wanted:
            _wanted.append(mp.prec)
        _wanted.append(bits)
        mp.prec = max(_wanted)
    try:
        yield
    finally:
        with _lock:
            del _wanted[_wanted.index(bits, 1)]
            mp.prec = max(_wanted)
            if len(_wanted) == 1:
                _wanted.clear()
