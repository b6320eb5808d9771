"""From a model's curves to a regression formula and its equation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.additive.record import AdditiveRecord, AdditiveTerm
from pdlinear.analysis.curves import unit_of
from pdlinear.analysis.formulas import forms
from pdlinear.analysis.formulas.choice import Option, Regressions
from pdlinear.analysis.formulas.equation import Piece, Refit
from pdlinear.analysis.formulas.forms import Form
from pdlinear.analysis.formulas.writing import Writer, readable
from pdlinear.analysis.new_rows import QUIET
from pdlinear.analysis.prediction import levels_of, require_number_line
from pdlinear.analysis.shape import is_flat, noise_of, numeric_shape
from pdlinear.analysis.summary import summary
from pdlinear.errors import DataError, ModelError
from pdlinear.frames.checks import FEWEST_ROWS
from pdlinear.frames.labels import positions
from pdlinear.frames.output import label_index, with_summary
from pdlinear.frames.weights import Part, Weighting
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import midranks

_LEAST_AGREEMENT = 0.95
_MISFIT_THAT_NO_ONE_SEES = 0.001
# One hump may be part of a wave, but only a curve with less than this share of noise can show that.
_CLEAR_HUMP = 0.02
_ROWS_TO_CHOOSE_ON = 5_000
_SPLINE = Form("no simple form", 5.0, ())
_BLANK = {"form": "flat", "expression": "", "agreement": np.nan, "runner_up": "", "runner_up_agreement": np.nan}
_NO_EXPONENT = dict.fromkeys(["exponent", "exponent_lower", "exponent_upper"], np.nan)


@dataclass(frozen=True)
class Curve:
    """A numeric term on the rows in use. Time counts in days, and `fill` stands in for any gaps."""

    record: AdditiveRecord
    term: AdditiveTerm
    cells: Floats

    @cached_property
    def knots(self) -> Floats:
        return self.term.curve.grid.knots / unit_of(self.term.column)

    @cached_property
    def fill(self) -> float | None:
        median = self.knots[np.searchsorted(midranks(self.term.curve.mass), 0.5).clip(max=len(self.knots) - 1)]
        return float(median) if np.isnan(self.cells).any() else None

    @cached_property
    def values(self) -> Floats:
        return np.nan_to_num(self.cells / unit_of(self.term.column), nan=self.fill or 0.0)

    @cached_property
    def candidates(self) -> list[tuple[Form, float]]:
        """The forms worth a refit, each with its agreement: the R² of the curve on it."""
        term, knots, mass, is_target = self.term, self.knots, self.term.curve.mass, self.term is self.record.target
        if len(knots) == 2:
            return [(Form("line", 0, ((),)), 1.0)]
        unit = unit_of(term.column)
        ends = np.array([self.values.min(initial=term.smallest / unit), self.values.max(initial=term.largest / unit)])
        quantiles = np.interp(np.linspace(0, 1, 41), midranks(mass), knots)
        # The share of the curve that is only noise, which no form need explain.
        noise = term.df * noise_of(self.record, term) / (1 if is_target else term.importance**2)
        if term.column.period:
            every = list(forms.cycles(term.column.period / unit))
        else:
            turns = (shape := numeric_shape(term.curve)) in ("U-shaped", "inverted-U", "wavy")
            waves = shape == "wavy" or (turns and noise < _CLEAR_HUMP)
            every = list(forms.forms_for(quantiles, ends, one_term=is_target, waves=waves))
            every = [form for form in every if not is_target or turns == (form.name == "quadratic")]
        agreements = [form.agreement(knots, term.curve.values, mass, ends) for form in every]
        found = forms.shortlist(every, agreements, 2 * noise + _MISFIT_THAT_NO_ONE_SEES) or [(every[0], 0.0)]
        if not is_target and not term.column.period and len(knots) > 3 and max(agreements) < _LEAST_AGREEMENT - noise:
            found = [(_SPLINE, 1.0), *found]
        return found if term.curve.invertible or not is_target else found[:1]

    @property
    def spline_df(self) -> int:
        return int(min(np.clip(np.ceil(self.term.df), 3, 12), len(np.unique(self.values)) - 1))

    def option(self, form: Form, rows: np.ndarray) -> Option:
        points = self.values[rows]
        if form is _SPLINE:
            return Option(form.name, form.complexity, self.term.curve(points * unit_of(self.term.column))[:, None])
        values, log_slope = form.values(points), 0.0
        if self.term is self.record.target and self.term.curve.invertible:
            # Slopes between knots, unlike those at rows, stay finite at a tie where a root has none.
            rises, mass = np.abs(np.diff(form.values(self.knots)[:, 0])), self.term.curve.mass
            log_slope = float(
                np.average(np.log(rises + 1e-300) - np.log(np.diff(self.knots)), weights=mass[1:] + mass[:-1])
            )
        return Option(_expression(form), form.complexity, values, log_slope)


def suggest(record: AdditiveRecord, data: pd.DataFrame) -> pd.DataFrame:
    _check_suits(record)
    where = positions(data)
    columns = QUIET.read(data, record.terms)
    weighting = Weighting(**{name: label for name, label in record.row_labels if label in where})
    part = Part.of(data, weighting, [record.target.column.label])
    columns = [part.in_use(values) for values in columns]
    weights = np.ones(len(columns[0])) if part.weights is None else part.weights / part.weights.mean()
    if len(weights) < FEWEST_ROWS:
        raise DataError(f"suggest() refits on data, so it needs at least {FEWEST_ROWS} rows with a target.")

    shown = [j for j, term in enumerate(record.terms) if term is record.target or not is_flat(record, term)]
    curves = {j: Curve(record, record.terms[j], columns[j]) for j in shown if not record.terms[j].column.has_levels}
    fixed = {j: _dummies(record.terms[j], columns[j]) for j in shown if j not in curves}
    gaps = {
        j: Piece(np.isnan(each.cells)[:, None] * 1.0, [f"[{_name(each.term)} missing]"])
        for j, each in curves.items()
        if each.fill is not None
    }
    constant = Piece(np.ones((len(weights), 1)), [""])
    chosen = _choose(record, curves, [constant, *fixed.values(), *gaps.values()], columns, weights)

    rows: list[dict[str, Any]] = [_BLANK | _NO_EXPONENT | {"term": "", "note": ""} for _ in record.terms]
    for j in fixed:
        rows[j] |= {"form": "levels", "agreement": 1.0, "term": Writer(data, record.terms[j].column).levels()}
    for j, curve in curves.items():
        rows[j] |= _row(curve, chosen[j], Writer(data, curve.term.column, curve.fill))
    formula = f"{rows[-1]['term']} ~ {' + '.join(row['term'] for row in rows[:-1] if row['term']) or '1'}"

    target = len(record.terms) - 1
    used = data if part.used is None else data[part.used]
    pieces = {j: fixed.get(j) or _piece(curves[j], chosen[j], used) for j in shown[:-1]}
    design = [constant, *pieces.values(), *gaps.values()]
    if record.log_odds:
        left = f"logit(P({_name(record.target)} = {levels_of(record)[1]}))"
        refit = Refit.logistic(design, (columns[-1] > curves[target].knots[0]).astype(np.intp), weights)
    else:
        response = _piece(curves[target], chosen[target], used)
        left, refit = response.names[0], Refit.least_squares(design, response.values[:, 0], weights, part.groups)
    exponents = {}
    for position, j in enumerate(pieces, 1):
        if rows[j]["expression"] == rows[target]["expression"] == "log(x)":
            ends = _interval(refit.coefficients[position][0], refit.errors[position][0], record.error_df - len(design))
            rows[j] |= dict(zip(_NO_EXPONENT, ends))
            exponents[str(record.terms[j].column.label)] = ends

    table = pd.DataFrame(rows, index=label_index([term.column.label for term in record.terms]))
    figures = {name: value for name, value in summary(record).items() if name.startswith("r2")}
    found = {"formula": formula, "equation": f"{left} = {refit.right_side()}", "exponents": exponents}
    return with_summary(
        table, {"method": "suggest", **found, "refit_r2": _refit_r2(formula, used, part.weights), **figures}
    )


def _check_suits(record: AdditiveRecord) -> None:
    require_number_line(record, "A regression formula")
    if record.pairs:
        raise ModelError(
            f"A pair term such as {record.pair_name(record.pairs[0])!r} has no closed form to suggest. Fit without "
            "interactions=, and add products of the suggested terms to its formula."
        )
    if pooled := [term.column.label for term in record.predictors if term.column.pooled and not is_flat(record, term)]:
        raise ModelError(f"A formula cannot pool the rare levels of {pooled[0]!r}. Merge them first, or leave it out.")


def _choose(
    record: AdditiveRecord, curves: dict[int, Curve], fixed: list[Piece], columns: list[Floats], weights: Floats
) -> dict[int, Form]:
    scores = record.score(columns[:-1])
    rows = np.argsort(scores, kind="stable")[:: -(-len(scores) // _ROWS_TO_CHOOSE_ON)]
    options = [[curve.option(form, rows) for form, _ in curve.candidates] for curve in curves.values()]
    weights = weights[rows]
    if record.log_odds:
        assert record.softmax is not None
        chances = record.softmax(scores[rows, None])[:, 1].clip(0.01, 0.99)
        variances, events = chances * (1 - chances), columns[-1][rows] > record.target.curve.grid.knots[0]
        options[-1], weights = (
            [Option("x", 0, (scores[rows] + (events - chances) / variances)[:, None])],
            weights * variances,
        )
    regressions = Regressions(options, np.hstack([piece.values[rows] for piece in fixed]), weights, record.error_df)
    return {j: curve.candidates[k][0] for (j, curve), k in zip(curves.items(), regressions.best())}


def _row(curve: Curve, form: Form, writer: Writer) -> dict[str, Any]:
    agreement = next(fit for each, fit in curve.candidates if each is form)
    others = [(each, fit) for each, fit in curve.candidates if each.name != form.name and each is not _SPLINE]
    second, second_agreement = others[0] if others else (None, np.nan)
    terms = [writer.term(forms.in_handy_units(chain, curve.knots)) for chain in form.chains]
    terms = [writer.spline(curve.spline_df)] if form is _SPLINE else terms
    note = ""
    if second is not None and second_agreement > agreement:
        reason = "is more complex, and refits no better" if second.complexity > form.complexity else "refits worse"
        note = f"the runner-up is closer to the curve, but {reason} beside the other forms"
    return {
        "form": form.name,
        "expression": _expression(form),
        "agreement": np.nan if form is _SPLINE else agreement,
        "runner_up": f"{second.name}: {_expression(second)}" if second else "",
        "runner_up_agreement": second_agreement,
        "term": " + ".join([*terms, *([] if curve.fill is None else [writer.gap_term()])]),
        "note": note,
    }


def _piece(curve: Curve, form: Form, data: pd.DataFrame) -> Piece:
    name = _name(curve.term)
    if form is _SPLINE:
        writer = Writer(data, curve.term.column, curve.fill)
        values = _model(
            f"{Writer(data, curve.record.target.column).term(())} ~ {writer.spline(curve.spline_df)}", data
        ).exog
        return Piece(values[:, 1:], [], f"spline({name})")
    form = replace(form, chains=tuple(forms.in_handy_units(chain, curve.knots) for chain in form.chains))
    texts = [readable(chain, name) for chain in form.chains]
    names = [
        f"({text})" if chain and chain[-1][0] in ("add", "mul") else text for text, chain in zip(texts, form.chains)
    ]
    return Piece(form.values(curve.values), names, f"cycle({name})")


def _dummies(term: AdditiveTerm, codes: Floats) -> Piece:
    codes = np.nan_to_num(codes, nan=term.column.level_count + 1).astype(np.intp)
    words, others = [*(f"= {level}" for level in term.column.levels), "unseen", "missing"], np.unique(codes)[1:]
    names = [f"[{_name(term)} {words[code]}]" for code in others]
    return Piece((codes[:, None] == others) * 1.0, names, f"effect({_name(term)})")


def _name(term: AdditiveTerm) -> str:
    return str(term.column.label) if unit_of(term.column) == 1 else f"days({term.column.label})"


def _expression(form: Form) -> str:
    return " + ".join(map(readable, form.chains))


def _interval(estimate: float, error: float, df: float) -> list[float]:
    from scipy.special import stdtrit

    margin = stdtrit(max(df, 1), 0.975) * error
    return [float(estimate), float(estimate - margin), float(estimate + margin)]


def _model(formula: str, data: pd.DataFrame) -> Any:
    """The formula finds `np` and `pd` among this module's names."""
    from statsmodels.formula.api import ols

    return ols(formula, data)


def _refit_r2(formula: str, data: pd.DataFrame, weights: Floats | None) -> float | None:
    from scipy.linalg import qr
    from statsmodels.regression.linear_model import OLS, WLS

    model = _model(formula, data)
    # Collinear terms leave the coefficients open, as the user's own fit will warn, but not R².
    triangle, order = qr(model.exog, mode="r", pivoting=True)
    kept = np.sort(order[: np.count_nonzero(np.abs(triangle.diagonal()) > 1e-12 * abs(triangle[0, 0]))])
    design = model.exog if len(kept) == len(order) else model.exog[:, kept]
    r2 = (OLS(model.endog, design) if weights is None else WLS(model.endog, design, weights)).fit().rsquared
    return float(r2) if np.isfinite(r2) else None
