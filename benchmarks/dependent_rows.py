"""Calibration on panels, time series and survey weights: `python benchmarks/dependent_rows.py [SECTION ...]`."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from printing import run
from scipy.signal import lfilter

import pdlinear


def panel(rng, units=60, times=10):
    """x varies by row and z by unit. `noise` is one random number a unit. Half of the error is the unit's own."""
    unit = np.arange(units).repeat(times)
    x, z = rng.normal(size=len(unit)), rng.normal(size=units)[unit]
    y = np.sin(x) + z / 2 + (rng.normal(size=units)[unit] + rng.normal(size=len(unit))) / 2
    return pd.DataFrame({"unit": unit, "x": x, "z": z, "noise": rng.normal(size=units)[unit], "y": y})


def series(rng, rows=500, ahead=0):
    """A straight trend, with AR(1) errors of 0.8."""
    time = np.arange(rows + ahead)
    return pd.DataFrame({"time": time, "y": 5 * time / rows + lfilter([0.6], [1, -0.8], rng.normal(size=len(time)))})


def survey(rng, rows=600):
    x, z = rng.normal(size=(2, rows))
    weight = np.round(2e4 * rng.lognormal(0, 0.7, rows))
    return pd.DataFrame(
        {"x": x, "z": z, "noise": rng.normal(size=rows), "w": weight, "y": np.sin(x) + z / 2 + rng.normal(size=rows)}
    )


def r2(model, df):
    return 1 - np.mean((df.y - model.predict(df)) ** 2) / df.y.var()


def means(rows):
    return pd.DataFrame(rows).mean().to_dict()


def false_findings(runs=200):
    """What is claimed of a predictor that is noise, and of the whole fit."""
    cases = {
        "panel, no groups": (panel, {"predictors": ["x", "z", "noise"]}),
        "panel, groups": (panel, {"groups": "unit"}),
        "survey weights": (survey, {"weights": "w"}),
    }
    for name, (make, options) in cases.items():
        rows = []
        for rng in np.random.default_rng(0).spawn(runs):
            model = pdlinear.fit_ace(make(rng), "y", **options)
            noise = model.report().loc["noise"]
            claims = {"r2_predict": model.summary["r2_predict"], "R2 on new rows": r2(model, make(rng))}
            rows.append({"df of noise": noise.df, "not called flat": noise["shape"] != "flat", **claims})
        yield {"rows": name, **means(rows)}


def walk(rng, rows, ahead):
    return pd.DataFrame({"time": range(rows + ahead), "y": np.cumsum(rng.normal(0.3, size=rows + ahead))})


def autocorrelation(runs=200):
    """A series, and a forecast of half as many rows again."""
    for make, length in (series, 100), (series, 200), (series, 500), (walk, 200):
        rows = []
        for rng in np.random.default_rng(1).spawn(runs):
            df = make(rng, length, length // 2)
            model, future = pdlinear.fit_ace(df[:length], "y"), df[length:]
            limits, spent = model.predict_interval(future, 0.9), model.report().df["time"]
            covered = future.y.between(limits.lower, limits.upper).mean()
            rows.append({"df": spent, "df over 3": spent > 3, "90% interval covers": covered})
        yield {"series": make.__name__, "rows": length, "median df": pd.DataFrame(rows).df.median(), **means(rows)}


def episodes(runs=100):
    """A daily line with unit noise and one jump, forecast for half as long again. Errors are from the true line."""
    for days, length, ago, jump in (
        (730, 14, 0, 0),
        (730, 14, 0, 4),
        (730, 14, 0, 12),
        (730, 14, 0, -12),
        (730, 30, 100, 12),
        (90, 7, 0, 4),
    ):
        day, rows = np.arange(days + days // 2), []
        truth, added = 50 + 10 * day / days, jump * ((day >= days - ago - length) & (day < days - ago))
        for rng in np.random.default_rng(4).spawn(runs):
            df = pd.DataFrame({"day": day, "y": truth + added + rng.normal(size=len(day))})
            line = np.polyval(np.polyfit(day[:days], df.y[:days], 1), day)
            forecasts = {"pdlinear": pdlinear.fit_ace(df[:days], "y").predict(df), "least squares": line}
            rows.append({name: np.sqrt(np.mean((each - truth)[days:] ** 2)) for name, each in forecasts.items()})
        yield {"days": days, "length": length, "days ago": ago, "jump": jump, **means(rows)}


def pvalues(runs=400):
    """On a panel with groups=, the share of p-values under 0.05 where there is nothing to find."""
    rows = []
    for rng in np.random.default_rng(2).spawn(runs):
        df = panel(rng)
        model = pdlinear.fit_ace(df, "y", groups="unit")
        columns = model.cross_validate(df, out_of_fold=True)
        clustered = sm.formula.ols("y ~ x + z + noise", columns).fit(
            cov_type="cluster", cov_kwds={"groups": df.unit}, use_t=True
        )
        pairs = model.interactions(df).pvalue
        rows.append({"out-of-fold columns": clustered.pvalues["noise"] < 0.05, "interactions()": (pairs < 0.05).mean()})
    yield means(rows)


def coverage(runs=60):
    """Of nominal 95% limits: bootstrap bands for the curve of z, and `effects` of x and z from -1 to 1."""
    for name, make, options in (
        ("panel, groups", panel, {"groups": "unit"}),
        ("survey weights", survey, {"weights": "w"}),
    ):
        rows = []
        for seed, rng in enumerate(np.random.default_rng(3).spawn(5 * runs)):
            df = make(rng)
            model = pdlinear.fit_ace(df, "y", **options)
            found = model.effects(df, at={"x": (-1, 1), "z": (-1, 1)})
            truths = {"x": 2 * np.sin(1), "z": 1, "noise": 0}
            rows.append(
                {
                    f"effect of {label}": found.lower[label] <= truth <= found.upper[label]
                    for label, truth in truths.items()
                }
            )
            if seed < runs:
                bands = model.bootstrap(df, 100, random_state=seed, progress=False).query("column == 'z'")
                weights = df.get("w", np.ones(len(df)))
                truth = (bands.x - np.average(df.z, weights=weights)) / 2 / np.sqrt(np.cov(df.y, aweights=weights))
                rows[-1]["bands"] = truth.between(bands.lower, bands.upper).mean()
        yield {"rows": name, **means(rows)}


if __name__ == "__main__":
    warnings.simplefilter("ignore", pdlinear.LinearizeWarning)
    run(false_findings, autocorrelation, episodes, pvalues, coverage)
