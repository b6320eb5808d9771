"""What is said of each term of a solution: its size, its own share of R² and its stand-ins."""

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.solution import Solution
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import midranks
from pdlinear.numerics.tables import Tables

# A curve that the other predictors reproduce with this R² cannot be read alone.
_UNTRUSTED_OVERLAP = 0.95


def covariance_of(tables: Tables, curves: list[Floats]) -> Floats:
    """Between the terms with these values at their slots."""
    target, *slots = tables.slices

    def project(sums: Floats) -> Floats:
        return np.array([sums[target].sum(axis=0), *(values @ sums[own] for values, own in zip(curves, slots))])

    moments = project(project(tables.sums).T)
    moments /= moments[0, 0]
    return moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])


def unique_sums(solution: Solution) -> Floats:
    """For each term, how much the residual sum of squares grows if it is dropped and the others are fitted again."""
    ridge, coefficients = solution.ridge, solution.coefficients
    changes = np.zeros((len(coefficients), len(solution.slices)))
    for term, own in enumerate(solution.slices):
        inside = slice(*np.searchsorted(ridge.core, [own.start, own.stop]))
        pull = np.linalg.solve(ridge.inverse[inside, inside], coefficients[ridge.core[inside]])
        changes[ridge.core, term] = ridge.inverse[:, inside] @ pull
        changes[own, term] = coefficients[own]
    residual_sums = solution.gram.cross @ solution.theta - solution.gram.times(coefficients)
    return np.maximum(2 * residual_sums @ changes + (changes * solution.gram.times(changes)).sum(axis=0), 0)


def stand_ins(design: Design, covariance: Floats) -> list[list[int]]:
    """For each predictor, those others that reproduce its curve or its ranks."""
    count, ranks = design.predictor_count, []
    for term, variable in enumerate(design.variables[1:]):
        mass = design.tables.mass(term + 1)[:-1]
        has_order = (not variable.grid.levels or len(mass) == 2) and term not in design.dropped
        ranks.append(np.append(midranks(mass) - 0.5, 0) * has_order)
    both = covariance[:count, :count], covariance_of(design.tables, ranks)
    inverses = np.array([_inverse_correlation(each) for each in both])
    inflation = np.einsum("kii->ki", inverses)
    slopes = np.abs(inverses[inflation.argmax(axis=0), np.arange(count)]) * (1 - np.eye(count))
    confused = 1 - 1 / inflation.max(axis=0) >= _UNTRUSTED_OVERLAP
    return [np.flatnonzero(row >= row.max() / 3).tolist() if flag else [] for row, flag in zip(slopes, confused)]


def _inverse_correlation(covariance: Floats) -> Floats:
    variances = covariance.diagonal()
    scales = (variances > 1e-14) / np.sqrt(np.abs(variances) + 1e-150)
    correlation = covariance * scales * scales[:, None]
    np.fill_diagonal(correlation, 1 + 1e-7)
    return np.linalg.inv(correlation)
