"""Choosing a form for every variable together, by how well the regression on them fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.tables import slices_of

# In a longer table a misfit can be significant and yet too small for anyone to see.
_MOST_ROWS_THAT_COUNT = 400
# In units of -2 log likelihood, for each unit of complexity. A form that another variable has costs a share of that,
# and each different form, the line included, costs one unit more.
_PENALTY, _REPEAT_SHARE = 6.0, 0.3
# Fits that leave less than this share of the variance are all exact, so the simplest is the best.
_EXACT = 1e-4


@dataclass(frozen=True)
class Option:
    """One form of one variable. `values` has shape (rows, terms). A target's `log_slope` is its mean log Jacobian."""

    name: str
    complexity: float
    values: Floats
    log_slope: float = 0.0


@dataclass(frozen=True)
class Regressions:
    """Every regression that takes one option of each variable, the target's last, and all of the `fixed` columns."""

    options: Sequence[Sequence[Option]]
    fixed: Floats
    weights: Floats
    rows: float

    def best(self) -> list[int]:
        """Descends from each variable's first option, and from each form that many variables could share."""
        starts = [
            [next((k for k, option in enumerate(each) if option.name == name), 0) for each in self.options]
            for name in (None, "x", "log(x)")
        ]
        return min(map(self._descend, dict.fromkeys(map(tuple, starts))), key=self.loss)

    def loss(self, choices: Sequence[int]) -> float:
        """-2 log likelihood of the target itself, as in Box and Cox (1964), plus the penalty for complexity."""
        chosen = [each[k] for each, k in zip(self.options, choices)]
        *predictors, [target] = (own[k] for own, k in zip(self._columns, choices))
        used = [column for each in predictors for column in each]
        covariance, with_target = self._covariance[np.ix_(used, used)], self._covariance[used, target]
        error = self._covariance[target, target] - with_target @ np.linalg.solve(
            covariance + 1e-10 * np.eye(len(used)), with_target
        )
        misfit = -1e3 if error < _EXACT else np.log(error) - 2 * (chosen[-1].log_slope - self._log_sds[target])
        names = [option.name for option in chosen]
        shares = [_REPEAT_SHARE if name in names[:k] else 1 for k, name in enumerate(names)]
        complexity = sum(share * option.complexity for share, option in zip(shares, chosen)) + len(set(names))
        return float(min(self.rows, _MOST_ROWS_THAT_COUNT) * misfit + _PENALTY * complexity)

    def _descend(self, start: Sequence[int]) -> list[int]:
        choices, before = list(start), None
        while choices != before:
            before = list(choices)
            for j, own in enumerate(self.options):
                losses = [self.loss([*choices[:j], k, *choices[j + 1 :]]) for k in range(len(own))]
                choices[j] = int(np.argmin(losses)) if min(losses) < losses[choices[j]] - 1e-6 else choices[j]
        return choices

    @cached_property
    def _columns(self) -> list[list[list[int]]]:
        own = iter(slices_of([option.values.shape[1] for each in self.options for option in each]))
        return [[list(range((place := next(own)).start, place.stop)) for _ in each] for each in self.options]

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats]:
        """The options' standardised columns, times the roots of the rows' shares; and the log of each one's spread."""
        values, shares = (
            np.hstack([option.values for each in self.options for option in each]),
            self.weights / self.weights.sum(),
        )
        values = values - shares @ values
        sizes = np.abs(values).max(axis=0) + 1e-300
        values *= np.sqrt(shares)[:, None] / sizes
        sds = np.linalg.norm(values, axis=0) + 1e-300
        return values / sds, np.log(sds) + np.log(sizes)

    @property
    def _log_sds(self) -> Floats:
        return self._scaled[1]

    @cached_property
    def _covariance(self) -> Floats:
        """Of the options' columns, given the fixed ones."""
        values, fixed = self._scaled[0], self.fixed * np.sqrt(self.weights)[:, None]
        values = values - fixed @ np.linalg.lstsq(fixed, values, rcond=1e-10)[0]
        return values.T @ values
