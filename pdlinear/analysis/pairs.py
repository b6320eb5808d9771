"""Which pairs of a frame's columns are curved, as they stand."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdlinear.analysis.report import row_per_column
from pdlinear.fitting.power import numeric_table, power_request
from pdlinear.fitting.survey import Survey
from pdlinear.frames.checks import FEWEST_ROWS, listing
from pdlinear.frames.output import label_index, with_summary
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.solvers.curvature import Curvature

_LEVEL = 0.05
_GAIN_THAT_MATTERS, _LEAST_GAIN = 0.02, 0.002


@dataclass(frozen=True)
class Diagnosis:
    """`columns` holds the rows without a wild cell, centred; matrices run from the row's column to the column's."""

    survey: Survey
    columns: Floats
    tests: Curvature

    @classmethod
    def of(cls, frame: pd.DataFrame, fewest_columns: int = 2) -> "Diagnosis":
        survey = Survey.of_tame_cells(numeric_table(frame, power_request(frame, None), fewest_columns))
        columns = np.array(survey.tame_rows.sum(lambda part: part.columns))
        for values, (low, high) in zip(columns, survey.ranges):
            values -= low
            values /= high - low
            values -= np.nanmean(values)
        return cls(survey, columns, Curvature.among(columns, FEWEST_ROWS))

    @property
    def labels(self) -> list[Hashable]:
        return [column.label for column in self.survey.table.columns]

    @cached_property
    def gain(self) -> Floats:
        return np.fmax(self.tests.gain, self.tests.gain.T) * (1 - np.eye(len(self.columns)))

    @cached_property
    def curved(self) -> Mask:
        tests, width = self.tests, len(self.columns)
        # Close relations show their curves in a small gain, so the bar drops with the unexplained share.
        large = tests.gain >= np.clip((1 - tests.r**2) / 4, _LEAST_GAIN, _GAIN_THAT_MATTERS)
        bent = large & (tests.pvalue < _LEVEL / max(width * (width - 1), 1))
        # A line plus skewed noise looks curved backwards. It is still a line: straight, with even spread.
        line = (tests.gain + tests.unevenness / 3 < tests.gain.T / 8) & (tests.r**2 > tests.gain.T / 2)
        return (bent | bent.T) & ~(line | line.T)

    def by_pair(self) -> pd.DataFrame:
        first, second = pairs = np.triu_indices(len(self.columns), 1)
        tests, labels = self.tests, label_index(self.labels)
        figures = {
            "n_obs": tests.rows[pairs].astype(int),
            "r": tests.r[pairs],
            "gain": self.gain[pairs],
            "gain_forward": tests.gain[pairs],
            "gain_backward": tests.gain.T[pairs],
            "pvalue": np.minimum(2 * np.minimum(tests.pvalue, tests.pvalue.T), 1)[pairs],
            "verdict": np.where(tests.rows < FEWEST_ROWS, "too few rows", np.where(self.curved, "curved", "straight"))[
                pairs
            ],
        }
        index = pd.MultiIndex(levels=[labels, labels], codes=[first, second], names=["first", "second"])
        return with_summary(pd.DataFrame(figures, index=index), self._summary())

    def by_column(self) -> pd.DataFrame:
        table, labels, rows = self.survey.table, self.labels, {}
        for j, (label, values) in enumerate(zip(labels, self.columns)):
            gains = np.nan_to_num(self.gain[j])
            against = [labels[k] for k in np.argsort(-gains, kind="stable") if self.curved[j, k]]
            squares = values * values
            rows[label] = {
                "verdict": "curved" if against else "straight",
                "curved_against": listing(against, 5),
                "n_curved": len(against),
                "largest_gain": gains.max(),
                "skew": np.nanmean(squares * values) / np.nanmean(squares) ** 1.5,
                "n_missing": table.missing[label],
                "n_wild": self.survey.wild[j],
                "note": "",
            }
        return with_summary(row_per_column(rows, table.skipped, table.request.labels), self._summary())

    def _summary(self) -> dict[str, object]:
        return {"method": "diagnosis", "n_obs": self.columns.shape[1], "n_curved_pairs": int(self.curved.sum()) // 2}
