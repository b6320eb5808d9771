"""Preparing rows for the structural method, and fitting the columns that its likelihood cannot take."""

from collections.abc import Sequence

import numpy as np

from pdlinear.errors import DataError
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.cubic import standardized
from pdlinear.numerics.marginal import Marginal
from pdlinear.numerics.rows import Rows
from pdlinear.numerics.sample import sample
from pdlinear.power import optimizer, pairwise
from pdlinear.power.bends import away_from_zero
from pdlinear.power.candidates import Candidates
from pdlinear.power.curve import PowerCurve
from pdlinear.power.descent import neighbours
from pdlinear.power.expression import Expression
from pdlinear.power.independence import dependent_columns
from pdlinear.power.likelihood import Likelihood
from pdlinear.power.options import USUAL_LAMBDAS, PowerOptions
from pdlinear.power.survey import Result, Survey
from pdlinear.progress import progress_bar

MOST_STRUCTURAL_COLUMNS = 100
_MOST_ROWS, _MOST_CELLS, _ROWS_PER_COLUMN = 6_000, 150_000, 5
_FEWEST_VALUES, _LARGEST_TIE, _LARGEST_END_TIE = 8, 0.3, 0.03
_COPY = 0.9995
# The search amplifies rounding error, so it is handed the same digits whatever the units.
_DIGITS = 8
_NOT_LINEAR = "not a linear system: its error still depends on another's, as after a curved link or a hidden cause"


class TooFewCompleteRows(DataError):
    """The likelihood needs whole rows."""


def structural_search(inliers: Survey, options: PowerOptions, pins: Sequence[PowerCurve] | None) -> Result:
    width = len(inliers.grids)
    if width > MOST_STRUCTURAL_COLUMNS:
        raise DataError(
            f"method='structural' takes at most {MOST_STRUCTURAL_COLUMNS} columns, not {width}. Choose them with "
            "columns=, or use method='pairwise'."
        )
    notes = _reasons_to_leave_out(inliers, options.threshold)
    # The order comes from the data, so that the order of the columns does not matter.
    ranking = np.round([inliers.straight.skews, inliers.strength.sum(axis=1)], 6).T.tolist()
    inside = sorted((j for j, note in enumerate(notes) if not note), key=ranking.__getitem__)
    curves, sampled, steps, converged = list(inliers.straight.curves), 0, 0, True
    dependent = None
    if len(inside) > 1:
        columns = _complete_sample(inliers, inside)
        bent, fit, dependent = _maximize_likelihood(
            inliers, inside, columns, options, [pins[j] for j in inside] if pins else None
        )
        sampled, steps, converged = len(columns[0]), fit.steps, fit.converged
        for j, curve in zip(inside, bent):
            curves[j] = inliers.covered(j, curve)
    lambdas = max(options.lambdas[0], USUAL_LAMBDAS[0]), min(options.lambdas[1], USUAL_LAMBDAS[1])
    expressions: list[Expression | None] = [None] * width
    for j, note in enumerate(notes):
        if note.startswith(("tied", "copy")) or (not note and len(inside) == 1):
            candidates = inliers.candidates(j, lambdas, pins)
            choice = _best_explained(inliers, j, candidates, curves)
            curves[j] = inliers.covered(j, candidates.curve(choice, inliers.whole_range(j)))
            expressions[j] = candidates.expression(choice)
    for position in dependent or ():
        notes[inside[position]] = _NOT_LINEAR
    is_linear = None if dependent is None else not dependent
    judge = inliers.with_harmless_outliers()
    marked = neighbours(inliers.strength, options.threshold)
    return Result(
        judge.straight, judge.measure(curves), marked, notes, expressions, sampled, steps, converged, is_linear
    )


def _reasons_to_leave_out(survey: Survey, threshold: float) -> list[str]:
    """A likelihood runs away at a large tie or a perfect relation, and cannot place an unrelated column."""
    related = pairwise.related(survey.strength, survey.shared, threshold)
    copies = np.tril(survey.strength > _COPY, -1).sum(axis=1) > 0
    return [
        "unrelated to the other columns" if not related[j]
        else "two values" if len(survey.grids[j]) == 2
        else "tied: fitted by regression on the other columns" if _is_tied(marginal)
        else "copy of another column: fitted by regression on it" if copies[j]
        else ""
        for j, marginal in enumerate(survey.marginals)
    ]  # fmt: skip


def _is_tied(marginal: Marginal) -> bool:
    """Whether there are ties that rounding does not explain, or too few values to show a density."""
    weights = marginal.distinct()[1]
    largest = weights.argmax()
    beside = np.append(weights[max(largest - 1, 0) : largest], weights[largest + 1 : largest + 2]).max()
    spike = weights[largest] > max(_LARGEST_END_TIE * marginal.total, 4 * beside + 3)
    return bool(len(weights) < _FEWEST_VALUES or weights[largest] > _LARGEST_TIE * marginal.total or spike)


def _complete_sample(survey: Survey, inside: list[int]) -> list[Floats]:
    def complete(part: Rows) -> Rows:
        chosen = Rows([part.columns[j] for j in inside], part.weights)
        return chosen.keep(np.logical_and.reduce([values == values for values in chosen.columns]))

    rows = survey.sample.inlier_cells.map(complete)
    count, needed = rows.sum(lambda part: part.size), _ROWS_PER_COLUMN * len(inside)
    if count < needed:
        raise TooFewCompleteRows(
            f"method='structural' needs {needed} complete rows for {len(inside)} columns, but there are {count:.0f}. "
            "Use fewer columns, or method='pairwise'."
        )
    return sample(rows, [survey.grids[j] for j in inside], min(_MOST_ROWS, _MOST_CELLS / len(inside)) / count)


def _maximize_likelihood(
    survey: Survey, inside: list[int], columns: list[Floats], options: PowerOptions, pins: list[PowerCurve] | None
) -> tuple[list[PowerCurve], optimizer.Optimum, list[int]]:
    marginals = [survey.marginals[j] for j in inside]
    low, origins, high = np.array([each.at(each.total * np.array([0.1, 0.500001, 0.9])) for each in marginals]).T
    origins, spreads = origins if pins is None else np.array([pin.shift for pin in pins]), (high - low) / 2.5
    ends = (np.array([survey.sample.ranges[j][::-1] for j in inside]).T - origins) / spreads
    standard = _unrounded(np.round((np.array(columns) - origins[:, None]) / spreads[:, None], _DIGITS))
    extents = (
        np.maximum([standard.max(axis=1), -standard.min(axis=1)], np.round(np.abs(ends), _DIGITS)) + 10.0**-_DIGITS
    )
    extents *= 1 + np.array([_end_tie_shares(each) for each in marginals]).T
    pinned = None if pins is None else np.array([*map(_shape_of, pins, (extents * spreads).T)]).T
    likelihood = Likelihood.of(standard, extents)
    with progress_bar(optimizer.MOST_STEPS, "structural fit", options.progress) as bar:
        fit = optimizer.solve(likelihood, pinned, bar.update)
    dependent = dependent_columns(likelihood.bend(fit.shapes).output, fit.unmixing)
    placed = zip(fit.shapes.T, origins.tolist(), (extents * spreads).T)
    return [_curve_of(shape, origin, extent, options.lambdas) for shape, origin, extent in placed], fit, dependent


def _end_tie_shares(marginal: Marginal) -> Floats:
    """The share of repeats of the largest value, then the smallest. A pole must keep that far away from such a tie."""
    ends = marginal.values[[-1, 0]]
    return (marginal.up_to(ends) - marginal.below(ends) - 1) / marginal.total


def _shape_of(curve: PowerCurve, extents: Floats) -> Floats:
    reaches = np.log(np.maximum(1 + np.array([curve.right_rate, curve.left_rate]) * extents / curve.scale, 1e-5))
    return np.append((np.array(curve.tails.powers()) - 1) * reaches, reaches)


def _curve_of(shape: Floats, origin: float, extents: Floats, lambdas: tuple[float, float]) -> PowerCurve:
    turns, reaches = shape[:2], away_from_zero(shape[2:], 1e-4)
    departures = (turns / np.abs(reaches) * [1, -1]).clip(lambdas[0] - 1, lambdas[1] - 1)
    if not departures.any():
        return PowerCurve(origin, float(extents.sum()))
    # A lambda held back by its range makes the same turn over a longer reach.
    reaches = np.copysign(np.divide(turns, departures, out=reaches.copy(), where=departures != 0), reaches)
    rates = np.expm1(reaches.clip(-12, 14)) / extents
    scale = float(1 / abs(rates[0]))
    right, left = (1 + departures).tolist()
    return PowerCurve(origin, scale, right, left, float(np.sign(rates[0])), float(rates[1] * scale))


def _unrounded(columns: Floats) -> Floats:
    """Spread tied values over their rounding interval, in a way that does not depend on row order."""
    columns = columns[:, np.argsort(np.sort(columns, axis=0).T @ np.sqrt(np.arange(2, len(columns) + 2)))]
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, columns.shape)
    for values, offsets in zip(columns, noise):
        distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
        gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
        widths = np.nan_to_num(np.minimum(gaps[1:], gaps[:-1]), posinf=1.0) * (counts > 1)
        values += offsets * widths[inverse]
    return columns


def _best_explained(survey: Survey, column: int, candidates: Candidates, curves: Sequence[PowerCurve]) -> int:
    """The candidate that the other columns' curves predict best, if it beats the line beyond noise."""
    tables, others = survey.tables, [j for j in range(len(curves)) if j != column]
    standard = [standardized(curve(survey.grids[j].knots), survey.masses[j]) for j, curve in enumerate(curves)]
    shared = survey.shared
    among = np.array([[standard[j] @ tables.pair(j, k) @ standard[k] / shared[j, k] for k in others] for j in others])
    with_each = (
        candidates.raised[0] @ np.array([tables.pair(column, k) @ standard[k] / shared[column, k] for k in others]).T
    )
    explained = (with_each @ np.linalg.pinv(among, 1e-3, hermitian=True) * with_each).sum(axis=1)
    variances = (candidates.raised[0] @ tables.pair(column, column) * candidates.raised[0]).sum(axis=1) / shared[
        column, column
    ]
    errors = np.maximum(1 - explained / variances, 1e-6)
    best = int(errors.argmin())
    return best if shared[column, column] * np.log(errors[0] / errors[best]) > 12 else 0
