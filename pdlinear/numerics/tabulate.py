"""Summing dense pair tables over rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, chunks
from pdlinear.numerics.located import Located
from pdlinear.numerics.tables import Tables, slices_of
from pdlinear.numerics.threads import in_parallel

# Each call to SciPy has a fixed cost, so a short table takes several partner columns in one.
_CELLS_AT_ONCE = 131_072


def tabulate(rows: Located) -> Tables:
    slices = slices_of(rows.sizes)
    sums = np.zeros((slices[-1].stop, slices[-1].stop))
    for piece in rows.pieces(_CELLS_AT_ONCE) if len(rows) else ():
        segments, fractions = np.array(piece.segments, np.int32), np.array(piece.fractions)
        add_strip = partial(_add_strip, sums, slices, segments, fractions, piece.weights)
        list(in_parallel(add_strip, range(len(slices)), segments.size * len(slices) / 2))
    for own in slices:
        sums[own.stop :, own] = sums[own, own.stop :].T
    return Tables(sums, rows.sizes)


def tabulate_knots(rows: Located) -> Tables:
    """The tables of the knots alone, in which each pair has only the rows that it shares."""
    if any(segments.max(initial=0) == size - 1 for segments, size in zip(rows.segments, rows.sizes)):
        return tabulate(rows).without_gaps()
    return tabulate(replace(rows, sizes=tuple(size - 1 for size in rows.sizes)))


def _add_strip(
    sums: Floats, slices: Sequence[slice], segments: Ints, fractions: Floats, weights: Floats | None, column: int
) -> None:
    """Adds the tables of one column with itself and with all that follow it.

    A row's shares in the two knots around it ride together as one complex number, which halves the passes. Making a
    sparse matrix dense adds up its repeated cells, as `bincount` would, but lets other threads run meanwhile.
    """
    from scipy.sparse import coo_array

    own, length = slices[column], segments.shape[1]
    batch = min(max(1, _CELLS_AT_ONCE // length), len(slices) - column)
    shares = np.empty((batch, length), complex)
    shares.real, shares.imag = 1 - fractions[column], fractions[column]
    if weights is not None:
        shares *= weights
    knots, shares = np.tile(segments[column], batch), shares.ravel()
    for step in chunks(len(slices) - column, batch):
        partners = slice(column + step.start, column + step.stop)
        first, last = slices[partners.start].start, slices[partners.stop - 1].stop
        slots = segments[partners]
        if batch > 1:
            slots = slots + np.array([[each.start - first] for each in slices[partners]], np.int32)
        used = slice(slots.size)
        cells = coo_array((shares[used], (knots[used], slots.ravel())), shape=(own.stop - own.start, last - first))
        table = cells.toarray()
        cells.data = shares[used] * fractions[partners].ravel()
        upper = cells.toarray()
        table -= upper
        table[:, 1:] += upper[:, :-1]
        strip = sums[own, first:last]
        strip += table.real
        strip[1:] += table.imag[:-1]
