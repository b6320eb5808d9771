import numpy as np
import pandas as pd
import pytest
from helpers import summary


def maximal(x, y):
    return pd.DataFrame({"x": x, "y": y}).linearize.corr().loc["x", "y"]


@pytest.mark.parametrize("rho", [-0.9, 0.2, 0.6])
def test_a_bivariate_normal_gives_its_correlation_through_any_warp(rng, rho):
    x, y = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 30_000).T
    assert maximal(x, y) == pytest.approx(abs(rho), abs=0.015)
    assert maximal(np.exp(x), y**3) == maximal(x, y)


def test_the_disk_gives_a_third_and_the_circle_nearly_one(rng):
    angle, radius = rng.uniform(0, 2 * np.pi, 30_000), np.sqrt(rng.random(30_000))
    assert maximal(radius * np.cos(angle), radius * np.sin(angle)) == pytest.approx(1 / 3, abs=0.02)
    assert maximal(np.cos(angle), np.sin(angle)) > 0.98


def test_two_categorical_columns_give_the_second_singular_value(rng):
    x = rng.integers(4, size=5000)
    y = (x + rng.integers(3, size=5000)) % 5
    counts = pd.crosstab(x, y).to_numpy()
    expected = np.linalg.svd(counts / np.sqrt(np.outer(counts.sum(1), counts.sum(0))))[1][1]
    assert maximal(pd.Categorical(x), pd.Categorical(y)) == pytest.approx(expected, abs=0.002)


def test_noise_shows_little_upward_bias(rng):
    df = pd.DataFrame(rng.lognormal(size=(200, 12))).assign(g=pd.Categorical(rng.integers(40, size=200)))
    df.iloc[0, :12] = 1e6
    assert df.linearize.corr().to_numpy()[np.triu_indices(13, 1)].mean() < 0.03


def test_each_pair_uses_its_rows_and_unusable_columns_are_listed(table):
    df = table.assign(a=table.a.mask(table.index < 200), c=table.c.mask(table.index >= 200), one=1)
    matrix = df.linearize.corr()
    assert np.isnan(matrix.loc["a", "c"])
    assert matrix.loc["b", "y"] == table.linearize.corr().loc["y", "b"]
    assert matrix.loc["a", "y"] == pytest.approx(table.linearize.corr().loc["a", "y"], abs=0.06)
    assert summary(matrix)["skipped"] == {"one": "constant"}


def test_independence_test_finds_a_curve_that_pearson_misses(rng):
    x = rng.normal(size=200)
    df = pd.DataFrame({"x": x, "y": np.cos(2 * x) + rng.normal(size=200) / 2})
    result = df.linearize.independence_test("x", "y", n_resamples=199, random_state=1)
    assert result.to_numpy().tolist() == [[maximal(df.x, df.y), 1 / 200]]


@pytest.mark.parametrize("make", [lambda z: z, np.round, lambda z: pd.Categorical(np.round(z))])
def test_independence_test_holds_its_level(rng, make):
    frames = (pd.DataFrame({"x": make(rng.normal(size=60)), "y": rng.lognormal(size=60)}) for _ in range(150))
    pvalues = [
        df.linearize.independence_test("x", "y", n_resamples=39, random_state=rng).pvalue.iloc[0] for df in frames
    ]
    assert np.mean(np.array(pvalues) <= 0.1) == pytest.approx(0.1, abs=0.065)


def test_independence_test_honours_random_state(table):
    first, again, other = (table.linearize.independence_test("b", "c", random_state=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_the_test_between_very_many_levels_holds_its_level_and_finds_a_link(rng):
    def pvalue(linked):
        first, second = rng.integers(70, size=(2, 2_500))
        second = np.where(rng.random(2_500) < linked, second // 2 * 2 + first % 2, second)
        df = pd.DataFrame({"first": first, "second": second}).astype("category")
        return df.linearize.independence_test("first", "second", n_resamples=49, random_state=0).pvalue.item()

    assert 0.3 < np.mean([pvalue(0) for _ in range(15)]) < 0.7
    assert pvalue(0.35) == 1 / 50
