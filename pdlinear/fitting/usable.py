"""The rows that a fit rests on: without gaps where it needs whole rows, and without wild values."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdlinear.errors import DataWarning, warn
from pdlinear.frames.checks import FEWEST_ROWS
from pdlinear.frames.column import Column
from pdlinear.frames.table import Rows, Table
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.marginal import Marginal
from pdlinear.numerics.wild import tame_range

Range = tuple[float, float]


@dataclass(frozen=True)
class Usable:
    """The complete, tame rows of a table, and an account of the others."""

    table: Table
    seen: dict[Hashable, Range]
    missing: dict[Hashable, int]
    wild: dict[Hashable, int]
    n_missing_rows: float
    n_wild_rows: float

    @classmethod
    def of(cls, table: Table) -> "Usable":
        seen = {column.label: full_range(each) for column, each in zip(table.columns, table.marginals)}
        missing, size = table.missing, table.size
        if any(missing[column.label] for column in table.columns):
            table = complete_rows(table)
        complete, ranges = table.size, tame_ranges(table)
        counts = wild_counts(table.marginals, ranges)
        if sum(counts) > complete - FEWEST_ROWS:
            counts = [0] * len(counts)
        wild = {column.label: count for column, count in zip(table.columns, counts)}
        if any(counts):
            table = table.where(partial(tame_rows, ranges=ranges), "Rows with wild values were set aside.")
        return cls(table, seen, missing, wild, size - complete, complete - table.size)


def complete_rows(table: Table) -> Table:
    cause, fullest = blame_gaps(table), max((each.total for each in table.marginals), default=0)
    complete = table.where(lambda rows: np.logical_and.reduce([each == each for each in rows.columns]), cause)
    if complete.size < fullest / 2:
        warn(f"Only {complete.size:,.0f} of {table.size:,.0f} rows are complete. {cause}", DataWarning)
    return complete


def blame_gaps(table: Table) -> str:
    gaps = sorted(((table.missing[each.label], repr(each.label)) for each in table.columns), reverse=True)
    worst = ", ".join(f"{label} ({count:,})" for count, label in gaps[:8] if count > gaps[0][0] / 4)
    return f"Most gaps are in {worst}. Fill them, or leave those columns out."


def full_range(marginal: Marginal) -> Range:
    return float(marginal.values[0]), float(marginal.values[-1])


def tame_ranges(table: Table) -> list[Range]:
    return [
        (-np.inf, np.inf) if column.has_levels or column.period else tame_range(marginal)
        for column, marginal in zip(table.columns, table.marginals)
    ]


def wild_counts(marginals: Sequence[Marginal], ranges: Sequence[Range]) -> list[int]:
    outside = (each.total - each.up_to(high) + each.below(low) for each, (low, high) in zip(marginals, ranges))
    return [int(np.ceil(weight - 1e-6)) for weight in outside]


def without_wild(columns: Sequence[Floats], ranges: Sequence[Range], counts: Sequence[int]) -> list[Floats]:
    """The columns with their wild cells as gaps."""
    return [
        np.where((values >= low) & (values <= high), values, np.nan) if count else values
        for values, (low, high), count in zip(columns, ranges, counts)
    ]


def grid_of(column: Column, marginal: Marginal, knots: int, end_rows: float = 0.5) -> Grid:
    if column.has_levels:
        return Grid.of_levels(len(column.levels))
    return Grid.at_quantiles(marginal, knots, column.period, end_rows)


def tame_rows(rows: Rows, ranges: Sequence[Range]) -> Mask:
    return ~np.logical_or.reduce([(each < low) | (each > high) for each, (low, high) in zip(rows.columns, ranges)])
