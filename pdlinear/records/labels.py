"""Column labels and levels as JSON, keeping their types."""

from collections.abc import Callable, Hashable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.errors import InputTypeError


def encode_label(label: Any) -> Any:
    """Text, whole numbers, booleans and None stand for themselves; the rest become [tag, value]."""
    if isinstance(label, np.generic) and label.dtype.kind not in "mM":
        label = label.item()
    if label is None or isinstance(label, str | bool) or (isinstance(label, int) and abs(label) < 2**53):
        return label
    for tag, (types, encode, _) in _TAGGED.items():
        if isinstance(label, types):
            return [tag, encode(label)]
    raise InputTypeError(
        f"The label or level {label!r} is a {type(label).__name__}, which a model cannot store. Convert it to "
        "text, for example with astype(str)."
    )


def decode_label(stored: Any) -> Hashable:
    if not isinstance(stored, list):
        return stored
    tag, value = stored
    return _TAGGED[tag][2](value)


_TAGGED: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "int": (int, str, int),
    "float": (float, repr, float),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "tuple": (tuple, lambda items: [*map(encode_label, items)], lambda items: tuple(map(decode_label, items))),
    "timestamp": (datetime | np.datetime64, lambda moment: pd.Timestamp(moment).isoformat(), pd.Timestamp),
    "timedelta": (timedelta | np.timedelta64, lambda length: str(pd.Timedelta(length)), pd.Timedelta),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "period": (pd.Period, lambda period: [str(period), period.freqstr], lambda parts: pd.Period(*parts)),
    "interval": (
        pd.Interval,
        lambda interval: [*map(encode_label, (interval.left, interval.right, interval.closed))],
        lambda parts: pd.Interval(*map(decode_label, parts)),  # type: ignore[arg-type, type-var, unused-ignore]
    ),
}
