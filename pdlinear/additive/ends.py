"""How a curve goes on past the ends of the training data, and how unsure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid, midranks

# A trend is followed until its standard error is this share of the noise, or of the trend's own rise.
_TRUSTED_ERROR, _TRUSTED_SHARE = 0.3, 0.05
# The last segment alone rests on a row or two, so a slope is taken over this share of the range, and of the rows.
_END_RANGE, _END_MASS = 0.15, 0.03
_LAST_ROWS = 0.1
_SHORTEST_REACH = 0.1


@dataclass(frozen=True)
class End:
    """One end of a curve, seen from inside: `distances` run up to 0, the end, in units of the inliers' range.

    The curve goes on from `level`, with the slope that `weights` make of its values. `other_slope` is another fair
    reading of that. `half` is the knot at which its outer half starts.
    """

    distances: Floats
    values: Floats
    half: int
    level: float
    weights: Floats
    other_slope: float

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
            return cls(distances, values, half, level, long, float(_line_weights(distances, room, 0) @ values))
        start = min(float(np.interp(1 - _END_MASS, ranks, distances)), -_END_RANGE)
        knots = np.arange(len(ranks))
        chord = np.maximum(1 - np.abs(knots - np.interp(start, distances, knots)), 0)
        chord[-1] -= 1
        return cls(distances, values, half, values[-1], chord / start, float(long @ values))

    @cached_property
    def slope(self) -> float:
        return float(self.weights @ self.values)

    def slope_error(self, covariance: Floats) -> float:
        return math.sqrt(abs(self.weights @ covariance @ self.weights) + (self.slope - self.other_slope) ** 2)

    def wander(self) -> float:
        """How far, over one range, a random walk would stray whose slope changes as much from knot to knot.

        A turn in the last rows, which the curve leaves behind as it goes on, may be such a stray too.
        """
        distances, values = self.distances[self.half :], self.values[self.half :]
        widths = distances[1:] - distances[:-1] + 1e-12
        slopes = (values[1:] - values[:-1]) / widths
        variances = np.square(slopes[1:] - slopes[:-1]) * widths[1:] * widths[:-1]
        return math.sqrt(variances.sum() / (2 * widths.sum()) + (values[-1] - self.level) ** 2 / _LAST_ROWS)


@dataclass(frozen=True)
class Extension:
    """A curve with these values and masses at a grid's slots, to be carried on past both ends."""

    grid: Grid
    values: Floats
    mass: Floats

    def endless(self) -> KnotCurve:
        return self._curve([np.inf, np.inf])

    def trusted(self, covariance: Floats, noise_sd: float, is_plain_line: bool) -> tuple[KnotCurve, Floats]:
        """The curve, and for each end its drift and its wander. `covariance` is that of its slots.

        A trend is followed while its error is small beside the noise or itself, and for one range at most. So no
        value, not even a code such as 9999, can blow up a curve. The part of a trend that is not followed may still
        be real, so it counts in the drift. At a distance d past the data, the variance of a fitted line grows as
        d² + d, and so does that of a random walk with a fitted trend.
        """
        inner, reaches, drifts = covariance[self.grid.inliers, self.grid.inliers], [], np.zeros((2, 2))
        for side, (end, own) in enumerate(zip(self._ends, (inner[::-1, ::-1], inner))):
            error = end.slope_error(own)
            reach = max(_TRUSTED_ERROR * noise_sd, _TRUSTED_SHARE * abs(end.slope)) / (error + 1e-300)
            # Rounded, so that rounding in the errors moves no prediction.
            reaches.append(np.inf if is_plain_line else round(min(max(reach, _SHORTEST_REACH), 1), 2))
            wander = math.hypot(error, end.wander())
            drifts[:, side] = math.hypot(wander, end.slope * max(1 - reaches[-1], 0)), wander
        return self._curve(reaches), drifts

    @cached_property
    def _ends(self) -> list[End]:
        if self.grid.levels or self.grid.period is not None:
            return []
        inliers = self.grid.inliers
        knots, values, ranks = self.grid.knots[inliers], self.values[inliers], midranks(self.mass[inliers])
        # Each end is measured from itself. Seen from the other, knots that crowd near it could round to one place.
        width, steps = knots[-1] - knots[0], knots[1:] - knots[:-1]
        room = np.concatenate([steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]]) / width
        return [
            End.of((knots[0] - knots[::-1]) / width, values[::-1], 1 - ranks[::-1], room[::-1]),
            End.of((knots - knots[-1]) / width, values, ranks, room),
        ]

    def _curve(self, reaches: Sequence[float]) -> KnotCurve:
        """It runs through any outliers, then follows each end's trend for so many of its ranges, then is level."""
        grid, gap, values, mass = self.grid, float(self.values[-1]), self.values[:-1], self.mass[:-1]
        if not self._ends:
            return KnotCurve(Grid(grid.knots, grid.levels, grid.period), values, mass / mass.sum(), gap)
        inner, outer = grid.knots[grid.inliers], []
        width = inner[-1] - inner[0]
        outliers = range(grid.inliers.start)[::-1], range(grid.inliers.stop, len(grid))
        for end, edge, sign, beyond, reach in zip(self._ends, (inner[0], inner[-1]), (-1, 1), outliers, reaches):
            if points := [(grid.knots[k], values[k]) for k in beyond]:
                covered = abs(points[-1][0] - edge) / width
                slope, stretch = (points[-1][1] - end.values[-1]) / covered, min(reach, 1) * covered
            else:
                slope, step = end.slope, min(-end.distances[-2], _SHORTEST_REACH / 2)
                points, stretch = [(edge + sign * step * width, end.level + slope * step)], min(reach, 1) - step
            knot, height = points[-1]
            points.append((knot + sign * width * stretch, height + slope * stretch))
            points.append((knot + 2 * sign * width * stretch, height + slope * stretch * (1 + (reach > 1))))
            outer += points[::sign]
        mass = mass[grid.inliers]
        return KnotCurve(Grid(inner), values[grid.inliers], mass / mass.sum(), gap, *np.array(outer).T.copy())


def _line_weights(distances: Floats, room: Floats, start: int) -> Floats:
    """The weights on the knots that give the least-squares slope from this knot on."""
    weights, room = np.zeros(len(room)), room[start:]
    offsets = distances[start:] - room @ distances[start:] / room.sum()
    weights[start:] = room * offsets
    return weights / (weights[start:] @ offsets + 1e-300)
