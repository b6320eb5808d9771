"""ACE and AVAS for a numeric target: propose fits from the boldest to the plainest, and judge them by prediction."""

from dataclasses import replace

import numpy as np

from pdlinear.additive.calibration import Calibrated, calibrate
from pdlinear.additive.design import Design
from pdlinear.additive.judging import EXACT, costs_prediction, is_as_good, is_plain_line
from pdlinear.additive.proposals import Borrowed, Proposals
from pdlinear.additive.result import Result
from pdlinear.additive.solution import Solution
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.outliers import Range

UNBOUNDED = -np.inf, np.inf
_NEAR_A_BOUND = 3.0  # standard deviations of the noise


def fit_numeric(design: Design, method: str, bounds: Range, start: Result | None = None) -> Result:
    """`bounds` are those that the target's nature sets, such as zero for a count.

    `start` is a fit with fewer pair terms. Sorts of fit that it has found too plain are not tried again.
    """
    effects, before = (1.0, None) if start is None else (_uneven_spread(design, start), start.proposal)
    result = _best_of(proposals := Proposals(design, method, effects), bounds, before)
    if not design.episodes or proposals.has_fixed_smoother or np.allclose(result.theta, design.target.line):
        return result
    # The bend may be the episodes' doing.
    usual = _best_of(Proposals(design.usual, method), bounds, before)
    if usual.proposal == "turning":
        return result
    return _best_of(Borrowed(usual.solution, design, method, effects), bounds, before)


def _best_of(proposals: Proposals, bounds: Range, before: str | None) -> Result:
    design = proposals.design

    def calibrated(solution: Solution) -> Calibrated:
        return calibrate(
            design, solution, _crossable(design, solution, bounds) if is_plain_line(design, solution) else bounds
        )

    winner, kept = "", None
    for name, solution in proposals.bent():
        rival = calibrated(solution)
        if kept is None or costs_prediction(design, kept, rival):
            winner, kept = name, rival
    if kept is None or (before not in ("turning", "rising") and proposals.line_is_worth_trying(kept)):
        rival = calibrated(proposals.line())
        if kept is None or costs_prediction(design, kept, rival):
            winner, kept = "line", rival
    if (
        before in (None, "straight")
        and proposals.straight_is_worth_trying(kept)
        and is_as_good(design, kept, rival := calibrated(proposals.straight()))
    ):
        winner, kept = "straight", rival
    for solution in proposals.through_outliers(kept):
        if costs_prediction(design, kept, rival := calibrated(solution)):
            winner, kept = "through outliers", rival

    solution = kept.solution
    r2 = max(1 - solution.error, 0.0)
    r2_adj = 1 - kept.theta_error / max(1 - solution.target_df / design.size, 0.1) ** 2
    figures = r2, float(np.clip(r2_adj, 0, r2)), max(1 - kept.error, 0.0)
    result = Result(design, solution, solution.theta, *figures, kept.outcome)
    return replace(result, plain_line=is_plain_line(design, solution), proposal=winner, shrinkage=kept.shrinkage)


def refit_numeric(design: Design, method: str, original: Result) -> Result:
    """The curves and their in-sample R² alone, for the sort of target's curve that the original fit has."""
    proposals = Proposals(design, method, effects := original.solution.noise.design_effects)
    if design.episodes and not proposals.has_fixed_smoother and original.proposal == "rising":
        proposals = Borrowed(Proposals(design.usual, method).rising(), design, method, effects)
    by_name = {"turning": proposals.turning, "rising": proposals.rising}
    solution = by_name.get(original.proposal or "", proposals.line)()
    return Result(design, solution, solution.theta, max(1 - solution.error, 0.0), np.nan, np.nan)


def _uneven_spread(design: Design, start: Result) -> Floats | float:
    """The design effects of a fit with fewer pair terms. Those of groups are always measured anew."""
    known = start.solution.noise.design_effects
    if isinstance(known, float) or design.group_ranks is not None:
        return 1.0
    return np.append(known, np.ones(1 + sum(basis.size for basis in design.bases) - len(known)))


def _crossable(design: Design, solution: Solution, bounds: Range) -> Range:
    """A plain line crosses a bound, unless noisy rows come right up to it and stop, which shows it to be real."""
    if solution.error < EXACT:
        return UNBOUNDED
    knots = design.variables[0].grid.knots
    noise_sd = np.sqrt(solution.noise_variance) * (knots[-1] - knots[0]) / np.ptp(solution.theta[:-1])
    low, high = (
        bound if abs(end - bound) < _NEAR_A_BOUND * noise_sd else free
        for bound, end, free in zip(bounds, knots[[0, -1]], UNBOUNDED)
    )
    return low, high
