"""Rows placed among their columns' knots, which is done once however many passes follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, Ints, chunks
from pdlinear.numerics.grid import Grid, along


@dataclass(frozen=True)
class Located:
    """Each cell as the knot at or below it, and its fraction of the way to the next.

    A gap sits one past the last knot. Arrays hold a column in each row.
    """

    sizes: tuple[int, ...]
    segments: Ints
    fractions: Floats
    weights: Floats | None = None

    @classmethod
    def of(cls, grids: Sequence[Grid], columns: Sequence[Floats], weights: Floats | None = None) -> "Located":
        sizes, shape = tuple(map(len, grids)), (len(grids), len(columns[0]))
        segments, fractions = np.empty(shape, np.min_scalar_type(max(sizes))), np.empty(shape)
        for j, (grid, values) in enumerate(zip(grids, columns)):
            for rows in chunks(len(values)):
                segment, fraction = grid.locate(values[rows])
                if np.isnan(fraction.sum()):
                    segment[np.isnan(fraction)] = len(grid)
                    fraction = np.nan_to_num(fraction)
                segments[j, rows], fractions[j, rows] = segment, fraction
        return cls(sizes, segments, fractions, weights)

    def __len__(self) -> int:
        return self.segments.shape[1]

    def pieces(self, size: int = CHUNK) -> Iterator["Located"]:
        """Runs of rows, with segments of the type that NumPy indexes fastest."""
        for rows in chunks(len(self), size):
            weights = None if self.weights is None else self.weights[rows]
            yield Located(self.sizes, self.segments[:, rows].astype(np.intp), self.fractions[:, rows], weights)

    def reweighted(self, factors: Floats) -> "Located":
        return replace(self, weights=factors if self.weights is None else factors * self.weights)

    def curve(self, column: int, values: Floats, out: Floats | None = None) -> Floats:
        """The curve with these values at the column's knots, at every row."""
        result = np.empty(len(self)) if out is None else out
        for rows in chunks(len(self)):
            along(values, self.segments[column, rows], self.fractions[column, rows], out=result[rows])
        return result

    def scores(self, curves: Sequence[Floats]) -> Floats:
        """The sum of a curve for each of the first columns."""
        total = self.curve(0, curves[0])
        for column in range(1, len(curves)):
            total += self.curve(column, curves[column])
        return total
