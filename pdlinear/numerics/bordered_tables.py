"""Pair tables for columns with very many levels, which are mostly zero between two such columns."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.numerics.row_tables import block_diagonal
from pdlinear.numerics.tables import Curves, PairTables, Tables, project


@dataclass(frozen=True)
class BorderedTables(PairTables):
    """`many` marks the slots of those columns.

    `inner` holds the tables of the other columns, `border` has shape (their slots, the other slots), and `corner`
    is the sparse matrix among them.
    """

    inner: Tables
    border: Floats
    corner: Any
    many: Mask
    sizes: tuple[int, ...]

    def pair(self, first: int, second: int) -> Floats:
        rows, columns = self._places[self.slices[first]], self._places[self.slices[second]]
        rows, columns = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)  # type: ignore[assignment]
        if self._has_many[first]:
            return self.corner[rows, columns].toarray() if self._has_many[second] else self.border[rows, columns]
        return self.border[columns, rows].T if self._has_many[second] else self.inner.sums[rows, columns]

    def mass(self, column: int) -> Floats:
        return self.diagonal()[self.slices[column]] if self._has_many[column] else super().mass(column)

    def with_first(self) -> Floats:
        return self._merged(self.inner.with_first(), self.border[:, self.slices[0]])

    def diagonal(self) -> Floats:
        return self._merged(self.inner.diagonal(), self.corner.diagonal())

    def times(self, values: Floats) -> Floats:
        few, many = values[~self.many], values[self.many]
        return self._merged(self.inner.times(few) + self.border.T @ many, self.border @ few + self.corner @ many)

    def projected(self, curves: Curves) -> "BorderedTables":
        few, many = ([*compress(curves, self._has_many == side)] for side in (False, True))
        sizes, basis = tuple(each.shape[-1] for each in curves), block_diagonal(many)
        border, corner = project(many, project(few, self.border.T).T), (basis.T @ self.corner @ basis).tocsr()
        return BorderedTables(self.inner.projected(few), border, corner, self._has_many.repeat(sizes), sizes)

    def subset(self, chosen: Ints) -> PairTables:
        many = self.many[chosen]
        few, levels = self._places[chosen[~many]], self._places[chosen[many]]
        if not len(levels):
            return self.inner.subset(few)
        border, corner = self.border.take(few, axis=1).take(levels, axis=0), self.corner[levels][:, levels]
        return BorderedTables(self.inner.subset(few), border, corner, many, (len(chosen),))

    def dense(self) -> Floats:
        return self.times(np.eye(len(self.many)))

    def are_many(self) -> Mask:
        return self.many

    def plus(self, other: "BorderedTables", sign: float) -> "BorderedTables":
        border, corner = self.border + sign * other.border, self.corner + sign * other.corner
        return BorderedTables(self.inner.plus(other.inner, sign), border, corner, self.many, self.sizes)

    @cached_property
    def _has_many(self) -> Mask:
        return np.array([self.many[own].any() for own in self.slices])

    @cached_property
    def _places(self) -> Ints:
        """Where each slot is in the parts that hold it."""
        return np.where(self.many, self.many.cumsum(), (~self.many).cumsum()) - 1

    def _merged(self, few: Floats, many: Floats) -> Floats:
        merged = np.empty((len(self.many), *few.shape[1:]))
        merged[~self.many], merged[self.many] = few, many
        return merged
