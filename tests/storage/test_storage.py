import dataclasses
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, METHODS, summary

import pdlinear


@pytest.mark.parametrize("method", METHODS)
def test_a_fit_survives_parquet_pickle_and_json(table, method, tmp_path):
    fit = METHODS[method](table)
    fit.to_parquet(tmp_path / "fit.parquet")
    model = fit.linearize.model
    for copy in [
        pd.read_parquet(tmp_path / "fit.parquet").linearize.model,
        pickle.loads(pickle.dumps(fit)).linearize.model,
        pickle.loads(pickle.dumps(model)),
        pdlinear.Model.from_json(json.dumps(json.loads(model.to_json()), indent=2)),
        fit.head(0).linearize.model,
    ]:
        assert copy == model
        pd.testing.assert_frame_equal(copy.transform(table), fit, check_exact=True)
    assert json.loads(json.dumps(fit.attrs, allow_nan=False)) == fit.attrs


@pytest.mark.parametrize("name", ["ace", "ace_classes", "avas", "pairwise", "structural", "tetrad"])
def test_format_1_models_still_open(name):
    folder = FIXTURES / "format1"
    model, rows = pdlinear.Model.from_json((folder / f"{name}.json").read_text()), pd.read_csv(folder / "rows.csv")
    expected = json.loads((folder / "expected.json").read_text())[name]
    np.testing.assert_allclose(model.transform(rows)[["a", "b", "y"]], expected["transform"], atol=1e-10)
    assert model.report().nonlinearity_after.fillna(-1).tolist() == pytest.approx(expected["nonlinearity_after"])
    if "predict" in expected:
        assert model.predict(rows).tolist() == pytest.approx(expected["predict"])
    if "interval" in expected:
        np.testing.assert_allclose(model.predict_interval(rows), expected["interval"])


def test_ordinary_operations_keep_the_model(fit):
    for result in [pd.concat([fit, fit]), fit.astype({"a": "float32"}), fit.query("a > 0"), fit.assign(z=1)]:
        assert result.linearize.model == fit.linearize.model
    assert len(fit.melt()) == fit.size
    assert all(type(value) in (str, int, float, bool) for value in summary(fit).values())


def test_a_merge_drops_the_model_and_the_error_says_so(table, fit):
    with pytest.raises(pdlinear.ModelError, match=r"merge.*\.model"):
        fit.merge(table[["b"]], left_index=True, right_index=True).linearize.predict(table)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text.replace('"r2":0.', '"r2":0.1'),
        lambda text: text.replace('"terms"', '"items"'),
        lambda text: text.replace('"format":3', '"format":"two"'),
        lambda text: "[]",
        lambda text: "[" * 100_000,
    ],
)
def test_a_damaged_model_gets_a_clear_error(fit, damage):
    with pytest.raises(pdlinear.ModelError, match="damaged"):
        pdlinear.Model.from_json(damage(fit.linearize.model.to_json()))


def test_a_newer_format_asks_for_an_upgrade(fit):
    with pytest.raises(pdlinear.ModelError, match="format 3.*Upgrade"):
        pdlinear.Model.from_json(fit.linearize.model.to_json().replace('"format":3', '"format":4'))


def test_a_model_cannot_be_changed(table):
    model = pdlinear.fit_ace(table, "y")
    before = model.transform(table)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.anything = 1
    curves = model.curves()
    curves.loc[:, ["value", "share"]] = 0.0
    pd.testing.assert_frame_equal(model.transform(table), before)


def test_the_callers_frame_and_attrs_are_left_alone(table):
    table.attrs["source"] = {"by": "survey"}
    original = table.copy(deep=True)
    fit = table.linearize.ace("y", ["a"])
    assert fit.attrs["source"] == {"by": "survey"}
    fit.attrs["source"]["by"] = "someone else"
    fit.iloc[0, :3] = -1.0
    fit.index.name = fit.columns.name = "renamed"
    pd.testing.assert_frame_equal(table, original)
    assert table.attrs == {"source": {"by": "survey"}}
