"""Pair tables: all that the solvers need to know about the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, Ints, chunks
from pdlinear.numerics.grid import Grid


@dataclass(frozen=True)
class Tables:
    """For every two knots, the summed product of the shares that rows give to them."""

    sums: Floats
    sizes: tuple[int, ...]

    @cached_property
    def spans(self) -> list[slice]:
        return spans_of(self.sizes)

    def pair(self, first: int, second: int) -> Floats:
        return self.sums[self.spans[first], self.spans[second]]

    def mass(self, column: int) -> Floats:
        return self.pair(column, column).sum(axis=1)

    def __add__(self, other: "Tables") -> "Tables":
        return Tables(self.sums + other.sums, self.sizes)


@dataclass(frozen=True)
class Located:
    """Rows as a segment and a fraction in each column's grid. A gap sits one past the last knot."""

    segments: Ints
    fractions: Floats

    @classmethod
    def of(cls, grids: Sequence[Grid], columns: Sequence[Floats]) -> "Located":
        shape = len(grids), len(columns[0])
        segments, fractions = np.empty(shape, np.intp), np.empty(shape)
        for j, (grid, values) in enumerate(zip(grids, columns)):
            segments[j], fractions[j] = grid.locate(values)
        gaps = np.isnan(fractions)
        if gaps.any():
            np.copyto(segments, np.array([[len(grid)] for grid in grids]), where=gaps)
            fractions[gaps] = 0
        return cls(segments, fractions)


def spans_of(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def tabulate(grids: Sequence[Grid], columns: Sequence[Floats], weights: Floats | None = None) -> Tables:
    """Sum the pair tables of the columns. Each pair uses the rows that it has."""
    sizes = tuple(map(len, grids))
    upper = np.zeros((sum(sizes), sum(sizes)))
    for rows in chunks(len(columns[0])):
        located = Located.of(grids, [values[rows] for values in columns])
        _add_upper_tables(upper, located, sizes, None if weights is None else weights[rows])
    for span in spans_of(sizes):
        upper[span.stop :, span] = upper[span, span.stop :].T
    return Tables(upper, sizes)


def _add_upper_tables(upper: Floats, rows: Located, sizes: tuple[int, ...], weights: Floats | None) -> None:
    spans, slots = spans_of(sizes), spans_of([size + 1 for size in sizes])
    width = slots[-1].stop
    is_knot = np.ones(width, bool)
    is_knot[[slot.stop - 1 for slot in slots]] = False
    # Cells are numbered partner first, so that a run of partners fills a run of cells.
    starts = np.array([[slot.start] for slot in slots])
    batch = max(1, CHUNK // rows.segments.shape[1])
    for j, size in enumerate(sizes):
        height, first = size + 1, slots[j].start
        own = rows.fractions[j] if weights is None else rows.fractions[j] * weights
        sums = np.empty((4, (width - first) * height))
        for group in chunks(len(sizes) - j, batch):
            partners = slice(j + group.start, j + group.stop)
            low, high = slots[partners.start].start, slots[partners.stop - 1].stop
            cells = rows.segments[partners] * height
            cells += rows.segments[j]
            if batch > 1:
                cells += (starts[partners] - low) * height
            _sum_cells(
                sums[:, (low - first) * height : (high - first) * height],
                cells, weights, own, rows.fractions[partners],
            )  # fmt: skip
        table = _share_between_knots(sums.reshape(4, -1, height))
        upper[spans[j], spans[j].start :] += table[is_knot[first:], :-1].T


def _sum_cells(out: Floats, cells: Ints, weights: Floats | None, own: Floats, others: Floats) -> None:
    """Per cell: the weight, and its products with one fraction, with the other, and with both."""
    terms = weights, own, others if weights is None else others * weights, others * own
    for total, term in zip(out, terms):
        if term is not None and term.size != cells.size:
            term = np.tile(term, len(cells))
        total[:] = np.bincount(cells.ravel(), None if term is None else term.ravel(), len(total))


def _share_between_knots(sums: Floats) -> Floats:
    weight, own, other, both = sums
    own, other = own - both, other - both
    table = weight - own - other - both
    table[:, 1:] += own[:, :-1]
    table[1:] += other[:-1]
    table[1:, 1:] += both[:-1, :-1]
    return table
