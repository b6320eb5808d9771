"""The systems that pdlinear is measured against. R is found through the RSCRIPT variable."""

import contextlib
import io
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats


def in_r(code, table):
    """The value of R code in which `d` is the table, `y` its last column and `x` the others."""
    table = np.asarray(table, "<f8")
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "given").as_posix(), Path(folder, "taken").as_posix()
        table.T.tofile(given)
        script = f"""suppressMessages(library(acepack))
            d <- matrix(readBin("{given}", "double", {table.size}), nrow={len(table)})
            x <- d[, -ncol(d), drop=FALSE]; y <- d[, ncol(d)]
            writeBin(as.double({{ {code} }}), "{taken}")"""
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "-e", script], check=True)
        return np.fromfile(taken, "<f8")


def r_seconds(code, table, repeats=1):
    """The fastest of several runs, timed inside R."""
    return in_r(f"min(replicate({repeats}, {{ t <- Sys.time(); {code}; as.double(Sys.time() - t, 'secs') }}))", table)[
        0
    ]


def acepack_transform(table):
    return in_r("a <- ace(x, y); cbind(a$tx, a$ty)", table).reshape(-1, len(table)).T


def r_predictions(table, folds, categorical):
    """Out-of-fold predictions by acepack, smeared over its residuals, and by mgcv."""
    code = f"""
        fold <- y; y <- x[, ncol(x)]; x <- x[, -ncol(x), drop=FALSE]; p <- ncol(x)
        cats <- c({", ".join(str(j + 1) for j in categorical)})
        at <- function(a, b, new) approx(a, b, new, rule=2, ties=mean)$y
        frame <- data.frame(x); for (j in cats) frame[[j]] <- factor(frame[[j]]); frame$y <- y
        out <- matrix(0, nrow(x), 2)
        for (k in unique(fold)) {{
          i <- fold != k; a <- ace(x[i, ], y[i], cat=cats, mon=0)
          score <- rowSums(sapply(1:p, function(j) at(x[i, j], a$tx[, j], x[!i, j])))
          noise <- quantile(a$ty - rowSums(a$tx), ppoints(50))
          out[!i, 1] <- rowMeans(matrix(at(a$ty, y[i], outer(score, noise, "+")), sum(!i)))
          terms <- sapply(1:p, function(j) {{ m <- length(unique(x[i, j]))
            if (j %in% cats || m < 4) names(frame)[j]
            else sprintf("s(%s, bs='cr', k=%d)", names(frame)[j], min(10, m - 1)) }})
          out[!i, 2] <- predict(mgcv::bam(reformulate(terms, "y"), data=frame[i, ]), frame[!i, ])
        }}
        out"""
    return in_r(code, np.column_stack([table, folds])).reshape(2, -1)


def pypi_ace(table):
    from ace.ace import ACESolver

    solver = ACESolver()
    solver.specify_data_set(list(table.T[:-1]), table[:, -1])
    with contextlib.redirect_stdout(io.StringIO()):
        solver.solve()


def normal_scores(table):
    return stats.norm.ppf(stats.rankdata(table, axis=0) / (len(table) + 1))


def neighbours(table):
    strength = np.abs(np.corrcoef(stats.rankdata(table, axis=0).T)) - 2 * np.eye(table.shape[1])
    return (strength >= 0.15) | (strength == strength.max(axis=1, keepdims=True))


def standardize(values):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def cubic_gain(u, v):
    square = u * u
    powers = np.array([np.ones_like(u), u, square, square * u])
    moments, total = powers @ v, v @ v
    return moments @ np.linalg.lstsq(powers @ powers.T, moments, rcond=1e-13)[0] / total - (moments[1] / total) ** 2


def two_way_gain(column, others):
    return sum(cubic_gain(column, other) + cubic_gain(other, column) for other in others)


def nonlinearity(table, marked):
    columns = np.ascontiguousarray(standardize(table).T)
    return np.mean([two_way_gain(column, columns[row]) / (2 * row.sum()) for column, row in zip(columns, marked)])


def direct_tetrad(table):
    """Tetrad's Linearizer, computed on the rows one candidate at a time."""
    start = np.ascontiguousarray(standardize(table).T)
    current, marked = start.copy(), neighbours(table)
    for _ in range(3):
        changed = False
        for i, column in enumerate(start):
            others = current[marked[i]]
            best = two_way_gain(current[i], others)
            for value in np.linspace(-2, 3, 21):
                candidate = standardize(stats.yeojohnson(column, value))
                if (gain := two_way_gain(candidate, others)) < best - 1e-9:
                    best, current[i], changed = gain, candidate, True
        if not changed:
            break
    return current.T


def _typed(df, target):
    """The predictors as floats and categories under plain names, and the target."""
    columns = (cells for label, cells in df.items() if label != target and cells.nunique() > 1)
    typed = (
        cells.astype(float) if cells.dtype.kind in "iufb" else cells.astype(str).astype("category") for cells in columns
    )
    return pd.concat(typed, axis=1, ignore_index=True).add_prefix("c"), df[target]


def lightgbm(df, target):
    """Stopped early on a fifth of the rows, then fitted again on all."""
    import lightgbm as lgb

    (X, y), cut = _typed(df, target), len(df) // 5
    options = {"learning_rate": 0.05, "n_jobs": 1, "verbose": -1}
    stop = {"eval_set": [(X[:cut], y[:cut])], "callbacks": [lgb.early_stopping(30, verbose=False)]}
    trees = lgb.LGBMRegressor(n_estimators=1_000, **options).fit(X[cut:], y[cut:], **stop).best_iteration_
    return lgb.LGBMRegressor(n_estimators=max(trees, 1), **options).fit(X, y)


def ebm(df, target):
    from interpret.glassbox import ExplainableBoostingRegressor

    return ExplainableBoostingRegressor(outer_bags=2, n_jobs=1).fit(*_typed(df, target))
