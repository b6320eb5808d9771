"""A short tour: `python -m pdlinear`."""

import pandas as pd
from statsmodels.datasets import grunfeld

import pdlinear  # noqa: F401


def show(call: str, about: str, table: pd.DataFrame) -> None:
    print(f"\n>>> {call}\n{about}\n\n{table.to_string(float_format='{:.3f}'.format, na_rep='')}")


def main() -> None:
    df = grunfeld.load_pandas().data
    print("df holds the investment, value and capital of 11 US firms over 20 years (statsmodels' grunfeld).")

    report = df.linearize.report()
    show(
        "df.linearize.report()",
        "Which columns are curved against which?",
        report[["verdict", "curved_against", "largest_gain", "skew", "note"]],
    )

    report = df.linearize.yeojohnson_fit().linearize.report()
    show(
        "df.linearize.yeojohnson_fit().linearize.report()",
        "A power transform for each column, chosen to straighten the scatterplots.",
        report[["transform", "nonlinearity_before", "nonlinearity_after", "skew_before", "skew_after"]],
    )

    fit = df.linearize.ace("invest")
    show(
        "fit = df.linearize.ace('invest'); fit.linearize.report()",
        f"The best curve for each variable. Held-out R-squared: {fit.attrs['linearize']['r2_predict']:.2f}.",
        fit.linearize.report()[["role", "shape", "importance", "unique", "df"]],
    )
    rows = df.head(3)
    predictions = rows[["invest"]].assign(predicted=fit.linearize.predict(rows))
    show("fit.linearize.predict(df.head(3))", "Predictions come in the target's own units.", predictions)
    show(
        "fit.linearize.effects(df).head(3)",
        "What each predictor adds, in those units.",
        fit.linearize.effects(df).head(3),
    )


if __name__ == "__main__":
    main()
