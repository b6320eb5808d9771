"""Which smoothers each kind of column may choose from."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.basis import Basis
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.lowess import SPANS, lowess_matrices
from pdlinear.numerics.powers import power_menu
from pdlinear.numerics.smoothers import FixedMenu, Menu, ShrinkageMenu, Smoother, TrendMenu

_RARE_ROWS = 30
_PRIOR_ROWS = np.array([1e3, 300, 100, 40, 20, 10, 5, 2.5, 1.2, 0.5, 0.1, 0])
_TREND_EXPONENTS = np.array([-1, -0.5, 0, 0.5, 1.5, 2, 3])
_TREND_POLES = np.array([0.003, 0.015, 0.05, 0.15, 0.4, 1, 3])
_LOGIT_MARGINS = np.array([[0.001], [0.005], [0.02], [0.06], [0.2]])
_ARCSINH_SCALES = np.array([[0.25], [0.5], [1], [2]])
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


def menu_for(kind: str, grid: Grid, basis: Basis, rows: float, smoothing: Smoothing) -> Menu:
    if grid.levels:
        return ShrinkageMenu(level_gains(basis.mass * rows, _PRIOR_ROWS[:, None]), np.sqrt(basis.mass))
    line = basis.unit(grid.unit_knots)[:, None]
    if kind == "linear":
        return FixedMenu(Smoother(line, line, 1.0))
    if basis.size <= 2:
        return FixedMenu(Smoother.symmetric(np.eye(basis.size)))
    # A fee that grows with the table lets a straight relation come out straight, not just nearly so.
    entry_fee = float(np.log(rows) / 2)
    if smoothing.smoother == "poly":
        return _polynomial_menu(grid, basis, smoothing.degree, entry_fee)
    if smoothing.span is not None:
        return FixedMenu(_plain_lowess(grid, basis, smoothing.span))
    return _lowess_menu(grid, basis, entry_fee)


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


def _lowess_menu(grid: Grid, basis: Basis, entry_fee: float) -> Menu:
    residual = _lowess_residuals(grid, basis, SPANS)
    # Smoothing the residuals again and adding them back (Tukey's twicing) removes most of the bias.
    twiced = residual.transpose(0, 2, 1) @ residual
    beyond = _BEYOND_SMALLEST_SPAN[:, None, None] * twiced[-1]
    leftovers = _free_the_ties(np.concatenate([np.eye(basis.size)[None], twiced, beyond]), grid, basis)
    if grid.period is not None:
        shifts = np.linspace(0, np.pi, 36, endpoint=False)[:, None]
        waves = basis.unit(np.sin(2 * np.pi * grid.unit_knots + shifts))
        return TrendMenu(leftovers, waves, np.ones(len(waves)), entry_fee)
    trends = np.vstack([basis.unit(_trend_curves(grid.unit_knots, basis.mass)), basis.ramp])
    trends[1] *= np.sqrt(_FAINT_LINE_GAIN)
    freedom = np.where(np.arange(len(trends)) < 2, 0, _FREEDOM_TO_PICK_A_TREND)
    return TrendMenu(leftovers, trends, freedom, entry_fee, neutral_trend=len(trends) - 1)


def _trend_curves(knots: Floats, mass: Floats) -> Floats:
    """The line twice, then shifted powers, logits for bounded columns and arcsinh for two heavy tails."""
    powers = power_menu(knots, mass, _TREND_EXPONENTS, _TREND_POLES)
    logits = np.log((knots + _LOGIT_MARGINS) / (1 + _LOGIT_MARGINS - knots))
    from_median = knots - powers.shift[0]
    arcsinhs = np.arcsinh(from_median / (mass @ np.abs(from_median) * _ARCSINH_SCALES))
    return np.vstack([knots, powers.at(knots), logits, arcsinhs])


def _plain_lowess(grid: Grid, basis: Basis, span: float) -> Smoother:
    residual = _lowess_residuals(grid, basis, (span,))[0]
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


def _lowess_residuals(grid: Grid, basis: Basis, spans: tuple[float, ...]) -> Floats:
    circular = grid.period is not None
    mass = basis.mass.copy()
    # A large tie has its own mean, so it takes next to no room among the ranks.
    mass[list(grid.ties)] *= 1e-6
    count = len(grid) - circular
    from_knots = basis.from_knots[:, :count].copy()
    from_knots[:, 0] += basis.from_knots[:, count:].sum(axis=1)
    return np.eye(basis.size) - lowess_matrices(mass[:count], spans, circular, basis.to_knots[:count], from_knots)


def _polynomial_menu(grid: Grid, basis: Basis, degree: int | None, entry_fee: float) -> Menu:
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
    return TrendMenu(_free_the_ties(np.array(leftovers), grid, basis), no_trend, np.zeros(1), entry_fee)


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
