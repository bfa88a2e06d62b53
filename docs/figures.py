"""Draws the pictures in docs/img: make figures"""

import random
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import pbaexact as pba
from pbaexact._cli.main import main

FOLDER = Path(__file__).parent / "img"


def save(name, figure):
    figure.savefig(FOLDER / name, dpi=100)


def panels(**options):
    return plt.subplots(1, 2, figsize=(12, 4.4), layout="constrained", **options)


def convergence():
    words = "study --noise 0.1 0.2 0.3 0.4 -n 10000 --backend float exact --seed 0 --plot"
    main([*words.split(), str(FOLDER / "convergence.png")])


def means_and_baselines():
    figure, (left, right) = panels()
    pba.estimate_error("1/3", 0.1, 2000, rng=0).plot(left)
    for method in ("pba", "majority", "grid"):
        pba.study("1/3", 0.1, 300, method=method, rng=0).plot(right)
    right.set_title("Against majority votes and a grid of 1,000 cells")
    save("means.png", figure)


def dynamics():
    figure, (left, right) = panels()
    pba.dynamics(pba.simulate("1/3", 0.2, 150, rng=0).search, "1/3", "2/3").plot(left)
    pba.simulate("1/3", 0.1, 6500, rng=0).search.posterior.plot(right)
    save("dynamics.png", figure)


def chernoff_rates(noise, true_noises):
    s = np.linspace(0, 1, 1001)[:, None]
    means = (1 - true_noises) * (2 - 2 * noise) ** -s + true_noises * (2 * noise) ** -s
    return -np.log(means.min(axis=0))


def threshold():
    figure, (typical, mean) = panels()
    for colour, noise in enumerate((0.05, 0.1, 0.2)):
        grid = np.linspace(0, 0.5, 26).round(2)
        studies = [pba.study("uniform", noise, 4000, true_noise=true, rng=0) for true in grid]
        limit, style = studies[0].breakdown_noise, {"color": f"C{colour}"}
        label = f"declared {noise}, p* = {limit:.3f}"
        typical.plot([0, limit, 0.5], [studies[0].predicted_rate, 0, 0], label=label, **style)
        typical.plot(grid, [study.rate for study in studies], "o", markersize=4, **style)

        curve = np.linspace(noise, limit, 101)
        mean.plot(curve, chernoff_rates(noise, curve), label=label, **style)
        grid = curve[[0, 15, 30, 50, 70, 85]]
        rates = [pba.error_bound(noise, true_noise=true).rate for true in grid]
        mean.plot(grid, rates, "s", markersize=4, **style)
        for ax in (typical, mean):
            ax.axvline(limit, linestyle=":", **style)
    typical.set(xlabel="true noise", ylabel="rate of the median error, nats an answer")
    typical.legend(title="lines: predicted; dots: measured")
    mean.set(xlabel="true noise", ylabel="rate of the mean error, nats an answer")
    mean.legend(title="lines: Chernoff rate; squares: certified", framealpha=1)
    save("threshold.png", figure)


def boundaries():
    def wave(x):
        return x[1] >= 0.5 + 0.25 * np.sin(2 * np.pi * x[0]) + 0.1 * x[0]

    def saddle(x):
        return x[2] >= 0.5 + 0.3 * np.sin(np.pi * x[0]) * np.cos(np.pi * x[1])

    figure = plt.figure(figsize=(12, 4.4), layout="constrained")
    for dim, truth, projection in [(2, wave, None), (3, saddle, "3d")]:
        fit = pba.fit_boundary(
            pba.noisy(truth, 0.1, rng=0), dim, noise=0.1, budget=3000, smoothness=3
        )
        options = {"computed_zorder": False} if projection else {}
        ax = fit.plot(figure.add_subplot(1, 2, dim - 1, projection=projection, **options))
        ax.set_title(f"3,000 calls at noise 0.1, on {len(fit.nodes)} lines")
    save("boundaries.png", figure)


def noisy_root():
    rng = random.Random(0)

    def waiting_time(load):
        return rng.gammavariate(8, load / (1 - load) / 8)

    figure, ax = plt.subplots(figsize=(7.5, 4.8), layout="constrained")
    pba.find_root(waiting_time, 0.1, 0.9, target=2, maxfev=1000).search.plot(ax)
    save("find_root.png", figure)


if __name__ == "__main__":
    for draw in (convergence, means_and_baselines, dynamics, threshold, boundaries, noisy_root):
        draw()
