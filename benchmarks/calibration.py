"""Whether bands, intervals and tests hold their levels: `python benchmarks/calibration.py [SECTION ...]`."""

import itertools
import warnings

import numpy as np
import pandas as pd
import problems
import statsmodels.api as sm
from printing import run
from problems import frame
from scipy import optimize, special, stats

import pdlinear


def bootstrap_coverage(runs=60):
    """How often nominal 95% limits hold the truth, at 500 rows. Knots count by their share of the rows."""
    for problem in problems.exp_sine, problems.powers, problems.heavy_tails, problems.straight:
        big = problem(np.random.default_rng(0), 1_000_000)[1]
        true_r2, curves, r2 = big[:, :-1].sum(axis=1).var() / big[:, -1].var(), [], []
        for seed in range(runs):
            seen, true = problem(np.random.default_rng(seed + 1), 500)
            df, true = frame(seen), (true - true.mean(axis=0)) / true[:, -1].std()
            model = pdlinear.fit_ace(df, "y")
            bands = model.bootstrap(df, 100, random_state=seed, progress=False).assign(share=model.curves().share)
            for j, (label, band) in enumerate(bands.groupby("column", sort=False)):
                order = np.argsort(df[label].to_numpy())
                truth = np.interp(band.x, seen[order, j], true[order, j])
                curves.append(band.share @ ((band.lower <= truth) & (truth <= band.upper)))
            lower, upper = bands.attrs["linearize"]["r2_interval"]
            r2.append(lower <= true_r2 <= upper)
        yield {"problem": problem.__name__, "curves": np.mean(curves), "r2": np.mean(r2)}


def lambda_coverage(runs=60):
    """One of four normal columns is exponentiated. Its true lambda is the best one for the fitted shift and scale."""
    inside = []
    for seed in range(runs):
        latent = problems.warped_system(np.random.default_rng(seed), 500, 4, "normal", "none")[1]
        df = frame(latent).assign(y=np.exp(latent[:, -1] / 2))
        model = pdlinear.fit_yeojohnson(df)
        row = model.report().loc["y"]
        scaled = (df.y - row["shift"]) / row["scale"]

        def misfit(value, scaled=scaled, latent=latent):
            return -np.corrcoef(stats.yeojohnson(scaled, value), latent[:, -1])[0, 1]

        truth = optimize.minimize_scalar(misfit, bounds=(-2, 3)).x
        bands = model.bootstrap(df, 100, random_state=seed, progress=False)
        lower, upper = bands.attrs["linearize"]["lambda_intervals"]["y"]
        inside.append(lower <= truth <= upper)
    yield {"method": "pairwise", "lambda": np.mean(inside)}


def false_significance(runs=1_000):
    """How often OLS on ACE columns gives a noise predictor p < 0.05, at 200 rows."""

    def significant(columns):
        return sm.OLS(columns.y, sm.add_constant(columns.drop(columns="y"))).fit().pvalues["noise"] < 0.05

    found = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        df = frame(problems.powers(rng, 200)[0]).assign(noise=rng.normal(size=200))
        fit = df.linearize.ace("y")
        routes = {
            "in sample": fit,
            "out of fold": fit.linearize.cross_validate(df, out_of_fold=True),
            "fitted on the other half": pdlinear.fit_ace(df[:100], "y").transform(df[100:]),
        }
        found.append({name: significant(columns) for name, columns in routes.items()})
    yield pd.DataFrame(found).mean().to_dict()


def interval_coverage():
    """The share of held-out targets inside predict_interval, over five folds, on tables of 1,000 rows or more."""
    for name, df in problems.real(problems.REGRESSIONS):
        if len(df) >= 1_000:
            target, folds, inside = df.columns[-1], np.arange(len(df)) % 5, {0.5: [], 0.8: [], 0.9: [], 0.95: []}
            for fold in range(5):
                model, test = pdlinear.fit_ace(df[folds != fold], target), df[folds == fold]
                for level, hits in inside.items():
                    limits = model.predict_interval(test, level)
                    hits += test[target].between(limits.lower, limits.upper).tolist()
            yield {"table": name, "rows": len(df), **{level: np.mean(hits) for level, hits in inside.items()}}


def effects_coverage(runs=300):
    """How often nominal 95% limits hold the true change in the mean, as x goes from -1 to 1, at 400 rows."""
    links = {
        "straight": (lambda score, rng: score + rng.normal(size=len(score)), lambda score: score),
        "log": (
            lambda score, rng: np.exp(score + rng.normal(size=len(score)) / 2),
            lambda score: np.exp(score + 1 / 8),
        ),
        "two-valued": (lambda score, rng: 1 * (rng.logistic(size=len(score)) < score), special.expit),
    }
    curves = {"line": lambda x: x / 2, "sine": lambda x: np.sin(1.5 * x) / 2, "none": lambda x: 0 * x}
    for name, (draw, mean) in links.items():
        inside = {}
        for (shape, curve), rng in itertools.product(curves.items(), np.random.default_rng(0).spawn(runs)):
            x, z = rng.normal(size=(2, 400))
            df = pd.DataFrame({"x": x, "z": z, "y": draw(curve(x) + z / 2, rng)})
            found = pdlinear.fit_ace(df, "y").effects(df, at={"x": (-1, 1)}).loc["x"]
            inside.setdefault(shape, []).append(
                found.lower <= np.mean(mean(curve(1) + z / 2) - mean(curve(-1) + z / 2)) <= found.upper
            )
        yield {"target": name, **{shape: np.mean(hits) for shape, hits in inside.items()}}


def false_pairs(runs=100):
    """On additive tables of 500 rows: the share of pairs with p < 0.05, and of tables to which "auto" adds one."""
    for problem in problems.five_shapes, problems.powers, problems.heavy_tails, problems.straight:
        tables = [frame(problem(rng, 500)[0]) for rng in np.random.default_rng(0).spawn(runs)]
        significant = [(pdlinear.fit_ace(df, "y").interactions(df).pvalue < 0.05).mean() for df in tables]
        added = [df.linearize.ace("y", interactions="auto").shape != df.shape for df in tables]
        yield {"problem": problem.__name__, "p < 0.05": np.mean(significant), "auto adds": np.mean(added)}


def noise(runs=1_000):
    """What is claimed where there is nothing to find."""
    rng = np.random.default_rng(0)
    pairs = [frame(rng.normal(size=(200, 2))).linearize for _ in range(runs)]
    tests = [each.independence_test("c0", "y", n_resamples=199, random_state=rng).pvalue.iloc[0] for each in pairs]
    scores = [pdlinear.fit_ace(frame(rng.normal(size=(100, 11))), "y").summary["r2_adj"] for _ in range(runs)]
    yield {"figure": "mean r2_adj, 100 x 10", "value": np.mean(scores)}
    yield {"figure": "mean corr(), 200 rows", "value": np.mean([each.corr().iloc[0, 1] for each in pairs])}
    yield {"figure": "independence_test, share of p <= 0.05", "value": np.mean(np.array(tests) <= 0.05)}


if __name__ == "__main__":
    warnings.simplefilter("ignore", pdlinear.LinearizeWarning)
    run(
        bootstrap_coverage, lambda_coverage, false_significance, interval_coverage, effects_coverage, false_pairs, noise
    )
