"""The contracts with scikit-learn, Dask and pandas."""

import inspect
import itertools
import sys
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_same_numbers, crossed_table, panel
from scipy.stats import skew
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import PowerTransformer

import pdlinear
from pdlinear.sklearn import ACEClassifier, ACERegressor, ACETransformer, YeoJohnsonLinearizer

pytestmark = pytest.mark.filterwarnings("ignore::pdlinear.ExtrapolationWarning")


@pytest.fixture
def gappy(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (300, 3)), columns=list("pqr"))
    return X.mask(rng.random((300, 3)) < 0.1), 3 * X.q**2 + rng.normal(size=300) / 9


def test_model_selection_and_inspection_work_with_gaps(gappy):
    X, y = gappy
    search = GridSearchCV(ACERegressor(), {"kinds": [{"q": "linear"}, None]}, cv=3).fit(X, y)
    assert search.best_params_ == {"kinds": None}
    selector = SequentialFeatureSelector(ACERegressor(), n_features_to_select=1, cv=3).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["q"]
    assert permutation_importance(search.best_estimator_, X, y, random_state=0).importances_mean.argmax() == 1
    found = partial_dependence(search.best_estimator_, X, ["q"], custom_values={"q": [-0.8, 0, 0.8]})
    np.testing.assert_allclose(found["average"][0], [1.92, 0, 1.92], atol=0.15)
    assert np.isfinite(np.asarray(ACETransformer().fit_transform(X, y))).all()


def test_the_classifier_gives_the_models_chances(table):
    X, y = table[["a", "b", "y"]], table.g
    expected = pdlinear.fit_ace(table, "g", list(X)).predict_proba(table)
    np.testing.assert_allclose(ACEClassifier().fit(X, y).predict_proba(X), expected)


def test_the_linearizer_scales_every_feature(table):
    X = table[["a", "y"]].assign(constant=1e6, user_id=np.arange(400) + 10**6)
    np.testing.assert_allclose(np.asarray(YeoJohnsonLinearizer().fit_transform(X)).mean(axis=0), 0, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_the_linearizer_transforms_a_target_and_inverts_without_a_warning(table):
    ours, theirs = (np.ravel(each.fit_transform(table[["y"]])) for each in (YeoJohnsonLinearizer(), PowerTransformer()))
    assert abs(skew(ours)) < abs(skew(theirs)) + 0.1
    X = np.log(table[["a"]])
    assert (
        TransformedTargetRegressor(LinearRegression(), transformer=YeoJohnsonLinearizer())
        .fit(X, table.y)
        .score(X, table.y)
        > 0.3
    )
    linearizer = YeoJohnsonLinearizer().fit(table[["a", "y"]])
    np.testing.assert_allclose(
        linearizer.inverse_transform(np.asarray(linearizer.transform(table[["a", "y"]]))), table[["a", "y"]]
    )


def test_polars_frames_keep_their_names_dtypes_and_times(table):
    X = table[["a", "g"]].assign(b=(pd.Timestamp("2020") + pd.to_timedelta(table.b * 99, unit="D")).dt.floor("s"))
    frame = pl.from_pandas(X)
    regressor = ACERegressor().fit(frame, table.y)
    assert regressor.feature_names_in_.tolist() == list(X)
    in_milliseconds = frame.with_columns(pl.col("b").cast(pl.Datetime("ms")))
    np.testing.assert_allclose(regressor.predict(in_milliseconds), ACERegressor().fit(X, table.y).predict(X))


def test_a_scalar_sample_weight_is_that_weight_for_each_row(gappy):
    X, y = gappy
    np.testing.assert_allclose(*(ACERegressor().fit(X, y, weight).predict(X) for weight in (2, np.full(300, 2))))


def test_true_and_false_with_gaps_mean_the_same_on_dask(table):
    df = table.assign(g=(table.g == "south").astype(object).mask(table.index % 9 == 0))
    model, lazy = pdlinear.fit_ace(df, "y"), dd.from_pandas(df, 3)
    np.testing.assert_allclose(model.predict(lazy).compute(), model.predict(df))
    np.testing.assert_allclose(pdlinear.fit_ace(lazy, "y").predict(df), model.predict(df), atol=1e-6)


@pytest.mark.parametrize(
    ("make", "options"), [(panel, {"groups": "unit"}), (lambda rng: crossed_table(), {"interactions": "auto"})]
)
def test_groups_and_pair_terms_are_the_same_on_dask(rng, make, options):
    df = make(rng)
    eager, lazy = (pdlinear.fit_ace(each, "y", **options) for each in (df, dd.from_pandas(df, 3)))
    assert_same_numbers(lazy.transform(dd.from_pandas(df, 2)).compute(), eager.transform(df), 1e-5)
    assert lazy.summary["r2_predict"] == pytest.approx(eager.summary["r2_predict"], abs=1e-5)


def test_warnings_and_the_pair_report_on_dask(table, fit):
    model = fit.linearize.model
    assert_same_numbers(model.report("pair", data=dd.from_pandas(table, 3)), model.report("pair", data=table))
    with pytest.warns(pdlinear.DataWarning, match="'east'"):
        model.report("pair", data=dd.from_pandas(table.assign(g=table.g.replace("west", "east")), 3))
    with pytest.warns(pdlinear.DataWarning, match="'North'"):
        pdlinear.fit_ace(dd.from_pandas(table.assign(g=table.g.mask(table.index < 9, "North")), 3), "y")


def test_a_dask_frame_that_changes_between_passes_is_refused(table):
    seeds = itertools.count()
    lazy = dd.from_delayed([dask.delayed(lambda: table.sample(300, random_state=next(seeds)))()], meta=table.head(0))
    with pytest.raises(pdlinear.DataError, match="persist"):
        pdlinear.fit_ace(lazy, "y")


class Survey(pd.DataFrame):
    _metadata = ["wave"]
    _constructor = property(lambda self: Survey)


def test_a_subclass_and_its_metadata_are_kept(table):
    survey = Survey(table)
    survey.wave = 3
    for result in survey.linearize.ace("y"), survey.linearize.yeojohnson_fit():
        assert (type(result), result.wave) == (Survey, 3)


@pytest.mark.parametrize("labels", [list("abcgy"), ["a", 1, 2.5, "g", "y"]])
def test_every_result_table_can_be_written_to_parquet(table, labels, tmp_path):
    df = table.assign(b=pd.Timestamp("2020") + pd.to_timedelta(table.b, unit="D")).set_axis(labels, axis=1)
    model = pdlinear.fit_ace(df, "y")
    results = [df.linearize.report(), df.linearize.report("pair"), model.report(), model.curves(), model.effects(df)]
    results += [model.interactions(df), model.bootstrap(df, 3), model.cross_validate(df), model.predict_interval(df)]
    results += [df.linearize.yeojohnson_fit().linearize.report(), pdlinear.fit_ace(table, "y").suggest(table)]
    for result in results:
        result.to_parquet(tmp_path / "result.parquet")
        assert pd.read_parquet(tmp_path / "result.parquet").shape == result.shape


@pytest.mark.parametrize("seeded", [int, np.random.default_rng, np.random.RandomState])
def test_each_sort_of_random_state_repeats(table, fit, seeded):
    first, again, other = (fit.linearize.bootstrap(table, 3, random_state=seeded(seed)).lower for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_progress_survives_without_stderr(table, fit, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr("pdlinear.progress._QUIET_SECONDS", 0)
    assert fit.linearize.bootstrap(table, 3).lower.notna().all()


def test_the_source_avoids_what_is_not_portable_or_thread_safe():
    source = "".join(path.read_text("utf-8") for path in Path(pdlinear.__file__).parent.rglob("*.py"))
    assert "catch_warnings" not in source
    assert "longdouble" not in source
    assert source.count(pdlinear.__version__) == 1


@pytest.mark.parametrize("owner", [pdlinear, pdlinear.Model, pdlinear.Accessor])
def test_no_public_parameter_is_typed_any(owner):
    for name, function in inspect.getmembers(owner, inspect.isfunction):
        types = [each.annotation for each in inspect.signature(function).parameters.values()]
        assert name.startswith("_") or Any not in types, name
