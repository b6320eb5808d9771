"""Fitting Yeo-Johnson transforms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlinear.errors import ConvergenceWarning, warn
from pdlinear.fitting.options import PowerOptions
from pdlinear.fitting.sample import sample
from pdlinear.fitting.structural import structural_search
from pdlinear.fitting.survey import Searched, Survey
from pdlinear.fitting.usable import full_range
from pdlinear.frames.labels import as_labels
from pdlinear.frames.partitions import InMemory, header_of
from pdlinear.frames.table import Request, Table
from pdlinear.numerics.power_curve import PowerCurve
from pdlinear.numerics.threads import threads_for
from pdlinear.records.record import PowerRecord, PowerTerm
from pdlinear.solvers import pairwise, tetrad
from pdlinear.solvers.candidates import Candidates
from pdlinear.solvers.search import column_nonlinearity, neighbours

_TETRAD_ROWS_FROM_DASK = 200_000
# Knots stand in for rows in the search. Where the rows then show a loss of R-squared, it asks for more.
_R2_MARGINS = 0.0, 0.005, 0.03

Pins = Sequence[PowerCurve] | None


def power_request(data: Any, columns: Any) -> Request:
    header = header_of(data)
    if columns is None:
        return Request(header.columns.tolist(), numeric_only=True)
    labels = as_labels(header, columns, "column")
    return Request(labels, frozenset(labels), numeric_only=True)


def numeric_table(data: Any, request: Request, fewest: int = 2) -> Table:
    table = Table.read(data, request)
    table.require_columns(fewest, "Straight and curved describe pairs, so two usable numeric columns are needed.")
    return table


def fit_power(table: Table, options: PowerOptions) -> PowerRecord:
    tame = Survey.of_tame_cells(table)
    found = search(tame, options)
    # Tetrad stops after three sweeps by design.
    if not found.converged and options.method != "tetrad":
        warn(
            f"The {options.method} search had not settled after {found.n_iter} iterations. The transforms are "
            "the best found; fewer columns may settle.",
            ConvergenceWarning,
        )
    before, after = (column_nonlinearity(each.gains, found.marked) for each in (found.before, found.after))
    terms = [
        PowerTerm(
            column,
            *full_range(table.marginals[j]),
            n_missing=table.missing[column.label],
            n_wild=tame.wild[j],
            nonlinearity_before=before[j],
            nonlinearity_after=after[j],
            curve=found.after.curves[j],
            knots=tame.grids[j].knots,
            mass=tame.mass(j),
            skew_before=found.before.skews[j],
            skew_after=found.after.skews[j],
            note=found.notes[j],
        )
        for j, column in enumerate(table.columns)
    ]
    return PowerRecord(
        method=options.method,
        n_obs=max(marginal.total for marginal in table.marginals),
        n_iter=found.n_iter,
        converged=found.converged,
        order=table.labels_in_frame_order(table.request.labels),
        skipped=tuple(table.skipped),
        terms=tuple(terms),
        n_sampled=found.n_sampled,
        threshold=options.threshold,
        lambda_range=options.lambdas,
    )


def search(tame: Survey, options: PowerOptions, pins: Pins = None) -> Searched:
    """With `pins`, each column keeps that curve's shift and scale, so that lambdas can be compared."""
    if options.method == "tetrad":
        return _tetrad_search(Survey.of_all_cells(tame.table), options)
    with threads_for(sum(map(len, tame.grids))):
        return (_pairwise_search if options.method == "pairwise" else structural_search)(tame, options, pins)


def _tetrad_search(survey: Survey, options: PowerOptions) -> Searched:
    before = survey.straight
    share = 1.0 if isinstance(survey.rows, InMemory) else _TETRAD_ROWS_FROM_DASK / survey.table.size
    columns = sample(survey.rows, survey.grids, share)
    marked = neighbours(tetrad.spearman_strength(columns), options.threshold)
    standard = [curve(values) for curve, values in zip(before.curves, columns)]
    lambdas, sweeps, rested = tetrad.search(standard, marked, tetrad.lambda_grid(*options.lambdas))
    curves = [replace(curve, right=each, left=each) for curve, each in zip(before.curves, lambdas.tolist())]
    return Searched(before, survey.measure(curves), marked, [""] * len(curves), len(columns[0]), sweeps, rested)


def _pairwise_search(tame: Survey, options: PowerOptions, pins: Pins) -> Searched:
    """Search on the tame cells, and accept only what the rows themselves show to do no harm."""
    judge = tame.with_harmless_wild_cells()
    before, marked = judge.straight, neighbours(tame.strength, options.threshold)
    narrow = len(marked) <= pairwise.NARROW
    # A loner's neighbour is chance, and a U-shaped link to it should not bend a column that has real ones.
    real = marked & (tame.strength >= options.threshold)
    plans = [(tame, real)] if judge is not tame or (real != marked).any() else []
    for survey, edges in [*plans, (judge, marked)]:
        movable = pairwise.related(survey.strength, survey.pairs.shared, options.threshold)
        notes = [_note(len(grid), related) for grid, related in zip(survey.grids, movable)]
        menus = [
            Candidates.of(grid, survey.tables.mass(j), options.lambdas, pins[j] if pins else None, narrow)
            for j, grid in enumerate(survey.grids)
        ]
        descent = pairwise.Search(survey.tables, menus, edges, movable, priced=pins is None)
        for margin in _R2_MARGINS if edges is marked else _R2_MARGINS[:1]:
            found = descent.best(margin)
            curves = [menu.curve(choice) for menu, choice in zip(menus, found.choices)]
            after = judge.measure(curves) if np.any(found.choices) else before
            if not after.harms(before, marked):
                return Searched(before, after, marked, notes, round(tame.table.size), found.sweeps, found.rested)
    return Searched(before, before, marked, notes, round(tame.table.size), found.sweeps, True)


def _note(knots: int, related: bool) -> str:
    return "two values" if knots == 2 else "" if related else "unrelated to the other columns"
