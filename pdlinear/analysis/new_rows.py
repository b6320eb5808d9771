"""Reading rows for a fitted model: gaps, unseen levels and values outside the training range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from pdlinear.analysis.curves import inlier_range
from pdlinear.errors import DataWarning, ExtrapolationWarning
from pdlinear.frames import cells
from pdlinear.frames.checks import check_choice, listing
from pdlinear.frames.dataset import series_of
from pdlinear.frames.partitions import warn_anywhere
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.memory import keep_freed_memory
from pdlinear.storage.schema import AnyTerm

Extrapolate = Literal["linear", "clip", "nan"]


@dataclass(frozen=True)
class Reader:
    """`quiet` is for the rows that a model was fitted on, and for refits that the user never sees."""

    extrapolate: Extrapolate = "linear"
    quiet: bool = False

    def __post_init__(self) -> None:
        check_choice("extrapolate", self.extrapolate, get_args(Extrapolate))

    def read(self, data: pd.DataFrame, terms: Sequence[AnyTerm]) -> list[Floats]:
        keep_freed_memory()
        series = series_of(data, [term.column.label for term in terms])
        return [self._column(each, term) for each, term in zip(series, terms)]

    def refused(self, columns: Sequence[Floats], terms: Sequence[AnyTerm]) -> Mask:
        """The rows that are to get NaN, for a value outside the training range."""
        outside = np.zeros(len(columns[0]), bool)
        for values, term in zip(columns, terms):
            if self.extrapolate == "nan" and has_ends(term):
                low, high = inlier_range(term)
                outside |= (values < low) | (values > high)
        return outside

    def _column(self, series: pd.Series, term: AnyTerm) -> Floats:
        column = term.column
        values = cells.read(series, column)
        if column.has_levels and not self.quiet and (unseen := values == column.level_count).any():
            levels = listing(series[unseen].unique().tolist())
            message = f"Column {column.label!r} has levels that the fit never saw: {levels}. They get the value 0."
            warn_anywhere(message, DataWarning)
        if has_ends(term) and self.extrapolate == "clip":
            return values.clip(*inlier_range(term))
        if has_ends(term) and self.extrapolate == "linear" and not self.quiet:
            _warn_if_far(values, term)
        return values


QUIET = Reader(quiet=True)


def has_ends(term: AnyTerm) -> bool:
    return not term.column.has_levels and term.column.period is None


def _warn_if_far(values: Floats, term: AnyTerm) -> None:
    low, high = inlier_range(term)
    if far := np.count_nonzero((values < low - (high - low)) | (values > high + (high - low))):
        first, last = cells.restore(np.array([low, high]), term.column).tolist()
        warn_anywhere(
            f"Column {term.column.label!r} has {far:,} value(s) far outside its training range, {first} to {last}, "
            "where its curve is a guess. See extrapolate='clip' or 'nan'.",
            ExtrapolationWarning,
        )
