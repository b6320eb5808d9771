"""The transforms that a column may take in the pairwise search: those that have a name and leave it in good shape."""

from dataclasses import dataclass, replace

import numpy as np

from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.cubic import first_powers, standardized
from pdlinear.numerics.grid import Grid, normal_scores
from pdlinear.numerics.marginal import Marginal
from pdlinear.numerics.outliers import Range
from pdlinear.power.curve import PowerCurve
from pdlinear.power.expression import Expression
from pdlinear.power.tetrad import lambda_grid

FEWEST_VALUES_TO_BEND = 6
_POWERS = np.array([0, 0.5, -1, 2, 1 / 3, 0.25, -0.5, 1.5, 3, -2])
_OBSCURITY = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])
_OFFSETS = 1, 0.01, 0.1, 0.5, 10, 100, 1_000
# In cubic gain: for each step of a power's obscurity; for an offset that no zeros call for; for any other origin.
_COST_OF_POWER, _COST_OF_OFFSET, _COST_OF_ORIGIN = 0.001, 0.002, 0.02
_EACH_POWER = np.array([(power, 0, 0, _COST_OF_POWER * steps) for power, steps in zip(_POWERS, _OBSCURITY)])
# Other origins lie past an end of the data, by about these multiples of the way from that end to the median.
_POLES = np.array([0.01, 0.06, 0.25, 1])
_HIGHEST_KURTOSIS, _HEAVY_TAILS = 15.0, 9.0
# Each half of the rows keeps this share of the central 98% of the range and of the central 90%, or nearly what it had.
_LEAST_HALVES, _SLACK = (0.25, 0.205), 0.045
_LEAST_RISE, _LEAST_SLOPE = 0.02, 1e-5


@dataclass(frozen=True)
class Candidates:
    """`raised[k, c]` holds candidate c at the knots, standardised, to the power k + 1. The first is the line.

    A candidate's `cost` is how much nonlinearity it must remove, beyond a log, to be worth its harder name.
    Pinned candidates vary only in lambda, and have no names.
    """

    grid: Grid
    mass: Floats
    raised: Floats
    costs: Floats
    powers: Floats
    origins: Floats
    mirrored: Mask
    pinned: PowerCurve | None = None

    @classmethod
    def of(
        cls, grid: Grid, mass: Floats, marginal: Marginal, lambda_range: Range, pinned: PowerCurve | None
    ) -> "Candidates":
        mass, quantiles = mass / mass.sum(), marginal.quantiles(np.array([0.01, 0.05, 0.5, 0.95, 0.99]))
        points = np.append(grid.knots, quantiles)
        with np.errstate(all="ignore"):
            if pinned is None:
                powers, origins, mirrored, costs = _named(grid.knots, quantiles[2])
                distances = np.abs(points - origins[:, None])
                logs = np.log(distances / distances.max(axis=1, keepdims=True))
                values = np.where(powers[:, None] == 0, logs, np.expm1(logs * powers[:, None]) / powers[:, None])
                values *= np.where(mirrored, -1, 1)[:, None]
            else:
                powers = np.append(1.0, lambda_grid(*lambda_range, step=0.025))
                origins = costs = np.zeros(len(powers))
                tails = replace(pinned.tails, right=powers[:, None], left=powers[:, None])
                mirrored, values = origins > 0, tails((points - pinned.shift) / pinned.scale)
            values[0] = (points - points[0]) / (grid.knots[-1] - points[0])
            at_knots = standardized(values[:, :-5], mass)
            kept = _in_good_shape(at_knots, grid.unit_knots, mass) & _keeps_both_halves(values)
        lambdas = np.where(mirrored, 2 - powers, powers)
        kept &= (lambda_range[0] <= lambdas) & (lambdas <= lambda_range[1]) & (powers != 1)
        kept &= len(grid) >= FEWEST_VALUES_TO_BEND
        kept[0] = True
        return cls(
            grid,
            mass,
            first_powers(at_knots[kept], 6),
            costs[kept],
            powers[kept],
            origins[kept],
            mirrored[kept],
            pinned,
        )

    @property
    def heavy_tailed(self) -> bool:
        return bool(self.raised[3, 0] @ self.mass > _HEAVY_TAILS)

    def most_normal(self) -> int:
        return int(np.argmax(self.raised[0] @ (self.mass * normal_scores(self.mass)) - self.costs))

    def expression(self, choice: int) -> Expression | None:
        if self.pinned is not None:
            return None
        return Expression(float(self.powers[choice]), float(self.origins[choice]), bool(self.mirrored[choice]))

    def curve(self, choice: int, whole: Range) -> PowerCurve:
        """The candidate in the column's own units. `whole` is the column's range with its outliers."""
        knots = self.grid.knots
        if (expression := self.expression(choice)) is None:
            assert self.pinned is not None
            pinned, power = self.pinned, float(self.powers[choice])
            return PowerCurve(pinned.shift, pinned.scale, power, power, pinned.right_rate, pinned.left_rate)
        if not choice:
            return PowerCurve(knots[0], knots[-1] - knots[0])
        return expression.curve((knots[0], knots[-1]), whole, knots[1] - knots[0])


def _named(knots: Floats, median: float) -> tuple[Floats, Floats, Mask, Floats]:
    """The power, origin, mirroring and cost of each transform that has a name, the line first."""
    low, high = knots[0], knots[-1]
    origins = [(0.0, False, 0.0)] if low >= 0 else []
    for offset in _OFFSETS:
        # An offset far below the column's smallest steps or far above its range would only repeat other candidates.
        if low + offset > 0 and (low == 0 or (median - low) / 200 < offset < 3 * (high - low)):
            origins.append((-offset, False, _COST_OF_OFFSET * (low != 0) + _COST_OF_POWER * (offset != 1)))
    for end, reach, side in (low, max(median, knots[1]) - low, -1), (high, high - min(median, knots[-2]), 1):
        origins += [(origin, side > 0, _COST_OF_ORIGIN) for origin in _round_numbers_past(end, side, reach * _POLES)]
    every = np.array([(0.0, *origin) for origin in origins])[:, None] + _EACH_POWER
    powers, places, mirrored, costs = np.concatenate([[(1.0, 0.0, 0.0, 0.0)], every.reshape(-1, 4)]).T
    return powers, places, mirrored > 0, costs


def _round_numbers_past(end: float, side: int, distances: Floats) -> list[float]:
    """For each distance, the number with the fewest digits that lies about that far past the end."""
    digits = (-np.floor(np.log10(distances)).astype(int)).tolist()
    numbers = map(round, (end + side * 1.5 * distances).tolist(), digits)
    return [number for number in dict.fromkeys(numbers) if side * (number - end) > 0]


def _keeps_both_halves(values: Floats) -> Mask:
    """`values` ends with each candidate at the 1%, 5%, 50%, 95% and 99% quantiles."""
    lows, median, highs = values[:, -5:-3], values[:, -3:-2], values[:, :-3:-1]
    halves = np.minimum(median - lows, highs - median) / (highs - lows + 1e-300)
    return (halves >= np.minimum(_LEAST_HALVES, halves[0] - _SLACK)).all(axis=1)


def _in_good_shape(values: Floats, knots: Floats, mass: Floats) -> Mask:
    """No new outliers, and no stretch of the column pressed flat."""
    kurtosis, rises = np.square(values * values) @ mass, np.diff(values, axis=1)
    least_rises = np.maximum(_LEAST_RISE * np.minimum(rises[0], mass[1:] + mass[:-1]), _LEAST_SLOPE * np.diff(knots))
    return (kurtosis <= max(kurtosis[0], _HIGHEST_KURTOSIS)) & (rises >= least_rises).all(axis=1)
