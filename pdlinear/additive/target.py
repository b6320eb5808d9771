"""The target's half of ACE: the curve θ that the terms explain best.

R² can always be raised by pressing the hard-to-predict stretches of the target flat. So a rising θ is chosen by the
likelihood of the target itself, as Box and Cox (1964) choose their power:

    -2 log likelihood = n log(θ'Qθ) - 2 Σ log θ'(y)

where θ'Qθ is the penalised residual sum of squares. Levels, circles and curves that turn have no such likelihood,
and get the leading eigenvector, at which ACE's alternation comes to rest.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.additive.smoothness import Block, Family, Spectra
from pdlinear.additive.solution import SMALLEST_ERROR, Solution
from pdlinear.additive.spectra import amplitudes_between
from pdlinear.additive.terms import Variable, fixed_smoother, smooth_curves
from pdlinear.additive.trends import Trends
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import principal_curves, standardized_curves
from pdlinear.numerics.grid import midranks
from pdlinear.numerics.monotone import strictly_monotone

# The log slope of θ departs from its trend's by this many cosines in the ranks.
_BENDS, _NEWTON_STEPS = 8, 4
# Steps end once one gains this little in twice the log likelihood.
_SETTLED = 0.5
_TURNING_CURVES = 6


@dataclass(frozen=True)
class Target:
    """`table` is the target's pair table with itself, without the slot for gaps."""

    variable: Variable
    table: Floats

    @cached_property
    def size(self) -> float:
        return float(self.table.sum())

    @cached_property
    def gram(self) -> Floats:
        return self.table / self.size

    @cached_property
    def mass(self) -> Floats:
        return self.gram.sum(axis=1)

    @cached_property
    def trends(self) -> Trends:
        return Trends.of(self.variable.grid, self.gram, for_target=True)

    def standardized(self, values: Floats) -> Floats:
        """With mean 0 and variance 1, and a value for the empty slot of gaps."""
        return np.append(standardized_curves(values, self.gram), 0.0)

    @cached_property
    def line(self) -> Floats:
        return self.standardized(self.variable.grid.unit_knots)

    def likeliest_trend(self, residuals: Floats) -> tuple[Floats, float]:
        """The curve, and the degrees of freedom spent on it. `residuals` is the matrix Q."""
        curves = self.trends.curves
        errors = np.maximum(((residuals[:-1, :-1] @ curves) * curves).sum(axis=0) / self.size, 1e3 * SMALLEST_ERROR)
        if errors[0] <= 1e3 * SMALLEST_ERROR:
            return self.standardized(curves[:, 0]), 0.0
        trend, search = self.trends.average(self._log_jacobians(np.diff(curves, axis=0) / np.sqrt(errors)))
        return self.standardized(trend), search

    def likeliest(self, residuals: Floats) -> tuple[Floats, float]:
        """The likeliest trend, with its log slope then bent as smoothly as the marginal likelihood asks."""
        trend, search = self.likeliest_trend(residuals)
        error, residuals = trend @ residuals @ trend / self.size, residuals[:-1, :-1]
        if len(self.mass) < 4 or error <= 1e3 * SMALLEST_ERROR:
            return trend, search
        start, rows = np.diff(trend[:-1]) / np.sqrt(error), self._segment_rows
        shapes = np.cos(
            np.pi * np.outer(midranks(rows / rows.sum() + 1 / len(rows)), np.arange(min(_BENDS + 1, len(rows))))
        )
        spectra = Spectra([Block.by_roughness(Family.SURFACE, shapes.shape[1] - 1)])
        bends, penalties = np.zeros(shapes.shape[1]), np.zeros(shapes.shape[1])
        for _ in range(_NEWTON_STEPS):
            rises = start * np.exp(shapes @ bends)
            effective = rows * self._unsaturated(rises[:, None])[:, 0]
            slopes = np.vstack([np.zeros(len(bends)), np.cumsum(rises[:, None] * shapes, axis=0)])
            curvature = slopes.T @ residuals @ slopes
            gradient = effective @ shapes - curvature[0]
            curvature += shapes.T @ (rows[:, None] * shapes)
            goal = curvature @ bends + gradient
            inverse = np.linalg.inv(curvature + np.diag(penalties))
            information = np.maximum(1 / inverse.diagonal() - penalties, 1e-9)
            squares = (inverse @ goal / inverse.diagonal()) ** 2 / information
            choice = spectra.choose(information[1:], squares[1:], amplitudes_between(1 / self.size, 1.0))
            if choice.evidence[0] < 0:
                return trend, search
            penalties[1:] = 1 / (choice.variances + 1e-9 / self.size)
            inverse = np.linalg.inv(curvature + np.diag(penalties))
            step = inverse @ goal - bends
            bends += step / max(1.0, np.abs(shapes @ step).max())
            if step @ curvature @ step < _SETTLED:
                break
        values = np.append(0.0, np.cumsum(start * np.exp(shapes @ bends)))
        return self.standardized(values), search + float(len(bends) - 1 - penalties @ inverse.diagonal())

    def log_likelihood(self, solution: Solution) -> float:
        """Up to a constant. A curve that turns counts by the size of its slope."""
        return float(
            self._log_jacobians(np.abs(np.diff(solution.theta[:-1]))[:, None] / np.sqrt(solution.noise_variance))[0]
        )

    def some_curve_leaves(self, residuals: Floats, squares: float) -> bool:
        """Whether θ'Qθ is under `squares` for any θ of variance one: a quicker question than which θ that is."""
        from scipy.linalg.lapack import dpotrf

        # The last term lifts the constant, which leaves nothing.
        excess = residuals[:-1, :-1] + squares * (2 * np.outer(self.mass, self.mass) - self.gram)
        return bool(dpotrf(excess)[1])

    def eigencurves(self, residuals: Floats) -> tuple[Floats, float]:
        """Uncorrelated curves of shape (slots, curves), the best explained first; and the freedom of one."""
        curves, gains = self._smoother
        scaled = curves * np.sqrt(gains)
        explained = scaled.T @ (self.table - residuals[:-1, :-1]) @ scaled
        # The faint slope settles the case in which the terms explain nothing at all.
        lean = scaled.T @ self.gram @ np.arange(len(curves))
        axes = np.linalg.eigh(explained + 1e-12 * np.outer(lean, lean) / (lean @ lean + 1e-300))[1][:, ::-1]
        found = standardized_curves(scaled @ (axes * np.where(lean @ axes < 0, -1, 1)), self.gram)
        return np.vstack([found, np.zeros(len(gains))]), float(gains.sum() - 1)

    def eigencurve(self, residuals: Floats, rising: bool = False) -> tuple[Floats, float]:
        curves, df = self.eigencurves(residuals)
        return self.nearest_rising(curves[:, 0]) if rising else curves[:, 0], df

    def nearest_rising(self, theta: Floats) -> Floats:
        return self.standardized(strictly_monotone(theta[:-1], self.mass, 1))

    @cached_property
    def _smoother(self) -> tuple[Floats, Floats]:
        grid = self.variable.grid
        if grid.levels:
            curves = principal_curves(self.gram, np.eye(len(grid)) - self.mass)[0]
        elif fixed := fixed_smoother(self.variable, self.gram):
            gains, axes = np.linalg.eigh((fixed[1] + fixed[1].T) / 2)
            return fixed[0] @ axes, gains.clip(0, 1)
        else:
            curves = smooth_curves(grid, self.gram, None if grid.period else self.trends)
            curves = curves[:, : int(np.clip(self.size ** (1 / 3), 2, _TURNING_CURVES))]
        return curves, np.ones(curves.shape[1])

    @cached_property
    def _segment_rows(self) -> Floats:
        """The rows between each knot and the next. An end knot gives all of its own to its one segment."""
        rows = (self.mass[1:] + self.mass[:-1]) / 2
        rows[[0, -1]] += self.mass[[0, -1]] / 2
        return rows * (self.size - 1) / rows.sum()

    def _log_jacobians(self, rises: Floats) -> Floats:
        """From each curve's rises between knots, in residual standard deviations: shape (segments, curves)."""
        return self._segment_rows @ (np.log(np.abs(rises) + 1e-300) + np.log(self._unsaturated(rises)) / 2)

    def _unsaturated(self, rises: Floats) -> Floats:
        """Tied rows have a chance rather than a density, and it cannot pass one however far θ jumps beside them."""
        tied = np.zeros(len(self.mass))
        tied[list(self.variable.grid.ties)] = 1
        return 1 / (1 + np.maximum(tied[1:], tied[:-1])[:, None] * rises**2 / (2 * np.pi))
