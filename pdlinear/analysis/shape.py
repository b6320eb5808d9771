"""A curve's shape, in a word."""

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.moments import standardized
from pdlinear.records.record import AdditiveRecord, AdditiveTerm

_LINEAR_AGREEMENT = 0.99
_SMALLEST_TURN = 0.5  # in standard deviations of the curve
_SHAPES = {(1,): "increasing", (-1,): "decreasing", (-1, 1): "U-shaped", (1, -1): "inverted-U"}


def is_flat(record: AdditiveRecord, term: AdditiveTerm) -> bool:
    """Whether a predictor's curve is too small to matter, or no larger than noise would make it."""
    noise = (1 - record.r2_adj) / record.n_obs
    # Collinear predictors split one effect, which may stand out from noise only as a whole.
    size = term.importance * (1 + len(term.confused_with))
    return bool(size < 0.005 or size**2 < (4 + 2 * term.freedom) * noise)


def shape(record: AdditiveRecord, term: AdditiveTerm) -> str:
    if is_flat(record, term):
        return "flat"
    if term.column.has_levels and term.column.kind != "monotone":
        return "levels"
    return "cyclic" if term.column.period is not None else _numeric_shape(term.curve)


def _numeric_shape(curve: KnotCurve) -> str:
    values, line = (standardized(each, curve.mass) for each in (curve.values, curve.grid.unit_knots))
    if (curve.mass @ (values * line)) ** 2 >= _LINEAR_AGREEMENT and not curve.grid.levels:
        return "linear"
    # A flick in the outermost rows is no turn.
    below = np.cumsum(curve.mass)
    inner = values[(below > 0.02) & (below - curve.mass < 0.98)]
    return _SHAPES.get(_legs(inner) or _legs(values), "wavy")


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
