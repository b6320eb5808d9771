import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import correlation, linear_system, summary

import pdlinear


def test_bootstrap_bands_hold_the_curves_and_follow_random_state(table, fit):
    bands = fit.linearize.bootstrap(table, 30, random_state=1)
    np.testing.assert_allclose(bands.value, fit.linearize.curves().value)
    assert (bands.lower < bands.upper).all()
    assert not bands.unstable.any()
    assert bands.equals(fit.linearize.bootstrap(table, 30, random_state=1))
    assert not bands.equals(fit.linearize.bootstrap(table, 30, random_state=2))
    lower, upper = summary(bands)["r2_interval"]
    assert lower < summary(fit)["r2"] < upper < lower + 0.1


def test_bootstrap_bands_cover_the_true_curve(rng):
    covered = []
    for _ in range(15):
        x = rng.uniform(0, 6, 300)
        df = pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(size=300) / 2})
        bands = pdlinear.fit_ace(df, "y").bootstrap(df, 60, level=0.9, random_state=rng).query("column == 'x'")
        truth = (np.sin(bands.x) - np.sin(x).mean()) / df.y.std()
        covered.append(truth.between(bands.lower, bands.upper).mean())
    assert 0.8 < np.mean(covered) < 0.99


def test_bootstrap_aligns_the_sign_of_a_categorical_target(rng):
    level = rng.integers(3, size=600)
    df = pd.DataFrame({"x": (level == 1) * 2 + rng.normal(size=600), "y": pd.Categorical(level)})
    bands = pdlinear.fit_ace(df, "y").bootstrap(df, 30, random_state=0).query("column == 'y'")
    assert (bands.lower * bands.upper > 0).all()


def test_bootstrap_shows_correlated_predictors_as_unstable(table, rng):
    df = table.assign(twin=table.b + rng.normal(size=400) / 20)
    unstable = pdlinear.fit_ace(df, "y").bootstrap(df, 40, random_state=0).groupby("column").unstable.all()
    assert unstable[unstable].index.tolist() == ["b", "twin"]


@pytest.mark.parametrize(("method", "count"), [("pairwise", 30), ("tetrad", 30), ("structural", 6)])
def test_bootstrap_gives_an_interval_for_each_lambda(rng, method, count):
    df = linear_system(rng, 500, lambda rng, n: rng.normal(size=n), 3).assign(v1=lambda df: np.exp(df.v1))
    model = pdlinear.fit_yeojohnson(df, method=method)
    intervals = summary(model.bootstrap(df, count, random_state=0))["lambda_intervals"]
    assert all(lower <= model.summary["lambdas"][label] <= upper for label, (lower, upper) in intervals.items())
    assert intervals["v1"][0] < intervals["v1"][1] < 1
    assert intervals["v0"][0] <= 1 <= intervals["v0"][1]


def test_refits_need_the_array_of_weights_again(table, rng):
    weights = rng.uniform(size=400)
    model = pdlinear.fit_ace(table, "y", weights=weights)
    with pytest.raises(pdlinear.OptionError, match="Pass weights="):
        model.bootstrap(table)
    by_label = pdlinear.fit_ace(table.assign(w=weights), "y", weights="w")
    assert model.cross_validate(table, weights=weights).equals(by_label.cross_validate(table.assign(w=weights)))


def test_cross_validation_matches_fits_made_by_hand(table, fit):
    folds = np.random.default_rng(3).permutation(400) % 4
    errors, columns = {"ace": [], "linear": []}, []
    for fold in range(4):
        train, test = table[folds != fold], table[folds == fold]
        errors["ace"] += (pdlinear.fit_ace(train, "y").predict(test) - test.y).tolist()
        errors["linear"] += (sm.formula.ols("y ~ a + b + c + g", train).fit().predict(test) - test.y).tolist()
        columns.append(pdlinear.fit_ace(table[folds == (fold + 1) % 4], "y").transform(test))
    scores = fit.linearize.cross_validate(table, 4, random_state=3)
    for model, misses in errors.items():
        assert scores.rmse[model] == pytest.approx(np.sqrt(np.mean(np.square(misses))))
        assert scores.r2[model] == pytest.approx(1 - np.mean(np.square(misses)) / table.y.var(ddof=0))
    assert scores.r2["ace"] > scores.r2["linear"]
    out_of_fold = fit.linearize.cross_validate(table, 4, random_state=3, out_of_fold=True)
    pd.testing.assert_frame_equal(out_of_fold, pd.concat(columns).sort_index())
    assert "model" not in summary(out_of_fold)


def test_cross_validation_of_classes_gives_accuracy(table):
    df = table.assign(y=np.where(table.b < 2, "low", np.where(table.b < 4, "middle", "high")))
    scores = pdlinear.fit_ace(df, "y").cross_validate(df)
    assert scores.accuracy["ace"] > 0.9 > scores.accuracy["linear"]


def test_cross_validation_copes_with_gaps_and_rare_values(table):
    df = table.assign(a=table.a.mask(table.index < 20), rare=table.index == 50)
    model = pdlinear.fit_ace(df, "y")
    assert summary(model.cross_validate(df))["n_obs"] == 400
    assert correlation(model.cross_validate(df, out_of_fold=True).b, np.sin(df.b)) > 0.95


@pytest.mark.parametrize("progress", [True, False])
def test_long_resampling_shows_a_bar_unless_silenced(table, fit, monkeypatch, capsys, progress):
    monkeypatch.setattr("pdlinear.progress._QUIET_SECONDS", 0)
    fit.linearize.bootstrap(table, 2, progress=progress)
    assert ("bootstrap" in capsys.readouterr().err) == progress


def test_bands_for_a_rounded_column_are_as_smooth_as_its_curve(rng):
    x = rng.integers(40, size=150)
    df = pd.DataFrame({"x": x, "y": np.sin(x / 12) + rng.normal(size=150) / 2})
    bands = pdlinear.fit_ace(df, "y").bootstrap(df, 100, random_state=0).query("column == 'x'")
    assert bands.upper.diff().diff().abs().mean() < 0.1
