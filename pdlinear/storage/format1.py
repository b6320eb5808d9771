"""Format 1 as format 2, with the same transforms and predictions."""

from typing import Any

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.power.curve import PowerCurve
from pdlinear.power.expression import describe
from pdlinear.storage.codecs import ARRAY, MATRIX, NUMBER

Stored = dict[str, Any]

# Format 1 stored no outer knots. A curve went on along its chord over this share of its range, or of its rows.
_END_RANGE, _END_MASS = 0.15, 0.03
_RESIDUAL_QUANTILES = 49


def migrate(old: Stored) -> Stored:
    new: Stored = old | {"sources": None, "row_labels": [], "row_arrays": []}
    if old["method"] not in ("ace", "avas"):
        return new | {"terms": [*map(_power_term, old["terms"])], "standardize": True, "linear_system": None}
    if old["weighted"]:
        label = old["weight_label"]
        new |= {"row_arrays": ["weights"]} if label is None else {"row_labels": [["weights", label]]}
    settings = {key: old[key] for key in ("smoother", "degree", "max_iter")}
    return new | {
        "terms": [*map(_additive_term, old["terms"])],
        "pairs": [],
        "r2_predict": None,
        "n_outlier_rows": old["n_wild_rows"],
        "error_df": old["n_obs"],
        "log_odds": False,
        "outcome": old["outcome"] and _outcome(old["outcome"], old["terms"][-1]["curve"]),
        **_classes(old["classes"], old["terms"]),
        "settings": settings | {"select": False, "interactions": [], "dropped": []},
    }


def _term(old: Stored) -> Stored:
    return old | {"column": old["column"] | {"pooled": False, "date_format": None}, "n_outliers": old["n_wild"]}


def _power_term(old: Stored) -> Stored:
    name = describe(PowerCurve(**{key: NUMBER.read(value) for key, value in dict(old["curve"]).items()}))
    return _term(old) | {"curve": old["curve"] | {"low_slope": None}, "transform": name, "shares": old["mass"]}


def _additive_term(old: Stored) -> Stored:
    unknown = {"unique": None, "errors": None, "drift": ARRAY.write(np.zeros(2)), "noise_factor": 1}
    return _term(old) | unknown | {"curve": _curve(old["curve"]), "df": old["freedom"]}


def _curve(old: Stored) -> Stored:
    grid, outer_knots, outer_values = old["grid"], np.empty(0), np.empty(0)
    if not grid["levels"] and grid["period"] is None:
        knots, values = ARRAY.read(grid["knots"]), ARRAY.read(old["values"])
        chords, ends = _chords(old), knots[[0, -1]]
        outer_knots = ends + np.array([-0.5, 0.5]) * (ends[1] - ends[0])
        rises = values[[0, -1]] - np.interp((chords - ends[0]) / np.ptp(ends), (knots - ends[0]) / np.ptp(ends), values)
        outer_values = values[[0, -1]] + rises * ((outer_knots - ends) / (ends - chords))
    outer = {"outer_knots": ARRAY.write(outer_knots), "outer_values": ARRAY.write(outer_values)}
    return grid | outer | {"values": old["values"], "shares": old["mass"], "gap": 0}


def _chords(curve: Stored) -> Floats:
    knots, mass = ARRAY.read(curve["grid"]["knots"]), ARRAY.read(curve["mass"])
    width = knots[-1] - knots[0]
    low, high = np.interp([_END_MASS, 1 - _END_MASS], np.cumsum(mass) - mass / 2, (knots - knots[0]) / width)
    return knots[0] + width * np.array([max(low, _END_RANGE), min(high, 1 - _END_RANGE)])


def _outcome(old: Stored, target: Stored) -> Stored:
    thetas, targets = ARRAY.read(target["values"]), ARRAY.read(target["grid"]["knots"])
    steps = np.diff(thetas)
    order = np.argsort(thetas)[: len(thetas) * bool((steps > 0).all() or (steps < 0).all())]
    return {
        "scores": old["mean"]["grid"]["knots"],
        "means": old["mean"]["values"],
        "chords": ARRAY.write(_chords(old["mean"])),
        "bounds": [None, None],
        "inverse": {"thetas": ARRAY.write(thetas[order]), "targets": ARRAY.write(targets[order])},
        "anchors": old["anchors"],
        "residual_quantiles": MATRIX.write(ARRAY.read(old["residual_quantiles"]).reshape(-1, _RESIDUAL_QUANTILES)),
        "empty_stretches": MATRIX.write(np.empty((0, 2))),
    }


def _classes(old: Stored | None, terms: list[Stored]) -> Stored:
    if old is None:
        return {"softmax": None, "further": []}
    slopes = MATRIX.write(np.array([ARRAY.read(each) for each in old["slopes"]]))
    further = [
        {"curves": [_curve(term["curve"] | {"values": values}) for term, values in zip(terms, score)], "surfaces": []}
        for score in old["curves"][1:]
    ]
    return {"softmax": {"slopes": slopes, "intercepts": old["intercepts"]}, "further": further}
