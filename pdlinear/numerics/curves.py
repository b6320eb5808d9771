"""Curves given by their values at knots."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats, chunks
from pdlinear.numerics.grid import Grid, along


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
    """An ACE or AVAS curve. `mass` is each knot's share of the training rows, and `gap` the value of a gap.

    The `outer` knots and values lie past the ends, and say how the curve goes on there.
    """

    grid: Grid
    values: Floats
    mass: Floats
    gap: float = 0.0
    outer_knots: Floats = field(default_factory=lambda: np.empty(0))
    outer_values: Floats = field(default_factory=lambda: np.empty(0))

    def __call__(self, points: Floats, out: Floats | None = None) -> Floats:
        """The curve at these points, with NaN for a gap."""
        return self.extended(points, out)

    def filled(self, points: Floats) -> Floats:
        """The curve at these points, with its own value for a gap."""
        values = self(points)
        return np.where(points == points, values, self.gap) if np.isnan(points.sum()) else values

    @property
    def invertible(self) -> bool:
        if self.grid.levels:
            return bool(np.diff(np.sort(self.values)).min(initial=np.inf) > 1e-12)
        steps = np.diff(self.values)
        return bool((steps > 0).all() or (steps < 0).all())

    def inverse(self, values: Floats) -> Floats:
        if self.grid.levels:
            order = np.argsort(self.values)
            halfway = (self.values[order][1:] + self.values[order][:-1]) / 2
            return order[np.searchsorted(halfway, values)] + values * 0
        sign, line = np.sign(self.values[-1] - self.values[0]), self.extended
        # Past the ends, the curve has an inverse only as far as it keeps rising.
        stalls, first = np.flatnonzero(np.diff(sign * line.values) <= 0), self._first_inner_knot
        kept = slice(
            stalls[stalls < first].max(initial=-1) + 1, stalls[stalls >= first].min(initial=len(line.grid)) + 1
        )
        return Line(Grid(sign * line.values[kept]), line.grid.knots[kept])(sign * values)

    @cached_property
    def extended(self) -> Line:
        """With the outer knots, or with the neutral value of an unseen level."""
        if self.grid.levels:
            return Line(Grid.of_levels(len(self.grid) + 1), np.append(self.values, 0.0))
        if not len(self.outer_knots):
            return Line(self.grid, self.values)
        first = self._first_inner_knot
        knots, values = (
            np.concatenate([outer[:first], inner, outer[first:]])
            for outer, inner in ((self.outer_knots, self.grid.knots), (self.outer_values, self.values))
        )
        return Line(Grid(knots), values)

    @property
    def _first_inner_knot(self) -> int:
        return int(np.searchsorted(self.outer_knots, self.grid.knots[0]))
