"""Format 2, as docs/format.md specifies it. The keys here are the format; the classes behind them may change."""

import math
from typing import Any

from pdlinear.additive.outcome import Inverse, Outcome
from pdlinear.additive.record import AdditiveRecord, AdditiveTerm, PairTerm, Score, Settings, Surface
from pdlinear.frames.periodic import KINDS
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.multinomial import Softmax
from pdlinear.power.curve import PowerCurve
from pdlinear.power.record import PowerRecord, PowerTerm
from pdlinear.record import Column, Skipped
from pdlinear.storage.codecs import (
    ARRAY,
    COUNT,
    FIGURE,
    FLAG,
    LABEL,
    MATRIX,
    NUMBER,
    TEXT,
    list_of,
    one_of,
    optional,
    pair_of,
    record_of,
)

AnyRecord = AdditiveRecord | PowerRecord
AnyTerm = AdditiveTerm | PowerTerm


def _knot_curve(knots: Floats, levels: bool, period: float | None, **rest: Any) -> KnotCurve:
    return KnotCurve(Grid(knots, levels, period), **rest)


_COLUMN = record_of(
    Column,
    label=LABEL,
    holds=one_of("numbers", "dates", "durations", "levels"),
    kind=one_of(*KINDS, "periodic"),
    levels=list_of(LABEL),
    pooled=FLAG,
    period=optional(NUMBER),
    timezone=optional(TEXT),
    date_format=optional(TEXT),
)
_ROW_OPTION = one_of("weights", "frequencies", "groups")
_EVERY_TERM: dict[str, Any] = {
    "column": _COLUMN,
    "smallest": NUMBER,
    "largest": NUMBER,
    "n_missing": COUNT,
    "n_outliers": COUNT,
    "nonlinearity_before": FIGURE,
    "nonlinearity_after": FIGURE,
}
_EVERY_MODEL: dict[str, Any] = {
    "n_obs": NUMBER,
    "n_iter": COUNT,
    "converged": FLAG,
    "order": list_of(LABEL),
    "skipped": list_of(record_of(Skipped, label=LABEL, reason=TEXT)),
    "sources": optional(list_of(pair_of(LABEL, TEXT))),
    "row_labels": list_of(pair_of(_ROW_OPTION, LABEL)),
    "row_arrays": list_of(_ROW_OPTION),
}

_CURVE = record_of(
    _knot_curve,
    knots=("grid.knots", ARRAY),
    levels=("grid.levels", FLAG),
    period=("grid.period", optional(NUMBER)),
    values=ARRAY,
    shares=("mass", ARRAY),
    gap=NUMBER,
    outer_knots=ARRAY,
    outer_values=ARRAY,
)
_SURFACE = record_of(Surface, first=MATRIX, second=MATRIX, limit=NUMBER)
_OUTCOME = record_of(
    Outcome,
    scores=ARRAY,
    means=ARRAY,
    chords=ARRAY,
    bounds=pair_of(optional(NUMBER, -math.inf), optional(NUMBER, math.inf)),
    inverse=record_of(Inverse, thetas=ARRAY, targets=ARRAY),
    anchors=ARRAY,
    residual_quantiles=MATRIX,
    empty_stretches=MATRIX,
)
ADDITIVE = record_of(
    AdditiveRecord,
    method=one_of("ace", "avas"),
    **_EVERY_MODEL,
    terms=list_of(
        record_of(
            AdditiveTerm,
            **_EVERY_TERM,
            curve=_CURVE,
            importance=FIGURE,
            unique=FIGURE,
            df=NUMBER,
            span=optional(NUMBER),
            confused_with=list_of(LABEL),
            errors=optional(MATRIX),
            bias=optional(ARRAY),
            drift=ARRAY,
            wander=ARRAY,
            noise_factor=NUMBER,
        )
    ),
    pairs=list_of(
        record_of(
            PairTerm, positions=pair_of(COUNT, COUNT), surface=_SURFACE, importance=NUMBER, unique=NUMBER, df=NUMBER
        )
    ),
    r2=NUMBER,
    r2_adj=NUMBER,
    r2_predict=FIGURE,
    n_missing_rows=NUMBER,
    n_outlier_rows=NUMBER,
    error_df=NUMBER,
    log_odds=FLAG,
    outcome=optional(_OUTCOME),
    softmax=optional(record_of(Softmax, slopes=MATRIX, intercepts=ARRAY)),
    further=list_of(record_of(Score, curves=list_of(_CURVE), surfaces=list_of(_SURFACE))),
    settings=record_of(
        Settings,
        smoother=one_of("lowess", "poly"),
        degree=optional(COUNT),
        max_iter=COUNT,
        select=FLAG,
        interactions=optional(list_of(pair_of(LABEL, LABEL))),
        dropped=list_of(_COLUMN),
    ),
)

_POWER_CURVE = record_of(
    PowerCurve,
    shift=NUMBER,
    scale=NUMBER,
    right=NUMBER,
    left=NUMBER,
    right_rate=NUMBER,
    left_rate=NUMBER,
    low=NUMBER,
    high=NUMBER,
    mean=NUMBER,
    sd=NUMBER,
    low_slope=optional(NUMBER),
)
POWER = record_of(
    PowerRecord,
    method=one_of("pairwise", "structural", "tetrad"),
    **_EVERY_MODEL,
    terms=list_of(
        record_of(
            PowerTerm,
            **_EVERY_TERM,
            curve=_POWER_CURVE,
            transform=TEXT,
            knots=ARRAY,
            shares=("mass", ARRAY),
            skew_before=FIGURE,
            skew_after=FIGURE,
            note=TEXT,
        )
    ),
    n_sampled=COUNT,
    standardize=FLAG,
    threshold=NUMBER,
    lambda_range=pair_of(NUMBER, NUMBER),
    linear_system=optional(FLAG),
)
