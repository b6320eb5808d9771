"""Cubic against linear regression of many columns on one, with a test that allows uneven spread."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, chunks
from pdlinear.numerics.moments import Cubic, first_powers

_HEAVY_TAILED_KURTOSIS = 9.0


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
                    pair = (values, stack) if count == len(shared) else (values[shared], stack.compress(shared, axis=1))
                    figures[1:, cause, effects] = _regress(*pair)
        return cls(*figures)


def _regress(cause: Floats, effects: Floats) -> Floats:
    """For each effect: the correlation, the gain, the p-value and the unevenness."""
    rows = len(cause)
    raised = first_powers((cause - cause.mean()) / (cause.std() + 1e-150), 3)
    moments = np.append(raised.mean(axis=1), raised @ raised[2] / rows)
    terms = np.array([np.ones(rows), *Cubic.of(moments).whiten(raised - moments[:3, None])])
    slopes = _slopes(terms, effects)
    pvalues, error, sizes = _test_bends(terms, effects, slopes, fitted=2)
    if moments[3] > _HEAVY_TAILED_KURTOSIS:
        weights, tamed = _tamed_terms(cause)
        weighted = effects * weights
        pvalues = _test_bends(tamed, weighted, weighted @ tamed.T / rows, fitted=4)[0]
    variance = error + slopes[:, 1] ** 2 + 1e-300
    unevenness = (sizes[:, 1:] ** 2).sum(axis=1) / np.maximum(error - sizes[:, 0] ** 2, 1e-24)
    return np.array(
        [slopes[:, 1] / np.sqrt(variance), (slopes[:, 2:] ** 2).sum(axis=1) / variance, pvalues, unevenness]
    )


def _slopes(terms: Floats, effects: Floats) -> Floats:
    """Coefficients on four orthonormal terms. A column with two or three values has zeros for the last ones."""
    from statsmodels.regression.linear_model import OLS

    slopes, used = np.zeros((len(effects), 4)), np.abs(terms).max(axis=1) > 0
    slopes[:, used] = OLS(effects.T, terms[used].T, hasconst=True).fit().params.reshape(used.sum(), -1).T
    return slopes


def _test_bends(terms: Floats, effects: Floats, slopes: Floats, fitted: int) -> tuple[Floats, Floats, Floats]:
    """A test of the last two terms, the mean squared residual, and the slopes of the absolute residuals.

    The terms' variance is taken row by row from the residuals of the first `fitted` terms, inflated by
    leverage. Four terms give the HC3 Wald test. Two give its score test, which is safer at high leverage.
    """
    rows = terms.shape[1]
    bends = terms[2:] / np.maximum(1 - np.einsum("kn,kn->n", terms[:fitted], terms[:fitted]) / rows, 1e-6)
    weights = np.array([bends[0] ** 2, bends[0] * bends[1], bends[1] ** 2, np.ones(rows)])
    sizes, squares = np.zeros((2, len(effects), 4))
    for piece in chunks(rows, max(1_024, 4 * CHUNK // len(effects))):
        residuals = slopes[:, :fitted] @ terms[:fitted, piece]
        residuals -= effects[:, piece]
        sizes += np.abs(residuals, out=residuals) @ terms[:, piece].T / rows
        squares += np.square(residuals, out=residuals) @ weights[:, piece].T / rows
    covariance = squares[:, [[0, 1], [1, 2]]] / rows + 1e-24 * np.eye(2)
    statistic = (slopes[:, None, 2:] @ np.linalg.pinv(covariance) @ slopes[:, 2:, None]).ravel()
    return _chi_square_tail(statistic, int(terms[2].any()) + int(terms[3].any())), squares[:, 3], sizes


def _tamed_terms(cause: Floats) -> tuple[Floats, Floats]:
    """Row weights, and terms for a weighted regression in which no row has much leverage.

    In a heavy tail the plain cubic rests on a few rows, and a valid test of it has no power. A line is
    still a line when weighted, so this tests the same hypothesis.
    """
    distance = cause - np.median(cause)
    scaled = distance / (1.5 * np.median(np.abs(distance[distance != 0])))
    weights = 1 / np.sqrt(1 + scaled * scaled)
    bounded = scaled * weights
    terms = np.array([weights, bounded, weights * bounded * bounded, weights * bounded * bounded * bounded])
    for k, term in enumerate(terms):
        term -= terms[:k] @ term / len(term) @ terms[:k]
        size = np.sqrt(term @ term / len(term))
        term *= (size > 1e-9) / max(size, 1e-9)
    return weights, terms


def _chi_square_tail(statistic: Floats, freedom: int) -> Floats:
    from scipy.special import chdtrc

    return chdtrc(freedom, np.maximum(statistic, 0)) if freedom else np.ones(len(statistic))
