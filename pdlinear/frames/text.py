"""Recognising text that is not the set of levels that it seems to be."""

import re
from collections.abc import Hashable, Mapping
from unicodedata import normalize

import pandas as pd

from pdlinear.frames.checks import listing

ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?\s*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,2}}[-/.]\d{{1,2}}[-/.](\d\d|\d{{4}})|\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{4}}[- ]{_MONTH}"
    rf"|\d{{1,2}}[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}})([T ,]+\d{{1,2}}:\d\d.*)?",
    re.IGNORECASE,
)
_DIGITS = r"[\s(+\-−–$€£¥'=\"]*(\d[\d\s,.'’]*|[.,]\d+)([eE][+\-−]?\d+)?"
_NUMBER = re.compile(rf"{_DIGITS}[\s%$€£)\"]*")
# A handful of values such as "10 mg" or "<5" are levels. Many of them are measurements.
_QUANTITY = re.compile(rf"([A-Z]{{3}} |[<>~])?{_DIGITS}\s*[^\d]{{0,6}}")
_MANY_VALUES = 20


def disguise(label: Hashable, counts: Mapping[Hashable, float]) -> str | None:
    """The problem and its cure, if a column of text mostly holds dates or numbers."""
    texts = {str(level): count for level, count in counts.items()}
    if _mostly(_DATE, texts):
        odd = [text for text in texts if not _DATE.fullmatch(text)]
        return (
            f"Column {label!r} holds dates as text, such as {listing(odd or texts, 3)}. Parse it with "
            f"pd.to_datetime(df[{label!r}], format=..., errors='coerce')"
        )
    if not _mostly(_QUANTITY if len(texts) > _MANY_VALUES else _NUMBER, texts):
        return None
    return numbers_as_text(label, list(texts))


def respellings(label: Hashable, counts: Mapping[Hashable, float]) -> str | None:
    """The problem and its cure, if some levels look like one word typed in several ways."""
    spellings: dict[str, list[str]] = {}
    for level in counts:
        if isinstance(level, str) and len(level) > 2:
            spellings.setdefault(normalize("NFKC", level).casefold().rstrip("."), []).append(level)
    if not (clash := next((each for each in spellings.values() if len(each) > 1), None)):
        return None
    return (
        f"Column {label!r} has levels that differ only in how they are typed: {listing(sorted(clash))}. Merge them "
        f"with df[{label!r}].str.normalize('NFKC').str.lower().str.rstrip('.')"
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


def _mostly(pattern: re.Pattern[str], texts: Mapping[str, float]) -> bool:
    matched = [count for text, count in texts.items() if len(text) < 80 and pattern.fullmatch(text)]
    return sum(matched) > sum(texts.values()) / 2 or len(matched) > max(len(texts) / 2, 4)
