"""Writing terms for statsmodels' formulas, under patsy or formulaic, and for people.

A formula is evaluated where its caller has `np` and `pd`, and where a column hides any name that it shares.
Labels only ever appear as plain names or as literals, so none can be run as code.
"""

import keyword
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from unicodedata import normalize

import numpy as np
import pandas as pd

from pdlinear.analysis.formulas.forms import Chain
from pdlinear.errors import DataError
from pdlinear.frames.labels import positions
from pdlinear.record import Column

# Whole numbers larger than this overflow when cubed.
_LARGEST_SAFE_WHOLE = 2_000_000


@dataclass(frozen=True)
class Writer:
    """Writes the terms of one column of `data`. `fill` stands in for its gaps, which then get a term of their own."""

    data: pd.DataFrame
    column: Column
    fill: float | None = None

    def levels(self) -> str:
        """The model's own levels: text is trimmed, and gaps and blanks are one more level."""
        cells, text = self.data[self.column.label], self._reference()
        words = [each for each in cells.dropna().unique().tolist() if isinstance(each, str)]
        tidied = {word: tidy for word in words if (tidy := normalize("NFC", word.strip())) != word}
        has_gaps, hides_c = cells.isna().any(), "C" in positions(self.data)
        is_plain = isinstance(cells.dtype, np.dtype) or str(cells.dtype) == "str"
        if has_gaps or hides_c or not is_plain:
            text = self._method(text, "astype", "'object'")
        if has_gaps:
            text = self._method(text, "fillna", "''")
        if (has_gaps or words) and len(words) < cells.nunique():
            text = self._method(text, "astype", "'str'")
        hides_str = "str" in positions(self.data)
        if any(hides_str or tidy != word.strip() for word, tidy in tidied.items()):
            text = self._method(text, "replace", f"{_literal(tuple(tidied))}, {_literal(tuple(tidied.values()))}")
        elif tidied:
            text = self._method(text, "map", "str.strip")
        return f"{self._name('pd')}.Series({text})" if hides_c else f"C({text})"

    def term(self, chain: Chain) -> str:
        text = self._number(bool(chain))
        is_call = text == self._reference() or text.startswith(("pd.", "np."))
        for step, number in chain:
            grouped = text if is_call else f"({text})"
            text, is_call = self._step(step, number, text, grouped)
        return text if is_call and not self._is_method_chain(text) else self._wrapped(text)

    def spline(self, df: int) -> str:
        import statsmodels.formula

        text, label = self._number(False), self.column.label
        # formulaic cannot evaluate Q() inside a spline, and patsy has no backticks.
        if getattr(getattr(statsmodels.formula, "options", None), "formula_engine", "") == "formulaic":
            if not _is_name(label) and (
                not isinstance(label, str) or not label.isprintable() or set(label) & set("`'\"\\")
            ):
                raise DataError(f"formulaic cannot fit a spline in a column named {label!r}. Rename it, or use patsy.")
            text = text.replace(f"Q({_literal(label)})", f"`{label}`")
        return f"{self._name('cr')}({text}, df={df}, constraints='center')"

    def gap_term(self) -> str:
        return f"{self._name('pd')}.isna({self._unfilled(False)})"

    def _step(self, step: str, number: float, text: str, grouped: str) -> tuple[str, bool]:
        """The text after one more step, and whether it is a single call."""
        if step == "add":
            return f"{text} {'+' if number > 0 else '-'} {_digits(abs(number))}", False
        if step == "mul":
            return f"{_digits(number)} * {grouped}", False
        if step == "hinge":
            return f"{self._name('np')}.maximum({text}, 0)", True
        if step != "pow" or number == 0.5:
            return f"{self._name('np')}.{'sqrt' if step == 'pow' else step}({text})", True
        raised = grouped if abs(number) == 1 else f"{grouped}**{_exponent(abs(number))}"
        return f"1 / {raised}" if number < 0 else raised, False

    def _number(self, in_arithmetic: bool) -> str:
        text = self._unfilled(in_arithmetic)
        return text if self.fill is None else self._method(text, "fillna", _digits(self.fill))

    def _unfilled(self, in_arithmetic: bool) -> str:
        """The column as plain floats. Time counts in days, from 1970 for dates."""
        cells, text, column = self.data[self.column.label], self._reference(), self.column
        if column.holds == "numbers":
            if cells.dtype == object:
                return f"{self._name('pd')}.to_numeric({text}, errors='coerce')"
            overflows = cells.dtype.kind != "f" and (cells.dtype.kind != "i" or cells.abs().max() > _LARGEST_SAFE_WHOLE)
            is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "b"
            is_safe = is_plain and not (in_arithmetic and (overflows or cells.dtype.itemsize < 8))
            return text if is_safe else self._method(text, "astype", "'float'")
        pandas = self._name("pd")
        if isinstance(cells.dtype, pd.PeriodDtype):
            text = self._method(text, "map", f"{pandas}.Period.to_timestamp, na_action='ignore'")
        elif not isinstance(cells.dtype, np.dtype | pd.DatetimeTZDtype):
            text = self._method(text, "astype", "'object'")
        if column.holds == "durations":
            return f"({pandas}.to_timedelta({text}) / {pandas}.Timedelta(days=1))"
        layout = "" if cells.dtype.kind == "M" else f", format={column.date_format or 'ISO8601'!r}"
        since = f"{pandas}.to_datetime({text}, utc=True{layout}) - {pandas}.Timestamp('1970-01-01', tz='UTC')"
        return f"(({since}) / {pandas}.Timedelta(days=1))"

    def _method(self, text: str, name: str, arguments: str) -> str:
        # formulaic cannot evaluate a method of Q(), but it can pass Q() to a function.
        if _is_name(self.column.label):
            return f"{text}.{name}({arguments})"
        return f"{self._name('pd')}.Series.{name}({text}, {arguments})"

    def _is_method_chain(self, text: str) -> bool:
        return ")." in text

    def _wrapped(self, text: str) -> str:
        return f"{self._name('np')}.positive({text})" if "I" in positions(self.data) else f"I({text})"

    def _reference(self) -> str:
        label = self.column.label
        return str(label) if _is_name(label) else f"{self._name('Q')}({_literal(label)})"

    def _name(self, name: str) -> str:
        if name in positions(self.data):
            raise DataError(
                f"The formula needs the name {name} for {self.column.label!r}, but a column of that name would hide "
                f"it. Rename the column {name!r}."
            )
        return name


def readable(chain: Chain, name: str = "x") -> str:
    text, is_sum = name, False
    for step, number in chain:
        grouped = f"({text})" if is_sum else text
        text = {
            "add": f"{text} {'+' if number > 0 else '-'} {abs(number):.12g}",
            "mul": f"{number:.4g}*{grouped}",
            "pow": {0.5: f"sqrt({text})", -1.0: f"1/{grouped}"}.get(number, f"{grouped}^{number:.3g}"),
            "hinge": f"max({text}, 0)",
        }.get(step, f"{step}({text})")
        is_sum = step == "add"
    return text


def _is_name(label: Hashable) -> bool:
    plain = isinstance(label, str) and label.isascii() and label.isidentifier() and not keyword.iskeyword(label)
    # patsy reads as a number whatever float() accepts.
    return plain and label != "Intercept" and str(label).lower() not in ("inf", "infinity", "nan")


def _digits(number: float) -> str:
    return f"{number:.15g}"


def _exponent(number: float) -> str:
    return f"{number:g}" if round(number, 2) == number else f"({Fraction(number).limit_denominator(12)})"


def _literal(label: object) -> str:
    if isinstance(label, tuple):
        return f"({''.join(f'{_literal(item)}, ' for item in label).rstrip()})"
    if isinstance(label, str):
        # Neither engine's tokenizer copes with every quote and escape, so those characters are spelt as codes.
        awkward = [c for c in label if not c.isprintable() or c in "'\"`\\{}"]
        template = "".join("%c" if c in awkward else c.replace("%", "%%") for c in label)
        return f"'{template}' % {tuple(map(ord, awkward))}" if awkward else f"'{label}'"
    if isinstance(label, pd.Timestamp | pd.Timedelta | pd.Period | pd.Interval):
        return f"pd.{label!r}"
    if isinstance(label, int | float):
        return repr(label)
    if hasattr(label, "isoformat") and hasattr(label, "year"):
        return f"pd.Timestamp({label.isoformat()!r}).date()"
    raise DataError(f"A formula cannot name the column {label!r}. Give it a text label.")
