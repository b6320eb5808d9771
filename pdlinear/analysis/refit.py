"""What it takes to fit a record's model again, on other rows."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from pdlinear.errors import OptionError
from pdlinear.fitting.options import AdditiveOptions, PowerOptions
from pdlinear.frames.column import Column, Periodic
from pdlinear.frames.table import Request
from pdlinear.records.record import AdditiveRecord, PowerRecord


def additive_recipe(record: AdditiveRecord, weights: Any) -> tuple[Request, AdditiveOptions]:
    """Only the target must be usable, since a predictor may be constant in a subset of the rows."""
    if weights is None and record.weighted:
        if record.weight_label is None:
            raise OptionError("This model was fitted with an array of weights, which it does not store. Pass weights=.")
        weights = record.weight_label
    kinds: dict[Hashable, Any] = {term.column.label: _declared_kind(term.column) for term in record.terms}
    spans = {term.column.label: term.span for term in record.terms if term.span is not None}
    options = AdditiveOptions(
        record.method, kinds, weights, record.smoother, spans or None, record.degree, record.max_iter
    )
    return Request(list(kinds), frozenset([record.target.column.label]), kinds), options


def power_recipe(record: PowerRecord) -> tuple[Request, PowerOptions]:
    low, high = record.lambda_range
    request = Request([term.column.label for term in record.terms], numeric_only=True)
    return request, PowerOptions(record.method, record.threshold, (low, high), progress=False)


def _declared_kind(column: Column) -> str | Periodic:
    if column.period is None:
        return column.kind
    return Periodic(column.period if column.holds == "numbers" else pd.Timedelta(seconds=column.period))
