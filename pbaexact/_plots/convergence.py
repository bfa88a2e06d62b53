"""Pictures of errors and densities. Their axes carry logarithms, so that nothing underflows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._plots.canvas import Axes, axes, pyplot

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Series: TypeAlias = NDArray[np.number]

_MOST_DOTS = 300  # So many dots can be told apart at full size.


def _label_as_powers(axis: "Axis") -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10], integer=True))
    axis.set_major_formatter(lambda exponent, _: f"$10^{{{exponent + 0:g}}}$")


def _error_axes(ax: Axes | None) -> Axes:
    ax = axes(ax)
    ax.set(xlabel="answers", ylabel="|estimate − root|")
    ax.grid(alpha=0.25)
    _label_as_powers(ax.yaxis)
    return ax


def _funnel(axis: "Axis", signs: Series, sizes: Series) -> Series:
    """Place ±10^size on an axis whose middle is the smallest of them, and label it."""
    from matplotlib.ticker import MaxNLocator

    finite = sizes[np.isfinite(sizes)]
    least, most = (np.floor(finite.min()), np.ceil(finite.max())) if len(finite) else (-1, 0)
    least -= 1
    exponents = np.array(MaxNLocator(3, integer=True).tick_values(least, most))
    exponents = exponents[(exponents > least + (most - least) / 7) & (exponents <= most)]
    ticks = [(0, "0")] + [
        (side * (e - least), f"${mark}10^{{{e + 0:g}}}$")
        for e in exponents
        for side, mark in ((-1, "-"), (1, "+"))
    ]
    axis.set_ticks(*zip(*ticks, strict=True))
    return np.asarray(signs * np.maximum(sizes - least, 0))


def draw_errors(
    steps: Series,
    mean: Series,
    median: Series,
    band: tuple[Series, Series],
    ax: Axes | None,
    **style: object,
) -> Axes:
    ax = _error_axes(ax)
    (line,) = ax.plot(steps, mean, **style)  # type: ignore[arg-type]
    ax.plot(steps, median, color=line.get_color(), linestyle=":", linewidth=1)
    ax.fill_between(steps, *band, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.legend(title="mean; median dotted; 10–90% shaded", fontsize="small", title_fontsize="small")
    return ax


def draw_figure(
    panels: Sequence[Sequence[Callable[..., Axes]]], kinds: int, title: str
) -> "Figure":
    """Each panel draws the same curves, in groups of `kinds`. All but the last are close-ups."""
    figure: Figure = pyplot().figure(figsize=(3 + 4.5 * len(panels), 4.6), layout="constrained")
    for ax, curves in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for index, draw in enumerate(curves):
            group, kind = divmod(index, kinds)
            if len(curves) == kinds:
                draw(ax)
            else:
                draw(ax, color=f"C{group}", linestyle=("-", "--", "-.")[(kinds - 1 - kind) % 3])
        if curves is not panels[-1]:
            ax.get_legend().remove()
            ax.set(ylim=(max(-32, ax.get_ylim()[0]), 1), title="The first answers")
    ax.set_title(title)
    return figure


def draw_mean_error(
    steps: Series,
    typical: Series,
    proved: Series | None,
    means: tuple[Series, Series],
    noise: float,
    ax: Axes | None,
) -> Axes:
    ax = _error_axes(ax)
    if proved is not None:
        ax.plot(steps, proved, "--", label="proved bound on the mean")
    ax.plot(*means, "o-", markersize=3, label="mean, by importance sampling")
    ax.plot(steps, typical, label="typical run (median)")
    ax.set_title(f"The mean error and the typical error at noise {noise:g}")
    ax.legend()
    return ax


def draw_comparison(
    errors: Series, widths: Series, tol: float, diverged_at: int | None, ax: Axes | None
) -> Axes:
    ax = _error_axes(ax)
    ax.plot(errors, ".", markersize=4 if len(errors) < _MOST_DOTS else 1.5, label="error")
    ax.plot(widths, color="gray", linewidth=1, label="the posterior's width")
    if tol:
        ax.plot(widths + np.log10(tol), ":", color="gray", label=f"{tol:g} of the width")
    title = "No query leaves the exact algorithm"
    if diverged_at is not None:
        ax.axvline(diverged_at, color="C3", linewidth=1)
        title = f"Query {diverged_at:,} is the first to leave the exact algorithm"
    ax.set(ylabel="|query − exact query|", title=title)
    ax.legend()
    return ax


def draw_queries(steps: Series, signs: Series, sizes: Series, name: str, ax: Axes | None) -> Axes:
    ax = axes(ax)
    ax.axhline(0, color="black", linewidth=0.8)
    heights = _funnel(ax.yaxis, signs, sizes)
    ax.plot(steps, heights, color="C0", linewidth=0.6, alpha=0.5)
    ax.plot(steps, heights, ".", color="C0", markersize=4 if len(steps) < _MOST_DOTS else 1.5)
    ax.set(xlabel="answers", ylabel=name, title="Queries close in on the root from both sides")
    return ax


def draw_posterior(
    start: tuple[int, float],
    pieces: Sequence[tuple[tuple[int, float], float]],
    count: int,
    ax: Axes | None,
) -> Axes:
    """An offset from the median is (sign, log10 size). A piece is (right end, log10 density)."""
    ax = axes(ax)
    signs, sizes = np.array([start, *(end for end, _ in pieces)]).T
    heights = np.array([density for _, density in pieces])
    heights[np.isinf(heights)] = np.nan  # A density of 0 is not drawn.
    ax.stairs(heights, _funnel(ax.xaxis, signs, sizes), baseline=None, linewidth=1.5)
    _label_as_powers(ax.yaxis)
    ax.set(xlabel="x − median", ylabel="density", title=f"The posterior after {count:,} answers")
    ax.grid(alpha=0.25)
    return ax
