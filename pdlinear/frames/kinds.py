"""From a column's census to its kind, or to the reason why it cannot be used."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.errors import InputTypeError, OptionError
from pdlinear.frames.census import USABLE, Census
from pdlinear.frames.checks import MOST_LEVELS, did_you_mean, listing
from pdlinear.frames.labels import find
from pdlinear.frames.periodic import KINDS, MONOTONE_KINDS, Kind, Periodic
from pdlinear.record import Column

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[_ .-])?(id|uid|key)|index|idx|row_?(names?|num(ber)?)|unnamed: \d+)|.*[a-z]I[dD]"
)
_DISTINCT_SHARE_OF_IDENTIFIERS = 0.8


def check_kinds(header: pd.DataFrame, kinds: Mapping[Any, Kind] | None) -> dict[Hashable, Kind]:
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        raise InputTypeError(f"kinds must map labels to kinds, such as {{'age': 'monotone'}}, not {kinds!r}.")
    for label, kind in kinds.items():
        if not isinstance(kind, Periodic) and not (isinstance(kind, str) and kind in KINDS):
            raise OptionError(
                f"The kind of {label!r} must be one of {listing(KINDS)} or pdlinear.Periodic(period), "
                f"not {kind!r}.{did_you_mean(kind, KINDS)}"
            )
    return dict(zip(find(header, kinds, "kinds key"), kinds.values()))


def unusable_because(census: Census, is_measured: bool = False) -> str | None:
    """A column that the user says `is_measured` is no identifier, whatever its name."""
    column, values = census.column, census.marginal.values
    if column.holds not in USABLE:
        return f"holds {column.holds}"
    if not census.present:
        return "empty"
    if census.level_count == 1 if column.has_levels else values[0] == values[-1]:
        return "constant"
    return "identifier-like" if not is_measured and _is_identifier(census) else None


def numbers_units(census: Census) -> bool:
    """Whether the column holds the ids of units that recur, such as the patients of a panel."""
    if not census.present or not _holds_ids(census):
        return False
    most = min(MOST_LEVELS, _DISTINCT_SHARE_OF_IDENTIFIERS * census.rows)
    return not unusable_because(census) or 1 < len(census.marginal.distinct()[0]) <= most


def settle(census: Census, kind: Kind | None, dtype: object, most_levels: int) -> Column:
    """The column with its kind, declared or inferred, and its levels in order. Past the limit, rare ones are pooled."""
    column = census.column
    if column.has_levels:
        ordered = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
        if kind not in (None, "categorical") and not (kind in MONOTONE_KINDS and ordered):
            raise OptionError(
                f"Column {column.label!r} holds categories, so it cannot be {kind!r}. Convert it to numbers, or "
                "make it an ordered category and declare it 'monotone'."
            )
        frequent = census.commonest(most_levels)
        levels = tuple(level for level in column.levels or sorted(frequent, key=_level_order) if level in frequent)
        return replace(column, kind=str(kind or "categorical"), levels=levels, pooled=len(levels) < census.level_count)
    if not isinstance(kind, Periodic):
        return replace(column, kind=kind or "smooth")
    if kind.is_duration == (column.holds == "numbers"):
        wanted = "a number" if kind.is_duration else "a duration, such as pd.Timedelta(days=1)"
        raise OptionError(f"Column {column.label!r} holds {column.holds}, so its period must be {wanted}.")
    return replace(column, kind="periodic")


def _is_identifier(census: Census) -> bool:
    if census.column.has_levels:
        return census.level_count > _DISTINCT_SHARE_OF_IDENTIFIERS * census.rows
    if not _holds_ids(census):
        return False
    values, weights = census.marginal.distinct()
    unrepeated = len(values) > _DISTINCT_SHARE_OF_IDENTIFIERS * census.rows
    return bool(unrepeated or weights.max() < census.present / 500)


def _holds_ids(census: Census) -> bool:
    """A run of whole numbers may as well be years or doses, so only the name can mark it as ids."""
    column, values = census.column, census.marginal.values
    return column.holds == "numbers" and bool(_IDENTIFIER_NAME.fullmatch(str(column.label))) and not (values % 1).any()


def _level_order(level: Hashable) -> tuple[float, str]:
    return (float(level) if isinstance(level, Real) else np.inf), str(level)
