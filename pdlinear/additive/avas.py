"""AVAS (Tibshirani 1988): the target's curve evens out the variance of the residuals.

A pass over the rows tabulates the target against the fitted score. The curve that makes the spread
the same at all scores is then found on that table, the predictors are fitted to it, and so on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdlinear.additive.design import Design, scores_of
from pdlinear.additive.regression import constrained, regress
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.additive.target import Target
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import rises
from pdlinear.numerics.located import Located

_PASSES_ON_DASK = 10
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
    def of(
        cls, rows: Located, surfaces: Sequence[SurfaceBasis], curves: Sequence[Floats], bins: Floats
    ) -> "SpreadTable":
        """`curves` are the terms', and `bins` the scores at the middles of the bins."""
        width = rows.sizes[0]
        sums = np.zeros((6, len(bins) * width))
        for piece in rows.pieces():
            score, fraction = scores_of(piece, surfaces, curves, 0.0), piece.fractions[0]
            weight = 1.0 if piece.weights is None else piece.weights
            place = ((score - bins[0]) / (bins[1] - bins[0])).clip(0, len(bins) - 1 - 1e-9)
            lower = place.astype(np.intp)
            cells, upper = lower * width + piece.segments[0], (place - lower) * weight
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


def stabilized(design: Design, start: Solution) -> Solution:
    """The fit whose residuals have an even spread, from a rough one with a power or a line for the target."""
    solution = regress(design, start)
    if solution.error < _NO_SPREAD:
        return solution
    passes = design.max_iter if design.rows.whole is not None else min(design.max_iter, _PASSES_ON_DASK)
    bends: Floats = np.zeros(int(np.clip(design.size ** (1 / 3), 3, 19)))
    # A twentieth of the curve's own sampling error.
    tolerance = max(0.05 / np.sqrt(design.size), 2e-4)
    moved, stride, last_step = np.inf, 1.0, bends
    for n_iter in range(1, passes + 1):
        reach = np.sqrt(max(1 - solution.error, 1e-4)) * min(0.5 + len(bends) / 6, 2.5)
        bins = np.linspace(-reach, reach, len(bends)) - solution.coefficients[0]
        table = design.rows.sum(partial(SpreadTable.of, surfaces=design.surfaces, curves=solution.curves, bins=bins))
        wanted, df = _even_out(table, design.target, start.theta, bends)
        change = (_bent(design.target, start.theta, wanted) - solution.theta)[:-1]
        before, moved = moved, float(np.sqrt(design.target.mass @ change**2))
        # The target's curve and the scores can chase each other. Shorter steps end the chase.
        stride = stride * 0.6 if moved > 0.8 * before and (wanted - bends) @ last_step < 0 else stride
        last_step = stride * (wanted - bends)
        bends = bends + last_step
        solution = solution.with_target(_bent(design.target, start.theta, bends), df)
        # Choosing the smoothness afresh on every pass could keep the curves from settling.
        solution = regress(design, solution) if n_iter <= 2 else constrained(design, solution)
        if moved < tolerance:
            break
    return replace(solution, n_iter=n_iter, converged=bool(moved < tolerance))


def _bent(target: Target, start: Floats, bends: Floats) -> Floats:
    """The starting curve with its log slope raised by `bends`, which are spread evenly over its height."""
    start = start[:-1]
    heights, places = (start[1:] + start[:-1]) / 2, np.linspace(max(start[0], -2.5), min(start[-1], 2.5), len(bends))
    steps = np.diff(start) * np.exp(np.interp(heights, places, bends))
    return target.standardized(np.append(0.0, np.cumsum(steps)))


def _even_out(table: SpreadTable, target: Target, start: Floats, bends: Floats) -> tuple[Floats, float]:
    """The bends that best even out the spread, and the degrees of freedom that they spend."""
    from scipy.optimize import least_squares

    prior = np.vstack([np.sqrt(each) * np.diff(np.eye(len(bends)), k, axis=0) for k, each in enumerate(_STIFFNESS)])

    def misfit(bends: Floats) -> Floats:
        return np.concatenate([table.unevenness(_bent(target, start, bends.clip(-8, 8))), prior @ bends])

    found = least_squares(misfit, bends, x_scale=1.0)
    freedom = len(bends) - np.trace(np.linalg.solve(found.jac.T @ found.jac, prior.T @ prior))
    return found.x.clip(-8, 8), float(freedom)
