"""What must hold of a loaded model, beyond the types of its fields, for every method to work on it."""

import numpy as np
import pandas as pd

from pdlinear.additive.outcome import PROBABILITIES, Outcome
from pdlinear.additive.record import AdditiveRecord, AdditiveTerm, PairTerm, Surface
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.power.record import PowerRecord, PowerTerm
from pdlinear.record import Column
from pdlinear.storage.codecs import require
from pdlinear.storage.schema import AnyRecord

# More than any fit places.
_MOST_KNOTS = 500
# A standardised curve's figures are of order one. Squares of larger ones than this would overflow.
_LARGEST_FIGURE = 1e100


def check(record: AnyRecord) -> None:
    """Raises ValueError, with what is wrong."""
    dropped = record.settings.dropped if isinstance(record, AdditiveRecord) else ()
    columns = [*(term.column for term in record.terms), *dropped]
    labels = [*(column.label for column in columns), *(each.label for each in record.skipped)]
    require(
        record.terms and len(set(labels)) == len(labels) == len(record.order), "its columns are repeated or missing"
    )
    require(set(labels) == set(record.order), "its order does not list its columns")
    require(1 <= record.n_obs < _LARGEST_FIGURE, "it has no rows")
    for column in columns:
        _check_column(column)
    for term in record.terms:
        require(term.smallest <= term.largest, "a range is upside down")
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        if isinstance(record, AdditiveRecord):
            _check_additive(record)
        else:
            _check_power(record)


def _check_column(column: Column) -> None:
    name = f"column {column.label!r}"
    require(column.has_levels == (column.level_count > 0), f"{name} has the wrong levels")
    require(len(set(column.levels)) == len(column.levels) and None not in column.levels, f"{name} repeats a level")
    require(column.has_levels or column.kind != "categorical", f"{name} has the wrong kind")
    require((column.kind == "periodic") == (column.period is not None), f"{name} has the wrong kind")
    require(column.period is None or (0 < column.period < 1e100 and not column.has_levels), f"{name} has a bad period")
    if column.timezone is not None:
        pd.Timestamp(0, tz=column.timezone)
    if column.date_format is not None:
        require("%" in column.date_format, f"{name} has a bad date format")
        pd.to_datetime(["?"], format=column.date_format, errors="coerce")


def _check_knots(knots: Floats, *alongside: Floats) -> None:
    require(2 <= len(knots) <= _MOST_KNOTS and (np.diff(knots) > 0).all(), "some knots do not rise")
    require(all(len(each) == len(knots) for each in alongside), "some knots and their values differ in number")


def _check_shares(shares: Floats) -> None:
    require((shares >= -1e-9).all() and abs(shares.sum() - 1) < 1e-6, "some shares do not add up to one")


def _check_sizes(*figures: Floats | float) -> None:
    require(not any((np.abs(each) > _LARGEST_FIGURE).any() for each in figures), "a figure is out of range")


def _check_power(record: PowerRecord) -> None:
    require(0 <= record.threshold <= 1, "its threshold is out of range")
    for term in record.terms:
        _check_power_term(term)


def _check_power_term(term: PowerTerm) -> None:
    curve = term.curve
    require(not term.column.has_levels and term.column.period is None, "a power transform is not of numbers")
    _check_knots(term.knots, term.mass)
    _check_shares(term.mass)
    require(curve.scale > 0 and curve.sd > 0 and curve.right_rate and curve.left_rate, "a scale is not positive")
    require(curve.low <= curve.high and (curve.low_slope is None or curve.low_slope > 0), "a transform has bad ends")
    values = curve(np.array([term.smallest, *term.knots[[0, -1]], term.largest]))
    require(values[2] > values[1] and np.isfinite(curve.inverse(values)).all(), "a transform does not rise")


def _check_additive(record: AdditiveRecord) -> None:
    require(len(record.terms) > 1, "it has no predictor")
    require(0 <= record.r2 <= 1 and 0 <= record.r2_adj <= 1 and not record.r2_predict > 1, "an R² is out of range")
    require(record.error_df >= 1 and min(record.n_missing_rows, record.n_outlier_rows) >= 0, "a count is out of range")
    for term in record.terms:
        _check_term(term, is_target=term is record.target)
    for pair in record.pairs:
        require(len(set(pair.positions)) == 2 and max(pair.positions) < len(record.predictors), "a pair has no columns")
        _check_surface(record, pair, pair.surface)
    for score in record.further:
        require(
            (len(score.curves), len(score.surfaces)) == (len(record.predictors), len(record.pairs)), "a score is short"
        )
        for curve, term in zip(score.curves, record.predictors):
            _check_curve(curve, term.column)
        for pair, surface in zip(record.pairs, score.surfaces):
            _check_surface(record, pair, surface)

    target, values = record.target.column, len(record.target.curve.values)
    require(values > 1 and not target.pooled, "its target has too few values")
    require((record.outcome is None) != (record.softmax is None), "it needs either an outcome or a softmax")
    if record.outcome is not None:
        require(not (target.has_levels or record.further or record.log_odds), "its target cannot have an outcome")
        _check_outcome(record.outcome)
    if record.softmax is not None:
        require(target.has_levels or (values == 2 and not record.further), "its target cannot have a softmax")
        shapes = record.softmax.slopes.shape, record.softmax.intercepts.shape
        require(shapes == ((1 + len(record.further), values), (values,)), "its softmax has the wrong shape")
        _check_sizes(record.softmax.slopes, record.softmax.intercepts)


def _check_term(term: AdditiveTerm, is_target: bool) -> None:
    _check_curve(term.curve, term.column)
    require(is_target or term.importance >= 0, "a predictor has no importance")
    require(term.df >= 0 and term.noise_factor > 0, "a term's figures are out of range")
    require(len(term.drift) == len(term.wander) == 2, "a term's ends have the wrong shape")
    by_knot = [each for each in (term.errors, term.bias) if each is not None]
    require(all(len(each) == len(term.curve.values) for each in by_knot), "a term's errors have the wrong shape")
    _check_sizes(term.importance, term.df, term.noise_factor, term.drift, term.wander, *by_knot)


def _check_curve(curve: KnotCurve, column: Column) -> None:
    grid = curve.grid
    require((grid.levels, grid.period) == (column.has_levels, column.period), "a curve does not suit its column")
    require(len(curve.outer_knots) == len(curve.outer_values), "some knots and their values differ in number")
    _check_shares(curve.mass)
    _check_sizes(curve.values, curve.gap, curve.outer_values)
    if grid.levels:
        require(np.array_equal(grid.knots, np.arange(column.level_count)), "a curve does not suit its levels")
        require(len(curve.values) == len(curve.mass) == len(grid), "some levels and their values differ in number")
    else:
        _check_knots(grid.knots, curve.values, curve.mass)
        _check_knots(curve.extended.grid.knots)
        require(grid.period is None or np.isclose(np.ptp(grid.knots), grid.period), "a cycle does not close")


def _check_surface(record: AdditiveRecord, pair: PairTerm, surface: Surface) -> None:
    slots = tuple(len(record.terms[j].curve.values) + 1 for j in pair.positions)
    require((len(surface.first), len(surface.second)) == slots, "a surface does not suit its columns")
    require(surface.first.shape[1] == surface.second.shape[1], "a surface's factors do not match")
    require(surface.limit >= 0, "a surface has a negative limit")
    _check_sizes(surface.first, surface.second)


def _check_outcome(outcome: Outcome) -> None:
    _check_knots(outcome.scores, outcome.means)
    _check_sizes(outcome.scores, outcome.anchors, outcome.residual_quantiles)
    chords, (low, high), inverse = outcome.chords, outcome.scores[[0, -1]], outcome.inverse
    require(len(chords) == 2 and low < chords[0] <= high and low <= chords[1] < high, "a chord is out of range")
    require(outcome.bounds[0] < outcome.bounds[1], "its bounds are upside down")
    require(len(inverse.thetas) == len(inverse.targets) and (np.diff(inverse.thetas) >= 0).all(), "its inverse is bad")
    shape = len(outcome.anchors), len(PROBABILITIES)
    require(shape[0] and outcome.residual_quantiles.shape == shape, "its residual quantiles have the wrong shape")
    require(outcome.empty_stretches.shape[1] == 2, "its empty stretches have the wrong shape")
