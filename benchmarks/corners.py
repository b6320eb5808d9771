"""Time and memory at the limits of size: `python benchmarks/corners.py`.

Each case runs in a process of its own, so that its peak memory, libraries included, is its own.
It uses only what release 0.1.0 has too, so that either can be measured.
"""

import resource
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from printing import run
from problems import frame

import pdlinear  # noqa: F401


def regression(rng, rows, predictors=5, factors=0):
    """Five of the predictors matter. Each factor has 2,000 levels."""
    x = rng.normal(size=(rows, predictors))
    df = frame(np.column_stack([x, np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2 + x[:, 2:5].sum(axis=1) / 2]))
    df["y"] += rng.normal(size=rows)
    for j, codes in enumerate(rng.integers(2_000, size=(factors, rows))):
        df[f"g{j}"], df["y"] = pd.Categorical(codes), df.y + 0.7 * rng.normal(size=2_000)[codes]
    return partial(df.linearize.ace, "y")


def one_factor(rng, rows, columns):
    return frame(rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)))


def skewed(rng):
    return partial(np.exp(0.4 * one_factor(rng, 2_000, 1_000)).linearize.yeojohnson_fit, progress=False)


def report(rng, gaps):
    return one_factor(rng, 10_000, 100).mask(rng.random((10_000, 100)) < gaps).linearize.report


def independence(rng):
    df = frame(rng.integers(300, size=(20_000, 2))).astype("category")
    return partial(df.linearize.independence_test, "c0", "y", progress=False)


CASES = {
    "ace, 20,000 x 5": partial(regression, rows=20_000),
    "ace, the same and 2,000 levels": partial(regression, rows=20_000, factors=1),
    "ace, 50,000 x 5 and 10,000 levels": partial(regression, rows=50_000, factors=5),
    "ace, 2,000 x 1,000": partial(regression, rows=2_000, predictors=999),
    "yeojohnson_fit, 2,000 x 1,000": skewed,
    "report, 10,000 x 100": partial(report, gaps=0),
    "report, the same with 0.3% gaps": partial(report, gaps=0.003),
    "independence_test, 300 x 300 levels": independence,
}


def measure(name):
    warnings.simplefilter("ignore")
    regression(np.random.default_rng(0), 100)()
    call, times = CASES[name](np.random.default_rng(1)), []
    while sum(times) < 3:
        times.append(timeit.timeit(call, number=1))
    return {"call": name, "seconds": min(times), "MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1_000}


def corners():
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        yield from pool.map(measure, CASES)


if __name__ == "__main__":
    run(corners)
