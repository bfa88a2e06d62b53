"""Opens a state file of any kind."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pbaexact._state.document import FilePath, blamed_on, read_document

if TYPE_CHECKING:
    from pbaexact._engine.solver import Solver
    from pbaexact._exact.search import Search

# By kind. They are named, not imported, so that opening one does not load all the others.
_CLASSES = {
    "search": "_exact.search.Search",
    "bisect": "_bisect.Bisection",
    "integers": "_changepoint.IntegerSearch",
    "graph": "_changepoint.GraphSearch",
    "find_root": "_roots.RootSearch",
    "fit_boundary": "_boundaries.BoundarySearch",
    "fit_hyperplane": "_boundaries.HyperplaneSearch",
}


def load(path: FilePath) -> "Search | Solver[Any, Any, Any]":
    """Open a state file of any kind and any released version. Nothing in it is executed.

    Parameters
    ----------
    path
        A file written by `save`, by `checkpoint=` or by the `pbaexact` command.

    Returns
    -------
    The search, as its own class, with every answer.

    Raises
    ------
    ValueError
        If the file is damaged, or is from a later release.

    Examples
    --------
    >>> import pathlib, tempfile, pbaexact as pba
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "run.json")
    ...     _ = pba.bisect_integers(lambda k: k >= 37, 0, 99, checkpoint=path)
    ...     pba.load(path).result().x
    37
    """
    document = read_document(path, *_CLASSES)
    module, _, name = _CLASSES[document["kind"]].rpartition(".")
    kind = getattr(import_module(f"pbaexact.{module}"), name)
    build = kind.from_document if document["kind"] == "search" else kind.from_decoded
    with blamed_on(path):
        search: Search | Solver[Any, Any, Any] = build(document)
    return search
