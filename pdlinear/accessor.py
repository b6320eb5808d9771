"""`df.linearize`. It keeps no state, since pandas 2 caches an accessor on its frame."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdlinear.additive.options import AdditiveOptions, Interactions, Smoother, Span
from pdlinear.analysis.diagnosis import Diagnosis
from pdlinear.analysis.folds import CV
from pdlinear.analysis.new_rows import Extrapolate
from pdlinear.analysis.prediction import additive
from pdlinear.analysis.transform import transform_training_rows
from pdlinear.dependence.fit import corr, independence_test
from pdlinear.docstrings import documented_as, with_shared_parameters
from pdlinear.errors import NoModelError, OptionError
from pdlinear.fit import additive_model, power_model
from pdlinear.frames.checks import RandomState, check_choice, checked_keywords
from pdlinear.frames.labels import Labels
from pdlinear.frames.output import KEY
from pdlinear.frames.partitions import AnyFrame
from pdlinear.frames.periodic import Kinds
from pdlinear.frames.weights import ByRow, Weighting
from pdlinear.model import Model
from pdlinear.plotting.choices import Choices, Units
from pdlinear.plotting.plain import plot_plain
from pdlinear.power.options import Method, PowerOptions
from pdlinear.storage.marking import marks_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@pd.api.extensions.register_dataframe_accessor(KEY)
class Accessor:
    """Straighten curved relations: start with `report()`, then `ace()` or `yeojohnson_fit()`."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    @checked_keywords
    @with_shared_parameters
    def ace(
        self,
        target: Hashable,
        predictors: Labels = None,
        *,
        kinds: Kinds = None,
        weights: ByRow = None,
        frequencies: ByRow = None,
        groups: ByRow = None,
        interactions: Interactions = None,
        select: bool = False,
        smoother: Smoother = "lowess",
        span: Span = None,
        degree: int | None = None,
        max_iter: int = 50,
    ) -> pd.DataFrame:
        """Find the curve for each variable that makes a regression additive (Alternating Conditional Expectations).

        Parameters
        ----------
        {additive}

        Returns
        -------
        DataFrame
            A fit: the frame with each variable replaced by its curve. `attrs["linearize"]` holds the model, and
            `r2_predict`, the share of the target's variance that it should explain on new rows.

        References
        ----------
        Breiman and Friedman (1985), Estimating optimal transformations for multiple regression and correlation.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(0, 6, 200)}).assign(y=lambda df: np.sin(df.x) + np.cos(99 * df.x) / 9)
        >>> fit = df.linearize.ace("y")
        >>> round(fit.attrs["linearize"]["r2_predict"], 2)
        0.99
        """
        weighting = Weighting(weights, frequencies, groups)
        options = AdditiveOptions("ace", kinds, weighting, interactions, select, smoother, span, degree, max_iter)
        return self._additive_fit(target, predictors, options)

    @checked_keywords
    @with_shared_parameters
    def avas(
        self,
        target: Hashable,
        predictors: Labels = None,
        *,
        kinds: Kinds = None,
        weights: ByRow = None,
        frequencies: ByRow = None,
        groups: ByRow = None,
        interactions: Interactions = None,
        select: bool = False,
        smoother: Smoother = "lowess",
        span: Span = None,
        degree: int | None = None,
        max_iter: int = 50,
    ) -> pd.DataFrame:
        """Like ACE, but the target's curve rises and evens out the residuals' spread (AVAS).

        Parameters
        ----------
        {additive}

        Returns
        -------
        DataFrame
            A fit: the frame with each variable replaced by its curve. `attrs["linearize"]` holds the model, and
            `r2_predict`, the share of the target's variance that it should explain on new rows.

        References
        ----------
        Tibshirani (1988), Estimating transformations for regression via additivity and variance stabilization.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(0, 6, 200)}).assign(y=lambda df: np.sin(df.x) + np.cos(99 * df.x) / 9)
        >>> fit = df.linearize.avas("y")
        >>> round(fit.attrs["linearize"]["r2_predict"], 2)
        0.99
        """
        weighting = Weighting(weights, frequencies, groups)
        options = AdditiveOptions("avas", kinds, weighting, interactions, select, smoother, span, degree, max_iter)
        return self._additive_fit(target, predictors, options)

    @checked_keywords
    @with_shared_parameters
    def yeojohnson_fit(
        self,
        columns: Labels = None,
        *,
        exclude: Labels = None,
        method: Method = "pairwise",
        standardize: bool = True,
        weights: ByRow = None,
        frequencies: ByRow = None,
        threshold: float = 0.15,
        lambda_range: tuple[float, float] | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Give each column the monotone power transform that makes its scatterplots straight.

        Parameters
        ----------
        {power}

        Returns
        -------
        DataFrame
            A fit: the transformed frame, with the model in `attrs`.

        Examples
        --------
        >>> df = pd.DataFrame({"a": np.geomspace(1, 1000, 30)}).assign(b=lambda df: np.log(df.a))
        >>> df.linearize.yeojohnson_fit(standardize=False).tail(1).round(2)
               a     b
        29  6.91  6.91
        """
        options = PowerOptions(method, standardize, Weighting(weights, frequencies), threshold, lambda_range, progress)
        return power_model(self._frame, columns, exclude, options)._transformed(self._frame, marks_of(self._frame))

    @checked_keywords
    @with_shared_parameters
    def report(
        self, by: Literal["column", "pair"] = "column", *, weights: ByRow = None, frequencies: ByRow = None
    ) -> pd.DataFrame:
        """What a fit did or, on a plain frame, which columns are curved against which.

        Parameters
        ----------
        by : {"column", "pair"}
            With "pair", a test of the frame's present values for each pair of numeric columns.
        {weights}

        Returns
        -------
        DataFrame
            A row for each column, or for each pair. A column that cannot be used says why in its `note`.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(-1, 1, 50)}).assign(y=lambda df: df.x**2)
        >>> df.linearize.report()["verdict"].to_dict()
        {'x': 'curved', 'y': 'curved'}
        """
        check_choice("by", by, ("column", "pair"))
        weighting = Weighting(weights, frequencies)
        if by == "pair":
            return Diagnosis.of(self._frame, weighting).by_pair()
        if not self._is_fit:
            return Diagnosis.of(self._frame, weighting, lenient=True).by_column()
        if weighting.given():
            raise OptionError(
                "A fit's report describes that fit, so it takes no weights. Give them to the fit instead."
            )
        return self.model.report()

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
        """Draw a fit's curves, the most important first, or a plain frame's most curved pairs.

        Parameters
        ----------
        {plot}

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(-1, 1, 50)}).assign(y=lambda df: df.x**2)
        >>> df.linearize.plot().axes[0].get_title()
        'curved: gain 1.000'
        """
        choices = Choices(bands, columns, ax, units)
        if not self._is_fit and data is None and bands is None:
            return plot_plain(self._frame, choices)
        return self.model._plot(data, choices, self._frame)

    @checked_keywords
    @with_shared_parameters
    def corr(
        self, columns: Labels = None, *, kinds: Kinds = None, weights: ByRow = None, frequencies: ByRow = None
    ) -> pd.DataFrame:
        """The maximal correlation of every pair, numeric or categorical, less what noise would give.

        Parameters
        ----------
        columns : list of labels, optional
            By default every usable column. Each pair uses the rows that it has.
        kinds : mapping, optional
            Can declare numeric codes "categorical".
        {weights}

        Returns
        -------
        DataFrame
            From 0 for no relation to 1 for a perfect one, of any shape.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(-1, 1, 50)}).assign(y=lambda df: df.x**2)
        >>> df.linearize.corr().round(1)
             x    y
        x  1.0  1.0
        y  1.0  1.0
        """
        return corr(self._frame, columns, kinds, Weighting(weights, frequencies))

    @checked_keywords
    @with_shared_parameters
    def independence_test(
        self,
        x: Hashable,
        y: Hashable,
        *,
        n_resamples: int = 999,
        random_state: RandomState = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """A permutation test of two columns' maximal correlation.

        Parameters
        ----------
        x, y : label
        n_resamples : int
        random_state : int, Generator or RandomState, optional
        progress : bool

        Returns
        -------
        DataFrame
            One row, with `statistic` and `pvalue`.

        Examples
        --------
        >>> df = pd.DataFrame({"x": np.linspace(-1, 1, 50)}).assign(y=lambda df: df.x**2)
        >>> df.linearize.independence_test("x", "y", random_state=0)["pvalue"].item()
        0.001
        """
        return independence_test(self._frame, x, y, n_resamples, random_state, progress)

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

    @checked_keywords
    @documented_as(Model.transform)
    def transform(self, data: AnyFrame, *, fill: bool = False, extrapolate: Extrapolate = "linear") -> pd.DataFrame:
        return self.model.transform(data, fill=fill, extrapolate=extrapolate)

    @checked_keywords
    @documented_as(Model.inverse_transform)
    def inverse_transform(self, data: AnyFrame) -> pd.DataFrame:
        return self.model.inverse_transform(data)

    @checked_keywords
    @documented_as(Model.predict)
    def predict(
        self, data: AnyFrame, *, statistic: Literal["mean", "median"] = "mean", extrapolate: Extrapolate = "linear"
    ) -> pd.Series:
        return self.model.predict(data, statistic=statistic, extrapolate=extrapolate)

    @checked_keywords
    @documented_as(Model.predict_proba)
    def predict_proba(self, data: AnyFrame, *, extrapolate: Extrapolate = "linear") -> pd.DataFrame:
        return self.model.predict_proba(data, extrapolate=extrapolate)

    @checked_keywords
    @documented_as(Model.predict_interval)
    def predict_interval(
        self, data: AnyFrame, level: float = 0.9, *, extrapolate: Extrapolate = "linear"
    ) -> pd.DataFrame:
        return self.model.predict_interval(data, level, extrapolate=extrapolate)

    @checked_keywords
    @documented_as(Model.effects)
    def effects(
        self, data: pd.DataFrame, *, at: Mapping[Any, tuple[object, object]] | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        return self.model.effects(data, at=at, level=level)

    @checked_keywords
    @documented_as(Model.interactions)
    def interactions(
        self, data: AnyFrame, *, weights: ByRow = None, frequencies: ByRow = None, groups: ByRow = None
    ) -> pd.DataFrame:
        return self.model.interactions(data, weights=weights, frequencies=frequencies, groups=groups)

    @checked_keywords
    @documented_as(Model.curves)
    def curves(self) -> pd.DataFrame:
        return self.model.curves()

    @checked_keywords
    @documented_as(Model.suggest)
    def suggest(self, data: pd.DataFrame) -> pd.DataFrame:
        return self.model.suggest(data)

    @checked_keywords
    @documented_as(Model.bootstrap)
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
        return self.model.bootstrap(
            data,
            n_resamples,
            level=level,
            weights=weights,
            frequencies=frequencies,
            groups=groups,
            random_state=random_state,
            progress=progress,
        )

    @checked_keywords
    @documented_as(Model.cross_validate)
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
        return self.model.cross_validate(
            data,
            cv,
            out_of_fold=out_of_fold,
            weights=weights,
            frequencies=frequencies,
            groups=groups,
            random_state=random_state,
            progress=progress,
        )

    def _additive_fit(self, target: Hashable, predictors: Labels, options: AdditiveOptions) -> pd.DataFrame:
        model, problem = additive_model(self._frame, target, predictors, options)
        transformed = transform_training_rows(additive(model._record, options.method), self._frame, problem)
        return model._as_fit(transformed, marks_of(self._frame))

    @property
    def _is_fit(self) -> bool:
        stored = self._frame.attrs.get(KEY)
        return isinstance(stored, dict) and "model" in stored
