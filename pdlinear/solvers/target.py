"""The target's half of ACE: the curve that the predictors explain best.

For a given smoother that curve is an eigenvector. The smoother is not chosen by R-squared, which
can always be raised by pressing the hard-to-predict stretches of the target flat. It is chosen by
the likelihood of the target itself, as Box and Cox choose their power.
"""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.basis import Basis
from pdlinear.numerics.monotone import is_monotone, nearest_monotone
from pdlinear.numerics.smoothers import Choice, Smoother
from pdlinear.numerics.trend_menu import TrendMenu
from pdlinear.solvers.system import Variable

SMALLEST_ERROR = 1e-8
_TURN_EVIDENCE, _TURN_GAIN = 10.0, 0.03
_TRAVEL_OF_A_TURN = 1.15
_FLATTEST_SLOPE = 0.02
_SQUARINGS, _PRODUCTS = 2, 8


@dataclass(frozen=True)
class TargetCurve:
    theta: Floats
    freedom: float
    choice: Choice | None = None


@dataclass(frozen=True)
class TargetProblem:
    """`theta @ explained @ theta` is the R-squared of a unit curve; `spent` is the predictors' freedom."""

    variable: Variable
    explained: Floats
    rows: float
    spent: float

    def best(self, previous: Choice | None, margin: float) -> TargetCurve:
        """The best curve, which keeps the `previous` smoother unless another gains more than `margin`."""
        variable, menu = self.variable, self.variable.menu
        if not isinstance(menu, TrendMenu):
            return self._curve(menu.opening(self.rows / 4))
        old_smoother, old_trend = previous or (None, None)
        trend = _stick_or_switch(self.trend_risks(menu), old_trend, margin)
        matrices, prices = menu.around(trend)
        curves = self._rough_curves(matrices)
        risks = self._risks(curves, prices)
        if variable.may_turn:
            plain = _stick_or_switch(risks, old_smoother, margin)
            values = self._values(curves[plain])
            if not variable.ordered or np.abs(np.diff(values)).sum() > _TRAVEL_OF_A_TURN * np.ptp(values):
                turning = self._curve((plain, trend))
                if not variable.ordered or not is_monotone(self._values(turning.theta)):
                    return turning
        smoother = _stick_or_switch(risks + self._flattening(curves), old_smoother, margin)
        return self._curve((smoother, trend), may_turn=False)

    def trend_risks(self, menu: TrendMenu) -> Floats:
        risks = self._risks(menu.trends, menu.prices_alone)
        if not self.variable.ordered or len(risks) == 1:
            return risks
        risks += self._flattening(menu.trends)
        # Normal scores follow the chance spacing of the knots, which the likelihood would reward.
        risks[menu.neutral_trend] += 2 * len(self.variable.grid)
        return np.where((menu.trends**2).sum(axis=1) > 0.99, risks, np.inf)

    def _curve(self, choice: Choice, may_turn: bool = True) -> TargetCurve:
        smoother = self.variable.smoother(choice)
        theta = self._leading_curve(smoother)
        if self.variable.ordered and not is_monotone(self._values(theta)):
            rising = self._rising_curve(smoother, theta)
            if not (may_turn and self.variable.may_turn and self._turn_is_clear(theta, rising, smoother.freedom)):
                theta = rising
        return TargetCurve(theta, smoother.freedom - 1, choice)

    def _risks(self, curves: Floats, prices: Floats) -> Floats:
        """Each unit curve's log error, with its price raised where it rests on few rows."""
        support = supporting_rows(self.variable.basis, curves, self.rows)
        return self.rows * (np.log(self._errors(curves)) + (prices + 2 * self.spent) / support)

    def _flattening(self, curves: Floats) -> Floats:
        """Minus twice the log Jacobian of each curve, in which a fold counts for nothing."""
        if self._errors(curves).min() <= SMALLEST_ERROR:
            # A perfect fit has no noise to weigh, so the simplest curve that gives it should win.
            return np.zeros(len(curves))
        values, mass = self._values(curves), self.variable.basis.mass
        rises, between = np.abs(np.diff(values)), (mass[1:] + mass[:-1]) / 2
        rises *= (np.ptp(values, axis=1) / (rises.sum(axis=1) + 1e-300))[:, None]
        return -2 * self.rows * np.log(rises + _FLATTEST_SLOPE * between) @ between

    def _rough_curves(self, smoothers: Floats) -> Floats:
        """Each smoother's curve after a few dozen alternations, which is near enough to compare them."""
        operators = smoothers @ self.explained
        operators /= np.abs(np.trace(operators, axis1=1, axis2=2))[:, None, None] + 1e-300
        for _ in range(_SQUARINGS):
            operators = operators @ operators
        curves = self.variable.basis.ramp[:, None]
        for _ in range(_PRODUCTS):
            curves = operators @ curves
        curves = curves[:, :, 0]
        return curves / (np.sqrt((curves**2).sum(axis=1, keepdims=True)) + 1e-300)

    def _leading_curve(self, smoother: Smoother) -> Floats:
        """Where alternating between the smoother and the predictors' fit comes to rest."""
        lean = smoother.into.T @ self.variable.basis.ramp
        # The faint bonus settles the case in which the predictors explain nothing at all.
        operator = smoother.into.T @ self.explained @ smoother.back + 1e-13 * np.outer(lean, lean)
        values, vectors = (np.linalg.eigh if smoother.into is smoother.back else np.linalg.eig)(operator)
        theta = smoother.back @ vectors[:, values.real.argmax()].real
        return theta / np.copysign(np.linalg.norm(theta), theta @ self.variable.basis.ramp)

    def _rising_curve(self, smoother: Smoother, theta: Floats) -> Floats:
        """Pool the knots that are out of order and solve again, until none are."""
        basis = self.variable.basis
        starts = np.arange(len(basis.mass))
        while not is_monotone(values := self._values(theta)):
            runs = nearest_monotone(values[starts], np.add.reduceat(basis.mass, starts))[1]
            if not 1 < len(runs) < len(starts):
                break
            starts = starts[runs]
            into = basis.pooled(starts) @ smoother.into
            theta = self._leading_curve(Smoother(into, into, 0))
        pooled = basis.unit(nearest_monotone(self._values(theta), basis.mass)[0])
        candidates = np.array([pooled * np.sign(pooled @ self.variable.basis.ramp), self.variable.basis.ramp])
        return candidates[self._risks(candidates, np.array([2 * smoother.freedom, 2])).argmin()]

    def _turn_is_clear(self, free: Floats, rising: Floats, freedom: float) -> bool:
        gain = np.log(self._errors(rising) / self._errors(free))
        support = supporting_rows(self.variable.basis, free, self.rows)
        # This is about what the best of all curves on both sides would gain on noise.
        chance = (np.sqrt(self.spent) + np.sqrt(freedom)) ** 2
        return bool(gain > _TURN_GAIN and gain * (support - self.spent) > _TURN_EVIDENCE + 1.5 * chance)

    def _errors(self, curves: Floats) -> Floats:
        return np.maximum(1 - ((curves @ self.explained) * curves).sum(axis=-1), SMALLEST_ERROR)

    def _values(self, curves: Floats) -> Floats:
        return curves @ self.variable.basis.to_knots.T


def supporting_rows(basis: Basis, curves: Floats, rows: float) -> Floats:
    """How many rows a curve really rests on: all for a bell-shaped one, a handful for a spike."""
    squares = (curves @ basis.to_knots.T) ** 2
    kurtosis = (squares * squares) @ basis.mass / ((squares @ basis.mass) ** 2 + 1e-300)
    return rows / np.maximum(kurtosis / 3, 1)


def _stick_or_switch(risks: Floats, previous: int | None, margin: float) -> int:
    best = int(np.argmax(risks <= risks.min() + 1e-3))
    return previous if previous is not None and risks[previous] <= risks[best] + margin else best
