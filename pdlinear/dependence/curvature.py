"""Cubic against linear regression of many columns on one, with a test that allows uneven spread."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdlinear.dependence.bends import Regressions, Responses
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.cubic import Cubic, cubic_regressions, first_powers
from pdlinear.numerics.threads import in_parallel, one_blas_thread

_HEAVY_TAILED_KURTOSIS = 9.0
# The score statistic cannot pass the number of rows, so in a table shorter than this it misses even an exact curve.
_ROWS_FOR_SCORE_TEST_ALONE = 100
# In a table this long, so few gaps change no row's leverage enough to move a p-value.
_FEW_GAPS, _ROWS_WITH_SLIGHT_LEVERAGE = 0.1, 1_000


@dataclass(frozen=True)
class Curvature:
    """Arrays of one shape. `unevenness` is the R² of the residuals' size on the cubic."""

    rows: Floats
    r: Floats
    gain: Floats
    pvalue: Floats
    unevenness: Floats

    @classmethod
    @one_blas_thread()
    def among(
        cls, columns: Floats, weights: Floats | None, frequencies: Floats | None, fewest_rows: int
    ) -> "Curvature":
        """From each row of `columns` to each other one, on the cells that both have. NaN where too few do."""
        present, length = columns == columns, columns.shape[1]
        counts = np.array([np.ones(length) if each is None else each for each in (weights, frequencies)])
        figures = np.full((6, len(columns), len(columns)), np.nan)
        for effects, rows in _alike_in_gaps(present):
            responses = Responses.of(columns[effects][:, rows])
            regress = partial(_regress, responses=responses, counts=counts[:, rows], fewest_rows=fewest_rows)
            found = in_parallel(regress, list(columns[:, rows]), len(columns) * responses.values.size / 4)
            figures[:, :, effects] = np.stack(list(found), axis=1)
        return cls(figures[0], figures[1], cubic_regressions(figures[1:4])[1], figures[4], figures[5])


def _alike_in_gaps(present: Mask) -> Iterator[tuple[list[int], Mask | slice]]:
    """Columns that can be regressed together, and their rows. A few gaps in a long table do not part them."""
    groups: dict[bytes, list[int]] = {}
    length = present.shape[1]
    nearly_whole = length - present.sum(axis=1) <= _FEW_GAPS * length * (length >= _ROWS_WITH_SLIGHT_LEVERAGE)
    for j, pattern in enumerate(np.packbits(present, axis=1)):
        groups.setdefault(b"" if nearly_whole[j] else pattern.tobytes(), []).append(j)
    return ((effects, present[effects[0]] if pattern else slice(None)) for pattern, effects in groups.items())


def _regress(cause: Floats, responses: Responses, counts: Floats, fewest_rows: int) -> Floats:
    """For each response: its rows, its correlations with the orthonormal polynomials, the p-value and the unevenness.

    `counts` holds the rows' weights and frequencies.
    """
    weights, frequencies = counts
    if np.isnan(cause.sum()):
        weights, cause = weights * (cause == cause), np.nan_to_num(cause)
    size = weights.sum()
    rows = size - np.bincount(responses.gap_columns, weights[responses.gap_rows], len(responses.values))
    figures, enough = np.full((6, len(rows)), np.nan), rows > fewest_rows - 1e-6
    figures[0] = rows
    if enough.any():
        figures[1:, enough] = _figures(cause, responses, weights / size, frequencies, size)[:, enough]
    return figures


def _figures(cause: Floats, responses: Responses, shares: Floats, frequencies: Floats, size: float) -> Floats:
    centred = (cause - shares @ cause) * (shares > 0)
    raised = first_powers(centred / (np.sqrt(shares @ centred**2) + 1e-150), 3)
    moments = np.append(raised @ shares, raised @ (raised[2] * shares))
    terms = np.array([np.ones(len(cause)), *Cubic.of(moments).whiten(raised - moments[:3, None])])
    cubics = Regressions(terms, responses, shares, frequencies)
    slopes, (statistic, error, sizes) = cubics.slopes, cubics.test(fitted=2)
    pvalues, df = _chi_square_tail(statistic, terms), np.count_nonzero(terms[2:].any(axis=1))
    if moments[3] > _HEAVY_TAILED_KURTOSIS:
        damping, bounded = _bounded_terms(cause, shares)
        damped = Regressions(bounded, replace(responses, values=responses.values * damping), shares, frequencies)
        pvalues = _chi_square_tail(damped.test(fitted=4)[0], bounded)
    elif size < _ROWS_FOR_SCORE_TEST_ALONE and df:
        from scipy.special import fdtrc

        # Both the robust and the classical Wald test must agree, since either alone is lax in its own way.
        robust, left, _ = cubics.test(fitted=4)
        classical = (size - 4) * (slopes[:, 2:] ** 2).sum(axis=1) / (left + 1e-300)
        pvalues = np.minimum(pvalues, 2 * fdtrc(df, size - 4, np.minimum(robust, classical).clip(0) / df))
    correlations = slopes[:, 1:] / np.sqrt(error + slopes[:, 1] ** 2 + 1e-300)[:, None]
    unevenness = (sizes[:, 1:] ** 2).sum(axis=1) / np.maximum(error - sizes[:, 0] ** 2, 1e-24)
    return np.array([*correlations.T, pvalues, unevenness])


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
