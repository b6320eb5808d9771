"""ACE and AVAS for a numeric target: propose curves for it, and keep the boldest that does not cost prediction."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pdlinear.additive.avas import stabilized
from pdlinear.additive.calibration import Calibrated, calibrate
from pdlinear.additive.design import Design
from pdlinear.additive.regression import regress, roughly
from pdlinear.additive.result import Result
from pdlinear.additive.smoothness import T
from pdlinear.additive.solution import Noise, Solution
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.located import Located
from pdlinear.numerics.monotone import is_monotone
from pdlinear.numerics.outliers import Range

T.update(z=2.0, mat=0.0, half=0.5, again=1, linestart=0)
UNBOUNDED = -np.inf, np.inf
_PLAIN_LINE_R2, _PLAIN_LINE_AGREEMENT = 0.98, 0.999
# A curve that turns has no inverse, so it must leave at most this share of what the rising one leaves unexplained.
_TURN_MUST_LEAVE = 0.8
_ERROR_OF_NO_RELATION = 0.8
_EXACT = 1e-9


def fit_numeric(design: Design, method: str, bounds: Range) -> Result:
    """`bounds` are those that the target's nature sets, such as zero for a count."""
    kept = None
    for proposal, solution in _proposals(design, method):
        rival = calibrate(design, solution, UNBOUNDED if _is_plain_line(design, solution) else bounds)
        if kept is None or _beats(design, rival, kept):
            kept, winner = rival, proposal
    assert kept is not None
    solution = kept.solution
    r2 = max(1 - solution.error, 0.0)
    r2_adj = 1 - kept.theta_error / max(1 - solution.target_df / design.size, 0.1) ** 2
    figures = r2, float(np.clip(r2_adj, 0, r2)), max(1 - kept.error, 0.0)
    return Result(
        design,
        solution,
        solution.theta,
        *figures,
        kept.outcome,
        plain_line=_is_plain_line(design, solution),
        proposal=winner,
    )


def refit_numeric(design: Design, method: str, original: Result) -> Result:
    """The curves and their in-sample R² alone, for the proposal that won in the original fit."""
    solution = next(_proposals(design, method, original.solution.noise.design_effects, only=original.proposal))[1]
    return Result(design, solution, solution.theta, max(1 - solution.error, 0.0), np.nan, np.nan)


def _proposals(
    design: Design, method: str, design_effects: Floats | float = 1.0, only: str | None = None
) -> Iterator[tuple[str, Solution]]:
    """Fits with a curve that turns, one that rises, and the line, as far as each is called for."""
    target, variable = design.target, design.variables[0]
    pilot = design.pilot(target.line)
    if np.shape(design_effects) == pilot.coefficients.shape:
        pilot = replace(pilot, noise=Noise(design_effects=design_effects))
    if variable.kind == "linear" or only == "line":
        yield "line", regress(design, roughly(pilot))
        return
    residuals = pilot.ridge.residual_table()
    if variable.grid.period is not None or only == "turning":
        yield "turning", regress(design, roughly(pilot.with_target(*target.eigencurve(residuals))))
        return

    is_set = method == "ace" and (variable.span is not None or variable.degree is not None)
    start = target.eigencurve(residuals, rising=True) if is_set else target.likeliest_trend(residuals)
    turning = pilot.with_target(*target.eigencurve(residuals))
    if (
        method == "ace"
        and only is None
        and not variable.is_monotone
        and _turn_is_clear(design, turning, start[0], residuals)
    ):
        yield "turning", regress(design, roughly(turning))

    rising = roughly(pilot.with_target(*start))
    if method == "avas":
        rising = stabilized(design, rising)
    else:
        for _ in range(0 if is_set else T["again"]):
            rising = rising.with_target(*target.likeliest(rising.ridge.residual_table()))
            if _ + 1 < T["again"]:
                rising = roughly(rising)
        rising = regress(design, rising)
    yield "rising", rising
    # A line through the outliers is on offer only where the other rows show a relation for them to continue.
    if any(variable.grid.outliers) and rising.error > _ERROR_OF_NO_RELATION:
        pilot = pilot.with_target(target.standardized(variable.grid.winsorized_knots))
    if not np.allclose(rising.theta, pilot.theta):
        yield "line", regress(design, roughly(pilot))


def _turn_is_clear(design: Design, turning: Solution, rising: Floats, residuals: Floats) -> bool:
    left = (turning.theta @ residuals @ turning.theta) / (rising @ residuals @ rising + 1e-300)
    # A curve with a spike rests on few rows, however many there are.
    rows = design.size / max(design.target.mass @ turning.theta[:-1] ** 4 / 3, 1) ** 2
    # About what the best of all curves on both sides would gain on noise, from the largest root of a Wishart matrix.
    chance = (np.sqrt(turning.edf) + np.sqrt(turning.target_df + 1)) ** 2 / max(rows - turning.edf, 1)
    return bool(left < _TURN_MUST_LEAVE * np.exp(-2 * chance) and not is_monotone(turning.theta[:-1]))


def _beats(design: Design, rival: Calibrated, kept: Calibrated) -> bool:
    """Whether the rival's held-out error, in the target's own units, is lower beyond noise."""
    if rival.error < max(T["half"] * kept.error, _EXACT):
        return True
    if rival.error >= kept.error:
        return False
    sums = design.rows.sum(partial(_paired_sums, rival=rival, kept=kept, knots=design.variables[0].grid.knots))
    total, squares, by_group = sums
    variance = squares - total**2 / design.size if design.group_ranks is None else by_group @ by_group
    return bool(total > T["z"] * np.sqrt(max(variance, 0)))


def _paired_sums(rows: Located, rival: Calibrated, kept: Calibrated, knots: Floats) -> tuple[float, float, Floats]:
    """Of the rival's gain in squared error at each row: the sum, the sum of squares, and the sum in each group."""
    gains = (kept.misses(rows, knots) ** 2 - rival.misses(rows, knots) ** 2) if len(rows) else np.empty(0)
    weighted, ranks = gains * rows.row_weights, kept.held_out.group_ranks
    by_group = np.zeros(0) if ranks is None else np.bincount(ranks[rows.groups], weighted, ranks.max() + 1)
    return float(weighted.sum()), float(weighted @ (gains * rows.unit_weights)), by_group


def _is_plain_line(design: Design, solution: Solution) -> bool:
    if solution.error > 1 - _PLAIN_LINE_R2 or design.surfaces:
        return False
    for column, (variable, values) in enumerate(zip(design.variables, [solution.theta, *solution.curves])):
        if not variable.grid.levels:
            mass = design.tables.mass(column)[:-1] / design.size
            covariance = np.cov(variable.grid.unit_knots, values[:-1], aweights=mass.clip(0), ddof=0)
            if covariance[1, 1] - covariance[0, 1] ** 2 / covariance[0, 0] > 1 - _PLAIN_LINE_AGREEMENT:
                return False
    return True
