"""Column labels and levels as JSON, keeping their types."""

from collections.abc import Callable, Hashable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.errors import InputTypeError
from pdlinear.frames.dates import zone_name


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
    if stored is None or isinstance(stored, str | int):
        return stored
    tag, value = stored
    return _TAGGED[tag][2](value)


def _encode_timestamp(moment: datetime | np.datetime64) -> str | list[str]:
    stamp = pd.Timestamp(moment)
    return stamp.isoformat() if (zone := zone_name(stamp.tz)) is None else [stamp.isoformat(), zone]


def _decode_timestamp(stored: str | list[str]) -> pd.Timestamp:
    return pd.Timestamp(stored) if isinstance(stored, str) else pd.Timestamp(stored[0]).tz_convert(stored[1])


def _decode_interval(parts: list[Any]) -> pd.Interval:
    left, right, closed = map(decode_label, parts)
    if isinstance(left, pd.Timestamp) and isinstance(right, pd.Timestamp) and left.tz is not None:
        # Format 1 kept only each end's offset, and those differ across a change of clocks.
        right = right.tz_convert(left.tz)
    return pd.Interval(left, right, closed)


_TAGGED: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "int": (int, str, int),
    "float": (float, repr, float),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "tuple": (tuple, lambda items: [*map(encode_label, items)], lambda items: tuple(map(decode_label, items))),
    "timestamp": (datetime | np.datetime64, _encode_timestamp, _decode_timestamp),
    "timedelta": (timedelta | np.timedelta64, lambda length: str(pd.Timedelta(length)), pd.Timedelta),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "period": (pd.Period, lambda period: [str(period), period.freqstr], lambda parts: pd.Period(*parts)),
    "interval": (
        pd.Interval,
        lambda interval: [*map(encode_label, (interval.left, interval.right, interval.closed))],
        _decode_interval,
    ),
}
