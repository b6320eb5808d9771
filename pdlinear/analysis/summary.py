"""The plain values that people read in `attrs["linearize"]`."""

import math
from typing import Any

from pdlinear.frames.output import plain_label
from pdlinear.power.record import PowerRecord
from pdlinear.storage.schema import AnyRecord


def summary(record: AnyRecord) -> dict[str, Any]:
    values = {"method": record.method, "converged": bool(record.converged), "n_iter": record.n_iter}
    values["n_obs"] = round(record.n_obs)
    if isinstance(record, PowerRecord):
        lambdas = {str(term.column.label): float(term.curve.right) for term in record.terms}
        verdict = {} if record.linear_system is None else {"linear_system": record.linear_system}
        return values | {"n_sampled": record.n_sampled, "lambdas": lambdas, **verdict}
    groups = {name: plain_label(label) for name, label in record.row_labels if name == "groups"}
    return values | {
        "target": plain_label(record.target.column.label),
        **({} if math.isnan(record.r2_predict) else {"r2_predict": float(record.r2_predict)}),
        "r2": float(record.r2),
        "r2_adj": float(record.r2_adj),
        "n_missing_rows": round(record.n_missing_rows),
        "n_wild_rows": round(record.n_outlier_rows),
        **groups,
    }


def headline(record: AnyRecord) -> tuple[str, float]:
    """The name and value of the one figure to quote."""
    if isinstance(record, PowerRecord):
        return "nonlinearity_after", sum(term.nonlinearity_after for term in record.terms) / len(record.terms)
    return ("r2_adj", record.r2_adj) if math.isnan(record.r2_predict) else ("r2_predict", record.r2_predict)


def one_line(record: AnyRecord) -> str:
    if isinstance(record, PowerRecord):
        what, count, noun = record.method, len(record.terms), "column"
    else:
        what, count, noun = f"{record.method} for {record.target.column.label!r}", len(record.predictors), "predictor"
    name, value = headline(record)
    return f"{what}: {name} {value:.3f}, {count} {noun}{'s' * (count != 1)}, {record.n_obs:,.0f} rows"
