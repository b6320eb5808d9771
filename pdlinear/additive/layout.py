"""Summing a design's pair tables, in whichever form takes the least room and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from pdlinear.additive.surfaces import ROWS_AT_ONCE, SurfaceBasis, features_of
from pdlinear.additive.terms import Variable
from pdlinear.numerics.arrays import Floats, chunks
from pdlinear.numerics.bordered_tables import BorderedTables
from pdlinear.numerics.located import Located
from pdlinear.numerics.row_tables import RowTables
from pdlinear.numerics.tables import PairTables, Tables
from pdlinear.numerics.tabulate import tabulate

# A column with more levels than this could not join the coefficients that are solved for directly.
_MOST_DENSE_LEVELS = 400
# Dense tables are quicker up to this many slots, and beyond that while they hold fewer numbers than the rows do.
_SLOTS_ALWAYS_DENSE = 4_500
_CELLS_IN_A_BAND = 200_000


@dataclass(frozen=True)
class Layout:
    """`many` holds the positions of the predictors with very many levels."""

    many: tuple[int, ...] = ()
    by_rows: bool = False

    @classmethod
    def of(cls, variables: Sequence[Variable], rows: float, copies: int) -> "Layout":
        """So many `copies` of the tables are to be kept, each for a part of the rows."""
        many = tuple(
            j for j, each in enumerate(variables) if j and each.grid.levels and len(each.grid) > _MOST_DENSE_LEVELS
        )
        slots = sum(len(each.grid) + 1 for each in variables)
        dense = slots - sum(len(variables[j].grid) + 1 for j in many)
        return cls(many, dense * slots > max(_SLOTS_ALWAYS_DENSE**2 / copies, 4 * rows * len(variables)))

    def tabulate(self, rows: Located, surfaces: Sequence[SurfaceBasis]) -> PairTables:
        """The pair tables of the columns, and after them of the surfaces, which have a slot for each coefficient."""
        if not self.by_rows and not self.many:
            return _dense(rows, range(len(rows.sizes)), surfaces)
        sizes = _sizes(rows.sizes, surfaces)
        many = np.isin(np.arange(len(sizes)), self.many).repeat(sizes)
        return (_by_rows if self.by_rows else self._bordered)(rows, surfaces, sizes, many)

    def _bordered(
        self, rows: Located, surfaces: Sequence[SurfaceBasis], sizes: tuple[int, ...], many: np.ndarray
    ) -> PairTables:
        from scipy import sparse

        few = rows.columns(columns := [j for j in range(len(rows.sizes)) if j not in self.many])
        inner, levels = _dense(rows, columns, surfaces), rows.columns(self.many).shares()
        levels.eliminate_zeros()
        members = (levels.T @ sparse.diags_array(rows.row_weights)).tocsc()
        border = np.zeros((many.sum(), len(inner.sums)))
        border[:, : sum(few.sizes)] = (members.tocsr() @ few.shares()).toarray()
        for piece in chunks(len(rows), ROWS_AT_ONCE) if surfaces else ():
            border[:, sum(few.sizes) :] += members[:, piece] @ features_of(rows.keep(piece), surfaces)
        return BorderedTables(inner, border, (members @ levels).tocsr(), many, sizes)


def _sizes(of_columns: Sequence[int], surfaces: Sequence[SurfaceBasis]) -> tuple[int, ...]:
    return *of_columns, *(surface.mix.shape[1] for surface in surfaces)


def _dense(rows: Located, columns: Sequence[int], surfaces: Sequence[SurfaceBasis]) -> Tables:
    """The tables of these columns and of the surfaces."""
    tables = tabulate(rows.columns(columns))
    if not surfaces:
        return tables

    def with_surfaces(piece: Located) -> Floats:
        roots = np.sqrt(piece.row_weights)[:, None]
        features = features_of(piece, surfaces)
        features *= roots
        return np.vstack([piece.columns(columns).shares().T @ (features * roots), features.T @ features])

    sizes, slots = _sizes(tables.sizes, surfaces), len(tables.sums)
    sums = np.empty((sum(sizes), sum(sizes)))
    sums[:slots, :slots], sums[:, slots:] = tables.sums, rows.total(with_surfaces, ROWS_AT_ONCE)
    sums[slots:, :slots] = sums[:slots, slots:].T
    return Tables(sums, sizes)


def _by_rows(rows: Located, surfaces: Sequence[SurfaceBasis], sizes: tuple[int, ...], many: np.ndarray) -> PairTables:
    from scipy import sparse

    def of_band(band: Located) -> RowTables:
        shares, roots = band.shares(), np.sqrt(band.row_weights)
        shares.data *= roots.repeat(2 * len(band.sizes))
        # A row's two shares in a column stand side by side, the lower knot's first.
        beside = np.bincount(shares.indices[::2], shares.data[::2] * shares.data[1::2], sum(sizes))[:-1]
        shares.eliminate_zeros()
        if surfaces:
            shares = sparse.hstack([shares, sparse.csr_array(features_of(band, surfaces) * roots[:, None])], "csr")
        squares = np.bincount(shares.indices, shares.data**2, sum(sizes))
        own = sparse.diags_array([beside, squares, beside], offsets=[-1, 0, 1], format="csr", dtype=float)
        return RowTables(((1.0, shares),), own, many, sizes)

    return reduce(add, map(of_band, rows.pieces(min(ROWS_AT_ONCE, _CELLS_IN_A_BAND // len(rows.sizes)))))
