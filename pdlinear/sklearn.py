"""scikit-learn estimators. Each keeps its fit in `model_`, a `pdlinear.Model`."""

from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from pdlinear.additive.options import AdditiveOptions, Interactions, Smoother, Span
from pdlinear.analysis.new_rows import Extrapolate
from pdlinear.analysis.prediction import additive
from pdlinear.fit import additive_model
from pdlinear.frames.checks import FEWEST_ROWS
from pdlinear.frames.periodic import Kind, Kinds
from pdlinear.frames.weights import Weighting
from pdlinear.model import Model
from pdlinear.power.fit import NUMBERS_AND_DATES, fit_power, numeric_dataset, power_request
from pdlinear.power.options import Method, PowerOptions

__all__ = ["ACEClassifier", "ACERegressor", "ACETransformer", "YeoJohnsonLinearizer"]

Table: TypeAlias = "ArrayLike | pd.DataFrame"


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
        if _is_frame(X):
            validate_data(self, X, reset=fitting, skip_check_array=True)
            frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
        else:
            rules = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": FEWEST_ROWS if fitting else 1}
            frame = pd.DataFrame(validate_data(self, X, reset=fitting, **rules))
        if fitting:
            self._labels = frame.columns
        # A pipeline keeps its own steps in order, and passes attrs on only by chance.
        frame = frame.set_axis(self._labels, axis=1)
        frame.attrs = {}
        return frame


class _ACE(_Estimator):
    def __init__(
        self,
        *,
        kinds: Kinds = None,
        target_kind: Kind | None = None,
        interactions: Interactions = None,
        select: bool = False,
        smoother: Smoother = "lowess",
        span: Span = None,
        degree: int | None = None,
        max_iter: int = 50,
        extrapolate: Extrapolate = "linear",
    ) -> None:
        self.kinds, self.target_kind, self.extrapolate = kinds, target_kind, extrapolate
        self.interactions, self.select = interactions, select
        self.smoother, self.span, self.degree, self.max_iter = smoother, span, degree, max_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the curves.

        Parameters
        ----------
        X : array or frame of shape (rows, features)
        y : array of shape (rows,)
        sample_weight : number or array of shape (rows,), optional
            Whole numbers count as repeated rows, as scikit-learn requires. Other weights are relative.

        Returns
        -------
        self

        Examples
        --------
        >>> X = np.arange(20.0)[:, None]
        >>> ACERegressor().fit(X, 2 * X[:, 0]).predict([[2.5]]).round(2).tolist()
        [5.0]
        """
        if y is None:
            validate_data(self, X, y, skip_check_array=True)
        frame = self._frame(X, fitting=True)
        values = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))
        check_consistent_length(frame, values)
        weighting = _weighting(sample_weight, len(frame))
        counted = np.asarray(1 if sample_weight is None else sample_weight) != 0
        values = self._target(values, np.broadcast_to(counted, len(frame)))
        target = "y"
        while target in frame.columns.tolist():
            target += "_"
        table = pd.concat([frame.reset_index(drop=True), values.reset_index(drop=True).rename(target)], axis=1)
        kinds = {**(self.kinds or {}), **({target: self.target_kind} if self.target_kind else {})}
        smoothing = self.smoother, self.span, self.degree, self.max_iter
        options = AdditiveOptions("ace", kinds, weighting, self.interactions, self.select, *smoothing, allow_wide=True)
        self.model_ = additive_model(table, target, None, options)[0]
        self.n_iter_ = self.model_.summary["n_iter"]
        return self

    def _target(self, y: pd.Series, counted: np.ndarray) -> pd.Series:
        return y


class ACETransformer(OneToOneFeatureMixin, TransformerMixin, _ACE):
    """Replaces each feature by its ACE curve, and a gap by its fitted value. One that is not used becomes 0.

    Options are those of `pdlinear.fit_ace` and `Model.transform`. `kinds` is keyed by column name, or by
    position for arrays, and `target_kind` is the kind of y.
    """

    def transform(self, X: Table) -> np.ndarray:
        """The features' curves at X, followed by a column for each pair term.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        array of shape (rows, features + pairs)

        Examples
        --------
        >>> X = np.arange(20.0)[:, None]
        >>> ACETransformer().fit(X, 2 * X[:, 0]).transform([[0], [19]]).round(1).tolist()
        [[-1.6], [1.6]]
        """
        frame = self._frame(X)
        curves = self.model_.transform(frame, fill=True, extrapolate=self.extrapolate)
        unused = set(frame.columns) - {term.column.label for term in self.model_._record.terms}
        return np.column_stack([np.zeros(len(frame)) if label in unused else curves[label] for label in curves])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The features' names, followed by one like "a:b" for each pair term.

        Parameters
        ----------
        input_features : array of str, optional
            Names for the features, if they had none in training.

        Returns
        -------
        array of str

        Examples
        --------
        >>> X = np.arange(20.0)[:, None]
        >>> ACETransformer().fit(X, 2 * X[:, 0]).get_feature_names_out().tolist()
        ['x0']
        """
        names, record = super().get_feature_names_out(input_features), additive(self.model_._record, "ACETransformer")
        by_label = dict(zip(self._labels, names))
        pairs = [":".join(by_label[label] for label in record.pair_labels(pair)) for pair in record.pairs]
        return np.array([*names, *pairs], dtype=object)


class ACERegressor(RegressorMixin, _ACE):
    """Predicts the conditional mean of y from ACE curves. Options are those of `ACETransformer`."""

    def predict(self, X: Table) -> np.ndarray:
        """The mean of y, in its own units, for rows with gaps too.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        array of shape (rows,)

        Examples
        --------
        >>> X = np.arange(20.0)[:, None]
        >>> ACERegressor().fit(X, 2 * X[:, 0]).predict([[2.5], [np.nan]]).round(2).tolist()
        [5.0, 19.0]
        """
        frame = self._frame(X)
        return self.model_.predict(frame, extrapolate=self.extrapolate).to_numpy(copy=True)

    def _target(self, y: pd.Series, counted: np.ndarray) -> pd.Series:
        return y.astype(float)


class ACEClassifier(ClassifierMixin, _ACE):
    """Predicts a class and its chance from ACE curves. Options are those of `ACETransformer`."""

    def predict_proba(self, X: Table) -> np.ndarray:
        """The chance of each of `classes_`.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        array of shape (rows, classes)

        Examples
        --------
        >>> X = np.arange(20.0)[:, None]
        >>> model = ACEClassifier().fit(X, np.where(X[:, 0] < 10, "low", "high"))
        >>> model.predict_proba([[9.5]]).round(1).tolist()
        [[0.5, 0.5]]
        """
        frame = self._frame(X)
        found = self.model_.predict_proba(frame, extrapolate=self.extrapolate)
        # A class whose rows all have no weight is not in the model.
        return found.reindex(columns=range(len(self.classes_)), fill_value=0.0).to_numpy(float, copy=True)

    def predict(self, X: Table) -> np.ndarray:
        """The likeliest class of each row.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        array of shape (rows,)

        Examples
        --------
        >>> X = np.arange(20.0)[:, None]
        >>> model = ACEClassifier().fit(X, np.where(X[:, 0] < 10, "low", "high"))
        >>> model.predict([[2], [17]]).tolist()
        ['low', 'high']
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _target(self, y: pd.Series, counted: np.ndarray) -> pd.Series:
        assert_all_finite(values := y.to_numpy(), input_name="y")
        check_classification_targets(values)
        self.classes_, codes = np.unique(values, return_inverse=True)
        if len(np.unique(codes[counted])) < 2:
            raise ValueError(
                "ACEClassifier needs two classes or more, but the rows with a weight above zero have one class."
            )
        return pd.Series(pd.Categorical(codes, ordered=True))


class YeoJohnsonLinearizer(OneToOneFeatureMixin, TransformerMixin, _Estimator):
    """Power transforms that straighten the relations between features, then standardise them.

    Use it where you would use `PowerTransformer`. Options are those of `pdlinear.fit_yeojohnson` and
    `Model.transform`. `lambdas_` holds each feature's lambda, which is 1 for one that is not bent.
    """

    def __init__(
        self,
        *,
        method: Method = "pairwise",
        standardize: bool = True,
        threshold: float = 0.15,
        lambda_range: tuple[float, float] | None = None,
        progress: bool = True,
        extrapolate: Extrapolate = "linear",
    ) -> None:
        self.method, self.standardize, self.threshold, self.lambda_range = method, standardize, threshold, lambda_range
        self.progress, self.extrapolate = progress, extrapolate

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Fit the transforms. A single feature has no relation to straighten, and is made symmetric instead.

        Parameters
        ----------
        X : array or frame of shape (rows, features)
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> X = np.column_stack([np.geomspace(1, 1000, 30), np.linspace(0, 3, 30)])
        >>> YeoJohnsonLinearizer().fit(X).lambdas_.tolist()
        [0.0, 1.0]
        """
        options = PowerOptions(
            self.method, self.standardize, Weighting(), self.threshold, self.lambda_range, self.progress
        )
        frame = self._frame(X, fitting=True)
        request = replace(power_request(frame, None, None, options.weighting), holding=NUMBERS_AND_DATES)
        dataset = numeric_dataset(frame, request, options.weighting, fewest=0)
        self.lambdas_ = np.ones(frame.shape[1])
        if dataset.columns:
            self.model_ = Model(fit_power(dataset, options))
            self.lambdas_ = self.model_.report()["lambda"].fillna(1).to_numpy(float)
        # Constants, identifiers and flags are not bent, but a model downstream needs them scaled like the rest.
        numbers = {each.label: frame[each.label].infer_objects() for each in dataset.skipped if self.standardize}
        self._scalings = {label: _mean_and_sd(cells) for label, cells in numbers.items() if cells.dtype.kind in "iufb"}
        self._has_model = bool(dataset.columns)
        return self

    def transform(self, X: Table) -> np.ndarray | pd.DataFrame:
        """Each feature through its transform.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        array of shape (rows, features), or a frame if some feature that passes through is not numeric

        Examples
        --------
        >>> X = np.column_stack([np.geomspace(1, 1000, 30), np.linspace(0, 3, 30)])
        >>> YeoJohnsonLinearizer(standardize=False).fit(X).transform([[np.e, 2]]).round(2).tolist()
        [[1.0, 2.0]]
        """
        frame = self._frame(X)
        result = self.model_.transform(frame, extrapolate=self.extrapolate) if self._has_model else frame.copy()
        for label, (mean, sd) in self._scalings.items():
            result[label] = (result[label].astype(float) - mean) / sd
        return _array_if_numeric(result)

    def inverse_transform(self, X: Table) -> np.ndarray | pd.DataFrame:
        """Back to the original units.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        array of shape (rows, features), or a frame as for `transform`

        Examples
        --------
        >>> X = np.column_stack([np.geomspace(1, 1000, 30), np.linspace(0, 3, 30)])
        >>> YeoJohnsonLinearizer(standardize=False).fit(X).inverse_transform([[1, 2]]).round(2).tolist()
        [[2.72, 2.0]]
        """
        check_is_fitted(self)
        # transform() gives an array without names, so one must be welcome here.
        names = getattr(self, "feature_names_in_", None)
        frame = self._frame(X if _is_frame(X) or names is None else pd.DataFrame(X, columns=names))
        result = self.model_.inverse_transform(frame) if self._has_model else frame.copy()
        for label, (mean, sd) in self._scalings.items():
            result[label] = result[label].astype(float) * sd + mean
        return _array_if_numeric(result)


def _is_frame(X: object) -> bool:
    return isinstance(X, pd.DataFrame) or (hasattr(X, "to_pandas") and hasattr(X, "columns"))


def _weighting(sample_weight: ArrayLike | None, rows: int) -> Weighting:
    if sample_weight is None:
        return Weighting()
    weights = np.asarray(sample_weight, float)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    return Weighting(weights=weights) if (weights % 1).any() else Weighting(frequencies=weights)


def _mean_and_sd(cells: pd.Series) -> tuple[float, float]:
    values = cells.astype(float).dropna()
    if values.nunique() < 2:
        return float(values.iloc[0]) if len(values) else 0.0, 1.0
    return float(values.mean()), float(values.std())


def _array_if_numeric(frame: pd.DataFrame) -> np.ndarray | pd.DataFrame:
    numeric = all(dtype.kind in "iufb" for dtype in frame.dtypes)
    return frame.to_numpy(float, copy=True, na_value=np.nan) if numeric else frame
