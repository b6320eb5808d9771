"""A fit's own account, a row per column. It reads the record alone, never the rows."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.additive.record import AdditiveRecord, AdditiveTerm, PairTerm
from pdlinear.analysis.new_rows import has_ends
from pdlinear.analysis.prediction import levels_of
from pdlinear.analysis.shape import shape
from pdlinear.analysis.summary import headline, summary
from pdlinear.frames.checks import listing
from pdlinear.frames.output import label_index, with_summary
from pdlinear.power.record import PowerRecord, PowerTerm
from pdlinear.record import Skipped
from pdlinear.storage.schema import AnyRecord, AnyTerm

Row = dict[str, Any]

_COUNTS = "n_curved", "n_missing", "n_wild"
_PAIR_SHAPES = "surface", "curve per level", "cells"


def report(record: AnyRecord) -> pd.DataFrame:
    order = list(record.order)
    if isinstance(record, PowerRecord):
        rows = {term.column.label: _power_row(term, record.method) for term in record.terms}
    else:
        rows = {term.column.label: _additive_row(term, record) for term in record.terms}
        for column in record.settings.dropped:
            rows[column.label] = {"role": "dropped", "kind": column.kind, "note": "passed through: adds nothing"}
        for pair in record.pairs:
            rows[record.pair_name(pair)] = _pair_row(pair, record)
            order.append(record.pair_name(pair))
    return with_summary(row_per_column(rows, record.skipped, order), summary(record))


def row_per_column(rows: Mapping[Hashable, Row], skipped: Sequence[Skipped], order: Sequence[Hashable]) -> pd.DataFrame:
    """The rows in the given order, with one for each skipped column. The first row has every figure."""
    blank = {name: "" if isinstance(value, str) else np.nan for name, value in next(iter(rows.values())).items()}
    role = {"role": "skipped"} if "role" in blank else {}
    every = {**rows, **{each.label: role | {"note": f"passed through: {each.reason}"} for each in skipped}}
    table = pd.DataFrame([blank | every[label] for label in order], index=label_index(order))
    return table.astype({name: "Int64" for name in _COUNTS if name in blank})


def _additive_row(term: AdditiveTerm, record: AdditiveRecord) -> Row:
    is_target = term is record.target
    return {
        "role": "target" if is_target else "predictor",
        "kind": term.column.kind,
        "shape": shape(record, term),
        "importance": term.importance,
        "unique": term.unique,
        **_nonlinearity(term),
        "df": term.df,
        **_counts(term),
        "note": "; ".join(_target_notes(record) if is_target else _predictor_notes(term)),
    }


def _target_notes(record: AdditiveRecord) -> list[str]:
    target, notes = record.target, ["{} {:.3f}".format(*headline(record))]
    if record.log_odds:
        notes.append(f"curves are log odds: {listing(levels_of(record)[1:])} is up")
    elif target.column.has_levels:
        notes.append(f"{listing([target.column.levels[target.curve.values.argmax()]])} is up")
    elif has_ends(target) and not target.curve.invertible:
        notes.append("the curve turns, so r2 overstates how well the target is predicted")
    return notes


def _predictor_notes(term: AdditiveTerm) -> list[str]:
    notes = [f"collinear with {listing(term.confused_with)}: do not trust this curve alone; see select=True"]
    return (
        notes * bool(term.confused_with)
        + [f"all but {len(term.column.levels):,} levels are pooled"] * term.column.pooled
    )


def _pair_row(pair: PairTerm, record: AdditiveRecord) -> Row:
    word = _PAIR_SHAPES[sum(record.terms[j].column.has_levels for j in pair.positions)]
    return {"role": "interaction", "shape": word, "importance": pair.importance, "unique": pair.unique, "df": pair.df}


def _power_row(term: PowerTerm, method: str) -> Row:
    curve, two_tailed = term.curve, method == "structural"
    return {
        "transform": term.transform,
        "lambda": curve.right,
        **({"lambda_left": curve.left} if two_tailed else {}),
        "shift": curve.shift,
        "scale": curve.scale / (curve.right_rate if two_tailed else 1),
        **({"scale_left": curve.scale / curve.left_rate} if two_tailed else {}),
        **_nonlinearity(term),
        "skew_before": term.skew_before,
        "skew_after": term.skew_after,
        **_counts(term),
        "note": term.note,
    }


def _nonlinearity(term: AnyTerm) -> Row:
    return {"nonlinearity_before": term.nonlinearity_before, "nonlinearity_after": term.nonlinearity_after}


def _counts(term: AnyTerm) -> Row:
    return {"n_missing": term.n_missing, "n_wild": term.n_outliers}
