"""Regressing a given curve of the target on the terms, from a first guess to the finished curves."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.held_out import HeldOut
from pdlinear.additive.smoothness import Family, T
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import features_of
from pdlinear.additive.terms import Basis, Variable
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.located import Located
from pdlinear.numerics.monotone import closer_direction, nearest_monotone

T.update(het=2, hetp=0.5, hetmin=1, hetre=0, first=2, clear=0.95)
_POOLING_ROUNDS = 6


def roughly(start: Solution) -> Solution:
    """Trends and smoothness that are near enough to judge other choices by."""
    return start.retrended().smoothed(T["first"])


def regress(design: Design, start: Solution) -> Solution:
    """The finished fit, from a rough one."""
    solution = start.retrended().smoothed(design.max_iter)
    if design.group_ranks is not None:
        noise = replace(solution.noise, design_effects=_design_effects(design, solution))
        solution = replace(solution, noise=noise, choice=None).retrended().smoothed(design.max_iter)
    elif T["het"] and design.size <= 5000 and solution.noise.variance is None:
        squares = design.rows.sum(partial(_squares_by_slot, held_out=HeldOut.of(design, solution)))
        effects = np.ones(len(solution.coefficients))
        overall = squares[design.tables.slices[0]].sum() / design.size
        for basis, own, j in zip(solution.bases[: design.predictor_count], solution.slices, range(1, 9999)):
            c2 = basis.curves**2
            pr = replace(basis, curves=c2).project
            effects[own] = (
                pr(squares[design.tables.slices[j]])
                / (pr(design.tables.mass(j)) + 1e-300)
                / (overall if T["het"] == 1 else solution.noise_variance)
            )
        effects = np.maximum(effects ** T["hetp"], T["hetmin"])
        noise = replace(solution.noise, design_effects=effects)
        solution = replace(solution, noise=noise)
        solution = (solution.retrended() if T["hetre"] else solution).smoothed(design.max_iter)
    return constrained(design, _without_bias(solution))


def constrained(design: Design, solution: Solution) -> Solution:
    """Pool the knots at which a monotone term runs the wrong way, and solve again, until there are none."""
    signs = {
        term: direction_of(variable, solution.curves[term][:-1], design.tables.mass(term + 1)[:-1])
        for term, variable in enumerate(design.variables[1:])
        if variable.is_monotone and term not in design.dropped
    }
    for _ in range(_POOLING_ROUNDS):
        bases = list(solution.bases)
        for term, sign in signs.items():
            bases[term] = _pooled(bases[term], solution.curves[term], design.tables.mass(term + 1), sign)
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
    target, *slots = design.tables.slices
    return np.vstack([by_slot[target].sum(axis=0), *(b.project(by_slot[j]) for b, j in zip(solution.bases, slots))]).T


def _sums_by_group(rows: Located, held_out: HeldOut) -> Any:
    from scipy import sparse

    assert held_out.group_ranks is not None
    shape = held_out.group_ranks.max() + 1, sum(rows.sizes) + sum(each.mix.shape[1] for each in held_out.surfaces)
    total = sparse.csr_array(shape)
    for piece in rows.pieces() if len(rows) else ():
        observed, scores = held_out(piece)
        places = held_out.group_ranks[piece.groups], np.arange(len(piece))
        members = sparse.csr_array(((observed - scores) * piece.row_weights, places), shape=(shape[0], len(piece)))
        features = [sparse.csr_array(members @ features_of(piece, held_out.surfaces))] if held_out.surfaces else []
        total += sparse.hstack([members @ piece.shares(), *features], "csr")
    return total


def _squares_by_slot(rows, held_out):
    observed, scores = held_out(rows)
    return rows.shares().T @ ((observed - scores) ** 2 * rows.row_weights)


def _design_effects(design: Design, solution: Solution) -> Floats:
    """How much the groups inflate the variance of each block's coefficients (Liang and Zeger 1986)."""
    owner = solution.spectra.owner
    clustered = np.bincount(owner, np.square(group_scores(design, solution)).sum(axis=0))
    independent = np.bincount(owner, solution.gram.diagonal) * solution.noise_variance
    return np.maximum(clustered / (independent + 1e-300), 1)[owner]


def _without_bias(solution: Solution) -> Solution:
    """Lift the penalty from slopes and level means that are beyond doubt, so that they are plain least squares."""
    if solution.noise.variance is not None:
        return solution
    clear = (solution.ridge.edf > T["clear"]) & (solution.spectra.family <= Family.SPOT)
    penalties = np.where(clear, solution.ridge.penalties[0], solution.ridge.penalties)
    return solution.penalized(penalties) if clear.any() else solution


def _pooled(basis: Basis, values: Floats, mass: Floats, sign: int) -> Basis:
    values, mass = values[:-1], mass[:-1]
    if (sign * np.diff(values) > -1e-9).all():
        return basis
    runs = np.append(0, np.cumsum(np.abs(np.diff(nearest_monotone(values, mass, sign))) > 1e-12))
    members = (runs == np.arange(runs[-1] + 1)[:, None]) * (mass + 1e-300)
    curves = basis.chosen(np.arange(basis.size))
    curves[:-1] = (members @ curves[:-1] / members.sum(axis=1, keepdims=True))[runs]
    return replace(basis, curves=curves, trends=None)
