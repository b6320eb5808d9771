"""Making a curve monotone."""

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.grid import normal_scores


def is_monotone(values: Floats) -> bool:
    steps = np.diff(values)
    slack = 1e-9 * np.abs(values).max()
    return bool(steps.min() >= -slack or steps.max() <= slack)


def nearest_monotone(values: Floats, mass: Floats) -> tuple[Floats, Ints]:
    """The closest increasing or decreasing curve, and the knots at which its flat runs start."""
    if is_monotone(values):
        return values, np.arange(len(values))
    from scipy.optimize import isotonic_regression

    fits = [isotonic_regression(values, weights=mass, increasing=way) for way in (True, False)]
    best = min(fits, key=lambda fit: mass @ (fit.x - values) ** 2)
    return best.x, best.blocks[:-1]


def strictly_monotone(values: Floats, mass: Floats) -> Floats:
    """The nearest monotone curve, with its flat runs tilted just enough to have an inverse."""
    values = nearest_monotone(values, mass)[0]
    rise = values[-1] - values[0]
    if np.abs(np.diff(values)).min() > 1e-8 * abs(rise):
        return values
    return values + 1e-5 * rise * (normal_scores(mass) + np.linspace(-1, 1, len(mass)))
