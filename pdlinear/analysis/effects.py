"""How much the mean prediction changes when one predictor does, in the target's own units."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.additive.record import AdditiveRecord, AdditiveTerm
from pdlinear.analysis.curves import in_own_units
from pdlinear.analysis.new_rows import QUIET
from pdlinear.analysis.prediction import has_chances, levels_of
from pdlinear.errors import DataError, InputTypeError, ModelError, OptionError
from pdlinear.frames import cells
from pdlinear.frames.checks import check_share, did_you_mean, listing
from pdlinear.frames.labels import positions
from pdlinear.frames.mixed import column_of
from pdlinear.frames.output import label_index, plain_label, with_summary
from pdlinear.frames.weights import Part, Weighting
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import Line
from pdlinear.numerics.grid import rises
from pdlinear.numerics.marginal import Marginal

# A mean over this many evenly spread rows is as good as one over all.
_MOST_ROWS = 10_000
_STEP = 0.01  # in scores, for a slope


@dataclass(frozen=True)
class Averages:
    """The mean prediction over some rows, with one predictor set to the same value in all."""

    record: AdditiveRecord
    columns: Sequence[Floats]
    shares: Floats
    scores: Floats

    @classmethod
    def of(cls, record: AdditiveRecord, columns: Sequence[Floats], weights: Floats) -> "Averages":
        scores = record.score(columns)
        if len(scores) <= _MOST_ROWS:
            return cls(record, columns, weights / weights.sum(), scores)
        order = np.argsort(scores, kind="stable")
        running = np.cumsum(weights[order])
        rows = order[np.searchsorted(running, (np.arange(_MOST_ROWS) + 0.5) / _MOST_ROWS * running[-1])]
        return cls(record, [values[rows] for values in columns], np.full(_MOST_ROWS, 1 / _MOST_ROWS), scores[rows])

    def scores_at(self, predictor: int, value: float) -> Floats:
        record, curve = self.record, self.record.predictors[predictor].curve
        changed = [np.full(len(each), value) if j == predictor else each for j, each in enumerate(self.columns)]
        scores = self.scores - curve.filled(self.columns[predictor]) + curve(np.array([value]))
        for pair in record.pairs:
            if predictor in pair.positions:
                scores += record.pair_values(pair, changed) - record.pair_values(pair, self.columns)
        return scores

    @cached_property
    def uncorrected(self) -> "Averages":
        """Without the correction to smearing, which follows the rows too closely to give a slope."""
        outcome = self.record.outcome and self.record.outcome.uncorrected(self.record.target.curve)
        return replace(self, record=replace(self.record, outcome=outcome))

    def mean(self, scores: Floats) -> float:
        """In the target's units or, for two values, as the chance of the second."""
        if self.record.softmax is not None:
            return float(self.shares @ self.record.softmax(scores[:, None])[:, 1])
        return float(self.shares @ self.record.mean_at(scores))


def effects(record: AdditiveRecord, data: pd.DataFrame, at: Mapping[Any, Any] | None, level: float) -> pd.DataFrame:
    from scipy.special import stdtrit

    check_share("level", level)
    require_mean(record, "effects()")
    given = _given_points(record, at)
    where = positions(data)
    part = Part.of(
        data, Weighting(**{name: label for name, label in record.row_labels if label in where and name != "groups"})
    )
    if not part.size:
        raise DataError("effects() averages over the rows of data, but it has none.")
    columns = [part.in_use(values) for values in QUIET.read(data, record.predictors)]
    averages = Averages.of(record, columns, np.ones(len(columns[0])) if part.weights is None else part.weights)
    reach = float(stdtrit(record.error_df, (1 + level) / 2))

    labels, starts, stops, figures = [], [], [], []
    for j, term in enumerate(record.predictors):
        for points in [given[j]] if j in given else _usual_points(term, Marginal.of(columns[j], part.weights)):
            start, stop = in_own_units(points, term.column)
            labels.append(term.column.label), starts.append(start), stops.append(stop)  # type: ignore[func-returns-value]
            figures.append(_effect(averages, j, points, reach))
    names = ["effect", "lower", "upper", *["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"] * record.log_odds]
    table = pd.DataFrame({"from": column_of(starts), "to": column_of(stops)}, index=label_index(labels))
    for name, values in zip(names, np.reshape(figures, (len(labels), 6)).T):
        is_time = record.target.column.holds in ("dates", "durations") and record.softmax is None
        table[name] = pd.to_timedelta(values, unit="s") if is_time else values
    summary = {"method": "effects", "target": plain_label(record.target.column.label), "level": float(level)}
    return with_summary(table, summary | ({"event": plain_label(levels_of(record)[1])} if has_chances(record) else {}))


def require_mean(record: AdditiveRecord, action: str) -> None:
    target = record.target.column
    if target.period is not None or target.level_count > 2:
        raise ModelError(
            f"{action} needs a target on a number line or with two values, but {target.label!r} is {target.kind}. "
            "Fit one level against the rest."
        )


def _effect(averages: Averages, predictor: int, points: Floats, reach: float) -> list[float]:
    """The effect and its limits, then the odds ratio and its limits. `reach` is a limit in standard errors."""
    record = averages.record
    before, after = (averages.scores_at(predictor, point) for point in points)
    bias, error = _contrast_errors(record.predictors[predictor], points)
    # The limits are those of the looser curve, widened if need be to hold the fitted one.
    stretches = np.minimum(-bias - reach * error, 0), np.maximum(-bias + reach * error, 0)

    def change(stretch: float, shift: float = 0.0) -> float:
        mean = averages.uncorrected.mean
        return (
            mean(after + stretch / 2 + shift) - mean(before - stretch / 2 + shift) if np.isfinite(stretch) else np.nan
        )

    effect = averages.mean(after) - averages.mean(before)
    # Where the way back to the target's units is curved, the error of the overall level moves the effect too.
    level_margin = reach * _level_error(record)
    from_level = abs(change(0.0, level_margin) - change(0.0, -level_margin)) / 2
    if record.log_odds:
        lower, upper = (change(stretch) - effect for stretch in stretches)
    else:
        # The mean can level off past the scores that were seen, which is no reason to be sure there.
        lower, upper = (change(_STEP) - change(-_STEP)) / (2 * _STEP) * np.array(stretches)
    lower, upper = sorted([lower, upper])
    log_odds = averages.shares @ (after - before) + np.array([0, *stretches])
    limits = effect - np.hypot(lower, from_level), effect + np.hypot(upper, from_level)
    return [effect, *limits, *np.exp(log_odds.clip(-700, 700))]


def _level_error(record: AdditiveRecord) -> float:
    per_row = 1 / record.target.curve.mass.prod() if record.log_odds else (1 - record.r2_adj) * (1 + record.target.df)
    return float(np.sqrt(per_row / record.error_df))


def _contrast_errors(term: AdditiveTerm, points: Floats) -> tuple[float, float]:
    """The bias and the standard error of the curve's difference between two points."""
    if term.errors is None:
        return 0.0, np.nan
    grid, biases = term.curve.grid, np.zeros(len(term.errors)) if term.bias is None else term.bias
    inside = points if grid.period is not None else points.clip(grid.knots[0], grid.knots[-1])
    bias = float(np.diff(Line(grid, biases)(inside))[0])
    if grid.levels:
        # Each level's error is that of its difference from the commonest.
        return bias, float(np.linalg.norm(term.errors[points.astype(np.intp)])) if points[0] != points[1] else 0.0
    segments, fractions = grid.locate(inside)
    rows = term.errors[segments] + fractions[:, None] * rises(term.errors)[segments]
    past = (points - inside) / np.ptp(grid.knots)
    beyond = term.error_past_the_ends(np.maximum(-past, 0), np.maximum(past, 0))
    return bias, float(np.hypot(np.linalg.norm(rows[1] - rows[0]), beyond.sum()))


def _usual_points(term: AdditiveTerm, marginal: Marginal) -> list[Floats]:
    """Each level against the commonest; or the quartiles, widened as far as need be for them to differ."""
    if term.column.has_levels:
        commonest = term.curve.mass.argmax()
        return [np.array([commonest, code], float) for code in range(term.column.level_count) if code != commonest]
    for tail in (0.25, 0.05, 0.0) if len(marginal.values) else ():
        if np.ptp(points := marginal.quantiles(np.array([tail, 1 - tail]))):
            return [points]
    return [term.curve.grid.knots[[0, -1]]]


def _given_points(record: AdditiveRecord, at: Mapping[Any, Any] | None) -> dict[int, Floats]:
    if at is not None and not isinstance(at, Mapping):
        raise InputTypeError(f"at must map predictors to two values, such as {{'age': (30, 50)}}, not {at!r}.")
    known: dict[Hashable, int] = {term.column.label: j for j, term in enumerate(record.predictors)}
    given = {}
    for label, pair in (at or {}).items():
        if label not in known:
            raise OptionError(
                f"at key {label!r} is not a predictor.{did_you_mean(label, known)} They are {listing(known)}."
            )
        if not pd.api.types.is_list_like(pair) or len(pair) != 2:
            raise OptionError(f"at must give two values for {label!r}, to go from and to, not {pair!r}.")
        term = record.predictors[known[label]]
        points = cells.read(pd.Series(list(pair)), term.column)
        if np.isnan(points).any() or (term.column.has_levels and (points == term.column.level_count).any()):
            raise OptionError(f"at gives {pair!r} for {label!r}, which holds a gap or a level that the fit never saw.")
        given[known[label]] = points
    return given
