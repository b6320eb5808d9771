"""From the sum of the predictors' curves to the distribution of a numeric target.

Inverting the target's curve at the score gives a biased prediction. So the inverse is averaged over
the residuals (Duan's smearing), taking those of rows with similar scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.located import Located

# Odd counts put zero in the middle of a bin, where rounding error cannot move it to another.
_SCORE_BINS, _RESIDUAL_BINS = 63, 255
_SCORE_BEND = 1.5
_LEVELS = 1 / (1 + np.exp(-np.linspace(-8, 8, 49)))
_BRANCH_CELLS, _BRANCH_DRAWS = 1_024, 8
_WINDOW = 3.0  # half its width, in rows to the power 0.7


@dataclass(frozen=True)
class ResidualTable:
    """Rows counted by score and residual. `totals` holds each score bin's summed score, residual and
    target, the last on a scale from 0 to 1.
    """

    counts: Floats
    totals: Floats

    @classmethod
    def of(cls, rows: Located, curves: Sequence[Floats], target: Grid, spreads: tuple[float, float]) -> "ResidualTable":
        """`spreads` are the standard deviations of the scores and of the residuals."""
        counts, totals = np.zeros(_SCORE_BINS * _RESIDUAL_BINS), np.zeros((3, _SCORE_BINS))
        for piece in rows.pieces():
            scores = piece.scores(curves[:-1])
            residuals = piece.curve(-1, curves[-1]) - scores
            by_score = _bins(scores, _SCORE_BEND * spreads[0], _SCORE_BINS)
            cells = by_score * _RESIDUAL_BINS + _bins(residuals, spreads[1], _RESIDUAL_BINS)
            counts += np.bincount(cells, piece.weights, len(counts))
            for total, values in zip(totals, (scores, residuals, piece.curve(-1, target.unit_knots))):
                total += np.bincount(by_score, values if piece.weights is None else values * piece.weights, len(total))
        return cls(counts.reshape(_SCORE_BINS, -1), totals)

    def __add__(self, other: "ResidualTable") -> "ResidualTable":
        return ResidualTable(self.counts + other.counts, self.totals + other.totals)


@dataclass(frozen=True)
class Outcome:
    """The target's mean by score, and residual quantiles at the scores in `anchors`, end to end.

    Past the scores seen, a prediction continues its own trend. The inverse of the target's curve
    would be no guide there, since it is all but vertical wherever that curve ends flat.
    """

    mean: KnotCurve
    anchors: Floats
    residual_quantiles: Floats

    @classmethod
    def of(cls, table: ResidualTable, target: KnotCurve, spread: float, inflation: float) -> "Outcome":
        """`inflation` is how much wider the residuals of new rows will be than those of the fit."""
        occupied = table.counts.sum(axis=1) > 0
        counts, totals = table.counts[occupied], table.totals[:, occupied]
        sizes = counts.sum(axis=1)
        centres, ranks = totals[0] / sizes, np.cumsum(sizes) - sizes / 2
        window = np.maximum(1 - np.abs(ranks[:, None] - ranks) / (_WINDOW * sizes.sum() ** 0.7), 0)
        window /= (window @ sizes)[:, None]
        shares = window @ counts
        edges = _bin_edges(spread)
        middles = (edges[1:] + edges[:-1]) / 2
        binning_error = window @ totals[1] - shares @ middles

        used = counts.any(axis=0)
        draws = _targets(target, (centres + binning_error)[:, None] + middles[used])
        if target.grid.period is None:
            means = _calibrated(
                (draws.mean(axis=2) * shares[:, used]).sum(axis=1), target.grid, window, sizes, totals[2]
            )
        else:
            means = _circular_means(draws, shares[:, used], target.grid.period)

        anchors = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], 12) - 1e-6))
        below = np.cumsum(np.insert(shares[anchors], 0, 0, axis=1), axis=1)
        quantiles = np.array([np.interp(_LEVELS, row, edges) for row in below])
        if len(centres) == 1:
            mean = KnotCurve(Grid(centres + [-1, 1]), means.repeat(2), np.full(2, 0.5))
        else:
            mean = KnotCurve(Grid(centres), means, sizes / sizes.sum())
        return cls(mean, centres[anchors], quantiles.ravel() * inflation)

    def residuals_at(self, levels: Sequence[float] | Floats) -> Floats:
        """These quantiles of the residuals, in a row for each knot of `mean`."""
        by_anchor = [np.interp(levels, _LEVELS, row) for row in self.residual_quantiles.reshape(len(self.anchors), -1)]
        return np.array([np.interp(self.mean.grid.knots, self.anchors, each) for each in np.transpose(by_anchor)]).T

    def quantile(self, target: KnotCurve, level: float) -> KnotCurve:
        """The target's quantile as a function of the score."""
        scores = self.mean.grid.knots
        # An increasing curve maps quantile to quantile. Any other needs the whole distribution.
        rising = target.invertible and target.values[-1] > target.values[0]
        levels = np.array([level]) if rising else np.linspace(0.0025, 0.9975, 200)
        draws = _targets(target, scores[:, None] + self.residuals_at(levels)).reshape(len(scores), -1)
        return replace(self.mean, values=np.quantile(draws, level, axis=1))


def _targets(target: KnotCurve, curve_values: Floats) -> Floats:
    """Equally likely values of the target for each value of its curve, along a third axis."""
    curve_values = curve_values.clip(target.values.min(), target.values.max())
    if target.invertible:
        order = np.argsort(target.values)
        return np.interp(curve_values, target.values[order], target.grid.knots[order])[..., None]
    ranks = (np.arange(_BRANCH_CELLS) + 0.5) / _BRANCH_CELLS
    cells = np.interp(ranks, np.cumsum(target.mass) - target.mass / 2, target.grid.knots)
    order = np.argsort(at_cells := target(cells))
    first = np.searchsorted(at_cells[order], curve_values) - _BRANCH_DRAWS // 2
    return cells[order][first.clip(0, _BRANCH_CELLS - _BRANCH_DRAWS)[..., None] + np.arange(_BRANCH_DRAWS)]


def _calibrated(means: Floats, target: Grid, window: Floats, sizes: Floats, totals: Floats) -> Floats:
    """Scale the means so that in each window they add up to the targets themselves.

    Smearing alone is biased where the target has ties, or its curve is nearly flat.
    """
    low, width = target.knots[0], target.knots[-1] - target.knots[0]
    unit = (means - low) / width + 1e-12
    return low + width * (unit * (window @ totals) / (window @ (sizes * unit))).clip(0, 1)


def _circular_means(draws: Floats, chances: Floats, period: float) -> Floats:
    directions = (np.exp(2j * np.pi * draws / period).mean(axis=2) * chances).sum(axis=1)
    return np.unwrap(np.angle(directions)) * period / (2 * np.pi)


def _bins(values: Floats, spread: float, count: int) -> np.ndarray:
    """Bins that are narrow within `spread` of zero and widen without bound."""
    squashed = values / (np.abs(values) + spread)
    return (squashed * (count / 2 - 1e-9) + count / 2).astype(np.intp)


def _bin_edges(spread: float) -> Floats:
    squashed = np.linspace(-1, 1, _RESIDUAL_BINS + 1).clip(-0.995, 0.995)
    return spread * squashed / (1 - np.abs(squashed))
