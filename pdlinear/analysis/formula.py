"""Writing terms for statsmodels' formulas, and for people.

A formula is evaluated in its caller's namespace, where a column may hide any name and NumPy may not be
imported. So terms use only methods of the column itself, and labels only ever appear as literals.
"""

import keyword
from collections.abc import Hashable
from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd

from pdlinear.analysis.forms import Chain
from pdlinear.frames.column import Column

SECONDS_PER_DAY = 86_400
_PANDAS = "__import__('pandas')"


def category_term(column: Column, data: pd.DataFrame) -> str:
    name = _reference(column.label, data)
    if "C" in data.columns.tolist():
        return f"{name}.astype('category')"
    cells = data[column.label]
    if isinstance(cells.dtype, pd.CategoricalDtype) or not cells.isna().any():
        return f"C({name})"
    return f"C({name}.astype('object').where({name}.notna(), None))"


def numeric_term(column: Column, data: pd.DataFrame, chain: Chain) -> str:
    """Time counts in days, from 1970 for dates."""
    text, dtype = _reference(column.label, data), data[column.label].dtype
    if column.holds != "numbers" and isinstance(dtype, pd.ArrowDtype):
        text, dtype = f"{text}.astype('object')", np.dtype(object)
    if column.holds == "dates":
        stamps = f"{text}.dt.to_timestamp()" if isinstance(dtype, pd.PeriodDtype) else text
        text = f"{_PANDAS}.to_datetime({stamps}, utc=True, format='ISO8601').sub({_PANDAS}.Timestamp(0, tz='UTC'))"
    elif column.holds == "durations" and dtype.kind != "m":
        text = f"{_PANDAS}.to_timedelta({text})"
    if column.holds != "numbers":
        text += f".dt.total_seconds().div({SECONDS_PER_DAY})"
    elif not isinstance(dtype, np.dtype) or dtype.kind == "O":
        text += ".astype('Float64').astype('float')" if dtype.kind == "O" else ".astype('float')"
    elif dtype.itemsize < 8 and chain:
        text += ".astype('float')"
    for step, number in chain:
        if step in ("add", "mul", "pow"):
            text += f".sub({-number!r})" if step == "add" and number < 0 else f".{step}({number!r})"
        else:
            text += ".clip(lower=0)" if step == "hinge" else f".transform('{step}')"
    return text


def readable(chain: Chain) -> str:
    text = "x"
    for step, number in chain:
        grouped = f"({text})" if " " in text else text
        text = {
            "add": f"{text} {'+' if number > 0 else '-'} {abs(number):.12g}",
            "mul": f"{number:.4g}*{grouped}",
            "pow": {0.5: f"sqrt({text})", -1.0: f"1/{grouped}"}.get(number, f"{grouped}^{number:.3g}"),
            "hinge": f"max({text}, 0)",
        }.get(step, f"{step}({text})")
    return text


def _reference(label: Hashable, data: pd.DataFrame) -> str:
    plain = isinstance(label, str) and label.isascii() and label.isidentifier() and not keyword.iskeyword(label)
    if plain and label != "Intercept":
        return str(label)
    return f"locals()[{_literal(label)}]" if "Q" in data.columns.tolist() else f"Q({_literal(label)})"


def _literal(label: object) -> str:
    if isinstance(label, tuple):
        return f"({''.join(f'{_literal(item)}, ' for item in label).rstrip()})"
    if isinstance(label, pd.Timestamp | pd.Timedelta | pd.Period | pd.Interval):
        return f"{_PANDAS}.{label!r}"
    if isinstance(label, date | time | Decimal):
        return f"__import__({type(label).__module__!r}).{repr(label).removeprefix('datetime.')}"
    return repr(label)
