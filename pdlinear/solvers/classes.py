"""Telling the levels of a categorical target apart, by flexible discriminant analysis.

ACE scores the levels along one direction. Several levels rarely lie along one line, so further
directions are fitted in the same way, and the class is chosen by linear discriminants on them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.smoothers import Choice
from pdlinear.solvers.ace import Solution, solve
from pdlinear.solvers.system import System
from pdlinear.solvers.target import TargetCurve, TargetProblem

_MOST_DIRECTIONS = 8
_MOST_LEVELS_FOR_MORE_DIRECTIONS = 200


@dataclass(frozen=True)
class Classes:
    """`curves[d][j]` holds predictor j's values at its knots for direction d."""

    curves: tuple[tuple[Floats, ...], ...]
    slopes: tuple[Floats, ...]
    intercepts: Floats

    @classmethod
    def of(cls, system: System, first: Solution, max_iter: int) -> "Classes":
        target, solutions = system.target, [first]
        levels = len(target.grid)
        several = not target.monotone and levels <= _MOST_LEVELS_FOR_MORE_DIRECTIONS
        while several and len(solutions) < min(levels - 1, _MOST_DIRECTIONS):
            solutions.append(solve(system, max_iter, partial(_next_direction, [each.theta for each in solutions])))
        phis = np.array([each.phi for each in solutions])
        centres = target.basis.to_knots @ (phis @ system.with_target).T
        total = phis @ (phis + phis @ system.between).T
        within = total - centres.T @ (target.basis.mass[:, None] * centres)
        slopes = np.linalg.solve(within + (1e-6 * np.trace(total) + 1e-12) * np.eye(len(phis)), centres.T)
        intercepts = np.log(target.basis.mass) - (centres * slopes.T).sum(axis=1) / 2
        return cls(tuple(tuple(system.curves_of(phi)) for phi in phis), tuple(slopes), intercepts)

    def likeliest(self, scores: Floats) -> Floats:
        """The code of the likeliest level for each row of scores, or NaN where a score is."""
        return (scores @ np.array(self.slopes) + self.intercepts).argmax(axis=1) + 0 * scores[:, 0]


def _next_direction(
    earlier: Sequence[Floats], problem: TargetProblem, previous: Choice | None, margin: float
) -> TargetCurve:
    taken = np.linalg.qr(np.array(earlier).T)[0]
    rest = np.eye(len(taken)) - taken @ taken.T
    return replace(problem, explained=rest @ problem.explained @ rest).best(previous, margin)
