"""scikit-learn estimators. Each keeps its fit in `model_`, a `pdlinear.Model`."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from pdlinear.analysis.new_rows import Extrapolate, Reader
from pdlinear.fitting.additive import additive_request, fit_additive
from pdlinear.fitting.options import AdditiveOptions, PowerOptions
from pdlinear.fitting.power import fit_power, numeric_table, power_request
from pdlinear.frames.checks import FEWEST_ROWS
from pdlinear.frames.column import Kind
from pdlinear.model import Model

__all__ = ["ACERegressor", "ACETransformer", "YeoJohnsonLinearizer"]


class _Estimator(BaseEstimator):
    model_: Model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _frame(self, X: Any, fitting: bool = False) -> pd.DataFrame:
        """X as a frame with the training labels. Array columns are labelled by position."""
        if not fitting:
            check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            frame = validate_data(self, X, reset=fitting, skip_check_array=True)
        else:
            rules = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": FEWEST_ROWS if fitting else 1}
            frame = pd.DataFrame(validate_data(self, X, reset=fitting, **rules))
        if fitting:
            self._labels = frame.columns
        return frame.set_axis(self._labels, axis=1)


class _ACE(_Estimator):
    def __init__(
        self,
        *,
        kinds: Mapping[Any, Kind] | None = None,
        target_kind: Kind | None = None,
        smoother: Literal["lowess", "poly"] = AdditiveOptions.smoother,
        span: float | Mapping[Any, float] | None = None,
        degree: int | None = None,
        max_iter: int = AdditiveOptions.max_iter,
        extrapolate: Extrapolate = Reader.extrapolate,
    ) -> None:
        self.kinds, self.target_kind, self.extrapolate = kinds, target_kind, extrapolate
        self.smoother, self.span, self.degree, self.max_iter = smoother, span, degree, max_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the curves. Rows of X, y and `sample_weight` are matched by position."""
        if y is None:
            validate_data(self, X, y, skip_check_array=True)
        frame = self._frame(X, fitting=True)
        values = self._target(y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True)))
        check_consistent_length(frame, values)
        target = "y"
        while target in frame.columns.tolist():
            target += "_"
        table = pd.concat([frame.reset_index(drop=True), values.reset_index(drop=True).rename(target)], axis=1)
        kinds = {**(self.kinds or {}), **({target: self.target_kind} if self.target_kind else {})}
        weights = None if sample_weight is None else np.asarray(sample_weight)
        options = AdditiveOptions(
            "ace", kinds, weights, self.smoother, self.span, self.degree, self.max_iter, allow_wide=True
        )
        self.model_ = Model(fit_additive(table, additive_request(table, target, None, options), options).record)
        self.n_iter_ = self.model_.summary["n_iter"]
        return self

    def _target(self, y: pd.Series) -> pd.Series:
        return y


class ACETransformer(OneToOneFeatureMixin, TransformerMixin, _ACE):
    """Replaces each feature by its ACE curve. One that cannot be used, such as a constant, becomes 0.

    Options are those of `pdlinear.fit_ace` and `Model.transform`. `kinds` is keyed by column name, or by
    position for arrays, and `target_kind` is the kind of y.
    """

    def transform(self, X: Any) -> np.ndarray:
        """The predictors' curves at X."""
        frame = self._frame(X)
        curves = self.model_.transform(frame, extrapolate=self.extrapolate)
        skipped = {each.label for each in self.model_._record.skipped}
        return np.column_stack([np.zeros(len(frame)) if label in skipped else curves[label] for label in frame])


class ACERegressor(RegressorMixin, _ACE):
    """Predicts the conditional mean of y from ACE curves. Options are those of `ACETransformer`."""

    def predict(self, X: Any) -> np.ndarray:
        """Predictions in y's units, with NaN for a row that has a gap."""
        frame = self._frame(X)
        return self.model_.predict(frame, extrapolate=self.extrapolate).to_numpy(copy=True)

    def _target(self, y: pd.Series) -> pd.Series:
        return y.astype(float)


class YeoJohnsonLinearizer(OneToOneFeatureMixin, TransformerMixin, _Estimator):
    """Power transforms that straighten the relations between features, then standardise them.

    Use it where you would use `PowerTransformer`. Options are those of `pdlinear.fit_yeojohnson` and
    `Model.transform`. `lambdas_` holds each feature's lambda, which is 1 for one that passes through.
    """

    def __init__(
        self,
        *,
        method: Literal["pairwise", "structural", "tetrad"] = PowerOptions.method,
        threshold: float = PowerOptions.threshold,
        lambda_range: tuple[float, float] | None = None,
        progress: bool = PowerOptions.progress,
        extrapolate: Extrapolate = Reader.extrapolate,
    ) -> None:
        self.method, self.threshold, self.lambda_range = method, threshold, lambda_range
        self.progress, self.extrapolate = progress, extrapolate

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the transforms. A single feature has no relation to straighten, and is only standardised."""
        options = PowerOptions(self.method, self.threshold, self.lambda_range, self.progress)
        frame = self._frame(X, fitting=True)
        self.model_ = Model(fit_power(numeric_table(frame, power_request(frame, None), fewest=1), options))
        self.lambdas_ = self.model_.report()["lambda"].fillna(1).to_numpy(float)
        return self

    def transform(self, X: Any) -> np.ndarray | pd.DataFrame:
        """An array, or a frame if some feature that passes through is not numeric."""
        frame = self._frame(X)
        return _array_if_numeric(self.model_.transform(frame, extrapolate=self.extrapolate))

    def inverse_transform(self, X: Any) -> np.ndarray | pd.DataFrame:
        """Back to the original units."""
        check_is_fitted(self)
        frame = self._frame(X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=self._labels))
        return _array_if_numeric(self.model_.inverse_transform(frame))


def _array_if_numeric(frame: pd.DataFrame) -> np.ndarray | pd.DataFrame:
    numeric = all(dtype.kind in "iufb" for dtype in frame.dtypes)
    return frame.to_numpy(float, copy=True, na_value=np.nan) if numeric else frame
