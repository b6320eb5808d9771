"""The Yeo-Johnson transform, with an exponent for each tail.

`left` follows SciPy's convention, so that `right == left` is `scipy.stats.yeojohnson`.
"""

import numpy as np
from numpy.typing import ArrayLike

from pdlinear.numerics.arrays import Floats

# Stands in for a power of 0: `expm1(power * x) / power` is then x to the last digit.
_NEARLY_ZERO = 1e-100


def tail_powers(values: Floats, right: ArrayLike, left: ArrayLike) -> Floats:
    """The power that applies to each value, on its side of zero."""
    positive, negative = np.asarray(right, float), 2 - np.asarray(left, float)
    positive = np.where(positive == 0, _NEARLY_ZERO, positive)
    return np.where(values >= 0, positive, np.where(negative == 0, _NEARLY_ZERO, negative))


def yeojohnson(values: Floats, right: ArrayLike, left: ArrayLike) -> Floats:
    powers = tail_powers(values, right, left)
    return np.copysign(np.expm1(powers * np.log1p(np.abs(values))) / powers, values)


def inverse(values: Floats, right: ArrayLike, left: ArrayLike) -> Floats:
    powers = tail_powers(values, right, left)
    return np.copysign(np.expm1(np.log1p(powers * np.abs(values)) / powers), values)


def log_slope(values: Floats, right: ArrayLike, left: ArrayLike) -> Floats:
    return (tail_powers(values, right, left) - 1) * np.log1p(np.abs(values))
