"""Looking for pairs of predictors whose joint effect the single curves miss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdlinear.additive.design import Design, scores_of
from pdlinear.additive.smoothness import Block, Choice, Family, Spectra
from pdlinear.additive.solution import Solution
from pdlinear.additive.spectra import amplitudes_between
from pdlinear.additive.surfaces import ROWS_AT_ONCE, Products, Side, SurfaceBasis
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.located import Located
from pdlinear.numerics.tables import slices_of

# A pair term is built from at most so many curves of each column, and so many of their products.
_CURVES_OF_A_SIDE, _PRODUCTS = 24, 100
# All pairs are screened with a few curves of each column, and a shortlist is then judged in full.
_SCREENED_CURVES, _SCREENED_LEVELS, _SHORTLIST = 7, 12, 16
# The first pair needs a Bayes factor of this many times the number of pairs, which noise seldom gives.
_FIRST_PAIR_ODDS = 3.0
# Twice the log Bayes factor below which a screened pair is not worth the time that judging it takes.
_LEAST_SCREENED_EVIDENCE = 2.0
_MOST_FOUND = 20
_PULL_TO_USUAL = 0.3
Pair = tuple[int, int]

_SCREENED_CURVES_IN_ALL = 600


def sides_of(design: Design) -> list[Side]:
    pairs = enumerate(zip(design.variables[1:], design.bases), 1)
    # In a short table, many single curves would explain any joint effect away.
    most = int(np.clip(np.sqrt(design.size) / 2, 2, _CURVES_OF_A_SIDE))
    return [
        Side.of(j, variable, basis, _CURVES_OF_A_SIDE if variable.grid.levels else most, design.tables.pair(j, 0))
        for j, (variable, basis) in pairs
    ]


def surfaces_for(design: Design, pairs: Sequence[Pair]) -> list[SurfaceBasis]:
    sides = sides_of(design)
    products = [Products.of(sides[first], sides[second], _PRODUCTS) for first, second in pairs]
    grams = design.rows.sum(lambda rows: tuple(each.gram(rows) for each in products))
    return [SurfaceBasis.of(each, gram) for each, gram in zip(products, grams)]


@dataclass(frozen=True)
class Residuals:
    """A function of rows: their residuals from a solution, times their weights."""

    theta: Floats
    surfaces: Sequence[SurfaceBasis]
    curves: Sequence[Floats]
    intercept: float

    @classmethod
    def of(cls, design: Design, solution: Solution) -> "Residuals":
        return cls(solution.theta, design.surfaces, solution.curves, float(solution.coefficients[0]))

    def __call__(self, rows: Located) -> Floats:
        return (
            rows.curve(0, self.theta) - scores_of(rows, self.surfaces, self.curves, self.intercept)
        ) * rows.row_weights


def promising_surfaces(design: Design, solution: Solution) -> list[SurfaceBasis]:
    """The design's surfaces, and those for which the residuals give evidence beyond the number of pairs tried."""
    count, residuals = design.predictor_count, Residuals.of(design, solution)
    taken = {tuple(column - 1 for column in surface.columns) for surface in design.surfaces}
    shortlist = [pair for pair in _screened(design, residuals) if pair not in taken][:_SHORTLIST]
    surfaces = [each for each in surfaces_for(design, shortlist) if each.mix.size] if shortlist else []
    if not surfaces:
        return list(design.surfaces)
    evidence = _evidence(design, solution, surfaces, residuals)
    bar = np.log(count * (count - 1) / 2) + np.log(_FIRST_PAIR_ODDS)
    if design.surfaces or evidence.max() > bar:
        # Once one pair is real, others are no surprise.
        bar = 0.0
    found = [surfaces[k] for k in np.argsort(-evidence, kind="stable") if evidence[k] > bar]
    return [*design.surfaces, *found][:_MOST_FOUND]


def _screened(design: Design, residuals: Residuals) -> list[Pair]:
    """The pairs that show any promise, the best first, by the products of each column's few smoothest curves."""
    most = max(1, _SCREENED_CURVES_IN_ALL // design.predictor_count)
    counts = [min(most, _SCREENED_LEVELS if each.grid.levels else _SCREENED_CURVES) for each in design.variables[1:]]
    sides = [side.first(count) for side, count in zip(sides_of(design), counts)]
    sums, variances = design.rows.sum(partial(_product_sums, sides=sides, residuals=residuals))
    squares, sizes = sums**2 / (variances + 1e-300), np.concatenate([side.sizes for side in sides])
    starts = [each.start for each in slices_of([len(side.sizes) for side in sides])]
    evidence = np.full((len(sides), len(sides)), -np.inf)
    for odds in (np.outer(sizes, sizes) ** 2 * amplitude for amplitude in (1, 10, 100)):
        terms = squares * odds / (1 + odds) - np.log1p(odds)
        evidence = np.maximum(evidence, np.add.reduceat(np.add.reduceat(terms, starts, axis=0), starts, axis=1))
    first, second = np.triu_indices(len(sides), 1)
    evidence = evidence[first, second]
    order = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > _LEAST_SCREENED_EVIDENCE)]
    return list(zip(first[order].tolist(), second[order].tolist()))


def _product_sums(rows: Located, sides: Sequence[Side], residuals: Residuals) -> Floats:
    """For every two curves, the sum of their product times the residual, and the sum of its squares."""
    count = sum(len(side.sizes) for side in sides)

    def of_piece(piece: Located) -> Floats:
        curves = np.hstack([piece.curves(side.column, side.curves[:, 1:]) for side in sides])
        weighted = residuals(piece)
        sums = curves.T @ (curves * weighted[:, None])
        curves *= curves * np.abs(weighted / np.sqrt(1 if piece.frequencies is None else piece.frequencies))[:, None]
        return np.array([sums, curves.T @ curves])

    return np.zeros((2, count, count)) + rows.total(of_piece, ROWS_AT_ONCE)


def _evidence(design: Design, solution: Solution, surfaces: Sequence[SurfaceBasis], residuals: Residuals) -> Floats:
    """The log Bayes factor of each surface. Its noise is measured row by row or group by group, not assumed."""
    moments = partial(surface_moments, surfaces=surfaces, residuals=residuals, ranks=design.group_ranks)
    sums, by_row, by_group = zip(*design.rows.sum(moments))
    of_rows, of_groups = np.concatenate([*map(np.diagonal, by_row)]), np.square(np.hstack(by_group)).sum(axis=0)
    variances = np.maximum(of_rows, of_groups)
    return surface_spectra(design, solution, [*map(len, sums)], np.concatenate(sums), variances)[0].evidence


def surface_spectra(
    design: Design, solution: Solution, sizes: Sequence[int], sums: Floats, variances: Floats
) -> tuple[Choice, Floats]:
    """The smoothness of surfaces whose curves have these sums with the residuals, and the sums' steadied variances.

    A variance that was measured on the few rows under a rough curve can be far too small, so it is pulled toward
    that of independent rows with even spread.
    """
    spectra = Spectra([Block.by_roughness(Family.SURFACE, size) for size in sizes])
    usual = design.size * solution.noise_variance
    variances = (variances + _PULL_TO_USUAL * usual) / (1 + _PULL_TO_USUAL)
    amplitudes = amplitudes_between(usual / design.size**2, solution.noise.largest_variance)
    return spectra.choose(design.size**2 / variances, sums**2 / variances, amplitudes), variances


def surface_moments(
    rows: Located, surfaces: Sequence[SurfaceBasis], residuals: Residuals, ranks: Ints | None
) -> tuple[tuple[Floats, Floats, Floats], ...]:
    """For each surface's curves times the residuals: their sums, their cross products, and their sums by group."""
    weighted = residuals(rows)
    return tuple(
        (*surface.moments(rows, weighted), _sums_by_group(replace(rows, weights=weighted), surface, ranks))
        for surface in surfaces
    )


def _sums_by_group(rows: Located, surface: SurfaceBasis, ranks: Ints | None) -> Floats:
    if ranks is None:
        return np.zeros((0, surface.mix.shape[1]))
    none = np.zeros((ranks.max() + 1, surface.mix.shape[1]))
    return none + rows.total(lambda piece: piece.members(ranks) @ surface.features(piece), ROWS_AT_ONCE)
