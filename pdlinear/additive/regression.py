"""Regressing a given curve of the target on the terms, from a first guess to the finished curves."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.gram import with_intercept
from pdlinear.additive.held_out import HeldOut
from pdlinear.additive.smoothness import Family
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import ROWS_AT_ONCE, features_of
from pdlinear.additive.terms import Basis, Variable
from pdlinear.numerics.arrays import CHUNK, Floats
from pdlinear.numerics.located import Located
from pdlinear.numerics.monotone import closer_direction, nearest_monotone
from pdlinear.numerics.tables import project

# An effect is beyond doubt if its gain is above this, which takes about five standard errors.
CLEAR_GAIN = 0.95
_POOLING_ROUNDS = 6


def roughly(start: Solution) -> Solution:
    """Trends and smoothness that are near enough to judge other choices by."""
    return start.retrended().smoothed(1)


def regress(design: Design, start: Solution) -> Solution:
    """The finished fit, from a rough one, which counts as its first round."""
    rounds = design.max_iter - 1
    solution = start.retrended().smoothed(rounds)
    if design.group_ranks is not None:
        noise = replace(
            solution.noise, design_effects=_clustering(design, solution), measured_at=solution.noise_variance
        )
        solution = replace(solution, noise=noise, choice=None).retrended().smoothed(max(rounds, 1))
    elif design.has_own_leverages and solution.noise.variance is None and np.ndim(solution.noise.design_effects) == 0:
        noise = replace(solution.noise, design_effects=_unevenness(design, solution))
        solution = replace(solution, noise=noise).smoothed(rounds)
    return constrained(design, _without_bias(replace(solution, n_iter=solution.n_iter + 1)))


def constrained(design: Design, solution: Solution) -> Solution:
    """Pool the knots at which a monotone term runs the wrong way, and solve again, until there are none."""
    signs = {
        term: direction_of(variable, solution.curves[term][:-1], design.masses[term + 1][:-1])
        for term, variable in enumerate(design.variables[1:])
        if variable.is_monotone and term not in design.dropped
    }
    for _ in range(_POOLING_ROUNDS):
        bases = list(solution.bases)
        for term, sign in signs.items():
            bases[term] = _pooled(bases[term], solution.curves[term], design.masses[term + 1], sign)
        if all(new is old for new, old in zip(bases, solution.bases)):
            break
        solution = solution.on(solution.tables, bases)
    return solution


def direction_of(variable: Variable, values: Floats, mass: Floats) -> int:
    return {"increasing": 1, "decreasing": -1}.get(variable.kind) or closer_direction(values, mass)


def group_scores(design: Design, solution: Solution) -> Floats:
    """For each group and coefficient, the sum of its curve times the held-out residuals."""
    assert design.group_ranks is not None
    by_slot = design.rows.sum(partial(_sums_by_group, held_out=HeldOut.of(design, solution))).toarray().T
    return project(with_intercept(design.tables, [basis.curves for basis in solution.bases]), by_slot).T


def _sums_by_group(rows: Located, held_out: HeldOut) -> Any:
    from scipy import sparse

    assert held_out.group_ranks is not None
    shape = held_out.group_ranks.max() + 1, sum(rows.sizes) + sum(each.mix.shape[1] for each in held_out.surfaces)
    total = sparse.csr_array(shape)
    for piece in rows.pieces(ROWS_AT_ONCE if held_out.surfaces else CHUNK) if len(rows) else ():
        members = piece.reweighted(np.subtract(*held_out(piece))).members(held_out.group_ranks)
        features = [sparse.csr_array(members @ features_of(piece, held_out.surfaces))] if held_out.surfaces else []
        total += sparse.hstack([members @ piece.shares(), *features], "csr")
    return total


def _unevenness(design: Design, solution: Solution) -> Floats:
    """How much noisier each coefficient is than an even spread would make it, as in White's (1980) errors.

    This keeps a curve from following the few rows in a long tail, where the spread is often widest. It rests on
    those same few rows, so it is taken halfway, in the log, toward an even spread.
    """
    squares = design.rows.sum(partial(_squares_by_slot, held_out=HeldOut.of(design, solution)))
    by_slot = np.column_stack([np.concatenate(squares) / design.size, np.concatenate(design.masses[1:])])
    sums, weights = project([basis.curves**2 for basis in solution.bases[: len(squares)]], by_slot).T
    ratios = np.ones(len(solution.coefficients))
    ratios[1 : 1 + len(sums)] = sums / (weights * solution.noise_variance + 1e-300)
    # The held-out residual of a small level is mostly the level's own effect, which is no noise.
    ratios[solution.spectra.family == Family.LEVELS] = 1
    return np.sqrt(np.maximum(ratios, 1))


def _squares_by_slot(rows: Located, held_out: HeldOut) -> tuple[Floats, ...]:
    """For each predictor, the squared held-out residuals that each slot has a share in."""
    squares = np.square(np.subtract(*held_out(rows))) * rows.row_weights
    return tuple(rows.sums(column, squares) for column in range(1, len(rows.sizes)))


def _clustering(design: Design, solution: Solution) -> Floats:
    """How much the groups inflate the variance of each block's coefficients (Liang and Zeger 1986)."""
    owner = solution.spectra.owner
    clustered = np.bincount(owner, np.square(group_scores(design, solution)).sum(axis=0))
    independent = np.bincount(owner, solution.gram.diagonal) * solution.noise_variance
    return np.maximum(clustered / (independent + 1e-300), 1)[owner]


def _without_bias(solution: Solution) -> Solution:
    """Lift the penalty from slopes and level means that are beyond doubt, so that they are plain least squares."""
    if solution.noise.variance is not None:
        return solution
    clear = (solution.ridge.edf > CLEAR_GAIN) & (solution.spectra.family <= Family.SPOT)
    return solution.unpenalized(clear) if clear.any() else solution


def _pooled(basis: Basis, values: Floats, mass: Floats, sign: int) -> Basis:
    values, mass = values[:-1], mass[:-1]
    if (sign * np.diff(values) > -1e-9).all():
        return basis
    runs = np.append(0, np.cumsum(np.abs(np.diff(nearest_monotone(values, mass, sign))) > 1e-12))
    members = (runs == np.arange(runs[-1] + 1)[:, None]) * (mass + 1e-300)
    curves = basis.chosen(np.arange(basis.size))
    curves[:-1] = (members @ curves[:-1] / members.sum(axis=1, keepdims=True))[runs]
    return replace(basis, curves=curves, trends=None)
