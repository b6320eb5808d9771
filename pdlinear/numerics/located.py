"""Rows placed among their columns' knots, which is done once however many passes follow."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, Ints, Mask, chunks
from pdlinear.numerics.grid import Grid, along, rises
from pdlinear.numerics.rows import Rows
from pdlinear.numerics.threads import in_parallel


@dataclass(frozen=True)
class Located:
    """Each cell as the knot at or below it, and its fraction of the way to the next.

    A column has a *slot* for each knot, and a last one for gaps; `sizes` counts them. `segments` and `fractions`
    hold an array for each column. The other fields are those of `Rows`.
    """

    sizes: tuple[int, ...]
    segments: Sequence[Ints]
    fractions: Sequence[Floats]
    weights: Floats | None = None
    frequencies: Floats | None = None
    groups: Ints | None = None

    @classmethod
    def of(cls, grids: Sequence[Grid], rows: Rows) -> "Located":
        fractions = np.empty((len(grids), len(rows.columns[0])))
        jobs = list(zip(grids, rows.columns, fractions))
        segments = list(in_parallel(lambda job: locate(*job), jobs, fractions.size))
        sizes = tuple(len(grid) + 1 for grid in grids)
        return cls(sizes, segments, list(fractions), rows.weights, rows.frequencies, rows.groups)

    def __len__(self) -> int:
        return len(self.segments[0])

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def unit_weights(self) -> Floats:
        """The weight of a single one of the repeated rows that each row stands for."""
        return self.row_weights if self.frequencies is None else self.row_weights / self.frequencies

    def keep(self, rows: slice | Mask | Ints) -> "Located":
        extras = (None if each is None else each[rows] for each in (self.weights, self.frequencies, self.groups))
        cells = ([values[rows] for values in each] for each in (self.segments, self.fractions))
        return Located(self.sizes, *cells, *extras)  # type: ignore[arg-type]

    def pieces(self, size: int = CHUNK) -> Iterator["Located"]:
        """Of at most so many rows, and alike in length, so that threads finish together."""
        count = math.ceil(len(self) / size)
        return iter([self]) if count <= 1 else map(self.keep, chunks(len(self), math.ceil(len(self) / count)))

    def total(self, function: Callable[["Located"], Floats], size: int) -> Floats | float:
        """The sum of what a costly function makes of each piece of the rows, or 0 if there are none."""
        pieces = list(self.pieces(size)) if len(self) else []
        return sum(in_parallel(function, pieces, np.inf), 0.0)

    def columns(self, chosen: Sequence[int]) -> "Located":
        sizes, segments, fractions = ([each[j] for j in chosen] for each in (self.sizes, self.segments, self.fractions))
        return replace(self, sizes=tuple(sizes), segments=segments, fractions=fractions)  # type: ignore[arg-type]

    def with_column(self, column: int, size: int, segments: Ints, fractions: Floats) -> "Located":
        """The rows with this column in place of the one at that position, or added at the end."""
        before, after = slice(column), slice(column + 1, None)
        return replace(
            self,
            sizes=(*self.sizes[before], size, *self.sizes[after]),
            segments=[*self.segments[before], segments, *self.segments[after]],
            fractions=[*self.fractions[before], fractions, *self.fractions[after]],
        )

    def reweighted(self, factors: Floats) -> "Located":
        return replace(self, weights=factors * self.row_weights)

    def curve(self, column: int, values: Floats, out: Floats | None = None) -> Floats:
        """The curve with these values at the column's slots, at every row."""
        result = np.empty(len(self)) if out is None else out
        for rows in chunks(len(self)):
            along(values, self.segments[column][rows], self.fractions[column][rows], out=result[rows])
        return result

    def curves(self, column: int, values: Floats) -> Floats:
        """Several curves at once: from shape (slots, curves) to (rows, curves)."""
        segments = self.segments[column].astype(np.intp, copy=False)
        result = rises(values).take(segments, axis=0)
        result *= self.fractions[column][:, None]
        result += values.take(segments, axis=0)
        return result

    def surface(self, columns: Sequence[int], first: Floats, second: Floats) -> Floats:
        """The sum of the products of two columns' curves, each of shape (slots, curves), at every row."""
        j, k = columns
        if len(first) * len(second) > len(self) * first.shape[1]:
            return np.einsum("nk,nk->n", self.curves(j, first), self.curves(k, second))
        # Many rows repay a table. Laid end to end, its rows are one curve along the second column.
        table, cells = first @ second.T, self.segments[j].astype(np.intp) * len(second) + self.segments[k]
        read = partial(Located((table.size,), [cells], [self.fractions[k]]).curve, 0)
        return read(table.ravel()) + self.fractions[j] * read(rises(table).ravel())

    def sums(self, column: int, values: Floats) -> Floats:
        """For each of the column's slots, the sum of the values times the rows' shares in it."""
        upper = np.bincount(self.segments[column], values * self.fractions[column], self.sizes[column])
        return np.bincount(self.segments[column], values, self.sizes[column]) - np.diff(upper, prepend=0.0)

    def members(self, group_ranks: Ints) -> Any:
        """The sparse matrix of each row's weight in its group: shape (groups, rows)."""
        from scipy.sparse import csc_array

        layout = group_ranks[self.groups], np.arange(len(self) + 1)
        return csc_array((self.row_weights, *layout), (group_ranks.max() + 1, len(self))).tocsr()

    def shares(self) -> Any:
        """The sparse matrix of the share that each row gives to each slot of each column."""
        from scipy import sparse

        starts, shape = np.cumsum([0, *self.sizes], dtype=np.int32), (len(self), len(self.sizes), 2)
        slots, shares = np.empty(shape, np.int32), np.empty(shape)
        np.add(np.array(self.segments).T, starts[:-1], out=slots[:, :, 0], casting="unsafe")
        np.minimum(slots[:, :, 0] + 1, starts[1:] - 1, out=slots[:, :, 1])
        shares[:, :, 1] = np.array(self.fractions).T
        np.subtract(1, shares[:, :, 1], out=shares[:, :, 0])
        first_of_row = np.arange(len(self) + 1, dtype=np.int32 if slots.size < 2**31 else np.int64) * (2 * shape[1])
        return sparse.csr_array((shares.ravel(), slots.ravel(), first_of_row), shape=(len(self), starts[-1]))


def locate(grid: Grid, values: Floats, fractions: Floats) -> Ints:
    """Each value's segment. Its fraction is written to `fractions`."""
    segments = np.empty(len(values), np.min_scalar_type(len(grid)))
    for rows in chunks(len(values)):
        segment, fraction = grid.locate(values[rows])
        if np.isnan(fraction.sum()):
            segment[np.isnan(fraction)] = len(grid)
            fraction = np.nan_to_num(fraction)
        segments[rows], fractions[rows] = segment, fraction
    return segments
