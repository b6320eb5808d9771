"""How a model does on rows that it has not seen, beside plain linear and logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.additive.fit import Problem
from pdlinear.additive.record import AdditiveRecord
from pdlinear.analysis.baselines import Baselines
from pdlinear.analysis.folds import Fold, Folding
from pdlinear.analysis.new_rows import QUIET
from pdlinear.analysis.prediction import chances_of, has_chances, predicted_values
from pdlinear.analysis.refit import additive_recipe
from pdlinear.analysis.scores import chance_scores, number_scores, r2
from pdlinear.analysis.summary import summary
from pdlinear.errors import DataError, OptionError
from pdlinear.frames import cells
from pdlinear.frames.output import with_columns, with_summary
from pdlinear.frames.weights import Part, Weighting
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.progress import progress_bar


@dataclass(frozen=True)
class Tested:
    """What a fold's model makes of its test rows.

    `transformed` has a row for each term of the whole model, then for each of its pair terms.
    """

    transformed: Floats
    score: Floats
    predicted: Floats
    chances: Floats

    @classmethod
    def of(cls, whole: AdditiveRecord, refit: AdditiveRecord, rows: pd.DataFrame, values: Sequence[Floats]) -> "Tested":
        """`values` holds the rows as the whole model reads them."""
        columns = QUIET.read(rows, refit.terms)
        found: dict[Any, Floats] = {term.column.label: term.curve(each) for term, each in zip(refit.terms, columns)}
        found |= {frozenset(refit.pair_labels(pair)): refit.pair_values(pair, columns) for pair in refit.pairs}
        # A term that the fold's model lacks is flat there.
        singles = [found.get(term.column.label, 0 * each) for term, each in zip(whole.terms, values)]
        pairs = [
            found.get(frozenset(whole.pair_labels(pair)), 0) + 0 * sum(values[j] for j in pair.positions)
            for pair in whole.pairs
        ]
        sign = 1.0
        if not refit.target.curve.invertible or refit.target.column.level_count > 2:
            # A curve that does not increase has no sign of its own, so it takes the whole model's.
            sign = np.copysign(1, np.nansum(whole.target.curve(values[-1]) * singles[-1]))
        chances = np.zeros((len(rows), len(whole.target.curve.values) if has_chances(whole) else 0))
        if has_chances(whole):
            chances[:, _level_codes(whole, refit)] = chances_of(refit, columns[:-1])
        predicted = chances.argmax(axis=1) if whole.target.column.has_levels else predicted_values(refit, columns[:-1])
        return cls(sign * np.array([*singles, *pairs]), sign * refit.score(columns[:-1]), predicted, chances)


@dataclass(frozen=True)
class CrossValidation:
    record: AdditiveRecord
    values: list[Floats]
    weights: Floats
    folds: list[Fold]
    tested: list[Tested]

    @classmethod
    def of(
        cls, record: AdditiveRecord, data: pd.DataFrame, given: Weighting, folding: Folding, progress: bool
    ) -> "CrossValidation":
        values = QUIET.read(data, record.terms)
        request, options = additive_recipe(record, given, search_again=True)
        weighting, target = options.weighting, record.target.column.label
        part, weights = Part.of(data, weighting, [target]), np.zeros(len(data))
        weights[part.in_use(np.arange(len(data)))] = 1 if part.weights is None else part.weights
        folds = folding.folds(data, data[target], None if weighting.groups is None else weighting.cells(data, "groups"))
        tested = []
        with progress_bar(len(folds), "cross-validation", progress) as bar:
            for number, (train, test) in enumerate(folds, 1):
                try:
                    problem = Problem.of(
                        data.take(train), request, replace(options, weighting=weighting.take(data, train))
                    )
                except DataError as error:
                    raise DataError(
                        f"Fold {number} of {len(folds)} trains on {len(train):,} of the {len(data):,} rows, which is "
                        f"too little. Use more folds in cv=, or more rows. On that fold: {error}"
                    ) from error
                refit = problem.record(*problem.plan.solve(problem.design))
                tested.append(Tested.of(record, refit, data.take(test), [each[test] for each in values]))
                bar.update()
        return cls(record, values, weights, folds, tested)

    def columns(self, data: pd.DataFrame) -> pd.DataFrame:
        """The table with each test row transformed by its fold's model, and NaN in rows that no fold tests."""
        record, rows = self.record, self._test_rows
        if len(np.unique(rows)) < len(rows):
            raise OptionError("out_of_fold=True needs folds that test each row at most once, but these overlap.")
        transformed = np.full((len(record.terms) + len(record.pairs), len(data)), np.nan)
        transformed[:, rows] = np.hstack([each.transformed for each in self.tested])
        result = with_columns(data, [term.column.label for term in record.terms], transformed[: len(record.terms)].T)
        for pair, values in zip(record.pairs, transformed[len(record.terms) :]):
            result[record.pair_name(pair)] = values
        return with_summary(result, self._summary(len(rows)))

    def scores(self) -> pd.DataFrame:
        record, target = self.record, self.record.target.column
        scored = self.weights[self._test_rows] > 0
        if target.has_levels:
            scored &= self.values[-1][self._test_rows] < target.level_count
        truth, weights = self.values[-1][self._test_rows][scored], self.weights[self._test_rows][scored]

        def joined(by_fold: Sequence[Floats]) -> Floats:
            return np.concatenate(by_fold)[scored]

        baselines = Baselines.of([term.column for term in record.terms], self.values, self.weights)
        rows: dict[str, dict[str, float]] = {record.method: {}}
        if not target.has_levels:
            rows[record.method] = number_scores(
                target, truth, joined([each.predicted for each in self.tested]), weights
            )
        if has_chances(record):
            knots = record.target.curve.grid.knots
            codes = np.searchsorted(knots, np.nan_to_num(self.values[-1])).clip(max=len(knots) - 1)
            chances = {
                record.method: joined([each.chances for each in self.tested]),
                "logistic": joined([baselines.logistic(fold, codes, len(knots)) for fold in self.folds]),
                "linear": joined([baselines.linear(fold, np.eye(len(knots))[codes]) for fold in self.folds]),
            }
            for name, each in chances.items():
                as_numbers = {} if target.has_levels else number_scores(target, truth, each @ knots, weights)
                rows[name] = as_numbers | chance_scores(codes[self._test_rows][scored], each, weights)
        else:
            linear = joined([baselines.linear(fold, self.values[-1][:, None])[:, 0] for fold in self.folds])
            rows["linear"] = number_scores(target, truth, linear, weights)

        theta = joined([each.transformed[len(record.terms) - 1] for each in self.tested])
        on_own_scale = r2(theta, theta - joined([each.score for each in self.tested]), weights)
        for name, row in rows.items():
            row["r2_transformed"] = (
                on_own_scale if name == record.method and not record.log_odds else row.get("r2", np.nan)
            )
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
        return with_summary(table, self._summary(len(truth)))

    @property
    def _test_rows(self) -> Ints:
        return np.concatenate([test for _, test in self.folds])

    def _summary(self, rows: int) -> dict[str, Any]:
        claims = {name: value for name, value in summary(self.record).items() if name in ("r2_predict", "r2_adj")}
        return {"method": "cross_validate", "cv": len(self.folds), "n_obs": rows, **claims}


def _level_codes(whole: AdditiveRecord, refit: AdditiveRecord) -> Ints:
    """The whole model's code for each level of the refit's target."""
    if not whole.target.column.has_levels:
        codes = np.flatnonzero(np.isin(whole.target.curve.grid.knots, refit.target.curve.grid.knots))
    else:
        codes = cells.read(pd.Series(refit.target.column.levels, dtype=object), whole.target.column).astype(np.intp)
    if len(codes) != len(refit.target.curve.values) or codes.max() >= len(whole.target.curve.values):
        label = whole.target.column.label
        raise DataError(
            f"Column {label!r} has values that the fit never saw. Fit again on these rows, then cross-validate."
        )
    return codes
