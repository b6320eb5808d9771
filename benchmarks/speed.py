"""Time every public method through every interface: `python benchmarks/speed.py [SECTION ...]`."""

import itertools
import os
import subprocess
import sys
import timeit
import tracemalloc
import warnings
from functools import partial

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import peers
import statsmodels.api as sm
from printing import run
from problems import five_shapes, frame, warped_system
from sklearn.preprocessing import PowerTransformer

import pdlinear
from pdlinear.sklearn import ACEClassifier, ACERegressor, ACETransformer, YeoJohnsonLinearizer


def seconds(call, budget=1.0):
    """The fastest of as many runs as fit in about `budget` seconds, after one to warm up."""
    once = timeit.timeit(call, number=1)
    return min(timeit.repeat(call, number=1, repeat=int(np.clip(budget / once, 1, 30)))) if once < 1.5 else once


def regression(n, p):
    return frame(five_shapes(np.random.default_rng(1), n, p)[0])


def system(n, p):
    return frame(warped_system(np.random.default_rng(1), n, p)[0])


def versus(what, data, ours, peer, theirs):
    size = f"{len(data):,} x {data.shape[1] - what.startswith(('ace', 'avas', 'bootstrap'))}"
    return {"call": what, "size": size, "seconds": (ours := seconds(ours)), "peer": peer, "ratio": theirs / ours}


def against_acepack():
    for n, p in (1_000, 5), (10_000, 5), (100_000, 5), (1_000_000, 5), (100_000, 20), (20_000, 100):
        df = regression(n, p)
        theirs = peers.r_seconds("ace(x, y)", df, 9 if n * p < 1e6 else 1)
        yield versus("ace", df, partial(df.linearize.ace, "y"), "acepack", theirs)
    df = regression(1_000, 5)
    yield versus("ace", df, partial(df.linearize.ace, "y"), "PyPI ace", seconds(partial(peers.pypi_ace, df.to_numpy())))
    df = regression(100_000, 5)
    yield versus("avas", df, partial(df.linearize.avas, "y"), "acepack", peers.r_seconds("avas(x, y)", df))
    df = regression(10_000, 5)
    bootstrap = partial(pdlinear.fit_ace(df, "y").bootstrap, df, 200, progress=False)
    looped = "for (k in 1:200) { i <- sample(nrow(x), replace=TRUE); ace(x[i, ], y[i]) }"
    yield versus("bootstrap, 200 refits", df, bootstrap, "acepack, looped", peers.r_seconds(looped, df))
    df = system(10_000, 20)
    looped = "for (j in 2:20) for (k in 1:(j - 1)) ace(d[, j], d[, k])"
    yield versus("corr", df, df.linearize.corr, "acepack, looped", peers.r_seconds(looped, df))
    df = system(500, 2)
    test = partial(df.linearize.independence_test, "c0", "y")
    yield versus("independence_test", df, test, "acetest", peers.r_seconds("u <- d[, 1]; acetest(u, y)", df, 3))


def against_large_table_peers():
    """mgcv's quickest fit, and LightGBM's default hundred trees, each on all the cores."""
    from lightgbm import LGBMRegressor

    smooths = "reformulate(sprintf(\"s(X%d, bs='cr')\", 1:5), 'y')"
    bam = f"mgcv::bam({smooths}, data=data.frame(x, y), discrete=TRUE, nthreads={os.cpu_count()})"
    for n in 100_000, 1_000_000:
        df = regression(n, 5)
        ours, trees = partial(df.linearize.ace, "y"), LGBMRegressor(verbose=-1)
        yield versus("ace", df, ours, "bam(discrete=TRUE)", peers.r_seconds(bam, df, 2))
        yield versus("ace", df, ours, "LightGBM", seconds(partial(trees.fit, df.drop(columns="y"), df.y)))


def against_linearizers():
    for n, p in (1_000, 8), (10_000, 8), (200_000, 8), (10_000, 40):
        df = system(n, p)
        fit, direct = df.linearize.yeojohnson_fit, seconds(partial(peers.direct_tetrad, df.to_numpy()))
        yield versus("yeojohnson_fit", df, fit, "direct Tetrad", direct)
        yield versus("method='tetrad'", df, partial(fit, method="tetrad"), "direct Tetrad", direct)
        estimator, theirs = YeoJohnsonLinearizer(), seconds(partial(PowerTransformer().fit_transform, df))
        yield versus("YeoJohnsonLinearizer", df, partial(estimator.fit_transform, df), "PowerTransformer", theirs)


def reuse():
    for n in 100_000, 1_000_000:
        df = regression(n, 5)
        for name, model in ("ACE", pdlinear.fit_ace(df, "y")), ("Yeo-Johnson", pdlinear.fit_yeojohnson(np.exp(df))):
            data = df if name == "ACE" else np.exp(df)
            points = [
                (data[label].to_numpy(), *each[["x", "value"]].to_numpy().T)
                for label, each in model.curves().groupby("column")
            ]
            theirs = seconds(lambda points=points: [np.interp(*each) for each in points])
            yield versus(f"transform, {name}", df, partial(model.transform, data), "np.interp", theirs)
        model = pdlinear.fit_ace(df, "y")
        yield versus("predict", df, partial(model.predict, df), "transform", seconds(partial(model.transform, df)))
    df = system(100_000, 20)
    pairs = list(itertools.combinations(df.to_numpy().T, 2))
    theirs = seconds(lambda: [sm.OLS(v, np.vander(u, 4)).fit(cov_type="HC3").pvalues for u, v in pairs])
    yield versus("report(by='pair')", df, partial(df.linearize.report, by="pair"), "one OLS per pair", theirs)


def scaling():
    calls = {"ace": lambda df: df.linearize.ace("y"), "yeojohnson_fit": lambda df: df.linearize.yeojohnson_fit()}
    for name, call in calls.items():
        small, large = (system(n, 5) for n in (1_000_000, 10_000_000))
        tracemalloc.start()
        call(large)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        times = [seconds(partial(call, df)) for df in (small, large)]
        yield {
            "call": name,
            "10,000,000 x 5, seconds": times[1],
            "over 1,000,000 rows": times[1] / times[0],
            "peak memory over frame": peak / large.memory_usage().sum(),
        }


def start_up():
    script = """if True:
        from time import perf_counter as now
        t0 = now(); import pandas, numpy
        t1 = now(); import pdlinear
        t2 = now(); df = pandas.DataFrame(numpy.random.default_rng(0).lognormal(size=(1000, 5)).cumsum(axis=1))
        t3 = now(); df.linearize.{0}
        t4 = now(); df.linearize.{0}
        print((t2 - t1) / (t1 - t0), (2 * t4 - t3 - now()) / (t1 - t0))"""
    for call in "ace(4)", "avas(4)", "yeojohnson_fit()", "report()", "corr()":
        runs = [subprocess.check_output([sys.executable, "-c", script.format(call)]).split() for _ in range(5)]
        importing, first = np.median(np.array(runs, float), axis=0)
        yield {"first call": call, "import over pandas' import": importing, "set-up over pandas' import": first}


def shaped_frames():
    rng, middling = np.random.default_rng(2), system(20_000, 6)
    yield "small", system(200, 6)
    yield "tall", system(500_000, 6)
    yield "wide", system(2_000, 50)
    yield "categorical", middling.assign(**{f"g{k}": pd.Categorical(rng.integers(k, size=20_000)) for k in (5, 300)})
    yield "tied", middling.round().assign(y=middling.y.round(1))
    yield "gappy", middling.mask(rng.random(middling.shape) < 0.05)


def every_method(df):
    fit, X, y = df.linearize.ace("y"), df.drop(columns="y")[df.y.notna()], df.y.dropna()
    model, power, lazy = fit.linearize.model, df.linearize.yeojohnson_fit(), dd.from_pandas(df, npartitions=4)
    regressor, raw = ACERegressor().fit(X, y), df.linearize
    units, events = np.arange(len(df)) % 50, df.assign(y=df.y > df.y.median())
    return {
        "ace": partial(raw.ace, "y"),
        "avas": partial(raw.avas, "y"),
        "ace, weights": partial(raw.ace, "y", weights=1 + units % 3),
        "ace, groups": partial(raw.ace, "y", groups=units),
        "ace, one pair": partial(raw.ace, "y", interactions=[("c0", "c1")]),
        "ace, auto": partial(raw.ace, "y", interactions="auto"),
        "ace, select": partial(raw.ace, "y", select=True),
        "ace, two values": partial(events.linearize.ace, "y"),
        "predict_proba": partial(pdlinear.fit_ace(events, "y").predict_proba, events),
        **{
            method: partial(raw.yeojohnson_fit, method=method, progress=False)
            for method in ("pairwise", "tetrad", "structural")
        },
        "report, plain": raw.report,
        "report, by pair": partial(raw.report, by="pair"),
        "report, of a fit": fit.linearize.report,
        "corr": raw.corr,
        "independence_test": partial(raw.independence_test, "c0", "y"),
        **{
            name: partial(getattr(fit.linearize, name), df)
            for name in ("transform", "predict", "predict_interval", "suggest", "effects", "interactions")
        },
        "inverse_transform": partial(power.linearize.inverse_transform, power),
        "curves": fit.linearize.curves,
        "cross_validate": partial(fit.linearize.cross_validate, df, progress=False),
        "bootstrap, 20 refits": partial(fit.linearize.bootstrap, df, 20, progress=False),
        "plot": lambda: (fit.linearize.plot(df).canvas.draw(), plt.close("all")),
        "fit_ace": partial(pdlinear.fit_ace, df, "y"),
        "Model.predict": partial(model.predict, df),
        "ACETransformer.fit_transform": partial(ACETransformer().fit_transform, X, y),
        "ACERegressor.predict": partial(regressor.predict, X),
        "ACEClassifier.fit": partial(ACEClassifier().fit, X, y > y.median()),
        "YeoJohnsonLinearizer.fit": partial(YeoJohnsonLinearizer().fit, df),
        "Dask fit_ace": partial(pdlinear.fit_ace, lazy, "y"),
        "Dask fit_avas": partial(pdlinear.fit_avas, lazy, "y"),
        "Dask fit_yeojohnson": partial(pdlinear.fit_yeojohnson, lazy),
        "Dask predict": lambda: model.predict(lazy).compute(),
    }


def interfaces():
    times = {
        shape: {name: seconds(call, 0.2) for name, call in every_method(df).items()} for shape, df in shaped_frames()
    }
    yield from (pd.DataFrame(times) * 1000).rename_axis("milliseconds").reset_index().to_dict("records")


if __name__ == "__main__":
    plt.switch_backend("agg")
    warnings.simplefilter("ignore", pdlinear.LinearizeWarning)
    run(against_acepack, against_large_table_peers, against_linearizers, reuse, scaling, start_up, interfaces)
