"""Fitting ACE and AVAS to a frame."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.additive.describe import Description
from pdlinear.additive.design import FOLDS, Design
from pdlinear.additive.layout import Layout
from pdlinear.additive.options import AdditiveOptions
from pdlinear.additive.pair_search import Pair
from pdlinear.additive.record import AdditiveRecord, AdditiveTerm, Settings
from pdlinear.additive.result import Result
from pdlinear.additive.solve import Plan
from pdlinear.additive.terms import Variable
from pdlinear.errors import ConvergenceWarning, DataError, InputTypeError, OptionError, warn
from pdlinear.frames.checks import MOST_LEVELS, MOST_PAIR_TERMS, check_choice
from pdlinear.frames.dataset import Dataset, Request
from pdlinear.frames.kinds import check_kinds
from pdlinear.frames.labels import Labels, as_labels, find, positions
from pdlinear.frames.partitions import AnyFrame, header_of
from pdlinear.numerics.codes import are_codes, are_times
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.knots import MOST_KNOTS, knot_count, place_knots
from pdlinear.numerics.located import Located
from pdlinear.numerics.outliers import Range
from pdlinear.numerics.threads import one_blas_thread
from pdlinear.record import Column

_MOST_CODES = 400


@dataclass(frozen=True)
class Problem:
    """A frame read for a regression. The target is the dataset's first column."""

    dataset: Dataset
    options: AdditiveOptions
    design: Design
    plan: Plan

    @classmethod
    def of(cls, data: AnyFrame, request: Request, options: AdditiveOptions) -> "Problem":
        dataset = Dataset.read(data, request, options.weighting)
        _check_suits(dataset, options)
        count = knot_count(len(dataset.columns))
        variables = [_variable(dataset, j, count, options) for j in range(len(dataset.columns))]
        rows = dataset.rows.map(partial(Located.of, [variable.grid for variable in variables]))
        ranks = None if options.weighting.groups is None else dataset.group_ranks()
        layout = Layout.of(variables, dataset.size, copies=1 if ranks is None else FOLDS)
        design = Design(variables, rows, layout, ranks, max_iter=options.max_iter)
        bounds, pairs = _bounds(dataset, variables[0].grid), _pairs(dataset, options)
        plan = Plan(options.method, bounds, pairs, options.select, _times(dataset))
        return cls(dataset, options, design, plan)

    @one_blas_thread()
    def fit(self) -> AdditiveRecord:
        design, result = self.plan.solve(self.design)
        if not result.solution.converged:
            warn(
                f"{self.options.method} did not converge in {result.solution.n_iter} iterations. Raise max_iter, or "
                "fix the smoothing with span=.",
                ConvergenceWarning,
            )
        return self.record(design, result)

    def record(self, design: Design, result: Result) -> AdditiveRecord:
        dataset, options, described = self.dataset, self.options, Description(design, result)
        labels = [column.label for column in dataset.columns]
        dropped = tuple(dataset.columns[term + 1] for term in sorted(design.dropped))
        asked = None if self.plan.pairs is None else tuple((labels[j + 1], labels[k + 1]) for j, k in self.plan.pairs)
        record = AdditiveRecord(
            method=options.method,
            n_obs=dataset.size,
            n_iter=result.solution.n_iter,
            converged=result.solution.converged,
            terms=tuple(self._term(j, described) for j in (*described.columns, 0)),
            pairs=described.pairs(),
            r2=(r2 := described.r2),
            r2_adj=min(result.r2_adj, r2),
            r2_predict=result.r2_predict,
            n_missing_rows=dataset.missing[labels[0]],
            n_outlier_rows=self._outlier_rows(),
            error_df=design.size if design.group_ranks is None else float(design.group_ranks.max()),
            log_odds=result.is_log_odds,
            outcome=described.outcome(),
            softmax=described.softmax(),
            further=described.further(),
            settings=Settings(options.smoother, options.degree, options.max_iter, options.select, asked, dropped),
            **dataset.account(options.weighting),
        )
        if taken := [name for pair in record.pairs if (name := record.pair_name(pair)) in positions(dataset.header)]:
            raise DataError(
                f"A pair term would be named {taken[0]!r}, as a column of the table is. Rename that column."
            )
        return record

    def _term(self, j: int, described: Description) -> AdditiveTerm:
        dataset, column = self.dataset, self.dataset.columns[j]
        return AdditiveTerm(
            column,
            *dataset.full_range(j),
            n_missing=dataset.missing[column.label],
            n_outliers=dataset.sample.outlier_counts[j],
            span=self.options.span_of(column.label),
            confused_with=tuple(dataset.columns[k].label for k in described.stand_ins(j)),
            **described.figures(j),
        )

    def _outlier_rows(self) -> float:
        sample = self.dataset.sample
        return sample.size - sample.inlier_rows.sum(lambda part: part.size) if any(sample.outlier_counts) else 0.0


def additive_request(data: AnyFrame, target: Hashable, predictors: Labels, options: AdditiveOptions) -> Request:
    header = header_of(data)
    [target] = find(header, [target], "target")
    kinds = check_kinds(header, options.kinds)
    spans = find(header, options.span if isinstance(options.span, Mapping) else [], "span key")
    row_labels = options.weighting.labels(header)
    if predictors is None:
        others = {target, *row_labels.values()}
        labels, named = [label for label in header.columns.tolist() if label not in others], []
    else:
        labels = named = as_labels(header, predictors, "predictor")
    if target in labels:
        raise OptionError(f"The target {target!r} cannot also be a predictor. Take it out of predictors.")
    if "groups" in row_labels and row_labels["groups"] in (target, *labels):
        raise OptionError(
            f"{row_labels['groups']!r} names the groups, so it cannot also be the target or a predictor: a held-out "
            "group would have no value of its own. Leave it out of one of them."
        )
    if kinds.get(target) == "decreasing":
        raise OptionError(f"The curve of the target {target!r} always rises. Declare it 'monotone' instead.")
    paired = [label for pair in _named_pairs(header, options.interactions) for label in pair]
    if unused := [label for label in (*kinds, *spans) if label != target and label not in labels]:
        raise OptionError(f"{unused[0]!r} has a kind or a span, but is neither the target nor a predictor.")
    if unused := [label for label in paired if label not in labels]:
        raise OptionError(f"{unused[0]!r} is in interactions, but is not a predictor.")
    needed, may_be_ids = frozenset([target, *named, *kinds, *paired]), frozenset(labels) - {*kinds, *spans}
    return Request([target, *labels], needed, kinds, [target], gaps_count=True, may_be_ids=may_be_ids)


def _named_pairs(header: pd.DataFrame, interactions: Any) -> list[list[Hashable]]:
    if isinstance(interactions, str):
        check_choice("interactions", interactions, ["auto"])
    if interactions is None or isinstance(interactions, str):
        return []
    pairs = list(interactions) if pd.api.types.is_list_like(interactions) else [interactions]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputTypeError(
            f"interactions must be 'auto' or a list of pairs, such as [('a', 'b')], not {interactions!r}."
        )
    found = {frozenset(labels): labels for pair in pairs if (labels := find(header, pair, "interactions label"))}
    if alone := [labels for labels in found.values() if len(labels) < 2]:
        raise OptionError(f"A pair in interactions needs two different predictors, but has {alone[0][0]!r} twice.")
    if len(found) > MOST_PAIR_TERMS:
        raise OptionError(f"{len(found)} interactions are more than the limit of {MOST_PAIR_TERMS}. Try 'auto'.")
    return list(found.values())


def _pairs(dataset: Dataset, options: AdditiveOptions) -> tuple[Pair, ...] | None:
    if isinstance(options.interactions, str):
        return None
    where = {column.label: j for j, column in enumerate(dataset.columns[1:])}
    named = _named_pairs(dataset.header, options.interactions)
    return tuple((where[first], where[second]) for first, second in named if first in where and second in where)


def _check_suits(dataset: Dataset, options: AdditiveOptions) -> None:
    dataset.require_columns(2, "There is no usable predictor.")
    target = dataset.columns[0]
    if len(dataset.columns) > dataset.size and not options.allow_wide:
        raise DataError(
            f"{len(dataset.columns) - 1} predictors need more rows than the {dataset.size:.0f} that are usable. "
            "Choose fewer with predictors=."
        )
    if target.pooled:
        raise DataError(
            f"The target {target.label!r} has more levels than the limit of {MOST_LEVELS:,}. Merge rare ones."
        )
    if options.method == "avas" and (target.has_levels or target.period):
        raise DataError(f"AVAS needs a numeric target, but {target.label!r} is {target.kind}. Use ace() instead.")


def _variable(dataset: Dataset, j: int, count: int, options: AdditiveOptions) -> Variable:
    column: Column = dataset.columns[j]
    if column.has_levels:
        return Variable(Grid.of_levels(column.level_count), column.kind)
    # A table too wide for the usual number of knots has no room for more of them at codes.
    most_codes = _MOST_CODES if count == MOST_KNOTS else count
    codes = j > 0 and are_codes(dataset.sample.inlier_marginals[j], most_codes)
    grid = place_knots(dataset.marginals[j], most_codes if codes else count, dataset.sample.ranges[j], column.period)
    return Variable(grid, column.kind, options.smoother, options.span_of(column.label), options.degree, codes)


def _times(dataset: Dataset) -> tuple[int, ...]:
    """The predictors along which to look for episodes."""
    target = dataset.columns[0]
    if target.period or (target.has_levels and target.level_count > 2):
        return ()
    return tuple(
        j
        for j, (column, marginal) in enumerate(zip(dataset.columns, dataset.sample.inlier_marginals))
        if j and not column.has_levels and not column.period and are_times(marginal, column.holds == "dates")
    )


def _bounds(dataset: Dataset, grid: Grid) -> Range:
    """A target that is never negative stays so, a share stays under 1, and a floor or a cap with a tie holds."""
    if dataset.columns[0].has_levels or grid.period is not None:
        return -np.inf, np.inf
    smallest, largest = dataset.full_range(0)
    is_amount = dataset.columns[0].holds != "dates"
    low = 0.0 if is_amount and smallest >= 0 else -np.inf
    high = (0.0 if largest <= 0 else 1.0 if low == 0 and largest <= 1 else np.inf) if is_amount else np.inf
    return smallest if 0 in grid.ties else low, largest if len(grid) - 1 in grid.ties else high
