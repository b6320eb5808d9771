"""Accuracy beside the peers: `python benchmarks/accuracy.py [SECTION ...]`."""

import runpy
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import problems
from printing import run
from problems import frame
from sklearn.preprocessing import power_transform

import pdlinear

LINGAM = runpy.run_path(Path(__file__).parent.parent / "notebooks" / "direct_lingam.py")


def curve_error(found, true):
    """The summed mean squared error of all curves, in units of the target's variance."""
    found, true = ((each - each.mean(axis=0)) / each[:, -1].std() for each in (found, true))
    return min(((sign * found - true) ** 2).mean(axis=0).sum() for sign in (1, -1))


def recovery():
    """acepack's curve error over ours, each a mean of eight samples."""
    for problem in problems.ADDITIVE:
        ratios = {}
        for n in 200, 2_000, 20_000:
            samples = [problem(np.random.default_rng(seed), n) for seed in range(20, 28)]
            theirs = sum(curve_error(peers.acepack_transform(seen), true) for seen, true in samples)
            ours = sum(curve_error(frame(seen).linearize.ace("y").to_numpy(), true) for seen, true in samples)
            ratios[f"{n:,} rows"] = theirs / ours
        yield {"problem": problem.__name__, **ratios}


def prediction():
    """Five-fold RMSE, ours over each peer's; r2_adj beside the held-out R-squared of the target's curve."""
    for name, df in problems.real(problems.REGRESSIONS):
        target, folds = df.columns[-1], np.random.default_rng(0).permutation(len(df)) % 5
        texts = df.select_dtypes(exclude="number").columns
        coded = df.assign(**{label: df[label].factorize()[0] + 1 for label in texts})
        guesses = peers.r_predictions(coded.to_numpy(float), folds, df.columns.get_indexer(texts))
        acepack, mgcv = np.sqrt(((guesses - df[target].to_numpy()) ** 2).mean(axis=1))
        model = pdlinear.fit_ace(df, target)
        ours = model.cross_validate(df, 5, random_state=0).loc["ace"]
        yield {
            "table": name,
            "over acepack": ours.rmse / acepack,
            "over mgcv": ours.rmse / mgcv,
            "over the better": ours.rmse / min(acepack, mgcv),
            "r2_adj": model.summary["r2_adj"],
            "held out": ours.r2_transformed,
        }


def transforms(table):
    df = frame(table)
    return {
        "raw": table,
        "PowerTransformer": power_transform(table),
        "normal scores": peers.normal_scores(table),
        **{
            each: df.linearize.yeojohnson_fit(method=each, progress=False).to_numpy()
            for each in ("tetrad", "pairwise", "structural")
        },
    }


def straightness():
    """Over twelve real tables: the geometric mean of Tetrad's nonlinearity, mean R-squared, and tables made worse."""
    rows = []
    for _, df in problems.real(problems.CURVED):
        marked = peers.neighbours(raw := df.to_numpy(float))
        figures = {
            name: (peers.nonlinearity(each, marked), (np.corrcoef(each.T) ** 2)[marked].mean())
            for name, each in transforms(raw).items()
        }
        rows += [
            (name, gain, r2, gain > figures["raw"][0] + 1e-9 or r2 < figures["raw"][1] - 1e-9)
            for name, (gain, r2) in figures.items()
        ]
    for name, group in pd.DataFrame(rows, columns=["name", "gain", "r2", "harmed"]).groupby("name", sort=False):
        yield {
            "method": name,
            "nonlinearity": np.exp(np.log(group.gain).mean()),
            "R2": group.r2.mean(),
            "harmed": group.harmed.sum(),
        }


def unwarping():
    """1 - corr(output, latent)^2 for each sort of error, over all warps; DirectLiNGAM's F1 for the non-normal ones."""
    errors, scores = {}, {}
    for seed, (kind, warp) in enumerate((kind, warp) for kind in problems.ERRORS for warp in list(problems.WARPS) * 2):
        seen, latent, edges = problems.warped_system(np.random.default_rng(seed), 2_000, 8, kind, warp)
        for name, each in transforms(seen).items():
            errors.setdefault(name, {}).setdefault(kind, []).append(
                1 - np.mean(np.diag(np.corrcoef(each.T, latent.T), 8) ** 2)
            )
            if kind != "normal" and warp != "none":
                scores.setdefault(name, []).append(LINGAM["f1_score"](LINGAM["edges"](each), edges))
    for name, by_kind in errors.items():
        yield {
            "method": name,
            **{kind: np.mean(losses) for kind, losses in by_kind.items()},
            "F1": np.mean(scores[name]),
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore", pdlinear.LinearizeWarning)
    run(recovery, prediction, straightness, unwarping)
