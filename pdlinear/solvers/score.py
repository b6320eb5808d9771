"""The finished curves of an additive fit, and how well they do."""

from dataclasses import dataclass, replace

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.monotone import is_monotone, strictly_monotone
from pdlinear.solvers.ace import Solution
from pdlinear.solvers.collinearity import overlaps, share_evenly
from pdlinear.solvers.system import System, Variable
from pdlinear.solvers.target import SMALLEST_ERROR, supporting_rows


@dataclass(frozen=True)
class Finished:
    """`curves` holds values at the knots, the target's last. `overlap` and `partners` come from `overlaps`."""

    solution: Solution
    curves: list[Floats]
    sds: Floats
    score_sd: float
    error: float
    held_out_error: float
    overlap: Floats
    partners: Floats


def tidied(system: System, solution: Solution) -> Solution:
    """The solution with every curve that is monotone, or must be, strictly so."""
    theta = _tidied(system.target, solution.theta)
    phi = [
        _tidied(variable, solution.phi[span]) if variable.monotone else solution.phi[span]
        for variable, span in zip(system.predictors, system.spans)
    ]
    return replace(solution, theta=theta / np.linalg.norm(theta), phi=np.concatenate(phi))


def curves_of(system: System, solution: Solution) -> list[Floats]:
    return [*system.curves_of(solution.phi), system.target.basis.to_knots @ solution.theta]


def finish(system: System, solution: Solution) -> Finished:
    overlap, partners = overlaps(system, solution.phi)
    solution = tidied(system, share_evenly(system, solution, overlap))
    theta, phi = solution.theta, solution.phi
    covariance, error = system.covariance_of(phi), system.error(theta, phi)
    freedom = 1 + solution.target_freedom + sum(pick.smoother.freedom for pick in solution.picks)
    support = float(supporting_rows(system.target.basis, theta, system.rows))
    # Generalised cross-validation, counting fewer rows where the target's curve rests on few.
    unspent = max(1 - freedom / np.sqrt(support * system.rows), 0.05)
    return Finished(
        solution,
        curves_of(system, solution),
        np.sqrt(np.diag(covariance)),
        float(np.sqrt(max(covariance.sum(), SMALLEST_ERROR))),
        error,
        float(error / unspent**2),
        overlap,
        partners,
    )


def _tidied(variable: Variable, coordinates: Floats) -> Floats:
    """Make a curve that is monotone, or must be, strictly so."""
    basis = variable.basis
    values: Floats = basis.to_knots @ coordinates
    if not variable.ordered or not (variable.monotone or is_monotone(values)):
        return coordinates
    values = strictly_monotone(values, basis.mass)
    return basis.from_knots @ (values - basis.mass @ values)
