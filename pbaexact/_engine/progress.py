"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pbaexact._numbers.parsing import read_flag


@contextmanager
def progress_bar(wanted: bool, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield `advance(count)`, which moves a bar on standard error if one is wanted."""
    if not read_flag(wanted, "progress"):
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=f" {unit}", unit_scale=(total or 0) > 9999, leave=False) as bar:
        yield bar.update
