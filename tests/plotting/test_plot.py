import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import pdlinear


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def panels(figure):
    figure.canvas.draw()
    return {axes.get_xlabel(): axes for axes in figure.axes}


def test_ace_has_a_panel_for_each_variable_and_one_for_the_fit(fit):
    axes = panels(fit.linearize.plot())
    assert list(axes) == ["y", "Σφ", "a", "b", "g", "c"]
    assert len({axes[label].get_ylim() for label in "abcg"}) == 1
    assert [tick.get_text() for tick in axes["g"].get_xticklabels()] == ["north", "south", "west"]
    np.testing.assert_allclose(axes["b"].lines[0].get_ydata(), fit.linearize.curves().query("column == 'b'").value)
    np.testing.assert_allclose(axes["Σφ"].lines[-1].get_ydata(), fit.y)


def test_data_adds_partial_residuals_and_bands_add_a_fill(table, fit):
    bare = panels(fit.linearize.model.plot())["b"]
    full = panels(fit.linearize.plot(table, bands=fit.linearize.bootstrap(table, 5)))["b"]
    np.testing.assert_allclose(full.lines[-1].get_ydata(), fit.y - fit.a - fit.c - fit.g, atol=1e-12)
    assert len(full.collections) == len(bare.collections) + 1
    with pytest.raises(pdlinear.OptionError, match="bootstrap"):
        fit.linearize.plot(bands=table)


def test_yeojohnson_shows_transforms_and_pairs_before_and_after(table):
    fit = table.linearize.yeojohnson_fit()
    titles = [axes.get_title().split()[0] for axes in fit.linearize.plot().axes]
    assert sorted(titles[:4]) == sorted(name.split()[0] for name in fit.linearize.report()["transform"].drop("g"))
    assert titles[4:] == ["before"] * 4 + ["after"] * 4
    assert len(fit.head(0).linearize.plot().axes) == 4


def test_a_plain_frame_shows_its_most_curved_pair_first(rng):
    df = pd.DataFrame(rng.normal(size=(500, 3)), columns=list("pqr")).assign(s=lambda df: df.q**2 + df.p / 2)
    first = df.linearize.plot().axes[0]
    assert (first.get_xlabel(), first.get_ylabel()) == ("q", "s")


def test_labels_stay_text_and_dates_show_as_dates(table):
    df = table.assign(
        b=pd.Timestamp("2015", tz="Asia/Tokyo") + pd.to_timedelta(table.b * 365, unit="D"), g="$\\" + table.g + "$"
    )
    df = df.rename(columns={"a": r"$\bad{$", "y": "$_^$"})
    for frame in df, df.linearize.yeojohnson_fit():
        assert r"$\bad{$" in panels(frame.linearize.plot())
    axes = panels(df.linearize.ace("$_^$").linearize.plot(df))
    assert "2018" in [tick.get_text() for tick in axes["b"].get_xticklabels()]


def test_a_long_table_draws_a_bounded_number_of_points(rng):
    df = pd.DataFrame(rng.normal(size=(50_000, 2)))
    assert (
        max(len(line.get_xdata()) for axes in df.linearize.ace(1).linearize.plot(df).axes for line in axes.lines)
        == 2000
    )


def test_a_skewed_positive_column_gets_a_log_axis(table):
    axes = panels(table.assign(a=table.a**4).linearize.ace("y").linearize.plot())
    assert (axes["a"].get_xscale(), axes["b"].get_xscale()) == ("log", "linear")


def test_a_wide_fit_shows_its_most_important_panels(rng):
    df = pd.DataFrame(rng.normal(size=(500, 40))).add_prefix("x").assign(y=lambda df: 3 * df.x30 + df.x7)
    labels = list(panels(df.linearize.ace("y").linearize.plot()))
    assert labels[2:4] == ["x30", "x7"]
    assert len(labels) == 12


def test_one_panel_goes_on_the_users_axes_in_the_targets_units(table, fit):
    figure, axes = plt.subplots()
    assert fit.linearize.plot(table, columns="b", ax=axes, units="target") is figure
    x, y = axes.lines[0].get_data()
    assert y[9] == pytest.approx(fit.linearize.predict(table.assign(b=x[9])).mean(), abs=0.02)


@pytest.mark.filterwarnings("ignore::pdlinear.ExtrapolationWarning")
def test_residuals_do_not_set_the_range(table):
    df = table.assign(y=table.y.mask(table.index == 0, 40))
    model = pdlinear.fit_ace(df, "y", kinds={"y": "linear"})
    assert panels(model.plot(df))["b"].get_ylim()[1] < 8 < model.transform(df).y.max()
