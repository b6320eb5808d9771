"""The level and the slope with which a curve leaves the training data."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats

# The last segment alone rests on a row or two, so a slope is taken over this share of the range, and of the rows.
_END_RANGE, _END_MASS = 0.15, 0.03
_LAST_ROWS = 0.1


@dataclass(frozen=True)
class End:
    """One end of a curve, seen from inside: `distances` run up to 0, the end, in units of the inliers' range.

    The curve goes on from `level`, with the slope that `weights` make of its values. `other_slope` is another fair
    reading of that. `half` is the knot at which its outer half starts. `actual` is the curve itself, where `values`
    are its course without episodes.
    """

    distances: Floats
    values: Floats
    half: int
    level: float
    weights: Floats
    other_slope: float
    actual: Floats

    @classmethod
    def of(cls, distances: Floats, values: Floats, ranks: Floats, room: Floats) -> "End":
        """A curve that wavers, or turns in its last rows, goes on along the line through its outer half.

        `room` is each knot's share of the range. Weighted by rows instead, a line would miss the end of a long tail.
        """
        half = min(int(ranks.searchsorted(0.5)), len(ranks) - 2)
        steps, long = values[half + 1 :] - values[half:-1], _line_weights(distances, room, half)
        turns = ranks[half + 1 : -1][steps[1:] * steps[:-1] < -1e-18]
        if len(turns) > 1 or (len(turns) and turns[0] > 1 - _LAST_ROWS):
            level = room[half:] @ (values - long @ values * distances)[half:] / room[half:].sum()
            return cls(distances, values, half, level, long, float(_line_weights(distances, room, 0) @ values), values)
        start = min(float(np.interp(1 - _END_MASS, ranks, distances)), -_END_RANGE)
        knots = np.arange(len(ranks))
        chord = np.maximum(1 - np.abs(knots - np.interp(start, distances, knots)), 0)
        chord[-1] -= 1
        return cls(distances, values, half, values[-1], chord / start, float(long @ values), values)

    def carried(self, distances: Floats, actual: Floats) -> "End":
        """On to the end of the actual curve, which a late episode puts further out."""
        past = distances[len(self.values) :] - distances[len(self.values) - 1]
        values = np.append(self.values, self.level + self.slope * past)
        level, weights = values[-1] if len(past) else self.level, np.append(self.weights, 0 * past)
        return End(distances, values, self.half, level, weights, self.other_slope, actual)

    @cached_property
    def slope(self) -> float:
        return float(self.weights @ self.values)

    def slope_error(self, covariance: Floats) -> float:
        return math.sqrt(abs(self.weights @ covariance @ self.weights) + (self.slope - self.other_slope) ** 2)

    def wander(self) -> float:
        """How far, over one range, a random walk would stray whose slope changes as much from knot to knot.

        A turn or an episode in the last rows, which the curve leaves behind as it goes on, may be such a stray too.
        """
        distances, values = self.distances[self.half :], self.values[self.half :]
        widths = distances[1:] - distances[:-1] + 1e-12
        slopes = (values[1:] - values[:-1]) / widths
        variances = np.square(slopes[1:] - slopes[:-1]) * widths[1:] * widths[:-1]
        return math.sqrt(variances.sum() / (2 * widths.sum()) + (self.actual[-1] - self.level) ** 2 / _LAST_ROWS)


def _line_weights(distances: Floats, room: Floats, start: int) -> Floats:
    """The weights on the knots that give the least-squares slope from this knot on."""
    weights, room = np.zeros(len(room)), room[start:]
    offsets = distances[start:] - room @ distances[start:] / room.sum()
    weights[start:] = room * offsets
    return weights / (weights[start:] @ offsets + 1e-300)
