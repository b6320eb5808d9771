"""Each fast kernel beside a slow, obvious twin."""

import numpy as np
import pandas as pd
import pytest
from helpers import crossed_table, summary
from scipy.linalg import block_diag
from sklearn.isotonic import IsotonicRegression

import pdlinear
from pdlinear.additive.gram import Gram
from pdlinear.additive.layout import Layout
from pdlinear.additive.leverage import Leverage
from pdlinear.additive.ridge import Ridge
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.lanczos import largest_eigenvalues
from pdlinear.numerics.located import Located
from pdlinear.numerics.monotone import nearest_monotone
from pdlinear.numerics.nodes import cross_products
from pdlinear.numerics.rows import Rows
from pdlinear.numerics.tables import Tables
from pdlinear.numerics.tabulate import tabulate


def shares(knots, values):
    """A column of hat functions for each knot, and one for the gaps."""
    hats = [np.interp(values, knots, unit) for unit in np.eye(len(knots))]
    return np.column_stack([*np.nan_to_num(hats), np.isnan(values)])


def located(rng, rows, weights=None):
    knots = [np.sort(np.append([0.0, 1.0], rng.random(count))) for count in (1, 4, 9)]
    columns = [np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)) for _ in knots]
    return Located.of([*map(Grid, knots)], Rows(columns, weights)), [*map(shares, knots, columns)]


@pytest.mark.parametrize("rows", [7, 270_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_pair_tables_are_the_cross_products_of_the_shares(rng, rows, weighted):
    weights = rng.random(rows) if weighted else None
    cells, dense = located(rng, rows, weights)
    design = np.hstack(dense)
    np.testing.assert_allclose(tabulate(cells).sums, design.T * cells.row_weights @ design, atol=1e-7)
    np.testing.assert_allclose(cells.shares().toarray(), design, atol=1e-9)


@pytest.mark.parametrize("layout", [Layout(), Layout((1, 3)), Layout((3,), by_rows=True)], ids=str)
def test_every_layout_holds_the_same_tables(rng, layout):
    cells, dense = located(rng, 200, rng.random(200))
    codes = rng.integers(7, size=(2, 200))
    cells = cells.with_column(3, 7, codes[0], np.zeros(200)).with_column(1, 7, codes[1], np.zeros(200))
    dense = [dense[0], np.eye(7)[codes[1]], dense[2], np.eye(7)[codes[0]]]
    first, rest = (layout.tabulate(cells.keep(rows), []) for rows in (slice(50), slice(50, None)))
    tables, design = first + rest + first - first, np.hstack(dense)
    whole = design.T * cells.weights @ design
    for j, k in np.ndindex(4, 4):
        np.testing.assert_allclose(tables.pair(j, k), dense[j].T * cells.weights @ dense[k], atol=1e-9)
        np.testing.assert_allclose(tables.mass(j), cells.weights @ dense[j], atol=1e-9)
    np.testing.assert_allclose(tables.with_first(), whole[:, :4], atol=1e-9)

    curves = [rng.normal(size=shape) for shape in ((4, 1), (7,), (12, 3), (7, 2))]
    basis, chosen = block_diag(curves[0], np.diag(curves[1]), *curves[2:]), np.array([0, 3, 8, 9, 12])
    projected, expected = tables.projected(curves), basis.T @ whole @ basis
    np.testing.assert_allclose(projected.times(np.eye(13)), expected, atol=1e-9)
    np.testing.assert_allclose(projected.diagonal(), expected.diagonal(), atol=1e-9)
    np.testing.assert_allclose(projected.subset(chosen).dense(), expected[np.ix_(chosen, chosen)], atol=1e-9)


def test_lanczos_steps_reach_the_largest_eigenvalue_from_below(rng):
    roots = rng.normal(size=(5, 40, 40)) + 0.3
    matrices = roots @ roots.transpose(0, 2, 1)
    found = largest_eigenvalues(
        lambda vectors: np.einsum("mjk,mk->mj", matrices, vectors), rng.normal(size=(5, 40)), 10
    )
    np.testing.assert_allclose(found, np.linalg.eigvalsh(matrices)[:, -1], rtol=1e-3)


def test_reading_and_summing_a_curve_are_products_with_the_shares(rng):
    cells, dense = located(rng, 300)
    curves, values = rng.normal(size=(12, 3)), rng.normal(size=300)
    np.testing.assert_allclose(cells.curves(2, curves), dense[2] @ curves, atol=1e-9)
    np.testing.assert_allclose(cells.curve(2, curves[:, 0]), dense[2] @ curves[:, 0], atol=1e-9)
    np.testing.assert_allclose(cells.sums(2, values), values @ dense[2], atol=1e-9)


@pytest.mark.parametrize("rows", [5, 20_000])
def test_a_surface_is_the_sum_of_the_products_of_its_curves(rng, rows):
    cells, dense = located(rng, rows)
    first, second = rng.normal(size=(7, 3)), rng.normal(size=(12, 3))
    slow = ((dense[1] @ first) * (dense[2] @ second)).sum(axis=1)
    np.testing.assert_allclose(cells.surface((1, 2), first, second), slow, atol=1e-9)


@pytest.mark.parametrize(("rows", "levels"), [(30, 4), (20_000, 4), (300, 2_500)])
def test_cross_products_by_nodes_are_those_of_the_rows(rng, rows, levels):
    cells, dense = located(rng, rows, rng.normal(size=rows))
    codes, effects = rng.integers(levels, size=rows), rng.normal(size=(levels, 2))
    cells = cells.with_column(0, levels, codes, np.zeros(rows))
    curves, others = rng.normal(size=(12, 3)), rng.normal(size=(7, 4))
    for column, first, at_rows in (0, effects, effects[codes]), (1, others, dense[1] @ others):
        products = np.einsum("ni,nj->nij", at_rows, dense[2] @ curves).reshape(rows, -1)
        found = cross_products(cells.columns([column, 2]), first, curves)
        np.testing.assert_allclose(found, products.T * cells.weights @ products, atol=1e-8)


def test_the_curves_around_a_trend_cost_few_steps(rng, monkeypatch):
    df = pd.DataFrame(rng.uniform(-1, 1, (4_000, 40)))
    df["y"] = (np.abs(df) + df**3).sum(axis=1) + rng.normal(size=4_000) / 50
    settled = pdlinear.fit_ace(df, "y").predict(df)
    monkeypatch.setattr("pdlinear.numerics.conjugate_gradients._MOST_STEPS", 8)
    np.testing.assert_allclose(pdlinear.fit_ace(df, "y").predict(df), settled, atol=1e-9)


@pytest.mark.parametrize("width", [20, 700])
def test_the_ridge_solution_is_the_direct_one(rng, width):
    design, penalties, target = rng.normal(size=(1500, width)), rng.lognormal(3, 2, width), rng.normal(size=(1500, 1))
    penalties[5] = np.inf
    gram = Gram(
        Tables(design.T @ design, (width,)), design.T @ target, target.T @ target, np.arange(width) // 10, [], 1500
    )
    used = np.isfinite(penalties)
    equations = gram.matrix.dense()[np.ix_(used, used)] + np.diag(penalties[used])
    direct = np.linalg.solve(equations, gram.cross[used])
    found, residual_sums = Ridge(gram, penalties).solve(np.ones(1))
    errors = np.sqrt(np.linalg.inv(equations).diagonal())
    assert np.std((found[used] - direct[:, 0]) / errors) < 0.02
    np.testing.assert_allclose(residual_sums, design.T @ (target[:, 0] - design @ found), atol=1e-9)
    assert found[5] == 0


def test_leverages_give_the_residuals_of_refits_without_each_row(rng):
    cells, dense = located(rng, 40)
    curves, target = [rng.normal(size=(each.shape[1], 2)) for each in dense[1:]], rng.normal(size=40)
    design = np.column_stack([np.ones(40), *map(np.matmul, dense[1:], curves)])

    def inverse(rows):
        return np.linalg.inv(design[rows].T @ design[rows] + np.eye(5))

    def residuals(rows):
        return target - design @ inverse(rows) @ design[rows].T @ target[rows]

    odds = Leverage(curves, inverse(slice(None)), 0.0, {}).odds(cells, [])
    slow = [residuals(np.arange(40) != row)[row] for row in range(40)]
    np.testing.assert_allclose(residuals(slice(None)) * (1 + odds), slow)


def test_the_nearest_monotone_curve_is_isotonic_regression(rng):
    values, mass = rng.normal(size=30).cumsum(), rng.random(30)
    slow = IsotonicRegression(increasing=False).fit_transform(np.arange(30), values, sample_weight=mass)
    np.testing.assert_allclose(nearest_monotone(values, mass, -1), slow, atol=1e-9)


def test_r2_from_the_tables_is_that_of_the_rows():
    fit = crossed_table().linearize.ace("y", interactions=[("a", "b"), ("c", "g")])
    residuals = fit.y - fit.drop(columns="y").sum(axis=1)
    assert summary(fit)["r2"] == pytest.approx(1 - np.mean(residuals**2), abs=1e-3)


def test_straight_terms_are_least_squares(rng):
    df = pd.DataFrame(rng.normal(size=(500, 3)), columns=list("aby")).assign(y=lambda df: df.y + df.a - 2 * df.b)
    model = pdlinear.fit_ace(df, "y", kinds=dict.fromkeys("aby", "linear"))
    design = df[["a", "b"]].assign(one=1).to_numpy()
    np.testing.assert_allclose(model.predict(df), design @ np.linalg.lstsq(design, df.y, rcond=None)[0], atol=0.03)
