"""From curves to a regression formula."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.analysis import forms, formula
from pdlinear.analysis.forms import Form
from pdlinear.analysis.new_rows import Reader
from pdlinear.analysis.shape import is_flat
from pdlinear.errors import ModelError
from pdlinear.frames.output import label_index, with_summary
from pdlinear.numerics.arrays import Floats
from pdlinear.records.record import AdditiveRecord, AdditiveTerm

_LEAST_AGREEMENT = 0.95
_ERROR_NOT_WORTH_A_TERM = 0.004
_MISFIT_THAT_NO_ONE_SEES = 0.001


def suggest(record: AdditiveRecord, data: pd.DataFrame) -> pd.DataFrame:
    from statsmodels.formula.api import ols

    target = record.target.column
    if target.has_levels or target.period is not None:
        raise ModelError(
            f"A regression formula needs a target on a number line, but {target.label!r} is {target.kind}."
        )
    columns = Reader(quiet=True).read(data, record.terms)
    rows = [_suggestion(record, term, values, data) for term, values in zip(record.terms, columns)]
    text = f"{rows[-1]['term']} ~ {' + '.join(row['term'] for row in rows[:-1] if row['term']) or '1'}"
    with warnings.catch_warnings():
        # Collinear terms leave the coefficients open, as the user's own fit will say, but not R-squared.
        warnings.simplefilter("ignore")
        refit_r2 = float(ols(text, data).fit().rsquared)
    table = pd.DataFrame(rows, index=label_index([term.column.label for term in record.terms]))
    summary = {"method": "suggest", "formula": text, "r2": record.r2, "r2_adj": record.r2_adj}
    return with_summary(table, summary | {"refit_r2": refit_r2 if np.isfinite(refit_r2) else None})


def _suggestion(record: AdditiveRecord, term: AdditiveTerm, values: Floats, data: pd.DataFrame) -> dict[str, Any]:
    column, is_target = term.column, term is record.target
    row = {"form": "flat", "expression": "", "agreement": np.nan, "runner_up": "", "runner_up_agreement": np.nan}
    if is_flat(record, term):
        return row | {"term": ""}
    if column.has_levels:
        return row | {"form": "levels", "agreement": 1.0, "term": formula.category_term(column, data)}
    unit = 1 if column.holds == "numbers" else formula.SECONDS_PER_DAY
    knots, mass = term.curve.grid.knots / unit, term.curve.mass
    ends = np.array([np.nanmin(values, initial=term.smallest), np.nanmax(values, initial=term.largest)]) / unit
    quantiles = np.interp(np.linspace(0, 1, 41), np.cumsum(mass) - mass / 2, knots)
    quantiles[[0, -1]] = knots[[0, -1]]
    menu = list(forms.cycles(column.period / unit) if column.period else forms.forms_for(quantiles, ends, is_target))
    # The share of the curve that no form need explain: what is noise, and what would barely change the fit.
    noise = (term.freedom / record.n_obs + _ERROR_NOT_WORTH_A_TERM) * (1 - record.r2_adj)
    noise /= 1 if is_target else term.importance**2
    agreements = [form.agreement(knots, term.curve.values, mass, ends) for form in menu]
    ranking = forms.ranked(menu, agreements, 2 * noise + _MISFIT_THAT_NO_ONE_SEES)
    (best, agreement), (second, second_agreement) = ranking[0], ranking[1] if len(ranking) > 1 else (None, np.nan)
    name, used = best.name, best
    if agreement < _LEAST_AGREEMENT - noise:
        name, second, second_agreement = "no simple form", best, agreement
        if not is_target:
            used = menu[-1] if column.period else forms.broken_line(knots, mass)
        agreement = used.agreement(knots, term.curve.values, mass, ends)
    return {
        "form": name,
        "expression": _expression(used) if name == best.name else "",
        "agreement": agreement,
        "runner_up": f"{second.name}: {_expression(second)}" if second else "",
        "runner_up_agreement": second_agreement,
        "term": " + ".join(
            formula.numeric_term(column, data, forms.in_handy_units(chain, knots)) for chain in used.chains
        ),
    }


def _expression(form: Form) -> str:
    return " + ".join(map(formula.readable, form.chains))
