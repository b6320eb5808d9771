"""Making a curve monotone."""

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import normal_scores


def nearest_monotone(values: Floats, mass: Floats, sign: float) -> Floats:
    """The closest curve that rises if `sign` is positive, and otherwise falls."""
    if (sign * np.diff(values) >= 0).all():
        return values
    from scipy.optimize import isotonic_regression

    return isotonic_regression(values, weights=mass + 1e-12 * mass.max(), increasing=sign > 0).x


def closer_direction(values: Floats, mass: Floats) -> int:
    """1 if the curve is closer to a rising one than to a falling one, and otherwise -1."""
    return min((1, -1), key=lambda sign: mass @ (nearest_monotone(values, mass, sign) - values) ** 2)


def strictly_monotone(values: Floats, mass: Floats, sign: float) -> Floats:
    """The nearest monotone curve, with its flat runs tilted just enough to have an inverse."""
    values = nearest_monotone(values, mass, sign)
    rise = max(abs(values[-1] - values[0]), 1e-3)
    if np.abs(np.diff(values)).min() > 1e-8 * rise:
        return values
    return values + 1e-6 * sign * rise * (normal_scores(mass) + np.linspace(-1, 1, len(mass)))
