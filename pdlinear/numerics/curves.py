"""Curves given by their values at knots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats, chunks
from pdlinear.numerics.grid import Grid, along

_END_RANGE, _END_MASS = 0.15, 0.03


@dataclass(frozen=True)
class Line:
    """Values at knots joined by straight lines, which carry on past both ends."""

    grid: Grid
    values: Floats

    def __call__(self, points: Floats, out: Floats | None = None) -> Floats:
        result = np.empty(len(points)) if out is None else out
        for rows in chunks(len(points)):
            along(self.values, *self.grid.locate(points[rows]), out=result[rows])
        return result


@dataclass(frozen=True)
class KnotCurve:
    """An ACE or AVAS curve. `mass` is each knot's share of the training rows."""

    grid: Grid
    values: Floats
    mass: Floats

    def __call__(self, points: Floats, out: Floats | None = None) -> Floats:
        return self._extended(points, out)

    @property
    def invertible(self) -> bool:
        if self.grid.levels:
            return bool(np.diff(np.sort(self.values)).min() > 1e-12)
        steps = np.diff(self.values)
        return bool((steps > 0).all() or (steps < 0).all())

    def inverse(self, values: Floats) -> Floats:
        if self.grid.levels:
            order = np.argsort(self.values)
            halfway = (self.values[order][1:] + self.values[order][:-1]) / 2
            return order[np.searchsorted(halfway, values)] + values * 0
        line = self._extended
        rising = slice(None, None, 1 if line.values[-1] > line.values[0] else -1)
        return Line(Grid(line.values[rising]), line.grid.knots[rising])(values)

    @cached_property
    def _extended(self) -> Line:
        """One more knot at each end: the neutral value of an unseen level, or the end trend."""
        grid, values = self.grid, self.values
        if grid.levels:
            return Line(Grid.of_levels(len(grid) + 1), np.append(values, 0.0))
        if grid.period is not None:
            return Line(grid, values)
        # The last segment alone rests on a row or two, so the trend is taken over a longer stretch.
        unit, below = grid.unit_knots, np.cumsum(self.mass) - self.mass / 2
        low, high = np.interp([_END_MASS, 1 - _END_MASS], below, unit).tolist()
        low, high = max(low, _END_RANGE), min(high, 1 - _END_RANGE)
        at_low, at_high = np.interp([low, high], unit, values)
        slopes = (at_low - values[0]) / low, (values[-1] - at_high) / (1 - high)
        reach = (grid.knots[-1] - grid.knots[0]) / 2
        knots = np.concatenate([[grid.knots[0] - reach], grid.knots, [grid.knots[-1] + reach]])
        return Line(Grid(knots), np.concatenate([[values[0] - slopes[0] / 2], values, [values[-1] + slopes[1] / 2]]))


def summed(curves: Sequence[Callable[[Floats], Floats]], columns: Sequence[Floats]) -> Floats:
    """The sum over the curves of each one's value at its column."""
    total = np.zeros(len(columns[0]))
    for curve, values in zip(curves, columns):
        total += curve(values)
    return total
