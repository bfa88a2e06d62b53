"""Pictures of a decision boundary."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from pbaexact._numbers.arrays import Floats
from pbaexact._plots.canvas import axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOTS = 200  # More would hide the boundary.


def draw_boundary(
    heights: Callable[[Floats], ArrayLike],
    sides: Floats,
    bases: Floats,
    found: Floats,
    given: "Axes | None",
    increasing: bool = True,
) -> "Axes":
    """Draw `heights` over the box with these `sides`, and the points `found` over `bases`."""
    floor, ceiling = sides[-1]
    if len(sides) == 2:
        ax: Axes = axes(given)
        x = np.linspace(sides[0, 0], sides[0, 1], 1000)
        curve = heights(x[:, None])
        true_end = ceiling if increasing else floor
        ax.fill_between(
            x, np.clip(curve, floor, ceiling), true_end, alpha=0.15, label="oracle is true"
        )
        ax.plot(x, curve, label="fitted boundary")
        if len(found) <= _MOST_DOTS:
            ax.plot(bases[:, 0], found, "k.", markersize=3, label="searched lines", clip_on=False)
        ax.set(xlim=sides[0], ylim=sides[1], xlabel="$x_1$", ylabel="$x_2$")
        ax.legend()
        return ax
    space = axes(given, projection="3d", computed_zorder=False)
    x, y = np.meshgrid(*(np.linspace(lo, hi, 60) for lo, hi in sides[:2]))
    z = np.reshape(heights(np.column_stack([x.ravel(), y.ravel()])), x.shape)
    space.plot_surface(x, y, np.where((floor <= z) & (z <= ceiling), z, np.nan), cmap="viridis")
    if len(found) <= _MOST_DOTS:
        space.scatter(*bases.T, found, color="black", s=4)
    space.set(zlim=sides[2], xlabel="$x_1$", ylabel="$x_2$", zlabel="$x_3$")
    return cast("Axes", space)
