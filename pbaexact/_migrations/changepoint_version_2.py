"""The posterior by which version 2 judged a search on a line or a graph. Nothing here may change.

A file does not say what that posterior held. It decided the endings without success. And with
`measure=True` a success needed it too, since any two builds may differ a little and pass a trial.
"""

import math
from collections import Counter
from fractions import Fraction
from statistics import median_high, median_low
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._state.document import Document

# A measurement fell in one of 15 bins, by these edges on a scale that the values gave.
EDGES: Floats = (np.arange(-7, 7) + 0.5) / 8
_LEVELS = np.r_[-2.5, np.arange(-8, 9) / 8, 2.5]
# A kind of noise has a deviation, a share of outliers, a least step and whether it has two modes.
_NOISES = [
    *((deviation, 0.06, 3 / 8, False) for deviation in (0.04, 0.12, 0.25, 0.4, 0.6)),
    (0.04, 0.4, 1 / 8, True),
    (0.12, 0.4, 2 / 8, True),
]
_SCATTER_CHANCES = {0: 0.7, 0.15: 0.1, 0.3: 0.1, 0.45: 0.1}


class _Block(NamedTuple):
    """The log-likelihoods by site and state, and the prior weights of the states' pairs."""

    logs: Floats
    rise: Floats
    fall: Floats
    flat: Floats
    scatter: float = 0  # This is the variance between builds over that of the noise.


class _Cells(NamedTuple):
    """The groups of candidates that explain the answers equally well."""

    is_after: Floats  # It says, by cell and site, whether the site is after the cell.
    weights: Floats
    cell_of_site: list[int]
    site_weights: Floats
    least_weight: float  # This is the least weight above 0 of any candidate.


class _Model(NamedTuple):
    to_locate: list[_Block]
    to_rule_out: list[_Block]  # It took over once no change had a chance of 0.7.
    least_steps: Floats | None = None  # These are what each block ruled out, in the values' unit.


class Judgement(NamedTuple):
    """`favourites` were likely enough for a success. `min_step` is what "no change" ruled out."""

    favourites: set[int]
    ending: str | None
    min_step: float | None = None


def judge(
    problem: Document, answers: list[tuple[int, float]], asked: int, confidence: float
) -> Judgement:
    """Return what version 2 made of these answers, of which it had asked for so many.

    None of the answers is a skip.
    """
    sites, risk = sorted({candidate for candidate, _ in answers}), 1 - confidence
    position_of = {site: position for position, site in enumerate(sites)}
    positions = np.array([position_of[candidate] for candidate, _ in answers])
    values = np.array([value if problem["increasing"] else -value for _, value in answers])
    cells = _graph_cells(problem, sites) if "edges" in problem else _line_cells(problem, sites)
    is_after, weights = cells.is_after, cells.weights
    # A change at the start of a line cannot be seen.
    is_visible = np.arange(len(weights)) >= (0 if "edges" in problem else 1)

    # Of two ways to split tied values, that with the higher chance of a visible change counted.
    options = [
        (model, _posterior(model.to_locate, is_after, weights)[0])
        for model in _models(problem, positions, values)
    ]
    model, by_block = max(options, key=lambda option: option[1][..., is_visible].sum())
    masses, blocks = by_block.sum(axis=0), model.to_locate
    chances = zip(sites, masses[0, cells.cell_of_site], strict=True)
    favourites = {site for site, chance in chances if chance >= confidence}
    if masses[:, is_visible].sum() <= 0.3:
        blocks = model.to_rule_out
        by_block, flats = _posterior(blocks, is_after, weights * is_visible)
        masses = by_block.sum(axis=0)
        if masses.sum() <= risk / 4:
            if model.least_steps is None:
                return Judgement(favourites, "no_change")
            step, level = float(model.least_steps @ _shares(flats)), abs(float(np.median(values)))
            return Judgement(favourites, "no_change", step / level if step < level else 1.0)
    if masses[1, is_visible].sum() >= 1 - risk / 100:
        return Judgement(favourites, "reversed")
    nats = math.log(weights.sum() / cells.least_weight / risk)
    if asked >= 20 * nats / math.log(2):
        rises, ratios = by_block[:, 0] + 1e-300, np.array([block.scatter for block in blocks])
        scatter = float(_shares(rises[:, is_visible].sum(axis=1)) @ ratios)
        if _spent_mass(cells, _shares(rises.sum(axis=0)), np.bincount(positions), scatter) > 1 / 2:
            return Judgement(favourites, "scattered")
    # Skipped candidates are no sites here, so all those that skips leave open share one cell.
    return Judgement(favourites, "hidden" if masses[0].max() >= confidence else None)


def _spent_mass(cells: _Cells, masses: Floats, counts: Indices, scatter: float) -> float:
    """Return the chance that the change is at a site where a further answer would tell little."""
    worths = (1 + scatter) / ((1 + counts * scatter) * (1 + (counts + 1) * scatter))
    shares = cells.site_weights / np.maximum(cells.weights[cells.cell_of_site], 1e-300)
    return float((masses[cells.cell_of_site] * shares)[worths < 0.05].sum())


def _models(problem: Document, positions: Indices, values: Floats) -> list[_Model]:
    if not problem["measure"]:
        steps = 2
        if problem["noise"] is not None:
            false_true, false_false = map(Fraction, problem["noise"])
            gap = math.asin(math.sqrt(1 - false_false)) - math.asin(math.sqrt(false_true))
            steps = max(steps, int(gap / 3 / (math.pi / 64)))
        return [_rates_model(positions, values > (0.5 if problem["increasing"] else -0.5), steps)]
    common = np.sort(values)[len(values) // 2]
    if 2 * np.sum(values == common) <= len(values):
        return [_levels_model(positions, values)]
    splits = [values > common, values >= common] if values.min() < common else [values > common]
    return [_rates_model(positions, is_high, 6) for is_high in splits]


def _line_cells(problem: Document, sites: list[int]) -> _Cells:
    finite = [int(problem[end]) for end in ("lo", "hi") if "inf" not in problem[end]]
    origin = finite[0] if finite else 0
    lo = origin - 2**256 if "inf" in problem["lo"] else int(problem["lo"])
    hi = origin + 2**256 if "inf" in problem["hi"] else int(problem["hi"])

    def one_side(near: int, far: int) -> float:
        if near > far:
            return 0.0
        low, rise = 8 + math.log1p(near), math.log1p((far + 1 - near) / (1 + near))
        return rise / (low * (low + rise))

    def weight(first: int, last: int) -> float:
        if problem["prior"] is not None:
            return float(problem["prior"][first - lo : last + 1 - lo].sum())
        if len(finite) == 2:
            return (last + 1 - first) / (hi + 1 - lo)
        first, last = first - origin, last - origin
        return one_side(max(first, 0), last) + one_side(max(-last, 1), -first)

    ends = sorted({lo, hi, *sites})
    starts = [lo, *(end + 1 for end in ends[:-1])]
    is_after = np.array([[site >= end for site in sites] for end in ends], float)
    weights = np.array(list(map(weight, starts, ends)))
    site_weights = np.array(list(map(weight, sites, sites)))
    prior = problem["prior"]
    least = min(weight(lo, lo), weight(hi, hi)) if prior is None else prior[prior > 0].min()
    return _Cells(is_after, weights, list(map(ends.index, sites)), site_weights, least)


def _graph_cells(problem: Document, sites: list[int]) -> _Cells:
    # A cell is named by one bit for each site after it.
    names = [0] * len(problem["nodes"])
    for bit, site in enumerate(sites):
        names[site] = 1 << bit
    for child, parent in reversed(problem["edges"].tolist()):
        names[parent] |= names[child]
    prior = np.zeros(len(names))
    children = problem["edges"][:, 0]
    prior[children] = 1 if problem["prior"] is None else problem["prior"][children]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    weights = np.bincount([numbers[name] for name in names], prior).astype(float)
    is_after = np.array([[name >> bit & 1 for bit in range(len(sites))] for name in numbers], float)
    cell_of_site = [numbers[names[site]] for site in sites]
    return _Cells(is_after, weights, cell_of_site, prior[sites], prior[prior > 0].min())


def _posterior(model: list[_Block], is_after: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the chances of a change by block, direction and cell, and of no change by block."""
    log_changes, log_flats = [], []
    with np.errstate(divide="ignore"):
        for logs, rise, fall, flat, _ in model:
            early, late = (1 - is_after) @ logs, is_after @ logs
            by_pair = (early[:, :, None] + late[:, None, :]).reshape(len(weights), -1)
            priors = np.log([rise.ravel() + 1e-200, fall.ravel() + 1e-200])
            log_changes.append(np.logaddexp.reduce(by_pair + priors[:, None], axis=-1))
            log_flats.append(np.logaddexp.reduce(logs.sum(axis=0) + np.log(flat)))
        log_masses = np.array(log_changes) + np.log(weights / weights.sum())
    log_total = np.logaddexp.reduce([*log_masses.ravel(), *log_flats])
    return np.exp(log_masses - log_total), np.exp(np.array(log_flats) - log_total)


def _shares(weights: Floats) -> Floats:
    return weights / float(weights.sum())


def _counts(positions: Indices, bins: Indices, width: int) -> Floats:
    counts = np.zeros((positions.max() + 1, width))
    np.add.at(counts, (positions, bins), 1)
    return counts


def _rates_model(positions: Indices, is_high: Flags, least_steps: int) -> _Model:
    steps = np.arange(33)
    rates = np.sin(steps * np.pi / 64) ** 2
    before, after = np.meshgrid(steps, steps, indexing="ij")
    gaps = np.where(after - before >= 2, rates - rates[:, None], 0)
    families = [
        (0.67, (1 - rates[:, None]) ** 2, 1.3),
        (0.2, before == 0, 1.8),
        (0.03, after == 32, 1.1),
        (0.1, before + after == 32, 1.3),
    ]
    base = np.where(gaps > 0.85, 0.2, 1)
    parts = [share * _shares(base * members * gaps**power) for share, members, power in families]
    rise = np.sum(parts, axis=0)
    flat = 0.03 * _shares(np.where(steps % 32, 1.0, 16))
    counts = _counts(positions, is_high.astype(np.intp), 2)
    logs = counts @ np.log(np.maximum([1 - rates, rates], 1e-300))
    start = np.minimum(after - least_steps, 22)
    larger = (before < start) / 32
    return _Model(
        [_Block(logs, rise, 0.05 * rise.T, flat)],
        [_Block(logs, np.where(before == start, 1, larger), larger.T, np.ones(33))],
    )


def _normal_bins(edges: Floats, deviation: float) -> Floats:
    """Return a normal law's chances, by its mean among the levels and by bin."""
    scores = (edges - _LEVELS[:, None]) / deviation
    chances: Floats = np.diff(np.vectorize(math.erfc)(-scores / 2**0.5) / 2, prepend=0, append=1)
    return chances


def _levels_model(positions: Indices, values: Floats) -> _Model:
    unit = abs(values).max() or 1
    values = values / unit
    values = values - _drift(positions, values)
    middle = np.median(values)
    reach = 1.25 * np.median(abs(values - middle))
    low, high = middle - reach, middle + reach
    if repeated := [site for site, count in Counter(positions.tolist()).items() if count >= 2]:
        low = min(low, median_high(values[positions == min(repeated)]))
        high = max(high, median_low(values[positions == max(repeated)]))
    scaled = (values - (low + high) / 2) / ((high - low) or math.ulp(high or 1e-280))
    counts = _counts(positions, EDGES.searchsorted(scaled), len(EDGES) + 1)
    outlier_bins = _shares(np.r_[4, np.ones(len(EDGES) - 1), 9])
    steps = _LEVELS - _LEVELS[:, None]
    is_inside = abs(_LEVELS) <= 1 / 2
    to_locate, to_rule_out, least_steps = [], [], []
    for scatter, chance in _SCATTER_CHANCES.items():
        offsets = _normal_bins((_LEVELS[1:] + _LEVELS[:-1]) / 2, scatter + 1e-9)
        for deviation, outliers, least_step, has_two_modes in _NOISES:
            bins = (1 - outliers) * _normal_bins(EDGES, deviation) + outliers * outlier_bins
            logs = counts @ np.log(bins).T
            top = logs.max(axis=1, keepdims=True)
            logs = np.log(np.exp(logs - top) @ offsets.T + 1e-300) + top
            if has_two_modes:
                pairs, levels = np.outer(is_inside, is_inside), is_inside
            else:
                pairs, levels = np.outer(_LEVELS <= 0, _LEVELS >= 0), abs(_LEVELS) <= 1 / 8
            least = max(least_step, 2 * scatter // (1 / 8) / 8)
            is_allowed = pairs & (steps >= least)
            rise = chance * _shares(np.where(is_allowed, steps.clip(0, 1), 0))
            flat = chance * _shares(levels.astype(float))
            ratio = (scatter / deviation) ** 2
            to_locate.append(_Block(logs, rise, 0.03 * rise.T, 0.3 * flat, ratio))
            any_rise = chance * _shares(is_allowed.astype(float))
            least_rise = chance * _shares(np.where(pairs & (steps == least), 1.0, 0))
            to_rule_out.append(_Block(logs, least_rise + any_rise, any_rise.T, flat, ratio))
            least_steps.append(least * (high - low) * unit)
    return _Model(to_locate, to_rule_out, np.array(least_steps))


def _drift(positions: Indices, values: Floats) -> Floats:
    is_repeated = np.bincount(positions)[positions] > 1
    sites, groups = np.unique(positions[is_repeated], return_inverse=True)
    freedom = len(groups) - len(sites)
    if freedom < 4:
        return np.zeros(len(values))
    times, waves = np.linspace(-0.5, 0.5, len(values)), np.arange(1, 17)
    shapes = np.column_stack([4 * times, np.cos(np.pi * np.outer(times + 0.5, waves)) / waves])
    table = np.column_stack([shapes, values])[is_repeated]
    members = groups == np.arange(len(sites))[:, None]
    medians = np.array([np.median(table[member, -1]) for member in members])
    residuals = table[:, -1] - medians[groups]
    variances = 4.0 ** np.arange(-2, 9)
    for _ in range(3):
        if not residuals.any():
            return np.zeros(len(values))
        limit = 5 * np.median(abs(residuals[residuals != 0]))
        weights = (limit / np.maximum(abs(residuals), limit)) ** 4 + 1e-200
        shares = members * weights
        centred = table - (shares @ table / shares.sum(axis=1, keepdims=True))[groups]
        products = centred.T @ (centred * weights[:, None])
        eigenvalues, axes = np.linalg.eigh(products[:-1, :-1])
        projections = axes.T @ products[:-1, -1]
        fits = projections / (eigenvalues + 1 / variances[:, None])
        unexplained = np.maximum(1 - fits @ projections / (products[-1, -1] + 1e-300), 1e-12)
        complexity = np.log1p(np.outer(variances, eigenvalues)).sum(axis=1)
        gains = -(freedom * np.log(unexplained) + complexity) / 2
        coefficients = axes @ fits[gains.argmax()] if gains.max() > 3 else np.zeros(len(axes))
        residuals = centred[:, -1] - centred[:, :-1] @ coefficients
    course: Floats = (shapes - shapes.mean(axis=0)) @ coefficients
    return course
