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
_LINE_STYLES = ("-", "--", "-.")
_CLOSE_UP_EXPONENT = -32  # A close-up shows twice the digits of a float.


def _dot_size(count: int) -> float:
    return 4 if count < _MOST_DOTS else 1.5


def _power_of_ten(exponent: float, sign: str = "") -> str:
    return f"${sign}10^{{{exponent:zg}}}$"


def _label_as_powers(axis: "Axis") -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10], integer=True))
    axis.set_major_formatter(lambda exponent, _: _power_of_ten(exponent))


def _error_axes(ax: Axes | None) -> Axes:
    ax = axes(ax)
    ax.set(xlabel="answers", ylabel="|estimate − root|")
    ax.grid(alpha=0.25)
    _label_as_powers(ax.yaxis)
    return ax


def _signed_log_axis(axis: "Axis", signs: Series, sizes: Series) -> Series:
    """Label an axis that is logarithmic on each side of 0, and return the places of ±10^size."""
    from matplotlib.ticker import MaxNLocator

    finite = sizes[np.isfinite(sizes)]
    if len(finite) == 0:
        finite = np.array([-1, 0])
    # The middle of the axis stands for 0, one decade below the smallest size.
    least, most = np.floor(finite.min()) - 1, np.ceil(finite.max())
    exponents = np.array(MaxNLocator(3, integer=True).tick_values(least, most))
    # A label too near the middle would run into that of 0.
    exponents = exponents[(exponents > least + (most - least) / 7) & (exponents <= most)]
    places, labels = [0], ["0"]
    for exponent in exponents:
        places += [least - exponent, exponent - least]
        labels += [_power_of_ten(exponent, "-"), _power_of_ten(exponent, "+")]
    axis.set_ticks(places, labels)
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
    """Draw the same curves in each panel. All but the last panel are close-ups of the start.

    The curves come in groups of `kinds`. If there are several groups, each has a colour, and each
    kind has a line style, of which the last is solid.
    """
    figure: Figure = pyplot().figure(figsize=(3 + 4.5 * len(panels), 4.6), layout="constrained")
    (row,) = figure.subplots(1, len(panels), squeeze=False)
    for ax, curves in zip(row, panels, strict=True):
        for index, draw in enumerate(curves):
            group, kind = divmod(index, kinds)
            if len(curves) == kinds:
                draw(ax)
            else:
                style = _LINE_STYLES[(kinds - 1 - kind) % len(_LINE_STYLES)]
                draw(ax, color=f"C{group}", linestyle=style)
    for ax in row[:-1]:
        ax.get_legend().remove()
        lowest, _ = ax.get_ylim()
        ax.set(ylim=(max(_CLOSE_UP_EXPONENT, lowest), 1), title="The first answers")
    row[-1].set_title(title)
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
    ax.plot(errors, ".", markersize=_dot_size(len(errors)), label="error")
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
    heights = _signed_log_axis(ax.yaxis, signs, sizes)
    ax.plot(steps, heights, color="C0", linewidth=0.6, alpha=0.5)
    ax.plot(steps, heights, ".", color="C0", markersize=_dot_size(len(steps)))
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
    ax.stairs(heights, _signed_log_axis(ax.xaxis, signs, sizes), baseline=None, linewidth=1.5)
    _label_as_powers(ax.yaxis)
    ax.set(xlabel="x − median", ylabel="density", title=f"The posterior after {count:,} answers")
    ax.grid(alpha=0.25)
    return ax
