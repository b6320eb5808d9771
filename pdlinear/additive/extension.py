"""How a curve goes on past the ends of the training data, and how unsure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.additive.ends import End
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid, midranks

# A trend is followed until its standard error is this share of the noise, or of the trend's own rise.
_TRUSTED_ERROR, _TRUSTED_SHARE = 0.3, 0.05
_SHORTEST_REACH = 0.1


@dataclass(frozen=True)
class Extension:
    """A curve with these values and masses at a grid's slots, to be carried on past both ends.

    `usual` is the same curve outside any episodes, whose course is then the one to follow. A curve that is
    `monotone` cannot go back to that course, and keeps beside it.
    """

    grid: Grid
    values: Floats
    mass: Floats
    usual: "Extension | None" = None
    monotone: bool = False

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
        return [self._end(slice(None, None, -1)), self._end(slice(None))]

    def _end(self, outward: slice) -> End:
        def seen(values: Floats) -> Floats:
            return values[self.grid.inliers][outward]

        knots, values, mass = seen(self.grid.knots), seen(self.values), seen(self.mass)
        # Each end is measured from itself. Seen from the other, knots that crowd near it could round to one place.
        width, steps = knots[-1] - knots[0], knots[1:] - knots[:-1]
        distances = (knots - knots[-1]) / width
        room = np.concatenate([steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]]) / width
        if self.usual is None:
            return End.of(distances, values, midranks(mass), room)
        # Where the usual rows have ended, their curve is only a guess.
        own = slice(np.flatnonzero(seen(self.usual.mass) > mass / 2).max(initial=1) + 1)
        end = End.of(distances[own] - distances[own][-1], seen(self.usual.values)[own], midranks(mass[own]), room[own])
        return end.carried(distances, values)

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
                slope, stretch = (points[-1][1] - end.actual[-1]) / covered, min(reach, 1) * covered
            else:
                slope, level, step = end.slope, end.actual[-1] if self.monotone else end.level, _SHORTEST_REACH / 2
                # The curve goes back to its course at once, unless it can do so without turning and losing its inverse.
                if abs(end.actual[-1] - level) > abs(slope) * step:
                    step = min(max(-end.distances[-2], abs(np.spacing(edge)) / width), step)
                points, stretch = [(edge + sign * step * width, level + slope * step)], min(reach, 1) - step
            knot, height = points[-1]
            points.append((knot + sign * width * stretch, height + slope * stretch))
            points.append((knot + 2 * sign * width * stretch, height + slope * stretch * (1 + (reach > 1))))
            outer += points[::sign]
        mass = mass[grid.inliers]
        return KnotCurve(Grid(inner), values[grid.inliers], mass / mass.sum(), gap, *np.array(outer).T.copy())
