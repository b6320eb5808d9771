"""Reading rows for a fitted model: gaps, unseen levels and values outside the training range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from pdlinear.analysis.curves import knots_of
from pdlinear.errors import DataWarning, ExtrapolationWarning, warn
from pdlinear.frames import cells
from pdlinear.frames.checks import check_choice, listing
from pdlinear.frames.column import Column
from pdlinear.frames.table import series_of
from pdlinear.numerics.arrays import Floats
from pdlinear.records.record import AnyTerm

Extrapolate = Literal["linear", "clip", "nan"]


@dataclass(frozen=True)
class Reader:
    """`quiet` is for the rows that a model was fitted on, and for refits that the user never sees."""

    extrapolate: Extrapolate = "linear"
    quiet: bool = False

    def __post_init__(self) -> None:
        check_choice("extrapolate", self.extrapolate, get_args(Extrapolate))

    def read(self, data: pd.DataFrame, terms: Sequence[AnyTerm]) -> list[Floats]:
        series = series_of(data, [term.column.label for term in terms])
        return [self._column(each, term) for each, term in zip(series, terms)]

    def _column(self, series: pd.Series, term: AnyTerm) -> Floats:
        column = term.column
        values = cells.read(series, column)
        if column.has_levels:
            if not self.quiet and (unseen := values == len(column.levels)).any():
                levels = listing(series[unseen].unique().tolist())
                warn(
                    f"Column {column.label!r} has levels that the fit never saw: {levels}. They get the value 0.",
                    DataWarning,
                )
            return values
        if column.period is not None:
            return values
        low, high = knots_of(term)[[0, -1]] if term.n_wild else (term.smallest, term.largest)
        if self.extrapolate == "clip":
            return values.clip(low, high)
        if self.extrapolate == "nan":
            return np.where((values >= low) & (values <= high), values, np.nan)
        if not self.quiet:
            _warn_if_far(values, column, low, high)
        return values


def _warn_if_far(values: Floats, column: Column, low: float, high: float) -> None:
    if far := np.count_nonzero((values < low - (high - low)) | (values > high + (high - low))):
        first, last = cells.restore(np.array([low, high]), column).tolist()
        warn(
            f"Column {column.label!r} has {far:,} value(s) far outside its training range, {first} to {last}. The "
            "curve's end trend is continued there; see extrapolate='clip' or 'nan'.",
            ExtrapolationWarning,
        )
