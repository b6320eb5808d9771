import numpy as np
import pandas as pd
import pytest
from helpers import correlation, summary

import pdlinear


def test_finds_the_log_that_evens_out_multiplicative_noise(rng):
    x = rng.uniform(0, 2 * np.pi, 3000)
    y = np.exp(np.sin(x) + rng.normal(size=3000) / 2)
    fit = pd.DataFrame({"x": x, "y": y}).linearize.avas("y")
    assert correlation(fit.y, np.log(y)) > 0.998
    assert summary(fit)["method"] == "avas"
    assert summary(fit)["converged"]


def test_evens_out_a_spread_that_no_power_can(rng):
    x = rng.uniform(-3, 3, 8000)
    latent = x + rng.normal(size=8000) / 4
    fit = pd.DataFrame({"x": x, "y": latent + 0.4 * np.sin(1.5 * latent)}).linearize.avas("y")
    spreads = (fit.y - fit.x).groupby(pd.qcut(x, 8), observed=True).std()
    assert spreads.max() / spreads.min() < 1.25


def test_leaves_an_even_spread_alone(rng):
    x = rng.uniform(0, 6, 3000)
    y = np.sign(np.sin(x)) + rng.normal(size=3000) / 2
    assert correlation(pd.DataFrame({"x": x, "y": y}).linearize.avas("y").y, y) > 0.99


def test_an_exact_relation_converges(rng):
    x = rng.random(300)
    assert summary(pd.DataFrame({"x": x, "y": np.exp(x)}).linearize.avas("y"))["r2"] > 0.9999


def test_refuses_a_categorical_target(table):
    with pytest.raises(pdlinear.DataError, match="numeric target.*'g'"):
        pdlinear.fit_avas(table, "g")
