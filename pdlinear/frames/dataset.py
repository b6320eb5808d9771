"""The one road from a user's frame to checked columns of floats."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.errors import DataError, DataWarning, warn
from pdlinear.frames import cells
from pdlinear.frames.census import Census
from pdlinear.frames.checks import (
    FEWEST_GROUPS,
    FEWEST_ROWS,
    MOST_COLUMNS,
    MOST_LEVELS,
    MOST_LEVELS_IN_ALL,
    did_you_mean,
    listing,
)
from pdlinear.frames.dates import only_reading
from pdlinear.frames.kinds import numbers_units, settle, unusable_because
from pdlinear.frames.labels import contents, positions
from pdlinear.frames.partitions import AnyFrame, header_of, partitions_of
from pdlinear.frames.periodic import Kind
from pdlinear.frames.text import disguise, looks_like_dates, respellings
from pdlinear.frames.weights import GROUP_BUCKETS, Part, Weighting, weigh
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.marginal import Marginal
from pdlinear.numerics.memory import keep_freed_memory
from pdlinear.numerics.outliers import Range, Sample
from pdlinear.numerics.partitions import Partitions
from pdlinear.numerics.rows import Rows
from pdlinear.numerics.threads import in_parallel
from pdlinear.record import Column, Skipped


@dataclass(frozen=True)
class Request:
    """Which columns to read, and how.

    A column that is `named` must be usable; any other may be skipped. An `excluded` one is not even read. Rows with
    a gap in a `required` column are left out. With `holding`, columns that hold anything else are skipped unless
    named. With `lenient`, a column that would be refused is skipped too. With `gaps_count`, a column of one value
    and gaps is a flag, not a constant. Those that `may_be_ids` are read as levels if they number units that recur.
    """

    labels: Sequence[Hashable]
    named: frozenset[Hashable] = frozenset()
    kinds: Mapping[Hashable, Kind] = field(default_factory=dict)
    required: Sequence[Hashable] = ()
    holding: tuple[str, ...] | None = None
    excluded: frozenset[Hashable] = frozenset()
    lenient: bool = False
    gaps_count: bool = False
    may_be_ids: frozenset[Hashable] = frozenset()
    date_formats: Mapping[Hashable, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """The usable columns of a frame, on the rows in use. `size` is the number of those rows, or their weight."""

    header: pd.DataFrame
    request: Request
    parts: Partitions[Part]
    columns: list[Column]
    marginals: list[Marginal]
    missing: dict[Hashable, int]
    skipped: list[Skipped]
    size: float

    @classmethod
    def read(cls, data: AnyFrame, request: Request, weighting: Weighting | None = None) -> "Dataset":
        keep_freed_memory()
        header, weighting = header_of(data), weighting or Weighting()
        labels = [label for label in request.labels if label not in request.excluded]
        if len(labels) > MOST_COLUMNS:
            raise DataError(
                f"{len(labels):,} columns are more than the limit of {MOST_COLUMNS:,}. Choose the columns to use."
            )
        weighting.check_suits(data)
        needed = list(dict.fromkeys([*labels, *weighting.labels(header).values()]))
        parts = weigh(partitions_of(data, needed), weighting, request.required)
        size, censuses = _take_census(parts, replace(request, labels=labels))
        _require_rows(size, censuses, request, header)
        if ids := [label for label in labels if label in request.may_be_ids and numbers_units(censuses[label])]:
            request = replace(request, kinds={**request.kinds, **dict.fromkeys(ids, "categorical")})
            censuses |= _take_census(parts, replace(request, labels=ids))[1]

        dtypes = dict(zip(header.columns.tolist(), header.dtypes.tolist()))
        usable, skipped = {}, [Skipped(label, "excluded") for label in request.labels if label in request.excluded]
        for label, census in censuses.items():
            if request.gaps_count and label not in request.required and census.is_flag(size):
                usable[label] = census.as_levels()
            elif reason := _reason_to_skip(census, request, header, dtypes[label]):
                skipped.append(Skipped(label, reason))
            else:
                usable[label] = census
        most_levels = _most_levels([census.level_count for census in usable.values()])
        kinds = {
            label: kind for label, kind in request.kinds.items() if label in usable and usable[label].level_count != 1
        }
        columns = [settle(each, kinds.get(label), dtypes[label], most_levels) for label, each in usable.items()]
        marginals = [_marginal(census, column) for census, column in zip(usable.values(), columns)]
        missing = {label: census.missing for label, census in censuses.items()}
        return cls(header, request, parts, columns, marginals, missing, skipped, size)

    @cached_property
    def rows(self) -> Partitions[Rows]:
        return self.parts.map(partial(read_rows, columns=self.columns))

    @cached_property
    def sample(self) -> Sample:
        """The rows, with the range of each column that leaves out its outliers. Levels and circles have none."""
        return Sample.of(self.rows, self.marginals, self.size, [not (c.has_levels or c.period) for c in self.columns])

    def group_ranks(self) -> Ints:
        """For each group code that occurs, its number among those."""
        occurs = self.parts.sum(lambda part: np.bincount(np.asarray(part.groups), minlength=GROUP_BUCKETS)) > 0
        if occurs.sum() < FEWEST_GROUPS:
            raise DataError(
                f"groups must name at least {FEWEST_GROUPS} groups, but there are {occurs.sum()}. With so few, make "
                "the column a predictor instead."
            )
        return np.maximum(np.cumsum(occurs) - 1, 0)

    def full_range(self, column: int) -> Range:
        return self.marginals[column].range

    def account(self, weighting: Weighting) -> dict[str, Any]:
        """The fields of a `Record` that say what was read, and how."""
        labels = weighting.labels(self.header)
        return {
            "order": tuple(sorted(self.request.labels, key=positions(self.header).__getitem__)),
            "skipped": tuple(self.skipped),
            "sources": None,
            "row_labels": tuple(labels.items()),
            "row_arrays": tuple(name for name in weighting.given() if name not in labels),
        }

    def require_columns(self, count: int, what: str) -> None:
        if len(self.columns) < count:
            reasons = "".join(f" {each.label!r} is skipped: {each.reason}." for each in self.skipped[:8])
            raise DataError(f"{what}{reasons} {contents(self.header)}")

    def blame_gaps(self) -> str:
        return _blame_gaps({column.label: self.missing[column.label] for column in self.columns})


def read_rows(part: Part, columns: Sequence[Column]) -> Rows:
    series = series_of(part.frame, [column.label for column in columns])
    values = [part.in_use(cells.read(each, column)) for each, column in zip(series, columns)]
    return Rows(values, part.weights, part.frequencies, part.groups)


def series_of(frame: pd.DataFrame, labels: Sequence[Hashable]) -> list[pd.Series]:
    where = positions(frame)
    if missing := [label for label in labels if label not in where]:
        raise DataError(
            f"The model needs {listing(missing)}, which this table lacks.{did_you_mean(missing[0], where)} "
            f"{contents(frame)}"
        )
    return [frame[label] for label in labels]


def _take_census(parts: Partitions[Part], request: Request) -> tuple[float, dict[Hashable, Census]]:
    """Text that turns out to be dates with one reading is counted again, as dates."""
    size, found = parts.sum(partial(_census_of_part, request=request, sketched=parts.whole is None))
    censuses = dict(zip(request.labels, found))
    texts = {label: each.counts for label, each in censuses.items() if each.counts and not each.column.levels}
    dated = [label for label in texts if request.kinds.get(label) != "categorical" and looks_like_dates(texts[label])]
    if formats := {label: layout for label in dated if (layout := only_reading(texts[label]))}:
        censuses |= _take_census(parts, replace(request, labels=list(formats), date_formats=formats))[1]
    return size, censuses


def _census_of_part(part: Part, request: Request, sketched: bool) -> tuple[float, tuple[Census, ...]]:
    """One partition among many is sketched, so that its values never travel."""

    def census_of(pair: tuple[Hashable, pd.Series]) -> Census:
        label, series = pair
        try:
            census = Census.of(label, series, request.kinds.get(label), request.date_formats.get(label), part)
        except DataError as error:
            if not request.lenient:
                raise
            census = Census(Column(label, f"a fault. {error}".rstrip("."), "smooth"), present=len(series))
        return replace(census, marginal=census.marginal.sketch()) if sketched else census

    pairs = list(zip(request.labels, series_of(part.frame, request.labels)))
    return part.size, tuple(in_parallel(census_of, pairs, len(pairs) * len(part.frame)))


def _require_rows(size: float, censuses: Mapping[Hashable, Census], request: Request, header: pd.DataFrame) -> None:
    usable = min(max((each.present for each in censuses.values()), default=size), size)
    if usable >= FEWEST_ROWS - 1e-6:
        return
    gaps = {label: censuses[label].missing for label in request.required}
    if not size and len(gaps) == 1 and any(gaps.values()):
        raise _unusable(request.required[0], "empty", header)
    cause = _blame_gaps(gaps) if any(gaps.values()) else ""
    raise DataError(f"At least {FEWEST_ROWS} usable rows are needed, but there are {usable:.3g}. {cause}".strip())


def _reason_to_skip(census: Census, request: Request, header: pd.DataFrame, dtype: Any) -> str | None:
    label, holds = census.column.label, census.column.holds
    declared = request.kinds.get(label) == "categorical" or isinstance(dtype, pd.CategoricalDtype)
    is_text = holds == "levels" and not declared
    # Dates that would only pass through need no reading.
    passes = request.holding is not None and "dates" not in request.holding and label not in request.named
    if is_text and passes and looks_like_dates(census.counts):
        return "dates"
    if is_text and (problem := disguise(label, census.counts, census.rows)):
        if request.lenient:
            return problem
        raise DataError(f"{problem}. If its values are categories, use astype('category'). {contents(header)}")
    reason = unusable_because(census, is_measured=holds == "numbers" and label in request.kinds)
    if request.holding is not None and not reason:
        if holds == "levels":
            reason = "categorical"
        elif census.present < FEWEST_ROWS:
            reason = "nearly empty"
        elif holds not in request.holding and label not in request.named:
            reason = holds
    if reason and label in request.named:
        raise _unusable(label, reason, header)
    if is_text and not reason and (problem := respellings(label, census.counts)):
        warn(f"{problem}.", DataWarning)
    return reason


def _unusable(label: Hashable, reason: str, header: pd.DataFrame) -> DataError:
    explanation = _EXPLANATIONS.get(reason, f"it {reason}")
    return DataError(f"Column {label!r} cannot be used: {explanation}. {contents(header)}")


def _blame_gaps(missing: Mapping[Hashable, int]) -> str:
    gaps = sorted(((count, repr(label)) for label, count in missing.items()), reverse=True)
    worst = ", ".join(f"{label} ({count:,})" for count, label in gaps[:8] if count > gaps[0][0] / 4)
    return f"Most gaps are in {worst}. Fill them, or leave those columns out."


def _most_levels(level_counts: list[int]) -> int:
    """The most that any column may keep, so that both the limit for one column and that for all are met."""
    caps = np.arange(2, MOST_LEVELS + 1)
    if sum(level_counts) <= MOST_LEVELS_IN_ALL:
        return MOST_LEVELS
    return int(caps[np.minimum.outer(caps, level_counts).sum(axis=1) <= MOST_LEVELS_IN_ALL].max())


def _marginal(census: Census, column: Column) -> Marginal:
    if not column.has_levels:
        return census.marginal
    counts: Floats = np.array([census.counts[level] for level in column.levels], float)
    counts = np.append(counts, census.present - counts.sum()) if column.pooled else counts
    return Marginal(np.arange(float(len(counts))), np.cumsum(counts))


_EXPLANATIONS = {
    "empty": "it is empty. Leave it out",
    "nearly empty": f"it has fewer than {FEWEST_ROWS} values. Leave it out",
    "constant": "it is constant. Leave it out",
    "identifier-like": "it is identifier-like, with a value of its own for nearly every row. Leave it out or, "
    "if it is a measurement, give it a numeric dtype and a name other than an identifier's",
    "categorical": "it is categorical, and a power transform needs numbers. Leave it out",
}
