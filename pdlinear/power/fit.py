"""Fitting Yeo-Johnson transforms to a frame."""

from dataclasses import replace

import numpy as np

from pdlinear.errors import ConvergenceWarning, DataError, OptionError, warn
from pdlinear.frames.dataset import Dataset, Request
from pdlinear.frames.labels import Labels, as_labels
from pdlinear.frames.partitions import AnyFrame, header_of
from pdlinear.frames.weights import Weighting
from pdlinear.numerics.cubic import LEAST_GAIN
from pdlinear.power.curve import PowerCurve
from pdlinear.power.descent import column_nonlinearity
from pdlinear.power.expression import describe
from pdlinear.power.options import PowerOptions
from pdlinear.power.record import PowerRecord, PowerTerm
from pdlinear.power.search import search
from pdlinear.power.structural import TooFewCompleteRows
from pdlinear.power.survey import Result, Survey

NUMBERS, NUMBERS_AND_DATES = ("numbers", "durations"), ("numbers", "durations", "dates")


def power_request(data: AnyFrame, columns: Labels, exclude: Labels, weighting: Weighting) -> Request:
    header = header_of(data)
    excluded = [] if exclude is None else as_labels(header, exclude, "exclude label")
    named = [] if columns is None else as_labels(header, columns, "column")
    if both := [label for label in excluded if label in named]:
        raise OptionError(f"{both[0]!r} is in both columns and exclude. Take it out of one of them.")
    others = weighting.labels(header).values()
    labels = named if columns is not None else [label for label in header.columns.tolist() if label not in others]
    return Request(labels, frozenset(named), holding=NUMBERS, excluded=frozenset(excluded))


def numeric_dataset(data: AnyFrame, request: Request, weighting: Weighting, fewest: int = 2) -> Dataset:
    dataset = Dataset.read(data, request, weighting)
    dataset.require_columns(fewest, "Straight and curved describe pairs, so two usable numeric columns are needed.")
    return dataset


def fit_power(dataset: Dataset, options: PowerOptions) -> PowerRecord:
    survey = Survey(dataset.sample)
    try:
        found = search(survey, options)
    except TooFewCompleteRows as error:
        raise DataError(f"{error} {dataset.blame_gaps() if any(dataset.missing.values()) else ''}".strip()) from None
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
            *dataset.full_range(j),
            n_missing=dataset.missing[column.label],
            n_outliers=dataset.sample.outlier_counts[j],
            nonlinearity_before=before[j],
            nonlinearity_after=after[j],
            curve=found.after.curves[j] if options.standardize else _unstandardized(found, j),
            transform=str(found.expressions[j] or describe(found.after.curves[j])),
            knots=survey.grids[j].knots,
            mass=survey.masses[j],
            skew_before=found.before.skews[j],
            skew_after=found.after.skews[j],
            note=found.notes[j] or _why_left_alone(found, j),
        )
        for j, column in enumerate(dataset.columns)
    ]
    return PowerRecord(
        method=options.method,
        n_obs=max(marginal.total for marginal in dataset.marginals),
        n_iter=found.n_iter,
        converged=found.converged,
        terms=tuple(terms),
        n_sampled=found.n_sampled,
        standardize=bool(options.standardize),
        threshold=options.threshold,
        lambda_range=options.lambdas,
        linear_system=found.linear_system,
        **dataset.account(options.weighting),
    )


def _unstandardized(found: Result, column: int) -> PowerCurve:
    curve, expression = found.after.curves[column], found.expressions[column]
    if curve.is_straight:
        return PowerCurve(0.0, 1.0)
    return replace(curve, mean=0.0, sd=1.0) if expression is None else expression.unstandardized(curve)


def _why_left_alone(found: Result, column: int) -> str:
    def largest(gains: np.ndarray) -> float:
        return max(gains[column].max(), gains[:, column].max())

    before, after = largest(found.before.gains), largest(found.after.gains)
    if not found.after.curves[column].is_straight or before < LEAST_GAIN:
        return ""
    if after < before / 2:
        return "left as it is: the other columns' transforms straighten it"
    return "left as it is: no power straightens it beyond noise without weakening a relation or squashing it"
