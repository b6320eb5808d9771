"""Dates, whether they come as timestamps, as periods or as text."""

import re
from collections.abc import Collection, Hashable
from datetime import datetime, timezone, tzinfo
from itertools import product

import pandas as pd

from pdlinear.errors import DataError
from pdlinear.frames.checks import listing

_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?\s*")
_DAYS = [
    *(gap.join(parts) for gap in "/-." for year in ("%Y", "%y") for parts in (("%d", "%m", year), ("%m", "%d", year))),
    *(gap.join(("%Y", "%m", "%d")) for gap in "/-."),
    "%y-%m-%d",
    *(
        layout.replace("M", month)
        for month in ("%b", "%B")
        for layout in ("M %d, %Y", "M %d %Y", "M. %d, %Y", "%d M %Y", "%d M, %Y", "%d-M-%Y", "%d-M-%y", "%Y M", "%Y-M")
    ),
]
_CLOCKS = ["", *map("".join, product((" ", ", "), ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")))]
# Two-digit years jump from 2068 to 1969. Dates that span less than this cannot have been split by that jump.
_SAFE_YEARS = 50


def are_iso_dates(cells: pd.Series) -> bool:
    first = next((text for text in cells if isinstance(text, str) and text.strip()), "")
    if not _ISO_DATE.fullmatch(first):
        return False
    try:
        as_dates(cells)
    except ValueError:
        return False
    return True


def only_reading(texts: Collection[Hashable]) -> str | None:
    """The format that reads every text as a date, unless none does, or another reads them as other dates."""
    cells = pd.Series([str(text) for text in texts], dtype=object)
    readings = {}
    for layout in (day + clock for clock in _CLOCKS for day in _DAYS if _fits(cells[0].split(":")[0], day)):
        dates = pd.to_datetime(cells, format=layout, errors="coerce")
        if dates.notna().all():
            readings[layout] = dates
    if not readings:
        return None
    layout, dates = next(iter(readings.items()))
    century_unclear = "%y" in layout and dates.max().year - dates.min().year > _SAFE_YEARS
    return None if century_unclear or not all(dates.equals(other) for other in readings.values()) else layout


def parse_dates(cells: pd.Series, label: Hashable, layout: str) -> pd.Series:
    texts = cells.astype("string").str.strip().fillna("").astype(object)
    dates = pd.to_datetime(texts, format=layout, errors="coerce")
    if len(odd := texts[dates.isna() & (texts != "")]):
        raise DataError(
            f"Column {label!r} should hold dates written as {layout}, but has the text {listing(odd.unique(), 3)}. "
            f"Parse it with pd.to_datetime(df[{label!r}], format=..., errors='coerce')."
        )
    return dates


def as_dates(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    if cells.dtype.kind == "M":
        return pd.Series(pd.DatetimeIndex(cells))
    cells = cells.astype(object).map(lambda cell: cell.strip() if isinstance(cell, str) else cell)
    first = next((cell for cell in cells.dropna() if cell != ""), None)
    if isinstance(first, pd.Period):
        return pd.Series(pd.PeriodIndex(cells).to_timestamp())
    # Offsets differ across a change of clocks, and only UTC can hold them in one column.
    return pd.to_datetime(cells, format="ISO8601", utc=pd.Timestamp(first).tz is not None)


def zone_name(zone: tzinfo | None) -> str | None:
    """A name under which pandas finds the same zone on any machine."""
    if zone is None:
        return None
    # zoneinfo and pytz keep the name. dateutil keeps only the path of the zone's file.
    path = str(getattr(zone, "_filename", "")).rpartition("zoneinfo/")[2]
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None) or (not path.startswith("/") and path):
        return str(name)
    if (offset := zone.utcoffset(None)) is None:
        raise DataError(
            f"The time zone {zone!r} has no name, so a model cannot store it. Convert the dates to a named zone, "
            "as in df['when'].dt.tz_convert('Europe/Paris')."
        )
    return str(timezone(offset))


def _fits(text: str, day: str) -> bool:
    """Whether the text is a day in this layout, perhaps followed by an hour."""
    for layout in day, f"{day} %H", f"{day}, %H":
        try:
            datetime.strptime(text, layout)
        except ValueError:
            continue
        return True
    return False
