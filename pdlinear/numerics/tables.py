"""Pair tables: all that the solvers need to know about the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, chunks
from pdlinear.numerics.located import Located


@dataclass(frozen=True)
class Tables:
    """For every two slots, the summed product of the shares that rows give to them."""

    sums: Floats
    sizes: tuple[int, ...]

    @cached_property
    def slices(self) -> list[slice]:
        return slices_of(self.sizes)

    def pair(self, first: int, second: int) -> Floats:
        return self.sums[self.slices[first], self.slices[second]]

    def mass(self, column: int) -> Floats:
        return self.pair(column, column).sum(axis=1)

    def without_gaps(self) -> "Tables":
        """The tables of the knots alone, in which each pair has only the rows that it shares."""
        knots = np.delete(np.arange(len(self.sums)), [each.stop - 1 for each in self.slices])
        return Tables(self.sums.take(knots, axis=0).take(knots, axis=1), tuple(size - 1 for size in self.sizes))

    def __add__(self, other: "Tables") -> "Tables":
        return Tables(self.sums + other.sums, self.sizes)

    def __sub__(self, other: "Tables") -> "Tables":
        return Tables(self.sums - other.sums, self.sizes)


def slices_of(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def tabulate(rows: Located) -> Tables:
    """Sum the pair tables of the columns."""
    slices = slices_of(rows.sizes)
    sums = np.zeros((slices[-1].stop, slices[-1].stop))
    for piece in rows.pieces(4 * CHUNK) if len(rows) else ():
        segments, fractions = np.array(piece.segments, np.intp), np.array(piece.fractions)
        for j, own in enumerate(slices):
            cell_sums = _cell_sums(rows.sizes[j:], segments[j:], fractions[j:], piece.weights)
            sums[own.start :, own] += _share_between_knots(cell_sums)
    for own in slices:
        sums[own, own.stop :] = sums[own.stop :, own].T
    return Tables(sums, rows.sizes)


def _cell_sums(sizes: Sequence[int], segments: np.ndarray, fractions: Floats, weights: Floats | None) -> Floats:
    """Between the first column and each one, per pair of segments: the sums of w, wf, wg and wfg.

    w is a row's weight, f its fraction in the first column, and g its fraction in the partner.
    """
    height = sizes[0]
    own = fractions[0] if weights is None else fractions[0] * weights
    # Short tables take several partners in one go, since each call to NumPy has a fixed cost.
    batch = min(max(1, CHUNK // len(own)), len(sizes))
    repeated = [each if each is None or batch == 1 else np.tile(each, batch) for each in (weights, own)]
    ends = np.cumsum([0, *(size * height for size in sizes)])
    sums = np.empty((4, ends[-1]))
    for partners in chunks(len(sizes), batch):
        cells, others = segments[partners] * height, fractions[partners]
        cells += segments[0]
        if batch > 1:
            cells += (ends[partners] - ends[partners.start])[:, None]
        terms = *repeated, others if weights is None else others * weights, others * own
        for total, term in zip(sums[:, ends[partners.start] : ends[partners.stop]], terms):
            total[:] = np.bincount(cells.ravel(), None if term is None else term.ravel()[: cells.size], len(total))
    return sums.reshape(4, -1, height)


def _share_between_knots(sums: Floats) -> Floats:
    table, own, other, both = sums
    table -= own
    own -= both
    other -= both
    table -= other
    table[:, 1:] += own[:, :-1]
    table[1:] += other[:-1]
    table[1:, 1:] += both[:-1, :-1]
    return table
