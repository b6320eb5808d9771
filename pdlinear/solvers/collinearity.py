"""Predictors that can stand in for each other."""

from dataclasses import replace

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.solvers.ace import Solution
from pdlinear.solvers.system import System
from pdlinear.solvers.target import SMALLEST_ERROR

UNTRUSTED_OVERLAP = 0.95
_SHARED_OVERLAP = 0.98
_MOST_RIDGE = 0.02


def overlaps(system: System, phi: Floats) -> tuple[Floats, Floats]:
    """For each predictor, the R-squared of its curve or its ranks on the others', and their shares in that."""
    ranks = np.concatenate([each.basis.ramp for each in system.predictors])
    inverses = np.array([_inverse_correlation(system.covariance_of(curves)) for curves in (phi, ranks)])
    inflation = np.einsum("kii->ki", inverses)
    worse, each = inflation.argmax(axis=0), np.arange(len(system.predictors))
    slopes = np.abs(inverses[worse, each]) / inflation[worse, each, None]
    np.fill_diagonal(slopes, 0)
    return 1 - 1 / inflation[worse, each], slopes


def share_evenly(system: System, solution: Solution, overlap: Floats) -> Solution:
    """Split an effect evenly between near-duplicates, unless the data can tell them apart.

    Least squares would give them huge curves of opposite sign that fit the noise in their difference.
    """
    tangled = overlap > _SHARED_OVERLAP
    if not tangled.any():
        return solution
    theta, smoothers = solution.theta, [pick.smoother for pick in solution.picks]
    spent = sum(smoother.freedom for smoother, near in zip(smoothers, tangled) if near)
    allowed = max(system.error(theta, solution.phi), SMALLEST_ERROR) * (1 + (10 + 2 * spent) / system.rows)
    for ridge in _MOST_RIDGE / 4.0 ** np.arange(6):
        phi = system.backfit(smoothers, ridge * tangled) @ theta
        # The ridge also shrinks the shared effect, which is put back.
        shared = phi * np.repeat(tangled, [span.stop - span.start for span in system.spans])
        size = shared @ (shared + system.between @ shared)
        phi = phi + shared * (shared @ (system.signals(theta, phi) - phi)) / (size + 1e-9)
        for candidate in _twins_averaged(system, phi), phi:
            if system.error(theta, candidate) <= allowed:
                return replace(solution, phi=candidate)
    return solution


def _twins_averaged(system: System, phi: Floats) -> Floats:
    """Give each of a set of columns with nearly the same ranks an equal part of their joint curve."""
    ranks = system.covariance_of(np.concatenate([each.basis.ramp for each in system.predictors]))
    sizes, averaged = [span.stop - span.start for span in system.spans], phi.copy()
    for variable, span, twins in zip(system.predictors, system.spans, ranks**2 > _SHARED_OVERLAP):
        if twins.sum() > 1:
            joint = phi[span] + system.between[span] @ (phi * np.repeat(twins, sizes))
            averaged[span] = variable.smoother(variable.menu.opening(np.inf))(joint) / twins.sum()
    return averaged


def _inverse_correlation(covariance: Floats) -> Floats:
    sds = np.sqrt(np.diag(covariance)) + 1e-150
    correlation = covariance / sds / sds[:, None]
    np.fill_diagonal(correlation, 1 + 1e-7)
    return np.linalg.inv(correlation)
