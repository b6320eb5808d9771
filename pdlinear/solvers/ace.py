"""Alternating Conditional Expectations, on pair tables.

For given smoothers, the curves at which the alternation rests are found exactly. What iterates is
the choice of smoothers: all columns choose again at once, until none changes its mind.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.menus import opening_smoother
from pdlinear.numerics.monotone import is_monotone, nearest_monotone
from pdlinear.numerics.smoothers import Choice, Smoother
from pdlinear.numerics.trend_menu import TrendMenu
from pdlinear.solvers.system import System, Variable
from pdlinear.solvers.target import SMALLEST_ERROR, TargetCurve, TargetProblem

_OPENING_FREEDOM = 8.0
_LONE_ROW_SIGMAS = 2.2

TargetRule = Callable[[TargetProblem, Choice | None, float], TargetCurve]


@dataclass(frozen=True)
class Pick:
    """A predictor's smoother, with the runs of knots that it pools to stay monotone."""

    choice: Choice | None
    pools: tuple[int, ...]
    smoother: Smoother


@dataclass(frozen=True)
class Solution:
    """Coordinates of the curves; `phi` holds the predictors' end to end."""

    theta: Floats
    phi: Floats
    picks: list[Pick]
    target_freedom: float
    n_iter: int
    converged: bool


def solve(
    system: System, max_iter: int, target_rule: TargetRule = TargetProblem.best, start: list[Pick] | None = None
) -> Solution:
    allowance = min(_OPENING_FREEDOM, system.rows / 4 / len(system.predictors))
    picks = start or [_opening_pick(variable, allowance) for variable in system.predictors]
    target_choice, visited = None, set()
    for n_iter in range(1, max_iter + 1):
        # A switch must gain more each round, so that near-equal choices cannot trade places for ever.
        margin = 2.0 ** min(n_iter, 60)
        response = system.backfit([pick.smoother for pick in picks])
        explained = system.with_target.T @ response
        spent = sum(pick.smoother.freedom for pick in picks)
        problem = TargetProblem(system.target, (explained + explained.T) / 2, system.rows, spent)
        target = target_rule(problem, target_choice, margin)
        phi, target_choice, used = response @ target.theta, target.choice, picks
        visited.add((target_choice, *((pick.choice, pick.pools) for pick in picks)))
        noise = max(system.error(target.theta, phi), SMALLEST_ERROR) / max(system.rows - spent - 1, 1)
        signals = system.signals(target.theta, phi)
        picks = [
            _pick_again(variable, pick, signals[span], noise, margin if n_iter > 1 else 0.0)
            for variable, pick, span in zip(system.predictors, picks, system.spans)
        ]
        converged = (target_choice, *((pick.choice, pick.pools) for pick in picks)) in visited
        if converged:
            break
    return Solution(target.theta, phi, used, target.freedom, n_iter, converged)


def _opening_pick(variable: Variable, allowance: float) -> Pick:
    """A smoother that favours no curve of the target over another."""
    if isinstance(variable.menu, TrendMenu):
        return Pick(None, (), opening_smoother(variable.grid, variable.basis, allowance))
    choice = variable.menu.opening(allowance)
    return Pick(choice, (), variable.smoother(choice))


def _pick_again(variable: Variable, pick: Pick, signal: Floats, noise: float, margin: float) -> Pick:
    # The opening smoother is loose enough to reach a lone row, so at first such rows are held to a plain trend.
    fitted = pick.smoother(signal) if pick.choice is not None else variable.basis.ramp * (variable.basis.ramp @ signal)
    risks = variable.menu.risks(_without_lone_rows(variable, signal, fitted, noise), noise, pick.choice)
    choice = divmod(int(np.argmax(risks <= risks.min() + 1e-3)), risks.shape[1])
    if pick.choice is not None and risks[pick.choice] <= risks[choice] + margin:
        choice = pick.choice
    smoother = variable.smoother(choice)
    if variable.monotone and not is_monotone(values := variable.basis.to_knots @ smoother(signal)):
        starts = nearest_monotone(values, variable.basis.mass)[1]
        if len(starts) > 1:
            return Pick(choice, tuple(starts.tolist()), smoother.within(variable.basis.pooled(starts)))
    return Pick(choice, (), smoother)


def _without_lone_rows(variable: Variable, signal: Floats, fitted: Floats, noise: float) -> Floats:
    """The signal with its misfit capped at knots that hold a row or two, so that no one row picks the smoother."""
    lone = variable.lone_knots
    if not len(lone):
        return signal
    to_knots = variable.basis.to_knots[lone]
    misfit = to_knots @ (signal - fitted)
    cap = _LONE_ROW_SIGMAS * np.sqrt(noise * (to_knots * to_knots).sum(axis=1))
    return signal - variable.basis.from_knots[:, lone] @ (misfit - np.minimum(np.maximum(misfit, -cap), cap))
