"""`df.linearize`. It keeps no state, since pandas 2 caches an accessor on its frame."""

from collections.abc import Callable, Hashable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdlinear.analysis import dependence
from pdlinear.analysis.new_rows import Reader
from pdlinear.analysis.pairs import Diagnosis
from pdlinear.analysis.transform import transform, transform_training_rows
from pdlinear.errors import NoModelError
from pdlinear.fit import Labels, fit_ace, fit_avas, fit_yeojohnson
from pdlinear.fitting.additive import additive_request, fit_additive
from pdlinear.fitting.options import AdditiveOptions
from pdlinear.frames.checks import check_choice, checked_keywords
from pdlinear.frames.column import Kind
from pdlinear.frames.output import KEY
from pdlinear.model import Model, RandomState
from pdlinear.plotting.fit import plot_fit
from pdlinear.plotting.plain import plot_plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _additive(function: Callable[..., Model], method: str) -> Callable[..., pd.DataFrame]:
    @checked_keywords
    @wraps(function, assigned=["__doc__"])
    def fit(self: "Accessor", target: Hashable, predictors: Labels = None, **given: Any) -> pd.DataFrame:
        frame, options = self._frame, AdditiveOptions(method, **given)
        record, _, rows, _ = fit_additive(frame, additive_request(frame, target, predictors, options), options)
        return Model(record)._as_fit(transform_training_rows(record, frame, rows))

    return fit


def _of_the_model(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: "Accessor", *arguments: Any, **options: Any) -> Any:
        return method(self.model, *arguments, **options)

    return call


@pd.api.extensions.register_dataframe_accessor(KEY)
class Accessor:
    """Straighten curved relations: start with `report()`, then `ace()` or `yeojohnson_fit()`."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    ace = _additive(fit_ace, "ace")
    avas = _additive(fit_avas, "avas")

    @wraps(fit_yeojohnson, assigned=["__doc__"])
    def yeojohnson_fit(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        model = fit_yeojohnson(self._frame, *arguments, **options)
        return model._as_fit(transform(model._record, self._frame, Reader(quiet=True)))

    @checked_keywords
    def report(self, by: Literal["column", "pair"] = "column") -> pd.DataFrame:
        """A row per column: what a fit did or, on a plain frame, which columns are curved against which.

        With `by="pair"`, a row per pair of numeric columns: a test of the frame's present values.
        """
        check_choice("by", by, ("column", "pair"))
        if by == "pair":
            return Diagnosis.of(self._frame).by_pair()
        return self.model.report() if self._is_fit else Diagnosis.of(self._frame, fewest_columns=1).by_column()

    @checked_keywords
    def plot(self, data: pd.DataFrame | None = None, *, bands: pd.DataFrame | None = None) -> "Figure":
        """Draw a fit's curves, as `Model.plot` does, or a plain frame's most curved pairs."""
        if not self._is_fit and data is None and bands is None:
            return plot_plain(self._frame)
        return plot_fit(self.model._record, self.model._raw(data), bands, self._frame)

    @checked_keywords
    def corr(self, columns: Labels = None, *, kinds: Mapping[Any, Kind] | None = None) -> pd.DataFrame:
        """The maximal correlation of every pair, numeric or categorical, less what noise would give.

        Each pair uses the rows that it has. `kinds` can declare numeric codes "categorical".
        """
        return dependence.corr(self._frame, columns, kinds)

    @checked_keywords
    def independence_test(
        self,
        x: Hashable,
        y: Hashable,
        *,
        n_resamples: int = 999,
        random_state: RandomState = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """A permutation test of two columns' maximal correlation: one row with `statistic` and `pvalue`."""
        return dependence.independence_test(self._frame, x, y, n_resamples, random_state, progress)

    @property
    def model(self) -> Model:
        """The fit's `Model`, which stays whole whatever later happens to the frame."""
        if not self._is_fit:
            raise NoModelError(
                "This frame holds no model. Either it is not a fit, or a step such as merge, join, concat or CSV "
                "dropped its attrs. Keep model = fit.linearize.model before that step, and call the method on it."
            )
        stored = self._frame.attrs[KEY]["model"]
        return Model.from_json(stored if isinstance(stored, str) else "")

    transform = _of_the_model(Model.transform)
    inverse_transform = _of_the_model(Model.inverse_transform)
    predict = _of_the_model(Model.predict)
    predict_interval = _of_the_model(Model.predict_interval)
    curves = _of_the_model(Model.curves)
    suggest = _of_the_model(Model.suggest)
    bootstrap = _of_the_model(Model.bootstrap)
    cross_validate = _of_the_model(Model.cross_validate)

    @property
    def _is_fit(self) -> bool:
        stored = self._frame.attrs.get(KEY)
        return isinstance(stored, dict) and "model" in stored
