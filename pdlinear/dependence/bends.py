"""Regressions of many columns on the same four terms, and a robust test of the last two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, Ints, chunks


@dataclass(frozen=True)
class Responses:
    """`values` has shape (columns, rows), with 0 for a gap. The gaps are listed in order of their rows."""

    values: Floats
    gap_columns: Ints
    gap_rows: Ints

    @classmethod
    def of(cls, values: Floats) -> "Responses":
        rows, columns = np.nonzero(np.isnan(values).T)
        return cls(np.nan_to_num(values) if len(rows) else values, columns, rows)

    def sums_over_gaps(self, at_gaps: Floats) -> Floats:
        """From shape (..., gaps) to (columns, ...)."""
        sums = [
            np.bincount(self.gap_columns, each, len(self.values)) for each in at_gaps.reshape(-1, at_gaps.shape[-1])
        ]
        return np.transpose(sums).reshape(len(self.values), *at_gaps.shape[:-1])


@dataclass(frozen=True)
class Regressions:
    """`terms` has shape (4, rows), and is orthonormal under `shares`. A term that is absent is all zero.

    `frequencies` counts the repeated rows that each row stands for. A response's gaps make the terms a little
    correlated on its rows, which `whitening` undoes. Leverages are left as they are on all the rows.
    """

    terms: Floats
    responses: Responses
    shares: Floats
    frequencies: Floats

    @cached_property
    def whitening(self) -> Floats:
        """For each response, the triangular matrix that makes the terms orthonormal on its rows."""
        if not len(rows := self.responses.gap_rows):
            return np.eye(4)[None]
        terms = self.terms[:, rows]
        grams = (1 + 1e-12) * np.eye(4) - self.responses.sums_over_gaps(terms[:, None] * (terms * self.shares[rows]))
        return np.linalg.inv(np.linalg.cholesky(grams))

    @cached_property
    def slopes(self) -> Floats:
        """Shape (responses, 4)."""
        return self._whitened(self.responses.values @ (self.terms * self.shares).T)

    def test(self, fitted: int) -> tuple[Floats, Floats, Floats]:
        """A test statistic for the last two terms, the mean squared residual, and the slopes of the absolute residuals.

        The terms' variance is taken row by row from the residuals of the first `fitted` terms, inflated by
        leverage. Four terms give the HC3 Wald test. Two give its score test, which is safer at high leverage.
        """
        terms, unit_shares = self.terms, self.shares / self.frequencies
        leverages = np.einsum("kn,kn->n", terms[:fitted], terms[:fitted]) * unit_shares
        scales = unit_shares * self.shares / np.maximum(1 - leverages, 1e-6) ** 2
        first, second = np.triu_indices(4) if len(self.responses.gap_rows) else np.array([[2, 2, 3], [2, 3, 3]])
        products = np.empty((len(first) + 1, len(scales)))
        for product, j, k in zip(products, first, second):
            np.multiply(terms[j] * scales, terms[k], out=product)
        products[-1] = self.shares
        sizes, squares = self._residual_sums(fitted, terms * self.shares, products)

        covariances = np.zeros((len(squares), 4, 4))
        covariances[:, first, second] = covariances[:, second, first] = squares[:, :-1]
        bends = self.whitening[:, 2:]
        (a, b), (_, c) = (bends @ covariances @ bends.transpose(0, 2, 1)).transpose(1, 2, 0)
        # The covariance of the two slopes is [[a, b], [b, c]]. The ridge stands in for a term that is absent.
        ridge, (square, cube) = 1e-24 + 1e-12 * (a + c), self.slopes[:, 2:].T
        a, c = a + ridge, c + ridge
        statistic = (c * square**2 - 2 * b * square * cube + a * cube**2) / (a * c - b * b)
        return statistic, squares[:, -1], self._whitened(sizes)

    def _residual_sums(self, fitted: int, by_size: Floats, by_square: Floats) -> tuple[Floats, Floats]:
        """The sums of the absolute residuals times each of `by_size`, and of the squared ones times `by_square`."""
        responses, count = self.responses, len(self.slopes)
        coefficients = (self.slopes[:, None, :fitted] @ self.whitening[:, :fitted, :fitted])[:, 0]
        sizes, squares = np.zeros((count, len(by_size))), np.zeros((count, len(by_square)))
        for piece in chunks(len(self.shares), max(1_024, CHUNK // count)):
            residuals = coefficients @ self.terms[:fitted, piece]
            residuals -= responses.values[:, piece]
            gaps = slice(*responses.gap_rows.searchsorted([piece.start, piece.stop]))
            residuals[responses.gap_columns[gaps], responses.gap_rows[gaps] - piece.start] = 0
            sizes += np.abs(residuals, out=residuals) @ by_size[:, piece].T
            squares += np.square(residuals, out=residuals) @ by_square[:, piece].T
        return sizes, squares

    def _whitened(self, sums: Floats) -> Floats:
        return (self.whitening @ sums[:, :, None])[:, :, 0]
