"""Multinomial logistic regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints

# The prior standard deviation of a slope. It keeps them finite where the levels are fully separated.
_SLOPE_SD = 10.0


@dataclass(frozen=True)
class Softmax:
    """The chances of the levels, from scores. `slopes` has shape (scores, levels)."""

    slopes: Floats
    intercepts: Floats

    @classmethod
    def fit(cls, scores: Any, levels: Ints, weights: Floats, shares: Floats) -> "Softmax":
        """`scores`, dense or sparse, has shape (rows, scores) and values of order one. `shares` are the levels'."""
        from scipy.optimize import minimize

        rows, shape, start = np.arange(len(levels)), (scores.shape[1] + 1, len(shares)), np.log(shares + 1e-12)

        def loss(flat: Floats) -> tuple[float, Floats]:
            departure = flat.reshape(shape)
            misses = cls(departure[:-1], start + departure[-1])(scores)
            value = flat @ flat / (2 * _SLOPE_SD**2) - weights @ np.log(misses[rows, levels] + 1e-300)
            misses[rows, levels] -= 1
            misses *= weights[:, None]
            return value, np.append(scores.T @ misses, misses.sum(axis=0)) + flat / _SLOPE_SD**2

        found = minimize(loss, np.zeros(shape[0] * shape[1]), jac=True, method="L-BFGS-B").x.reshape(shape)
        return cls(found[:-1], start + found[-1])

    def __call__(self, scores: Any) -> Floats:
        """From shape (rows, scores) to (rows, levels)."""
        logits = scores @ self.slopes + self.intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
