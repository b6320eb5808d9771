"""The stored text: other JSON tools, edits behind a valid checksum, and the formats of each release."""

import copy
import json
import warnings
import zlib

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, crossed_table

import pdlinear

MODELS = {
    "ace": lambda df: pdlinear.fit_ace(df, "y", interactions=[("a", "b"), ("c", "g")], select=True),
    "two_levels": lambda df: pdlinear.fit_ace(df.assign(y=np.where(df.y > 0, "up", "down")), "y"),
    "three_levels": lambda df: pdlinear.fit_ace(df.assign(y=pd.cut(df.y, 3, labels=list("uvw"))), "y"),
    "pairwise": lambda df: pdlinear.fit_yeojohnson(df.assign(y=np.exp(df.y))),
}
EDITS = [None, -1, 0, 7, 1e300, "text", [], [1], [[1]], {}, True]


def places(node, path=()):
    """Every key, and the first and last item of every list."""
    keys = node if isinstance(node, dict) else {0, len(node) - 1} if isinstance(node, list) and node else ()
    for key in keys:
        yield (*path, key)
        yield from places(node[key], (*path, key))


def sealed(model):
    body = json.dumps(model, sort_keys=True, separators=(",", ":"))
    return json.dumps({"format": 3, "checksum": zlib.crc32(body.encode()), "model": model})


@pytest.mark.parametrize("name", MODELS)
def test_an_edited_model_is_refused_or_works(rng, name):
    df = crossed_table(200)
    original = json.loads(MODELS[name](df).to_json())["model"]
    pdlinear.Model.from_json(sealed(original))
    paths, refused = list(places(original)), 0
    for _ in range(250):
        edited, (*parents, key) = copy.deepcopy(original), paths[rng.integers(len(paths))]
        node = edited
        for parent in parents:
            node = node[parent]
        node[key] = EDITS[rng.integers(len(EDITS))]
        with warnings.catch_warnings(action="ignore"):
            try:
                model = pdlinear.Model.from_json(sealed(edited))
                model.report(), model.curves(), repr(model), model.transform(df.drop(columns="y"))
                if name != "pairwise":
                    model.predict(df), model.effects(df.head(9)), model.predict_interval(df)
            except pdlinear.LinearizeError:
                refused += 1
    assert refused > 150


@pytest.mark.parametrize("name", MODELS)
def test_a_model_survives_tools_that_hold_every_number_as_a_double(name):
    model = MODELS[name](crossed_table(200).rename(columns={"d": 2**60 + 1}))

    def respell(digits):
        return int(float(digits)) if float(digits) % 1 == 0 and abs(float(digits)) < 1e21 else float(digits)

    rewritten = json.dumps(json.loads(model.to_json(), parse_int=respell, parse_float=respell), indent=2)
    assert pdlinear.Model.from_json(rewritten) == model


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("version", [2, 3])
def test_stored_models_still_open(version, name):
    folder = FIXTURES / f"format{version}"
    model, rows = pdlinear.Model.from_json((folder / f"{name}.json").read_text()), pd.read_csv(folder / "rows.csv")
    rows = rows if name == "pairwise" else rows.drop(columns="y")
    for method, expected in json.loads((folder / "expected.json").read_text())[name].items():
        found = pd.DataFrame(getattr(model, method)(rows)).select_dtypes("number")
        np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "dateutil/Europe/Paris", "+05:30"])
def test_time_zones_survive_in_levels_and_intervals(table, zone):
    if zone.startswith("dateutil") and pd.__version__.startswith("2.2."):
        pytest.skip("pandas 2.2 itself cannot make this timestamp")
    start = pd.Timestamp("2020-01-01", tz=zone)
    days = table.g.map({"north": 0, "south": 1, "west": 200})
    df = table.assign(g=start + pd.to_timedelta(days, unit="D"), y=start + pd.to_timedelta(table.y * 99, unit="D"))
    original = pdlinear.fit_ace(df, "y", kinds={"g": "categorical"})
    model = pdlinear.Model.from_json(original.to_json())
    assert model.transform(df).g.nunique() == 3
    for stamp in [model.predict_interval(df).lower[0], model.curves().query("column == 'g'").x.iloc[-1]]:
        assert stamp.utcoffset() == stamp.tz_convert(start.tz).utcoffset()
