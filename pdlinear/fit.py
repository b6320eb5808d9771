"""The functions that fit a `Model` to a pandas or Dask frame."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

from pdlinear.fitting.additive import additive_request, fit_additive
from pdlinear.fitting.options import AdditiveOptions, PowerOptions
from pdlinear.fitting.power import fit_power, numeric_table, power_request
from pdlinear.frames.checks import checked_keywords
from pdlinear.frames.column import Kind
from pdlinear.model import Model

Labels = Hashable | Iterable[Hashable] | None


@checked_keywords
def fit_ace(
    data: Any,
    target: Hashable,
    predictors: Labels = None,
    *,
    kinds: Mapping[Any, Kind] | None = None,
    weights: Any = None,
    smoother: Literal["lowess", "poly"] = AdditiveOptions.smoother,
    span: float | Mapping[Any, float] | None = None,
    degree: int | None = None,
    max_iter: int = AdditiveOptions.max_iter,
) -> Model:
    """Find the curve for each variable that makes a regression additive (Alternating Conditional Expectations).

    Parameters
    ----------
    target : label
    predictors : label or list of labels, optional
        By default every other column. Constant, empty and identifier-like ones then pass through.
    kinds : mapping, optional
        By label, for the target too: "smooth", "monotone", "linear", "categorical" or `Periodic(period)`.
        By default numbers and times are smooth, and the rest categorical.
    weights : label or array, optional
        Whole numbers count as repeated rows, and zero as an absent row. Other weights are relative.
    smoother : {"lowess", "poly"}
    span : float in (0, 1] or mapping by label, optional
        The share of the rows in each lowess window. By default chosen from the data, column by column.
    degree : int, optional
        The degree of the polynomials. By default chosen from the data, column by column.
    max_iter : int
        The most rounds to make before stopping with a `ConvergenceWarning`.

    Returns
    -------
    A `Model` or, through the accessor, the transformed frame with the model in its `attrs`.
    """
    options = AdditiveOptions("ace", kinds, weights, smoother, span, degree, max_iter)
    return Model(fit_additive(data, additive_request(data, target, predictors, options), options).record)


@checked_keywords
def fit_avas(
    data: Any,
    target: Hashable,
    predictors: Labels = None,
    *,
    kinds: Mapping[Any, Kind] | None = None,
    weights: Any = None,
    smoother: Literal["lowess", "poly"] = AdditiveOptions.smoother,
    span: float | Mapping[Any, float] | None = None,
    degree: int | None = None,
    max_iter: int = AdditiveOptions.max_iter,
) -> Model:
    """Like ACE, but the target's curve is increasing and evens out the residual variance (Tibshirani's AVAS).

    The target must be numeric. Parameters and result are those of `fit_ace`.
    """
    options = AdditiveOptions("avas", kinds, weights, smoother, span, degree, max_iter)
    return Model(fit_additive(data, additive_request(data, target, predictors, options), options).record)


@checked_keywords
def fit_yeojohnson(
    data: Any,
    columns: Labels = None,
    *,
    method: Literal["pairwise", "structural", "tetrad"] = PowerOptions.method,
    threshold: float = PowerOptions.threshold,
    lambda_range: tuple[float, float] | None = None,
    progress: bool = PowerOptions.progress,
) -> Model:
    """Give each column the monotone power transform that makes its scatterplots straight, and standardise it.

    Parameters
    ----------
    columns : list of labels, optional
        By default every column of numbers or times. The others pass through.
    method : {"pairwise", "structural", "tetrad"}
        "pairwise" straightens the pairs and never harms the table. "structural" recovers a latent linear
        system with its skew. "tetrad" reproduces Tetrad's Linearizer.
    threshold : float in [0, 1]
        The |Spearman| at which two columns are neighbours.
    lambda_range : (low, high), optional
        By default (-2, 3), or (-18, 20) for "structural".
    progress : bool
        Whether a long structural fit shows a progress bar.

    Returns
    -------
    A `Model` or, through the accessor, the transformed frame with the model in its `attrs`.
    """
    options = PowerOptions(method, threshold, lambda_range, progress)
    return Model(fit_power(numeric_table(data, power_request(data, columns)), options))
