"""Which pairs of a frame's columns are curved, as they stand."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pdlinear.analysis.report import Row, row_per_column
from pdlinear.dependence.curvature import Curvature
from pdlinear.frames.checks import FEWEST_ROWS, listing
from pdlinear.frames.dataset import Dataset
from pdlinear.frames.labels import looks_misread
from pdlinear.frames.output import label_index, with_summary
from pdlinear.frames.partitions import AnyFrame, header_of
from pdlinear.frames.weights import Weighting
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.cubic import LEAST_GAIN
from pdlinear.numerics.knots import place_knots
from pdlinear.numerics.rows import Rows
from pdlinear.numerics.sample import sample
from pdlinear.power.fit import NUMBERS_AND_DATES, numeric_dataset, power_request

_LEVEL = 0.05
_GAIN_THAT_MATTERS = 0.02
# If a cubic takes up this share of what a line leaves and is still not significant, the rows are too few to tell.
_SHARE_THAT_RAISES_DOUBT = 0.25
_ROWS_FROM_DASK = 200_000
_NO_FIGURES: Row = {"verdict": "", "curved_against": "", "n_curved": 0, "largest_gain": np.nan, "skew": np.nan}


@dataclass(frozen=True)
class Diagnosis:
    """`rows` holds those without an outlier, centred. Matrices run from the row's column to the column's."""

    dataset: Dataset
    rows: Rows
    tests: Curvature

    @classmethod
    def of(cls, data: AnyFrame, weighting: Weighting, lenient: bool = False) -> "Diagnosis":
        """If `lenient`, no column can stop it: one that cannot be used is only noted."""
        request = replace(power_request(data, None, None, weighting), holding=NUMBERS_AND_DATES, lenient=lenient)
        dataset = numeric_dataset(data, request, weighting, int(looks_misread(header_of(data))) if lenient else 2)
        inliers = dataset.sample.inlier_rows
        if (rows := inliers.whole) is None:
            grids = [place_knots(marginal, 10) for marginal in dataset.marginals]
            rows = Rows(sample(inliers, grids, _ROWS_FROM_DASK / dataset.size))
        columns = np.array(rows.columns, ndmin=2)[: len(dataset.columns)]
        for values, (low, high) in zip(columns, dataset.sample.ranges):
            values -= low
            values /= high - low
            values -= np.nansum(values) / max(np.count_nonzero(values == values), 1)
        tests = Curvature.among(columns, rows.weights, rows.frequencies, FEWEST_ROWS)
        return cls(dataset, replace(rows, columns=list(columns)), tests)

    @property
    def labels(self) -> list[Hashable]:
        return [column.label for column in self.dataset.columns]

    @cached_property
    def gain(self) -> Floats:
        return np.fmax(self.tests.gain, self.tests.gain.T) * (1 - np.eye(len(self.labels)))

    @cached_property
    def curved(self) -> Mask:
        width = len(self.labels)
        return self._either_way(self.tests.pvalue < _LEVEL / max(width * (width - 1), 1))

    @cached_property
    def verdicts(self) -> np.ndarray:
        tests = self.tests
        unclear = (tests.rows < FEWEST_ROWS - 1e-6) | self._either_way(
            tests.gain > _SHARE_THAT_RAISES_DOUBT * (1 - tests.r**2)
        )
        return np.where(self.curved, "curved", np.where(unclear, "too few rows", "straight"))

    def by_pair(self) -> pd.DataFrame:
        first, second = pairs = np.triu_indices(len(self.labels), 1)
        tests, labels = self.tests, label_index(self.labels)
        figures = {
            "n_obs": np.round(tests.rows[pairs]).astype(int),
            "r": tests.r[pairs],
            "gain": self.gain[pairs],
            "gain_forward": tests.gain[pairs],
            "gain_backward": tests.gain.T[pairs],
            "pvalue": np.minimum(2 * np.minimum(tests.pvalue, tests.pvalue.T), 1)[pairs],
            "verdict": self.verdicts[pairs],
        }
        index = pd.MultiIndex(levels=[labels, labels], codes=[first, second], names=["first", "second"])
        return with_summary(pd.DataFrame(figures, index=index), self._summary())

    def by_column(self) -> pd.DataFrame:
        dataset = self.dataset
        rows = {label: self._row(j) for j, label in enumerate(self.labels)}
        # With no numeric column at all, this row only names the figures.
        rows = rows or {object(): _NO_FIGURES | {"n_missing": 0, "n_wild": 0, "note": ""}}
        return with_summary(row_per_column(rows, dataset.skipped, dataset.request.labels), self._summary())

    def _row(self, j: int) -> Row:
        gains, labels, values = np.nan_to_num(self.gain[j]), self.labels, self.rows.columns[j]
        against = [labels[k] for k in np.argsort(-gains, kind="stable") if self.curved[j, k]]
        # Noise leaves a few pairs unclear in any short, wide table, so only the most curved pair speaks for a column.
        verdict = "curved" if against else str(self.verdicts[j, gains.argmax()])
        weights = (values == values) * (1.0 if self.rows.weights is None else self.rows.weights)
        shares, values = weights / (weights.sum() + 1e-300), np.nan_to_num(values)
        values = values - shares @ values
        squares = values * values * shares
        return {
            "verdict": verdict,
            "curved_against": listing(against, 5),
            "n_curved": len(against),
            "largest_gain": gains.max(),
            "skew": squares @ values / (squares.sum() ** 1.5 + 1e-300),
            "n_missing": self.dataset.missing[labels[j]],
            "n_wild": self.dataset.sample.outlier_counts[j],
            "note": "",
        }

    def _either_way(self, marked: Mask) -> Mask:
        """The pairs that are marked in a direction in which their gain is large enough to matter."""
        tests = self.tests
        # Close relations show their curves in a small gain, so the bar drops with the unexplained share.
        bent = marked & (tests.gain >= np.clip((1 - tests.r**2) / 4, LEAST_GAIN, _GAIN_THAT_MATTERS))
        # A line plus skewed noise looks curved backwards. It is still a line: straight, with even spread.
        line = (tests.gain + tests.unevenness / 3 < tests.gain.T / 8) & (tests.r**2 > tests.gain.T / 2)
        return (bent | bent.T) & ~(line | line.T)

    def _summary(self) -> dict[str, object]:
        size = round(self.rows.size) if self.labels else round(self.dataset.size)
        return {"method": "diagnosis", "n_obs": size, "n_curved_pairs": int(self.curved.sum()) // 2}
