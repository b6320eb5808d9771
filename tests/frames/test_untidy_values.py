"""Gaps, ties, rare levels, duplicates, wild rows and weights."""

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS, assert_same_numbers, correlation, summary

import pdlinear

every_method = pytest.mark.parametrize("method", METHODS)


@every_method
def test_a_gap_stays_a_gap_and_spoils_no_other_cell(table, method):
    df = table.assign(a=table.a.mask(table.index % 10 == 0), y=table.y.mask(table.index % 25 == 1)).reindex(range(403))
    fit = METHODS[method](df)
    pd.testing.assert_frame_equal(fit.isna(), df.isna())
    assert fit.linearize.report().n_missing[["a", "b", "y"]].tolist() == [43, 3, 19]
    assert_same_numbers(fit.iloc[:400], METHODS[method](df.iloc[:400]), 1e-9)


def test_ace_uses_and_predicts_rows_with_gaps(table):
    df = table.assign(a=table.a.mask(table.index % 10 == 0))
    fit = df.linearize.ace("y")
    assert summary(fit)["n_obs"] == 400
    assert fit.linearize.predict(df).notna().all()
    assert fit.linearize.transform(df, fill=True).a[df.a.isna()].nunique() == 1


def test_a_mostly_empty_column_costs_nothing(table, fit):
    gappy = table.assign(c=table.c.mask(table.index >= 20)).linearize.ace("y")
    assert summary(gappy)["r2_predict"] == pytest.approx(summary(fit)["r2_predict"], abs=0.01)


def test_a_gap_that_means_something_gets_its_own_value(rng):
    x, gap = rng.normal(size=1000), rng.random(1000) < 0.2
    df = pd.DataFrame({"x": np.where(gap, np.nan, x), "y": np.where(gap, 2, x) + rng.normal(size=1000) / 3})
    assert pdlinear.fit_ace(df, "y").predict(df)[gap].mean() == pytest.approx(2, abs=0.07)


def test_thousands_of_levels_are_pooled_and_keep_the_common_ones(rng):
    level = np.where(rng.random(12000) < 0.3, rng.integers(5, size=12000), rng.integers(5, 2600, 12000))
    df = pd.DataFrame({"g": pd.Categorical(level), "y": 3.0 * (level == 2) + rng.normal(size=12000)})
    assert pdlinear.fit_ace(df, "y").predict(df)[level == 2].mean() == pytest.approx(3, abs=0.15)


@every_method
def test_unusable_columns_pass_through_with_their_reason(table, method):
    extras = {
        "one": 1.0,
        "none": np.nan,
        "name": [f"p{i}" for i in range(400)],
        "user_id": range(400),
        "bag": [[1]] * 400,
    }
    df = table.assign(**extras)
    fit = METHODS[method](df)
    pd.testing.assert_frame_equal(fit[list(extras)], df[list(extras)])
    assert_same_numbers(fit[table.columns], METHODS[method](table), 0)
    notes = fit.linearize.report().note[list(extras)].str.removeprefix("passed through: ")
    assert notes.tolist() == ["constant", "empty", "identifier-like", "identifier-like", "holds lists or dicts"]


def test_a_run_of_years_is_no_identifier(rng):
    df = pd.DataFrame({"year": range(1950, 2020), "y": np.arange(70) ** 2 + rng.normal(size=70)})
    assert summary(df.linearize.ace("y"))["r2"] > 0.99


def test_many_rare_levels_score_near_zero_on_noise(rng):
    for _ in range(3):
        df = pd.DataFrame({"g": rng.integers(300, size=900), "y": rng.normal(size=900)}).astype({"g": "category"})
        assert summary(df.linearize.ace("y"))["r2_adj"] < 0.05


def test_many_rare_levels_still_show_a_real_effect(rng):
    level, effects = rng.integers(300, size=1200), rng.normal(size=300)
    df = pd.DataFrame({"g": pd.Categorical(level), "y": effects[level] + rng.normal(size=1200) / 2})
    assert summary(df.linearize.ace("y"))["r2_adj"] == pytest.approx(0.72, abs=0.08)


def test_an_unseen_level_gets_zero_and_a_warning(table, fit):
    with pytest.warns(pdlinear.DataWarning, match="'g'.*'east'"):
        assert fit.linearize.transform(table.head(1).assign(g="east")).g.tolist() == [0]


def test_a_large_tie_is_fitted_at_its_own_mean(rng):
    x = rng.exponential(size=2000) * (rng.random(2000) < 0.2)
    df = pd.DataFrame({"x": x, "y": np.where(x == 0, 3, x) + rng.normal(size=2000) / 4})
    fit = df.linearize.ace("y", kinds={"y": "linear"})
    assert fit.x[x == 0].iloc[0] == pytest.approx(fit.y[x == 0].mean(), abs=0.002)
    assert correlation(fit.x[x > 0], x[x > 0]) > 0.995


@pytest.mark.parametrize("options", [{}, {"span": 0.5}, {"smoother": "poly"}])
def test_three_values_are_three_means(rng, options):
    x = rng.choice([0, 1, 10], 300)
    df = pd.DataFrame({"x": x, "y": (x == 1) + rng.normal(size=300)})
    fit = df.linearize.ace("y", kinds={"y": "linear"}, **options)
    np.testing.assert_allclose(fit.x, fit.y.groupby(x).transform("mean"), atol=0.04)


@pytest.mark.parametrize("noise", [0, 1e-6, 1e-3, 0.02])
@pytest.mark.parametrize("label", ["a", "b"])
def test_duplicates_share_their_effect_and_are_named(table, fit, rng, label, noise):
    twin = table.assign(twin=table[label] + noise * table[label].std() * rng.normal(size=400)).linearize.ace("y")
    report = twin.linearize.report()
    assert summary(twin)["converged"]
    assert noise or report.importance["twin"] == pytest.approx(report.importance[label], rel=1e-5)
    assert correlation(twin[label] + twin.twin, fit[label]) > 0.99
    assert "'twin'" in report.note[label]
    assert f"'{label}'" in report.note["twin"]
    assert report.note["c"] == ""


def test_a_real_difference_between_close_columns_is_kept(rng):
    a, gap = rng.normal(size=(2, 2000))
    df = pd.DataFrame({"a": a, "b": a + gap / 20, "y": gap + rng.normal(size=2000) / 3})
    assert summary(df.linearize.ace("y"))["r2"] > 0.85


@pytest.mark.parametrize("method", ["ace", "avas", "pairwise", "structural"])
@pytest.mark.parametrize("wild", [-999, 80, 1e9])
def test_wild_rows_do_not_decide_the_curves_and_are_counted(table, method, wild):
    df = table.copy()
    df.loc[[1, 2], "a"] = df.loc[[2, 3, 4], "y"] = wild
    fit, clean = METHODS[method](df), METHODS[method](table)
    assert fit.iloc[5:].corrwith(clean, numeric_only=True)[["a", "b", "y"]].min() > (0.97 if wild < 0 else 0.99)
    assert fit.linearize.report().n_wild[["a", "b", "y"]].tolist() == [2, 0, 3]
    assert np.isfinite(fit.select_dtypes("number")).all(axis=None)


def test_a_cluster_of_ten_wild_values_is_found_and_does_not_widen_the_range(table):
    df = table.assign(c=table.c.mask(table.index < 10, 9999))
    model = pdlinear.fit_ace(df, "y")
    assert model.summary["n_wild_rows"] == 10
    assert model.predict(df, extrapolate="nan").isna().sum() == 10
    with pytest.warns(pdlinear.ExtrapolationWarning, match="'c' has 10 value"):
        model.predict(df)


def test_a_long_tail_is_seldom_called_wild(rng):
    report = pd.DataFrame(np.exp(rng.normal(size=(1000, 60)))).linearize.report()
    assert report.n_wild.sum() <= 3


@pytest.mark.parametrize("method", ["ace", "avas"])
def test_frequencies_are_repeated_rows(table, rng, method):
    weights = rng.integers(4, size=400)
    repeated = METHODS[method](table.loc[table.index.repeat(weights)])
    for fit in METHODS[method](table, frequencies=weights), METHODS[method](table.assign(w=weights), frequencies="w"):
        assert_same_numbers(fit.loc[repeated.index, table.columns], repeated, 1e-5)
        assert summary(fit)["r2_adj"] == pytest.approx(summary(repeated)["r2_adj"])
        np.testing.assert_allclose(fit.linearize.predict(table), repeated.linearize.predict(table), atol=1e-4)


def test_weights_are_relative_and_follow_their_index(table, rng):
    weights = pd.Series(rng.uniform(0.1, 1, 400))
    expected = table.linearize.ace("y", weights=weights.to_numpy())
    assert_same_numbers(table.linearize.ace("y", weights=(weights * 1e-9).iloc[::-1]), expected)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("decades", [25, 140])
def test_a_column_of_tiny_p_values_is_read_by_its_log(rng, sign, decades):
    size = rng.random(400)
    df = pd.DataFrame({"p": sign * 10 ** (-decades * size), "y": size + rng.normal(size=400) / 10})
    stored = pdlinear.Model.from_json(pdlinear.fit_ace(df, "y").to_json())
    assert correlation(stored.predict(df), size) > 0.97


CROWDED = {
    "chances within rounding of one": (lambda rng: np.append(rng.random(28), [1 - 2**-53, 1]), {}),
    "a dozen rows beside a wild one": (lambda rng: np.append(rng.normal(size=11), 1e30), {"smoother": "poly"}),
}


@pytest.mark.parametrize(("draw", "options"), CROWDED.values(), ids=list(CROWDED))
def test_values_that_crowd_together_give_a_model_that_opens(rng, draw, options):
    df = pd.DataFrame({"x": draw(rng)}).assign(y=lambda df: df.x.rank() + rng.normal(size=len(df)))
    model = pdlinear.fit_ace(df, "y", **options)
    pd.testing.assert_series_equal(pdlinear.Model.from_json(model.to_json()).predict(df), model.predict(df))
