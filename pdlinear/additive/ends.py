"""How a curve goes on past the ends of the training data."""

from dataclasses import dataclass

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
ENDLESS = np.full(2, np.inf)


@dataclass(frozen=True)
class End:
    """One end of a curve, seen from inside: `distances` run up to 0, the end, in units of the inliers' range."""

    distances: Floats
    values: Floats
    mass: Floats

    @classmethod
    def both(cls, grid: Grid, values: Floats, mass: Floats) -> tuple["End", "End"]:
        positions, values, mass = grid.unit_knots[grid.inliers], values[grid.inliers], mass[grid.inliers]
        return cls(-positions[::-1], values[::-1], mass[::-1]), cls(positions - 1, values, mass)

    def chord(self) -> Floats:
        """The weights on the knots that give the slope of the end stretch."""
        start = min(float(np.interp(1 - _END_MASS, midranks(self.mass), self.distances)), -_END_RANGE)
        place = np.interp(start, self.distances, np.arange(len(self.mass)))
        weights = -np.maximum(1 - np.abs(np.arange(len(self.mass)) - place), 0)
        weights[-1] += 1
        return weights / -start

    def trend(self) -> tuple[float, Floats, float]:
        """The level at which the curve goes on, the weights that give its slope, and another fair reading of that.

        A curve that wavers, or turns in its last rows, goes on along the line through its outer half.
        """
        ranks = midranks(self.mass)
        half = min(int(np.searchsorted(ranks, 0.5)), len(ranks) - 2)
        steps, long = np.diff(self.values[half:]), self._line_from(half)
        turns = ranks[half + 1 : -1][steps[1:] * steps[:-1] < -1e-18]
        if len(turns) > 1 or (turns > 1 - _LAST_ROWS).any():
            level = np.average((self.values - long @ self.values * self.distances)[half:], weights=self._room[half:])
            return float(level), long, float(self._line_from(0) @ self.values)
        return float(self.values[-1]), self.chord(), float(long @ self.values)

    @property
    def _room(self) -> Floats:
        """Each knot's share of the range. Weighted by rows instead, a line would miss the end of a long tail."""
        return np.gradient(self.distances)

    def _line_from(self, start: int) -> Floats:
        """The weights on the knots that give the least-squares slope from this knot on."""
        mass = self._room * (np.arange(len(self.mass)) >= start)
        offsets = self.distances - mass @ self.distances / mass.sum()
        return mass * offsets / (mass @ offsets**2 + 1e-300)


def extended_curve(grid: Grid, values: Floats, mass: Floats, reaches: Floats) -> KnotCurve:
    """The curve with these values and masses at the grid's slots, and with its way on past each end.

    It runs through any outliers, and then follows its end trend for as many of its ranges as `reaches` gives, which
    may be infinity. After that it is level.
    """
    gap, values, mass = float(values[-1]), values[:-1], mass[:-1] / mass[:-1].sum()
    if grid.levels or grid.period is not None:
        return KnotCurve(Grid(grid.knots, grid.levels, grid.period), values, mass, gap)
    inner, outer_knots, outer_values = grid.knots[grid.inliers], [], []
    width = inner[-1] - inner[0]
    outliers = np.arange(grid.inliers.start)[::-1], np.arange(grid.inliers.stop, len(grid))
    for end, edge, sign, beyond, reach in zip(End.both(grid, values, mass), inner[[0, -1]], (-1, 1), outliers, reaches):
        if len(beyond):
            knots, heights = grid.knots[beyond], values[beyond]
            covered = abs(knots[-1] - edge) / width
            slope, stretch = (heights[-1] - end.values[-1]) / covered, min(reach, 1) * covered
        else:
            (level, weights, _), step = end.trend(), min(-end.distances[-2], _SHORTEST_REACH / 2)
            slope = weights @ end.values
            knots, heights, stretch = (
                np.array([edge + sign * step * width]),
                np.array([level + slope * step]),
                min(reach, 1) - step,
            )
        outer_knots.append(np.append(knots, knots[-1] + sign * width * stretch * np.array([1, 2]))[::sign])
        outer_values.append(
            np.append(heights, heights[-1] + slope * stretch * np.array([1, 1 + np.isinf(reach)]))[::sign]
        )
    outer = np.concatenate(outer_knots), np.concatenate(outer_values)
    return KnotCurve(Grid(inner), values[grid.inliers], mass[grid.inliers] / mass[grid.inliers].sum(), gap, *outer)


def trusted_reaches(grid: Grid, values: Floats, mass: Floats, drift: Floats, noise_sd: float) -> Floats:
    """A trend is followed while its error is small beside the noise or itself, and for one range at most.

    So no value, not even a code such as 9999, can blow up a curve.
    """
    if grid.levels or grid.period is not None:
        return np.ones(2)
    rises = np.abs([end.trend()[1] @ end.values for end in End.both(grid, values[:-1], mass[:-1])])
    reaches = np.maximum(_TRUSTED_ERROR * noise_sd, _TRUSTED_SHARE * rises) / (drift + 1e-300)
    return reaches.clip(_SHORTEST_REACH, 1).round(2)  # so that rounding error in the drift moves no prediction


def drifts(grid: Grid, values: Floats, mass: Floats, errors: Floats) -> Floats:
    """For each end, the standard error of the curve one range past it. `errors` is a factor of its covariance."""
    if grid.levels or grid.period is not None:
        return np.zeros(2)
    ends, errors = End.both(grid, values[:-1], mass[:-1]), errors[:-1][grid.inliers]
    found = []
    for end, own in zip(ends, (errors[::-1], errors)):
        _, weights, other = end.trend()
        found.append(np.hypot(np.linalg.norm(weights @ own), weights @ end.values - other))
    return np.array(found)
