"""Pair tables that are never formed, for a table so wide that its rows take less room than they would."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.tables import Curves, PairTables, slices_of
from pdlinear.numerics.threads import in_parallel


@dataclass(frozen=True)
class RowTables(PairTables):
    """The matrix S'S, where S holds the rows' shares in the slots, times their root weights; or B'S'SB, with a `basis`.

    S and B are sparse, so a product costs each row its number of columns, not the square of that. S is held in `bands`
    of rows, each with a sign that says whether it is added or taken away. `own` is the sparse matrix of each
    column's table with itself, and `many` marks the slots of columns with very many levels.
    """

    bands: tuple[tuple[float, Any], ...]
    own: Any
    many: np.ndarray
    sizes: tuple[int, ...]
    basis: Any = None

    def pair(self, first: int, second: int) -> Floats:
        rows, columns = self.slices[first], self.slices[second]
        if first != second:
            return self.with_first()[rows] if second == 0 else self._with(columns)[rows]
        below, on = self._diagonals[0][rows][:-1], self._diagonals[1][rows]
        return np.diag(on) + np.diag(below, 1) + np.diag(below, -1)

    def mass(self, column: int) -> Floats:
        return self._masses[self.slices[column]]

    def with_first(self) -> Floats:
        return self._with_first

    def diagonal(self) -> Floats:
        return self.own.diagonal() if self.basis is None else (self.basis * (self.own @ self.basis)).sum(axis=0)

    def times(self, values: Floats) -> Floats:
        at_slots = values if self.basis is None else self.basis @ values
        sums = self._total(lambda shares: shares.T @ (shares @ at_slots))
        return sums if self.basis is None else self.basis.T @ sums

    def projected(self, curves: Curves) -> "RowTables":
        sizes = tuple(each.shape[-1] for each in curves)
        many = np.repeat([self.many[own].any() for own in self.slices], sizes)
        return replace(self, basis=block_diagonal(curves), many=many, sizes=sizes)

    def subset(self, chosen: Ints) -> "RowTables":
        return replace(self, basis=self.basis[:, chosen], many=self.many[chosen], sizes=(len(chosen),))

    def dense(self) -> Floats:
        basis = self.basis.tocsr()

        def of_band(shares: Any) -> Floats:
            design = (shares @ basis).toarray()
            return design.T @ design

        return self._total(of_band)

    def are_many(self) -> np.ndarray:
        return self.many

    def plus(self, other: "RowTables", sign: float) -> "RowTables":
        bands = *self.bands, *((sign * its_sign, shares) for its_sign, shares in other.bands)
        return replace(self, bands=bands, own=self.own + sign * other.own)

    def _total(self, function: Callable[[Any], Floats]) -> Floats:
        cells = sum(shares.nnz for _, shares in self.bands)
        return sum(in_parallel(lambda band: band[0] * function(band[1]), self.bands, cells))  # type: ignore[return-value]

    def _with(self, slots: slice) -> Floats:
        return self._total(lambda shares: shares.T @ shares[:, slots].toarray())

    @cached_property
    def _with_first(self) -> Floats:
        return self._with(self.slices[0])

    @cached_property
    def _masses(self) -> Floats:
        return self.own.sum(axis=1)

    @cached_property
    def _diagonals(self) -> tuple[Floats, Floats]:
        return np.append(self.own.diagonal(1), 0), self.own.diagonal()


def block_diagonal(curves: Curves) -> Any:
    """The sparse matrix from the coefficients of all the curves to their values at all the slots."""
    from scipy.sparse import csc_array

    slots = [np.arange(own.start, own.stop) for own in slices_of([*map(len, curves)])]
    counts, heights = [each.shape[-1] for each in curves], [len(each) ** (each.ndim - 1) for each in curves]
    rows = np.concatenate(
        [own if each.ndim == 1 else own[None].repeat(each.shape[1], 0).ravel() for own, each in zip(slots, curves)]
    )
    starts = np.append(0, np.repeat(heights, counts).cumsum())
    values = np.concatenate([each.T.ravel() for each in curves])
    return csc_array((values, rows, starts), shape=(sum(map(len, curves)), sum(counts)))
