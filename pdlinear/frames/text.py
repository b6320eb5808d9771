"""Recognising text that is not the set of levels that it seems to be."""

import re
from collections.abc import Hashable, Mapping
from itertools import islice
from unicodedata import normalize

import pandas as pd

from pdlinear.frames.checks import listing

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,2}}[-/.]\d{{1,2}}[-/.](\d\d|\d{{4}})|\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{4}}[- ]{_MONTH}"
    rf"|\d{{1,2}}[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}})([T ,]+\d{{1,2}}:\d\d.*)?",
    re.IGNORECASE,
)
_DIGITS = r"[\s(+\-−–$€£¥'=\"]*(\d[\d\s,.'’]*|[.,]\d+)([eE][+\-−]?\d+)?"
_NUMBER = re.compile(rf"{_DIGITS}[\s%$€£)\"]*")
_QUANTITY = re.compile(rf"([A-Z]{{3}} |[<>~])?{_DIGITS}\s*[^\d]{{0,6}}")
# A handful of repeated values, such as "4", "10 mg" or "<5", are levels. Many of them are measurements.
_MANY_VALUES = 20
# So are a few with decimals, beside a mark for no value.
_DECIMAL, _NO_VALUE = re.compile(r"-?\d*[.,]\d+"), re.compile(r"\W+|n[./]?[ad]\.?|nan|null|none|missing", re.IGNORECASE)


def looks_like_dates(counts: Mapping[Hashable, float]) -> bool:
    return _mostly(_DATE, counts)


def disguise(label: Hashable, counts: Mapping[Hashable, float], rows: float) -> str | None:
    """The problem and its cure, if a column of text is a measurement, or dates that could not be read."""
    texts = [str(level) for level in counts]
    if looks_like_dates(counts):
        odd = [text for text in texts if not _DATE.fullmatch(text)]
        cause = f"with the stray text {listing(odd, 3)}" if odd else f"such as {listing(texts, 3)}, with no one reading"
        return (
            f"Column {label!r} holds dates as text, {cause}. Parse it with "
            f"pd.to_datetime(df[{label!r}], format=..., errors='coerce')"
        )
    many = len(texts) > _MANY_VALUES
    is_rounded = any(_DECIMAL.fullmatch(text) for text in texts) and any(_NO_VALUE.fullmatch(text) for text in texts)
    if (many or is_rounded or len(texts) > rows / 2) and _mostly(_QUANTITY if many else _NUMBER, counts):
        return numbers_as_text(label, texts)
    return None


def respellings(label: Hashable, counts: Mapping[Hashable, float]) -> str | None:
    """The problem and its cure, if some levels look like one word typed in several ways."""
    spellings: dict[str, list[str]] = {}
    for level in counts:
        if isinstance(level, str) and len(level) > 2:
            spellings.setdefault(normalize("NFKC", level).casefold().rstrip("."), []).append(level)
    if not (clash := next((each for each in spellings.values() if len(each) > 1), None)):
        return None
    return (
        f"Column {label!r} has levels that differ only in how they are typed: {listing(sorted(clash))}. They are kept "
        f"apart. If they are the same, merge them with df[{label!r}].str.normalize('NFKC').str.lower().str.rstrip('.')"
    )


def numbers_as_text(label: Hashable, texts: list[str]) -> str:
    parsed = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
    odd = [text for text, failed in zip(texts, parsed.isna()) if failed]
    if not odd:
        return (
            f"Column {label!r} holds numbers as text, such as {listing(texts, 3)}, which may be amounts or codes. "
            f"Convert it with pd.to_numeric(df[{label!r}])"
        )
    return (
        f"Column {label!r} should hold numbers, but has the text {listing(odd, 5)}. Read the file with na_values=, "
        f"decimal=, thousands= or skiprows=, or turn such cells into gaps with pd.to_numeric(df[{label!r}], "
        "errors='coerce')"
    )


def _mostly(pattern: re.Pattern[str], counts: Mapping[Hashable, float]) -> bool:
    """Whether most rows match, or most distinct values do. A long list is judged by its start."""
    judged = {str(level): count for level, count in islice(counts.items(), 200)}
    matched = [count for text, count in judged.items() if len(text) < 80 and pattern.fullmatch(text)]
    return sum(matched) > sum(judged.values()) / 2 or len(matched) > max(len(judged) / 2, 4)
