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


def spans_of(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def tabulate(rows: Located) -> Tables:
    """Sum the pair tables of the columns. Each pair uses the rows that it has."""
    spans = spans_of(rows.sizes)
    sums = np.zeros((spans[-1].stop, spans[-1].stop))
    is_knot = np.ones(len(sums) + len(spans), bool)
    is_knot[[span.stop + j for j, span in enumerate(spans)]] = False
    for piece in rows.pieces(4 * CHUNK):
        for j, span in enumerate(spans):
            table = _share_between_knots(_cell_sums(piece, j))
            sums[span.start :, span] += table[is_knot[span.start + j :], :-1]
    for span in spans:
        sums[span, span.stop :] = sums[span.stop :, span].T
    return Tables(sums, rows.sizes)


def _cell_sums(rows: Located, column: int) -> Floats:
    """Between a column and each from it onward, per pair of segments: the sums of w, wf, wg and wfg.

    w is a row's weight, f its fraction in the column, and g its fraction in the partner.
    """
    height, weights = rows.sizes[column] + 1, rows.weights
    own = rows.fractions[column] if weights is None else rows.fractions[column] * weights
    # Short tables take several partners in one go, since each call to NumPy has a fixed cost.
    batch = min(max(1, CHUNK // len(rows)), len(rows.sizes) - column)
    repeated = [each if each is None or batch == 1 else np.tile(each, batch) for each in (weights, own)]
    ends = np.cumsum([0, *((size + 1) * height for size in rows.sizes[column:])])
    sums = np.empty((4, ends[-1]))
    for group in chunks(len(ends) - 1, batch):
        partners = slice(column + group.start, column + group.stop)
        cells, others = rows.segments[partners] * height, rows.fractions[partners]
        cells += rows.segments[column]
        if batch > 1:
            cells += (ends[group] - ends[group.start])[:, None]
        terms = *repeated, others if weights is None else others * weights, others * own
        for total, term in zip(sums[:, ends[group.start] : ends[group.stop]], terms):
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
