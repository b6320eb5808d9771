"""Turning a column's cells into float64, and back."""

from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from pdlinear.errors import DataError, InputTypeError
from pdlinear.frames.dates import are_iso_dates, as_dates, parse_dates
from pdlinear.frames.text import numbers_as_text
from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.record import Column

_HOLDS_BY_DTYPE_KIND = {"i": "numbers", "u": "numbers", "f": "numbers", "b": "levels", "m": "durations"}
_HOLDS_BY_INFERRED_TYPE = {
    **dict.fromkeys(["integer", "floating", "decimal", "mixed-integer-float", "empty"], "numbers"),
    **dict.fromkeys(["date", "datetime", "datetime64", "period"], "dates"),
    **dict.fromkeys(["timedelta", "timedelta64"], "durations"),
    "complex": "complex numbers",
}


def holds(cells: pd.Series) -> str:
    """What the cells are: "numbers", "dates", "durations", "levels", or a word for something unusable."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return "levels"
    if cells.dtype.kind in _HOLDS_BY_DTYPE_KIND:
        return _HOLDS_BY_DTYPE_KIND[cells.dtype.kind]
    if cells.dtype.kind == "M":
        return "dates"
    inferred = pd.api.types.infer_dtype(cells)
    if inferred != "string" and cells.dtype == object:
        inferred = pd.api.types.infer_dtype(cells := cells.dropna())
    if inferred in ("mixed", "mixed-integer", "unknown-array"):
        return _holds_mixed(cells)
    if inferred == "string" and are_iso_dates(cells):
        return "dates"
    return _HOLDS_BY_INFERRED_TYPE.get(inferred, "levels")


def distinct_levels(cells: pd.Series) -> tuple[Ints, list[Hashable]]:
    """Codes, with -1 for a gap, and their levels. Text is tidied, and None stands for blank text."""
    codes, uniques = pd.factorize(cells)
    return codes, [
        (normalize("NFC", level.strip()) or None) if isinstance(level, str) else level for level in uniques.tolist()
    ]


def present(cells: pd.Series) -> Mask:
    """Which cells hold a value. Blank text holds none."""
    if cells.dtype.kind != "O" or holds(cells) == "lists or dicts":
        return cells.notna().to_numpy(bool)
    codes, levels = distinct_levels(cells)
    return np.array([*(level is not None for level in levels), False])[codes]


def read(cells: pd.Series, column: Column) -> Floats:
    """The cells as floats with NaN for gaps. A level that the column does not know gets the last code + 1."""
    if column.has_levels:
        try:
            codes, levels = distinct_levels(cells)
        except TypeError:
            raise InputTypeError(
                f"Column {column.label!r} holds lists or dicts. Give it one level in each cell."
            ) from None
        return np.array([*_codes_of(levels, column.levels), np.nan])[codes]
    if column.holds == "numbers":
        return _numbers(cells, column.label)
    return _seconds(cells, column)


def restore(values: Floats, column: Column) -> Any:
    """Floats as the column's own sort of value, in an array that pandas takes."""
    if column.has_levels:
        levels = pd.Series(list(column.levels))
        return levels.reindex(np.nan_to_num(values, nan=-1).astype(np.intp)).array
    if column.holds == "numbers":
        return values
    ticks = np.round(values.clip(-9e12, 9e12) * 1e6)
    if column.holds == "durations":
        return pd.TimedeltaIndex(ticks.astype("m8[us]")).array
    dates = pd.DatetimeIndex(ticks.astype("M8[us]"))
    zoned = column.timezone is not None and column.period is None
    return (dates.tz_localize("UTC").tz_convert(column.timezone) if zoned else dates).array


def _codes_of(found: list[Hashable], levels: tuple[Hashable, ...]) -> list[float]:
    """A level also matches its own spelling, since Dask and CSV files turn True into "True", and "4" into 4."""
    codes: dict[Hashable, float] = {None: np.nan, **{level: code for code, level in enumerate(levels)}}
    if all(level in codes for level in found):
        return [codes[level] for level in found]
    spelt = {spelling(level): code for code, level in enumerate(levels)}
    return [codes[level] if level in codes else spelt.get(spelling(level), len(levels)) for level in found]


def spelling(level: Hashable) -> str:
    """A level as text, in which 4 and 4.0 are the same."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def _holds_mixed(values: pd.Series) -> str:
    types = set(map(type, values))
    if any(kind.__hash__ is None for kind in types):
        return "lists or dicts"
    return "numbers" if all(issubclass(kind, Real | Decimal) for kind in types) else "levels"


def _numbers(cells: pd.Series, label: Hashable) -> Floats:
    if cells.dtype.kind not in "iufb":
        cells = cells.astype(object)
        if (found := holds(cells)) not in ("numbers", "levels"):
            raise _mismatch(label, "numbers", found)
        numbers = pd.to_numeric(cells, errors="coerce")
        texts = cells[numbers.isna() & cells.notna()].astype(str).str.strip()
        if (texts != "").any():
            raise DataError(numbers_as_text(label, texts[texts != ""].unique().tolist()) + ".")
        cells = numbers
    plain = isinstance(cells.dtype, np.dtype)
    values = cells.to_numpy(float) if plain else cells.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise DataError(
            f"Column {label!r} holds infinity in {np.isinf(values).sum():,} rows. Make those cells gaps with "
            "df.replace([np.inf, -np.inf], np.nan), or mend the step that made them."
        )
    return values


def _seconds(cells: pd.Series, column: Column) -> Floats:
    if cells.isna().all():
        return np.full(len(cells), np.nan)
    found = holds(cells)
    if found == "levels" and column.date_format:
        cells, found = parse_dates(cells, column.label, column.date_format), "dates"
    if found != column.holds:
        raise _mismatch(column.label, column.holds, found)
    if found == "durations":
        return pd.TimedeltaIndex(cells).to_numpy() / np.timedelta64(1, "s")
    dates = pd.DatetimeIndex(as_dates(cells))
    if (dates.tz is None) != (column.timezone is None):
        raise DataError(
            f"Column {column.label!r} was fitted {'with' if column.timezone else 'without'} a time zone, so these "
            f"dates are ambiguous. Use df[{column.label!r}].dt.tz_localize({column.timezone!r})."
        )
    if dates.tz is not None:
        # A daily or weekly cycle follows the local clock.
        dates = dates.tz_convert(column.timezone if column.period else "UTC").tz_localize(None)
    return (dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _mismatch(label: Hashable, expected: str, found: str) -> DataError:
    convert = {"numbers": "pd.to_numeric", "dates": "pd.to_datetime", "durations": "pd.to_timedelta"}[expected]
    found = "text or categories" if found == "levels" else found
    return DataError(f"Column {label!r} should hold {expected}, but holds {found}. Convert it with {convert}.")
