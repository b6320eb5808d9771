"""What is said of each term of a solution: its size, its own share of R² and its stand-ins."""

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.gram import with_intercept
from pdlinear.additive.solution import Solution
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import inverse_of_positive
from pdlinear.numerics.grid import midranks
from pdlinear.numerics.tables import PairTables

# A curve that the other predictors reproduce with this R² cannot be read alone.
_UNTRUSTED_OVERLAP = 0.95


def covariance_of(tables: PairTables, curves: list[Floats]) -> Floats:
    """Between the terms with these values at their slots."""
    moments = tables.projected(with_intercept(tables, [values[:, None] for values in curves])).dense()
    moments = moments / moments[0, 0]
    return moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])


def unique_sums(solution: Solution) -> Floats:
    """For each term, how much the residual sum of squares grows if it is dropped and the others are fitted again."""
    ridge, coefficients, gram = solution.ridge, solution.coefficients, solution.gram
    changes = np.zeros((len(ridge.core), len(solution.slices)))
    for term, own in enumerate(solution.slices):
        inside = ridge.in_core(own)
        pull = np.linalg.solve(ridge.inverse[inside, inside], coefficients[ridge.core[inside]])
        changes[:, term] = ridge.inverse[:, inside] @ pull
    sums = 2 * solution.residual_sums[ridge.core] @ changes + (changes * (ridge.core_gram @ changes)).sum(axis=0)
    # Outside the core, coefficients are taken as unrelated.
    apart = (coefficients * (2 * solution.residual_sums + coefficients * gram.diagonal))[ridge.others]
    return np.maximum(sums + np.bincount(gram.terms[ridge.others], apart, len(sums) + 1)[1:], 0)


def stand_ins(design: Design, covariance: Floats) -> list[list[int]]:
    """For each predictor, those others that reproduce its curve or its ranks."""
    count, ranks = design.predictor_count, []
    for term, variable in enumerate(design.variables[1:]):
        mass = design.masses[term + 1][:-1]
        has_order = (not variable.grid.levels or len(mass) == 2) and term not in design.dropped
        ranks.append(np.append(midranks(mass) - 0.5, 0) * has_order)
    ranks += [np.zeros(size) for size in design.tables.sizes[count + 1 :]]
    both = covariance[:count, :count], covariance_of(design.tables, ranks)[:count, :count]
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
    return inverse_of_positive(correlation)
