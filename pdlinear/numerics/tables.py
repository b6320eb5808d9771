"""Pair tables: all that the solvers need to know about the rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask, chunks
from pdlinear.numerics.threads import in_parallel

# For each column, a matrix of shape (slots, curves). A vector stands for a diagonal one.
Curves = Sequence[Floats]

_CELLS_IN_A_BAND = 500_000


class PairTables(ABC):
    """For every two slots, the summed product of the shares that rows give to them: one symmetric matrix.

    `sizes` counts each column's slots. Subclasses differ only in how they hold the matrix.
    """

    sizes: tuple[int, ...]

    @cached_property
    def slices(self) -> list[slice]:
        return slices_of(self.sizes)

    def mass(self, column: int) -> Floats:
        """The weight of the rows in each of the column's slots."""
        return self.pair(column, column).sum(axis=1)

    @abstractmethod
    def pair(self, first: int, second: int) -> Floats: ...

    @abstractmethod
    def with_first(self) -> Floats:
        """The tables of all the columns with the first, one below the other."""

    @abstractmethod
    def diagonal(self) -> Floats: ...

    @abstractmethod
    def times(self, values: Floats) -> Floats:
        """For values at all the slots: one set, or one in each column."""

    @abstractmethod
    def projected(self, curves: Curves) -> "PairTables":
        """The same sums between curves: each column's slots give way to its curves."""

    @abstractmethod
    def subset(self, chosen: Ints) -> "PairTables":
        """The matrix of these slots alone, in this order, as one column."""

    @abstractmethod
    def dense(self) -> Floats: ...

    def are_many(self) -> Mask:
        """The slots of columns that have too many for any dense matrix."""
        return np.zeros(sum(self.sizes), bool)

    @abstractmethod
    def plus(self, other: Self, sign: float) -> Self: ...

    def __add__(self, other: Self) -> Self:
        return self.plus(other, 1)

    def __sub__(self, other: Self) -> Self:
        return self.plus(other, -1)


@dataclass(frozen=True)
class Tables(PairTables):
    """Held as one dense matrix."""

    sums: Floats
    sizes: tuple[int, ...]

    def pair(self, first: int, second: int) -> Floats:
        return self.sums[self.slices[first], self.slices[second]]

    def with_first(self) -> Floats:
        return self.sums[:, self.slices[0]]

    def diagonal(self) -> Floats:
        return self.sums.diagonal().copy()

    def times(self, values: Floats) -> Floats:
        from scipy.linalg.blas import dsymv

        # One set costs only the reading of the matrix, and half of a symmetric one will do.
        if values.size == len(values):
            return dsymv(1.0, self.sums.T, values.ravel()).reshape(values.shape)
        bands = list(chunks(len(values), -(-_CELLS_IN_A_BAND // len(values))))
        return np.concatenate(list(in_parallel(lambda band: self.sums[band] @ values, bands, self.sums.size)))

    def projected(self, curves: Curves) -> "Tables":
        sizes = tuple(each.shape[-1] for each in curves)
        sums = np.empty((sum(sizes), sum(sizes)))
        by_slot, by_curve = self.slices, slices_of(sizes)

        # A strip at a time, and only from the diagonal on, so that what is half done stays in the cache.
        def fill_strip(columns: slice) -> None:
            slots, own = (slice(each[columns][0].start, each[columns][-1].stop) for each in (by_slot, by_curve))
            half = project(curves[columns], self.sums[slots, slots.start :])
            project(curves[columns.start :], half.T, out=sums[own.start :, own])
            sums[own, own.stop :] = sums[own.stop :, own].T

        list(in_parallel(fill_strip, _strips(self.sizes), sums.size / 4))
        return Tables(sums, sizes)

    def subset(self, chosen: Ints) -> "Tables":
        return Tables(self.sums.take(chosen, axis=0).take(chosen, axis=1), (len(chosen),))

    def dense(self) -> Floats:
        return self.sums

    def plus(self, other: "Tables", sign: float) -> "Tables":
        return Tables(self.sums + other.sums if sign > 0 else self.sums - other.sums, self.sizes)

    def without_gaps(self) -> "Tables":
        """The tables of the knots alone, in which each pair has only the rows that it shares."""
        knots = np.delete(np.arange(len(self.sums)), [each.stop - 1 for each in self.slices])
        return Tables(self.subset(knots).sums, tuple(size - 1 for size in self.sizes))


def slices_of(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def project(curves: Curves, sums: Floats, out: Floats | None = None) -> Floats:
    """From a matrix with a row for each slot to one with a row for each curve."""
    out = np.empty((sum(each.shape[-1] for each in curves), sums.shape[1])) if out is None else out
    slot = curve = 0
    for each in curves:
        source, result = sums[slot : (slot := slot + len(each))], out[curve : (curve := curve + each.shape[-1])]
        if each.ndim == 1:
            np.multiply(each[:, None], source, out=result)
        else:
            np.matmul(each.T, source, out=result)
    return out


def _strips(sizes: Sequence[int], width: int = 320) -> list[slice]:
    """Runs of columns that have about so many slots together."""
    starts = [
        j
        for j, (before, after) in enumerate(pairwise(accumulate(sizes, initial=0)))
        if before // width < after // width
    ]
    return [slice(start, stop) for start, stop in pairwise(sorted({0, *starts, len(sizes)}))]
