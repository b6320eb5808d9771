"""Transforms that have a name: a power or the log of the distance from a round number."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pdlinear.numerics.outliers import Range
from pdlinear.power.curve import PowerCurve

# Yeo-Johnson reaches a root of x at x = 0 only as its scale vanishes. This share of the range is as good as none.
_VANISHING_SCALE = 1e-36
# A log or a root is still exact on new rows where its slope is this many times smaller than in the training range.
_MOST_FLATTENING = 1e3


@dataclass(frozen=True)
class Expression:
    """`(x - origin) ** power` or, if `mirrored`, `(origin - x) ** power`, signed so as to rise. Power 0 is the log."""

    power: float = 1.0
    origin: float = 0.0
    mirrored: bool = False

    @property
    def lambda_(self) -> float:
        return 2 - self.power if self.mirrored else self.power

    def curve(self, inliers: Range, whole: Range, first_step: float) -> PowerCurve:
        """The Yeo-Johnson curve that is the expression, but for its mean and its spread.

        It holds for outliers too, as far as they lie in its domain. `first_step` is the distance from the
        smallest value to the next, over which a root or a square of zero takes the slope that it goes on with.
        """
        side, width = -1 if self.mirrored else 1, inliers[1] - inliers[0]
        (near, far), inlier_near = whole[::side], inliers[self.mirrored]
        near = near if side * (near - self.origin) > 0 else inlier_near
        distance = side * (near - self.origin)
        scale = distance or max(width * _VANISHING_SCALE, float(np.finfo(float).tiny))
        curve = PowerCurve(near, scale, self.lambda_, self.lambda_, right_rate=side, left_rate=-side)
        exact = min(near, far), max(near, far)
        curve = curve.covering(exact, exact, flattening=_MOST_FLATTENING)
        if not distance:
            curve = replace(curve, low=0.0, low_slope=(first_step / scale) ** (self.power - 1) / self.power)
        return curve

    def unstandardized(self, curve: PowerCurve) -> PowerCurve:
        """The same curve, with the values of the expression itself."""
        side = -1 if self.mirrored else 1
        if not self.power:
            return replace(curve, mean=-side * float(np.log(curve.scale)), sd=1.0)
        mean = 0.0 if curve.shift == self.origin else -side / self.power
        return replace(curve, mean=mean, sd=float(np.exp(-self.power * np.log(curve.scale)) / abs(self.power)))

    def __str__(self) -> str:
        if self.power == 1:
            return "x"
        number = f"{abs(self.origin):.12g}"
        if self.mirrored:
            base = f"{self.origin:.12g} - x" if self.origin else "-x"
        else:
            base = f"x {'-' if self.origin > 0 else '+'} {number}" if self.origin else "x"
        grouped, size = base if base == "x" else f"({base})", abs(self.power)
        exponent = f"{size:g}" if size * 4 % 1 == 0 else f"({Fraction(size).limit_denominator(12)})"
        text = {0: f"log({base})", 0.5: f"sqrt({base})", 1: grouped}.get(size, f"{grouped}**{exponent}")
        falls = (self.power < 0) != self.mirrored
        return f"{'-' if falls else ''}{'1/' if self.power < 0 else ''}{text}"


def describe(curve: PowerCurve) -> str:
    """A transform that has no shorter name."""
    if curve.is_straight:
        return "x"
    if curve.left != curve.right or curve.left_rate != curve.right_rate:
        return f"two_tailed(x, {curve.left:.3g}, {curve.right:.3g})"
    shifted = f"x {'-' if curve.shift >= 0 else '+'} {abs(curve.shift):.9g}"
    return f"yeojohnson(({shifted}) / {curve.scale:.9g}, {curve.right:g})"
