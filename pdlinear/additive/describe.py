"""From a result to the pieces of its record."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.extension import Extension
from pdlinear.additive.figures import covariance_of, stand_ins, unique_sums
from pdlinear.additive.outcome import Outcome
from pdlinear.additive.record import PairTerm, Score, Surface
from pdlinear.additive.regression import direction_of
from pdlinear.additive.result import Result
from pdlinear.additive.solution import Solution
from pdlinear.additive.terms import Variable
from pdlinear.additive.uncertainty import CurveErrors, Uncertainty
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.cubic import table_gains
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.monotone import nearest_monotone, strictly_monotone
from pdlinear.numerics.multinomial import Softmax


@dataclass(frozen=True)
class Description:
    """`design` holds the rows as they are. Columns are counted as in it, with 0 for the target."""

    design: Design
    result: Result

    @property
    def columns(self) -> list[int]:
        """The predictors that were kept."""
        return [term + 1 for term in range(self.design.predictor_count) if term not in self.design.dropped]

    def figures(self, column: int) -> dict[str, Any]:
        """The fields of a column's `AdditiveTerm` that come from the fit."""
        before, after = self._nonlinearities[column].tolist()
        shared = {"nonlinearity_before": before, "nonlinearity_after": after}
        solution, grid, term = self.result.solution, self.design.variables[column].grid, column - 1
        if not column:
            curve = self._extension(0, self.result.theta).endless()
            unknown = {
                "importance": np.nan,
                "unique": np.nan,
                "errors": None,
                "bias": None,
                "drift": np.zeros(2),
                "wander": np.zeros(2),
                "noise_factor": 1.0,
            }
            return shared | unknown | {"curve": curve, "df": solution.target_df + 1}
        curve, (drift, wander) = self._trusted(column, self._values[term])
        return shared | {
            **self._sizes(term),
            "curve": curve,
            "errors": self._errors[term].loose[grid.inliers],
            "bias": (self._errors[term].bias - self.result.shrinkage * self._values[term])[grid.inliers],
            "drift": drift,
            "wander": wander,
            "noise_factor": float(solution.noise_factors[solution.slices[term].start]),
        }

    def stand_ins(self, column: int) -> list[int]:
        return [term + 1 for term in self._stand_ins[column - 1]] if column else []

    def pairs(self) -> tuple[PairTerm, ...]:
        surfaces = zip(self.design.surfaces, self._surfaces(self.result.solution))
        return tuple(
            PairTerm(tuple(map(self.columns.index, basis.columns)), surface, **self._sizes(term))
            for term, (basis, surface) in enumerate(surfaces, self.design.predictor_count)
        )

    def outcome(self) -> Outcome | None:
        return self.result.outcome

    def softmax(self) -> Softmax | None:
        """With the means that were taken out of the curves put back."""
        if (softmax := self.result.softmax) is None:
            return None
        means = [self._means(each).sum() for each in (self.result.solution, *self.result.further)]
        return replace(softmax, intercepts=softmax.intercepts + np.array(means) @ softmax.slopes)

    def further(self) -> tuple[Score, ...]:
        scores = []
        for solution in self.result.further:
            values = self._centred(solution)
            curves = tuple(self._trusted(j, values[j - 1])[0] for j in self.columns)
            scores.append(Score(curves, self._surfaces(solution)))
        return tuple(scores)

    def curves(self) -> list[KnotCurve]:
        """The kept predictors', then the target's, without the work of judging how far their trends can be trusted."""
        values = [self.result.theta, *self._values]
        return [self._extension(j, values[j]).endless() for j in (*self.columns, 0)]

    @property
    def r2(self) -> float:
        """In sample, of the curves as they are stored."""
        if self.result.is_log_odds:
            return self.result.r2
        weights = [
            self.result.theta,
            *(-values for values in (*self._values, *self.result.solution.curves[len(self._values) :])),
        ]
        flat = np.concatenate(weights)
        return float(np.clip(1 - flat @ self.design.tables.times(flat) / self.design.size, 0, 1))

    def _extension(self, column: int, values: Floats) -> Extension:
        return Extension(self.design.variables[column].grid, values, self.design.masses[column])

    def _trusted(self, column: int, values: Floats) -> tuple[KnotCurve, Floats]:
        variable, source, extension = self.design.variables[column], self, self._extension(column, values)
        if variable.kind != "linear" and any(column in each.clocks for each in self.design.episodes):
            source = self._usual
            usual = Extension(variable.grid, source._values[column - 1], self.design.usual.masses[column])
            extension = replace(extension, usual=usual, monotone=variable.is_monotone)
        return extension.trusted(source._errors[column - 1].fitted, source._noise_sd, self.result.plain_line)

    @cached_property
    def _usual(self) -> "Description":
        """Of the fit outside the episodes. Its curves are centred on all the rows, so episodes count in their level."""
        assert self.result.usual is not None
        return Description(self.design, self.result.usual)

    def _surfaces(self, solution: Solution) -> tuple[Surface, ...]:
        surfaces = []
        for basis, coefficients in zip(self.design.surfaces, solution.curves[self.design.predictor_count :]):
            grids = [self.design.variables[j].grid for j in basis.columns]
            first, second = basis.factors(coefficients)
            limit = np.abs(first @ second.T)[self.design.tables.pair(*basis.columns) > 1e-9].max()
            first, second = (
                np.vstack([each[:-1][grid.inliers], each[-1]]) for each, grid in zip((first, second), grids)
            )
            surfaces.append(Surface(first, second, float(limit)))
        return tuple(surfaces)

    def _sizes(self, term: int) -> dict[str, float]:
        solution = self.result.solution
        return {
            "importance": float(np.sqrt(max(self._covariance[term, term], 0))),
            "unique": float(self._unique[term]),
            # Lowess is no symmetric smoother, so among near copies a term's trace can fall below zero.
            "df": max(float(solution.ridge.edf[solution.slices[term]].sum()), 0.0),
        }

    def _means(self, solution: Solution) -> Floats:
        return np.array([mass @ values for mass, values in zip(self.design.masses[1:], solution.curves)])

    def _centred(self, solution: Solution) -> list[Floats]:
        """Each predictor's values at its slots, with mean zero. A gap that no training row had is at that mean."""
        curves = []
        for variable, mass, values in zip(self.design.variables[1:], self.design.masses[1:], solution.curves):
            values = values.copy()
            if sign := self._direction(variable, values, mass):
                own = slice(-1) if variable.is_monotone else variable.grid.inliers
                values[own] = strictly_monotone(values[own], mass[own], sign)
            values -= mass @ values
            values[-1] *= mass[-1] > 1e-12
            curves.append(values)
        return curves

    def _direction(self, variable: Variable, values: Floats, mass: Floats) -> int:
        """The way in which a curve must run, or does but for turns that are smaller than noise. Otherwise 0."""
        if variable.is_monotone:
            return direction_of(variable, values[:-1], mass[:-1])
        if variable.grid.levels or variable.grid.period is not None or variable.span or variable.degree:
            return 0
        values, mass = values[variable.grid.inliers], mass[variable.grid.inliers]
        sign = 1 if values[-1] > values[0] else -1
        in_turns = mass @ (values - nearest_monotone(values, mass, sign)) ** 2
        return sign * bool(0 < in_turns < min(2 * self._noise_sd**2 / self.design.size, float(mass @ values**2) / 50))

    @cached_property
    def _values(self) -> list[Floats]:
        return self._centred(self.result.solution)

    @property
    def _noise_sd(self) -> float:
        """Of one row's response, on the scale of the curves."""
        solution = self.result.solution
        return float(np.sqrt(solution.noise_variance * self.design.size / solution.gram.size))

    @cached_property
    def _covariance(self) -> Floats:
        return covariance_of(self.design.tables, self.result.solution.curves)

    @cached_property
    def _stand_ins(self) -> list[list[int]]:
        return stand_ins(self.design, self._covariance)

    @cached_property
    def _errors(self) -> dict[int, CurveErrors]:
        uncertainty = Uncertainty(self.result.design, self.result.solution)
        return {column - 1: uncertainty.of_term(column - 1) for column in self.columns}

    @cached_property
    def _unique(self) -> Floats:
        """As a share of the target's sum of squares or, for log odds, of its deviance."""
        mass = self.design.target.mass
        per_row = -2 * mass @ np.log(mass) if self.result.is_log_odds else 1.0
        return unique_sums(self.result.solution) / (per_row * self.design.size)

    @cached_property
    def _nonlinearities(self) -> Floats:
        """The cubic gain from each predictor to the target, before and after. The target gets their mean."""
        grids, tables = [variable.grid for variable in self.design.variables], self.design.tables
        gains = np.full((len(grids), 2), np.nan)
        if numeric := [] if grids[0].levels else [j for j in self.columns if not grids[j].levels]:
            curves = [self.result.theta, *self._values]
            both = {j: np.array([grids[j].unit_knots, curves[j][:-1]])[:, grids[j].inliers] for j in (0, *numeric)}
            pairs = [tables.pair(j, 0)[grids[j].inliers, grids[0].inliers] for j in numeric]
            gains[numeric] = table_gains(pairs, [both[j] for j in numeric], both[0])
            gains[0] = gains[numeric].mean(axis=0)
        return gains
