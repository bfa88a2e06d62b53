"""Boundaries of known shape, and noisy oracles for them."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import pbaexact as pba

KINDS = (
    "waves",
    "kink",
    "bump",
    "cusp on the rim",
    "rough",
    "plateau",
    "cubic",
    "pole nearby",
    "steep step",
    "jump",
)


def wave(t):
    return 0.5 + 0.25 * np.sin(2 * np.pi * t) + 0.1 * t


def saddle(s, t):
    return 0.5 + 0.2 * np.sin(np.pi * s) * np.cos(np.pi * t) + 0.1 * s * t


def kink(*base):
    return 0.3 + abs(base[0] - 0.37) / 2


def plane(*terms):
    """Return the hyperplane with these slopes and, last, this intercept."""
    return lambda *base: sum(a * x for a, x in zip(terms, (*base, 1), strict=True))


def bent_plane(s, t):
    return min(Fraction(1, 5) + (s + t) / 3, Fraction(3, 5))


def weierstrass(smoothness):
    """Return a surface with this Hölder exponent everywhere, which must not be a whole number."""
    octaves = np.arange(math.ceil(30 / smoothness))
    phases = np.random.default_rng(1).uniform(0, 7, (2, 99))
    sizes = 2.0 ** (-smoothness * octaves)
    sizes *= 0.2 / sizes.sum()

    def surface(*base):
        waves = (
            np.multiply.outer(t, 3 * 2.0**octaves) + phases[i, octaves] for i, t in enumerate(base)
        )
        return 0.5 + sum(np.cos(angles) @ sizes for angles in waves)

    return surface


class Task(NamedTuple):
    surface: Callable
    dim: int
    budget: int
    noise: float = 0.1


def capacity(noise):
    return math.log(2) + noise * math.log(noise) + (1 - noise) * math.log(1 - noise)


def generated(seed):
    """Return a task of the kind KINDS[seed % 10], with a random shape, dim, noise and budget."""
    rng = np.random.default_rng([8, seed])
    axes = int(rng.choice([1, 1, 1, 2, 2, 3]))
    slant, centre = rng.dirichlet(np.ones(axes)), rng.uniform(0.15, 0.85, axes)
    speeds, phases = rng.normal(0, 4, (axes, 3)), rng.uniform(0, 7, 3)
    width, rough = rng.uniform(0.05, 0.3), weierstrass(rng.uniform(0.7, 3.5))
    shape = [
        lambda x, t: np.cos(x @ speeds + phases).mean(axis=1),
        lambda x, t: 2 * abs(t - centre[0]) - 0.8,
        lambda x, t: 1.5 * np.exp(-((x - centre) ** 2).mean(axis=1) / width**2) - 0.7,
        lambda x, t: 2 * np.sqrt(t) - 1,
        lambda x, t: 2.5 * (rough(*x.T[:2]) - 0.5),
        lambda x, t: np.minimum(2 * t - 1, centre[0] - 0.5),
        lambda x, t: 0.6 * (2 * t - 1) ** 3 + 0.3 * x[:, 0] * x[:, -1],
        lambda x, t: 2 / (1 + t / width) - 1,
        lambda x, t: np.tanh(3 * (t - centre[0]) / width),
        lambda x, t: 0.5 * (x[:, 0] > centre[0]) + 0.4 * t - 0.5,
    ][seed % len(KINDS)]

    def surface(*base):
        x = np.column_stack(base)
        return 0.5 + 0.3 * shape(x, x @ slant)

    noise = float(rng.choice([0.02, 0.1, 0.1, 0.2]))
    nats = 10 ** rng.uniform(2.4, 3.6) * (2 if axes == 3 else 1)
    return Task(surface, axes + 1, round(nats / capacity(noise)), noise)


def above(surface, noise=0.1, rng=0):
    return pba.noisy(lambda x: x[-1] >= surface(*x[:-1]), noise, rng=rng)


def above_in_arrays(surface, noise, rng):
    return pba.noisy(lambda x: x[:, -1] >= surface(*x[:, :-1].T), noise, rng=rng)


def fitted(task, seed=0, true_noise=None, **options):
    """Run `fit_boundary` on a task, with a vectorized oracle."""
    oracle = above_in_arrays(task.surface, true_noise or task.noise, seed)
    return pba.fit_boundary(
        oracle, task.dim, noise=task.noise, budget=task.budget, vectorized=True, **options
    )


def misses(fit, surface):
    """Return how far a fit is from the truth at 3,000 uniform base points."""
    bases = np.random.default_rng(0).random((3000, fit.nodes.shape[1]))
    return np.abs(fit(bases) - surface(*bases.T))


def worst_miss(fit, surface):
    """Return the largest miss at the nodes, and at 4,000 base points that crowd toward the rim."""
    shares = np.random.default_rng(0).random((4000, fit.nodes.shape[1]))
    bases = np.vstack([np.sin(np.pi / 2 * shares) ** 2, fit.nodes])
    return np.abs(fit(bases) - surface(*bases.T)).max()
