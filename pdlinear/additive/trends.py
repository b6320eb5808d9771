"""The simple monotone shapes around which a curve is smoothed."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import standardized_curves
from pdlinear.numerics.grid import Grid, midranks, normal_scores

# A pole lies past an end of the data, by these multiples of the way from that end to the median.
_POLES = np.geomspace(0.001, 3, 8)
# That way counts as at least this share of the range. With less, the variance of a cube would overflow.
_SHORTEST_WAY = 1e-40
_EXPONENTS = np.array([-1, -0.5, 0.5, 1.5, 2, 3])
_LOGIT_MARGINS = np.array([0.002, 0.01, 0.04, 0.15])
_CENTRAL_SCALES = np.array([0.5, 1, 2])
# Most relations are lines, and logs are the commonest of the rest.
_PRIOR_OF_LINE, _LOG_OVER_OTHERS = 0.6, 4.0


@dataclass(frozen=True)
class Trends:
    """`curves` has shape (knots, trends): standardised, rising, the line first.

    They are powers and logs of the distance from a pole, logits, and squashings about the median. All are placed by
    the column's own quantiles, so units do not matter. With outliers there are two `lines`: one that levels off
    before them, and one through them.
    """

    curves: Floats
    log_prior: Floats
    lines: int

    @classmethod
    def of(cls, grid: Grid, gram: Floats, for_target: bool = False) -> "Trends":
        mass = gram.sum(axis=1)
        positions = grid.winsorized_knots
        positions = (positions - positions[0]) / (positions[-1] - positions[0])
        lower, median, upper = np.interp([0.16, 0.5, 0.84], midranks(mass), positions)
        from_low = np.log1p(positions[:, None] / (_POLES * max(median, positions[1], _SHORTEST_WAY)))
        from_high = np.log1p((1 - positions[:, None]) / (_POLES * max(1 - median, 1 - positions[-2], _SHORTEST_WAY)))
        logs, signs = np.hstack([from_low, from_high]), np.repeat([1, -1], len(_POLES))
        powers = np.expm1(logs[:, :, None] * _EXPONENTS) * (signs[:, None] / _EXPONENTS)
        logits = np.log(positions[:, None] + _LOGIT_MARGINS)[:, :, None]
        logits = logits - np.log(1 - positions[:, None] + _LOGIT_MARGINS)[:, None]
        central = (positions[:, None] - median) / (_CENTRAL_SCALES * max(upper - lower, _SHORTEST_WAY) / 2)
        others = [powers.reshape(len(grid), -1), logits.reshape(len(grid), -1), np.arcsinh(central)]
        if not for_target:
            # Normal scores follow the chance spacing of the knots, which a target's likelihood would reward.
            others += [np.tanh(central), normal_scores(mass)[:, None]]
        lines = [positions, grid.unit_knots] if any(grid.outliers) and not for_target else [positions]
        curves = np.column_stack([*lines, logs * signs, *others])
        prior = np.ones(curves.shape[1])
        prior[len(lines) : len(lines) + len(signs)] = _LOG_OVER_OTHERS
        prior *= (1 - _PRIOR_OF_LINE) / prior[len(lines) :].sum()
        prior[: len(lines)] = _PRIOR_OF_LINE / len(lines)
        return cls(standardized_curves(curves, gram), np.log(prior), len(lines))

    def most_even(self) -> Floats:
        """The trend on which the knots are most evenly spaced, from 0 to 1: the scale on which to judge roughness."""
        spans = (self.curves - self.curves[0]) / (self.curves[-1] - self.curves[0])
        misfit = np.square(spans - np.linspace(0, 1, len(spans))[:, None]).sum(axis=0)
        return spans[:, np.argmin(len(spans) / 4 * np.log(misfit + 1e-9) - self.log_prior)]

    def average(self, log_likelihood: Floats) -> tuple[Floats, float]:
        """The posterior mean trend, or the line if that is more likely than not; and the variance of the choice."""
        weights = log_likelihood + self.log_prior
        weights = np.exp(weights - weights.max())
        weights /= weights.sum()
        return (self.curves[:, 0], 0.0) if weights[0] > 0.5 else (self.curves @ weights, 1 - weights[0])
