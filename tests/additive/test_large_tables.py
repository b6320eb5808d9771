"""Tables whose size changes how their sums are held, or how many threads make them."""

import multiprocessing
import sys
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import METHODS, correlation, mixed_table, r_squared

import pdlinear
from pdlinear.additive.layout import Layout


def many_levels(rng, rows=6_000, levels=600, columns=1):
    x, z = rng.normal(size=(2, rows))
    codes, effects = rng.integers(levels, size=(columns, rows)), rng.normal(size=(columns, levels))
    df = pd.DataFrame({f"g{j}": pd.Categorical(each) for j, each in enumerate(codes)})
    signal = np.sin(2 * x) + x * z + np.take_along_axis(effects, codes, axis=1).sum(axis=0)
    return df.assign(x=x, z=z, unit=rng.integers(30, size=rows), y=signal + rng.normal(size=rows) / 2), effects


def peak_megabytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


OPTIONS = {
    "plain": {},
    "weights": {"weights": "weight"},
    "groups": {"groups": "unit"},
    "pairs": {"interactions": [("x", "z")]},
    "select": {"select": True},
    "two values": {"target": "event"},
}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=list(OPTIONS))
def test_a_fit_does_not_depend_on_how_its_tables_are_held(rng, monkeypatch, options):
    df = many_levels(rng, 3_000, 450)[0].assign(weight=rng.uniform(1, 2, 3_000), event=lambda df: 1 * (df.y > 0))
    found = []
    for layout in Layout((1,)), Layout((1,), by_rows=True), Layout():
        monkeypatch.setattr(Layout, "of", lambda *_, layout=layout, **__: layout)
        found.append(pdlinear.fit_ace(df, **{"target": "y", "predictors": ["g0", "x", "z"]} | options).predict(df))
    np.testing.assert_allclose(found[1], found[0], atol=1e-6)
    # Dense tables let some levels into the core, so they take another path to much the same fit.
    assert r_squared(found[2], found[0]) > 0.995


@pytest.mark.parametrize("layout", [Layout(), Layout((1,)), Layout((1,), by_rows=True)], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"groups": "unit"}, {"target": "event"}], ids=["plain", "groups", "two values"]
)
def test_an_empty_partition_changes_no_pair_term(rng, monkeypatch, layout, options):
    df = many_levels(rng, 900, 20)[0].assign(row=range(900), event=lambda df: 1 * (df.y > 0))
    monkeypatch.setattr(Layout, "of", lambda *_, **__: layout)
    options = {"target": "y", "predictors": ["g0", "x", "z"], "interactions": "auto"} | options
    lazy, eager = (each[each.row >= 300] for each in (dd.from_pandas(df, npartitions=3), df))
    found, expected = (pdlinear.fit_ace(each, **options) for each in (lazy, eager))
    assert "x:z" in found.report().index
    np.testing.assert_allclose(found.predict(eager), expected.predict(eager), atol=1e-6)


def test_thousands_of_levels_take_little_memory_and_are_all_found(rng):
    df, effects = many_levels(rng, 30_000, 1_500, columns=4)
    fit, peak = peak_megabytes(lambda: df.linearize.ace("y"))
    assert peak < 200
    assert correlation(fit.g3, effects[3][df.g3.cat.codes]) > 0.93


def test_many_levels_on_dask_give_the_same_model(rng):
    df = many_levels(rng)[0]
    found = pdlinear.fit_ace(dd.from_pandas(df, npartitions=3), "y").predict(df)
    np.testing.assert_allclose(found, pdlinear.fit_ace(df, "y").predict(df), atol=1e-4)


def test_hundreds_of_columns_take_little_memory_and_the_real_ones_come_first(rng):
    df = pd.DataFrame(rng.normal(size=(600, 450)))
    model, peak = peak_megabytes(
        lambda: pdlinear.fit_ace(df.assign(y=df[0] + df[1] ** 2 + rng.normal(size=600) / 2), "y")
    )
    assert peak < 120
    assert set(model.report().importance.nlargest(2).index) == {0, 1}


@pytest.mark.parametrize("method", ["ace", "pairwise", "tetrad"])
def test_the_number_of_threads_changes_no_digit(monkeypatch, method):
    df, fits = mixed_table(120_000), []
    for threads in "1", "4":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        fits.append(METHODS[method](df))
    pd.testing.assert_frame_equal(*fits, check_exact=True)
    assert fits[0].attrs == fits[1].attrs


@pytest.mark.parametrize("shape", [(600, 50), (600, 450)])
def test_the_number_of_threads_changes_no_digit_of_a_wide_fit(rng, monkeypatch, shape):
    df, models = pd.DataFrame(rng.normal(size=shape) + rng.normal(size=(600, 1))), []
    for threads in "1", "4":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        models.append(pdlinear.fit_ace(df, 0))
    assert models[0] == models[1]


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only there")
def test_a_forked_process_starts_threads_of_its_own():
    df = mixed_table(120_000)
    model = pdlinear.fit_ace(df, "y")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(pdlinear.fit_ace, (df, "y")).get(120) == model


def test_the_number_of_threads_changes_no_digit_of_a_pair_term(monkeypatch):
    df, fits = mixed_table(12_000), []
    for threads in "1", "4":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        fits.append(df.linearize.ace("y", interactions=[tuple(df.columns.drop("y")[:2])]))
    pd.testing.assert_frame_equal(*fits, check_exact=True)


def test_a_pair_with_nothing_to_add_is_allowed_in_a_wide_table(rng, monkeypatch):
    flag = rng.integers(2, size=200)
    df = pd.DataFrame({"a": flag, "b": 1 - flag, "y": flag + rng.normal(size=200)})
    expected = pdlinear.fit_ace(df, "y", interactions=[("a", "b")]).predict(df)
    monkeypatch.setattr(Layout, "of", lambda *_, **__: Layout(by_rows=True))
    np.testing.assert_allclose(pdlinear.fit_ace(df, "y", interactions=[("a", "b")]).predict(df), expected, atol=1e-6)


def test_labels_of_hundreds_of_classes_take_little_memory(rng):
    x = rng.uniform(0, 200, 2_000)
    model = pdlinear.fit_ace(pd.DataFrame({"x": x, "y": pd.Categorical(x.astype(int))}), "y")
    assert peak_megabytes(lambda: model.predict(pd.DataFrame({"x": x.repeat(35)})))[1] < 100
