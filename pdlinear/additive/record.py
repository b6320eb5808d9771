"""The frozen contents of an ACE or AVAS model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from pdlinear.additive.outcome import Outcome
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.located import Located
from pdlinear.numerics.multinomial import Softmax
from pdlinear.numerics.rows import Rows
from pdlinear.record import Column, Record, Term


@dataclass(frozen=True)
class AdditiveTerm(Term):
    """A column's curve, and what the report says of it.

    `span` is the one that the user set. `confused_with` names the predictors that can stand in for this one.
    `errors` has a row for each knot: the standard error of a difference between two knots is the length of the
    difference between their rows. They are those of a looser curve: this one, as predictions use it, less `bias`.
    `drift` and `wander` have a value for each end. `noise_factor` is how much dependent rows inflate the curve's
    variance.
    """

    curve: KnotCurve
    importance: float
    unique: float
    df: float
    span: float | None
    confused_with: tuple[Hashable, ...]
    errors: Floats | None
    bias: Floats | None
    drift: Floats
    wander: Floats
    noise_factor: float

    def error_past_the_ends(self, below: Floats, above: Floats) -> Floats:
        """The standard error of the curve, so many of its ranges below or above the data."""
        sides = zip((below, above), self.drift, self.wander)
        return np.add(*(np.hypot(drift * distance, wander * np.sqrt(distance)) for distance, drift, wander in sides))


@dataclass(frozen=True)
class Surface:
    """The sum of the products of curves of two predictors, each factor of shape (knots + 1, products).

    A factor's last row is for a gap. Past the ends it holds its end value, and an unseen level gets 0.
    It stays within `limit` of zero, as it does wherever there are training rows.
    """

    first: Floats
    second: Floats
    limit: float

    def __call__(self, grids: Sequence[Grid], columns: Sequence[Floats]) -> Floats:
        inside = [np.minimum(x, len(grid) - 1) if grid.levels else _clipped(grid, x) for grid, x in zip(grids, columns)]
        values = Located.of(grids, Rows(inside)).surface((0, 1), self.first, self.second)
        for grid, codes in zip(grids, columns):
            values[(codes == len(grid)) & grid.levels] = 0
        return values.clip(-self.limit, self.limit)


@dataclass(frozen=True)
class PairTerm:
    """`positions` are those of its two columns among the predictors."""

    positions: tuple[int, ...]
    surface: Surface
    importance: float
    unique: float
    df: float


@dataclass(frozen=True)
class Score:
    """A curve for each predictor, and a surface for each pair term."""

    curves: tuple[KnotCurve, ...]
    surfaces: tuple[Surface, ...]


@dataclass(frozen=True)
class Settings:
    """The options that a refit needs. `interactions` is None for "auto". `dropped` were removed by `select`."""

    smoother: str
    degree: int | None
    max_iter: int
    select: bool
    interactions: tuple[tuple[Hashable, ...], ...] | None
    dropped: tuple[Column, ...]


@dataclass(frozen=True)
class AdditiveRecord(Record):
    """An ACE or AVAS fit. The target is the last term.

    It has an `outcome` or else a `softmax`, which reads the sum of the terms and then each `further` score.
    `r2_predict` is NaN where it is not known. `error_df` is the degrees of freedom behind the terms' errors.
    """

    terms: tuple[AdditiveTerm, ...]
    pairs: tuple[PairTerm, ...]
    r2: float
    r2_adj: float
    r2_predict: float
    n_missing_rows: float
    n_outlier_rows: float
    error_df: float
    log_odds: bool
    outcome: Outcome | None
    softmax: Softmax | None
    further: tuple[Score, ...]
    settings: Settings

    @property
    def target(self) -> AdditiveTerm:
        return self.terms[-1]

    @property
    def predictors(self) -> tuple[AdditiveTerm, ...]:
        return self.terms[:-1]

    def pair_labels(self, pair: PairTerm) -> tuple[Hashable, ...]:
        return tuple(self.terms[j].column.label for j in pair.positions)

    def pair_name(self, pair: PairTerm) -> str:
        return ":".join(map(str, self.pair_labels(pair)))

    def pair_values(self, pair: PairTerm, columns: Sequence[Floats], surface: Surface | None = None) -> Floats:
        grids = [self.terms[j].curve.grid for j in pair.positions]
        return (surface or pair.surface)(grids, [columns[j] for j in pair.positions])

    def score(self, columns: Sequence[Floats], further: Score | None = None) -> Floats:
        """The sum of the terms at each row. `columns` holds the predictors' values."""
        score = further or Score(tuple(t.curve for t in self.predictors), tuple(p.surface for p in self.pairs))
        total = np.zeros(len(columns[0]))
        for curve, values in zip(score.curves, columns):
            total += curve.filled(values)
        for pair, surface in zip(self.pairs, score.surfaces):
            total += self.pair_values(pair, columns, surface)
        return total

    def chances(self, columns: Sequence[Floats]) -> Floats:
        """Shape (rows, levels)."""
        assert self.softmax is not None
        return self.softmax(np.column_stack([self.score(columns, each) for each in (None, *self.further)]))

    def mean_at(self, scores: Floats) -> Floats:
        """The mean of a target that has two values or lies on a number line, as a number."""
        if self.outcome is not None:
            return self.outcome.mean(scores)
        assert self.softmax is not None
        return self.softmax(scores[:, None]) @ self.target.curve.grid.knots


def _clipped(grid: Grid, values: Floats) -> Floats:
    return values if grid.period is not None else values.clip(grid.knots[0], grid.knots[-1])
