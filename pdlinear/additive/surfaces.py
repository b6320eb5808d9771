"""Pair terms: a smooth surface, a curve per level, or shrunk cells.

A pair term is spanned by products of the two columns' smoothest curves, less all that those curves explain singly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pdlinear.additive.smoothness import Block, Family
from pdlinear.additive.terms import Basis, Variable
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import principal_curves
from pdlinear.numerics.located import Located
from pdlinear.numerics.memory import LastResult
from pdlinear.numerics.nodes import cross_products

_MOST_SURFACES = 64
# A curve's prior size falls with its rank in roughness, to this power.
_DECAY = 1.5
_TILT = 1e-4
_MOST_VARIANCE_OFF_THE_ROWS = 30
ROWS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Side:
    """A column's curves for use in products: shape (slots, curves), the constant first; and their prior sizes."""

    column: int
    curves: Floats
    sizes: Floats

    @classmethod
    def of(cls, column: int, variable: Variable, basis: Basis, most: int, with_target: Floats) -> "Side":
        """`with_target` is the column's pair table with the target.

        It tilts the sizes very slightly, so that the order of two columns cannot break ties among their products.
        """
        curves = basis.smooth[:, :most]
        count = curves.shape[1]
        if not variable.grid.levels:
            curves = np.vstack([curves, np.zeros(count)])
        sizes = _level_sizes(curves) if variable.grid.levels else np.arange(1.0, count + 1) ** -_DECAY
        tilt = np.square(with_target / with_target.sum()).sum() ** (_TILT * np.arange(count))
        return cls(column, np.column_stack([np.ones(len(curves)), curves]), sizes * tilt)

    def first(self, count: int) -> "Side":
        return Side(self.column, self.curves[:, : count + 1], self.sizes[:count])


@dataclass(frozen=True)
class Products:
    """Every product of one curve from each side."""

    first: Side
    second: Side

    @classmethod
    def of(cls, first: Side, second: Side, most: int) -> "Products":
        """Keeps the curves that take part in the `most` products of greatest prior size."""
        counts = [len(first.sizes), len(second.sizes)]
        while counts[0] * counts[1] > most:
            last = first.sizes[counts[0] - 1] / counts[0], second.sizes[counts[1] - 1] / counts[1]
            counts[int(last[1] < last[0])] -= 1
        return cls(first.first(counts[0]), second.first(counts[1]))

    def at(self, rows: Located) -> Floats:
        first, second = (rows.curves(side.column, side.curves) for side in (self.first, self.second))
        # With the rows innermost, NumPy's loops are long.
        products = np.ascontiguousarray(first.T)[:, None] * np.ascontiguousarray(second.T)
        return products.reshape(first.shape[1] * second.shape[1], len(rows)).T

    def gram(self, rows: Located) -> Floats:
        """The first product is the constant, so the first row holds the sum of each."""
        pair = rows.columns([self.first.column, self.second.column])
        return cross_products(pair, self.first.curves, self.second.curves)


@dataclass(frozen=True)
class SurfaceBasis:
    """`mix` has shape (products, surfaces). The surfaces are uncorrelated, of variance one, the smoothest first."""

    products: Products
    mix: Floats
    _features: LastResult[Floats] = field(default_factory=LastResult)

    @classmethod
    def of(cls, products: Products, gram: Floats) -> "SurfaceBasis":
        """`gram` is that of the products, over all the rows."""
        gram = gram / gram[0, 0]
        sizes = np.outer(np.append(0, products.first.sizes), np.append(0, products.second.sizes)).ravel()
        single, shapes = sizes == 0, np.diag(sizes)[:, sizes > 0]
        among_singles = gram[np.ix_(single, single)] + 1e-9 * np.eye(single.sum())
        shapes[single] = -np.linalg.solve(among_singles, gram[single] @ shapes)
        mix = principal_curves(gram, shapes)[0]
        # Its squared coefficients give a surface's variance were the columns unrelated. If that is far above its
        # variance over the rows, they barely show it, and it would be wild away from them.
        return cls(products, mix[:, np.square(mix).sum(axis=0) < _MOST_VARIANCE_OFF_THE_ROWS][:, :_MOST_SURFACES])

    @property
    def columns(self) -> tuple[int, int]:
        return self.products.first.column, self.products.second.column

    @cached_property
    def basis(self) -> Basis:
        ones = np.ones(self.mix.shape[1])
        return Basis(ones, [Block.by_roughness(Family.SURFACE, len(ones))] if len(ones) else [], ones, ones)

    def features(self, rows: Located) -> Floats:
        # Rows that differ only in their target or their weights share this array.
        return self._features.of(rows.fractions[self.columns[0]], lambda: self.products.at(rows) @ self.mix)

    def moments(self, rows: Located, values: Floats) -> tuple[Floats, Floats]:
        """For each row's value times the surfaces: the sums, and the cross products over rows that are not repeats."""
        squares = values**2 if rows.frequencies is None else values**2 / rows.frequencies
        sums, products = (self.products.gram(replace(rows, weights=each)) for each in (values, squares))
        return sums[0] @ self.mix, self.mix.T @ products @ self.mix

    def factors(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Curves at the slots of each column, whose products add up to the surface."""
        first, second = self.products.first.curves, self.products.second.curves
        weights = (self.mix @ coefficients).reshape(first.shape[1], second.shape[1])
        return (first, second @ weights.T) if first.shape[1] < second.shape[1] else (first @ weights, second)

    def at(self, rows: Located, coefficients: Floats) -> Floats:
        return rows.surface(self.columns, *self.factors(coefficients))


def _level_sizes(curves: Floats) -> Floats:
    """Under which every level's effect has the same prior variance, however rare the level."""
    sizes = 1 / np.linalg.norm(curves, axis=0)
    return sizes / sizes.max()


def features_of(rows: Located, surfaces: Sequence[SurfaceBasis]) -> Floats:
    return np.hstack([surface.features(rows) for surface in surfaces])
