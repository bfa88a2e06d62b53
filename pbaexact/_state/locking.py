"""Keeps two runs or commands from writing one state file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pbaexact._state.document import FilePath


def lock_path(state: Path) -> Path:
    return state.with_name(f".{state.name}.lock")


@contextmanager
def locked(
    path: FilePath, patience: float = 0, waiting: Callable[[], object] | None = None
) -> Iterator[None]:
    """Waits up to `patience` seconds for another holder, after calling `waiting`."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: the folder {target.parent} does not exist")
    # Any account that may write the state must be able to open its lock.
    lock = FileLock(lock_path(target), mode=0o666)
    for timeout in (0, patience):
        try:
            held = lock.acquire(timeout=timeout)
            break
        except Timeout:
            if waiting and timeout < patience:
                waiting()
    else:
        raise OSError(f"{path} is in use by another pbaexact run or command; nothing was changed")
    with held:
        yield
