"""The normal equations of a design."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.additive.smoothness import Family
from pdlinear.additive.terms import Basis
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.tables import Curves, PairTables, project, slices_of


@dataclass(frozen=True)
class Gram:
    """With X for the intercept and the terms' curves, and Z for the target's slots: X'X, X'Z and Z'Z.

    `terms` says to which term each coefficient belongs. `fixed` holds the penalties that the user set, each
    with the coefficients that it is on. `rows` counts the rows, and `levels` the coefficients of levels.
    """

    matrix: PairTables
    cross: Floats
    target: Floats
    terms: Ints
    fixed: Sequence[tuple[Ints, Floats]]
    rows: float
    levels: int = 0
    bases: Sequence[Basis] = ()

    @classmethod
    def of(cls, tables: PairTables, bases: Sequence[Basis], rows: float | None) -> "Gram":
        """The target is the first column of the tables, and each basis belongs to one of the others.

        `rows` is their number, if their weights do not add up to it.
        """
        curves = with_intercept(tables, [basis.curves for basis in bases])
        cross = project(curves, tables.with_first())
        terms = np.repeat(np.arange(len(bases) + 1), [1, *(basis.size for basis in bases)])
        starts, size = (own.start for own in coefficient_slices(bases)), cross[0].sum()
        penalties = [(start, basis.penalty) for start, basis in zip(starts, bases) if basis.penalty is not None]
        fixed = [(start + np.arange(len(penalty)), size * penalty) for start, penalty in penalties]
        levels = sum(len(block.bands) for basis in bases for block in basis.blocks if block.family == Family.LEVELS)
        return cls(tables.projected(curves), cross, tables.pair(0, 0), terms, fixed, rows or size, levels, bases)

    @cached_property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    @cached_property
    def void(self) -> Floats:
        """For each term with a trend, unit coefficients whose curves add up to nothing."""
        void = np.zeros(len(self.terms))
        for basis, own in zip(self.bases, coefficient_slices(self.bases)):
            if basis.trends is not None:
                void[own][1 : 1 + basis.smooth.shape[1]] = basis.smooth.T @ (basis.gram @ basis.curves[:-1, 0])
        return void

    @property
    def size(self) -> float:
        """The weight of the rows."""
        return float(self.diagonal[0])

    def times(self, coefficients: Floats) -> Floats:
        return self.matrix.times(coefficients)


def with_intercept(tables: PairTables, curves: Curves) -> list[Floats]:
    """The terms' curves, after one for the target. A row's shares in its slots add up to one: the intercept."""
    return [np.ones((tables.sizes[0], 1)), *curves]


def coefficient_slices(bases: Sequence[Basis]) -> list[slice]:
    """Where each term's coefficients are. The intercept comes before them."""
    return slices_of([1, *(basis.size for basis in bases)])[1:]
