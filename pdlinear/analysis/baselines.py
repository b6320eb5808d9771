"""Plain linear and logistic regression, for a model to be compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlinear.analysis.folds import Fold
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.multinomial import Softmax
from pdlinear.record import Column


@dataclass(frozen=True)
class Baselines:
    """`design` is sparse: a constant, dummies for levels, standardised numbers, and an indicator for any gaps."""

    design: Any
    weights: Floats

    @classmethod
    def of(cls, columns: Sequence[Column], values: Sequence[Floats], weights: Floats) -> "Baselines":
        """The last of the columns is the target."""
        from scipy import sparse

        blocks = [sparse.csr_array(np.ones((len(weights), 1)))]
        for column, cells in zip(columns[:-1], values):
            gaps = np.isnan(cells)
            if column.has_levels:
                codes = np.where(gaps, column.level_count + 1, cells).astype(np.intp)
                blocks.append(sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes))))
            elif not gaps.all():
                centred = np.nan_to_num(cells - np.nanmedian(cells))
                centred /= np.abs(centred).max() or 1
                blocks.append(sparse.csr_array(np.column_stack([centred / (centred.std() or 1), gaps])))
        return cls(sparse.hstack(blocks, "csr"), weights)

    def linear(self, fold: Fold, goals: Floats) -> Floats:
        """Least squares of each column of `goals`, read at the test rows."""
        train, test = self._used(fold[0]), fold[1]
        weighted, centre = self.design[train].T.multiply(self.weights[train]).tocsr(), goals[train].mean(axis=0)
        gram = (weighted @ self.design[train]).toarray()
        # The dummies add up to the constant. A trace of a ridge settles that far sooner than a pseudo-inverse would.
        gram.flat[:: len(gram) + 1] += 1e-11 * gram[0, 0]
        return centre + self.design[test] @ np.linalg.solve(gram, weighted @ (goals[train] - centre))

    def logistic(self, fold: Fold, codes: Ints, count: int) -> Floats:
        train, test = self._used(fold[0]), fold[1]
        weights = self.weights[train] / self.weights[train].mean()
        shares = np.bincount(codes[train], weights, count) / len(train)
        return Softmax.fit(self.design[train], codes[train], weights, shares)(self.design[test])

    def _used(self, rows: Ints) -> Ints:
        return rows[self.weights[rows] > 0]
