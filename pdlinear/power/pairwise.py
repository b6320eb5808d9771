"""The Linearizer's search on pair tables, mended so that it cannot harm a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.numerics.tables import Tables
from pdlinear.power.candidates import Candidates
from pdlinear.power.descent import descend
from pdlinear.power.pairs import Following

_NARROW = 6  # columns, up to which a table can afford more starts, and moves of two columns at once
_SWEEPS, _TRIAL_SWEEPS, _JOINT_ROUNDS = 200, 2, 3
_RELATED_Z = 3.0
# Knots stand in for rows, so that smaller gains than these cannot be told from rounding.
_LEAST_GAIN_TO_BEND, _LEAST_GAIN_TO_STEP = 2e-4, 5e-5
# The penalty for bending, in units of noise: a share for any column, and one that neighbours divide.
# On simulated linear systems, noise exceeds it for a few columns in a hundred.
_PENALTY, _PENALTY_ALONE = 0.2, 2.2


@dataclass(frozen=True)
class Found:
    choices: Ints
    sweeps: int
    rested: bool


def related(strength: Floats, shared: Floats, threshold: float) -> Mask:
    """The columns that have a neighbour, and one that chance does not explain."""
    linked = (strength >= threshold) & (strength * np.sqrt(shared) > _RELATED_Z)
    return (linked & ~np.eye(len(linked), dtype=bool)).sum(axis=1) > 0


class Search:
    """Lowers the mean of the columns' nonlinearities, with a penalty for each column that bends."""

    def __init__(
        self, tables: Tables, candidates: Sequence[Candidates], marked: Mask, movable: Mask, penalised: bool
    ) -> None:
        self.following, self.marked = Following(tables, [each.raised for each in candidates]), marked
        self.costs = [each.costs for each in candidates]
        self.pairs, self.curves = self.following.pairs, self.following.curves
        shares = marked / np.maximum(marked.sum(axis=1, keepdims=True), 1)
        self.weights = shares + shares.T
        self.others = [np.flatnonzero(row) for row in self.weights]
        self.straight = np.zeros(len(candidates), np.intp)
        self.raw_r2, raw_gains = self.following.among(self.straight)
        # The order comes from the data, so that the order of the columns does not matter.
        ranking = [
            (-round(r2.sum(), 9), -abs(each.raised[2, 0] @ each.mass)) for r2, each in zip(self.raw_r2, candidates)
        ]
        self.order = sorted(np.flatnonzero(movable).tolist(), key=ranking.__getitem__)
        self.normal = self.straight.copy()
        self.normal[self.order] = [candidates[j].most_normal() for j in self.order]
        self.strongest = self._descend(self._weakness, self.normal, _TRIAL_SWEEPS).choices
        noise = ((1 - self.following.among(self.strongest)[0]) * self.weights / self.pairs.shared).sum(axis=1)
        penalties = noise * (_PENALTY + _PENALTY_ALONE / np.maximum((self.weights > 0).sum(axis=1), 1))
        # A curved column whose variance lies in a few rows must not be left raw to avoid its penalty.
        curved = ((raw_gains + raw_gains.T) * self.weights).sum(axis=1) > 4 * penalties
        self.penalties = penalised * (
            np.where(curved & [each.heavy_tailed for each in candidates], 0, penalties) + _LEAST_GAIN_TO_BEND
        )

    def best(self, margin: float) -> Found:
        """Search from the raw table, from the most correlated one and, if it is narrow, from the most normal.

        No step may take a column's summed R-squared below its raw value, raised by the share `margin`.
        """
        floors = (self.raw_r2 * self.marked).sum(axis=1) * (1 + margin) - 1e-12
        objective = partial(self._objective, floors)
        is_narrow = len(self.curves) <= _NARROW
        starts = dict.fromkeys(map(tuple, (self.strongest, self.straight, *[self.normal] * is_narrow)))
        trials = (self._descend(objective, np.array(each), _TRIAL_SWEEPS).choices for each in starts)
        kept = trials if is_narrow else [min(trials, key=self._total)]
        finished = [self._finish(floors, trial, is_narrow) for trial in kept]
        return min(Found(self.straight, 1, True), *finished, key=lambda each: self._total(each.choices))

    def _finish(self, floors: Floats, start: Ints, in_pairs: bool) -> Found:
        objective = partial(self._objective, floors)
        found = self._descend(objective, start, _SWEEPS)
        for _ in range(_JOINT_ROUNDS if in_pairs else 0):
            moved = self._move_in_pairs(floors, found.choices)
            if (moved == found.choices).all():
                break
            found = min(found, self._descend(objective, moved, _SWEEPS), key=lambda each: self._total(each.choices))
        return found

    def _descend(self, objective: Callable[[int, Ints], Floats], start: Ints, sweeps: int) -> Found:
        return Found(*descend(objective, start, self.order, self.weights > 0, sweeps, _LEAST_GAIN_TO_STEP))

    def _move_in_pairs(self, floors: Floats, start: Ints) -> Ints:
        """Two closely related columns stay straight only if they bend together, which single steps cannot do."""
        choices, ties = start.copy(), self.following.among(start)[0] * (self.weights > 0)
        partners = [(j, max((k for k in self.order if k != j), key=ties[j].__getitem__, default=j)) for j in self.order]
        for j, k in dict.fromkeys(tuple(sorted(pair, key=self.order.index)) for pair in partners if pair[0] != pair[1]):
            r2, gains = self.pairs.between(j, self.curves[j], k, self.curves[k])
            (own_scores, own_r2), (their_scores, their_r2) = self._score(j, choices, k), self._score(k, choices, j)
            scores = gains * self.weights[j, k] + own_scores[:, None] + their_scores
            now = choices[j], choices[k]
            for column, strengths in (
                (j, own_r2[:, None] + r2 * self.marked[j, k]),
                (k, their_r2 + r2 * self.marked[k, j]),
            ):
                scores[strengths < min(floors[column], strengths[now])] = np.inf
            best = np.unravel_index(scores.argmin(), scores.shape)
            if scores[best] < scores[now] - _LEAST_GAIN_TO_STEP:
                choices[[j, k]] = best
        return choices

    def _weakness(self, j: int, choices: Ints) -> Floats:
        return self.costs[j] - self.following.against(j, choices, self.others[j])[0] @ self.weights[j, self.others[j]]

    def _score(self, j: int, choices: Ints, apart_from: int | None = None) -> tuple[Floats, Floats]:
        """Each candidate's weighted nonlinearity and penalty, and its summed R-squared."""
        others = self.others[j] if apart_from is None else self.others[j][self.others[j] != apart_from]
        r2, gains = self.following.against(j, choices, others)
        scores = gains @ self.weights[j, others]
        scores[1:] += self.penalties[j] + self.costs[j][1:]
        return scores, r2 @ self.marked[j, others]

    def _objective(self, floors: Floats, j: int, choices: Ints) -> Floats:
        scores, strengths = self._score(j, choices)
        scores[strengths < min(floors[j], strengths[choices[j]])] = np.inf
        return scores

    def _total(self, choices: Ints) -> float:
        r2, gains = self.following.among(choices)
        if (r2 - self.raw_r2)[self.marked].sum() < -1e-12:
            return np.inf
        costs = sum(each[choice] for each, choice in zip(self.costs, choices))
        return float((gains * self.weights).sum() + self.penalties[choices > 0].sum() + costs)
