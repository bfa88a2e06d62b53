"""Pictures of a decision boundary."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pbaexact._numbers.arrays import Floats
from pbaexact._plots.canvas import Axes, axes

# This takes base points, one in each row, to the boundary's heights over them.
Heights: TypeAlias = Callable[[Floats], ArrayLike]

_MOST_DOTS = 200  # More would hide the boundary.


def draw_boundary(
    heights: Heights,
    sides: Floats,
    bases: Floats,
    found: Floats,
    ax: Axes | None,
    increasing: bool = True,
) -> Axes:
    """Draw `heights` over the box with these `sides`, and the points `found` over `bases`."""
    if len(sides) == 2:
        ax = _draw_curve(heights, sides, ax, increasing)
        if len(found) <= _MOST_DOTS:
            ax.plot(bases[:, 0], found, "k.", markersize=3, label="searched lines", clip_on=False)
        ax.legend()
        return ax
    ax = _draw_surface(heights, sides, ax)
    if len(found) <= _MOST_DOTS:
        ax.plot(bases[:, 0], bases[:, 1], found, "k.", markersize=3, zorder=3)
    return ax


def _draw_curve(heights: Heights, sides: Floats, ax: Axes | None, increasing: bool) -> Axes:
    ax = axes(ax)
    floor, ceiling = sides[1]
    x = np.linspace(sides[0, 0], sides[0, 1], 1000)
    curve = heights(x[:, None])
    true_end = ceiling if increasing else floor
    ax.fill_between(x, np.clip(curve, floor, ceiling), true_end, alpha=0.15, label="oracle is true")
    ax.plot(x, curve, label="fitted boundary")
    ax.set(xlim=sides[0], ylim=sides[1], xlabel="$x_1$", ylabel="$x_2$")
    return ax


def _draw_surface(heights: Heights, sides: Floats, ax: Axes | None) -> Axes:
    ax = axes(ax, projection="3d", computed_zorder=False)
    floor, ceiling = sides[2]
    x, y = np.meshgrid(*(np.linspace(lo, hi, 60) for lo, hi in sides[:2]))
    z = np.reshape(heights(np.column_stack([x.ravel(), y.ravel()])), x.shape)
    inside = np.where((floor <= z) & (z <= ceiling), z, np.nan)
    # matplotlib has no type stubs for its three-dimensional axes.
    ax.plot_surface(x, y, inside, cmap="viridis")  # type: ignore[attr-defined]
    ax.set(zlim=sides[2], xlabel="$x_1$", ylabel="$x_2$", zlabel="$x_3$")
    return ax
