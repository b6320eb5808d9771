"""How a model does on rows that it has not seen, beside plain linear regression."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.analysis.new_rows import Reader
from pdlinear.analysis.prediction import predicted_values
from pdlinear.analysis.refit import additive_recipe
from pdlinear.errors import DataWarning
from pdlinear.fitting.additive import fit_additive
from pdlinear.frames.checks import check_count, generator
from pdlinear.frames.column import Column
from pdlinear.frames.output import with_columns, with_summary
from pdlinear.frames.weights import row_weights
from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.progress import progress_bar
from pdlinear.records.record import AdditiveRecord

_QUIET = Reader(quiet=True)


@dataclass(frozen=True)
class Folding:
    """With `one_way`, no two folds help to fit each other.

    Otherwise the folds' chance patterns echo in each other's curves, and a regression on the
    out-of-fold columns finds noise significant even more often than one on in-sample columns.
    """

    count: int
    one_way: bool
    random_state: Any
    progress: bool

    def assign(self, rows: int) -> Ints:
        check_count("cv", self.count, 3 if self.one_way else 2, max(rows, 3))
        return generator(self.random_state).permutation(rows) % self.count

    def training_rows(self, folds: Ints, fold: int) -> Mask:
        ahead = (folds - fold) % self.count
        return (ahead > 0) & (ahead < (self.count / 2 if self.one_way else self.count))


@dataclass(frozen=True)
class HeldOut:
    """For each row: its values, and what the models fitted without its fold make of it."""

    record: AdditiveRecord
    values: list[Floats]
    weights: Floats
    folds: Ints
    transformed: Floats
    predicted: Floats

    @classmethod
    def of(cls, record: AdditiveRecord, data: pd.DataFrame, weights: Any, plan: Folding) -> "HeldOut":
        values = _QUIET.read(data, record.terms)
        request, options = additive_recipe(record, weights)
        weights = np.ones(len(data)) if options.weights is None else row_weights(data, options.weights)
        folds = plan.assign(len(data))
        # A predictor that is constant in a fold's training rows has the flat curve there.
        held = cls(record, values, weights, folds, 0 * np.array(values), np.empty(len(data)))
        with progress_bar(plan.count, "cross-validation", plan.progress) as bar, warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            for fold in range(plan.count):
                test, train = folds == fold, plan.training_rows(folds, fold)
                trained = replace(options, weights=None if options.weights is None else weights[train])
                held._fill(test, fit_additive(data[train], request, trained).record, data[test])
                bar.update()
        return held

    def columns(self, data: pd.DataFrame) -> pd.DataFrame:
        result = with_columns(data, [term.column.label for term in self.record.terms], self.transformed.T)
        return with_summary(result, self._summary(len(data)))

    def scores(self) -> pd.DataFrame:
        usable = ~np.isnan(self.transformed).any(axis=0) & (self.weights > 0)
        *predictors, truth = (values[usable] for values in self.values)
        weights, columns = self.weights[usable], [term.column for term in self.record.terms]
        linear = _linear_predictions(columns, predictors, truth, weights, self.folds[usable])
        ours, theirs = (_errors(columns[-1], truth, guess, weights) for guess in (self.predicted[usable], linear))
        theta, score = self.transformed[-1, usable], self.transformed[:-1, usable].sum(axis=0)
        ours["r2_transformed"], theirs["r2_transformed"] = _r2(theta, theta - score, weights), theirs.get("r2", np.nan)
        table = pd.DataFrame([ours, theirs], index=pd.Index([self.record.method, "linear"], name="model"))
        return with_summary(table, self._summary(int(usable.sum())))

    def _fill(self, test: Mask, refit: AdditiveRecord, rows: pd.DataFrame) -> None:
        whole = {term.column.label: j for j, term in enumerate(self.record.terms)}
        columns = _QUIET.read(rows, refit.terms)
        for term, values in zip(refit.terms, columns):
            self.transformed[whole[term.column.label], test] = term.curve(values)
        if not refit.target.curve.invertible or refit.target.column.has_levels:
            # A curve that does not increase has no sign of its own, so it takes the whole model's.
            agreement = np.nansum(self.record.target.curve(self.values[-1][test]) * self.transformed[-1, test])
            self.transformed[:, test] *= np.copysign(1, agreement)
        predicted = predicted_values(refit, columns[:-1])
        if levels := self.record.target.column.levels:
            codes = [levels.index(level) if level in levels else len(levels) for level in refit.target.column.levels]
            predicted = np.take(codes, np.nan_to_num(predicted).astype(np.intp))
        self.predicted[test] = predicted

    def _summary(self, rows: int) -> dict[str, Any]:
        return {
            "method": "cross_validate",
            "cv": int(self.folds.max()) + 1,
            "n_obs": rows,
            "r2_adj": self.record.r2_adj,
        }


def _linear_predictions(
    columns: Sequence[Column], predictors: Sequence[Floats], target: Floats, weights: Floats, folds: Ints
) -> Floats:
    """Least squares, with dummies for levels. For a target with levels, the dummy that is fitted highest."""
    from scipy import sparse

    def terms(column: Column, values: Floats) -> Any:
        if column.has_levels:
            return sparse.csr_array((np.ones(len(values)), (np.arange(len(values)), values.astype(np.intp))))
        return sparse.csr_array(((values - np.median(values)) / (np.ptp(values) or 1))[:, None])

    design = sparse.hstack([sparse.csr_array(np.ones((len(target), 1))), *map(terms, columns, predictors)], "csr")
    goals, guesses = terms(columns[-1], target), np.empty(len(target))
    for fold in np.unique(folds):
        weighted = design.T.multiply(weights * (folds != fold)).tocsr()
        slopes = np.linalg.pinv((weighted @ design).toarray(), 1e-13, hermitian=True) @ (weighted @ goals).toarray()
        fitted = design[folds == fold] @ slopes
        guesses[folds == fold] = fitted.argmax(axis=1) if columns[-1].has_levels else fitted[:, 0]
    return guesses if columns[-1].has_levels else guesses * np.ptp(target) + np.median(target)


def _errors(target: Column, truth: Floats, guess: Floats, weights: Floats) -> dict[str, float]:
    if target.has_levels:
        return {"accuracy": float(np.average(truth == guess, weights=weights))}
    misses, unit = truth - guess, np.ptp(truth)
    if target.period is not None:
        misses = (misses + target.period / 2) % target.period - target.period / 2
    return {
        "r2": _r2(truth / unit, misses / unit, weights),
        "rmse": float(unit * np.sqrt(np.average((misses / unit) ** 2, weights=weights))),
        "mae": float(np.average(np.abs(misses), weights=weights)),
    }


def _r2(truth: Floats, misses: Floats, weights: Floats) -> float:
    return float(1 - weights @ misses**2 / (weights @ (truth - np.average(truth, weights=weights)) ** 2))
