"""A column's knots, and where rows fall between them."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.marginal import Marginal, spread_ranks

MOST_KNOTS = 48
_KNOTS_IN_ALL = 2_400
_LARGE_TIE_SHARE, _LARGE_TIE_ROWS = 0.25, 10


@dataclass(frozen=True)
class Grid:
    """Knots at a column's quantiles, or one for each level.

    With a `period`, the last knot is the first one a period later. `ties` marks the knots that
    hold a large group of equal values.
    """

    knots: Floats
    levels: bool = False
    period: float | None = None
    ties: tuple[int, ...] = ()

    @classmethod
    def of_levels(cls, count: int) -> "Grid":
        return cls(np.arange(float(count)), levels=True)

    @classmethod
    def at_quantiles(cls, marginal: Marginal, count: int, period: float | None = None, end_rows: float = 0.5) -> "Grid":
        """The knots crowd into each tail until about `end_rows` are left."""
        # A circle has no tails.
        ranks = spread_ranks(marginal.total, count, 0.4 if period is None else 0.0, end_rows)
        knots = np.unique(marginal.at(ranks))
        ties: tuple[int, ...] = ()
        if (marginal.up_to(knots) - marginal.below(knots)).max() > marginal.total / count:
            knots, ties = _knots_around_ties(marginal, count, end_rows)
        if period is not None:
            knots = np.append(knots, knots[0] + period)
        return cls(knots, period=period, ties=ties)

    def __len__(self) -> int:
        return len(self.knots)

    @cached_property
    def widths(self) -> Floats:
        return rises(self.knots)

    @cached_property
    def unit_knots(self) -> Floats:
        """The knots on a scale from 0 to 1, where no arithmetic on them overflows."""
        return (self.knots - self.knots[0]) / (self.knots[-1] - self.knots[0])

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
    steps = np.empty(len(values))
    np.subtract(values[1:], values[:-1], out=steps[:-1])
    steps[-1] = steps[-2]
    return steps


def along(values: Floats, segment: Ints, fraction: Floats, out: Floats) -> None:
    """Read the curve with these values at the knots, at located points."""
    segment = segment.astype(np.intp, copy=False)
    np.multiply(fraction, rises(values).take(segment), out=out)
    out += values.take(segment)


def count_reached(edges: Floats, values: Floats) -> Ints:
    """How many of up to 255 edges each value has reached: `searchsorted` without its branches."""
    reached = np.ascontiguousarray(values) >= edges[:, None]
    return np.add.reduce(reached.view(np.uint8), axis=0, dtype=np.uint8).astype(np.intp)


def phases(values: Floats, period: float) -> Floats:
    """Values folded into one period, rounded so that equal phases are equal numbers."""
    steps = 3600 * 7 * 2.0**12
    return np.round(values % period / period * steps) % steps * period / steps


def knot_count(rows: float, columns: int) -> int:
    """More knots for longer tables, and fewer for tables so wide that their pairs would fill memory."""
    return int(max(10, min(5.5 * rows**0.2, MOST_KNOTS, _KNOTS_IN_ALL / columns)))


def normal_scores(mass: Floats, least_tail: float = 1e-12) -> Floats:
    """The normal quantile at the middle of each knot's share of the rows."""
    middles = ((np.cumsum(mass, axis=-1) - mass / 2) / mass.sum(axis=-1, keepdims=True)).clip(
        least_tail, 1 - least_tail
    )
    return np.fromiter(map(NormalDist().inv_cdf, middles.ravel().tolist()), float).reshape(mass.shape)


def _knots_around_ties(marginal: Marginal, count: int, end_rows: float) -> tuple[Floats, tuple[int, ...]]:
    values, weights = marginal.distinct()
    large = np.flatnonzero(weights >= max(_LARGE_TIE_SHARE * marginal.total, _LARGE_TIE_ROWS))
    knots = values
    if len(values) > count:
        # A tie needs one knot however many rows it holds, and its neighbours let the curve jump.
        capped = np.minimum(weights, np.sort(weights)[: -count // 4].sum() / count)
        rest = Marginal(values, np.cumsum(capped))
        beside = values.take([large - 1, large, large + 1], mode="clip")
        knots = np.union1d(rest.at(spread_ranks(rest.total, count, 0.4, end_rows)), beside)
    return knots, tuple(np.searchsorted(knots, values[large]).tolist())
