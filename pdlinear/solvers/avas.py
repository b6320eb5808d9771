"""AVAS (Tibshirani 1988): the target's curve evens out the variance of the residuals.

A pass over the rows tabulates the target against the fitted score. The curve that makes the spread
the same at all scores is then found on that table, the predictors are fitted to it, and so on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import rises
from pdlinear.numerics.located import Located
from pdlinear.numerics.smoothers import FixedMenu
from pdlinear.numerics.trend_menu import TrendMenu
from pdlinear.solvers import ace
from pdlinear.solvers.system import System, Variable
from pdlinear.solvers.target import TargetCurve, TargetProblem

# What is left of an exact relation is only the knots' rounding of it.
_NO_SPREAD = 1e-4
# Prior precisions of the log slope's departure from the starting curve, its steps and their changes.
_STIFFNESS = 1.0, 8.0, 40.0


@dataclass(frozen=True)
class SpreadTable:
    """For each score bin and target segment, sums of 1, f, f², s, sf and s².

    s is the score, and f the fraction of the way along the segment.
    """

    sums: Floats

    @classmethod
    def of(cls, rows: Located, curves: Sequence[Floats], bins: Floats) -> "SpreadTable":
        """`curves` are the predictors', and `bins` the scores at the middles of the bins."""
        width = rows.sizes[-1]
        sums = np.zeros((6, len(bins) * width))
        for piece in rows.pieces():
            score, fraction = piece.scores(curves), piece.fractions[-1]
            weight = 1.0 if piece.weights is None else piece.weights
            place = ((score - bins[0]) / (bins[1] - bins[0])).clip(0, len(bins) - 1 - 1e-9)
            lower = place.astype(np.intp)
            cells, upper = lower * width + piece.segments[-1], (place - lower) * weight
            terms = 1.0, fraction, fraction * fraction, score, score * fraction, score * score
            # A row is shared between two bins, so that the table changes smoothly with the scores.
            for offset, share in ((0, weight - upper), (width, upper)):
                for total, term in zip(sums, terms):
                    total[offset:] += np.bincount(cells, share * term, len(total) - offset)
        return cls(sums.reshape(6, len(bins), width))

    def __add__(self, other: "SpreadTable") -> "SpreadTable":
        return SpreadTable(self.sums + other.sums)

    def unevenness(self, values: Floats) -> Floats:
        """How far each bin's log residual variance is from the common one, in standard errors."""
        one, f, ff, s, sf, ss = self.sums
        start, rise = values, rises(values)
        sizes = one.sum(axis=1) + 1e-9
        mean, mean_score = (one @ start + f @ rise) / sizes, s.sum(axis=1) / sizes
        variance = (one @ start**2 + 2 * f @ (start * rise) + ff @ rise**2) / sizes - mean**2
        covariance = (s @ start + sf @ rise) / sizes - mean * mean_score
        score_variance = ss.sum(axis=1) / sizes - mean_score**2
        residual = np.maximum(variance - covariance**2 / (np.abs(score_variance) + 1e-9), 0)
        freedom = np.maximum(sizes - 2, 0)
        pooled = residual @ sizes / sizes.sum() + 1e-12
        # The floor keeps a bin in which the target never varies from ruling the rest.
        logs = np.log(residual * sizes / np.maximum(freedom, 1) + 0.02 * pooled)
        return np.sqrt(freedom / 3) * (logs - logs @ freedom / (freedom.sum() + 1e-9))


def solve(system: System, over_rows: Callable[..., SpreadTable], max_iter: int) -> ace.Solution:
    """`over_rows` makes a pass: it sums what a function makes of each `Located` partition."""
    target = system.target
    if target.basis.size == 1 or (isinstance(target.menu, FixedMenu) and target.menu.only.freedom == 1):
        return ace.solve(system, max_iter)
    solution = ace.solve(system, max_iter, _best_trend)
    if system.error(solution.theta, solution.phi) < _NO_SPREAD:
        return solution
    start = target.basis.to_knots @ solution.theta
    bends: Floats = np.zeros(_resolution(system))
    # A twentieth of the curve's own sampling error.
    tolerance = max(0.05 / np.sqrt(system.rows), 2e-4)
    moved, stride, last_step = np.inf, 1.0, bends
    for n_iter in range(1, max_iter + 1):
        table = over_rows(
            partial(SpreadTable.of, curves=system.curves_of(solution.phi), bins=_bins(system, solution.phi))
        )
        wanted, freedom = _even_out(table, target, start, bends)
        before, moved = moved, float(np.linalg.norm(target.basis.unit(_bent(target, start, wanted)) - solution.theta))
        # The target's curve and the scores can chase each other. Shorter steps end the chase.
        stride = stride * 0.6 if moved > 0.8 * before and (wanted - bends) @ last_step < 0 else stride
        last_step = stride * (wanted - bends)
        bends = bends + last_step
        theta = target.basis.unit(_bent(target, start, bends))
        curve = TargetCurve(theta, freedom)
        # Choosing the smoothers afresh on every pass could keep the curves from settling.
        solution = ace.solve(system, max_iter, lambda *_, curve=curve: curve) if n_iter <= 2 else solution
        phi = system.backfit([pick.smoother for pick in solution.picks]) @ theta
        solution = replace(solution, theta=theta, phi=phi, target_freedom=freedom)
        if moved < tolerance:
            break
    return replace(solution, n_iter=n_iter, converged=bool(moved < tolerance))


def _best_trend(problem: TargetProblem, *_: object) -> TargetCurve:
    """ACE, with the target held to a line or a power."""
    variable = problem.variable
    if not isinstance(variable.menu, TrendMenu) or len(variable.menu.trends) == 1:
        return TargetCurve(variable.basis.unit(variable.grid.unit_knots), 0)
    trend = int(problem.trend_risks(variable.menu)[:-1].argmin())
    return TargetCurve(variable.menu.trends[trend], variable.menu.trend_freedom[trend])


def _resolution(system: System) -> int:
    return int(np.clip(system.rows ** (1 / 3), 3, 19))


def _bins(system: System, phi: Floats) -> Floats:
    count = _resolution(system)
    sd = np.sqrt(max(system.covariance_of(phi).sum(), 1e-12))
    return np.linspace(-sd, sd, count) * min(0.5 + count / 6, 2.5)


def _bent(target: Variable, start: Floats, bends: Floats) -> Floats:
    """The starting curve with its log slope raised by `bends`, which are spread evenly over its height."""
    heights = (start[1:] + start[:-1]) / 2
    steps = np.abs(np.diff(start)) * np.exp(
        np.interp(heights, np.linspace(max(start[0], -2.5), min(start[-1], 2.5), len(bends)), bends)
    )
    values = np.append(0.0, np.cumsum(steps))
    return values / np.sqrt(target.basis.mass @ (values - target.basis.mass @ values) ** 2)


def _even_out(table: SpreadTable, target: Variable, start: Floats, bends: Floats) -> tuple[Floats, float]:
    """The bends that best even out the spread, and the degrees of freedom that they spend."""
    from scipy.optimize import least_squares

    prior = np.vstack([np.sqrt(each) * np.diff(np.eye(len(bends)), k, axis=0) for k, each in enumerate(_STIFFNESS)])

    def misfit(bends: Floats) -> Floats:
        return np.concatenate([table.unevenness(_bent(target, start, bends.clip(-8, 8))), prior @ bends])

    found = least_squares(misfit, bends, x_scale=1.0)
    freedom = len(bends) - np.trace(np.linalg.solve(found.jac.T @ found.jac, prior.T @ prior))
    return found.x.clip(-8, 8), float(freedom)
