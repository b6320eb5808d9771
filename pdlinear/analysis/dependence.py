"""Maximal correlations between columns, and a test of independence built on them."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.errors import OptionError
from pdlinear.fitting.usable import complete_rows, grid_of
from pdlinear.frames.checks import FEWEST_ROWS, check_count, generator
from pdlinear.frames.column import Kind
from pdlinear.frames.kinds import check_kinds
from pdlinear.frames.labels import as_labels, find
from pdlinear.frames.output import label_index, plain_label, with_summary
from pdlinear.frames.table import Request, Rows, Table
from pdlinear.numerics.arrays import Floats, chunks
from pdlinear.numerics.grid import knot_count
from pdlinear.numerics.located import Located
from pdlinear.numerics.tables import Tables, tabulate
from pdlinear.progress import progress_bar
from pdlinear.solvers.maximal import Side, maximal_correlations

_CELLS_AT_ONCE = 1_000_000


def corr(frame: pd.DataFrame, columns: Any, kinds: Mapping[Any, Kind] | None) -> pd.DataFrame:
    declared = check_kinds(frame, kinds)
    named = [] if columns is None else as_labels(frame, columns, "column")
    table = Table.read(frame, Request(frame.columns.tolist() if columns is None else named, frozenset(named), declared))
    table.require_columns(2, "Correlations need two usable columns.")
    tables, width = _contingency_tables(table), len(table.columns)
    sides: dict[tuple[int, bytes], Side] = {}

    def side(j: int, counts: Floats) -> Side:
        if (key := (j, counts.tobytes())) not in sides:
            sides[key] = Side.of(counts, table.columns[j].has_levels)
        return sides[key]

    matrix = np.eye(width)
    for j, k in combinations(range(width), 2):
        pair = _occupied(tables.pair(j, k))
        matrix[j, k] = matrix[k, j] = np.nan
        if pair.sum() >= FEWEST_ROWS and min(pair.shape) > 1:
            estimate = maximal_correlations(pair[None], side(j, pair.sum(axis=1)), side(k, pair.sum(axis=0)))[1]
            matrix[j, k] = matrix[k, j] = estimate[0]
    labels = label_index([column.label for column in table.columns], None)
    skipped = {str(each.label): each.reason for each in table.skipped}
    return with_summary(
        pd.DataFrame(matrix, labels, labels), {"method": "corr", "n_obs": len(frame), "skipped": skipped}
    )


def independence_test(
    frame: pd.DataFrame, x: Hashable, y: Hashable, n_resamples: int, random_state: Any, progress: bool
) -> pd.DataFrame:
    from scipy.stats import random_table

    check_count("n_resamples", n_resamples, 1, 10_000_000)
    rng, labels = generator(random_state), find(frame, [x, y], "column")
    if len(labels) < 2:
        raise OptionError(f"x and y must be different columns, but both are {x!r}.")
    table = Table.read(frame, Request(labels, frozenset(labels)))
    table = complete_rows(table) if any(table.missing.values()) else table
    pair = _occupied(_contingency_tables(table).pair(0, 1))
    margins = pair.sum(axis=1), pair.sum(axis=0)
    sides = [Side.of(counts, column.has_levels) for counts, column in zip(margins, table.columns)]
    evidence, estimate = maximal_correlations(pair[None], *sides)
    # Permuting one column draws a table with these margins, which SciPy does without visiting the rows.
    permuted, as_strong = random_table(*(counts.astype(int) for counts in margins), seed=rng), 0
    with progress_bar(n_resamples, "permutations", progress) as bar:
        for batch in chunks(n_resamples, max(1, _CELLS_AT_ONCE // pair.size)):
            tables = permuted.rvs(batch.stop - batch.start).astype(float)
            as_strong += int((maximal_correlations(tables, *sides)[0] >= evidence - 1e-9 * abs(evidence)).sum())
            bar.update(len(tables))
    index = pd.MultiIndex.from_arrays([label_index([label]) for label in labels], names=["x", "y"])
    result = pd.DataFrame({"statistic": estimate, "pvalue": (1 + as_strong) / (1 + n_resamples)}, index=index)
    summary = {"method": "independence_test", "x": plain_label(labels[0]), "y": plain_label(labels[1])}
    return with_summary(result, summary | {"n_obs": round(table.size), "n_resamples": int(n_resamples)})


def _contingency_tables(table: Table) -> Tables:
    """Rows counted by the knot at or below them, so that only ranks matter and wild values cannot."""
    count = knot_count(4 * table.size, len(table.columns) // 2)
    grids = [grid_of(column, marginal, count) for column, marginal in zip(table.columns, table.marginals)]

    def count_rows(part: Rows) -> Tables:
        located = Located.of(grids, part.columns)
        return tabulate(replace(located, fractions=np.zeros_like(located.fractions)))

    return table.rows.sum(count_rows)


def _occupied(pair: Floats) -> Floats:
    return pair[pair.any(axis=1)][:, pair.any(axis=0)]
