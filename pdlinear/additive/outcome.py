"""From a score, the sum of the terms, to the distribution of a numeric target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve, Line
from pdlinear.numerics.grid import Grid

PROBABILITIES = 1 / (1 + np.exp(-np.linspace(-8, 8, 49)))
_BRANCH_CELLS, _BRANCH_DRAWS = 1_024, 8


@dataclass(frozen=True)
class Inverse:
    """The way back from θ to the target: values of θ and their targets, or none if θ turns."""

    thetas: Floats
    targets: Floats

    def draws(self, curve: KnotCurve, thetas: Floats) -> Floats:
        """Equally likely targets for each value of θ, along a new last axis."""
        if len(self.thetas):
            return np.interp(thetas, self.thetas, self.targets)[..., None]
        ranks = (np.arange(_BRANCH_CELLS) + 0.5) / _BRANCH_CELLS
        cells = np.interp(ranks, np.cumsum(curve.mass) - curve.mass / 2, curve.grid.knots)
        order = np.argsort(at_cells := curve(cells))
        first = np.searchsorted(at_cells[order], thetas) - _BRANCH_DRAWS // 2
        return cells[order][first.clip(0, _BRANCH_CELLS - _BRANCH_DRAWS)[..., None] + np.arange(_BRANCH_DRAWS)]


@dataclass(frozen=True)
class Outcome:
    """The target's `means` at `scores`, and the residuals' quantiles at `anchors`: shape (anchors, PROBABILITIES).

    Past the ends a prediction follows the chord from each of `chords` to its end, and stays within `bounds`.
    No target lies inside any of the `empty_stretches`, of shape (stretches, 2), beside a large tie.
    """

    scores: Floats
    means: Floats
    chords: Floats
    bounds: tuple[float, float]
    inverse: Inverse
    anchors: Floats
    residual_quantiles: Floats
    empty_stretches: Floats

    def mean(self, scores: Floats) -> Floats:
        return self._read(self.means, scores)

    def uncorrected(self, curve: KnotCurve) -> "Outcome":
        """With the means that the target's curve and the spread of the residuals give alone."""
        residuals = self.residuals_at(np.linspace(0.01, 0.99, 50))
        residuals -= residuals.mean(axis=1, keepdims=True)
        return replace(self, means=self.inverse.draws(curve, self.scores[:, None] + residuals).mean(axis=(1, 2)))

    def quantile(self, curve: KnotCurve, probability: float, scores: Floats, doubt: Floats | None = None) -> Floats:
        """`doubt` is each score's own standard error, where it lies past the data."""
        if doubt is not None:
            lower, upper = self.residual_quantiles[:, [19, 29]].mean(axis=0)
            spread = (upper - lower) / 2
            scores = scores + NormalDist().inv_cdf(probability) * (np.hypot(spread, doubt) - spread)
        # A rising curve maps quantile to quantile. Any other needs the whole distribution.
        rising = len(self.inverse.thetas) and self.inverse.targets[-1] > self.inverse.targets[0]
        probabilities = np.array([probability]) if rising else np.linspace(0.0025, 0.9975, 200)
        draws = self.inverse.draws(curve, self.scores[:, None] + self.residuals_at(probabilities))
        quantiles = self._read(np.quantile(draws.reshape(len(self.scores), -1), probability, axis=1), scores)
        # A limit just past a tie would leave out all of its rows.
        for low, high in self.empty_stretches:
            inside = (quantiles > low) & (quantiles < high)
            quantiles[inside] = np.where(quantiles[inside] - low < high - quantiles[inside], low, high)
        return quantiles

    def residuals_at(self, probabilities: Sequence[float] | Floats) -> Floats:
        """These quantiles of the residuals: shape (scores, probabilities)."""
        by_anchor = [np.interp(probabilities, PROBABILITIES, row) for row in self.residual_quantiles]
        return np.array([np.interp(self.scores, self.anchors, each) for each in np.transpose(by_anchor)]).T

    def _read(self, values: Floats, scores: Floats) -> Floats:
        ends, at_ends = self.scores[[0, -1]], values[[0, -1]]
        beyond, further = 2 * ends - self.chords, 2 * at_ends - np.interp(self.chords, self.scores, values)
        knots = np.concatenate([beyond[:1], self.scores, beyond[1:]])
        return Line(Grid(knots), np.concatenate([further[:1], values, further[1:]]))(scores).clip(*self.bounds)
