"""An additive regression made ready to solve, on any weights of its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pdlinear.fitting.options import AdditiveOptions
from pdlinear.fitting.usable import grid_of
from pdlinear.frames.column import Column
from pdlinear.frames.partitions import InMemory, Partitions
from pdlinear.frames.table import Rows, Table
from pdlinear.numerics.grid import Grid, knot_count
from pdlinear.numerics.located import Located
from pdlinear.numerics.menus import Smoothing
from pdlinear.numerics.tables import Tables, tabulate
from pdlinear.numerics.threads import threads_for
from pdlinear.solvers import ace, avas
from pdlinear.solvers.system import System, set_up

_PASSES_ON_DASK = 10


class Solved(NamedTuple):
    tables: Tables
    system: System
    solution: ace.Solution


@dataclass(frozen=True)
class Design:
    """All that stays the same when the rows are weighted anew. The target is the last column."""

    options: AdditiveOptions
    columns: Sequence[Column]
    grids: list[Grid]
    smoothings: list[Smoothing]

    @classmethod
    def of(cls, table: Table, options: AdditiveOptions) -> "Design":
        # In a long table, a knot on the last row or two would only put a kink in the curve.
        knots, end_rows = knot_count(table.size, len(table.columns)), table.size**0.15
        grids = [grid_of(column, marginal, knots, end_rows) for column, marginal in zip(table.columns, table.marginals)]
        span = options.span
        spans = [span.get(column.label) if isinstance(span, Mapping) else span for column in table.columns]
        return cls(options, table.columns, grids, [Smoothing(options.smoother, each, options.degree) for each in spans])

    def locate(self, rows: Rows) -> Located:
        return Located.of(self.grids, rows.columns, rows.weights)

    def solve(self, rows: Partitions[Located], like: Solved | None = None) -> Solved:
        """`like` is a fit to other weights of the same rows. Its predictors are reused, and its picks are the start."""
        tables, max_iter = rows.sum(tabulate), self.options.max_iter
        reused = like.system.predictors if like else []
        columns = enumerate(zip((column.kind for column in self.columns), self.grids, self.smoothings))
        with threads_for(len(tables.sums)):
            system = System.of(tables, [*reused, *set_up(tables, dict(list(columns)[len(reused) :]))])
            if self.options.method == "ace":
                return Solved(tables, system, ace.solve(system, max_iter, start=like.solution.picks if like else None))
            passes = max_iter if isinstance(rows, InMemory) else min(max_iter, _PASSES_ON_DASK)
            return Solved(tables, system, avas.solve(system, rows.sum, passes))
