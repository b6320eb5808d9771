"""Predictions in the target's own units."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from pdlinear.additive.record import AdditiveRecord
from pdlinear.analysis.curves import in_own_units, inlier_range
from pdlinear.analysis.new_rows import Reader, has_ends
from pdlinear.errors import ModelError
from pdlinear.frames import cells
from pdlinear.frames.checks import check_choice, check_share
from pdlinear.frames.output import label_index
from pdlinear.numerics.arrays import CHUNK, Floats, chunks
from pdlinear.numerics.threads import in_parallel
from pdlinear.storage.schema import AnyRecord

_CHANCES_AT_ONCE = 500_000


def additive(record: AnyRecord, action: str) -> AdditiveRecord:
    if not isinstance(record, AdditiveRecord):
        raise ModelError(f"{action} needs a target, and a Yeo-Johnson fit has none. Fit with ace() or avas().")
    return record


def predict(record: AdditiveRecord, data: pd.DataFrame, statistic: str, reader: Reader) -> pd.Series:
    check_choice("statistic", statistic, ("mean", "median"))
    columns, target = reader.read(data, record.predictors), record.target.column
    if statistic == "mean":
        values = predicted_values(record, columns)
    else:
        require_number_line(record, "A median")
        values = _quantile(record, _in_pieces(record.score, columns), 0.5)
    values[reader.refused(columns, record.predictors)] = np.nan
    return pd.Series(cells.restore(values, target), index=data.index, name=target.label, copy=False)


def predicted_values(record: AdditiveRecord, columns: Sequence[Floats]) -> Floats:
    """The mean, or the code of the likeliest level."""
    target = record.target.column
    if target.has_levels:
        # Only the likeliest level is kept, so the chances of many need never be held for many rows.
        size = min(CHUNK, _CHANCES_AT_ONCE // target.level_count)
        return _in_pieces(lambda piece: record.chances(piece).argmax(axis=1).astype(float), columns, size)
    means = _in_pieces(lambda piece: record.mean_at(record.score(piece)), columns)
    return means if target.period is None else means % target.period


def _in_pieces(function: Callable[[Sequence[Floats]], Floats], columns: Sequence[Floats], size: int = CHUNK) -> Floats:
    pieces = [[values[rows] for values in columns] for rows in chunks(max(len(columns[0]), 1), size)]
    return np.concatenate(list(in_parallel(function, pieces, len(columns) * len(columns[0]))))


def has_chances(record: AdditiveRecord) -> bool:
    return record.target.column.has_levels or len(record.target.curve.values) == 2


def chances_of(record: AdditiveRecord, columns: Sequence[Floats]) -> Floats:
    """Shape (rows, levels)."""
    if record.softmax is not None:
        return _in_pieces(record.chances, columns)
    upper = np.interp(predicted_values(record, columns), record.target.curve.grid.knots, [0, 1])
    return np.column_stack([1 - upper, upper])


def predict_proba(record: AdditiveRecord, data: pd.DataFrame, reader: Reader) -> pd.DataFrame:
    target = record.target
    if not has_chances(record):
        raise ModelError(
            f"predict_proba() needs a target with levels or with two values, but {target.column.label!r} has more "
            "values. Declare it 'categorical' in kinds=, or use predict_interval()."
        )
    columns = reader.read(data, record.predictors)
    chances = chances_of(record, columns)
    chances[reader.refused(columns, record.predictors)] = np.nan
    return pd.DataFrame(chances, index=data.index, columns=label_index(levels_of(record), target.column.label))


def levels_of(record: AdditiveRecord) -> list:
    """The values of a target that has chances. Whole numbers are spelt as such."""
    values = in_own_units(record.target.curve.grid.knots, record.target.column)
    whole = all(isinstance(value, float) and value.is_integer() for value in values)
    return [int(value) for value in values] if whole else values  # type: ignore[call-overload]


def predict_interval(record: AdditiveRecord, data: pd.DataFrame, level: float, reader: Reader) -> pd.DataFrame:
    check_share("level", level)
    require_number_line(record, "An interval")
    columns = reader.read(data, record.predictors)
    scores, doubt = _in_pieces(record.score, columns), _doubt(record, columns)
    lower, upper = (_quantile(record, scores, (1 + side * level) / 2, doubt) for side in (-1, 1))
    median, refused = _quantile(record, scores, 0.5), reader.refused(columns, record.predictors)
    ends = {
        "lower": np.minimum(np.minimum(lower, upper), median),
        "upper": np.maximum(np.maximum(lower, upper), median),
    }
    target = record.target.column
    ends = {name: cells.restore(np.where(refused, np.nan, end), target) for name, end in ends.items()}
    return pd.DataFrame(ends, index=data.index)


def require_number_line(record: AdditiveRecord, what: str) -> None:
    target = record.target.column
    if target.has_levels or target.period is not None:
        raise ModelError(
            f"{what} needs a target on a number line, but {target.label!r} is {target.kind}. Use predict()."
        )


def _quantile(record: AdditiveRecord, scores: Floats, probability: float, doubt: Floats | None = None) -> Floats:
    if record.outcome is not None:
        return record.outcome.quantile(record.target.curve, probability, scores, doubt)
    assert record.softmax is not None
    return record.target.curve.grid.knots[(record.softmax(scores[:, None])[:, 0] < probability).astype(np.intp)]


def _doubt(record: AdditiveRecord, columns: Sequence[Floats]) -> Floats | None:
    """The standard error of each score that comes from going past the data, if any row does."""
    doubt = None
    for term, values in zip(record.predictors, columns):
        if has_ends(term) and ((values < term.smallest) | (values > term.largest)).any():
            width = np.ptp(inlier_range(term))
            below, above = (np.fmax(each, 0) / width for each in (term.smallest - values, values - term.largest))
            doubt = np.hypot(0 if doubt is None else doubt, term.error_past_the_ends(below, above))
    return doubt
