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
    count = max(1, -(-len(rows) // _CELLS_AT_ONCE))
    pieces = list(rows.pieces(-(-len(rows) // count)))
    are_small = sum(rows.sizes) ** 2 < 2 * _CELLS_AT_ONCE
    sums = reduce(iadd, in_parallel(_upper_tables, pieces, are_small * len(rows) * len(rows.sizes)))
    for own in slices_of(rows.sizes):
        sums[own.stop :, own] = sums[own, own.stop :].T
    return Tables(sums, rows.sizes)


def tabulate_knots(rows: Located) -> Tables:
    """The tables of the knots alone, in which each pair has only the rows that it shares."""
    if any(segments.max(initial=0) == size - 1 for segments, size in zip(rows.segments, rows.sizes)):
        return tabulate(rows).without_gaps()
    return tabulate(replace(rows, sizes=tuple(size - 1 for size in rows.sizes)))


def _upper_tables(rows: Located) -> Floats:
    slices = slices_of(rows.sizes)
    sums = np.zeros((slices[-1].stop, slices[-1].stop))
    if len(rows):
        segments, fractions = np.array(rows.segments, np.int32), np.array(rows.fractions)
        add_strip = partial(_add_strip, sums, slices, segments, fractions, rows.weights)
        list(in_parallel(add_strip, range(len(slices) - 1), segments.size * len(slices) / 2))
        for column, own in enumerate(slices):
            partnered = sums[slices[0], own].T if column else sums[own, slices[-1]]
            mass = partnered.sum(axis=1) if len(slices) > 1 else rows.sums(column, rows.row_weights)
            sums[own, own] = _own_table(mass, segments[column], fractions[column], rows.weights)
    return sums


def _own_table(mass: Floats, segments: Ints, fractions: Floats, weights: Floats | None) -> Floats:
    """A column's table with itself: each slot's mass, less what it has in common with the two beside it."""
    products = (1 - fractions) * fractions
    beside = np.bincount(segments, products if weights is None else products * weights, len(mass))[:-1]
    table = np.diag(beside, 1) + np.diag(beside, -1)
    return table + np.diag(mass - table.sum(axis=1))


def _add_strip(
    sums: Floats, slices: Sequence[slice], segments: Ints, fractions: Floats, weights: Floats | None, column: int
) -> None:
    """Adds the tables of one column with all that follow it.

    A row's shares in the two knots around it ride together as one complex number, which halves the passes. Making a
    sparse matrix dense adds up its repeated cells, as `bincount` would, but lets other threads run meanwhile.
    """
    from scipy.sparse import coo_array

    own, following, length = slices[column], column + 1, segments.shape[1]
    batch = min(max(1, _CELLS_AT_ONCE // length), len(slices) - following)
    shares = np.empty((batch, length), complex)
    shares.real, shares.imag = 1 - fractions[column], fractions[column]
    if weights is not None:
        shares *= weights
    knots, shares = np.tile(segments[column], batch), shares.ravel()
    for step in chunks(len(slices) - following, batch):
        partners = slice(following + step.start, following + step.stop)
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
