"""How a curve goes on past the ends of the training data."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid, midranks

# A trend is followed until its standard error is this share of the noise.
_TRUSTED_ERROR = 0.3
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

    def trend(self) -> tuple[float, float, float]:
        """The level and slope with which the curve goes on, and how far another fair reading of the slope is.

        A curve that wavers, or turns in its last rows, goes on along the line through its outer half.
        """
        ranks, slope = midranks(self.mass), float(self.chord() @ self.values)
        outer = slice(min(np.searchsorted(ranks, 0.5), len(ranks) - 2), None)
        distances, values, mass = self.distances[outer], self.values[outer], self.mass[outer] / self.mass[outer].sum()
        offsets = distances - mass @ distances
        long_slope = float(mass @ (offsets * values) / (mass @ offsets**2 + 1e-300))
        steps = np.diff(values)
        turns = ranks[outer][1:-1][steps[1:] * steps[:-1] < -1e-18]
        if len(turns) > 1 or (turns > 1 - _LAST_ROWS).any():
            return float(mass @ (values - long_slope * distances)), long_slope, abs(slope - long_slope)
        return float(values[-1]), slope, abs(slope - long_slope)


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
            (level, slope, _), step = end.trend(), min(-end.distances[-2], _SHORTEST_REACH / 2)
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


def trusted_reaches(drift: Floats, noise_sd: float) -> Floats:
    """A trend is followed while its error is small beside the noise, and for one range at most.

    So no value, not even a code such as 9999, can blow up a curve.
    """
    return np.clip(_TRUSTED_ERROR * noise_sd / (drift + 1e-300), _SHORTEST_REACH, 1)


def drifts(grid: Grid, values: Floats, mass: Floats, errors: Floats) -> Floats:
    """For each end, the standard error of the curve one range past it. `errors` is a factor of its covariance."""
    if grid.levels or grid.period is not None:
        return np.zeros(2)
    ends, errors = End.both(grid, values[:-1], mass[:-1]), errors[:-1][grid.inliers]
    sampling = [np.linalg.norm(end.chord() @ each) for end, each in zip(ends, (errors[::-1], errors))]
    return np.hypot(sampling, [end.trend()[2] for end in ends])
