"""Maximal correlations between columns, and a test of independence built on them."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.dependence.maximal import Side, maximal_correlations, strengths
from pdlinear.errors import OptionError
from pdlinear.frames.checks import FEWEST_ROWS, RandomState, check_count, generator
from pdlinear.frames.dataset import Dataset, Request
from pdlinear.frames.kinds import check_kinds
from pdlinear.frames.labels import Labels, as_labels, find
from pdlinear.frames.output import label_index, plain_label, with_summary
from pdlinear.frames.periodic import Kind
from pdlinear.frames.weights import Weighting
from pdlinear.numerics.arrays import Floats, chunks
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.knots import knot_count, place_knots
from pdlinear.numerics.located import Located
from pdlinear.numerics.rows import Rows
from pdlinear.numerics.tables import Tables
from pdlinear.numerics.tabulate import tabulate_knots
from pdlinear.numerics.threads import in_parallel, one_blas_thread
from pdlinear.progress import progress_bar

_CELLS_AT_ONCE = 600_000
# With fewer rows than this in each cell, shuffling them is the quicker way to draw a table.
_ROWS_PER_CELL_TO_SHUFFLE = 7


def corr(frame: pd.DataFrame, columns: Labels, kinds: Mapping[Any, Kind] | None, weighting: Weighting) -> pd.DataFrame:
    declared = check_kinds(frame, kinds)
    named = [] if columns is None else as_labels(frame, columns, "column")
    others = weighting.labels(frame).values()
    chosen = [label for label in frame.columns.tolist() if label not in others] if columns is None else named
    dataset = Dataset.read(frame, Request(chosen, frozenset(named), declared), weighting)
    dataset.require_columns(2, "Correlations need two usable columns.")
    tables, width = _contingency_tables(dataset), len(dataset.columns)
    sides: dict[tuple[int, bytes], Side] = {}

    def side(j: int, counts: Floats) -> Side:
        if (key := (j, counts.tobytes())) not in sides:
            sides[key] = Side.of(counts, dataset.columns[j].has_levels)
        return sides[key]

    matrix = np.eye(width)
    for j, k in combinations(range(width), 2):
        pair = _occupied(tables.pair(j, k))
        matrix[j, k] = matrix[k, j] = np.nan
        if pair.sum() >= FEWEST_ROWS and min(pair.shape) > 1:
            estimate = maximal_correlations(pair[None], side(j, pair.sum(axis=1)), side(k, pair.sum(axis=0)))[1]
            matrix[j, k] = matrix[k, j] = estimate[0]
    labels = label_index([column.label for column in dataset.columns], None)
    skipped = {str(each.label): each.reason for each in dataset.skipped}
    return with_summary(
        pd.DataFrame(matrix, labels, labels), {"method": "corr", "n_obs": round(dataset.size), "skipped": skipped}
    )


def independence_test(
    frame: pd.DataFrame, x: Hashable, y: Hashable, n_resamples: int, random_state: RandomState, progress: bool
) -> pd.DataFrame:
    from scipy.stats import random_table

    check_count("n_resamples", n_resamples, 1, 10_000_000)
    rng, labels = generator(random_state), find(frame, [x, y], "column")
    if len(labels) < 2:
        raise OptionError(f"x and y must be different columns, but both are {x!r}.")
    dataset = Dataset.read(frame, Request(labels, frozenset(labels), required=labels))
    pair = _occupied(_contingency_tables(dataset).pair(0, 1))
    margins = pair.sum(axis=1), pair.sum(axis=0)
    sides = [Side.of(counts, column.has_levels) for counts, column in zip(margins, dataset.columns)]
    estimate, [observed] = maximal_correlations(pair[None], *sides)[1], strengths(pair[None], *sides)
    # Permuting one column draws a table with these margins, which SciPy can do without visiting the rows.
    permuted = random_table(*(counts.astype(int) for counts in margins))
    method = "boyett" if pair.sum() < _ROWS_PER_CELL_TO_SHUFFLE * pair.size else "patefield"

    def count_as_strong(job: tuple[slice, int]) -> int:
        batch, seed = job
        tables = permuted.rvs(batch.stop - batch.start, method=method, random_state=np.random.default_rng(seed))
        return int((strengths(tables, *sides) >= observed - 1e-6 * abs(observed)).sum())

    batches, as_strong = list(chunks(n_resamples, max(1, _CELLS_AT_ONCE // pair.size))), 0
    jobs = list(zip(batches, rng.integers(2**63, size=len(batches)).tolist()))
    with progress_bar(n_resamples, "permutations", progress) as bar, one_blas_thread():
        for batch, count in zip(batches, in_parallel(count_as_strong, jobs, n_resamples * pair.size)):
            as_strong += count
            bar.update(batch.stop - batch.start)
    index = pd.MultiIndex.from_arrays([label_index([label]) for label in labels], names=["x", "y"])
    result = pd.DataFrame({"statistic": estimate, "pvalue": (1 + as_strong) / (1 + n_resamples)}, index=index)
    summary = {"method": "independence_test", "x": plain_label(labels[0]), "y": plain_label(labels[1])}
    return with_summary(result, summary | {"n_obs": round(dataset.size), "n_resamples": int(n_resamples)})


def _contingency_tables(dataset: Dataset) -> Tables:
    """Rows counted by the knot at or below them, so that only ranks matter and outliers cannot."""
    count = knot_count(len(dataset.columns) // 2, wanted=7.25 * dataset.size**0.2)
    grids = [
        Grid.of_levels(column.level_count)
        if column.has_levels
        else place_knots(marginal, count, None, column.period, True)
        for column, marginal in zip(dataset.columns, dataset.marginals)
    ]

    def count_rows(part: Rows) -> Tables:
        located = Located.of(grids, part)
        return tabulate_knots(replace(located, fractions=[np.zeros(len(located))] * len(grids)))

    return dataset.rows.sum(count_rows)


def _occupied(pair: Floats) -> Floats:
    return pair[pair.any(axis=1)][:, pair.any(axis=0)]
