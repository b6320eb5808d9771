"""Weights, panels and time series."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_numbers, panel, r_squared, summary
from scipy.signal import lfilter
from sklearn.model_selection import TimeSeriesSplit

import pdlinear

WEIGHED = {
    "ace": lambda df, **options: df.linearize.ace("y", **options).linearize.report()[["importance", "df"]],
    "power": lambda df, **options: df.linearize.yeojohnson_fit(**options).linearize.report()[["lambda"]],
    "corr": lambda df, **options: df.linearize.corr(**options),
    "report": lambda df, **options: df.linearize.report(**options)[["largest_gain"]],
}


@pytest.mark.parametrize("call", WEIGHED.values(), ids=list(WEIGHED))
def test_the_scale_of_weights_never_matters_and_frequencies_are_repeats(table, rng, call):
    counts = rng.integers(1, 4, 400)
    assert_same_numbers(call(table, weights=counts * 10_000), call(table, weights=counts / 7))
    assert_same_numbers(call(table, frequencies=counts), call(table.loc[table.index.repeat(counts)]), 1e-4)


@pytest.mark.parametrize("groups", [None, "unit"])
def test_one_random_number_per_group_gets_no_curve(rng, groups):
    fits = [panel(rng).linearize.ace("y", ["trait", "x"], groups=groups) for _ in range(8)]
    assert np.mean([fit.linearize.report().df["trait"] for fit in fits]) < 2


def test_a_trend_with_autocorrelated_errors_is_nearly_straight(rng):
    time = np.arange(1000)
    frames = [
        pd.DataFrame({"t": time, "y": time / 50 + lfilter([1], [1, -0.8], rng.normal(size=1000))}) for _ in range(9)
    ]
    assert np.median([pdlinear.fit_ace(df, "y").report().df["t"] for df in frames]) < 2.5


def test_a_group_label_is_remembered_and_is_no_predictor(rng):
    df = panel(rng)
    model = pdlinear.fit_ace(df, "y", groups="unit")
    assert set(model.curves().column) == {"trait", "x", "y"}
    pd.testing.assert_frame_equal(model.cross_validate(df), model.cross_validate(df, groups=df.unit.to_numpy()))


def test_r2_predict_is_for_new_groups(rng):
    df = panel(rng).assign(twin=lambda df: pd.Categorical(df.unit))
    assert summary(df.drop(columns="unit").linearize.ace("y"))["r2_predict"] > 0.8
    assert summary(df.linearize.ace("y", groups="unit"))["r2_predict"] < 0.6


def test_bootstrap_resamples_whole_groups(rng):
    df = panel(rng).assign(y=lambda df: df.y + df.trait)
    models = [pdlinear.fit_ace(df, "y", ["trait", "x"], groups=groups) for groups in (None, "unit")]
    rows, groups = (np.ptp(summary(model.bootstrap(df, 40, random_state=0))["r2_interval"]) for model in models)
    assert groups > 2 * rows


@pytest.mark.filterwarnings("ignore::pdlinear.ExtrapolationWarning")
def test_a_late_dip_does_not_set_the_forecast_and_intervals_widen(rng):
    time = np.arange(1400)
    df = pd.DataFrame({"t": time, "y": 50 + time / 20 + 2 * rng.normal(size=1400)})
    model = pdlinear.fit_ace(df.head(1000).assign(y=lambda df: df.y - 8 * (df.t > 985)), "y")
    future = df.tail(400)
    assert r_squared(future.y, model.predict(future)) > 0.5
    assert model.predict_interval(future).eval("upper - lower").iloc[[0, 200, 399]].diff().dropna().gt(0).all()


def test_cv_takes_a_splitter_or_its_pairs(table, fit):
    splitter = TimeSeriesSplit(3)
    by_splitter, by_pairs = (fit.linearize.cross_validate(table, cv) for cv in (splitter, list(splitter.split(table))))
    pd.testing.assert_frame_equal(by_splitter, by_pairs)
    assert summary(by_pairs)["n_obs"] == 300


def test_too_few_rows_for_the_folds(table, fit):
    with pytest.raises(pdlinear.LinearizeError, match="fold"):
        fit.linearize.cross_validate(table.head(6))


def test_bands_from_a_sample_of_the_rows_surround_the_model(table, fit):
    bands = fit.linearize.bootstrap(table.head(150), 20, random_state=0)
    np.testing.assert_allclose(bands.value, fit.linearize.curves().value)
    assert bands.value.between(bands.lower, bands.upper).mean() > 0.95
