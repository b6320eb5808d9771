"""The functions that fit a `Model` to a pandas or Dask frame."""

from collections.abc import Hashable

from pdlinear.additive.fit import Problem, additive_request
from pdlinear.additive.options import AdditiveOptions, Interactions, Smoother, Span
from pdlinear.docstrings import with_shared_parameters
from pdlinear.frames.checks import checked_keywords
from pdlinear.frames.labels import Labels
from pdlinear.frames.partitions import AnyFrame
from pdlinear.frames.periodic import Kinds
from pdlinear.frames.weights import ByRow, Weighting
from pdlinear.model import Model
from pdlinear.power.fit import fit_power, numeric_dataset, power_request
from pdlinear.power.options import Method, PowerOptions
from pdlinear.storage.marking import with_sources


@checked_keywords
@with_shared_parameters
def fit_ace(
    data: AnyFrame,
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
) -> Model:
    """Find the curve for each variable that makes a regression additive (Alternating Conditional Expectations).

    Parameters
    ----------
    {frame}
    {additive}

    Returns
    -------
    Model

    References
    ----------
    Breiman and Friedman (1985), Estimating optimal transformations for multiple regression and correlation.

    Examples
    --------
    >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
    >>> pdlinear.fit_ace(df, "y")
    <pdlinear.Model ace for 'y': r2_predict 1.000, 1 predictor, 20 rows>
    """
    weighting = Weighting(weights, frequencies, groups)
    options = AdditiveOptions("ace", kinds, weighting, interactions, select, smoother, span, degree, max_iter)
    return additive_model(data, target, predictors, options)[0]


@checked_keywords
@with_shared_parameters
def fit_avas(
    data: AnyFrame,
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
) -> Model:
    """Like ACE, but the target's curve rises and evens out the residuals' spread (AVAS). The target must be numeric.

    Parameters
    ----------
    {frame}
    {additive}

    Returns
    -------
    Model

    References
    ----------
    Tibshirani (1988), Estimating transformations for regression via additivity and variance stabilization.

    Examples
    --------
    >>> df = pd.DataFrame({"x": range(1, 21), "y": range(2, 42, 2)})
    >>> pdlinear.fit_avas(df, "y")
    <pdlinear.Model avas for 'y': r2_predict 1.000, 1 predictor, 20 rows>
    """
    weighting = Weighting(weights, frequencies, groups)
    options = AdditiveOptions("avas", kinds, weighting, interactions, select, smoother, span, degree, max_iter)
    return additive_model(data, target, predictors, options)[0]


@checked_keywords
@with_shared_parameters
def fit_yeojohnson(
    data: AnyFrame,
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
) -> Model:
    """Give each column the monotone power transform that makes its scatterplots straight.

    Parameters
    ----------
    {frame}
    {power}

    Returns
    -------
    Model

    Examples
    --------
    >>> df = pd.DataFrame({"a": np.geomspace(1, 1000, 30)}).assign(b=lambda df: np.log(df.a))
    >>> pdlinear.fit_yeojohnson(df).report()["transform"].tolist()
    ['log(x)', 'x']
    """
    options = PowerOptions(method, standardize, Weighting(weights, frequencies), threshold, lambda_range, progress)
    return power_model(data, columns, exclude, options)


def additive_model(
    data: AnyFrame, target: Hashable, predictors: Labels, options: AdditiveOptions
) -> tuple[Model, Problem]:
    problem = Problem.of(data, additive_request(data, target, predictors, options), options)
    return Model(with_sources(problem.fit(), data)), problem


def power_model(data: AnyFrame, columns: Labels, exclude: Labels, options: PowerOptions) -> Model:
    dataset = numeric_dataset(data, power_request(data, columns, exclude, options.weighting), options.weighting)
    return Model(with_sources(fit_power(dataset, options), data))
