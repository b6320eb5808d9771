"""A fit's own account, a row per column. It reads the record alone, never the rows."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from pdlinear.analysis.shape import shape
from pdlinear.frames.checks import listing
from pdlinear.frames.column import Skipped
from pdlinear.frames.output import label_index, with_summary
from pdlinear.records import storage
from pdlinear.records.record import AdditiveRecord, AdditiveTerm, AnyRecord, AnyTerm, PowerRecord, PowerTerm


def report(record: AnyRecord) -> pd.DataFrame:
    if isinstance(record, PowerRecord):
        rows = {term.column.label: _power_row(term, record.method) for term in record.terms}
    else:
        rows = {term.column.label: _additive_row(term, record) for term in record.terms}
    return with_summary(row_per_column(rows, record.skipped, record.order), storage.summary(record))


def row_per_column(
    rows: Mapping[Hashable, dict[str, Any]], skipped: Sequence[Skipped], order: Sequence[Hashable]
) -> pd.DataFrame:
    """The rows in the given order, with one for each skipped column that holds its reason."""
    example = next(iter(rows.values()))
    blank = {name: "" if isinstance(value, str) else None for name, value in example.items()}
    blank |= {"role": "skipped"} if "role" in blank else {}
    every = {**rows, **{each.label: blank | {"note": f"passed through: {each.reason}"} for each in skipped}}
    table = pd.DataFrame([every[label] for label in order], index=label_index(order))
    return table.astype({name: "Int64" for name, value in example.items() if type(value) is int})


def _additive_row(term: AdditiveTerm, record: AdditiveRecord) -> dict[str, Any]:
    confused = f"collinear with {listing(term.confused_with)}: do not trust this curve alone"
    return {
        "role": "target" if term is record.target else "predictor",
        "kind": term.column.kind,
        "shape": shape(record, term),
        "importance": term.importance,
        **_nonlinearity(term),
        "df": term.freedom,
        **_counts(term),
        "note": confused if term.confused_with else "",
    }


def _power_row(term: PowerTerm, method: str) -> dict[str, Any]:
    curve, two_tailed = term.curve, method == "structural"
    return {
        "lambda": curve.right,
        **({"lambda_left": curve.left} if two_tailed else {}),
        "shift": curve.shift,
        "scale": curve.scale / curve.right_rate,
        **({"scale_left": curve.scale / curve.left_rate} if two_tailed else {}),
        **_nonlinearity(term),
        "skew_before": term.skew_before,
        "skew_after": term.skew_after,
        **_counts(term),
        "note": term.note,
    }


def _nonlinearity(term: AnyTerm) -> dict[str, float]:
    return {"nonlinearity_before": term.nonlinearity_before, "nonlinearity_after": term.nonlinearity_after}


def _counts(term: AnyTerm) -> dict[str, int]:
    return {"n_missing": term.n_missing, "n_wild": term.n_wild}
