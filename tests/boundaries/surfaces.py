"""Boundaries for the tests of the fits, and oracles for them."""

import numpy as np

import pbaexact as pba


def wave(t):
    return 0.5 + 0.25 * np.sin(2 * np.pi * t) + 0.1 * t


def saddle(s, t):
    return 0.5 + 0.2 * np.sin(np.pi * s) * np.cos(np.pi * t) + 0.1 * s * t


def kink(*base):
    return 0.3 + abs(base[0] - 0.37) / 2


def plane(*terms):
    return lambda *base: sum(a * x for a, x in zip(terms, (*base, 1), strict=True))


def above(surface, noise=0.1, rng=0):
    return pba.noisy(lambda x: x[-1] >= surface(*x[:-1]), noise, rng=rng)


def above_in_arrays(surface, noise, rng):
    return pba.noisy(lambda x: x[:, -1] >= surface(*x[:, :-1].T), noise, rng=rng)


def worst_miss(fit, surface):
    """Over random base points that crowd toward the rim, and the nodes."""
    shares = np.random.default_rng(0).random((4000, fit.nodes.shape[1]))
    bases = np.vstack([np.sin(np.pi / 2 * shares) ** 2, fit.nodes])
    return np.abs(fit(bases) - surface(*bases.T)).max()
