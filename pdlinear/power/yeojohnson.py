"""The Yeo-Johnson transform, and its extension to tails that each bend in their own way."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pdlinear.numerics.arrays import Floats


@dataclass(frozen=True)
class Tails:
    """On each side of zero, `((1 + rate * |x|) ** power - 1) / (rate * power)` with the sign of x.

    With the default rates and `right == left`, this is `scipy.stats.yeojohnson`. A negative rate puts a
    pole at `|x| = -1 / rate`, as undoing saturation needs. Whatever the rate, a lambda above 1 is convex.
    """

    right: ArrayLike
    left: ArrayLike
    right_rate: float = 1.0
    left_rate: float = 1.0

    def __call__(self, values: Floats) -> Floats:
        rates, powers = self._at(values)
        # At so slight a power the formula is the log, to the last digit.
        powers = powers + 1e-100
        bent = np.expm1(powers * np.log(np.abs(values) * rates + 1))
        bent /= rates * powers
        return np.copysign(bent, values)

    def inverse(self, values: Floats) -> Floats:
        rates, powers = self._at(values)
        sizes, is_log = np.abs(values) * rates, powers == 0
        return np.copysign(np.expm1(np.log1p(powers * sizes) / (powers + is_log) + sizes * is_log) / rates, values)

    def log_slope(self, values: Floats) -> Floats:
        rates, powers = self._at(values)
        return (powers - 1) * np.log1p(np.abs(values) * rates)

    def powers(self) -> tuple[Floats, Floats]:
        right, left = np.asarray(self.right, float), np.asarray(self.left, float)
        return right if self.right_rate > 0 else 2 - right, 2 - left if self.left_rate > 0 else left

    def _at(self, values: Floats) -> tuple[Floats | float, Floats]:
        on_right = values >= 0
        if on_right.all():
            return self.right_rate, self.powers()[0]
        same = self.right_rate == self.left_rate
        rates = self.right_rate if same else np.where(on_right, self.right_rate, self.left_rate)
        return rates, np.where(on_right, *self.powers())


def yeojohnson(values: Floats, exponent: ArrayLike) -> Floats:
    return Tails(exponent, exponent)(values)
