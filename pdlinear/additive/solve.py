"""From a design to its result: the fit that suits the target, then any search for pair terms or for predictors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pdlinear.additive.classes import fit_classes
from pdlinear.additive.design import Design
from pdlinear.additive.episodes import find_episodes
from pdlinear.additive.logistic import fit_logistic
from pdlinear.additive.numeric import fit_numeric, refit_numeric
from pdlinear.additive.pair_search import Pair, promising_surfaces, surfaces_for
from pdlinear.additive.regression import regress, roughly
from pdlinear.additive.result import Result
from pdlinear.additive.selection import idle_terms
from pdlinear.additive.solution import Solution
from pdlinear.additive.terms import Variable
from pdlinear.numerics.outliers import Range
from pdlinear.numerics.threads import one_blas_thread

# One strong pair inflates the noise that the others are judged against, so the search is made again with it fitted.
# Pairs are strong if they remove this share of the error.
_SEARCHES, _STRONG = 2, 0.1


@dataclass(frozen=True)
class Plan:
    """`pairs` holds positions among the predictors, or is None if pairs are to be searched for.

    `times` are the columns along which there may be episodes.
    """

    method: str
    bounds: Range
    pairs: tuple[Pair, ...] | None = ()
    select: bool = False
    times: tuple[int, ...] = ()

    @one_blas_thread()
    def solve(self, design: Design) -> tuple[Design, Result]:
        """The design with the terms that were settled on, and its result."""
        if self.pairs:
            design = replace(design, surfaces=surfaces_for(design, self.pairs))
        design = find_episodes(design, self.times)
        result = self._fit(design)
        if self.pairs is None:
            design, result = self._with_pairs(design, result)
        if self.select and (idle := idle_terms(result.design, [result.solution, *result.further])):
            design, whole = design.without(idle), result
            result = self._fit(design, whole)
            # The rows chose the predictors, so they flatter the smaller fit. They do not flatter the whole one.
            figures = {name: min(getattr(result, name), getattr(whole, name)) for name in ("r2_adj", "r2_predict")}
            result = replace(result, **figures)
        if design.episodes:
            result = replace(result, usual=_on_usual_rows(design.usual, result))
        return design, result

    @one_blas_thread()
    def solve_like(self, design: Design, original: Result) -> tuple[Design, Result]:
        """A refit on other weights of the same rows, with the same terms and the same sort of curve for the target."""
        design = replace(
            design, variables=[design.variables[0], *_as_smooth_as(design.variables[1:], original.solution)]
        )
        if original.outcome is None:
            return design, self._fit(design, original)
        return design, refit_numeric(design, self.method, original)

    def _with_pairs(self, design: Design, result: Result) -> tuple[Design, Result]:
        for _ in range(_SEARCHES):
            surfaces = promising_surfaces(result.design, result.solution)
            if {each.columns for each in surfaces} <= {each.columns for each in design.surfaces}:
                break
            larger = self._fit(with_pairs := replace(design.with_bases_of(result.design), surfaces=surfaces), result)
            if larger.r2_predict <= result.r2_predict:
                break
            are_strong = 1 - larger.r2_predict < (1 - _STRONG) * (1 - result.r2_predict)
            design, result = with_pairs, larger
            if not are_strong:
                break
        return design, result

    def _fit(self, design: Design, start: Result | None = None) -> Result:
        target = design.variables[0]
        if len(target.grid) == 2 and target.kind != "linear":
            return fit_logistic(design, start)
        if target.grid.levels:
            return fit_classes(design)
        return fit_numeric(design, self.method, self.bounds, None if design.dropped else start)


def _on_usual_rows(usual: Design, result: Result) -> Result:
    """The same sort of fit outside the episodes, with the same curve of the target."""
    if result.is_log_odds:
        return fit_logistic(usual.with_bases_of(result.design))
    start = usual.pilot.with_target(result.theta)
    start = start.straightened() if result.proposal == "straight" else start
    return replace(result, design=usual, solution=regress(usual, roughly(start)))


def _as_smooth_as(predictors: Sequence[Variable], original: Solution) -> Iterator[Variable]:
    """Random weights give every value a chance effect of its own, so codes stay codes only where most had real ones."""
    for variable, own in zip(predictors, original.slices):
        yield replace(variable, codes=variable.codes and original.ridge.edf[own].sum() > len(variable.grid) / 2)
