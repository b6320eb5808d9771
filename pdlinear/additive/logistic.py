"""A two-valued target, fitted as log odds by iteratively reweighted least squares (Breslow and Clayton 1993)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdlinear.additive.design import Design, scores_of
from pdlinear.additive.held_out import HeldOut
from pdlinear.additive.regression import constrained, regress, roughly
from pdlinear.additive.result import Result
from pdlinear.additive.solution import Noise, Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.located import Located
from pdlinear.numerics.multinomial import Softmax

# The most variance, in log odds, that one curve may be expected to have. It keeps a perfect separation finite.
_LARGEST_VARIANCE = 4.0
# No row asks a step to move its log odds by more than this.
_LONGEST_STEP = 5.0
# Steps before the trends are chosen, and steps after it in which the smoothness still is.
_FIRST_STEPS, _SMOOTHING_STEPS = 5, 4
_TOLERANCE = 0.05
# The prior standard deviation of the factor on the log odds that their held-out values call for.
_RECALIBRATION_SD = 0.3
# The working response is read as a fraction of the way from 0 to 1.
_RESPONSE = np.array([0.0, 1.0, 0.0])
_BINS = np.linspace(-15, 15, 601)


@dataclass(frozen=True)
class WorkingRows:
    """Turns rows into those of the next least-squares step, at the present log odds."""

    surfaces: Sequence[SurfaceBasis]
    curves: Sequence[Floats]
    intercept: float

    def __call__(self, rows: Located) -> Located:
        log_odds = scores_of(rows, self.surfaces, self.curves, self.intercept)
        chances = expit(log_odds)
        # Larger weights shorten a step, which could overshoot on a rare level, but do not move where steps end.
        misses = np.abs(rows.segments[0] - chances)
        weights = np.maximum(chances * (1 - chances), misses / _LONGEST_STEP) + 1e-10
        response = log_odds + (rows.segments[0] - chances) / weights
        return rows.with_column(0, len(_RESPONSE), np.zeros(len(rows), np.uint8), response).reweighted(weights)


def fit_logistic(design: Design, start: Result | None = None) -> Result:
    """`start` is a fit of the same rows with other terms, whose log odds are the first guess."""
    share = float(design.target.mass[1])
    noise = Noise(variance=1.0, largest_variance=_LARGEST_VARIANCE, rows=design.size)
    rows = WorkingRows((), (), float(np.log(share / (1 - share))))
    if start is None:
        solution = Solution.pilot(replace(design, rows=design.rows.map(rows)).tables, design.bases, _RESPONSE, noise)
        for _ in range(_FIRST_STEPS):
            solution = solution.smoothed(1)
            rows = _after(design, solution)
            solution, before = solution.on(replace(design, rows=design.rows.map(rows)).tables), solution
            if _movement(before, solution) < 1:
                break
        rows = _after(design, solution)
    else:
        rows = _after(start.design, start.solution)

    # The weights have now taken shape, so the curves that are uncorrelated under them can be found.
    working = replace(design, rows=design.rows.map(rows))
    solution = regress(working, roughly(Solution.pilot(working.tables, working.bases, _RESPONSE, noise)))
    design = design.with_bases_of(working)
    for count in range(1, design.max_iter + 1):
        rows, before = _after(design, solution), solution
        working = replace(design, rows=design.rows.map(rows))
        solution = solution.on(working.tables)
        solution = constrained(working, solution.smoothed(1) if count <= _SMOOTHING_STEPS else solution)
        if converged := _movement(before, solution) < _TOLERANCE:
            break
    solution = replace(solution, n_iter=count, converged=converged)

    fit, held_out = _after(design, solution), HeldOut.of(working, solution)
    errors, counts = design.rows.sum(partial(_tally, working=rows, held_out=held_out, fit=fit))
    r2, r2_predict = (1 - errors / (design.size * share * (1 - share))).clip(0, 1).tolist()
    offset, slope = _recalibration(counts)
    solution = solution.with_target(slope * _RESPONSE)
    softmax = Softmax(np.array([[0.0, 1.0]]), np.array([0.0, solution.coefficients[0] + offset]))
    theta = design.target.standardized(np.array([0.0, 1.0]))
    return Result(working, solution, theta, r2, min(r2_predict, r2), min(r2_predict, r2), softmax=softmax)


def _recalibration(counts: Floats) -> tuple[float, float]:
    """The offset and the factor that make the held-out log odds fit best (Cox 1958), from rows counted in `_BINS`."""
    events, rows = counts[1], counts.sum(axis=0)
    centre = rows @ _BINS / rows.sum()
    design, prior = np.column_stack([np.ones(len(_BINS)), _BINS - centre]), np.diag([1e-6, _RECALIBRATION_SD**-2])
    departure = np.zeros(2)
    for _ in range(8):
        chances = expit(_BINS + design @ departure)
        curvature = design.T @ (design * (rows * chances * (1 - chances))[:, None]) + prior
        departure += np.linalg.solve(curvature, design.T @ (events - rows * chances) - prior @ departure).clip(
            -0.5, 0.5
        )
    return departure[0] - departure[1] * centre, 1 + departure[1]


def expit(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds.clip(-40, 40)))


def _movement(before: Solution, after: Solution) -> float:
    """The squared change in the log odds, in standard errors, for each degree of freedom."""
    change = after.coefficients - before.coefficients
    return float(change @ after.gram.times(change) / (after.edf + 1))


def _after(design: Design, solution: Solution) -> WorkingRows:
    return WorkingRows(design.surfaces, solution.curves, float(solution.coefficients[0]))


def _tally(rows: Located, working: WorkingRows, held_out: HeldOut, fit: WorkingRows) -> tuple[Floats, Floats]:
    """The squared errors of the fitted and of the held-out chances, and each level's rows by held-out log odds."""
    if not len(rows):
        return np.zeros(2), np.zeros((2, len(_BINS)))
    scores = np.array([scores_of(rows, fit.surfaces, fit.curves, fit.intercept), held_out(working(rows))[1]])
    bins = np.interp(scores[1], _BINS, np.arange(len(_BINS))).round().astype(np.intp) + len(_BINS) * rows.segments[
        0
    ].astype(np.intp)
    counts = np.bincount(bins, rows.weights, 2 * len(_BINS)).reshape(2, -1).astype(float)
    return np.square(expit(scores) - rows.segments[0]) @ rows.row_weights, counts
