import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import pdlinear
from pdlinear.sklearn import ACEClassifier, ACERegressor, ACETransformer, YeoJohnsonLinearizer


@parametrize_with_checks([ACEClassifier(), ACERegressor(), ACETransformer(), YeoJohnsonLinearizer()])
@pytest.mark.filterwarnings("ignore::pdlinear.LinearizeWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_estimators_give_what_the_accessor_gives(table, rng):
    X, weights = table.drop(columns="y").set_axis(table.index[::-1]), rng.integers(1, 4, 400)
    fit = table.linearize.ace("y", kinds={"a": "monotone", "y": "linear"}, frequencies=weights)
    options = {"kinds": {"a": "monotone"}, "target_kind": "linear"}
    transformer = ACETransformer(**options).set_output(transform="pandas").fit(X, table.y, weights)
    pd.testing.assert_frame_equal(transformer.transform(X), fit.drop(columns="y").set_axis(X.index))
    np.testing.assert_array_equal(
        ACERegressor(**options).fit(X, table.y, weights).predict(X), fit.linearize.predict(table)
    )
    assert transformer.model_ == fit.linearize.model


def test_linearizer_keeps_mixed_frames_and_inverts(table):
    linearizer = YeoJohnsonLinearizer().set_output(transform="pandas").fit(table)
    pd.testing.assert_frame_equal(linearizer.transform(table), table.linearize.yeojohnson_fit())
    pd.testing.assert_frame_equal(linearizer.inverse_transform(linearizer.transform(table)), table)
    assert linearizer.get_feature_names_out().tolist() == list("abcgy")
    assert linearizer.lambdas_[0] == pdlinear.fit_yeojohnson(table).summary["lambdas"]["a"]


def test_a_single_feature_is_made_symmetric_and_standardised(table):
    output = YeoJohnsonLinearizer().fit_transform(table[["a"]])[:, 0]
    np.testing.assert_allclose(output, zscore(np.log(table.a), ddof=1), atol=0.1)


def test_a_feature_may_be_called_y(table):
    X = table.drop(columns="y").rename(columns={"a": "y"})
    assert ACERegressor().fit(X, table.y).score(X, table.y) > 0.8


@pytest.mark.filterwarnings("ignore::pdlinear.ExtrapolationWarning")
def test_pipeline_column_transformer_and_grid_search(table):
    steps = ColumnTransformer([("ace", ACETransformer(), ["b", "g"]), ("power", YeoJohnsonLinearizer(), ["a", "c"])])
    search = GridSearchCV(
        make_pipeline(steps, LinearRegression()),
        {"columntransformer__ace__span": [None, 1.0]},
        cv=3,
        error_score="raise",
    )
    assert search.fit(table.drop(columns="y"), np.log(table.y)).best_score_ > 0.85
    assert search.best_estimator_[:-1].get_feature_names_out().tolist() == ["ace__b", "ace__g", "power__a", "power__c"]


@pytest.mark.parametrize("seed", range(6))
def test_weights_are_repeats_even_where_the_fit_runs_through_every_row(seed):
    rng = np.random.default_rng(seed)
    X, y, counts = rng.random((15, 30)), rng.integers(3, size=15), rng.integers(5, size=15)
    repeated = ACERegressor().fit(X.repeat(counts, axis=0), y.repeat(counts))
    weighted = ACERegressor().fit(X, y, sample_weight=counts)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-7)
