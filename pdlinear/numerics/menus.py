"""Which smoothers each kind of column may choose from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.basis import Basis
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.lowess import SPANS, lowess_matrices
from pdlinear.numerics.powers import power_menu
from pdlinear.numerics.smoothers import FixedMenu, Menu, ShrinkageMenu, Smoother
from pdlinear.numerics.trend_menu import TrendMenu

_RARE_ROWS = 30
_PRIOR_ROWS = np.array([1e3, 300, 100, 40, 20, 10, 5, 2.5, 1.2, 0.5, 0.1, 0])
_TREND_EXPONENTS = np.array([-1, -0.5, 0, 0.5, 1.5, 2, 3])
_TREND_POLES = np.array([0.003, 0.015, 0.05, 0.15, 0.4, 1, 3])
_LOGIT_MARGINS = np.array(list(product([0.002, 0.01, 0.04, 0.15], repeat=2))).T[:, :, None]
_ARCSINH_SCALES = np.array([[0.25], [0.5], [1], [2]])
_PHASES = np.linspace(0, np.pi, 36, endpoint=False)[:, None]
_FREEDOM_TO_PICK_A_TREND = 1.2
_FAINT_LINE_GAIN = 0.1
_BEYOND_SMALLEST_SPAN = np.array([0.4, 0.1, 0.001])
_HIGHEST_DEGREE = 7


@dataclass(frozen=True)
class Smoothing:
    """How numeric curves are smoothed. A `span` or `degree` of None is chosen from the data."""

    smoother: str = "lowess"
    span: float | None = None
    degree: int | None = None


def menus_for(linear: bool, grids: Sequence[Grid], bases: Basis, rows: float, smoothing: Smoothing) -> Sequence[Menu]:
    """For a stack of columns with alike grids."""
    each = [(grid, bases[j]) for j, grid in enumerate(grids)]
    if grids[0].levels:
        return [ShrinkageMenu(level_gains(mass * rows, _PRIOR_ROWS[:, None]), np.sqrt(mass)) for mass in bases.mass]
    if linear:
        return [FixedMenu(Smoother.onto(basis.unit(grid.unit_knots[None]))) for grid, basis in each]
    if bases.size <= 2:
        return [FixedMenu(Smoother.onto(np.eye(bases.size)))] * len(grids)
    if smoothing.smoother == "poly":
        return [_polynomial_menu(grid, basis, smoothing.degree, rows) for grid, basis in each]
    if smoothing.span is not None:
        residuals = _lowess_residuals(grids, bases, (smoothing.span,))[:, 0]
        return [FixedMenu(_plain_lowess(grid, basis, residual)) for (grid, basis), residual in zip(each, residuals)]
    trends, freedom, neutral = _trends(grids, bases)
    return [
        TrendMenu(_free_the_ties(leftovers, grid, basis), own_trends, freedom, rows, neutral)
        for (grid, basis), leftovers, own_trends in zip(each, _lowess_leftovers(grids, bases), trends)
    ]


def opening_smoother(grid: Grid, basis: Basis, freedom: float) -> Smoother:
    """A quick first smoother, from the line, the normal scores and slow waves in the ranks."""
    ranks, waves = np.cumsum(basis.mass) - basis.mass / 2, np.arange(1, max(2, int(freedom) - 1))[:, None]
    if grid.period is None:
        curves = np.vstack([basis.ramp, basis.unit(np.vstack([grid.unit_knots, np.cos(np.pi * (waves + 1) * ranks)]))])
    else:
        curves = basis.unit(np.sin(2 * np.pi * ((waves + 1) // 2 * grid.unit_knots + waves / 4)))
    curves = curves[: max(1, int(freedom))]
    return Smoother.onto(np.vstack([_tie_indicators(grid, basis), curves]) if grid.ties else curves)


def level_gains(counts: Floats, prior_rows: Floats | float) -> Floats:
    """How much of each level's mean to keep. The pull toward zero fades out as a level stops being rare."""
    return counts / (counts + prior_rows * np.maximum(1 - counts / _RARE_ROWS, 0))


def _lowess_leftovers(grids: Sequence[Grid], bases: Basis) -> Floats:
    """No smoother at all, then lowess at each span, then ever less restraint than at the smallest."""
    residual = _lowess_residuals(grids, bases, SPANS)
    leftovers = np.empty((len(grids), 1 + len(SPANS) + len(_BEYOND_SMALLEST_SPAN), bases.size, bases.size))
    leftovers[:, 0] = np.eye(bases.size)
    # Smoothing the residuals again and adding them back (Tukey's twicing) removes most of the bias.
    leftovers[:, 1 : len(SPANS) + 1] = residual.swapaxes(2, 3).copy() @ residual
    leftovers[:, len(SPANS) + 1 :] = _BEYOND_SMALLEST_SPAN[:, None, None] * leftovers[:, len(SPANS), None]
    return leftovers


def _trends(grids: Sequence[Grid], bases: Basis) -> tuple[Floats, Floats, int]:
    """Each column's trends, the freedom spent in picking each, and which is the neutral one.

    On a circle they are sine waves. Otherwise: the line, a faint line, shifted powers, logits for bounded
    columns, arcsinh for two heavy tails, and the normal scores.
    """
    knots = np.array([grid.unit_knots for grid in grids])[:, None]
    if grids[0].period is not None:
        return bases.unit(np.sin(2 * np.pi * knots + _PHASES)), np.ones(len(_PHASES)), 0
    powers = power_menu(knots[:, 0], bases.mass, _TREND_EXPONENTS, _TREND_POLES)
    logits = np.log((knots + _LOGIT_MARGINS[0]) / (1 + _LOGIT_MARGINS[1] - knots))
    from_median = knots - powers.shift[:, :1, None]
    arcsinhs = np.arcsinh(from_median / (np.abs(from_median) @ bases.mass[:, :, None] * _ARCSINH_SCALES))
    curves = np.concatenate([knots, powers.at(knots[:, 0]), logits, arcsinhs], axis=1)
    trends = np.concatenate([bases.unit(curves), bases.ramp[:, None]], axis=1)
    trends[:, 1] *= np.sqrt(_FAINT_LINE_GAIN)
    count = trends.shape[1]
    return trends, np.where(np.arange(count) < 2, 0, _FREEDOM_TO_PICK_A_TREND), count - 1


def _plain_lowess(grid: Grid, basis: Basis, residual: Floats) -> Smoother:
    exact = _tie_indicators(grid, basis)
    residual = _without(exact) @ residual
    if grid.period is None:
        exact = np.vstack([exact, basis.unit(grid.unit_knots)])
    back, gains, into = np.linalg.svd(np.eye(basis.size) - residual @ _without(exact))
    return Smoother(into.T * np.sqrt(gains), back * np.sqrt(gains), float(np.vdot(into.T * gains, back)))


def _without(curves: Floats) -> Floats:
    """The projection that removes these curves."""
    directions = np.linalg.qr(curves.T)[0]
    return np.eye(len(directions)) - directions @ directions.T


def _lowess_residuals(grids: Sequence[Grid], bases: Basis, spans: tuple[float, ...]) -> Floats:
    circular, mass, from_knots = grids[0].period is not None, bases.mass.copy(), bases.from_knots.copy()
    for own, grid in zip(mass, grids):
        # A large tie has its own mean, so it takes next to no room among the ranks.
        own[list(grid.ties)] *= 1e-6
    count = len(grids[0]) - circular
    from_knots[..., 0] += from_knots[..., count:].sum(axis=-1)
    smoothers = lowess_matrices(mass[:, :count], spans, circular, bases.to_knots[:, :count], from_knots[..., :count])
    return np.eye(bases.size) - smoothers


def _polynomial_menu(grid: Grid, basis: Basis, degree: int | None, rows: float) -> Menu:
    from statsmodels.regression.linear_model import OLS

    identity, knots = np.eye(basis.size), grid.unit_knots
    degrees = range(1, _HIGHEST_DEGREE + 1) if degree is None else [degree]
    leftovers = []
    for order in degrees:
        order = min(order, basis.size)
        if grid.period is None:
            terms = np.polynomial.chebyshev.chebvander(2 * knots - 1, order).T[1:]
        else:
            angles = 2 * np.pi * np.outer(np.arange(1, max(1, min(order, basis.size // 2)) + 1), knots)
            terms = np.vstack([np.sin(angles), np.cos(angles)])
        design = basis.unit(terms).T
        leftovers.append(identity - design @ OLS(identity, design).fit().params)
    no_trend = np.zeros((1, basis.size))
    return TrendMenu(_free_the_ties(np.array(leftovers), grid, basis), no_trend, np.zeros(1), rows)


def _tie_indicators(grid: Grid, basis: Basis) -> Floats:
    indicators = np.eye(len(grid))[list(grid.ties)]
    if grid.period is not None:
        indicators[:, -1] = indicators[:, 0]
    return basis.unit(indicators)


def _free_the_ties(leftovers: Floats, grid: Grid, basis: Basis) -> Floats:
    """Give each large tie a value of its own, which no smoother restrains."""
    for indicator in _tie_indicators(grid, basis) if grid.ties else ():
        left = leftovers @ indicator
        leftovers = leftovers - left[:, :, None] * (left / (left @ indicator + 1e-12)[:, None])[:, None]
    return leftovers
