"""Fitting ACE and AVAS."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlinear.errors import ConvergenceWarning, DataError, OptionError, warn
from pdlinear.fitting.options import AdditiveOptions
from pdlinear.fitting.usable import Usable, grid_of
from pdlinear.frames.column import Column
from pdlinear.frames.kinds import check_kinds
from pdlinear.frames.labels import as_labels, find
from pdlinear.frames.partitions import InMemory, Partitions, header_of
from pdlinear.frames.table import Request, Rows, Table
from pdlinear.frames.weights import weight_labels
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid, knot_count
from pdlinear.numerics.located import Located
from pdlinear.numerics.menus import Smoothing
from pdlinear.numerics.moments import table_gains
from pdlinear.numerics.tables import Tables, tabulate
from pdlinear.numerics.threads import threads_for
from pdlinear.records.record import AdditiveRecord, AdditiveTerm
from pdlinear.solvers import ace, avas
from pdlinear.solvers.classes import Classes
from pdlinear.solvers.collinearity import UNTRUSTED_OVERLAP
from pdlinear.solvers.outcome import Outcome, ResidualTable
from pdlinear.solvers.score import Finished, finish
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


class Fitted(NamedTuple):
    """A record, with what it was made from."""

    record: AdditiveRecord
    design: Design
    rows: Partitions[Located]
    solved: Solved


def additive_request(data: Any, target: Any, predictors: Any, options: AdditiveOptions) -> Request:
    header = header_of(data)
    [target] = find(header, [target], "target")
    kinds = check_kinds(header, options.kinds)
    spans = find(header, options.span if isinstance(options.span, Mapping) else [], "span key")
    if predictors is None:
        others = {target, *weight_labels(header, options.weights)}
        labels, named = [label for label in header.columns.tolist() if label not in others], []
    else:
        labels = named = as_labels(header, predictors, "predictor")
    if target in labels:
        raise OptionError(f"The target {target!r} cannot also be a predictor. Take it out of predictors.")
    if unused := [label for label in (*kinds, *spans) if label != target and label not in labels]:
        raise OptionError(f"{unused[0]!r} has a kind or a span, but is neither the target nor a predictor.")
    return Request([*labels, target], frozenset([target, *named, *kinds]), kinds)


def usable_rows(data: Any, request: Request, options: AdditiveOptions) -> Usable:
    usable = Usable.of(Table.read(data, request, options.weights))
    table = usable.table
    table.require_columns(2, "There is no usable predictor.")
    if len(table.columns) > table.size and not options.allow_wide:
        raise DataError(
            f"{len(table.columns) - 1} predictors need more rows than the {table.size:.0f} that are usable. "
            "Choose fewer with predictors=."
        )
    target = table.columns[-1]
    if options.method == "avas" and (target.has_levels or target.period):
        raise DataError(f"AVAS needs a numeric target, but {target.label!r} is {target.kind}. Use ace() instead.")
    return usable


def fit_additive(data: Any, request: Request, options: AdditiveOptions) -> Fitted:
    usable = usable_rows(data, request, options)
    table = usable.table
    design = Design.of(table, options)
    located = table.rows.map(design.locate)
    tables, system, solution = solved = design.solve(located)
    found = finish(system, solution)
    if not found.solution.converged:
        warn(
            f"{options.method} did not converge in {found.solution.n_iter} iterations. Raise max_iter, or fix the "
            "smoothing with span=.",
            ConvergenceWarning,
        )
    terms = _terms(usable, design, tables, system, found)
    by_levels = table.columns[-1].has_levels
    weight_label = weight_labels(table.header, options.weights)
    record = AdditiveRecord(
        method=options.method,
        n_obs=table.size,
        n_iter=found.solution.n_iter,
        converged=found.solution.converged,
        order=table.labels_in_frame_order(request.labels),
        skipped=tuple(table.skipped),
        terms=terms,
        r2=max(1 - found.error, 0.0),
        r2_adj=max(1 - found.held_out_error, 0.0),
        n_missing_rows=usable.n_missing_rows,
        n_wild_rows=usable.n_wild_rows,
        outcome=None if by_levels else _outcome(located, terms[-1].curve, found),
        classes=Classes.of(system, found.solution, options.max_iter) if by_levels else None,
        smoother=options.smoother,
        degree=options.degree,
        max_iter=options.max_iter,
        weighted=options.weights is not None,
        weight_label=weight_label[0] if weight_label else None,
    )
    return Fitted(record, design, located, solved)


def _terms(usable: Usable, design: Design, tables: Tables, system: System, found: Finished) -> tuple[AdditiveTerm, ...]:
    labels, solution = [column.label for column in design.columns], found.solution
    gains = _nonlinearities(design.grids, tables, found.curves)
    freedoms = [*(pick.smoother.freedom for pick in solution.picks), solution.target_freedom + 1]
    return tuple(
        AdditiveTerm(
            column,
            *usable.seen[column.label],
            n_missing=usable.missing[column.label],
            n_wild=usable.wild[column.label],
            nonlinearity_before=gains[j, 0],
            nonlinearity_after=gains[j, 1],
            curve=KnotCurve(variable.grid, found.curves[j], variable.basis.mass),
            importance=np.nan if variable is system.target else found.sds[j],
            freedom=freedoms[j],
            span=design.smoothings[j].span,
            confused_with=() if variable is system.target else _stand_ins(labels, found, j),
        )
        for j, (column, variable) in enumerate(zip(design.columns, [*system.predictors, system.target]))
    )


def _nonlinearities(grids: Sequence[Grid], tables: Tables, curves: Sequence[Floats]) -> Floats:
    """The cubic gain from each predictor to the target, before and after. The target gets their mean."""
    last = len(grids) - 1
    gains = np.full((len(grids), 2), np.nan)
    numeric = [] if grids[last].levels else [j for j in range(last) if not grids[j].levels]
    if numeric:
        both = {j: np.array([grids[j].unit_knots, curves[j]]) for j in (*numeric, last)}
        gains[numeric] = table_gains([tables.pair(j, last) for j in numeric], [both[j] for j in numeric], both[last])
        gains[last] = gains[numeric].mean(axis=0)
    return gains


def _stand_ins(labels: Sequence[Hashable], found: Finished, predictor: int) -> tuple[Hashable, ...]:
    if found.overlap[predictor] < UNTRUSTED_OVERLAP:
        return ()
    shares = found.partners[predictor]
    return tuple(labels[k] for k in np.flatnonzero(shares >= shares.max() / 3).tolist())


def _outcome(rows: Partitions[Located], target: KnotCurve, found: Finished) -> Outcome:
    spreads = found.score_sd, max(np.sqrt(found.error), 1e-9)
    table = rows.sum(partial(ResidualTable.of, curves=found.curves, target=target.grid, spreads=spreads))
    return Outcome.of(table, target, spreads[1], inflation=np.sqrt(max(found.held_out_error, 1e-18)) / spreads[1])
