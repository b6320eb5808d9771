"""What every Yeo-Johnson method learns about a table before it searches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.numerics.cubic import PairSums, cubic_regressions
from pdlinear.numerics.curves import Line
from pdlinear.numerics.grid import Grid, midranks
from pdlinear.numerics.knots import knot_count, place_knots
from pdlinear.numerics.located import Located
from pdlinear.numerics.marginal import Marginal, spread_ranks
from pdlinear.numerics.outliers import Range, Sample
from pdlinear.numerics.partitions import Partitions
from pdlinear.numerics.rows import Rows
from pdlinear.numerics.tables import Tables
from pdlinear.numerics.tabulate import tabulate_knots
from pdlinear.power.candidates import Candidates
from pdlinear.power.curve import PowerCurve
from pdlinear.power.descent import column_nonlinearity
from pdlinear.power.expression import Expression
from pdlinear.power.pairs import Pairs

_SWAMPED_SD = 3.0
_MOST_COLUMNS_IN_TABLES = 200


@dataclass(frozen=True)
class Survey:
    """A table's numeric columns, with the sample's outliers read as gaps.

    `known_grids` holds those that have been placed already, by column.
    """

    sample: Sample
    known_grids: Mapping[int, Grid] = field(default_factory=dict)

    def with_harmless_outliers(self) -> "Survey":
        """Takes back the outliers of each column whose variance they do not swamp."""
        ranges = list(self.sample.ranges)
        for j in np.flatnonzero(self.sample.outlier_counts).tolist():
            whole = self.sample.marginals[j]
            if _sd(whole) < _SWAMPED_SD * _sd(self.marginals[j]):
                ranges[j] = whole.range
        if ranges == self.sample.ranges:
            return self
        same = {j: grid for j, grid in enumerate(self.grids) if ranges[j] == self.sample.ranges[j]}
        return Survey(replace(self.sample, ranges=ranges), same)

    @property
    def marginals(self) -> list[Marginal]:
        return self.sample.inlier_marginals

    @cached_property
    def grids(self) -> list[Grid]:
        count = knot_count(len(self.marginals), wanted=5.5 * self.sample.size**0.2)
        return [self.known_grids.get(j) or place_knots(marginal, count) for j, marginal in enumerate(self.marginals)]

    @property
    def is_wide(self) -> bool:
        return len(self.marginals) > _MOST_COLUMNS_IN_TABLES

    @cached_property
    def tables(self) -> Tables:
        return self.tables_of(np.arange(len(self.grids)))

    def tables_of(self, columns: Ints) -> Tables:
        grids = [self.grids[j] for j in columns]
        return self._inlier_rows.sum(
            lambda part: tabulate_knots(Located.of(grids, replace(part, columns=[part.columns[j] for j in columns])))
        )

    @property
    def strength(self) -> Floats:
        """|Spearman| of every pair."""
        return self._ranks[0]

    @property
    def shared(self) -> Floats:
        """The number of rows that each pair has."""
        return self._ranks[1]

    @property
    def _inlier_rows(self) -> Partitions[Rows]:
        """In a wide table nearly every row may have an outlier somewhere."""
        return self.sample.inlier_cells if self.is_wide else self.sample.inlier_rows

    @cached_property
    def _ranks(self) -> tuple[Floats, Floats]:
        if not self.is_wide:
            pairs = Pairs(self.tables)
            return pairs.spearman_strength(), pairs.shared
        ranks = [Line(grid, midranks(mass) - 0.5) for grid, mass in zip(self.grids, self.masses)]
        sums = self._inlier_rows.sum(lambda part: PairSums.among(ranks, part.columns, part.weights))
        return np.abs(sums.correlations()[0]), np.maximum(sums.powers[0], np.ones(len(ranks)))

    @cached_property
    def straight(self) -> "Figures":
        return self.measure([PowerCurve(grid.knots[0], grid.knots[-1] - grid.knots[0]) for grid in self.grids])

    @cached_property
    def masses(self) -> list[Floats]:
        """Each knot's share of the rows: those that are nearer to it, in rank, than to the next."""
        masses = []
        for grid, marginal in zip(self.grids, self.marginals):
            edges = (marginal.up_to(grid.knots[:-1]) + marginal.below(grid.knots[1:])) / 2
            masses.append((np.append(edges, marginal.total) - np.append(0, edges)) / marginal.total)
        return masses

    def candidates(self, column: int, lambda_range: Range, pins: Sequence[PowerCurve] | None) -> Candidates:
        mass = self.masses[column] if self.is_wide else self.tables.mass(column)
        pinned = pins[column] if pins else None
        return Candidates.of(self.grids[column], mass, self.marginals[column], lambda_range, pinned)

    def whole_range(self, column: int) -> Range:
        return self.sample.marginals[column].range

    def covered(self, column: int, curve: PowerCurve) -> PowerCurve:
        if curve.low < curve.high:
            return curve
        return curve.covering(self.sample.ranges[column], self.whole_range(column))

    def measure(self, curves: Sequence[PowerCurve]) -> "Figures":
        """One pass that standardises the curves and takes their figures, exactly."""
        rough = []
        for j, curve in enumerate(curves):
            curve = self.covered(j, curve)
            values, mass = curve(self.grids[j].knots), self.masses[j]
            mean = float(mass @ values)
            rough.append(curve.restandardized(mean, float(np.sqrt(mass @ (values - mean) ** 2))))
        sums = self.sample.inlier_cells.sum(lambda part: PairSums.among(rough, part.columns, part.weights))
        means, sds, skews = sums.mean_sd_skew()
        exact = [curve.restandardized(mean, sd) for curve, mean, sd in zip(rough, means, sds)]
        curves = [each.folded() if each.is_straight else each for each in exact]
        return Figures(curves, *cubic_regressions(sums.correlations()), skews)


@dataclass(frozen=True)
class Figures:
    """Standardised curves; the R² and cubic gain from each column to each; each column's skew."""

    curves: list[PowerCurve]
    r2: Floats
    gains: Floats
    skews: Floats

    def harms(self, raw: "Figures", marked: Mask) -> bool:
        weaker = (self.r2 - raw.r2)[marked].mean() < -1e-12
        return bool(weaker or column_nonlinearity(self.gains - raw.gains, marked).mean() > 1e-12)


@dataclass(frozen=True)
class Result:
    """What a method found. `notes` says, for each column, why it was left alone or fitted differently.

    `expressions` holds the names of the transforms that have one.
    """

    before: Figures
    after: Figures
    marked: Mask
    notes: list[str]
    expressions: Sequence[Expression | None]
    n_sampled: int
    n_iter: int = 1
    converged: bool = True
    linear_system: bool | None = None


def _sd(marginal: Marginal) -> float:
    ranks = spread_ranks(marginal.total, 2_000)
    values, mass = marginal.at((ranks[1:] + ranks[:-1]) / 2), np.diff(ranks) / marginal.total
    width = marginal.values[-1] - marginal.values[0]
    return float(width * np.sqrt(mass @ ((values - mass @ values) / width) ** 2))
