"""Telling a few outliers from a long tail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pdlinear.numerics.marginal import Marginal
from pdlinear.numerics.partitions import Partitions
from pdlinear.numerics.rows import Rows

Range = tuple[float, float]

# How many values on one side of the median may be outliers: the largest of these shares, each up to its count.
_MOST_OUTLIERS = (1 / 6, 5), (0.1, 10), (0.05, 30), (0.02, np.inf)
_SMALLEST_GAP = 1.5  # as a ratio of distances from the median
_FEWEST_TO_JUDGE = 8


@dataclass(frozen=True)
class Sample:
    """Rows, the distribution of each column, and the range of each outside which a cell is an outlier."""

    rows: Partitions[Rows]
    marginals: Sequence[Marginal]
    size: float
    ranges: list[Range]

    @classmethod
    def of(cls, rows: Partitions[Rows], marginals: Sequence[Marginal], size: float, judged: list[bool]) -> "Sample":
        ranges = [inlier_range(each) if is_judged else each.range for each, is_judged in zip(marginals, judged)]
        return cls(rows, marginals, size, ranges)

    def with_every_cell(self) -> "Sample":
        return replace(self, ranges=[marginal.range for marginal in self.marginals])

    @cached_property
    def outlier_counts(self) -> list[int]:
        return [
            0 if each.range == (low, high) else int(np.ceil(each.total - each.up_to(high) + each.below(low) - 1e-6))
            for each, (low, high) in zip(self.marginals, self.ranges)
        ]

    @cached_property
    def inlier_marginals(self) -> list[Marginal]:
        return [marginal.between(*ends) for marginal, ends in zip(self.marginals, self.ranges)]

    @cached_property
    def inlier_cells(self) -> Partitions[Rows]:
        """The rows, with each outlier as a gap."""
        ranges, counts = self.ranges, self.outlier_counts

        def masked(part: Rows) -> Rows:
            columns = [
                np.where((values >= low) & (values <= high), values, np.nan) if count else values
                for values, (low, high), count in zip(part.columns, ranges, counts)
            ]
            return replace(part, columns=columns)

        return self.rows.map(masked)

    @cached_property
    def inlier_rows(self) -> Partitions[Rows]:
        """The rows with no outlier. Unlike `inlier_cells`, they bring no new gaps, which are slow."""
        ranges = self.ranges

        def kept(part: Rows) -> Rows:
            outside = [(values < low) | (values > high) for values, (low, high) in zip(part.columns, ranges)]
            return part.keep(~np.logical_or.reduce(outside))

        return self.rows.map(kept) if any(self.outlier_counts) else self.rows


def inlier_range(marginal: Marginal) -> Range:
    """The smallest and largest values that are not outliers.

    An outlier lies past a gap, and further out than even a Pareto tail through the values inside it
    would reach in ten times as many rows.
    """
    total = marginal.total
    median = float(marginal.at(total / 2))
    return (
        _last_inlier(marginal, median, float(marginal.below(median)), upper=False),
        _last_inlier(marginal, median, total - float(marginal.up_to(median)), upper=True),
    )


def _last_inlier(marginal: Marginal, median: float, side: float, upper: bool) -> float:
    extreme = float(marginal.values[-1 if upper else 0])
    if side < _FEWEST_TO_JUDGE:
        return extreme
    outer_rank = max(min(share * side, count) for share, count in _MOST_OUTLIERS)
    inner_rank = min(5 * outer_rank, 0.6 * side)
    ranks = np.floor([outer_rank, inner_rank]) + 0.5
    anchor, inner = marginal.at(marginal.total - ranks if upper else ranks).tolist()
    reach = abs(anchor - median)
    if abs(extreme - median) < 2.5 * reach:
        return extreme
    tail_index = max(np.log(reach / abs(inner - median)) / np.log(inner_rank / outer_rank), 0.2)
    log_fence = np.log(reach) + max(tail_index * np.log(10 * min(outer_rank, 50)), np.log(2.5))
    outer = marginal.between(min(anchor, extreme), max(anchor, extreme)).values[:: 1 if upper else -1]
    log_distance = np.log(np.abs(outer - median))
    beyond = (np.diff(log_distance) > np.log(_SMALLEST_GAP)) & (log_distance[1:] > log_fence)
    return float(outer[beyond.argmax()]) if beyond.any() else extreme
