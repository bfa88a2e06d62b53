"""What every solver does around its oracle calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pbaexact._progress import progress_bar
from pbaexact._solvers.saving import Checkpoint
from pbaexact._storage.document import Document, FilePath


@contextmanager
def session(
    search: Callable[[], Any],
    snapshot: Callable[[], Document],
    checkpoint: FilePath | None,
    progress: bool,
    calls: tuple[int, int | None],
) -> Iterator[Callable[[], None] | None]:
    """Yields a function to call after each answer, or None if nothing needs to hear of them.

    `calls` are those already made and those expected in all. Any exception, Ctrl-C included, leaves
    with the answers so far as its attribute `search`, even when there is no checkpoint.
    """
    with (
        progress_bar(progress, calls[1], "calls") as advance,
        Checkpoint(checkpoint, snapshot) as keeper,
    ):

        def answered() -> None:
            keeper.changed()
            advance(1)

        advance(calls[0])
        try:
            yield answered if progress or checkpoint is not None else None
        except BaseException as error:
            vars(error)["search"] = search()
            raise
