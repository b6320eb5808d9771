"""Short stretches of time in which the target leaves its usual course."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_numbers, summary
from scipy.signal import lfilter

import pdlinear

pytestmark = pytest.mark.filterwarnings("ignore::pdlinear.ExtrapolationWarning")


def series(rng, rows=730, jump=0.0, length=10, ago=0, slope=10.0, correlation=0.0):
    """The past, with noise of sd 1 and a jump that ends so many rows ago, and half as many true values again."""
    day = np.arange(rows + rows // 2)
    df = pd.DataFrame({"t": pd.date_range("2020", periods=len(day)), "y": 50 + slope * day / rows})
    noise = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=len(day)))
    during = (day >= rows - ago - length) & (day < rows - ago)
    return df.assign(y=df.y + noise + jump * during)[:rows], df[rows:]


def miss(past, future, fit=pdlinear.fit_ace, **options):
    return np.sqrt(np.mean((fit(past, "y", **options).predict(future) - future.y) ** 2))


@pytest.mark.parametrize("slope", [10, 0, -10])
@pytest.mark.parametrize("jump", [-12, -4, 4, 12])
@pytest.mark.parametrize("fit", [pdlinear.fit_ace, pdlinear.fit_avas])
def test_the_last_days_do_not_set_the_forecast(rng, fit, jump, slope):
    assert np.median([miss(*series(rng, jump=jump, slope=slope), fit) for _ in range(5)]) < 0.4 + abs(jump) / 20


JUMPS = {
    "one day": {"jump": 12, "length": 1},
    "three wild days": {"jump": 40, "length": 3},
    "a month ago": {"jump": 40, "ago": 30},
    "a month long, last spring": {"jump": 12, "length": 35, "ago": 130},
    "a month long, small": {"jump": -4, "length": 35},
    "a week of a quarter": {"rows": 90, "jump": 4, "length": 7},
    "among correlated errors": {"rows": 200, "jump": 5, "length": 10, "correlation": 0.8},
}


@pytest.mark.parametrize("options", JUMPS.values(), ids=list(JUMPS))
def test_nor_does_any_other_short_stretch(rng, options):
    assert np.median([miss(*series(rng, **options)) for _ in range(7)]) < 1.2


CLOCKS = {
    "counted": lambda t: t.index,
    "business days, counted": lambda t: t.index + t.index // 5 * 2,
    "rounded years": lambda t: (2000 + t.index / 52).to_numpy().round(3),
    "irregular dates": lambda t: t + pd.to_timedelta(np.random.default_rng(0).normal(0, 1, len(t)), "D"),
    "with gaps": lambda t: t.mask(t.index.isin([5, 300, 301])),
    "with a mistyped year": lambda t: t.mask(t.index == 5, pd.Timestamp("1920")),
}


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=list(CLOCKS))
def test_time_may_come_in_any_form(rng, clock):
    frames = [pd.concat(series(rng, jump=12)).assign(t=lambda df: clock(df.t)) for _ in range(3)]
    assert np.median([miss(df[:730], df[730:]) for df in frames]) < 1.5


def test_a_column_that_runs_with_time_does_not_take_the_episode_over(rng):
    for _ in range(5):
        df = pd.concat(series(rng, jump=12, length=20)).assign(visits=np.cumsum(rng.gamma(5, size=1095)))
        assert miss(df[:730], df[730:]) < 4


def test_growth_keeps_its_log_and_its_weekdays(rng):
    day = np.arange(1095)
    df = pd.DataFrame({"t": day, "weekday": pd.Categorical(day % 7), "y": np.exp(day / 365 + (day % 7 > 4) / 3)})
    past = df.assign(y=df.y * rng.lognormal(0, 0.1, 1095) * np.where(day >= 716, 2.5, 1))[:730]
    ratios = pdlinear.fit_ace(past, "y").predict(df[770:900]) / df.y[770:900]
    assert ratios.between(0.85, 1.2).all()


def test_a_late_rush_does_not_set_the_chances(rng):
    day = np.arange(1095).repeat(20)
    chances = 0.1 + day / 7300
    df = pd.DataFrame({"t": day, "y": rng.random(len(day)) < chances + 0.5 * ((day >= 720) & (day < 730))})
    found = pdlinear.fit_ace(df[day < 730], "y").predict_proba(df[day >= 770]).iloc[:, 1]
    assert np.abs(found - chances[day >= 770]).max() < 0.08


def test_an_episode_changes_no_chance_within_the_range(rng):
    days, x = np.sort(rng.uniform(0, 100, 4_000)), rng.normal(size=4_000)
    numbers = pd.DataFrame({"t": days, "x": x, "y": np.sin(2 * x) + 4 * (days > 97) > 1 + rng.logistic(size=4_000)})
    dates = numbers.assign(t=pd.Timestamp("2020") + pd.to_timedelta(days, "D"))
    assert_same_numbers(*(pdlinear.fit_ace(df, "y").predict_proba(df) for df in (numbers, dates)))


def test_a_panel_with_a_late_jump(rng):
    firms = [pd.concat(series(rng, 200, jump=8, length=5)).assign(firm=firm) for firm in range(6)]
    df = pd.concat(firms).rename_axis("day").reset_index()
    assert miss(*(df[rows].drop(columns="day") for rows in (df.day < 200, df.day >= 200)), groups="firm") < 1.5


def test_the_curve_shows_the_episode_and_the_intervals_allow_for_it(rng):
    past, future = series(rng, jump=12, length=20)
    model = pdlinear.Model.from_json(pdlinear.fit_ace(past, "y").to_json())
    assert (model.predict(past) - past.y).tail(10).abs().mean() < 3
    assert (model.predict(future) - future.y)[10:].abs().max() < 1
    # The jump may have come to stay.
    limits = model.predict_interval(future, 0.9)
    assert (future.y + 12 < limits.upper)[40:].all()


def test_a_curve_that_must_rise_rises_past_a_jump(rng):
    past, future = series(rng, jump=12)
    found = pdlinear.fit_ace(past, "y", kinds={"t": "increasing"}).transform(pd.concat([past, future])).t
    assert found.is_monotonic_increasing


def test_a_declared_line_goes_on_as_that_line(rng):
    past, future = series(rng, jump=12)
    found = pdlinear.fit_ace(past, "y", kinds={"t": "linear"}).transform(pd.concat([past, future[:60]])).t
    assert np.ptp(np.diff(found)) < 1e-9


def test_a_wild_day_long_ago_leaves_future_times_invertible(rng):
    for _ in range(3):
        past, future = (each.assign(t=each.index) for each in series(rng, jump=12, length=1, ago=100))
        model = pdlinear.fit_ace(past, "y")
        assert_same_numbers(model.inverse_transform(model.transform(future[:60]))[["t"]], future[:60][["t"]])


def test_a_steady_bend_is_still_followed(rng):
    df = pd.DataFrame({"t": range(440), "y": (np.arange(440) / 100) ** 2})
    assert np.mean([miss(df.assign(y=df.y + rng.normal(0, 0.2, 440))[:400], df[400:]) for _ in range(8)]) < 0.4


def is_fitted_as_if_timeless(days, y):
    """Uneven times are known for what they are as dates, but not as numbers."""
    days, start = np.append(days, 1.1 * days.max()), pd.Timestamp("2020")
    frames = [pd.DataFrame({"t": t}) for t in (days, start + pd.to_timedelta(days, "D"))]
    return np.allclose(*(pdlinear.fit_ace(df[:-1].assign(y=y), "y").transform(df).t for df in frames), atol=1e-6)


ORDINARY = {
    "a line": (lambda rng, t: 5 * t + rng.normal(size=len(t)), 0.7),
    "widening noise": (lambda rng, t: rng.normal(size=len(t)) * np.exp(2 * t), 0.5),
    "a random walk": (lambda rng, t: np.cumsum(rng.normal(size=len(t))), 0.4),
    "levelling off": (lambda rng, t: 30 / (1 + np.exp(6 - 10 * t)) + rng.normal(size=len(t)), 0.6),
    "rare events": (lambda rng, t: np.isin(t, rng.choice(t, 8)), 0.9),
}


@pytest.mark.parametrize(("make", "least"), ORDINARY.values(), ids=list(ORDINARY))
def test_an_ordinary_series_seldom_has_episodes(rng, make, least):
    times = np.sort(rng.random((20, 700)))
    assert np.mean([is_fitted_as_if_timeless(700 * t, make(rng, t)) for t in times]) >= least


def test_the_thin_tail_of_birth_dates_is_no_episode(rng):
    days = np.sort(rng.normal(5_000, 1_000, 500))
    assert is_fitted_as_if_timeless(days, rng.normal(size=500) + 8 * (np.arange(500) > 490))


def test_uneven_numbers_are_no_times(rng):
    days = np.sort(rng.uniform(0, 500, 500))
    assert not is_fitted_as_if_timeless(days, rng.normal(size=500) + 8 * (np.arange(500) > 490))


def test_the_same_episodes_are_found_however_the_rows_come(rng):
    past, future = series(rng, 300, jump=12)
    counts = rng.integers(1, 3, 300)
    repeated = past.loc[past.index.repeat(counts)]
    forecasts = [
        pdlinear.fit_ace(data, "y", **options).predict(future).to_frame()
        for data, options in [
            (past, {"frequencies": counts}),
            (repeated.sample(frac=1, random_state=0), {}),
            (dd.from_pandas(repeated, npartitions=40), {}),
        ]
    ]
    for forecast in forecasts[1:]:
        assert_same_numbers(forecast, forecasts[0], 1e-4)


def test_bootstrap_bands_surround_curves_that_leave_an_episode_out(rng):
    past, _ = series(rng, 300, jump=12)
    bands = pdlinear.fit_ace(past, "y").bootstrap(past, 20, random_state=0)
    assert bands.value.between(bands.lower, bands.upper).mean() > 0.9
    assert summary(bands)["r2_interval"][0] > 0.7


def test_an_episode_may_hold_all_of_the_variance(rng):
    df = pd.DataFrame({"t": range(200), "y": rng.normal(size=200) + 1e30 * (np.arange(200) > 184)})
    assert pdlinear.Model.from_json(pdlinear.fit_ace(df, "y").to_json()).predict(df).notna().all()
