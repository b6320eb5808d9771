"""The one road from a user's frame to checked columns of floats."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.errors import DataError
from pdlinear.frames import cells
from pdlinear.frames.census import Census
from pdlinear.frames.checks import FEWEST_ROWS, MOST_COLUMNS, MOST_LEVELS, MOST_LEVELS_IN_ALL, did_you_mean, listing
from pdlinear.frames.column import Column, Kind, Skipped
from pdlinear.frames.kinds import settle, unusable_because
from pdlinear.frames.labels import contents, positions
from pdlinear.frames.partitions import InMemory, Partitions, header_of, partitions_of
from pdlinear.frames.text import disguise, respellings
from pdlinear.frames.weights import Weighted, check_weights_suit, weigh, weight_labels
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.marginal import Marginal


@dataclass(frozen=True)
class Request:
    """Which columns to read. One that is `named` must be usable; any other may be skipped."""

    labels: Sequence[Hashable]
    named: frozenset[Hashable] = frozenset()
    kinds: Mapping[Hashable, Kind] = field(default_factory=dict)
    numeric_only: bool = False


@dataclass(frozen=True)
class Rows:
    columns: list[Floats]
    weights: Floats | None = None

    def keep(self, rows: Mask) -> "Rows":
        return Rows([values[rows] for values in self.columns], None if self.weights is None else self.weights[rows])


@dataclass(frozen=True)
class Table:
    """The usable columns of a frame. `size` is its number of rows, or their weight."""

    header: pd.DataFrame
    request: Request
    parts: Partitions[Weighted]
    columns: list[Column]
    marginals: list[Marginal]
    missing: dict[Hashable, int]
    skipped: list[Skipped]
    size: float

    @classmethod
    def read(cls, data: Any, request: Request, weights: Any = None) -> "Table":
        header = header_of(data)
        if len(request.labels) > MOST_COLUMNS:
            raise DataError(
                f"{len(request.labels):,} columns are more than the limit of {MOST_COLUMNS:,}. Choose the "
                "columns to use."
            )
        weight_label = weight_labels(header, weights)
        check_weights_suit(data, weights, weight_label)
        frames = partitions_of(data, list(dict.fromkeys([*request.labels, *weight_label])))
        return cls._survey(header, request, weigh(frames, weights))

    @cached_property
    def rows(self) -> Partitions[Rows]:
        return self.parts.map(partial(read_rows, columns=self.columns))

    def where(self, keep: Callable[[Rows], Mask], cause: str) -> "Table":
        """The table of the rows that pass. `cause` says why others did not, should too few be left."""
        columns, request = self.columns, self.request
        parts = self.parts.map(lambda part: part.keep(keep(read_rows(part, columns))))
        narrowed = Request([column.label for column in columns], request.named, request.kinds)
        return self._survey(self.header, narrowed, parts, cause, self.skipped)

    def labels_in_frame_order(self, labels: Sequence[Hashable]) -> tuple[Hashable, ...]:
        return tuple(sorted(labels, key=positions(self.header).__getitem__))

    def require_columns(self, count: int, what: str) -> None:
        if len(self.columns) < count:
            reasons = "".join(f" {each.label!r} is skipped: {each.reason}." for each in self.skipped[:8])
            raise DataError(f"{what}{reasons} {contents(self.header)}")

    @classmethod
    def _survey(
        cls,
        header: pd.DataFrame,
        request: Request,
        parts: Partitions[Weighted],
        cause: str = "",
        already_skipped: Sequence[Skipped] = (),
    ) -> "Table":
        size, censuses = parts.sum(partial(_take_census, request=request, whole=isinstance(parts, InMemory)))
        if (usable := max((each.present for each in censuses), default=size)) < FEWEST_ROWS - 1e-6:
            raise DataError(
                f"At least {FEWEST_ROWS} usable rows are needed, but there are {usable:.3g}. {cause}".strip()
            )
        dtypes = dict(zip(header.columns.tolist(), header.dtypes.tolist()))
        columns, marginals, skipped = [], [], list(already_skipped)
        for label, census in zip(request.labels, censuses):
            if reason := _reason_to_skip(census, request, header, dtypes[label], cause):
                skipped.append(Skipped(label, reason))
                continue
            columns.append(column := settle(census, request.kinds.get(label), dtypes[label]))
            marginals.append(_marginal_of_levels(census, column) if column.has_levels else census.marginal)
        _check_levels_in_all(columns)
        missing = {label: census.missing for label, census in zip(request.labels, censuses)}
        return cls(header, request, parts, columns, marginals, missing, skipped, size)


def read_rows(part: Weighted, columns: Sequence[Column]) -> Rows:
    series = series_of(part.frame, [column.label for column in columns])
    return Rows([cells.read(each, column) for each, column in zip(series, columns)], part.weights)


def series_of(frame: pd.DataFrame, labels: Sequence[Hashable]) -> list[pd.Series]:
    where = positions(frame)
    if missing := [label for label in labels if label not in where]:
        raise DataError(
            f"The model needs {listing(missing)}, which this table lacks.{did_you_mean(missing[0], where)} "
            f"{contents(frame)}"
        )
    return [frame[label] for label in labels]


def _take_census(part: Weighted, request: Request, whole: bool) -> tuple[float, tuple[Census, ...]]:
    """One partition among many is sketched, so that its values never travel."""
    size = len(part.frame) if part.weights is None else float(part.weights.sum())
    pairs = zip(request.labels, series_of(part.frame, request.labels))
    censuses = (Census.of(label, series, request.kinds.get(label), part.weights) for label, series in pairs)
    return size, tuple(each if whole else replace(each, marginal=each.marginal.sketch()) for each in censuses)


def _reason_to_skip(census: Census, request: Request, header: pd.DataFrame, dtype: Any, cause: str) -> str | None:
    label, has_levels = census.column.label, census.column.has_levels
    declared = request.kinds.get(label) == "categorical" or isinstance(dtype, pd.CategoricalDtype)
    if has_levels and not declared and (problem := disguise(label, census.counts)):
        raise DataError(f"{problem}. If its values are categories, use astype('category'). {contents(header)}")
    reason = unusable_because(census)
    if request.numeric_only and not reason:
        reason = "categorical" if has_levels else "nearly empty" if census.present < FEWEST_ROWS else None
    if reason and label in request.named:
        raise DataError(
            f"Column {label!r} cannot be used{' on the rows that are left' if cause else ''}: "
            f"{_EXPLANATIONS.get(reason, f'it {reason}')}. {cause or contents(header)}"
        )
    if not reason and has_levels and not declared and (problem := respellings(label, census.counts)):
        raise DataError(f"{problem}. If they are different levels, use astype('category').")
    if not reason and census.level_count > MOST_LEVELS:
        raise DataError(
            f"Column {label!r} has more levels than the limit of {MOST_LEVELS:,}. Merge its rare levels, or "
            "leave it out."
        )
    return reason


def _marginal_of_levels(census: Census, column: Column) -> Marginal:
    counts = np.array([census.counts[level] for level in column.levels], float)
    return Marginal(np.arange(float(len(counts))), np.cumsum(counts))


def _check_levels_in_all(columns: Sequence[Column]) -> None:
    if (total := sum(len(column.levels) for column in columns)) > MOST_LEVELS_IN_ALL:
        largest = sorted(columns, key=lambda column: -len(column.levels))[:5]
        raise DataError(
            f"The columns have {total:,} levels in all, more than the limit of {MOST_LEVELS_IN_ALL:,}. Merge rare "
            f"levels in, or leave out, some of {listing(column.label for column in largest)}."
        )


_EXPLANATIONS = {
    "empty": "it is empty. Leave it out",
    "nearly empty": f"it has fewer than {FEWEST_ROWS} values. Leave it out",
    "constant": "it is constant. Leave it out",
    "identifier-like": "it is identifier-like, with a value of its own for nearly every row. Leave it out or, "
    "if it is a measurement, give it a numeric dtype and a name other than an identifier's",
    "categorical": "it is categorical, and a power transform needs numbers. Leave it out",
}
