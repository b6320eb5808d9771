import numpy as np
import pandas as pd
import pytest
from helpers import panel
from scipy.special import expit
from statsmodels.formula.api import ols

import pdlinear


def test_an_effect_is_the_change_in_the_mean_prediction(table, fit):
    effects, predict = fit.linearize.effects(table, at={"b": (1, 3)}), fit.linearize.predict
    assert effects.columns.tolist() == ["from", "to", "effect", "lower", "upper"]
    assert effects.loc["a", ["from", "to"]].tolist() == pytest.approx(table.a.quantile([0.25, 0.75]).tolist(), abs=0.02)
    assert effects.index.tolist() == ["a", "b", "c", "g", "g"]
    for label, row in effects.iterrows():
        change = predict(table.assign(**{label: row["to"]})) - predict(table.assign(**{label: row["from"]}))
        assert row.effect == pytest.approx(change.mean(), abs=1e-9)
    assert set(effects.loc["g", "from"]) == {table.g.mode()[0]}


def test_limits_cover_the_truth_on_a_panel(rng):
    frames = [panel(rng) for _ in range(40)]
    at = {"x": (-0.5, 0.5), "trait": (-0.5, 0.5)}
    found = pd.concat([pdlinear.fit_ace(df, "y", groups="unit").effects(df, at=at) for df in frames])
    truth = (found.index == "x") * 1.0
    assert ((found.lower <= truth) & (truth <= found.upper)).mean() > 0.87
    assert (found.upper - found.lower)["x"].mean() < 0.5


def test_a_two_valued_target_gets_a_chance_and_an_odds_ratio(rng):
    x = rng.normal(size=20_000)
    df = pd.DataFrame({"x": x, "y": rng.random(20_000) < expit(x)})
    row = pdlinear.fit_ace(df, "y").effects(df, at={"x": (0, 1)}).loc["x"]
    assert row.effect == pytest.approx(expit(1) - 0.5, abs=0.015)
    assert row.odds_ratio == pytest.approx(np.e, rel=0.07)


def test_slopes_are_those_of_the_curve(fit):
    curve = fit.linearize.curves().query("column == 'b'")
    x = curve.x.astype(float)
    assert np.corrcoef(curve.slope[x > 0.1], np.cos(x[x > 0.1]))[0, 1] > 0.95


def test_a_model_shows_its_score_and_escapes_its_labels(table):
    model = pdlinear.fit_ace(table.rename(columns={"a": "<b>a", "y": "<i>y"}), "<i>y")
    assert f"r2_predict {model.summary['r2_predict']:.3f}" in repr(model)
    assert "&lt;b&gt;a" in model._repr_html_()
    assert not {"<b>", "<i>"} & {model._repr_html_()[i : i + 3] for i in range(len(model._repr_html_()))}


def test_limits_allow_for_a_faint_curve_that_was_shrunk_to_a_line(rng):
    frames = [pd.DataFrame({"x": x, "y": np.sin(x) + noise}) for x, noise in rng.normal(size=(60, 2, 300))]
    found = pd.concat([pdlinear.fit_ace(df, "y").effects(df, at={"x": (-1, 1)}) for df in frames])
    assert ((found.lower <= 2 * np.sin(1)) & (2 * np.sin(1) <= found.upper)).mean() > 0.87


def test_limits_on_a_short_table_hold_their_level_and_still_show_a_clear_effect(rng):
    found = []
    for cells in rng.normal(size=(60, 50, 7)):
        df = pd.DataFrame(cells[:, :6]).assign(y=0.8 * cells[:, 0] + cells[:, 1] / 2 + cells[:, 6])
        found.append(pdlinear.fit_ace(df, "y").effects(df, at={0: (-0.7, 0.7)}).loc[0])
    found = pd.DataFrame(found)
    assert ((found.lower <= 1.12) & (found.upper >= 1.12)).mean() > 0.88
    assert (found.lower > 0).mean() > 0.75
    assert found.effect.between(found.lower, found.upper).all()


def test_the_limits_of_a_level_are_those_of_least_squares(rng):
    df = pd.DataFrame({"g": [*"a" * 200, *"b" * 100, *"c" * 100], "y": rng.normal(size=400)})
    df.loc[df.g == "b", "y"] += 0.25
    found = pdlinear.fit_ace(df, "y", kinds={"y": "linear"}).effects(df)
    expected = ols("y ~ g", df).fit().conf_int()[1:]
    np.testing.assert_allclose(found[["lower", "upper"]], expected, atol=0.01)
