"""Simulated tables, and slow, obvious versions of what pdlinear computes."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

FIXTURES = Path(__file__).parent / "fixtures"

METHODS = {
    "ace": lambda df, **options: df.linearize.ace("y", **options),
    "avas": lambda df, **options: df.linearize.avas("y", **options),
    "pairwise": lambda df, **options: df.linearize.yeojohnson_fit(**options),
    "tetrad": lambda df, **options: df.linearize.yeojohnson_fit(method="tetrad", **options),
    "structural": lambda df, **options: df.linearize.yeojohnson_fit(method="structural", **options),
}


def mixed_table(n=400, seed=0):
    """log y = log a + sin b + an effect of g + noise. c depends on a."""
    rng = np.random.default_rng(seed)
    z, b, level = rng.normal(size=n), rng.uniform(0, 6, n), rng.integers(3, size=n)
    y = np.exp(0.5 * (z + np.sin(b) + np.array([0, 0.6, -0.4])[level] + 0.4 * rng.normal(size=n)))
    g = np.array(["north", "south", "west"])[level]
    return pd.DataFrame({"a": np.exp(0.6 * z), "b": b, "c": z + rng.normal(size=n), "g": g, "y": y})


def linear_system(rng, n, errors, width=5):
    """A chain of standardised columns, each a linear function of the two before it plus its own error."""
    latent = np.zeros((n, width))
    for j in range(width):
        column = latent[:, max(j - 2, 0) : j] @ [-0.4, 0.9][2 - min(j, 2) :] + errors(rng, n)
        latent[:, j] = stats.zscore(column)
    return pd.DataFrame(latent).add_prefix("v")


def summary(frame):
    return frame.attrs["linearize"]


def correlation(first, second):
    return np.corrcoef(np.asarray(first, float), np.asarray(second, float))[0, 1]


def assert_same_numbers(first, second, tolerance=1e-6):
    first, second = (each.select_dtypes("number").to_numpy(float) for each in (first, second))
    np.testing.assert_allclose(first, second, atol=tolerance, rtol=0)


def cubic_gain(u, v):
    shared = ~np.isnan(u + v)
    u, v = stats.zscore(u[shared]), stats.zscore(v[shared])
    line, cubic = (np.mean((v - np.polyval(np.polyfit(u, v, degree), u)) ** 2) for degree in (1, 3))
    return line - cubic


def neighbours(frame, threshold=0.15):
    strength = frame.corr("spearman").abs().to_numpy() - 2 * np.eye(frame.shape[1])
    return (strength >= threshold) | (strength == strength.max(axis=1, keepdims=True))


def nonlinearity(frame, marked):
    columns = frame.to_numpy(float).T
    return np.array(
        [np.mean([(cubic_gain(u, v) + cubic_gain(v, u)) / 2 for v in columns[row]]) for u, row in zip(columns, marked)]
    )


def direct_tetrad(frame):
    start = stats.zscore(frame.to_numpy(float), ddof=1).T
    current, lambdas, marked = start.copy(), np.ones(len(start)), neighbours(frame)
    for i in list(range(len(start))) * 3:

        def objective(column, i=i):
            return sum(cubic_gain(column, other) + cubic_gain(other, column) for other in current[marked[i]])

        best = objective(current[i])
        for value in np.linspace(-2, 3, 21):
            candidate = stats.yeojohnson(start[i], value)
            if (score := objective(candidate)) < best - 1e-9:
                best, lambdas[i], current[i] = score, value, candidate
    return lambdas


def r_squared(actual, predicted):
    return 1 - np.mean((actual - predicted) ** 2) / np.var(actual)


def panel(rng, groups=40, years=25):
    """y = x + an effect of the group + noise. `trait` is one random number per group."""
    group = np.repeat(np.arange(groups), years)
    trait, effect = rng.normal(size=(2, groups))[:, group]
    x = rng.normal(size=len(group))
    return pd.DataFrame({"unit": group, "trait": trait, "x": x, "y": x + effect + rng.normal(size=len(x)) / 2})


def crossed_table(n=1200, seed=0):
    """y holds a × b, a slope of c that depends on g, and nothing of d."""
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(rng.uniform(-1, 1, (n, 4)), columns=list("abcd")).assign(g=rng.choice(["p", "q"], n))
    return df.assign(y=df.a + 2 * df.a * df.b + np.where(df.g == "p", df.c, -df.c) + rng.normal(size=n) / 3)
