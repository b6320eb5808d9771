"""How much the curves, lambdas and R-squared move when the rows are drawn again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pdlinear.analysis.curves import knots_of, long_frame, mass_of
from pdlinear.analysis.refit import additive_recipe, power_recipe
from pdlinear.fitting.additive import fit_additive
from pdlinear.fitting.power import fit_power, numeric_table, search
from pdlinear.fitting.survey import Survey
from pdlinear.frames.checks import check_count, check_share, generator
from pdlinear.frames.output import with_summary
from pdlinear.frames.partitions import InMemory
from pdlinear.frames.table import Table, series_of
from pdlinear.numerics.arrays import Floats
from pdlinear.progress import progress_bar
from pdlinear.records.record import AdditiveRecord, AnyRecord, AnyTerm, PowerRecord
from pdlinear.solvers.score import curves_of, tidied

Draw = TypeVar("Draw")

_UNSTABLE_HALF_WIDTH = 0.1  # in standard deviations of the target's curve


@dataclass(frozen=True)
class Resampling:
    count: int
    level: float
    random_state: Any
    progress: bool

    def __post_init__(self) -> None:
        check_count("n_resamples", self.count, 2, 100_000)
        check_share("level", self.level)

    def repeat(self, draw: Callable[[np.random.Generator], Draw]) -> list[Draw]:
        rng, draws = generator(self.random_state), []
        with progress_bar(self.count, "bootstrap", self.progress) as bar:
            for _ in range(self.count):
                draws.append(draw(rng))
                bar.update()
        return draws

    def interval(self, draws: Sequence[Floats] | Floats, estimate: Floats | float) -> tuple[Floats, Floats]:
        """Percentile limits, widened where need be to take in the estimate."""
        lower, upper = np.quantile(draws, [(1 - self.level) / 2, (1 + self.level) / 2], axis=0)
        return np.minimum(lower, estimate), np.maximum(upper, estimate)


def bootstrap(record: AnyRecord, data: pd.DataFrame, weights: Any, resampling: Resampling) -> pd.DataFrame:
    series_of(data, [term.column.label for term in record.terms])
    if isinstance(record, PowerRecord):
        bands, figures = _power_bands(record, data, resampling)
    else:
        bands, figures = _additive_bands(record, data, weights, resampling)
    summary = {"method": "bootstrap", "n_resamples": int(resampling.count), "level": float(resampling.level)}
    return with_summary(bands, summary | figures)


def _additive_bands(
    record: AdditiveRecord, data: pd.DataFrame, weights: Any, resampling: Resampling
) -> tuple[pd.DataFrame, dict[str, Any]]:
    record, design, partitions, original = fit_additive(data, *additive_recipe(record, weights))
    rows, target = partitions.sum(lambda part: part), record.target.curve
    repeats = np.ones(len(rows)) if rows.weights is None or (rows.weights % 1).any() else rows.weights

    def draw(rng: np.random.Generator) -> list[Floats]:
        # Random positive weights (Rubin's bootstrap) never leave a knot or a level without rows.
        factors = rng.standard_gamma(repeats)
        reweighted = rows.reweighted(factors / repeats * (repeats.sum() / factors.sum()))
        _, system, solution = design.solve(InMemory(reweighted), like=original)
        # Near-duplicate predictors are not evened out here, so that their instability shows.
        curves = curves_of(system, solution := tidied(system, solution))
        sign = np.copysign(1, curves[-1] @ (target.mass * target.values))
        return [*(sign * curve for curve in curves), np.array(1 - system.error(solution.theta, solution.phi))]

    *curves, r2 = zip(*resampling.repeat(draw))
    # Refits overstate R-squared, so only their spread is used: below the held-out figure and above the in-sample one.
    lower, upper = resampling.interval(r2 - np.mean(r2), 0.0)
    figures = [_band(term, draws, resampling) for term, draws in zip(record.terms, curves)]
    interval = [max(record.r2_adj + float(lower), 0.0), min(record.r2 + float(upper), 1.0)]
    return long_frame(record.terms, figures), {"r2": record.r2, "r2_interval": interval}


def _power_bands(
    record: PowerRecord, data: pd.DataFrame, resampling: Resampling
) -> tuple[pd.DataFrame, dict[str, Any]]:
    request, options = power_recipe(record)
    record = fit_power(numeric_table(data, request), options)
    fitted = {term.column.label: term.curve for term in record.terms}

    def draw(rng: np.random.Generator) -> list[Any]:
        table = Table.read(data.take(rng.integers(len(data), size=len(data))), request)
        # A rare 0/1 column may be constant in a draw. It keeps its curve.
        labels = [column.label for column in table.columns if len(table.columns) > 1]
        refitted = search(Survey.of_tame_cells(table), options, [fitted[each] for each in labels]) if labels else None
        return list((fitted | dict(zip(labels, refitted.after.curves if refitted else []))).values())

    figures, intervals = [], {}
    for term, curves in zip(record.terms, zip(*resampling.repeat(draw))):
        band = _band(term, [curve(term.knots) for curve in curves], resampling)
        for name, side in {
            "lambda": "right",
            **({"lambda_left": "left"} if record.method == "structural" else {}),
        }.items():
            estimate = getattr(term.curve, side)
            lower, upper = resampling.interval([getattr(curve, side) for curve in curves], estimate)
            ends = {name: estimate, f"{name}_lower": lower, f"{name}_upper": upper}
            band |= {key: np.full(len(term.knots), value) for key, value in ends.items()}
        figures.append(band)
        intervals[str(term.column.label)] = [float(band["lambda_lower"][0]), float(band["lambda_upper"][0])]
    return long_frame(record.terms, figures), {"lambda_intervals": intervals}


def _band(term: AnyTerm, draws: Sequence[Floats], resampling: Resampling) -> dict[str, Any]:
    """A curve is unstable when its band is wide, both in itself and for the size of the curve."""
    values, mass = term.curve(knots_of(term)), mass_of(term)
    lower, upper = resampling.interval(draws, values)
    half_width, size = np.sqrt(mass @ ((upper - lower) / 2) ** 2), np.sqrt(mass @ values**2)
    unstable = half_width > max(_UNSTABLE_HALF_WIDTH, size / 2)
    return {"value": values, "lower": lower, "upper": upper, "unstable": np.full(len(values), unstable)}
