"""A short tour: `python -m pdlinear`."""

import pandas as pd
from statsmodels.datasets import statecrime

import pdlinear  # noqa: F401


def show(call: str, about: str, table: pd.DataFrame) -> None:
    print(f"\n>>> {call}\n{about}\n\n{table.to_string(float_format='{:.3f}'.format)}")


def main() -> None:
    df = statecrime.load_pandas().data[["murder", "violent", "poverty", "single", "hs_grad"]]
    print(f"df holds crime and census figures for {len(df)} US states and districts (statsmodels' statecrime).")

    report = df.linearize.report()
    show("df.linearize.report()", "Which columns are curved against which?", report.iloc[:, :5])

    report = df.linearize.yeojohnson_fit().linearize.report()
    show(
        "df.linearize.yeojohnson_fit().linearize.report()",
        "A power transform for each column, chosen to straighten the scatterplots.",
        report[["lambda", "nonlinearity_before", "nonlinearity_after", "skew_before", "skew_after"]],
    )

    fit = df.linearize.ace("murder")
    show(
        "fit = df.linearize.ace('murder'); fit.linearize.report()",
        f"The best curve for each variable. Adjusted R-squared: {fit.attrs['linearize']['r2_adj']:.2f}.",
        fit.linearize.report().iloc[:, :6],
    )
    rows = df.head(3)
    predictions = rows[["murder"]].assign(predicted=fit.linearize.predict(rows))
    show("fit.linearize.predict(df.head(3))", "Predictions come in the target's own units.", predictions)


if __name__ == "__main__":
    main()
