"""How much the curves, lambdas and R² move when the rows are drawn again."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pdlinear.additive.describe import Description
from pdlinear.additive.fit import Problem
from pdlinear.additive.record import AdditiveRecord, AdditiveTerm
from pdlinear.analysis.curves import knots_of, long_frame, mass_of
from pdlinear.analysis.refit import additive_recipe, power_recipe
from pdlinear.frames.checks import RandomState, check_count, check_share, generator
from pdlinear.frames.dataset import Dataset, series_of
from pdlinear.frames.output import with_summary
from pdlinear.frames.weights import Part, Weighting
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.located import Located
from pdlinear.numerics.partitions import InMemory
from pdlinear.power.curve import PowerCurve
from pdlinear.power.fit import numeric_dataset
from pdlinear.power.record import PowerRecord
from pdlinear.power.search import search
from pdlinear.power.survey import Survey
from pdlinear.progress import progress_bar
from pdlinear.record import Column
from pdlinear.storage.schema import AnyRecord, AnyTerm

Draw = TypeVar("Draw")

_UNSTABLE_HALF_WIDTH = 0.1  # in standard deviations of the target's curve


@dataclass(frozen=True)
class Resampling:
    count: int
    level: float
    random_state: RandomState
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

    def interval(self, estimate: Floats | float, moves: Floats) -> tuple[Floats, Floats]:
        """Percentile limits from the draws' moves, widened where need be to take in the estimate."""
        lower, upper = np.quantile(moves, [(1 - self.level) / 2, (1 + self.level) / 2], axis=0)
        return estimate + np.minimum(lower, 0), estimate + np.maximum(upper, 0)


def bootstrap(record: AnyRecord, data: pd.DataFrame, given: Weighting, resampling: Resampling) -> pd.DataFrame:
    """The bands are always around the model's own curves.

    On other rows than the training rows, they are the draws' moves from a fit to those rows, scaled by the square
    root of the ratio of the numbers of rows.
    """
    series_of(data, [term.column.label for term in record.terms])
    if isinstance(record, PowerRecord):
        bands, figures = _power_bands(record, data, given, resampling)
    else:
        bands, figures = _additive_bands(record, data, given, resampling)
    summary = {"method": "bootstrap", "n_resamples": int(resampling.count), "level": float(resampling.level)}
    return with_summary(bands, summary | figures)


def _additive_bands(
    record: AdditiveRecord, data: pd.DataFrame, given: Weighting, resampling: Resampling
) -> tuple[pd.DataFrame, dict[str, Any]]:
    problem = Problem.of(data, *additive_recipe(record, given, search_again=False))
    design, original = problem.plan.solve(problem.design)
    rows, columns = design.rows.whole, [*problem.dataset.columns[1:], problem.dataset.columns[0]]
    assert rows is not None

    def figures_of(described: Description) -> list[Floats]:
        curves = {column.label: (column, curve) for column, curve in zip(columns, described.curves())}
        values = [_at_knots(term, *curves.get(term.column.label, (None, None))) for term in record.terms]
        sign = np.copysign(1, np.nansum(values[-1] * record.target.curve.mass * record.target.curve.values))
        return [*(sign * each for each in values), np.array(described.result.r2)]

    def draw(rng: np.random.Generator) -> list[Floats]:
        # The groups have done their part in the weights, and in the smoothness that the refit starts from.
        redrawn = replace(design, rows=InMemory(rows.reweighted(_random_weights(rows, rng))), group_ranks=None)
        return figures_of(Description(*problem.plan.solve_like(redrawn, original)))

    scale, centres = np.sqrt(design.size / record.n_obs), figures_of(Description(design, original))
    *moves, r2 = (scale * (np.array(draws) - centre) for draws, centre in zip(zip(*resampling.repeat(draw)), centres))
    bands = [_band(term, each, resampling) for term, each in zip(record.terms, moves)]
    return long_frame(record.terms, bands), {"r2": record.r2, "r2_interval": _r2_interval(record, r2, resampling)}


def _random_weights(rows: Located, rng: np.random.Generator) -> Floats:
    """Rubin's (1981) bootstrap, by whole groups if there are any. It never leaves a knot or a level without rows."""
    if rows.groups is not None:
        factors = rng.standard_exponential(rows.groups.max() + 1)[rows.groups]
    elif rows.frequencies is not None:
        factors = rng.standard_gamma(rows.frequencies) / rows.frequencies
    else:
        factors = rng.standard_exponential(len(rows))
    return factors / np.average(factors, weights=rows.row_weights)


def _at_knots(term: AdditiveTerm, column: Column | None, curve: KnotCurve | None) -> Floats:
    """A refit's curve at the model's knots, or NaN where the refit has none."""
    if column is None or curve is None or column.has_levels != term.column.has_levels:
        return np.full(len(knots_of(term)), np.nan)
    if not column.has_levels:
        return curve(knots_of(term))
    values: dict[Hashable, float] = dict(zip([*column.levels, None], curve.values))
    return np.array([values.get(level, np.nan) for level in [*term.column.levels, None][: term.column.level_count]])


def _r2_interval(record: AdditiveRecord, moves: Floats, resampling: Resampling) -> list[float]:
    """Refits overstate R², so only their spread is used: below the held-out figure and above the in-sample one.

    With heavy tails a sample usually lacks the rare rows that would move R² most, and cannot show on which side.
    So both sides get the longer of the two reaches.
    """
    reach = float(np.abs(resampling.interval(0.0, moves - np.median(moves))).max())
    return [max(record.r2_adj - reach, 0.0), min(record.r2 + reach, 1.0)]


def _power_bands(
    record: PowerRecord, data: pd.DataFrame, given: Weighting, resampling: Resampling
) -> tuple[pd.DataFrame, dict[str, Any]]:
    request, options = power_recipe(record, given)
    fitted = {term.column.label: term.curve for term in record.terms}
    dataset, part = numeric_dataset(data, request, options.weighting), Part.of(data, options.weighting)
    repeats = np.ones(len(part.in_use(data.index))) if part.frequencies is None else part.frequencies

    def refitted(dataset: Dataset) -> list[PowerCurve]:
        # A rare 0/1 column may be constant in a draw. It keeps its curve.
        labels = [column.label for column in dataset.columns if len(dataset.columns) > 1]
        found = (
            search(Survey(dataset.sample), options, [fitted[each] for each in labels]).after.curves if labels else []
        )
        curves = fitted | dict(zip(labels, found))
        return [
            curves[term.column.label] if record.standardize else _rescaled(curves[term.column.label], term)
            for term in record.terms
        ]

    def draw(rng: np.random.Generator) -> list[PowerCurve]:
        counts = np.zeros(len(data))
        counts[part.in_use(np.arange(len(data)))] = rng.multinomial(int(repeats.sum()), repeats / repeats.sum())
        return refitted(Dataset.read(data, request, replace(options.weighting, frequencies=counts)))

    ranges = {column.label: each.range for column, each in zip(dataset.columns, dataset.marginals)}
    size = max(each.total for each in dataset.marginals)
    same_ranges = all(ranges.get(term.column.label) == (term.smallest, term.largest) for term in record.terms)
    centres = list(fitted.values()) if same_ranges and np.isclose(size, record.n_obs) else refitted(dataset)
    scale, figures, intervals = np.sqrt(size / record.n_obs), [], {}
    sides = {"lambda": "right", **({"lambda_left": "left"} if record.method == "structural" else {})}
    for term, centre, curves in zip(record.terms, centres, zip(*resampling.repeat(draw))):
        band = _band(term, scale * (np.array([curve(term.knots) for curve in curves]) - centre(term.knots)), resampling)
        for name, side in sides.items():
            moves = np.array([getattr(curve, side) for curve in curves]) - getattr(centre, side)
            lower, upper = resampling.interval(getattr(term.curve, side), scale * moves)
            ends = {name: getattr(term.curve, side), f"{name}_lower": lower, f"{name}_upper": upper}
            band |= {key: np.full(len(term.knots), value) for key, value in ends.items()}
        figures.append(band)
        intervals[str(term.column.label)] = [float(band["lambda_lower"][0]), float(band["lambda_upper"][0])]
    return long_frame(record.terms, figures), {"lambda_intervals": intervals}


def _rescaled(curve: PowerCurve, term: AnyTerm) -> PowerCurve:
    """With the mean and the spread of the term's own curve."""
    mass, (ours, theirs) = mass_of(term), (each(knots_of(term)) for each in (curve, term.curve))
    ratio = float(np.sqrt(mass @ (ours - mass @ ours) ** 2 / (mass @ (theirs - mass @ theirs) ** 2)))
    return curve.restandardized(float(mass @ ours - ratio * mass @ theirs), ratio)


def _band(term: AnyTerm, moves: Floats, resampling: Resampling) -> dict[str, Any]:
    """A curve is unstable when its band is wide, both in itself and for the size of the curve."""
    values, mass = term.curve(knots_of(term)), mass_of(term)
    lower, upper = resampling.interval(values, moves)
    half_width, size = (
        np.sqrt(np.nansum(mass * ((upper - lower) / 2) ** 2)),
        np.sqrt(mass @ (values - mass @ values) ** 2),
    )
    unstable = half_width > max(_UNSTABLE_HALF_WIDTH, size / 2)
    return {"value": values, "lower": lower, "upper": upper, "unstable": np.full(len(values), unstable)}
