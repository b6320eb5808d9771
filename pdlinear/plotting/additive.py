"""The figure of an ACE or AVAS fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pdlinear.additive.record import AdditiveRecord, AdditiveTerm, PairTerm
from pdlinear.analysis.curves import knots_of
from pdlinear.analysis.effects import Averages, require_mean
from pdlinear.analysis.prediction import levels_of
from pdlinear.analysis.shape import shape
from pdlinear.analysis.summary import headline
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import normal_scores
from pdlinear.plotting import grid, panels
from pdlinear.plotting.choices import Choices
from pdlinear.plotting.pairs import draw_pair

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_additive(
    record: AdditiveRecord, raw: list[Floats] | None, fitted: Floats | None, choices: Choices
) -> "Figure":
    """`raw` holds some rows, a term in each array. Without them, `fitted` may hold their target's curve and score."""
    in_target_units = choices.units == "target"
    if in_target_units:
        require_mean(record, "units='target'")
    terms: dict[object, AdditiveTerm | PairTerm] = {term.column.label: term for term in record.predictors}
    terms |= {record.pair_name(pair): pair for pair in record.pairs}
    ranked = sorted(terms, key=lambda name: -terms[name].importance)
    shown = choices.chosen([*ranked, record.target.column.label]) or ranked[: grid.MOST_PANELS]
    has_overview = choices.columns is None and choices.ax is None and not in_target_units and not record.log_odds

    name, value = headline(record)
    title = f"{record.method.upper()} for {grid.short(record.target.column.label)}: held-out R² {value:.2f} ({name})"
    if choices.columns is None and len(shown) < len(ranked):
        title += f", the {len(shown)} most important of {len(ranked)} terms"
    figure, all_axes = choices.figure(title, len(shown), extra=2 * has_overview)
    drawing = Drawing(record, raw, choices)
    if has_overview:
        drawing.target(all_axes[0])
        drawing.fit(all_axes[1], fitted)
    curves = []
    for label, axes in zip(shown, all_axes[2 * has_overview :]):
        if label not in terms:
            drawing.target(axes)
        elif isinstance(term := terms[label], PairTerm):
            draw_pair(axes, record, term, drawing.pair_scale(), drawing.y_label)
        else:
            curves.append((axes, drawing.predictor(axes, term)))
    drawing.share_range(curves)
    if choices.ax is None:
        grid.make_room_for_names(figure)
    return figure


@dataclass(frozen=True)
class Drawing:
    record: AdditiveRecord
    raw: list[Floats] | None
    choices: Choices

    @property
    def y_label(self) -> str:
        record, target = self.record, self.record.target.column.label
        if self.choices.units == "target":
            return f"mean {target}" if record.softmax is None else f"chance of {levels_of(record)[1]}"
        return f"log odds of {levels_of(record)[1]}" if record.log_odds else "φ"

    def target(self, axes: "Axes") -> None:
        term = self.record.target
        panels.draw_curve(axes, term, term.curve.values, panels.band_of(term, self.choices.bands), grid.ORANGE)
        grid.label(axes, f"target: {shape(self.record, term)}", term.column.label, "θ")

    def fit(self, axes: "Axes", fitted: Floats | None) -> None:
        """The transformed target against the sum of the terms, with the range that holds about 90% of rows."""
        record, values = self.record, self.record.target.curve.values
        ends = values.min(), values.max()
        if record.outcome is not None:
            ends = record.outcome.anchors[0], record.outcome.anchors[-1]
            scores = record.outcome.scores
            lower, upper = (scores[:, None] + record.outcome.residuals_at([0.05, 0.95])).T
            seen = (scores >= ends[0]) & (scores <= ends[1])
            axes.fill_between(scores[seen], lower[seen], upper[seen], color=grid.ORANGE, alpha=0.15, linewidth=0)
        axes.plot(ends, ends, color=grid.ORANGE, linewidth=1.2)
        if self.raw is not None:
            panels.scatter(axes, self._scores, record.target.curve(self.raw[-1]))
        elif fitted is not None:
            panels.scatter(axes, fitted[1], fitted[0])
        grid.label(axes, f"fit: R² {record.r2:.2f}", "Σφ", "θ")

    def predictor(self, axes: "Axes", term: AdditiveTerm) -> Floats:
        """Draws the curve, and gives the heights that its panel must show."""
        record, j = self.record, next(j for j, each in enumerate(self.record.terms) if each is term)
        values, band = term.curve.values, panels.band_of(term, self.choices.bands)
        if self.choices.units == "target":
            means = self._means(j)
            values, band = (
                means(0 * values),
                None if band is None else np.array([means(each - values) for each in band]),
            )
        panels.draw_curve(axes, term, values, band, grid.BLUE)
        if self.raw is not None and self.choices.units != "target" and not record.log_odds:
            partial = term.curve(self.raw[j]) + record.target.curve(self.raw[-1]) - self._scores
            x = term.curve.grid.wrap(self.raw[j])
            if term.column.has_levels:
                x = np.append(panels.level_places(term), np.nan)[np.nan_to_num(x, nan=-1).astype(np.intp)]
            limits = axes.get_xlim()
            panels.scatter(axes, panels.on_axis(axes, x, term.column), partial)
            axes.set_xlim(limits)
        caution = ", collinear" if term.confused_with else ""
        grid.label(axes, f"{shape(record, term)}{caution}", term.column.label, self.y_label)
        return values

    def pair_scale(self) -> Callable[[Floats], Floats]:
        """From a pair's joint effect on the score to the height that is drawn."""
        if self.choices.units != "target":
            return lambda values: values
        rest = self._stand_in_scores(0.0)
        return lambda values: np.array([rest.mean(rest.scores + each) for each in values.ravel()]).reshape(values.shape)

    def share_range(self, curves: list[tuple["Axes", Floats]]) -> None:
        """One range for all predictors, set by their curves, so that their sizes compare."""
        if not curves:
            return
        heights = np.concatenate([values for _, values in curves])
        margin = 0.15 * np.ptp(heights) or 0.1
        limits = np.array([heights.min() - margin, heights.max() + margin])
        is_time = (
            self.choices.units == "target"
            and self.record.target.column.holds != "numbers"
            and self.record.softmax is None
        )
        for axes, _ in curves:
            axes.set_ylim(*limits)
            if is_time:
                panels.show_times(axes, self.record.target.column)

    @cached_property
    def _scores(self) -> Floats:
        assert self.raw is not None
        return self.record.score(self.raw[:-1])

    def _means(self, j: int) -> Callable[[Floats], Floats]:
        """From a shift of the curve at each knot to the mean prediction there."""
        term = self.record.terms[j]
        if self.raw is None:
            averages = self._stand_in_scores(term.importance)
            scores = [averages.scores + value for value in term.curve.values]
        else:
            averages = Averages.of(self.record, self.raw[:-1], np.ones(len(self.raw[0])))
            scores = [averages.scores_at(j, knot) for knot in knots_of(term)]
        return lambda shifts: np.array(
            [averages.mean(each + np.nan_to_num(shift)) for each, shift in zip(scores, shifts)]
        )

    def _stand_in_scores(self, own_size: float) -> Averages:
        """Without rows, the other terms are taken to add up to a normal variable."""
        record, shares = self.record, np.full(25, 1 / 25)
        total = sum(term.importance**2 for term in record.predictors) if record.log_odds else record.r2
        return Averages(record, [], shares, normal_scores(shares) * np.sqrt(max(total - own_size**2, 0)))
