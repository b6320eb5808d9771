"""ACE and AVAS for a numeric target: propose fits from the boldest to the plainest, and judge them by prediction."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pdlinear.additive.avas import stabilized
from pdlinear.additive.calibration import Calibrated, calibrate
from pdlinear.additive.design import Design
from pdlinear.additive.regression import regress, roughly
from pdlinear.additive.result import Result
from pdlinear.additive.solution import Noise, Solution
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import centred
from pdlinear.numerics.cubic import standardized
from pdlinear.numerics.located import Located
from pdlinear.numerics.monotone import is_monotone
from pdlinear.numerics.outliers import Range

# Straight lines are as good unless they are worse by so many standard errors, in squared or in absolute error.
_WITHIN_NOISE = 1.3, 1.0
# Past this many rows the first allowance fades: the marginal likelihood can then be trusted with a faint curve.
_SHORT_TABLE = 100
# Twice the log likelihood ratio at which a bend of the target is clearly called for.
# Lines must then predict better by this many standard errors.
_CLEAR_BEND, _TO_UNDO_A_BEND = 30, 0.5
# The same, on held-out rows, for the predictors' curves against lines.
_CLEAR_CURVES = 6
UNBOUNDED = -np.inf, np.inf
_PLAIN_LINE_R2, _PLAIN_LINE_AGREEMENT = 0.98, 0.999
# A curve that turns has no inverse, so it must leave at most this share of what the rising one leaves unexplained.
_TURN_MUST_LEAVE = 0.8
_ERROR_OF_NO_RELATION, _EXACT = 0.8, 1e-9
# A bend of the target costs prediction if the line is better by so many standard errors. Where one row makes most
# of the error no difference reaches that, so it also does if the line's error is under this share of its own.
_BEYOND_NOISE, _FAR_BETTER = 2.0, 0.35
# That is only for a bend that predicts poorly. A few huge rows also flatter the line, which can bend to reach them.
_POOR_ERROR = 0.4
# On a long table any difference is beyond noise, so the line must also save this share of the error.
_WORTH_A_CHANGE = 0.02
# Lines are not tried if even their error in sample is this many times the held-out error of the curves.
_HOPELESS = 1.5
_NEAR_A_BOUND = 3.0  # standard deviations of the noise


def fit_numeric(design: Design, method: str, bounds: Range, start: Result | None = None) -> Result:
    """`bounds` are those that the target's nature sets, such as zero for a count.

    `start` is a fit with fewer pair terms. Sorts of fit that it has found too bold or too plain are not tried again.
    """
    proposals = Proposals(design, method, 1.0 if start is None else _uneven_spread(design, start))
    before = None if start is None else start.proposal

    def calibrated(solution: Solution) -> Calibrated:
        return calibrate(
            design, solution, _crossable(design, solution, bounds) if _is_plain_line(design, solution) else bounds
        )

    winner, kept = "", None
    for name, solution in proposals.bent() if before in (None, "turning", "rising") else ():
        rival = calibrated(solution)
        if kept is None or _costs_prediction(design, kept, rival):
            winner, kept = name, rival
    if kept is None or (start is None and proposals.line_is_worth_trying(kept)):
        rival = calibrated(proposals.line())
        if kept is None or _costs_prediction(design, kept, rival):
            winner, kept = "line", rival
    if (
        before in (None, "straight")
        and proposals.straight_is_worth_trying(kept)
        and _is_as_good(design, kept, rival := calibrated(proposals.straight()))
    ):
        winner, kept = "straight", rival
    for solution in proposals.through_outliers(kept):
        if _costs_prediction(design, kept, rival := calibrated(solution)):
            winner, kept = "through outliers", rival

    solution = kept.solution
    r2 = max(1 - solution.error, 0.0)
    r2_adj = 1 - kept.theta_error / max(1 - solution.target_df / design.size, 0.1) ** 2
    figures = r2, float(np.clip(r2_adj, 0, r2)), max(1 - kept.error, 0.0)
    is_plain = _is_plain_line(design, solution)
    return Result(design, solution, solution.theta, *figures, kept.outcome, plain_line=is_plain, proposal=winner)


def refit_numeric(design: Design, method: str, original: Result) -> Result:
    """The curves and their in-sample R² alone, for the sort of target's curve that the original fit has."""
    proposals = Proposals(design, method, original.solution.noise.design_effects)
    by_name = {"turning": proposals.turning, "rising": proposals.rising}
    solution = by_name.get(original.proposal or "", proposals.line)()
    return Result(design, solution, solution.theta, max(1 - solution.error, 0.0), np.nan, np.nan)


class Proposals:
    """The fits of one design. `design_effects` are those of an earlier fit to the same rows, if they are known."""

    def __init__(self, design: Design, method: str, design_effects: Floats | float = 1.0) -> None:
        self.design, self.method, self.target, self.variable = design, method, design.target, design.variables[0]
        self.pilot = design.pilot(self.target.line)
        if np.shape(design_effects) == self.pilot.ridge.penalties.shape:
            self.pilot = replace(self.pilot, noise=Noise(design_effects=design_effects))
        self.residuals = self.pilot.ridge.residual_table()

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
        if self.method == "ace" and (self.variable.span is not None or self.variable.degree is not None):
            start = self.target.eigencurve(self.residuals, rising=True)
            return regress(self.design, roughly(self.pilot.with_target(*start)))
        rough = roughly(self.pilot.with_target(*self._trend))
        if self.method == "avas":
            return stabilized(self.design, rough)
        return regress(self.design, rough.with_target(*self.target.likeliest(rough.ridge.residual_table())))

    def line(self) -> Solution:
        return regress(self.design, roughly(self.pilot))

    def straight(self) -> Solution:
        """With a line for the target and for every predictor whose shape was left to the data."""
        return regress(self.design, roughly(self.pilot.straightened()))

    def through_outliers(self, kept: Calibrated) -> Iterator[Solution]:
        """Straight lines that do not level off before the predictors' outliers, if those lie precisely on them."""
        if self.variable.grid.period is None and any(any(each.grid.outliers) for each in self.design.variables[1:]):
            start = self.pilot.through_outliers().straightened()
            if start.error < min(kept.error, 1 - _PLAIN_LINE_R2):
                yield regress(self.design, roughly(start))

    def line_is_worth_trying(self, kept: Calibrated) -> bool:
        if self.variable.grid.period is not None or np.allclose(kept.solution.theta, self.pilot.theta):
            return False
        return min(self.pilot.error, kept.solution.with_target(self.pilot.theta).error) < kept.error + _EXACT

    def straight_is_worth_trying(self, kept: Calibrated) -> bool:
        is_straight = all(basis.trends is None for basis in self.pilot.bases) and np.allclose(
            kept.solution.theta, self.pilot.theta
        )
        if is_straight or self.variable.grid.period is not None:
            return False
        return self.pilot.straightened().error < _HOPELESS * kept.error + _EXACT

    @cached_property
    def _trend(self) -> tuple[Floats, float]:
        return self.target.likeliest_trend(self.residuals)

    def _turn_is_clear(self) -> bool:
        if self.method != "ace" or self.variable.is_monotone:
            return False
        turning, df = self.target.eigencurve(self.residuals)
        if is_monotone(turning[:-1]):
            return False
        rising = self._trend[0]
        left = (turning @ self.residuals @ turning) / (rising @ self.residuals @ rising + 1e-300)
        # A curve with a spike rests on few rows, however many there are.
        rows = self.design.size / max(float(self.target.mass @ turning[:-1] ** 4) / 3, 1) ** 2
        # About what the best of all curves on both sides gains on noise: the largest root of a Wishart matrix.
        chance = (np.sqrt(self.pilot.edf) + np.sqrt(df + 1)) ** 2 / max(rows - self.pilot.edf, 1)
        return bool(left < _TURN_MUST_LEAVE * np.exp(-2 * chance))


def _uneven_spread(design: Design, start: Result) -> Floats | float:
    """The design effects of a fit with fewer pair terms. Those of groups are always measured anew."""
    known = start.solution.noise.design_effects
    if isinstance(known, float) or design.group_ranks is not None:
        return 1.0
    return np.append(known, np.ones(1 + sum(basis.size for basis in design.bases) - len(known)))


def _costs_prediction(design: Design, kept: Calibrated, rival: Calibrated) -> bool:
    """Whether the plainer rival's held-out error, in the target's own units, is lower beyond noise."""
    if rival.error < _EXACT or (kept.error > _POOR_ERROR and rival.error < _FAR_BETTER * kept.error):
        return True
    return (
        rival.error < (1 - _WORTH_A_CHANGE) * kept.error
        and _Gains.of(design, kept, rival).standard_errors()[0] > _BEYOND_NOISE
    )


def _is_as_good(design: Design, kept: Calibrated, straight: Calibrated) -> bool:
    """The one-standard-error rule (Breiman and others 1984): curves must predict better than lines to be kept.

    A bend of the target that its likelihood clearly calls for is kept unless lines predict better.
    """
    if straight.error < _EXACT:
        return True
    is_bent = not np.allclose(kept.solution.theta, straight.solution.theta)
    # The way back to the target's units can mimic a predictor's bend, so lines must also be as good before it.
    rows = design.size / kept.solution.noise_factors.max()
    if not is_bent and rows * np.log(straight.theta_error / kept.theta_error) > _CLEAR_CURVES:
        return False
    evidence = design.target.log_likelihood(kept.solution) - design.target.log_likelihood(straight.solution)
    if is_bent and 2 * evidence > _CLEAR_BEND and kept.theta_error < straight.theta_error:
        return _Gains.of(design, kept, straight).standard_errors()[0] > _TO_UNDO_A_BEND
    squared, absolute = _Gains.of(design, kept, straight).standard_errors()
    return squared > -_WITHIN_NOISE[0] * min(1, _SHORT_TABLE / design.size) and absolute > -_WITHIN_NOISE[1]


@dataclass(frozen=True)
class _Gains:
    """A rival's gain in squared and in absolute error: its sum, its sum of squares, and its sums by group."""

    size: float
    totals: Floats
    squares: Floats
    by_group: Floats

    @classmethod
    def of(cls, design: Design, kept: Calibrated, rival: Calibrated) -> "_Gains":
        knots = design.variables[0].grid.knots
        return cls(design.size, *design.rows.sum(partial(cls._sums, kept=kept, rival=rival, knots=knots)))

    def standard_errors(self) -> list[float]:
        """How many standard errors each total is above zero."""
        variances = (
            np.square(self.by_group).sum(axis=1) if self.by_group.size else self.squares - self.totals**2 / self.size
        )
        return (self.totals / np.sqrt(np.abs(variances) + 1e-300)).tolist()

    @staticmethod
    def _sums(rows: Located, kept: Calibrated, rival: Calibrated, knots: Floats) -> tuple[Floats, Floats, Floats]:
        ours, theirs = (np.abs(each.misses(rows, knots)) if len(rows) else np.empty(0) for each in (kept, rival))
        gains, ranks = np.array([ours**2 - theirs**2, ours - theirs]), kept.held_out.group_ranks
        weighted = gains * rows.row_weights
        by_group = (
            [] if ranks is None else [np.bincount(ranks[rows.groups], each, ranks.max() + 1) for each in weighted]
        )
        return weighted.sum(axis=1), (weighted * gains) @ rows.unit_weights, np.array(by_group)


def _crossable(design: Design, solution: Solution, bounds: Range) -> Range:
    """A plain line crosses a bound, unless noisy rows come right up to it and stop, which shows it to be real."""
    if solution.error < _EXACT:
        return UNBOUNDED
    knots = design.variables[0].grid.knots
    noise_sd = np.sqrt(solution.noise_variance) * (knots[-1] - knots[0]) / np.ptp(solution.theta[:-1])
    low, high = (
        bound if abs(end - bound) < _NEAR_A_BOUND * noise_sd else free
        for bound, end, free in zip(bounds, knots[[0, -1]], UNBOUNDED)
    )
    return low, high


def _is_plain_line(design: Design, solution: Solution) -> bool:
    """Whether the fit is so precise and so straight that it can be trusted far from the data, and across a bound."""
    if solution.error > 1 - _PLAIN_LINE_R2 or design.surfaces:
        return False
    for column, (variable, values) in enumerate(zip(design.variables, [solution.theta, *solution.curves])):
        if not variable.grid.levels:
            mass = design.masses[column][:-1] / design.masses[column][:-1].sum()
            curve = centred(values[:-1], mass)
            along = mass @ (curve * standardized(variable.grid.unit_knots, mass))
            if mass @ curve**2 - along**2 > 1 - _PLAIN_LINE_AGREEMENT:
                return False
    return True
