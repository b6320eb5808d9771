"""Invariants, over generated frames."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS, assert_same_numbers, summary
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import pdlinear

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)

SHAPES = {
    "normal": lambda z: z,
    "skewed": np.exp,
    "bounded": np.tanh,
    "folded": np.square,
    "rounded": lambda z: np.round(2 * z),
    "mostly zero": lambda z: np.maximum(z - 0.7, 0),
    "binary": lambda z: z > 0.3,
    "text": lambda z: np.array(list("pqrs"))[np.digitize(z, [-1, 0, 1.5])],
}


@st.composite
def frames(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 10_000))), draw(st.integers(12, 300))
    common, noise = rng.normal(size=rows), draw(st.sampled_from([0.1, 0.7, 5]))
    names = [
        *draw(st.lists(st.sampled_from(list(SHAPES)), min_size=1, max_size=4)),
        draw(st.sampled_from(list(SHAPES)[:6])),
    ]
    columns = [SHAPES[name]((common + noise * rng.normal(size=rows)) / np.hypot(1, noise)) for name in names]
    frame = pd.DataFrame(dict(zip([*"abcd"[: len(names) - 1], "y"], columns)))
    return frame.mask(rng.random(frame.shape) < draw(st.sampled_from([0, 0, 0.05])))


def fitted(method, frame):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pdlinear.LinearizeWarning)
        try:
            return METHODS[method](frame)
        except pdlinear.DataError:
            assume(False)


@pytest.mark.filterwarnings("ignore::pdlinear.LinearizeWarning")
@pytest.mark.parametrize("method", METHODS)
@quick
@given(frames())
def test_a_fit_mirrors_its_frame_and_replays_from_json(method, frame):
    original = frame.copy(deep=True)
    fit = fitted(method, frame)
    pd.testing.assert_frame_equal(frame, original)
    pd.testing.assert_frame_equal(fit.isna(), frame.isna())
    assert not np.isinf(fit.select_dtypes("number")).any(axis=None)
    model = pdlinear.Model.from_json(fit.head(0).linearize.model.to_json())
    pd.testing.assert_frame_equal(model.transform(frame), fit, check_exact=True)
    pd.testing.assert_frame_equal(model.transform(frame.iloc[::3]), fit.iloc[::3])


@pytest.mark.parametrize("method", ["ace", "pairwise"])
@quick
@given(frames(), st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_order_and_units_do_not_matter(method, frame, scale, offset):
    numbers = frame.select_dtypes(float)
    # Zero bounds a target's predictions, and a power transform prefers round shifts in the column's own units.
    rescaled = (numbers + offset * (numbers.columns != "y")) * scale if method == "ace" else numbers
    moved = frame.assign(**rescaled).iloc[::-1, ::-1]
    fit, other = fitted(method, frame), fitted(method, moved).iloc[::-1, ::-1]
    report = fit.linearize.report()
    used = report.index[~report.note.str.startswith("passed")]
    assert_same_numbers(other[used], fit[used], 1e-5)


@quick
@given(frames())
def test_ace_scores_are_ordered_and_predictions_stay_near_the_data(frame):
    fit = fitted("ace", frame)
    assert 0 <= summary(fit)["r2_adj"] <= summary(fit)["r2"] <= 1
    assert 0 <= summary(fit)["r2_predict"] <= 1
    assume(not summary(fit)["n_wild_rows"])
    predicted, reach = fit.linearize.predict(frame.dropna()), frame.y.max() - frame.y.min()
    assert predicted.between(frame.y.min() - reach / 2, frame.y.max() + reach / 2).all()


@quick
@given(frames())
def test_pairwise_keeps_order_inverts_and_does_no_harm(frame):
    fit = fitted("pairwise", frame)
    report = fit.linearize.report().dropna(subset="lambda")
    pd.testing.assert_frame_equal(fit[report.index].rank(), frame[report.index].rank())
    assert_same_numbers(fit.linearize.inverse_transform(fit)[report.index], frame[report.index], 1e-8)
    assert report.nonlinearity_after.mean() <= report.nonlinearity_before.mean() + 1e-9
