"""`Model`: a fit without its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdlinear.analysis import prediction
from pdlinear.analysis.bootstrap import Resampling, bootstrap
from pdlinear.analysis.cross_validation import Folding, HeldOut
from pdlinear.analysis.curves import curves
from pdlinear.analysis.new_rows import Extrapolate, Reader
from pdlinear.analysis.pairs import Diagnosis
from pdlinear.analysis.report import report
from pdlinear.analysis.suggest import suggest
from pdlinear.analysis.transform import inverse_transform, transform
from pdlinear.errors import DataError, OptionError
from pdlinear.frames.checks import check_choice, checked_keywords
from pdlinear.frames.output import KEY, with_summary
from pdlinear.frames.partitions import by_partition, is_dask
from pdlinear.plotting.fit import plot_fit
from pdlinear.records import storage
from pdlinear.records.record import AnyRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RandomState = Any


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable, picklable fit. Get one from `fit.linearize.model`, a `fit_*` function or `from_json`.

    Wherever a method takes `data`, columns are matched by label and hold values in their original units.
    """

    _record: AnyRecord

    @classmethod
    def from_json(cls, text: str | bytes) -> "Model":
        """Read what `to_json` wrote. No code in the text is run."""
        return cls(storage.from_json(text))

    def to_json(self) -> str:
        """The whole model as one JSON string, which later releases will read."""
        return self._json

    @property
    def summary(self) -> dict[str, Any]:
        """The plain values of `attrs["linearize"]`, such as `r2_adj` or `lambdas`."""
        return storage.summary(self._record)

    @checked_keywords
    def transform(self, data: Any, *, extrapolate: Extrapolate = Reader.extrapolate) -> pd.DataFrame:
        """Apply the curves. Other columns pass through, and the target may be absent.

        Parameters
        ----------
        data : DataFrame
            From pandas, or from Dask for a lazy result.
        extrapolate : {"linear", "clip", "nan"}
            Past the training range: continue the end trend, hold the end value, or give NaN.
        """
        result = self._apply(partial(transform, reader=Reader(extrapolate)), data)
        return result if is_dask(data) else self._as_fit(result)

    def inverse_transform(self, data: Any) -> pd.DataFrame:
        """Take transformed columns back to their original units. A curve that turns is refused by name."""
        return by_partition(partial(inverse_transform, self._record), data)

    @checked_keywords
    def predict(
        self, data: Any, *, statistic: Literal["mean", "median"] = "mean", extrapolate: Extrapolate = Reader.extrapolate
    ) -> pd.Series:
        """The target's conditional mean or median in its own units, or its likeliest level.

        A row with a gap in a predictor gets a gap. `data` and `extrapolate` are as in `transform`.
        """
        prediction.additive(self._record, "predict()")
        return self._apply(partial(prediction.predict, statistic=statistic, reader=Reader(extrapolate)), data)

    @checked_keywords
    def predict_interval(
        self, data: Any, level: float = 0.9, *, extrapolate: Extrapolate = Reader.extrapolate
    ) -> pd.DataFrame:
        """`lower` and `upper` limits, in the target's units, that hold a share `level` of new targets."""
        prediction.additive(self._record, "predict_interval()")
        return self._apply(partial(prediction.predict_interval, level=level, reader=Reader(extrapolate)), data)

    def curves(self) -> pd.DataFrame:
        """A row for each knot of each curve: `column`, `x`, `value`, and the knot's `share` of the rows."""
        return curves(self._record)

    @checked_keywords
    def report(self, by: Literal["column", "pair"] = "column", *, data: pd.DataFrame | None = None) -> pd.DataFrame:
        """What the fit did to each column or, with `by="pair"`, which pairs of `data` it leaves curved."""
        check_choice("by", by, ("column", "pair"))
        if by == "column":
            return report(self._record)
        if data is None:
            raise OptionError("by='pair' tests rows, and a Model holds none. Pass data=.")
        return Diagnosis.of(self.transform(data)).by_pair()

    @checked_keywords
    def plot(self, data: pd.DataFrame | None = None, *, bands: pd.DataFrame | None = None) -> "Figure":
        """Draw the curves, and return the matplotlib figure.

        Parameters
        ----------
        data : DataFrame, optional
            Adds partial residuals or, for Yeo-Johnson, the most changed pairs before and after.
        bands : DataFrame, optional
            The result of `bootstrap`.
        """
        return plot_fit(self._record, self._raw(data), bands)

    def suggest(self, data: pd.DataFrame) -> pd.DataFrame:
        """The simplest closed form that matches each curve.

        `attrs["linearize"]` holds a `formula` for `statsmodels.formula.api.ols`, and its `refit_r2` on `data`.
        """
        return suggest(prediction.additive(self._record, "suggest()"), self._raw(data))

    @checked_keywords
    def bootstrap(
        self,
        data: pd.DataFrame,
        n_resamples: int = 200,
        *,
        level: float = 0.95,
        weights: Any = None,
        random_state: RandomState = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Pointwise bands for the curves, from refits on `data`, which should be the training rows.

        The result is like `curves()`, with `lower`, `upper` and `unstable`. `attrs["linearize"]` holds
        `r2_interval` or `lambda_intervals`. `weights` is needed only if the fit took them as an array.
        """
        resampling = Resampling(n_resamples, level, random_state, progress)
        return bootstrap(self._record, self._raw(data), weights, resampling)

    @checked_keywords
    def cross_validate(
        self,
        data: pd.DataFrame,
        cv: int = 5,
        *,
        out_of_fold: bool = False,
        weights: Any = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Held-out R-squared and error over `cv` random folds, beside plain linear regression.

        With `out_of_fold`, the result is instead `data` with each row transformed by a fit that did not see it.
        Each fit then uses just under half of the folds, which is what makes p-values on the columns hold.
        """
        record = prediction.additive(self._record, "cross_validate()")
        held_out = HeldOut.of(record, self._raw(data), weights, Folding(cv, out_of_fold, random_state, progress))
        return held_out.columns(data) if out_of_fold else held_out.scores()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_json, (self._json,)

    def __repr__(self) -> str:
        shown = {name: value for name, value in self.summary.items() if name in ("method", "target", "n_obs")}
        figures = ", ".join(f"{name}={value!r}" for name, value in shown.items())
        return f"<pdlinear.Model {figures}, {len(self._record.terms)} columns>"

    @cached_property
    def _json(self) -> str:
        return storage.to_json(self._record)

    def _as_fit(self, transformed: pd.DataFrame) -> pd.DataFrame:
        return with_summary(transformed, self.summary | {"model": self._json})

    def _apply(self, function: Callable[..., Any], data: Any) -> Any:
        return by_partition(partial(function, self._record), self._raw(data))

    def _raw(self, data: Any) -> Any:
        stored = data.attrs.get(KEY) if isinstance(data, pd.DataFrame) and len(data) else None
        if isinstance(stored, dict) and stored.get("model") == self._json:
            raise DataError(
                "data is this model's own output, so its columns are already transformed. Pass the original table. "
                "If it does hold original values, remove the mark with del data.attrs['linearize']."
            )
        return data
