"""The fits that a numeric target may get, from the boldest curve of the target to straight lines throughout."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from pdlinear.additive.avas import stabilized
from pdlinear.additive.calibration import Calibrated
from pdlinear.additive.design import Design
from pdlinear.additive.judging import EXACT, PLAIN_LINE_R2, WORTH_A_CHANGE
from pdlinear.additive.regression import regress, roughly
from pdlinear.additive.solution import Noise, Solution
from pdlinear.numerics.arrays import Floats

# A curve that turns has no inverse, so it must leave at most this share of what the rising one leaves unexplained.
_TURN_MUST_LEAVE = 0.8
_ERROR_OF_NO_RELATION = 0.8
# Lines are not tried if even their error in sample is above the held-out error of the curves by this share or, on a
# long table, by this many times the standard error of such a share.
_HOPELESS_SHARE, _HOPELESS_ERRORS = 0.5, 3.0


class Proposals:
    """The fits of one design. `design_effects` are those of an earlier fit to the same rows, if they are known."""

    def __init__(self, design: Design, method: str, design_effects: Floats | float = 1.0) -> None:
        self.design, self.method, self.target, self.variable = design, method, design.target, design.variables[0]
        self.pilot = design.pilot
        if np.shape(design_effects) == self.pilot.ridge.penalties.shape:
            self.pilot = replace(self.pilot, noise=Noise(design_effects=design_effects))
        self.residuals = self.pilot.ridge.residual_table

    def bent(self) -> Iterator[tuple[str, Solution]]:
        """With a curve of the target that turns, then one that rises, as far as each is called for."""
        if self.variable.kind == "linear":
            return
        if self.variable.grid.period is not None or self._turn_is_clear():
            yield "turning", self.turning()
        if self.variable.grid.period is None:
            rising = self.rising()
            # A line through the outliers is on offer only where the other rows show a relation for them to continue.
            if any(self.variable.grid.outliers) and rising.error > _ERROR_OF_NO_RELATION:
                self.pilot = self.pilot.with_target(self.target.standardized(self.variable.grid.winsorized_knots))
            yield "rising", rising

    def turning(self) -> Solution:
        return regress(self.design, roughly(self.pilot.with_target(*self.target.eigencurve(self.residuals))))

    def rising(self) -> Solution:
        if self.has_fixed_smoother:
            start = self.target.eigencurve(self.residuals, rising=True)
            return regress(self.design, roughly(self.pilot.with_target(*start)))
        rough = roughly(self.pilot.with_target(*self._trend))
        if self.method == "avas":
            return stabilized(self.design, rough)
        return regress(self.design, rough.with_target(*self.target.likeliest(rough.ridge.residual_table)))

    def line(self) -> Solution:
        return regress(self.design, roughly(self.pilot))

    def straight(self) -> Solution:
        """With a line for the target and for every predictor whose shape was left to the data."""
        return regress(self.design, self._straight_pilot)

    def through_outliers(self, kept: Calibrated) -> Iterator[Solution]:
        """Straight lines that do not level off before the predictors' outliers, if those lie precisely on them."""
        if self.variable.grid.period is None and any(any(each.grid.outliers) for each in self.design.variables[1:]):
            start = self.pilot.through_outliers().straightened()
            if start.error < min(kept.error, 1 - PLAIN_LINE_R2):
                yield regress(self.design, roughly(start))

    def line_is_worth_trying(self, kept: Calibrated) -> bool:
        if self.variable.grid.period is not None or np.allclose(kept.solution.theta, self.pilot.theta):
            return False
        fits = self.pilot, kept.solution.with_target(self.pilot.theta)
        cross_validated = min(each.error / (1 - each.edf / self.design.size) ** 2 for each in fits)
        return cross_validated < (1 - WORTH_A_CHANGE) * kept.error + EXACT

    def straight_is_worth_trying(self, kept: Calibrated) -> bool:
        is_straight = all(basis.trends is None for basis in self.pilot.bases) and np.allclose(
            kept.solution.theta, self.pilot.theta
        )
        if is_straight or self.variable.grid.period is not None:
            return False
        margin = min(_HOPELESS_SHARE, _HOPELESS_ERRORS / np.sqrt(self.design.size))
        return bool(self._straight_pilot.error < (1 + margin) * kept.error + EXACT)

    @property
    def has_fixed_smoother(self) -> bool:
        return self.method == "ace" and (self.variable.span is not None or self.variable.degree is not None)

    @cached_property
    def _straight_pilot(self) -> Solution:
        return self.pilot.straightened()

    @cached_property
    def _trend(self) -> tuple[Floats, float]:
        return self.target.likeliest_trend(self.residuals)

    def _turn_is_clear(self) -> bool:
        if self.method != "ace" or self.variable.is_monotone:
            return False
        rising = self._trend[0] @ self.residuals @ self._trend[0] + 1e-300
        if not self.target.some_curve_leaves(self.residuals, _TURN_MUST_LEAVE * rising):
            return False
        turning, df = self.target.eigencurve(self.residuals)
        # What a rising curve could gain too, by pressing stretches flat, is no reason to turn.
        pressed = self.target.nearest_rising(turning)
        left = turning @ self.residuals @ turning / min(rising, pressed @ self.residuals @ pressed + 1e-300)
        # A curve with a spike rests on few rows, however many there are.
        rows = self.design.size / max(float(self.target.mass @ turning[:-1] ** 4) / 3, 1) ** 2
        # About what the best of all curves on both sides gains on noise: the largest root of a Wishart matrix.
        chance = (np.sqrt(self.pilot.edf) + np.sqrt(df + 1)) ** 2 / max(rows - self.pilot.edf, 1)
        return bool(left < _TURN_MUST_LEAVE * np.exp(-2 * chance))


class Borrowed(Proposals):
    """With no other bend of the target than that of a `lender`, which is a fit to some of the same rows."""

    def __init__(self, lender: Solution, design: Design, method: str, design_effects: Floats | float = 1.0) -> None:
        super().__init__(design, method, design_effects)
        self.lender, self.theta = lender, self.target.standardized(lender.theta[:-1])

    def bent(self) -> Iterator[tuple[str, Solution]]:
        if not np.allclose(self.theta, self.target.line):
            yield "rising", self.rising()

    def rising(self) -> Solution:
        found = regress(self.design, roughly(self.pilot.with_target(self.theta, self.lender.target_df)))
        return found if self.lender.converged else replace(found, n_iter=self.lender.n_iter, converged=False)
