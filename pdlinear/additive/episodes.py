"""Episodes: short stretches of time, such as a sale or an outage, in which the target leaves its usual course.

A forecast rests on the ends of the curves, where a few rows decide. An episode would bend the target's curve so as to
look small, and a late one would pass for a new trend. So both are settled on the *usual* rows alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pdlinear.additive.calendar import Calendar
from pdlinear.additive.design import Design, scores_of
from pdlinear.additive.regression import roughly
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.bases import centred
from pdlinear.numerics.grid import midranks
from pdlinear.numerics.located import Located

# A column whose ranks correlate this closely with time could take an episode into its own curve.
_CLOCK_CORRELATION = 0.9


def find_episodes(design: Design, times: Sequence[int]) -> Design:
    """The design with any episodes that there are along these columns."""
    if not times:
        return design
    ranks = [_standardized_ranks(mass) for mass in design.masses]
    calendars = [Calendar(j, design.variables[j].grid, _clocks(design, ranks, j)) for j in times]
    suspected = _marked(design, _first_fit(design), calendars, with_clocks=False)
    if not suspected.episodes:
        return design
    # A sharp bend stands out too, until the curves are fitted to the other rows and run on along it.
    return _marked(design, roughly(_first_fit(suspected.usual)), suspected.episodes, with_clocks=True)


def _first_fit(design: Design) -> Solution:
    return design.pilot.with_target(design.target.likeliest_trend(design.pilot.ridge.residual_table)[0])


def _marked(design: Design, fit: Solution, calendars: Sequence[Calendar], with_clocks: bool) -> Design:
    """With the episodes in what the fit leaves, with or without the help of each calendar's clocks."""
    asked = [replace(each, clocks=()) for each in calendars] if with_clocks else calendars
    sums = design.rows.sum(
        partial(_totals, calendars=asked, theta=fit.theta, curves=fit.curves, surfaces=design.surfaces)
    )
    episodes = [found for each, totals in zip(calendars, sums) if (found := each.marked(totals)).in_episode.any()]
    if not episodes:
        return design
    marked = design.with_episodes(episodes)
    # Where the target is nearly always the same, its rare other values are all that there is to learn from.
    return marked if _varied(marked.usual) > _varied(design) / 2 else design


def _totals(
    rows: Located, calendars: Sequence[Calendar], theta: Floats, curves: list[Floats], surfaces: Sequence[SurfaceBasis]
) -> tuple[Floats, ...]:
    residuals = rows.curve(0, theta) - scores_of(rows, surfaces, curves, 0.0)
    return tuple(
        each.totals(rows, sum((rows.curve(j, curves[j - 1]) for j in each.clocks), residuals)) for each in calendars
    )


def _varied(design: Design) -> float:
    """The rows that do not hold the target's commonest value."""
    return design.size * (1 - design.target.mass.max())


def _standardized_ranks(mass: Floats) -> Floats:
    ranks = centred(np.append(midranks(mass[:-1]), 0.5), mass)
    return ranks / np.sqrt(mass @ ranks**2 + 1e-12)


def _clocks(design: Design, ranks: Sequence[Floats], time: int) -> tuple[int, ...]:
    slices = design.tables.slices
    weights = np.zeros(slices[-1].stop)
    weights[slices[time]] = ranks[time] / design.size
    products = design.tables.times(weights)
    close = [j for j in range(1, len(ranks)) if abs(ranks[j] @ products[slices[j]]) > _CLOCK_CORRELATION]
    return tuple(sorted({time, *(j for j in close if design.variables[j].kind not in ("categorical", "periodic"))}))
