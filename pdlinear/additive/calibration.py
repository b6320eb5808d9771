"""Fitting the outcome to held-out scores, and measuring its error in the target's own units.

Inverting θ at a score gives a biased prediction. So the inverse is averaged over the residuals (Duan 1983), and what
that leaves of the targets is smoothed against the score.
"""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.held_out import HeldOut
from pdlinear.additive.outcome import PROBABILITIES, Inverse, Outcome
from pdlinear.additive.regression import CLEAR_GAIN
from pdlinear.additive.smoothness import Block, Family, Spectra
from pdlinear.additive.solution import Solution
from pdlinear.additive.spectra import amplitudes_between
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import centred, principal_curves
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid, midranks
from pdlinear.numerics.located import Located, locate
from pdlinear.numerics.lowess import waves_at
from pdlinear.numerics.monotone import nearest_monotone
from pdlinear.numerics.outliers import Range
from pdlinear.numerics.tables import Tables
from pdlinear.numerics.tabulate import tabulate_knots
from pdlinear.numerics.threads import in_parallel

# The correction to smearing has so many smooth curves. What it adds is at most this share of the terms' spread.
_CORRECTION_CURVES, _LARGEST_CORRECTION = 8, 0.3
# A local spread counts as no less than this share of the usual one, or a stretch of zeros would rule the rest.
_LEAST_SPREAD = 0.2
# The inverse takes its last slope over this share of the range of θ.
_END_SHARE = 0.1
# An odd count puts zero in the middle of a bin, where rounding error cannot move it to another.
_RESIDUAL_BINS = 255
_SCORE_KNOTS = np.sinh(np.linspace(-2.6, 2.6, 32))
# New targets follow a faint fit's predictions with a slope under 1, since its curves were chosen on the same rows.
_USUAL_SLOPE, _SLOPE_SD = 0.7, 0.3
_ANCHORS = 12
_WINDOW = 3.0  # half its width, in rows to the power 0.7
_STEPS_PAST_AN_END = np.array([0.03, 0.07, 0.12, 0.2, 0.3, 0.5, 1, 2, 1e6])


@dataclass(frozen=True)
class Calibrated:
    """A solution with its outcome. `error` is the held-out mean squared error as a share of the target's variance.

    `shrinkage` is the share by which predictions are drawn in toward their mean.
    """

    solution: Solution
    held_out: HeldOut
    outcome: Outcome
    error: float
    theta_error: float
    shrinkage: float

    def misses(self, rows: Located, knots: Floats) -> Floats:
        """Each row's held-out error, in units of the target's range."""
        predicted = self.outcome.mean(self.held_out(rows)[1])
        return (rows.curve(0, np.append(knots, 0.0)) - predicted) / (knots[-1] - knots[0])


def calibrate(design: Design, solution: Solution, bounds: Range) -> Calibrated:
    grid, theta = design.variables[0].grid, solution.theta[:-1]
    held_out, spread = HeldOut.of(design, solution), np.sqrt(solution.noise_variance)
    inverse = _inverse(grid, theta, bounds, through_outliers=np.allclose(solution.theta, design.target.line))
    scores = _score_knots(inverse, theta, solution.error)
    tabulate = partial(_tabulate, held_out=held_out, grid=Grid(scores), spread=spread)
    tables, counts, squares = design.rows.sum(tabulate)

    edges = _bin_edges(spread)
    shares = counts.sum(axis=0) / design.size
    residuals = centred((edges[1:] + edges[:-1]) / 2, shares)[shares > 0]
    curve = KnotCurve(grid, theta, design.target.mass)
    draws = inverse.draws(curve, scores[:, None] + residuals)
    if grid.period is None:
        usual = design.usual.rows.sum(tabulate)[0] if design.episodes else tables
        means, error, shrinkage = _means(
            grid, tables, usual, draws, shares[shares > 0], bounds, rising=len(inverse.thetas) > 0
        )
    else:
        (means, error), shrinkage = _circular_means(grid, tables, draws, shares[shares > 0]), 0.0
    outcome = Outcome(
        scores, means, scores[[1, -2]], bounds, inverse, *_quantiles(scores, counts, edges), _beside_ties(grid)
    )
    return Calibrated(solution, held_out, outcome, error, squares / design.size, shrinkage)


def _inverse(grid: Grid, theta: Floats, bounds: Range, through_outliers: bool) -> Inverse:
    """Past each end the inverse goes on with its last slope, and closes in on a bound exponentially."""
    if grid.period is not None or (np.diff(theta) <= 0).any():
        return Inverse(np.empty(0), np.empty(0))
    kept = slice(None) if through_outliers else grid.inliers
    theta, knots, sides = theta[kept], grid.knots[kept], []
    steps = _STEPS_PAST_AN_END / _END_SHARE
    for end, bound in zip((0, -1), bounds):
        chord = (theta[end] - theta[-1 - end]) * _END_SHARE
        inner = np.interp(theta[end] - chord, theta, knots)
        rise, room = knots[end] - inner, bound - inner
        if not np.isfinite(bound):
            targets = knots[end] + rise * steps
        elif rise / room < 1:
            targets = knots[end] - (bound - knots[end]) * np.expm1(np.log1p(-rise / room) * steps)
        else:
            targets = np.full(len(steps), bound)
        sides.append((theta[end] + chord * steps, targets))
    return Inverse(
        *(np.concatenate([low[::-1], inner, high]) for low, inner, high in zip(sides[0], (theta, knots), sides[1]))
    )


def _score_knots(inverse: Inverse, theta: Floats, error: float) -> Floats:
    """Knots where the scores are, and wherever the inverse bends."""
    corners = inverse.thetas[1:-1] if len(inverse.thetas) else np.linspace(theta.min() - 1, theta.max() + 1, 32)
    knots = np.sort(np.concatenate([corners, _SCORE_KNOTS * np.sqrt(max(1 - error, 0.01))]))
    return knots[np.append(True, np.diff(knots) > 1e-9)]


def _tabulate(rows: Located, held_out: HeldOut, grid: Grid, spread: float) -> tuple[Tables, Floats, float]:
    """The pair tables of the target and the score, rows counted by score and residual, and the squared residuals."""
    tabulate_piece = partial(_tabulate_piece, held_out=held_out, grid=grid, spread=spread)
    tables, counts, squares = zip(*in_parallel(tabulate_piece, list(rows.pieces()), len(rows) * len(rows.sizes)))
    return reduce(add, tables), np.sum(counts, axis=0), sum(squares)


def _tabulate_piece(rows: Located, held_out: HeldOut, grid: Grid, spread: float) -> tuple[Tables, Floats, float]:
    observed, scores = held_out(rows)
    residuals = observed - scores
    fractions = np.empty(len(rows))
    segments = locate(grid, scores.clip(grid.knots[0], grid.knots[-1]), fractions)
    squashed = residuals / (np.abs(residuals) + spread)
    cells = (squashed * (_RESIDUAL_BINS / 2 - 1e-9) + _RESIDUAL_BINS / 2).astype(np.intp)
    cells += (segments + (fractions > 0.5)).astype(np.intp) * _RESIDUAL_BINS
    counts = np.bincount(cells, rows.weights, len(grid) * _RESIDUAL_BINS).reshape(-1, _RESIDUAL_BINS).astype(float)
    pair = rows.columns([0]).with_column(1, len(grid) + 1, segments, fractions)
    return tabulate_knots(pair), counts, float(np.square(residuals) @ rows.row_weights)


def _means(
    grid: Grid, tables: Tables, usual: Tables, draws: Floats, shares: Floats, bounds: Range, rising: bool
) -> tuple[Floats, float, float]:
    """The mean target at each score knot, its error as a share of the target's variance, and its shrinkage.

    The `usual` tables leave out any episodes, which count toward the level of the means but not toward their shape.
    """
    inner, targets = grid.knots[grid.inliers], grid.unit_knots
    origin, width = inner[0], inner[-1] - inner[0]
    draws = (draws - origin) / width
    among, mass = tables.pair(1, 1), tables.mass(1)
    size, sums, total = mass.sum(), tables.pair(1, 0) @ targets, targets @ tables.pair(0, 0) @ targets
    means = draws.mean(axis=2) @ shares
    variances = np.square(draws - means[:, None, None]).mean(axis=2) @ shares
    spreads = np.sqrt(variances + _LEAST_SPREAD**2 * (mass @ variances) / size + 1e-24)

    def error_of(values: Floats) -> float:
        return max(float(total - 2 * values @ sums + values @ among @ values), 0.0)

    # What smearing missed is measured in local standard deviations, so that the largest targets do not rule it.
    missed = (usual.pair(1, 0) @ targets - usual.pair(1, 1) @ means) / spreads
    waves = centred(waves_at(midranks(mass))[:, :_CORRECTION_CURVES], mass)
    waves = principal_curves(among / size, waves)[0] if waves[mass > 0].any() else waves[:, :0]
    df = 0.0
    if count := waves.shape[1]:
        noise = max(error_of(means) / (mass @ spreads**2), 1e-12)
        signal = waves.T @ missed / size
        spectra, precisions = Spectra([Block.by_roughness(Family.SURFACE, count)]), np.full(count, size / noise)
        choice = spectra.choose(
            precisions, signal**2 * precisions, amplitudes_between(noise / size, noise * _LARGEST_CORRECTION)
        )
        gains = 1 - 1 / (1 + choice.variances * precisions)
        correction, found = spreads * (waves @ (gains * signal)), centred(means, mass)
        # The correction may flatten what the terms found, but must not make a predictor out of a score that is noise.
        variation = mass @ found**2 + 1e-300
        added = correction - found * np.clip(mass @ (found * correction) / variation, -1, 0)
        scale = min(1.0, _LARGEST_CORRECTION * np.sqrt(variation / (mass @ added**2 + 1e-300)))
        means, df = means + scale * correction, scale * (gains.sum() + choice.search[0])
    means += spreads * (sums.sum() - mass @ means) / (mass @ spreads)
    # A held-out score falls as its own target rises. Only a curve that may fall could take that for signal.
    means = nearest_monotone(means, mass, 1) if rising else means
    shrinkage = _shrinkage(means, among, sums, noise=error_of(means) / size)
    means = means - shrinkage * centred(means, mass)
    means = means.clip(*((np.array(bounds) - origin) / width))
    error = error_of(means) * (1 + 2 * df / size) / (total - sums.sum() ** 2 / size)
    return origin + width * means, float(error), shrinkage


def _shrinkage(means: Floats, among: Floats, sums: Floats, noise: float) -> float:
    """The share that the posterior slope of the held-out targets on the means takes off them (Copas 1983)."""
    found = centred(means, among.sum(axis=1))
    signal, prior = found @ among @ found, noise / _SLOPE_SD**2 + 1e-300
    slope = (found @ sums + _USUAL_SLOPE * prior) / (signal + prior)
    return float(np.clip(1 - slope, 0, 1)) if signal < CLEAR_GAIN * (signal + prior) else 0.0


def _circular_means(grid: Grid, tables: Tables, draws: Floats, shares: Floats) -> tuple[Floats, float]:
    assert grid.period is not None
    turn, mass = 2 * np.pi / grid.period, tables.mass(0)
    directions, targets = np.exp(1j * turn * draws).mean(axis=2) @ shares, np.exp(1j * turn * grid.knots)
    misses = np.angle(targets[:, None] * directions.conj()) ** 2
    variance = mass @ np.angle(targets * (mass @ targets).conj()) ** 2
    return np.unwrap(np.angle(directions)) / turn, float((tables.pair(0, 1) * misses).sum() / variance)


def _quantiles(scores: Floats, counts: Floats, edges: Floats) -> tuple[Floats, Floats]:
    """Some scores, and the quantiles of the residuals of the rows whose scores rank near each."""
    occupied = counts.any(axis=1)
    scores, counts = scores[occupied], counts[occupied]
    sizes = counts.sum(axis=1)
    ranks = np.cumsum(sizes) - sizes / 2
    anchors = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _ANCHORS) - 1e-6))
    window = np.maximum(1 - np.abs(ranks[anchors, None] - ranks) / (_WINDOW * sizes.sum() ** 0.7), 0)
    below = np.cumsum(window @ counts, axis=1)
    below = np.column_stack([np.zeros(len(below)), below / below[:, -1:]])
    return scores[anchors], np.array([np.interp(PROBABILITIES, row, edges) for row in below])


def _beside_ties(grid: Grid) -> Floats:
    starts = np.array(sorted({k for tie in grid.ties for k in (tie - 1, tie) if 0 <= k < len(grid) - 1}), np.intp)
    return np.column_stack([grid.knots[starts], grid.knots[starts + 1]])


def _bin_edges(spread: float) -> Floats:
    """Bins that are narrow within `spread` of zero and widen without bound."""
    squashed = np.linspace(-1, 1, _RESIDUAL_BINS + 1).clip(-0.995, 0.995)
    return spread * squashed / (1 - np.abs(squashed))
