"""Fitting ACE and AVAS."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlinear.errors import ConvergenceWarning, DataError, OptionError, warn
from pdlinear.fitting.design import Design, Solved
from pdlinear.fitting.options import AdditiveOptions
from pdlinear.fitting.terms import additive_terms
from pdlinear.fitting.usable import Usable
from pdlinear.frames.kinds import check_kinds
from pdlinear.frames.labels import as_labels, find
from pdlinear.frames.partitions import Partitions, header_of
from pdlinear.frames.table import Request, Table
from pdlinear.frames.weights import weight_labels
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.located import Located
from pdlinear.records.record import AdditiveRecord
from pdlinear.solvers.classes import Classes
from pdlinear.solvers.outcome import Outcome, ResidualTable
from pdlinear.solvers.score import Finished, finish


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
    terms = additive_terms(usable, design, tables, system, found)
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


def _outcome(rows: Partitions[Located], target: KnotCurve, found: Finished) -> Outcome:
    spreads = found.score_sd, max(np.sqrt(found.error), 1e-9)
    table = rows.sum(partial(ResidualTable.of, curves=found.curves, target=target.grid, spreads=spreads))
    return Outcome.of(table, target, spreads[1], inflation=np.sqrt(max(found.held_out_error, 1e-18)) / spreads[1])
