"""The same values in another dtype, unit or labelling give the same result."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS, assert_same_numbers, correlation

import pdlinear

every_method = pytest.mark.parametrize("method", METHODS)
TOLERANCE = {"avas": 1e-4}

NUMBER_TYPES = {
    "nullable": lambda cells: cells.astype("Float64"),
    "arrow": lambda cells: cells.astype("float64[pyarrow]"),
    "float32": lambda cells: cells.astype("float32"),
    "sparse": lambda cells: cells.astype(pd.SparseDtype(float)),
    "object": lambda cells: cells.astype(object).where(cells.notna(), None),
    "object with NA": lambda cells: cells.astype("Float64").astype(object),
    "decimal": lambda cells: cells.map(Decimal, na_action="ignore"),
    "mixed": lambda cells: pd.Series([Decimal(v) if i % 2 else v for i, v in enumerate(cells)]),
}


@pytest.mark.parametrize("method", ["ace", "pairwise"])
@pytest.mark.parametrize("dtype", NUMBER_TYPES)
def test_number_types_match_float64(table, method, dtype):
    clean = table.assign(a=table.a.astype("float32").astype(float).mask(table.index == 7))
    given, expected = clean.assign(a=NUMBER_TYPES[dtype](clean.a)), METHODS[method](clean)
    pd.testing.assert_frame_equal(METHODS[method](given), expected)
    pd.testing.assert_frame_equal(expected.linearize.transform(given), expected)


@pytest.mark.parametrize("dtype", ["object", "string", "string[pyarrow]", "category"])
def test_text_types_are_categorical(table, dtype):
    clean = table.assign(g=table.g.mask(table.index == 3))
    assert_same_numbers(clean.astype({"g": dtype}).linearize.ace("y"), clean.linearize.ace("y"))


def test_stray_spaces_and_blank_text_are_tidied(table):
    padded = table.g.where(table.index % 2 == 0, " " + table.g + " ").mask(table.index == 3, " ")
    clean = table.assign(g=table.g.mask(table.index == 3))
    assert_same_numbers(table.assign(g=padded).linearize.ace("y"), clean.linearize.ace("y"))


@pytest.mark.parametrize("dtype", ["bool", "boolean", "bool[pyarrow]", "object"])
def test_booleans_are_categorical(table, dtype):
    fit = table.assign(g=(table.g == "south").astype(dtype)).linearize.ace("y")
    assert fit.linearize.report().kind["g"] == "categorical"
    assert fit.g.nunique() == 2


def test_an_ordered_category_may_be_monotone(table):
    ordered = table.assign(g=pd.Categorical(table.g, ["north", "south", "unused", "west"], ordered=True))
    effects = ordered.linearize.ace("y", kinds={"g": "monotone"}).g.groupby(table.g).first()
    assert effects.is_monotonic_decreasing
    with pytest.raises(pdlinear.OptionError, match="'g'.*ordered category"):
        table.linearize.ace("y", kinds={"g": "monotone"})


TIMES = {
    "naive": lambda days: pd.Timestamp("2020-01-01") + days,
    "seconds": lambda days: (pd.Timestamp("2020-01-01") + days).astype("datetime64[s]"),
    "zoned": lambda days: pd.Timestamp("2020-01-01", tz="Europe/Paris") + days,
    "arrow": lambda days: (pd.Timestamp("2020-01-01") + days).astype("timestamp[us][pyarrow]"),
    "date objects": lambda days: (pd.Timestamp("2020-01-01") + days).dt.date,
    "periods": lambda days: (pd.Timestamp("2020-01-01") + days).dt.to_period("D"),
    "ISO text": lambda days: (pd.Timestamp("2020-01-01") + days).dt.strftime("%Y-%m-%d"),
    "durations": lambda days: days,
}


@pytest.mark.parametrize("time", [time for time in TIMES if time != "durations"])
def test_dates_pass_through_a_power_fit_unless_named(table, time):
    df = table.assign(a=TIMES[time](pd.to_timedelta((table.a * 100).round(), unit="D")))
    pd.testing.assert_series_equal(df.linearize.yeojohnson_fit().a, df.a)
    assert df.linearize.yeojohnson_fit(["a", "c"]).a.corr(table.a, method="spearman") > 0.999


@pytest.mark.parametrize("time", TIMES)
def test_times_are_numbers(table, time):
    clean = table.assign(a=(table.a * 100).round().mask(table.index == 5))
    given = clean.assign(a=TIMES[time](pd.to_timedelta(clean.a, unit="D")))
    fit = given.linearize.ace("y")
    assert_same_numbers(fit, clean.linearize.ace("y"))
    first_knot = fit.linearize.curves().x.iloc[0]
    assert isinstance(first_knot, pd.Timedelta if time == "durations" else pd.Timestamp)
    if time in ("naive", "zoned", "durations"):
        assert first_knot == given.a.min()


def test_a_date_target_is_predicted_as_dates(table):
    df = table.assign(y=pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(table.y * 100, unit="D"))
    predicted = df.linearize.ace("y").linearize.predict(df)
    assert str(predicted.dt.tz) == "Asia/Tokyo"
    assert (predicted - df.y).abs().median() < pd.Timedelta(days=20)


def test_dates_can_be_periodic_and_must_keep_their_zone(rng):
    when = pd.Series(pd.date_range("2021-01-01", periods=2000, freq="197min", tz="Europe/London"))
    wave = np.sin((when.dt.hour + when.dt.minute / 60) * np.pi / 12)
    df = pd.DataFrame({"when": when, "y": wave + rng.normal(size=2000) / 9})
    fit = df.linearize.ace("y", kinds={"when": pdlinear.Periodic(pd.Timedelta(days=1))})
    assert correlation(fit.when, wave) > 0.998
    with pytest.raises(pdlinear.DataError, match="'when'.*tz_localize"):
        fit.linearize.predict(df.assign(when=when.dt.tz_localize(None)))
    with pytest.raises(pdlinear.OptionError, match="'when'.*duration"):
        df.linearize.ace("y", kinds={"when": pdlinear.Periodic(24)})


@every_method
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e300, 0), (1e-300, 0), (5, 1000), (1, 2000), (1, 1e9)])
def test_units_and_offsets_do_not_matter(table, method, scale, offset):
    offset *= method != "pairwise"  # a power transform keeps the column's own zero
    table = table.assign(y=table.y + 3)  # clear of zero, which bounds predictions
    plain = table.assign(**{label: (table[label] * 2**16).round() / 2**16 for label in "abcy"})
    moved = plain.assign(**{label: plain[label] * scale + offset for label in "abcy"})
    fit, expected = METHODS[method](moved), METHODS[method](plain)
    assert_same_numbers(fit, expected, TOLERANCE.get(method, 2e-4))
    if method == "ace":
        predicted = (fit.linearize.predict(moved) - offset) / scale
        np.testing.assert_allclose(predicted, expected.linearize.predict(plain), atol=1e-4)
        assert_same_numbers(moved.linearize.report(by="pair"), plain.linearize.report(by="pair"))


@pytest.mark.parametrize(
    "labels",
    [
        [3, 1, 4, 0, 2],
        pd.MultiIndex.from_product([["m"], list("abcgy")]),
        pd.Index([("m", 1), ("m", 2), "c", 4.5, ("y",)], tupleize_cols=False),
        pd.date_range("2020-01-01", periods=5),
        pd.date_range("2020-01-01", periods=5, tz="Europe/Paris"),
        [date(2020, 1, day) for day in range(1, 6)],
        ["a b", "it's", "$x$", "<b>", 'y"\n'],
    ],
    ids=["integers", "MultiIndex", "mixed", "timestamps", "zoned", "dates", "awkward text"],
)
def test_any_labels_work_and_survive_storage(table, fit, labels):
    df = table.set_axis(labels, axis=1).set_axis(pd.MultiIndex.from_arrays([table.g, [0] * len(table)]))
    labelled = df.linearize.ace(df.columns[-1])
    model = pdlinear.Model.from_json(labelled.linearize.model.to_json())
    assert_same_numbers(labelled, fit, 0)
    pd.testing.assert_frame_equal(model.transform(df), labelled)
    assert labelled.index.equals(df.index)
    assert model.report().index.tolist() == df.columns.tolist() == df.linearize.corr().index.tolist()
    assert model.predict(df).index.equals(df.index)
    assert df.linearize.report(by="pair").index[0] == tuple(df.columns[:2])
    assert df.linearize.yeojohnson_fit().columns.equals(df.columns)
    assert model.suggest(df).attrs["linearize"]["refit_r2"] > 0.85
    assert len(model.bootstrap(df, 2)) == len(model.curves())


def test_intervals_as_levels_survive_storage(table):
    df = table.assign(b=pd.cut(table.b, 5))
    fit = df.linearize.ace("y")
    pd.testing.assert_frame_equal(pdlinear.Model.from_json(fit.linearize.model.to_json()).transform(df), fit)
