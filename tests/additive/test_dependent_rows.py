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


def autocorrelated(rng, rows):
    return lfilter([0.6], [1, -0.8], rng.normal(size=rows))


@pytest.mark.parametrize("rows", [100, 200, 1000])
def test_a_trend_with_autocorrelated_errors_is_nearly_straight(rng, rows):
    time = np.linspace(0, 5, rows)
    frames = [pd.DataFrame({"time": time, "y": time + autocorrelated(rng, rows)}) for _ in range(30)]
    assert np.mean([pdlinear.fit_ace(df, "y").report().df["time"] < 2.5 for df in frames]) > 0.85


def test_a_step_is_not_taken_for_autocorrelated_noise(rng):
    time = np.arange(200)
    truth, frames = 3.0 * (time > 80), [pd.DataFrame({"time": time}) for _ in range(10)]
    found = [pdlinear.fit_ace(df.assign(y=truth + rng.normal(size=200)), "y").predict(df) for df in frames]
    assert np.mean(np.square(np.subtract(found, truth))) < 0.14


SERIES = {
    "autocorrelated": (lambda rng: np.arange(300) / 40 + autocorrelated(rng, 300), 0.84),
    "random walk": (lambda rng: np.cumsum(rng.normal(0.3, size=300)), 0.7),
}


@pytest.mark.parametrize(("make", "least"), SERIES.values(), ids=list(SERIES))
def test_forecast_intervals_cover_most_of_what_comes(rng, make, least):
    frames, covered = [pd.DataFrame({"time": range(300), "y": make(rng)}) for _ in range(40)], []
    for df in frames:
        limits = pdlinear.fit_ace(df[:200], "y").predict_interval(df[200:], 0.9)
        covered.append(df.y[200:].between(limits.lower, limits.upper).mean())
    assert least < np.mean(covered) < 0.97


def test_the_numbered_units_of_a_panel_get_effects_of_their_own(rng):
    firm, x = np.arange(1, 251).repeat(5), rng.normal(size=1250)
    df = pd.DataFrame({"firm": firm, "x": x, "y": x + rng.normal(size=251)[firm] + rng.normal(size=1250) / 2})
    is_new = df.index % 5 == 0
    model = pdlinear.Model.from_json(pdlinear.fit_ace(df[~is_new], "y").to_json())
    assert r_squared(df.y[is_new], model.predict(df[is_new])) > 0.8


def test_units_of_uneven_size_are_numbered_though_a_number_is_missing(rng):
    school = np.delete(np.arange(1, 151), 1).repeat(rng.integers(3, 20, 149))
    df = pd.DataFrame({"school": school, "y": rng.normal(size=151)[school] + rng.normal(size=len(school)) / 2})
    assert summary(df.linearize.ace("y"))["r2_predict"] > 0.65


MEASURED_ONCE = {
    "to one decimal": lambda rng: rng.normal(size=80).round(1),
    "to two decimals": lambda rng: rng.normal(size=80).round(2),
    "uniform, to one decimal": lambda rng: rng.uniform(0, 3, 80).round(1),
    "a count": lambda rng: 1 + rng.poisson(3, 80),
    "a sparse whole number": lambda rng: rng.integers(2, 350, size=80),
    "a dense whole number": lambda rng: rng.integers(20, 60, size=80),
}


@pytest.mark.parametrize("draw", MEASURED_ONCE.values(), ids=list(MEASURED_ONCE))
def test_a_rounded_random_number_for_each_unit_gets_no_curve(rng, draw):
    unit = np.arange(80).repeat(12)
    frames = [
        pd.DataFrame({"trait": draw(rng)[unit], "y": rng.normal(size=80)[unit] + rng.normal(size=960) / 2})
        for _ in range(8)
    ]
    assert np.mean([pdlinear.fit_ace(df, "y").report().df["trait"] for df in frames]) < 2.5


CODES = {
    "balanced years": lambda rng: np.arange(1990, 2020).repeat(100),
    "schools of uneven size": lambda rng: np.arange(1, 61).repeat(rng.integers(10, 90, 60)),
    "five uneven regions": lambda rng: rng.choice([0, 2, 4, 6, 8], 3000, p=[0.4, 0.3, 0.1, 0.1, 0.1]),
}


@pytest.mark.parametrize("draw", CODES.values(), ids=list(CODES))
def test_codes_get_effects_of_their_own(rng, draw):
    code = draw(rng)
    effect = np.resize([0.3, -0.3], 100)[np.unique(code, return_inverse=True)[1]]
    df = pd.DataFrame({"code": code, "y": effect + rng.normal(size=len(code))})
    assert r_squared(effect, pdlinear.fit_ace(df, "y").predict(df)) > 0.7


@pytest.mark.parametrize("units", [150, 1_200])
def test_recurring_ids_fit_alike_as_numbers_and_as_text(rng, units):
    unit = rng.permutation(np.arange(units).repeat(4))
    df = pd.DataFrame({"firm_id": 37 * unit**2, "y": rng.normal(size=units)[unit] + rng.normal(size=len(unit)) / 2})
    as_text = df.assign(firm_id=df.firm_id.map("F{:09}".format))
    assert_same_numbers(df.linearize.ace("y"), as_text.linearize.ace("y"))
    assert pdlinear.fit_ace(df, "y", kinds={"firm_id": "smooth"}).report().kind["firm_id"] == "smooth"


def test_a_slope_within_units_is_found_though_the_units_hide_it(rng):
    unit, year = np.arange(500).repeat(4), rng.integers(8, size=2000)
    df = pd.DataFrame({"id": unit, "age": rng.integers(20, 60, 500)[unit] + year, "year": year})
    assert r_squared(df.year, pdlinear.fit_ace(df, "year").predict(df)) > 0.95


def test_a_precise_fit_to_hundreds_of_small_units_predicts_precisely(rng):
    unit = np.arange(700).repeat(rng.integers(1, 5, 700))
    x, noise = rng.normal(size=(2, len(unit)))
    df = pd.DataFrame({"unit": pd.Categorical(unit), "x": x, "y": np.sin(x) + rng.normal(size=700)[unit] + noise / 100})
    assert (pdlinear.fit_ace(df, "y").predict(df) - df.y).std() < 0.05


@pytest.mark.parametrize(("units", "noise"), [(60, 0.05), (600, 0.2), (600, 0.02), (1900, 0.05)])
def test_units_seen_once_or_twice_keep_their_effects_and_an_honest_r2(rng, units, noise):
    sizes = np.resize([1, 2], units) + np.arange(units) // 1800 * 30
    effects, unit = rng.normal(size=units), np.arange(units).repeat(sizes)
    df = pd.DataFrame({"unit": pd.Categorical(unit), "y": effects[unit] + noise * rng.normal(size=len(unit))})
    model = pdlinear.fit_ace(df, "y")
    assert r_squared(effects[unit], model.predict(df)) > 0.9
    # Held out, a unit with one row is unknown.
    unknown = np.square(effects[sizes == 1]).sum() / len(df) / df.y.var()
    assert model.summary["r2_predict"] == pytest.approx(1 - unknown - noise**2, abs=0.06)


def test_a_group_label_is_remembered_and_is_no_predictor(rng):
    df = panel(rng)
    model = pdlinear.fit_ace(df, "y", groups="unit")
    assert set(model.curves().column) == {"trait", "x", "y"}
    pd.testing.assert_frame_equal(model.cross_validate(df), model.cross_validate(df, groups=df.unit.to_numpy()))


def test_r2_predict_is_for_new_groups(rng):
    df = panel(rng).assign(twin=lambda df: pd.Categorical(df.unit))
    assert summary(df.drop(columns="unit").linearize.ace("y"))["r2_predict"] > 0.8
    assert summary(df.linearize.ace("y", groups="unit"))["r2_predict"] < 0.6


def test_curves_do_not_chase_groups_whose_rows_are_nearly_alike(rng):
    unit, found = np.arange(30).repeat(5), []
    for _ in range(10):
        df = pd.DataFrame(rng.normal(size=(30, 4))[unit] + rng.normal(size=(150, 4)) / 50, columns=list("abcy"))
        found.append(pdlinear.fit_ace(df, "y", groups=unit).report().df[list("abc")].sum())
    assert max(found) < 9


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
