"""Finding columns by label."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from pdlinear.errors import DataError, InputTypeError, OptionError
from pdlinear.frames.checks import did_you_mean, listing

Labels = Hashable | Iterable[Hashable] | None


def positions(frame: pd.DataFrame) -> dict[Hashable, int]:
    """Where each label is. A plain dict, so that part of a MultiIndex label matches nothing."""
    if not isinstance(frame, pd.DataFrame):
        raise InputTypeError(
            f"data must be a pandas DataFrame, not {type(frame).__module__.partition('.')[0]}.{type(frame).__name__}."
        )
    labels = frame.columns.tolist()
    found = dict(zip(labels, range(len(labels))))
    if len(found) < len(labels):
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise DataError(
            f"Column labels are repeated: {listing(repeated)}. Rename them, or keep the first of each with "
            "df.loc[:, ~df.columns.duplicated()]."
        )
    return found


def find(frame: pd.DataFrame, labels: Iterable[Any], role: str) -> list[Hashable]:
    """The frame's own spelling of each label."""
    known = {label: label for label in positions(frame)}
    found = []
    for label in labels:
        if not pd.api.types.is_hashable(label):
            raise InputTypeError(f"{role} must be a column label, not a {type(label).__name__}.")
        if label not in known:
            raise OptionError(f"{role} {label!r} is not a column.{did_you_mean(label, known)} {contents(frame)}")
        found.append(known[label])
    return list(dict.fromkeys(found))


def as_labels(frame: pd.DataFrame, given: Any, role: str) -> list[Hashable]:
    """One label or several, as a list."""
    single = not pd.api.types.is_list_like(given) or (isinstance(given, tuple) and given in positions(frame))
    return find(frame, [given] if single else given, role)


def contents(frame: pd.DataFrame) -> str:
    """The columns and dtypes found, with the likely cure when they look like a misread file."""
    shown = [f"{listing([label])} ({dtype})" for label, dtype in frame.dtypes.iloc[:12].items()]
    more = f" and {frame.shape[1] - len(shown)} more" if frame.shape[1] > len(shown) else ""
    found = f"The table has these columns: {', '.join(shown) or 'none'}{more}."
    if frame.shape[1] == 1 or looks_misread(frame):
        return f"{found} If it came from a CSV file, check sep= and skiprows= in pd.read_csv."
    return found


def looks_misread(frame: pd.DataFrame) -> bool:
    """Whether the labels are those of a file that was read with the wrong separator, or with its title as header."""
    labels = [str(label) for label in frame.columns]
    unnamed = sum(label.startswith("Unnamed: ") for label in labels)
    return (len(labels) == 1 and any(mark in labels[0] for mark in ",;\t|")) or unnamed >= max(len(labels) / 2, 1)
