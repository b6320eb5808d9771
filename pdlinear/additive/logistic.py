"""A two-valued target, fitted on the log-odds scale by iteratively reweighted least squares (Breslow and Clayton 1993)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdlinear.additive.design import Design, scores_of
from pdlinear.additive.held_out import HeldOut
from pdlinear.additive.regression import constrained, regress, roughly
from pdlinear.additive.result import Result
from pdlinear.additive.smoothness import T
from pdlinear.additive.solution import Noise, Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.located import Located
from pdlinear.numerics.multinomial import Softmax

T.update(logtop=16.0, wfloor=0.01, irls=0.05)
# The working response is read as a fraction of the way from 0 to 1.
_RESPONSE = np.array([0.0, 1.0, 0.0])
_STEPS_BEFORE_TRENDS = 2


@dataclass(frozen=True)
class WorkingRows:
    """Turns rows into those of the next least-squares step, at the present log odds."""

    surfaces: Sequence[SurfaceBasis]
    curves: Sequence[Floats]
    intercept: float
    least_weight: float

    def __call__(self, rows: Located) -> Located:
        log_odds = scores_of(rows, self.surfaces, self.curves, self.intercept)
        chances = expit(log_odds)
        # The floor slows a step where the levels are fully separated, without moving the point at which steps end.
        weights = np.maximum(chances * (1 - chances), self.least_weight)
        response = log_odds + (rows.segments[0] - chances) / weights
        return rows.with_column(0, len(_RESPONSE), np.zeros(len(rows), np.uint8), response).reweighted(weights)


def fit_logistic(design: Design, start: Result | None = None) -> Result:
    """`start` is a fit of the same rows with other terms, whose log odds are the first guess."""
    share = float(design.target.mass[1])
    noise = Noise(variance=1.0, largest_variance=T["logtop"])
    rows = WorkingRows((), (), float(np.log(share / (1 - share))), T["wfloor"] * share * (1 - share))
    if start is None:
        solution = Solution.pilot(replace(design, rows=design.rows.map(rows)).tables, design.bases, _RESPONSE, noise)
        for _ in range(_STEPS_BEFORE_TRENDS - 1):
            solution = solution.smoothed(1)
            rows = _after(rows, design, solution)
            solution = solution.on(replace(design, rows=design.rows.map(rows)).tables)
        rows = _after(rows, design, solution.smoothed(1))
    else:
        rows = _after(rows, start.design, start.solution)

    # The weights have now taken shape, so the curves that are uncorrelated under them can be found.
    working = replace(design, rows=design.rows.map(rows))
    solution = regress(working, roughly(Solution.pilot(working.tables, working.bases, _RESPONSE, noise)))
    for count in range(1, design.max_iter + 1):
        rows, before = _after(rows, design, solution), solution
        working = replace(design, rows=design.rows.map(rows))
        solution = solution.on(working.tables)
        solution = constrained(working, solution.smoothed(1) if count <= 4 else solution)
        change = solution.coefficients - before.coefficients
        if converged := change @ solution.gram.times(change) < T["irls"] * (solution.edf + 1):
            break
    solution = replace(solution, n_iter=count, converged=converged)

    errors = design.rows.sum(
        partial(
            _squared_errors, working=rows, held_out=HeldOut.of(working, solution), fit=_after(rows, design, solution)
        )
    )
    r2, held_out = (1 - errors / (design.size * share * (1 - share))).clip(0, 1).tolist()
    softmax = Softmax(np.array([[0.0, 1.0]]), np.array([0.0, solution.coefficients[0]]))
    theta = design.target.standardized(np.array([0.0, 1.0]))
    return Result(working, solution, theta, r2, min(held_out, r2), min(held_out, r2), softmax=softmax)


def expit(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds.clip(-40, 40)))


def _after(rows: WorkingRows, design: Design, solution: Solution) -> WorkingRows:
    return WorkingRows(design.surfaces, solution.curves, float(solution.coefficients[0]), rows.least_weight)


def _squared_errors(rows: Located, working: WorkingRows, held_out: HeldOut, fit: WorkingRows) -> Floats:
    """Of the fitted chances, and of the held-out ones."""
    if not len(rows):
        return np.zeros(2)
    scores = np.array([scores_of(rows, fit.surfaces, fit.curves, fit.intercept), held_out(working(rows))[1]])
    return np.square(expit(scores) - rows.segments[0]) @ rows.row_weights
