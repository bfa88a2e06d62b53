"""Access to matplotlib, which is optional."""

from typing import Any


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError(
            "plots need matplotlib, the 'plot' extra of pbaexact: pip install matplotlib"
        ) from error
    return matplotlib.pyplot


def axes(ax: Any = None, **options: Any) -> Any:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    return pyplot().figure(figsize=(7.5, 4.8), layout="constrained").add_subplot(**options)
