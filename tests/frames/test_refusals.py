"""What cannot be used gets an error that names the column, the cause and the cure."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS

import pdlinear
from pdlinear import DataError, InputTypeError, OptionError

CALLS = METHODS | {
    "pairs": lambda df: df.linearize.report(by="pair"),
    "corr": lambda df: df.linearize.corr(),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))


every_spoiling = pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: a.astype(str).mask(a.index == 4, "?"), r"'a'.*'\?'.*to_numeric"),
        (lambda a: a.astype(object).mask(a.index == 4, "n.a."), r"'a'.*'n\.a\.'.*to_numeric"),
        (lambda a: a.round(2).astype(str).str.replace(".", ","), r"'a'.*'\d,\d+'.*decimal="),
        (lambda a: (a * 1000).map("${:,.2f}".format), r"'a'.*'\$.*thousands="),
        (lambda a: a.map("{:.1f} kg".format), r"'a'.*kg"),
        (lambda a: a.astype(str), r"'a' holds numbers as text.*to_numeric"),
        (lambda a: a.mask(a.index == 4, -np.inf), r"'a' holds infinity.*replace"),
    ],
)


@every_call
@every_spoiling
def test_spoilt_numbers(table, call, spoil, message):
    with pytest.raises(DataError, match=message):
        call(table.assign(a=spoil(table.a)))


@every_spoiling
def test_the_plain_report_notes_a_spoilt_column_and_judges_the_rest(table, spoil, message):
    report = table.assign(a=spoil(table.a)).linearize.report()
    assert re.search(message.split(".*")[-1].replace("'a' ", ""), report.note["a"])
    assert report.verdict["b"] == table.drop(columns="a").linearize.report().verdict["b"]


def test_dates_that_can_be_read_two_ways(table):
    days = [f"{1 + i % 12:02}/{1 + i // 12 % 12:02}/{2000 + i % 7}" for i in range(400)]
    with pytest.raises(DataError, match="'a'.*to_datetime"):
        table.assign(a=days).linearize.ace("y")


@pytest.mark.parametrize(("cell", "message"), [("?", r"'a'.*'\?'"), (np.inf, "'a' holds infinity")])
def test_spoilt_numbers_in_new_rows(table, fit, cell, message):
    for use in fit.linearize.transform, fit.linearize.predict:
        with pytest.raises(DataError, match=message):
            use(table.assign(a=[cell, *table.a[1:]]))


@pytest.mark.parametrize("typed", ["North", "north.", "ｎｏｒｔｈ"])
def test_a_level_typed_two_ways(table, typed):
    df = table.assign(g=table.g.mask(table.index == 0, typed))
    with pytest.warns(pdlinear.DataWarning, match=f"'g'.*'{typed}'.*str.lower"):
        assert df.linearize.ace("y").g.nunique() == 4
    assert df.astype({"g": "category"}).linearize.ace("y").g.nunique() == 4


def test_numeric_text_may_be_declared_categorical(table):
    df = table.assign(g=table.g.map({"north": "1", "south": "2", "west": "3+"}))
    assert df.linearize.ace("y", kinds={"g": "categorical"}).g.nunique() == 3


@every_call
@pytest.mark.parametrize("text", [lambda df: df.to_csv(sep=";"), lambda df: "Survey,,,,,\n" + df.to_csv()])
def test_a_misread_csv_shows_what_was_found(table, call, text):
    with pytest.raises(ValueError, match=r"has these columns: .*\((object|str)\).*sep= and skiprows="):
        call(pd.read_csv(io.StringIO(text(table))))


@pytest.mark.parametrize(
    ("cells", "reason"), [(1.0, "constant"), (np.nan, "empty"), ([f"p{i}" for i in range(400)], "identifier-like")]
)
def test_an_unusable_column_asked_for_by_name(table, cells, reason):
    accessor = table.assign(z=cells).linearize
    for call in (
        lambda: accessor.ace("z"),
        lambda: accessor.ace("y", ["a", "z"]),
        lambda: accessor.yeojohnson_fit(["a", "z"]),
    ):
        with pytest.raises(DataError, match=f"'z' cannot be used: it is {reason}"):
            call()


@every_call
@pytest.mark.parametrize("rows", [0, 9])
def test_too_few_rows(table, call, rows):
    with pytest.raises(DataError, match="At least 10 usable rows"):
        call(table.head(rows))


@every_call
def test_too_few_rows_among_empty_ones(table, call):
    with pytest.raises(DataError, match="At least 10 usable rows"):
        call(table.head(9).drop(columns="g").reindex(range(50)))


def test_more_predictors_than_rows(rng):
    with pytest.raises(DataError, match="20 predictors need more rows"):
        pd.DataFrame(rng.normal(size=(15, 21))).linearize.ace(0)


@every_call
def test_repeated_labels(table, call):
    with pytest.raises(DataError, match="repeated: 'a'"):
        call(table.rename(columns={"b": "a"}))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda df: df.ace("Y"), OptionError, "Did you mean 'y'"),
        (lambda df: df.ace(["y"]), InputTypeError, "must be a column label"),
        (lambda df: df.ace("y", ["a", "y"]), OptionError, "cannot also be a predictor"),
        (lambda df: df.ace("y", kinds={"a": "monotonic"}), OptionError, "Did you mean 'monotone'"),
        (lambda df: df.ace("y", kinds={"aa": "linear"}), OptionError, "Did you mean 'a'"),
        (lambda df: df.ace("y", kinds="linear"), InputTypeError, "must map labels"),
        (lambda df: df.ace("y", smoother="loess"), OptionError, "'lowess', 'poly'"),
        (lambda df: df.ace("y", smother="poly"), InputTypeError, "Did you mean 'smoother'"),
        (lambda df: df.ace("y", span=30), OptionError, r"\(0, 1\], not 30"),
        (lambda df: df.ace("y", degree=2), OptionError, "'poly' takes degree"),
        (lambda df: df.ace("y", weights="c"), DataError, "zero or positive, but 'c'"),
        (lambda df: df.ace("y", weights=[1, 2]), OptionError, "each of 400 rows"),
        (lambda df: df.ace("y", weights=np.zeros(400)), DataError, "weights are all zero"),
        (lambda df: df.yeojohnson_fit(method="pairs"), OptionError, "Did you mean 'pairwise'"),
        (lambda df: df.yeojohnson_fit(lambda_range=(2, 3)), OptionError, "includes 1"),
        (lambda df: df.yeojohnson_fit(["a", "g"]), DataError, "'g'.*categorical"),
        (lambda df: df.report(by="pairs"), OptionError, "Did you mean 'pair'"),
        (lambda df: pdlinear.Periodic(0), OptionError, "positive"),
        (lambda df: pdlinear.fit_ace(np.eye(20), 0), InputTypeError, "pandas DataFrame"),
    ],
)
def test_mistakes_in_the_call(table, call, error, message):
    with pytest.raises(error, match=message):
        call(table.linearize)


def test_size_limits(rng):
    with pytest.raises(DataError, match="limit of 1,000"):
        pd.DataFrame(np.zeros((10, 1001))).linearize.yeojohnson_fit()
    wide = pd.DataFrame(rng.normal(size=(150, 102)))
    with pytest.raises(pdlinear.LinearizeError, match="100"):
        pdlinear.fit_ace(wide, 0).interactions(wide)


def test_errors_are_the_builtin_kinds():
    assert all(issubclass(each, ValueError) for each in (DataError, OptionError, pdlinear.ModelError))
    assert issubclass(InputTypeError, TypeError)
    assert issubclass(pdlinear.LinearizeWarning, UserWarning)
