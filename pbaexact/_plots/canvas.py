"""Access to matplotlib, which is optional."""

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from types import ModuleType

# Of matplotlib, which cannot be imported to name them: two- or three-dimensional axes.
Axes: TypeAlias = Any


def pyplot() -> "ModuleType":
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
    return pyplot().figure(figsize=(7.5, 4.8), layout="constrained").add_subplot(**options)
