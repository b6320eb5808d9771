"""A fitted Yeo-Johnson transform."""

from dataclasses import dataclass, replace

import numpy as np

from pdlinear.numerics.arrays import Floats, chunks
from pdlinear.numerics.outliers import Range
from pdlinear.power.yeojohnson import Tails

_MOST_SLOPE_CHANGE, _MOST_FLATTENING_TO_OUTLIERS = 5.0, 1e3
_STEPS = np.append(0, np.geomspace(1e-6, 1, 49))


@dataclass(frozen=True)
class PowerCurve:
    """`(tails((x - shift) / scale) - mean) / sd`.

    Past `low` and `high`, which are on the scale of `(x - shift) / scale`, it follows its tangent.
    That keeps it from exploding or levelling off, and so keeps its inverse finite. Where the tangent at `low`
    is vertical or flat, `low_slope` stands in for it.
    """

    shift: float
    scale: float
    right: float = 1.0
    left: float = 1.0
    right_rate: float = 1.0
    left_rate: float = 1.0
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    sd: float = 1.0
    low_slope: float | None = None

    invertible = True

    @property
    def is_straight(self) -> bool:
        return self.right == self.left == 1

    @property
    def tails(self) -> Tails:
        return Tails(self.right, self.left, self.right_rate, self.left_rate)

    def covering(self, inliers: Range, whole: Range, flattening: float = _MOST_SLOPE_CHANGE) -> "PowerCurve":
        """The curve whose formula holds on the range of the `inliers`, and past it while the slope stays much the same.

        A tail that flattens keeps its formula out to the outliers at the ends of the `whole` range.
        """
        if self.is_straight:
            return self
        ends, extremes = ((np.array(each)[:, None] - self.shift) / self.scale for each in (inliers, whole))
        points = np.hstack([ends + 2 * flattening * (ends - ends[::-1]) * _STEPS, ends + (extremes - ends) * _STEPS])
        with np.errstate(invalid="ignore", divide="ignore"):
            changes = self.tails.log_slope(points) - self.tails.log_slope(ends)
        least = -np.log([flattening, _MOST_FLATTENING_TO_OUTLIERS]).repeat(len(_STEPS))
        steady = (changes > least) & (changes < np.log(_MOST_SLOPE_CHANGE))
        return replace(self, low=float(points[0, steady[0]].min()), high=float(points[1, steady[1]].max()))

    def folded(self) -> "PowerCurve":
        """The same straight line, with the column's mean as its shift and its sd as its scale."""
        return PowerCurve(self.shift + self.mean * self.scale, self.scale * self.sd)

    def restandardized(self, mean: float, sd: float) -> "PowerCurve":
        """The curve whose output is this one's less `mean`, over `sd`."""
        return replace(self, mean=float(self.mean + mean * self.sd), sd=float(self.sd * sd))

    def __call__(self, points: Floats, out: Floats | None = None) -> Floats:
        result = np.empty(len(points)) if out is None else out
        for rows in chunks(len(points)):
            scaled = (points[rows] - self.shift) / self.scale
            np.divide(self._bend(scaled) - self.mean, self.sd, out=result[rows])
        return result

    def inverse(self, values: Floats) -> Floats:
        bent = values * self.sd + self.mean
        inside = bent.clip(*self.tails(np.array([self.low, self.high])))
        with np.errstate(divide="ignore", invalid="ignore"):
            # Rounding can carry the end of a flat tail onto its asymptote.
            scaled = self.tails.inverse(inside)
        scaled = np.where(np.isfinite(scaled), scaled, np.where(inside < 0, self.low, self.high)) + 0 * inside
        return (scaled + (bent - inside) / self._slope(scaled)) * self.scale + self.shift

    def _bend(self, scaled: Floats) -> Floats:
        if self.is_straight:
            return scaled
        outside = np.flatnonzero((scaled < self.low) | (scaled > self.high))
        if not len(outside):
            return self.tails(scaled)
        inside = scaled.clip(self.low, self.high)
        bent = self.tails(inside)
        bent[outside] += (scaled[outside] - inside[outside]) * self._slope(inside[outside])
        return bent

    def _slope(self, scaled: Floats) -> Floats:
        slopes = np.exp(self.tails.log_slope(scaled))
        return slopes if self.low_slope is None else np.where(scaled <= self.low, self.low_slope, slopes)
