"""A column's knots, and where rows fall between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints

# An outlier stands this share of the inliers' range beyond its neighbour, wherever it really is.
_OUTLIER_STEP = 0.05


@dataclass(frozen=True)
class Grid:
    """Knots at values of a column, or one for each level.

    With a `period`, the last knot is the first one a period later. `ties` marks the knots that hold a large
    group of equal values, and `outliers` counts the knots at each end that hold outliers.
    """

    knots: Floats
    levels: bool = False
    period: float | None = None
    ties: tuple[int, ...] = ()
    outliers: tuple[int, int] = (0, 0)

    @classmethod
    def of_levels(cls, count: int) -> "Grid":
        return cls(np.arange(float(count)), levels=True)

    def __len__(self) -> int:
        return len(self.knots)

    @property
    def inliers(self) -> slice:
        return slice(self.outliers[0], len(self) - self.outliers[1])

    @cached_property
    def widths(self) -> Floats:
        return rises(self.knots)

    @cached_property
    def unit_knots(self) -> Floats:
        """The knots on a scale from 0 to 1 over the inliers, where no arithmetic on them overflows."""
        inner = self.knots[self.inliers]
        return (self.knots - inner[0]) / (inner[-1] - inner[0] or 1)

    @cached_property
    def winsorized_knots(self) -> Floats:
        """`unit_knots`, with the outliers drawn in to just past the ends."""
        if not any(self.outliers):
            return self.unit_knots
        below, above = (_OUTLIER_STEP * np.arange(1, count + 1) for count in self.outliers)
        return np.concatenate([-below[::-1], self.unit_knots[self.inliers], 1 + above])

    def wrap(self, values: Floats) -> Floats:
        if self.period is None:
            return values
        phase = phases(values, self.period)
        return np.where(phase < self.knots[0], phase + self.period, phase)

    def locate(self, values: Floats) -> tuple[Ints, Floats]:
        """The knot at or below each value, and its fraction of the way to the next. NaN gives a NaN fraction."""
        if self.levels:
            return np.fmax(values, 0).astype(np.intp), values * 0
        values = self.wrap(values)
        segment = count_reached(self.knots[1:], values)
        fraction = values - self.knots.take(segment)
        fraction /= self.widths.take(segment)
        return segment, fraction


def rises(values: Floats) -> Floats:
    """The step from each knot to the next. The last step is repeated, so that lines carry on."""
    steps = np.zeros(values.shape)
    np.subtract(values[1:], values[:-1], out=steps[:-1])
    steps[-1] = steps[len(values) - 2]
    return steps


def along(values: Floats, segment: Ints, fraction: Floats, out: Floats) -> None:
    """Read the curve with these values at the knots, at located points."""
    segment = segment.astype(np.intp, copy=False)
    np.multiply(fraction, rises(values).take(segment), out=out)
    out += values.take(segment)


def count_reached(edges: Floats, values: Floats) -> Ints:
    """How many edges each value has reached: `searchsorted`, but for a few edges without its branches."""
    if len(edges) > 255:
        return edges.searchsorted(values, "right")
    reached = np.ascontiguousarray(values) >= edges[:, None]
    return np.add.reduce(reached.view(np.uint8), axis=0, dtype=np.uint8).astype(np.intp)


def phases(values: Floats, period: float) -> Floats:
    """Values folded into one period, rounded so that equal phases are equal numbers."""
    steps = 3600 * 7 * 2.0**12
    return np.round(values % period / period * steps) % steps * period / steps


def midranks(mass: Floats) -> Floats:
    """The share of the rows below the middle of each knot's share."""
    return (np.cumsum(mass, axis=-1) - mass / 2) / mass.sum(axis=-1, keepdims=True)


def normal_scores(mass: Floats, least_tail: float = 1e-12) -> Floats:
    from scipy.special import ndtri

    return ndtri(midranks(mass).clip(least_tail, 1 - least_tail))
