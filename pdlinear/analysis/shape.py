"""A curve's shape, in a word."""

import numpy as np

from pdlinear.additive.record import AdditiveRecord, AdditiveTerm
from pdlinear.frames.periodic import MONOTONE_KINDS
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.cubic import standardized
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.monotone import closer_direction, nearest_monotone

_LINEAR_AGREEMENT = 0.99
_SMALLEST_TURN = 0.5  # in standard deviations of the curve
# A curve turns only if the nearest monotone curve misses this share of its variance.
_LEAST_SHARE_IN_TURNS = 0.03
_SHAPES: dict[tuple[int, ...], str] = {(-1, 1): "U-shaped", (1, -1): "inverted-U"}


def noise_of(record: AdditiveRecord, term: AdditiveTerm) -> float:
    """The variance that noise gives to each degree of freedom of a predictor's curve."""
    per_row = 1 / record.target.curve.mass.prod() if record.log_odds else 1 - record.r2_adj
    return float(per_row * term.noise_factor / record.n_obs)


def is_flat(record: AdditiveRecord, term: AdditiveTerm) -> bool:
    """Whether a predictor's curve is too small to matter, or no larger than noise would make it."""
    # Collinear predictors split one effect, which may stand out from noise only as a whole.
    size = term.importance * (1 + len(term.confused_with))
    return bool(size < 0.005 or size**2 < (2 + 2 * term.df) * noise_of(record, term))


def shape(record: AdditiveRecord, term: AdditiveTerm) -> str:
    if is_flat(record, term):
        return "flat"
    if term.column.has_levels and term.column.kind not in MONOTONE_KINDS:
        return "levels"
    return "cyclic" if term.column.period is not None else numeric_shape(term.curve)


def numeric_shape(curve: KnotCurve) -> str:
    """Only a curve that has an inverse is called linear, increasing or decreasing without a "mostly"."""
    values, line = (standardized(each, curve.mass) for each in (curve.values, curve.grid.unit_knots))
    sign = closer_direction(values, curve.mass)
    if curve.mass @ (values - nearest_monotone(values, curve.mass, sign)) ** 2 >= _LEAST_SHARE_IN_TURNS:
        # A flick in the outermost rows is no turn.
        below = np.cumsum(curve.mass)
        legs = _legs(values[(below > 0.02) & (below - curve.mass < 0.98)])
        return _SHAPES.get(legs if len(legs) > 1 else _legs(values), "wavy")
    is_straight = (curve.mass @ (values * line)) ** 2 >= _LINEAR_AGREEMENT and not curve.grid.levels
    word = "linear" if is_straight else "increasing" if sign > 0 else "decreasing"
    return word if curve.invertible else f"mostly {word}"


def _legs(values: Floats) -> tuple[int, ...]:
    """The direction of each rise or fall that is large enough to count."""
    legs: list[int] = []
    low = high = values[0]
    for value in values.tolist():
        low, high = min(low, value), max(high, value)
        direction = 1 if value - low > _SMALLEST_TURN else -1 if high - value > _SMALLEST_TURN else 0
        if direction:
            legs += [direction] if legs[-1:] != [direction] else []
            low = high = value
    return tuple(legs)
