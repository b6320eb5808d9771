"""Running the search that a method names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdlinear.numerics.cubic import standardized
from pdlinear.numerics.marginal import spread_ranks
from pdlinear.numerics.sample import sample
from pdlinear.numerics.threads import one_blas_thread
from pdlinear.power import pairwise, tetrad
from pdlinear.power.blocks import BlockSearch
from pdlinear.power.candidates import FEWEST_VALUES_TO_BEND
from pdlinear.power.curve import PowerCurve
from pdlinear.power.descent import neighbours
from pdlinear.power.options import PowerOptions
from pdlinear.power.structural import structural_search
from pdlinear.power.survey import Result, Survey

_TETRAD_ROWS_FROM_DASK, _TETRAD_ROWS_WORTH_SCREENING = 200_000, 5_000
# Knots stand in for rows in the search. Where the rows then show a loss of R², it asks for more.
_R2_MARGINS = 0.0, 0.005, 0.03

Pins = Sequence[PowerCurve] | None


@one_blas_thread()
def search(survey: Survey, options: PowerOptions, pins: Pins = None) -> Result:
    """With `pins`, each column keeps that curve's shift and scale, so that lambdas can be compared."""
    if len(survey.grids) == 1:
        return _symmetric_search(survey, options)
    if options.method == "tetrad":
        return _tetrad_search(Survey(survey.sample.with_every_cell()), options)
    return (_pairwise_search if options.method == "pairwise" else structural_search)(survey, options, pins)


def _symmetric_search(survey: Survey, options: PowerOptions) -> Result:
    """A lone column has no relation to straighten, so it gets the transform that leaves it least skewed."""
    candidates, [marginal] = survey.candidates(0, options.lambdas, None), survey.marginals
    curves = [candidates.curve(choice, survey.whole_range(0)) for choice in range(len(candidates.costs))]
    ranks = spread_ranks(marginal.total, 500)
    values, mass = marginal.at((ranks[1:] + ranks[:-1]) / 2), np.diff(ranks) / marginal.total
    skews = standardized(np.array([curve(values) for curve in curves]), mass) ** 3 @ mass
    best = int(np.argmin(np.abs(skews) + candidates.costs))
    judge, alone = survey.with_harmless_outliers(), np.ones((1, 1), bool)
    return Result(
        judge.straight, judge.measure([curves[best]]), alone, [""], [candidates.expression(best)], round(marginal.total)
    )


def _tetrad_search(survey: Survey, options: PowerOptions) -> Result:
    before, rows = survey.straight, survey.sample.rows
    if rows.whole is None:
        columns, weights = sample(rows, survey.grids, _TETRAD_ROWS_FROM_DASK / survey.sample.size), None
    else:
        columns, weights = rows.whole.columns, rows.whole.weights
    marked = neighbours(tetrad.spearman_strength(columns, weights), options.threshold)
    standard = [curve(values) for curve, values in zip(before.curves, columns)]
    tried, screen = tetrad.lambda_grid(*options.lambdas), None
    if len(columns[0]) > _TETRAD_ROWS_WORTH_SCREENING and not survey.is_wide:
        knots = [curve(grid.knots) for curve, grid in zip(before.curves, survey.grids)]
        screen = tetrad.Screen(survey.tables, knots, tried)
    lambdas, sweeps, rested = tetrad.search(standard, weights, marked, tried, screen)
    curves = [replace(curve, right=each, left=each) for curve, each in zip(before.curves, lambdas.tolist())]
    blank, unnamed = [""] * len(curves), [None] * len(curves)
    return Result(before, survey.measure(curves), marked, blank, unnamed, len(columns[0]), sweeps, rested)


def _pairwise_search(inliers: Survey, options: PowerOptions, pins: Pins) -> Result:
    """Search without the outliers, and accept only what the rows themselves show to do no harm."""
    judge, columns = inliers.with_harmless_outliers(), range(len(inliers.grids))
    before, marked = judge.straight, neighbours(inliers.strength, options.threshold)
    # A loner's neighbour is chance, and a U-shaped link to it should not bend a column that has real ones.
    real = marked & (inliers.strength >= options.threshold)
    plans = [(inliers, real)] if judge is not inliers or (real != marked).any() else []
    size, candidates_of = round(inliers.sample.size), {}
    for survey, edges in [*plans, (judge, marked)]:
        movable = pairwise.related(survey.strength, survey.shared, options.threshold)
        notes = [_note(len(grid), related) for grid, related in zip(survey.grids, movable)]
        if id(survey) not in candidates_of:
            candidates_of[id(survey)] = [survey.candidates(j, options.lambdas, pins) for j in columns]
        candidates = candidates_of[id(survey)]
        descent = BlockSearch.of(survey, candidates, edges, movable, penalised=pins is None)
        for margin in _R2_MARGINS if edges is marked else _R2_MARGINS[:1]:
            found = descent.best(margin)
            curves = [candidates[j].curve(found.choices[j], survey.whole_range(j)) for j in columns]
            after = judge.measure(curves) if np.any(found.choices) else before
            if not after.harms(before, marked):
                names = [candidates[j].expression(found.choices[j]) for j in columns]
                return Result(before, after, marked, notes, names, size, found.sweeps, found.rested)
    return Result(before, before, marked, notes, [None] * len(notes), size, found.sweeps)


def _note(knots: int, related: bool) -> str:
    if knots < FEWEST_VALUES_TO_BEND:
        return "two values" if knots == 2 else "five values or fewer"
    return "" if related else "unrelated to the other columns"
