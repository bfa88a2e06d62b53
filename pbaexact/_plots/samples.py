"""The samples of a noisy function, with the estimate of its root and the interval."""

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._plots.canvas import Axes, axes

_MOST_DOTS = 5000  # More would be slow to draw, and would show nothing more.
_BINS = 30  # So many error bars fit side by side.


def plot_samples(
    xs: Floats,
    ys: Floats,
    target: float,
    root: float,
    interval: tuple[float, float],
    confidence: float,
    ax: Axes | None = None,
) -> Axes:
    """Draw on `ax`, or on a new figure, and return the axes."""
    ax = axes(ax)
    label = f"{100 * confidence:.12g}% interval"
    # An infinite end is drawn as far as the samples go.
    clipped = np.clip(interval, xs.min(initial=root), xs.max(initial=root))
    left, right = np.where(np.isfinite(interval), interval, clipped)
    ax.axvspan(left, right, color="C1", alpha=0.2, linewidth=0, label=label)
    ax.axvline(root, color="C1", label=f"estimate {root:.6g}")
    ax.axhline(target, color="0.2", linestyle="--", linewidth=1, label=f"target {target:g}")
    finite = np.isfinite(ys)
    xs, ys = xs[finite], ys[finite]
    if len(xs):
        _plot_values(ax, xs, ys)
        _plot_means(ax, xs, ys)
    ax.set(xlabel="x", ylabel="f(x)")
    ax.legend(fontsize="small")
    return ax


def _plot_values(ax: Axes, xs: Floats, ys: Floats) -> None:
    label = f"{len(xs):,} values"
    if len(xs) > _MOST_DOTS:
        # Early samples are few and far apart, so the thinning spares them.
        shown = np.unique(np.geomspace(1, len(xs), _MOST_DOTS).round().astype(int)) - 1
        xs, ys = xs[shown], ys[shown]
        label += f" ({len(shown):,} shown)"
    ax.plot(xs, ys, ".", color="0.55", markersize=3, alpha=0.5, label=label)


def _plot_means(ax: Axes, xs: Floats, ys: Floats) -> None:
    """Draw the means of nearby values, which show the crossing where single values are 0 or 1."""
    # Dividing by this keeps the squares of huge values from overflowing.
    unit = float(np.abs(ys).max()) or 1.0
    bins = ((xs - xs.min()) / (np.ptp(xs) or 1.0) * _BINS).round()
    groups = [bins == place for place in np.unique(bins)]
    ax.errorbar(
        [xs[group].mean() for group in groups],
        [ys[group].mean() for group in groups],
        [unit * (ys[group] / unit).std() / np.sqrt(group.sum()) for group in groups],
        fmt="o",
        color="C0",
        markersize=4,
        linewidth=1,
        label="local mean ± standard error",
    )
