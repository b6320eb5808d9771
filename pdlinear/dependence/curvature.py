"""Cubic against linear regression of many columns on one, with a test that allows uneven spread."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, chunks
from pdlinear.numerics.cubic import Cubic, cubic_regressions, first_powers

_HEAVY_TAILED_KURTOSIS = 9.0
# The score statistic cannot pass the number of rows, so in a table shorter than this it misses even an exact curve.
_ROWS_FOR_SCORE_TEST_ALONE = 100


@dataclass(frozen=True)
class Curvature:
    """Arrays of one shape. `unevenness` is the R² of the residuals' size on the cubic."""

    rows: Floats
    r: Floats
    gain: Floats
    pvalue: Floats
    unevenness: Floats

    @classmethod
    def among(
        cls, columns: Floats, weights: Floats | None, frequencies: Floats | None, fewest_rows: int
    ) -> "Curvature":
        """From each row of `columns` to each other one, on the cells that both have. NaN where too few do."""
        present, ones = columns == columns, np.ones(columns.shape[1])
        counts = Counts(ones if weights is None else weights, ones if frequencies is None else frequencies)
        groups: dict[bytes, list[int]] = {}
        for j, pattern in enumerate(np.packbits(present, axis=1)):
            groups.setdefault(pattern.tobytes(), []).append(j)
        figures = np.full((6, len(columns), len(columns)), np.nan)
        for effects in groups.values():
            stack = columns if len(groups) == 1 else columns[effects]
            for cause, values in enumerate(columns):
                shared = present[cause] & present[effects[0]]
                figures[0, cause, effects] = size = counts.weights @ shared
                if size > fewest_rows - 1e-6:
                    pair = (
                        (values, stack, counts)
                        if shared.all()
                        else (values[shared], stack.compress(shared, axis=1), counts[shared])
                    )
                    figures[1:, cause, effects] = _regress(*pair)
        return cls(figures[0], figures[1], cubic_regressions(figures[1:4])[1], figures[4], figures[5])


@dataclass(frozen=True)
class Counts:
    """Each row's weight, and the number of repeated rows that it stands for."""

    weights: Floats
    frequencies: Floats

    def __getitem__(self, rows: np.ndarray) -> "Counts":
        return Counts(self.weights[rows], self.frequencies[rows])


def _regress(cause: Floats, effects: Floats, counts: Counts) -> Floats:
    """For each effect: its correlations with the three orthonormal polynomials, the p-value and the unevenness."""
    size = counts.weights.sum()
    shares = counts.weights / size
    centred = cause - shares @ cause
    raised = first_powers(centred / (np.sqrt(shares @ centred**2) + 1e-150), 3)
    moments = np.append(raised @ shares, raised @ (raised[2] * shares))
    terms = np.array([np.ones(len(cause)), *Cubic.of(moments).whiten(raised - moments[:3, None])])
    slopes = effects @ (terms * shares).T
    statistic, error, sizes = _test_bends(terms, effects, slopes, counts, fitted=2)
    pvalues, df = _chi_square_tail(statistic, terms), np.count_nonzero(terms[2:].any(axis=1))
    if moments[3] > _HEAVY_TAILED_KURTOSIS:
        damping, bounded = _bounded_terms(cause, shares)
        damped = effects * damping
        pvalues = _chi_square_tail(
            _test_bends(bounded, damped, damped @ (bounded * shares).T, counts, fitted=4)[0], bounded
        )
    elif size < _ROWS_FOR_SCORE_TEST_ALONE and df:
        from scipy.special import fdtrc

        # Both the robust and the classical Wald test must agree, since either alone is lax in its own way.
        robust, left, _ = _test_bends(terms, effects, slopes, counts, fitted=4)
        classical = (size - 4) * (slopes[:, 2:] ** 2).sum(axis=1) / (left + 1e-300)
        pvalues = np.minimum(pvalues, 2 * fdtrc(df, size - 4, np.minimum(robust, classical).clip(0) / df))
    correlations = slopes[:, 1:] / np.sqrt(error + slopes[:, 1] ** 2 + 1e-300)[:, None]
    unevenness = (sizes[:, 1:] ** 2).sum(axis=1) / np.maximum(error - sizes[:, 0] ** 2, 1e-24)
    return np.array([*correlations.T, pvalues, unevenness])


def _test_bends(
    terms: Floats, effects: Floats, slopes: Floats, counts: Counts, fitted: int
) -> tuple[Floats, Floats, Floats]:
    """A test statistic for the last two terms, the mean squared residual, and the slopes of the absolute residuals.

    The terms' variance is taken row by row from the residuals of the first `fitted` terms, inflated by
    leverage. Four terms give the HC3 Wald test. Two give its score test, which is safer at high leverage.
    """
    shares = counts.weights / counts.weights.sum()
    unit_shares = shares / counts.frequencies
    bends = terms[2:] / np.maximum(1 - np.einsum("kn,kn->n", terms[:fitted], terms[:fitted]) * unit_shares, 1e-6)
    scaled = bends * unit_shares
    products = (
        np.array([scaled[0] * bends[0], scaled[0] * bends[1], scaled[1] * bends[1], np.ones(len(shares))]) * shares
    )
    sizes, squares = np.zeros((2, len(effects), 4))
    for piece in chunks(len(shares), max(1_024, 4 * CHUNK // len(effects))):
        residuals = slopes[:, :fitted] @ terms[:fitted, piece]
        residuals -= effects[:, piece]
        sizes += np.abs(residuals, out=residuals) @ (terms[:, piece] * shares[piece]).T
        squares += np.square(residuals, out=residuals) @ products[:, piece].T
    # The covariance of the two slopes is [[a, b], [b, c]]. The ridge stands in for a term that is absent.
    ridge = 1e-24 + 1e-12 * (squares[:, 0] + squares[:, 2])
    a, b, c, (first, second) = squares[:, 0] + ridge, squares[:, 1], squares[:, 2] + ridge, slopes[:, 2:].T
    return (c * first**2 - 2 * b * first * second + a * second**2) / (a * c - b * b), squares[:, 3], sizes


def _bounded_terms(cause: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """A damping for each row, and terms for a damped regression in which no row has much leverage.

    In a heavy tail the plain cubic rests on a few rows, and a valid test of it has no power. A line is
    still a line when damped, so this tests the same hypothesis.
    """
    distance = cause - _median(cause, shares)
    scaled = distance / (1.5 * _median(np.abs(distance[distance != 0]), shares[distance != 0]))
    damping = 1 / np.sqrt(1 + scaled * scaled)
    terms = damping * np.array([np.ones(len(cause)), scaled, *first_powers(scaled * damping, 3)[1:]])
    for k, term in enumerate(terms):
        term -= terms[:k] @ (term * shares) @ terms[:k]
        size = np.sqrt(shares @ term**2)
        term *= (size > 1e-9) / max(size, 1e-9)
    return damping, terms


def _median(values: Floats, shares: Floats) -> float:
    order = np.argsort(values)
    running = np.cumsum(shares[order])
    return float(values[order[np.searchsorted(running, running[-1] * (0.5 + 1e-9))]])


def _chi_square_tail(statistic: Floats, terms: Floats) -> Floats:
    from scipy.special import chdtrc

    df = np.count_nonzero(terms[2:].any(axis=1))
    return chdtrc(df, np.maximum(statistic, 0)) if df else np.ones(len(statistic))
