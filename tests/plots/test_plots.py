import sys

import numpy as np
import pytest

import pbaexact as pba

plt = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def tick_labels(axis):
    axis.figure.canvas.draw()
    return [label.get_text() for label in axis.get_ticklabels()]


def test_studies_share_one_pair_of_axes():
    first, second = (
        pba.study("1/3", 0.1, 5000, method=name, rng=0) for name in ("pba", "majority")
    )
    ax = second.plot(first.plot())
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "noise 0.1, exact",
        "noise 0.1, majority",
    ]
    assert ax.lines[0].get_ydata()[-1] < -700
    assert "$10^{-600}$" in tick_labels(ax.yaxis)


def test_the_posterior_is_drawn_at_a_width_of_1e_minus_1000():
    ax = pba.simulate("1/3", 0.1, 6500, rng=0).search.posterior.plot()
    heights, edges, _ = ax.patches[0].get_data()
    assert heights.max() > 1000
    assert (np.diff(edges) >= 0).all()
    assert {"$-10^{-400}$", "0", "$+10^{-400}$"} <= set(tick_labels(ax.xaxis))


def test_the_queries_are_drawn_on_their_side_of_the_root():
    search = pba.Search.replay([1, 0, 0], noise=0.1)
    heights = pba.dynamics(search, "1/3", "2/3").plot().lines[1].get_ydata()
    assert np.sign(heights[:3]).tolist() == [1, -1, 1]


def test_a_comparison_marks_the_divergence():
    result = pba.compare([0.5, 5 / 18, 0.4], [1, 0, 0], noise=0.1)
    ax = result.plot()
    assert ax.lines[-1].get_xdata() == [2, 2]
    assert ax.lines[0].get_ydata()[2] == pytest.approx(np.log10(65 / 162 - 0.4))


def test_the_mean_is_drawn_between_the_typical_error_and_the_bound():
    ax = pba.estimate_error("1/3", 0.1, 300, replicates=200, rng=0).plot()
    bound, mean, typical = (line.get_ydata()[-1] for line in ax.lines)
    assert typical < mean < bound < 0


@pytest.mark.parametrize(("dim", "kind"), [(2, "rectilinear"), (3, "3d")])
def test_boundaries_are_drawn_in_two_and_three_dimensions(dim, kind):
    options = {"noise": 0.1, "budget": 3000}
    smooth = pba.fit_boundary(lambda x: 4 * x[-1] >= 1 + x[0], dim, smoothness=1, **options)
    flat = pba.fit_hyperplane(lambda x: 4 * x[-1] >= 1 + x[0], dim, **options)
    for ax in (smooth.plot(), flat.plot()):
        ax.figure.canvas.draw()
        assert ax.name == kind
        assert ax.collections


def test_without_matplotlib_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        pba.study("1/3", 0.1, 10).plot()
