"""Summing dense pair tables over rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import iadd

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, chunks
from pdlinear.numerics.located import Located
from pdlinear.numerics.tables import Tables, slices_of
from pdlinear.numerics.threads import in_parallel

# Each call to SciPy has a fixed cost, so a short table takes several partner columns in one.
_CELLS_AT_ONCE = 131_072


def tabulate(rows: Located) -> Tables:
    """Threads share out the rows if the tables are small, and otherwise the columns."""
    pieces, are_small = list(rows.pieces(_CELLS_AT_ONCE)), sum(rows.sizes) ** 2 < 2 * _CELLS_AT_ONCE
    sums = reduce(iadd, in_parallel(_sums_of_piece, pieces, are_small * len(rows) * len(rows.sizes)))
    return Tables(sums, rows.sizes)


def tabulate_knots(rows: Located) -> Tables:
    """The tables of the knots alone, in which each pair has only the rows that it shares."""
    if any(segments.max(initial=0) == size - 1 for segments, size in zip(rows.segments, rows.sizes)):
        return tabulate(rows).without_gaps()
    return tabulate(replace(rows, sizes=tuple(size - 1 for size in rows.sizes)))


def _sums_of_piece(rows: Located) -> Floats:
    slices = slices_of(rows.sizes)
    sums = np.zeros((slices[-1].stop, slices[-1].stop))
    if len(rows):
        slots, packed = np.array(rows.segments, np.int32), np.empty((len(slices), len(rows)), complex)
        for column, own in enumerate(slices):
            slots[column] += own.start
            packed[column].real, packed[column].imag = 1, rows.fractions[column]
        fill_strip = partial(_fill_strip, sums, slices, slots, packed, rows.weights)
        list(in_parallel(fill_strip, range(len(slices)), slots.size * len(slices) / 2))
    return sums


def _fill_strip(
    sums: Floats, slices: Sequence[slice], slots: Ints, packed: Floats, weights: Floats | None, column: int
) -> None:
    """Fills in the tables of one column with itself and with all that follow it.

    With f and g for a row's fractions in two columns, each cell needs the sums of 1, f, g and fg. The complex numbers
    1 + if, which are `packed`, and (1 + if)(1 + ig) = 1 - fg + i(f + g) carry all four in two passes.
    """
    own, length = slices[column], slots.shape[1]
    size, batch = own.stop - own.start, min(max(1, _CELLS_AT_ONCE // length), len(slices) - column)
    ours = np.tile(packed[column] if weights is None else packed[column] * weights, (batch, 1))
    alone, together = totals = np.empty((2, len(sums) - own.start, size), complex)
    for step in chunks(len(slices) - column, batch):
        partners = slice(column + step.start, column + step.stop)
        first, last = slices[partners.start].start, slices[partners.stop - 1].stop
        cells = slots[partners] * size
        cells += slots[column] - (own.start + first * size)
        values = ours[: len(cells)]
        _sum_by_cell(cells, (values, values * packed[partners]), totals[:, first - own.start : last - own.start])
    # What the rows give to the next knot of both columns, of ours alone and of theirs alone.
    next_both = alone.real - together.real
    next_ours = alone.imag - next_both
    next_theirs = together.imag - alone.imag - next_both
    strip = together.real - next_ours - next_theirs
    strip[1:] += next_theirs[:-1]
    next_ours[1:] += next_both[:-1]
    strip[:, 1:] += next_ours[:, :-1]
    sums[own.start :, own], sums[own, own.start :] = strip, strip.T


def _sum_by_cell(cells: Ints, values: Sequence[Floats], totals: Floats) -> None:
    """Making a sparse row dense adds up its repeated cells, as `bincount` would, but lets other threads run."""
    from scipy.sparse import csr_array

    row = csr_array((values[0].ravel(), cells.ravel(), np.array([0, cells.size], np.int32)), (1, totals[0].size))
    for each, total in zip(values, totals):
        row.data = each.ravel()
        row.toarray(out=total.reshape(1, -1))
