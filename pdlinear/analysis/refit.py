"""What it takes to fit a record's model again, on other rows."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from pdlinear.additive.options import AdditiveOptions
from pdlinear.additive.record import AdditiveRecord
from pdlinear.errors import OptionError
from pdlinear.frames.dataset import Request
from pdlinear.frames.periodic import Periodic
from pdlinear.frames.weights import Weighting
from pdlinear.power.fit import NUMBERS_AND_DATES
from pdlinear.power.options import PowerOptions
from pdlinear.power.record import PowerRecord
from pdlinear.record import Column, Record


def weighting_of(record: Record, given: Weighting) -> Weighting:
    """The fit's own weights, frequencies and groups, unless others are given."""
    if lacking := [name for name in record.row_arrays if name not in given.given()]:
        raise OptionError(
            f"This model was fitted with an array of {lacking[0]}, which it does not store. Pass {lacking[0]}=."
        )
    return Weighting(**(dict(record.row_labels) | given.given()))


def additive_recipe(record: AdditiveRecord, given: Weighting, search_again: bool) -> tuple[Request, AdditiveOptions]:
    """With `search_again`, predictors and pairs are chosen anew if they were chosen at first; else they are kept.

    Only the target must be usable, since a predictor may be constant in a subset of the rows.
    """
    settings, target = record.settings, record.target.column
    columns = [target, *(term.column for term in record.predictors), *(settings.dropped if search_again else ())]
    kinds: dict[Hashable, Any] = {column.label: _declared_kind(column) for column in columns}
    spans = {term.column.label: term.span for term in record.terms if term.span is not None}
    pairs: Any = [record.pair_labels(pair) for pair in record.pairs]
    options = AdditiveOptions(
        record.method,
        kinds,
        weighting_of(record, given),
        "auto" if search_again and settings.interactions is None else pairs,
        search_again and settings.select,
        "poly" if settings.smoother == "poly" else "lowess",
        spans or None,
        settings.degree,
        settings.max_iter,
        allow_wide=True,
    )
    request = Request(list(kinds), frozenset([target.label]), kinds, [target.label], gaps_count=True)
    return replace(request, date_formats=_date_formats(columns)), options


def power_recipe(record: PowerRecord, given: Weighting) -> tuple[Request, PowerOptions]:
    columns, (low, high) = [term.column for term in record.terms], record.lambda_range
    request = Request([each.label for each in columns], holding=NUMBERS_AND_DATES, date_formats=_date_formats(columns))
    method: Any = record.method
    return request, PowerOptions(
        method, True, weighting_of(record, given), record.threshold, (low, high), progress=False
    )


def _date_formats(columns: list[Column]) -> dict[Hashable, str]:
    return {column.label: column.date_format for column in columns if column.date_format}


def _declared_kind(column: Column) -> str | Periodic:
    if column.period is None:
        return column.kind
    return Periodic(column.period if column.holds == "numbers" else pd.Timedelta(seconds=column.period))
