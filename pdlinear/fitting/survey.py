"""What every Yeo-Johnson method learns about a table before it searches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.fitting.usable import Range, full_range, tame_ranges, tame_rows, wild_counts, without_wild
from pdlinear.frames.partitions import Partitions
from pdlinear.frames.table import Rows, Table
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.grid import Grid, knot_count
from pdlinear.numerics.located import Located
from pdlinear.numerics.marginal import Marginal, spread_ranks
from pdlinear.numerics.moments import PairSums
from pdlinear.numerics.power_curve import PowerCurve
from pdlinear.numerics.tables import Tables, tabulate
from pdlinear.solvers.pairs import Pairs
from pdlinear.solvers.search import column_nonlinearity

_SWAMPED_SD = 3.0


@dataclass(frozen=True)
class Survey:
    """A table's numeric columns, with the cells outside `ranges` read as gaps."""

    table: Table
    ranges: list[Range]

    @classmethod
    def of_all_cells(cls, table: Table) -> "Survey":
        return cls(table, [full_range(marginal) for marginal in table.marginals])

    @classmethod
    def of_tame_cells(cls, table: Table) -> "Survey":
        return cls(table, tame_ranges(table))

    def with_harmless_wild_cells(self) -> "Survey":
        """Takes back the wild cells of each column whose variance they do not swamp."""
        ranges = list(self.ranges)
        for j in np.flatnonzero(self.wild):
            whole = self.table.marginals[j]
            if _sd(whole) < _SWAMPED_SD * _sd(self.marginals[j]):
                ranges[j] = full_range(whole)
        return self if ranges == self.ranges else Survey(self.table, ranges)

    @cached_property
    def wild(self) -> list[int]:
        return wild_counts(self.table.marginals, self.ranges)

    @cached_property
    def marginals(self) -> list[Marginal]:
        return [marginal.between(*ends) for marginal, ends in zip(self.table.marginals, self.ranges)]

    @cached_property
    def rows(self) -> Partitions[Rows]:
        ranges, wild = self.ranges, self.wild
        return self.table.rows.map(lambda part: Rows(without_wild(part.columns, ranges, wild), part.weights))

    @cached_property
    def grids(self) -> list[Grid]:
        count = knot_count(self.table.size, len(self.marginals) // 2 + 1)
        return [Grid.at_quantiles(marginal, count) for marginal in self.marginals]

    @cached_property
    def tame_rows(self) -> Partitions[Rows]:
        """The rows with no cell outside the ranges. Unlike `rows`, they bring no new gaps, which are slow."""
        ranges = self.ranges
        return self.table.rows.map(lambda part: part.keep(tame_rows(part, ranges))) if any(self.wild) else self.rows

    @cached_property
    def tables(self) -> Tables:
        grids = self.grids
        return self.tame_rows.sum(lambda part: tabulate(Located.of(grids, part.columns)))

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.tables)

    @cached_property
    def strength(self) -> Floats:
        return self.pairs.spearman_strength()

    @cached_property
    def straight(self) -> "Figures":
        return self.measure([PowerCurve(grid.knots[0], grid.knots[-1] - grid.knots[0]) for grid in self.grids])

    def mass(self, column: int) -> Floats:
        """Each knot's share of the rows: those that are nearer to it, in rank, than to the next."""
        knots, marginal = self.grids[column].knots, self.marginals[column]
        edges = (marginal.up_to(knots[:-1]) + marginal.below(knots[1:])) / 2
        return np.diff(edges, prepend=0.0, append=marginal.total) / marginal.total

    def covered(self, column: int, curve: PowerCurve) -> PowerCurve:
        return curve.covering(self.ranges[column], full_range(self.table.marginals[column]))

    def measure(self, curves: Sequence[PowerCurve]) -> "Figures":
        """One pass that standardises the curves and takes their figures, exactly."""
        rough = []
        for j, curve in enumerate(curves):
            curve = curve if curve.low < curve.high else self.covered(j, curve)
            values, mass = curve(self.grids[j].knots), self.mass(j)
            mean = float(mass @ values)
            rough.append(curve.restandardized(mean, float(np.sqrt(mass @ (values - mean) ** 2))))
        sums = self.rows.sum(lambda part: PairSums.among(rough, part.columns))
        means, sds, skews = sums.mean_sd_skew()
        exact = [curve.restandardized(mean, sd) for curve, mean, sd in zip(rough, means, sds)]
        return Figures([each.folded() if each.is_straight else each for each in exact], *sums.regressions(), skews)


@dataclass(frozen=True)
class Figures:
    """Standardised curves; the R-squared and cubic gain from each column to each; each column's skew."""

    curves: list[PowerCurve]
    r2: Floats
    gains: Floats
    skews: Floats

    def harms(self, raw: "Figures", marked: Mask) -> bool:
        weaker = (self.r2 - raw.r2)[marked].mean() < -1e-12
        return bool(weaker or column_nonlinearity(self.gains - raw.gains, marked).mean() > 1e-12)


@dataclass(frozen=True)
class Searched:
    """The result of a method. `notes` says, for each column, why it was left alone or fitted differently."""

    before: Figures
    after: Figures
    marked: Mask
    notes: list[str]
    n_sampled: int
    n_iter: int
    converged: bool


def _sd(marginal: Marginal) -> float:
    ranks = spread_ranks(marginal.total, 2_000)
    values, mass = marginal.at((ranks[1:] + ranks[:-1]) / 2), np.diff(ranks) / marginal.total
    width = marginal.values[-1] - marginal.values[0]
    return float(width * np.sqrt(mass @ ((values - mass @ values) / width) ** 2))
