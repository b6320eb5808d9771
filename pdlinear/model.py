"""`Model`: a fit without its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdlinear.additive.record import AdditiveRecord
from pdlinear.analysis import prediction
from pdlinear.analysis.bootstrap import Resampling, bootstrap
from pdlinear.analysis.cross_validation import CrossValidation
from pdlinear.analysis.curves import curves
from pdlinear.analysis.diagnosis import Diagnosis
from pdlinear.analysis.effects import effects
from pdlinear.analysis.folds import CV, Folding
from pdlinear.analysis.formulas.suggest import suggest
from pdlinear.analysis.interactions import interactions
from pdlinear.analysis.new_rows import QUIET, Extrapolate, Reader
from pdlinear.analysis.report import report
from pdlinear.analysis.summary import one_line, summary
from pdlinear.analysis.transform import inverse_transform, transform
from pdlinear.docstrings import with_shared_parameters
from pdlinear.errors import OptionError
from pdlinear.frames.checks import RandomState, check_choice, check_flag, checked_keywords
from pdlinear.frames.labels import Labels, positions
from pdlinear.frames.output import KEY, with_summary
from pdlinear.frames.partitions import AnyFrame, by_partition, header_of
from pdlinear.frames.weights import ByRow, Weighting
from pdlinear.plotting.choices import Choices, Units
from pdlinear.plotting.fit import plot_fit
from pdlinear.storage import marking
from pdlinear.storage.schema import AnyRecord, AnyTerm
from pdlinear.storage.text import from_json, to_json

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable, picklable fit. Get one from `fit.linearize.model`, a `fit_*` function or `from_json`.

    Wherever a method takes `data`, columns are matched by label and hold values in their original units.
    """

    _record: AnyRecord

    @classmethod
    def from_json(cls, text: str | bytes) -> "Model":
        """Read what `to_json` wrote, in this release or an earlier one. No code in the text is run.

        Parameters
        ----------
        text : str or bytes

        Returns
        -------
        Model

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> model = pdlinear.fit_ace(df, "y")
        >>> pdlinear.Model.from_json(model.to_json()) == model
        True
        """
        return cls(from_json(text))

    def to_json(self) -> str:
        """The whole model as one JSON string, which later releases will read.

        Parameters
        ----------
        None

        Returns
        -------
        str

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> pdlinear.fit_ace(df, "y").to_json()[:12]
        '{"format":3,'
        """
        return self._json

    @property
    def summary(self) -> dict[str, Any]:
        """The plain values of `attrs["linearize"]`, such as `r2_predict` or `lambdas`."""
        return summary(self._record)

    @checked_keywords
    @with_shared_parameters
    def report(self, by: Literal["column", "pair"] = "column", *, data: "AnyFrame | None" = None) -> pd.DataFrame:
        """What the fit did to each column, or which pairs it leaves curved.

        Parameters
        ----------
        by : {"column", "pair"}
        data : DataFrame, optional
            The rows to test, for `by="pair"`. From pandas or from Dask.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> pdlinear.fit_ace(df, "y").report()["shape"].to_dict()
        {'x': 'linear', 'y': 'linear'}
        """
        check_choice("by", by, ("column", "pair"))
        if by == "column":
            return report(self._record)
        if data is None:
            raise OptionError("by='pair' tests rows, and a Model holds none. Pass data=.")
        where = positions(header_of(data))
        remembered = {name: label for name, label in self._record.row_labels if name != "groups" and label in where}
        return Diagnosis.of(self.transform(data), Weighting(**remembered)).by_pair()

    @checked_keywords
    @with_shared_parameters
    def transform(self, data: AnyFrame, *, fill: bool = False, extrapolate: Extrapolate = "linear") -> pd.DataFrame:
        """Apply the curves. Other columns pass through, and the target may be absent.

        Parameters
        ----------
        {new_rows}
        fill : bool
            Whether a gap in a predictor gets its fitted value. By default it stays a gap.

        Returns
        -------
        DataFrame
            A fit: the transformed rows, with the model in `attrs`.

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> pdlinear.fit_ace(df, "y").transform(df.head(2)).round(2)
              x     y
        0 -1.65 -1.65
        1 -1.47 -1.47
        """
        check_flag("fill", fill)
        self._require_original_units(data, self._record.terms)
        return by_partition(
            partial(self._transformed, reader=Reader(extrapolate), fill=fill, marks=marking.marks_of(data)), data
        )

    @checked_keywords
    @with_shared_parameters
    def inverse_transform(self, data: AnyFrame) -> pd.DataFrame:
        """Take transformed columns back to their original units. A curve that turns is refused by name.

        Parameters
        ----------
        data : DataFrame
            With some or all of the model's columns, transformed. From pandas, or from Dask for a lazy result.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> pdlinear.fit_ace(df, "y").inverse_transform(pd.DataFrame({"y": [0.0]})).round(2)
              y
        0  21.0
        """
        marking.require_own_output(self._record, data)
        return by_partition(partial(self._restored, marks=marking.marks_of(data)), data)

    @checked_keywords
    @with_shared_parameters
    def predict(
        self, data: AnyFrame, *, statistic: Literal["mean", "median"] = "mean", extrapolate: Extrapolate = "linear"
    ) -> pd.Series:
        """The target's mean or median in its own units, or its likeliest level. Rows with gaps get one too.

        Parameters
        ----------
        {new_rows}
        statistic : {"mean", "median"}

        Returns
        -------
        Series

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> pdlinear.fit_ace(df, "y").predict(pd.DataFrame({"x": [2.5, 30]})).round(2).tolist()
        [5.0, 60.0]
        """
        record = self._for_prediction("predict()", data)
        return by_partition(partial(prediction.predict, record, statistic=statistic, reader=Reader(extrapolate)), data)

    @checked_keywords
    @with_shared_parameters
    def predict_proba(self, data: AnyFrame, *, extrapolate: Extrapolate = "linear") -> pd.DataFrame:
        """The chance of each level of a categorical or two-valued target.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        DataFrame
            A column for each level, labelled by it.

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(40), "y": ["no"] * 20 + ["yes"] * 20})
        >>> pdlinear.fit_ace(df, "y").predict_proba(df.head(1)).round(1)
        y   no  yes
        0  1.0  0.0
        """
        record = self._for_prediction("predict_proba()", data)
        return by_partition(partial(prediction.predict_proba, record, reader=Reader(extrapolate)), data)

    @checked_keywords
    @with_shared_parameters
    def predict_interval(
        self, data: AnyFrame, level: float = 0.9, *, extrapolate: Extrapolate = "linear"
    ) -> pd.DataFrame:
        """Limits for new targets, in the target's units. They widen past the training range.

        Parameters
        ----------
        {new_rows}
        level : float in (0, 1)
            The share of new targets that the limits should hold.

        Returns
        -------
        DataFrame
            `lower` and `upper`.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(0, 6, 200)}).assign(y=lambda df: np.sin(df.x) + np.cos(99 * df.x) / 9)
        >>> pdlinear.fit_ace(df, "y").predict_interval(pd.DataFrame({"x": [3.0]})).round(1)
           lower  upper
        0    0.0    0.3
        """
        record = self._for_prediction("predict_interval()", data)
        return by_partition(partial(prediction.predict_interval, record, level=level, reader=Reader(extrapolate)), data)

    @checked_keywords
    @with_shared_parameters
    def effects(
        self, data: pd.DataFrame, *, at: Mapping[Any, tuple[object, object]] | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """How much the mean prediction changes with each predictor, in the target's units.

        Parameters
        ----------
        data : DataFrame
            The rows to average over.
        at : mapping, optional
            By label, the values to go from and to. By default a number goes from its lower to its upper quartile, and
            each level is compared with the commonest.
        level : float in (0, 1)
            The confidence of the limits.

        Returns
        -------
        DataFrame
            `from`, `to`, `effect`, `lower` and `upper`. For a two-valued target the effect is a change in the chance of
            the second value, and `odds_ratio` comes with limits of its own.

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> pdlinear.fit_ace(df, "y").effects(df, at={"x": (1, 3)}).round(2).loc["x"].to_dict()
        {'from': 1.0, 'to': 3.0, 'effect': 4.0, 'lower': 4.0, 'upper': 4.0}
        """
        return effects(self._for_prediction("effects()", data), data, at, level)

    @checked_keywords
    @with_shared_parameters
    def interactions(
        self, data: AnyFrame, *, weights: ByRow = None, frequencies: ByRow = None, groups: ByRow = None
    ) -> pd.DataFrame:
        """Test each pair of predictors for a joint effect that the model lacks.

        Parameters
        ----------
        data : DataFrame
            The rows to test on, usually the training rows. The model is fitted to them again.
        {again}

        Returns
        -------
        DataFrame
            A row for each pair, the strongest first. `gain` is the held-out R² that its term would add. `pvalue` is for
            that pair alone, so allow for the number of pairs.

        Examples
        --------
        >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcy"))
        >>> df["y"] += 2 * df.a * df.c
        >>> pdlinear.fit_ace(df, "y").interactions(df).index[0]
        ('a', 'c')
        """
        return interactions(self._for_refit("interactions()", data), data, Weighting(weights, frequencies, groups))

    @checked_keywords
    @with_shared_parameters
    def curves(self) -> pd.DataFrame:
        """The curves as a table. A knot is one of the values at which a curve is stored; between knots it is straight.

        Parameters
        ----------
        None

        Returns
        -------
        DataFrame
            A row for each knot: `column`, `x`, `value`, `slope` (per day for times), and its `share` of the rows.

        Examples
        --------
        >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
        >>> pdlinear.fit_ace(df, "y").curves().head(2).round(2)
          column    x  value  slope  share
        0      x  1.0  -1.65   0.17   0.05
        1      x  2.0  -1.47   0.17   0.05
        """
        return curves(self._record)

    @checked_keywords
    @with_shared_parameters
    def suggest(self, data: pd.DataFrame) -> pd.DataFrame:
        """The simplest closed forms that together fit as well as any, and the regression on them.

        Parameters
        ----------
        data : DataFrame
            The rows to refit on.

        Returns
        -------
        DataFrame
            A row for each variable. `attrs["linearize"]` holds the readable `equation`, a `formula` for
            `statsmodels.formula.api.ols`, which needs `np` and `pd` imported, and its `refit_r2`.

        Examples
        --------
        >>> df = pd.DataFrame({"a": np.geomspace(1, 30, 20)}).assign(T=lambda df: df.a**1.5)
        >>> pdlinear.fit_ace(df, "T").suggest(df).attrs["linearize"]["equation"]
        'log(T) = 0 + 1.5 log(a)'
        """
        return suggest(self._for_refit("suggest()", data), data)

    @checked_keywords
    @with_shared_parameters
    def bootstrap(
        self,
        data: pd.DataFrame,
        n_resamples: int = 200,
        *,
        level: float = 0.95,
        weights: ByRow = None,
        frequencies: ByRow = None,
        groups: ByRow = None,
        random_state: RandomState = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Pointwise bands around the model's curves, from refits.

        Parameters
        ----------
        data : DataFrame
            The training rows, or a random sample of them.
        n_resamples : int
        level : float in (0, 1)
        {again}
        random_state : int, Generator or RandomState, optional
        progress : bool

        Returns
        -------
        DataFrame
            Like `curves()`, with `lower`, `upper` and `unstable`. `attrs["linearize"]` holds `r2_interval` or
            `lambda_intervals`.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(0, 6, 200)}).assign(y=lambda df: np.sin(df.x) + np.cos(99 * df.x) / 9)
        >>> pdlinear.fit_ace(df, "y").bootstrap(df, 20, random_state=0).columns.tolist()
        ['column', 'x', 'value', 'lower', 'upper', 'unstable']
        """
        self._require_original_units(data, self._record.terms)
        resampling = Resampling(n_resamples, level, random_state, progress)
        return bootstrap(self._record, data, Weighting(weights, frequencies, groups), resampling)

    @checked_keywords
    @with_shared_parameters
    def cross_validate(
        self,
        data: pd.DataFrame,
        cv: CV = 5,
        *,
        out_of_fold: bool = False,
        weights: ByRow = None,
        frequencies: ByRow = None,
        groups: ByRow = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Held-out scores from refits, beside plain linear and logistic regression.

        Parameters
        ----------
        data : DataFrame
        cv : int, splitter or list of (train, test) positions
            A number makes that many random folds, of whole groups if the fit has them.
        out_of_fold : bool
            Return instead `data` with each row transformed by a fit that did not see it. Each random fold's fit then
            uses just under half of the others, which is what makes p-values on the columns hold.
        {again}
        random_state : int, Generator or RandomState, optional
        progress : bool

        Returns
        -------
        DataFrame
            A row for each model: `r2`, `rmse` and `mae` for numbers; `accuracy`, `log_loss` and `auc` for levels.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(0, 6, 200)}).assign(y=lambda df: np.sin(df.x) + np.cos(99 * df.x) / 9)
        >>> pdlinear.fit_ace(df, "y").cross_validate(df)["r2"].round(1).to_dict()
        {'ace': 1.0, 'linear': 0.6}
        """
        record, folding = self._for_refit("cross_validate()", data), Folding(cv, out_of_fold, random_state)
        found = CrossValidation.of(record, data, Weighting(weights, frequencies, groups), folding, progress)
        if not out_of_fold:
            return found.scores()
        columns = found.columns(data)
        columns.attrs[KEY] |= marking.written(marking.marks_of(data) | marking.marks_by(record, "cross_validate"))
        return columns

    @checked_keywords
    @with_shared_parameters
    def plot(
        self,
        data: pd.DataFrame | None = None,
        *,
        bands: pd.DataFrame | None = None,
        columns: Labels = None,
        ax: "Axes | None" = None,
        units: Units = "transformed",
    ) -> "Figure":
        """Draw the curves, the most important first.

        Parameters
        ----------
        {plot}

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(0, 6, 200)}).assign(y=lambda df: np.sin(df.x) + np.cos(99 * df.x) / 9)
        >>> figure = pdlinear.fit_ace(df, "y").plot(df, columns="x", units="target")
        >>> figure.axes[0].get_ylabel()
        'mean y'
        """
        return self._plot(data, Choices(bands, columns, ax, units))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_json, (self._json,)

    def __repr__(self) -> str:
        return f"<pdlinear.Model {one_line(self._record)}>"

    def _repr_html_(self) -> str:
        table = self.report().to_html(na_rep="", float_format="{:.3g}".format, escape=True)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(repr(self)[1:-1])}</p>{table}</div>'

    @cached_property
    def _json(self) -> str:
        return to_json(self._record)

    def _as_fit(self, transformed: pd.DataFrame, marks: marking.Marks) -> pd.DataFrame:
        """`marks` are those of the frame that was transformed."""
        own = {term.column.label for term in marking.transformed_terms(self._record)}
        inherited = marking.written({label: mark for label, mark in marks.items() if label not in own})
        return with_summary(transformed, self.summary | {"model": self._json} | inherited)

    def _transformed(
        self, data: pd.DataFrame, marks: marking.Marks, reader: Reader = QUIET, fill: bool = False
    ) -> pd.DataFrame:
        return self._as_fit(transform(self._record, data, reader, fill), marks)

    def _restored(self, data: pd.DataFrame, marks: marking.Marks) -> pd.DataFrame:
        result, own = inverse_transform(self._record, data), marking.marks_by(self._record)
        marks = {label: mark for label, mark in marks.items() if label not in own} | dict(self._record.sources or ())
        return with_summary(result, marking.written(marks)) if marks else result

    def _plot(self, data: pd.DataFrame | None, choices: Choices, fit: pd.DataFrame | None = None) -> "Figure":
        if data is not None:
            self._require_original_units(data, self._record.terms)
        return plot_fit(self._record, data, choices, fit)

    def _for_prediction(self, action: str, data: AnyFrame) -> AdditiveRecord:
        record = prediction.additive(self._record, action)
        self._require_original_units(data, record.predictors)
        return record

    def _for_refit(self, action: str, data: AnyFrame) -> AdditiveRecord:
        record = prediction.additive(self._record, action)
        self._require_original_units(data, record.terms)
        return record

    def _require_original_units(self, data: AnyFrame, terms: Sequence[AnyTerm]) -> None:
        marking.require_original_units(self._record, data, [term.column.label for term in terms])
