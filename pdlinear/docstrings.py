"""Descriptions of the parameters that several public functions share, each written once."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_WEIGHTS = """weights : label or array, optional
    How much each row counts beside the others, as survey weights do. Their scale never matters.
frequencies : label or array, optional
    How many identical rows each row stands for."""

_SHARED = {
    "weights": _WEIGHTS,
    "additive": f"""target : label
    The column to explain. It may hold numbers, times, two values or levels.
predictors : label or list of labels, optional
    By default every other column. Constant, empty and identifier-like ones then pass through.
kinds : mapping, optional
    By label, for the target too: "smooth", "monotone", "increasing", "decreasing", "linear", "categorical" or
    `Periodic(period)`. By default numbers and times are smooth, and the rest categorical.
{_WEIGHTS}
groups : label or array, optional
    Marks rows that are not independent, such as those of one country in a panel. Smoothing, scores and
    resampling then treat whole groups as the units.
interactions : list of pairs of labels, or "auto", optional
    Pairs of predictors that get a joint term. By default there are none.
select : bool
    Whether to drop the predictors that add nothing beyond noise.
smoother : {{"lowess", "poly"}}
span : float in (0, 1] or mapping by label, optional
    The share of the rows in each lowess window. By default the smoothness is chosen from the data.
degree : int, optional
    The degree of the polynomials. By default it is chosen from the data.
max_iter : int
    The most rounds to make before stopping with a `ConvergenceWarning`.""",
    "power": f"""columns : list of labels, optional
    By default every column of numbers or durations. The others, dates included, pass through.
exclude : label or list of labels, optional
    Columns to pass through as they are.
method : {{"pairwise", "structural", "tetrad"}}
    "pairwise" straightens the pairs with transforms that have a name, and never harms the table. "structural"
    recovers a latent linear system with its skew. "tetrad" reproduces Tetrad's Linearizer.
standardize : bool
    If False, a column holds the plain values of its transform, such as `log(x)`, and one that is not bent is
    left as it was.
{_WEIGHTS}
threshold : float in [0, 1]
    The |Spearman| at which two columns are neighbours.
lambda_range : (low, high), optional
    By default (-2, 3), or (-18, 20) for "structural".
progress : bool
    Whether a long structural fit shows a progress bar.""",
    "frame": """data : DataFrame
    From pandas or from Dask.""",
    "new_rows": """data : DataFrame
    In the original units, matched by label. From pandas, or from Dask for a lazy result.
extrapolate : {"linear", "clip", "nan"}
    Past the training range: follow the end trend, hold the end value, or give NaN.""",
    "again": """weights, frequencies, groups : label or array, optional
    Needed only if the fit took them as arrays, which a model does not store.""",
    "plot": """data : DataFrame, optional
    Adds partial residuals or, for Yeo-Johnson, the most changed pairs before and after.
bands : DataFrame, optional
    The result of `bootstrap`.
columns : label or list of labels, optional
    Draw just these panels. By default the most important are drawn.
ax : matplotlib Axes, optional
    Draw the one panel on these axes.
units : {"transformed", "target"}
    With "target", each curve is the mean prediction, in the target's own units.""",
}


def with_shared_parameters(function: Function) -> Function:
    """Put the shared description in place of each line like `{weights}` in a docstring."""
    function.__doc__ = inspect.cleandoc(function.__doc__ or "")
    for name, text in _SHARED.items():
        function.__doc__ = function.__doc__.replace(f"\n{{{name}}}\n", f"\n{text}\n")
    return function


def documented_as(source: Callable[..., Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        function.__doc__ = source.__doc__
        return function

    return decorate
