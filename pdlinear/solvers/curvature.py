"""Cubic against linear regression of many columns on one, with a test that allows uneven spread."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, chunks
from pdlinear.numerics.moments import Cubic, first_powers


@dataclass(frozen=True)
class Curvature:
    """Arrays of one shape. `unevenness` is the R-squared of the residuals' size on the cubic."""

    rows: Floats
    r: Floats
    gain: Floats
    pvalue: Floats
    unevenness: Floats

    @classmethod
    def among(cls, columns: Floats, fewest_rows: int) -> "Curvature":
        """From each row of `columns` to each other one, on the cells that both have. NaN where too few do."""
        present = columns == columns
        groups: dict[bytes, list[int]] = {}
        for j, pattern in enumerate(np.packbits(present, axis=1)):
            groups.setdefault(pattern.tobytes(), []).append(j)
        figures = np.full((5, len(columns), len(columns)), np.nan)
        for effects in groups.values():
            stack = columns if len(groups) == 1 else columns[effects]
            for cause, values in enumerate(columns):
                shared = present[cause] & present[effects[0]]
                figures[0, cause, effects] = count = np.count_nonzero(shared)
                if count >= fewest_rows:
                    pair = (values, stack) if count == len(shared) else (values[shared], stack[:, shared])
                    figures[1:, cause, effects] = _regress(*pair)
        return cls(*figures)


def _regress(cause: Floats, effects: Floats) -> Floats:
    from statsmodels.regression.linear_model import OLS

    rows = len(cause)
    raised = first_powers((cause - cause.mean()) / (cause.std() + 1e-150), 3)
    moments = np.append(raised.mean(axis=1), raised @ raised[2] / rows)
    terms = np.array([np.ones(rows), *Cubic.of(moments).whiten(raised - moments[:3, None])])
    # A column with two or three values has no square or no cube of its own.
    slopes, used = np.zeros((len(effects), 4)), np.abs(terms).max(axis=1) > 0
    slopes[:, used] = OLS(effects.T, terms[used].T, hasconst=True).fit().params.reshape(used.sum(), -1).T

    # A score test: the variance of the two bend coefficients is taken from the line's residuals, row by row.
    # Each is inflated by its leverage, as in HC3, so that a far-out row cannot vouch for itself.
    bends = terms[2:] / np.maximum(1 - (1 + terms[1] ** 2) / rows, 1e-6)
    weights = np.array([bends[0] ** 2, bends[0] * bends[1], bends[1] ** 2, terms[0]])
    sizes, squares = np.zeros((2, len(effects), 4))
    for piece in chunks(rows, max(1_024, 4 * CHUNK // len(effects))):
        residuals = slopes[:, :2] @ terms[:2, piece]
        residuals -= effects[:, piece]
        sizes += np.abs(residuals, out=residuals) @ terms[:, piece].T / rows
        squares += np.square(residuals, out=residuals) @ weights[:, piece].T / rows

    variance = squares[:, 3] + slopes[:, 1] ** 2 + 1e-300
    covariance = squares[:, [[0, 1], [1, 2]]] / rows + 1e-24 * np.eye(2)
    statistic = (slopes[:, None, 2:] @ np.linalg.pinv(covariance) @ slopes[:, 2:, None]).ravel()
    freedom = int(used[2:].sum())
    unevenness = (sizes[:, 1:] ** 2).sum(axis=1) / np.maximum(squares[:, 3] - sizes[:, 0] ** 2, 1e-24)
    gain = (slopes[:, 2:] ** 2).sum(axis=1) / variance
    return np.array([slopes[:, 1] / np.sqrt(variance), gain, _chi_square_tail(statistic, freedom), unevenness])


def _chi_square_tail(statistic: Floats, freedom: int) -> Floats:
    from scipy.special import chdtrc

    return chdtrc(freedom, np.maximum(statistic, 0)) if freedom else np.ones(len(statistic))
