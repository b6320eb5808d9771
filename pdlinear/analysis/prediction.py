"""Predictions in the target's own units."""

import numpy as np
import pandas as pd

from pdlinear.analysis.new_rows import Reader
from pdlinear.errors import ModelError
from pdlinear.frames import cells
from pdlinear.frames.checks import check_choice, check_share
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve, summed
from pdlinear.records.record import AdditiveRecord, AnyRecord
from pdlinear.solvers.outcome import Outcome


def additive(record: AnyRecord, action: str) -> AdditiveRecord:
    if not isinstance(record, AdditiveRecord):
        raise ModelError(f"{action} needs a target, and a Yeo-Johnson fit has none. Fit with ace() or avas().")
    return record


def predict(record: AdditiveRecord, data: pd.DataFrame, statistic: str, reader: Reader) -> pd.Series:
    check_choice("statistic", statistic, ("mean", "median"))
    values = predicted_values(record, reader.read(data, record.predictors), statistic)
    target = record.target.column
    return pd.Series(cells.restore(values, target), index=data.index, name=target.label, copy=False)


def predicted_values(record: AdditiveRecord, columns: list[Floats], statistic: str = "mean") -> Floats:
    if record.classes is not None and statistic == "mean":
        curves = [term.curve for term in record.predictors]
        scores = [
            summed([KnotCurve(each.grid, values, each.mass) for each, values in zip(curves, direction)], columns)
            for direction in record.classes.curves
        ]
        return record.classes.likeliest(np.column_stack(scores))
    if statistic == "mean" and record.outcome is not None:
        means, period = record.outcome.mean(_scores(record, columns)), record.target.column.period
        return means if period is None else means % period
    return _ordered_outcome(record, "A median").quantile(record.target.curve, 0.5)(_scores(record, columns))


def predict_interval(record: AdditiveRecord, data: pd.DataFrame, level: float, reader: Reader) -> pd.DataFrame:
    check_share("level", level)
    outcome, target = _ordered_outcome(record, "An interval"), record.target
    scores = _scores(record, reader.read(data, record.predictors))
    lower, upper = (outcome.quantile(target.curve, (1 + side * level) / 2)(scores) for side in (-1, 1))
    ends = {"lower": np.minimum(lower, upper), "upper": np.maximum(lower, upper)}
    return pd.DataFrame({name: cells.restore(end, target.column) for name, end in ends.items()}, index=data.index)


def _scores(record: AdditiveRecord, columns: list[Floats]) -> Floats:
    return summed([term.curve for term in record.predictors], columns)


def _ordered_outcome(record: AdditiveRecord, what: str) -> Outcome:
    target = record.target.column
    if record.outcome is None or target.period is not None:
        raise ModelError(
            f"{what} needs a target on a number line, but {target.label!r} is {target.kind}. Use predict()."
        )
    return record.outcome
