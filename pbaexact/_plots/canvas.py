"""Access to matplotlib, which is optional."""

from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    # Annotations name this class, and must not need matplotlib.
    Axes = object


def pyplot() -> ModuleType:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError(
            "plots need matplotlib, the 'plot' extra of pbaexact: pip install matplotlib"
        ) from error
    return matplotlib.pyplot


def axes(ax: Axes | None = None, **options: object) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    figure = pyplot().figure(figsize=(7.5, 4.8), layout="constrained")
    new: Axes = figure.add_subplot(**options)
    return new
