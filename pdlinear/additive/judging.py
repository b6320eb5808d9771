"""Judging one fit of a numeric target against a plainer one, by held-out error in the target's own units."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pdlinear.additive.calibration import Calibrated
from pdlinear.additive.design import Design
from pdlinear.additive.solution import Solution
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import centred
from pdlinear.numerics.cubic import standardized
from pdlinear.numerics.located import Located

EXACT = 1e-9
PLAIN_LINE_R2, _PLAIN_LINE_AGREEMENT = 0.98, 0.999
# Straight lines are as good unless they are worse by so many standard errors, in squared or in absolute error.
_WITHIN_NOISE = 1.3, 1.0
# Past this many rows the first allowance fades: the marginal likelihood can then be trusted with a faint curve.
_SHORT_TABLE = 100
# Twice the log likelihood ratio at which a bend of the target is clearly called for.
# Lines must then predict better by this many standard errors.
_CLEAR_BEND, _TO_UNDO_A_BEND = 30, 0.5
# The same, on held-out rows, for the predictors' curves against lines.
_CLEAR_CURVES = 6
# A bend of the target costs prediction if the line is better by so many standard errors. Where one row makes most
# of the error no difference reaches that, so it also does if the line's error is under this share of its own.
_BEYOND_NOISE, _FAR_BETTER = 2.0, 0.35
# That is only for a bend that predicts poorly. A few huge rows also flatter the line, which can bend to reach them.
_POOR_ERROR = 0.4
# On a long table any difference is beyond noise, so the line must also save this share of the error.
WORTH_A_CHANGE = 0.02


def costs_prediction(design: Design, kept: Calibrated, rival: Calibrated) -> bool:
    """Whether the plainer rival's held-out error, in the target's own units, is lower beyond noise."""
    if rival.error < EXACT or (kept.error > _POOR_ERROR and rival.error < _FAR_BETTER * kept.error):
        return True
    return (
        rival.error < (1 - WORTH_A_CHANGE) * kept.error
        and _Gains.of(design, kept, rival).standard_errors()[0] > _BEYOND_NOISE
    )


def is_as_good(design: Design, kept: Calibrated, straight: Calibrated) -> bool:
    """The one-standard-error rule (Breiman and others 1984): curves must predict better than lines to be kept.

    A bend of the target that its likelihood clearly calls for is kept unless lines predict better.
    """
    if straight.error < EXACT:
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


def is_plain_line(design: Design, solution: Solution) -> bool:
    """Whether the fit is so precise and so straight that it can be trusted far from the data, and across a bound."""
    if solution.error > 1 - PLAIN_LINE_R2 or design.surfaces:
        return False
    for column, (variable, values) in enumerate(zip(design.variables, [solution.theta, *solution.curves])):
        if not variable.grid.levels:
            mass = design.masses[column][:-1] / design.masses[column][:-1].sum()
            curve = centred(values[:-1], mass)
            along = mass @ (curve * standardized(variable.grid.unit_knots, mass))
            if mass @ curve**2 - along**2 > 1 - _PLAIN_LINE_AGREEMENT:
                return False
    return True
