import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import mixed_table

import pdlinear

FITS = {
    "ace": lambda data: pdlinear.fit_ace(data, "y"),
    "weighted": lambda data: pdlinear.fit_ace(data, "y", ["a", "g"], weights="b"),
    "avas": lambda data: pdlinear.fit_avas(data, "y"),
    "pairwise": pdlinear.fit_yeojohnson,
    "tetrad": lambda data: pdlinear.fit_yeojohnson(data, method="tetrad"),
    "structural": lambda data: pdlinear.fit_yeojohnson(data, method="structural"),
}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as workers, Client(workers):
        yield


@pytest.fixture(scope="module")
def whole():
    """Sorted, with gaps, a wild row, and a level that only the last partition has."""
    df = mixed_table(60_000).sort_values("a", ignore_index=True)
    df.loc[59_900:, "g"] = "island"
    df.loc[:99, "c"] = np.nan
    df.loc[500, "y"] = 1e7
    df["row_id"] = df.index
    return df


def partitioned(df, cuts=(0, 7, 7, 100, 20_000, 45_000, 59_000)):
    pieces = [df.iloc[start:stop] for start, stop in zip(cuts, [*cuts[1:], len(df)])]
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=df.head(0), verify_meta=False)


@pytest.mark.parametrize("method", FITS)
def test_matches_the_pandas_fit(whole, method):
    model, expected = FITS[method](partitioned(whole)), FITS[method](whole)
    tame = whole.drop(index=500)
    assert model.transform(tame).corrwith(expected.transform(tame), numeric_only=True).min() > 0.999
    assert model.summary["n_obs"] == expected.summary["n_obs"]
    assert model.report()[["n_missing", "note"]].equals(expected.report()[["n_missing", "note"]])


def test_passes_are_few_and_the_frame_is_never_gathered(whole, tmp_path):
    def noted(part):
        with open(tmp_path / "reads", "a") as log:
            log.write(f"{len(part)}\n")
        return part

    clean = whole.iloc[1000:]
    pdlinear.fit_ace(dd.from_pandas(clean, npartitions=4).map_partitions(noted, meta=clean.head(0)), "y")
    assert (tmp_path / "reads").read_text().split() == ["14750"] * 12


@pytest.mark.filterwarnings("ignore::pdlinear.ExtrapolationWarning")
def test_transform_and_predict_are_lazy(whole):
    model, data = FITS["ace"](whole), partitioned(whole)
    for method in "transform", "predict", "predict_interval":
        lazy = getattr(model, method)(data)
        assert dask.is_dask_collection(lazy)
        np.testing.assert_array_equal(lazy.compute(), getattr(model, method)(whole))
    with pytest.raises(pdlinear.DataError, match="needs 'a'"):
        model.transform(data.drop(columns="a"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda df: df.assign(a=df.a.mask(df.index == 900, np.inf)),
        lambda df: df.assign(a=df.a.round(1).astype(str).mask(df.index == 900, "?")),
        lambda df: df.assign(y=1.0),
        lambda df: df.head(9),
        lambda df: df.rename(columns={"y": "Y"}),
    ],
)
def test_bad_input_gets_the_same_error_as_in_pandas(whole, spoil):
    df, messages = spoil(whole.head(1000)), []
    for data in df, partitioned(df, (0, 5, 500)):
        with pytest.raises(pdlinear.LinearizeError) as caught:
            FITS["ace"](data)
        messages.append((caught.type, str(caught.value).partition("The table has")[0]))
    assert messages[0] == messages[1]


def test_an_array_of_weights_is_refused(whole):
    with pytest.raises(pdlinear.InputTypeError, match="column label"):
        pdlinear.fit_ace(dd.from_pandas(pd.DataFrame(whole), npartitions=2), "y", weights=np.ones(len(whole)))
