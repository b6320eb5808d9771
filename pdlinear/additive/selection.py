"""Which predictors do not earn their place."""

from collections.abc import Sequence

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.solution import Solution

# A term stays if the data make it this many times likelier than no term, which noise does about once in a hundred.
_LEAST_BAYES_FACTOR = 3.0


def idle_terms(design: Design, solutions: Sequence[Solution]) -> frozenset[int]:
    """Backward elimination. The weakest go first, so that of two stand-ins for each other one is kept.

    A predictor stays if any of the solutions needs it, or if it takes part in a pair term. One always stays.
    """
    paired = {column - 1 for surface in design.surfaces for column in surface.columns}
    candidates, idle = set(range(design.predictor_count)) - paired, set[int]()
    while candidates and len(idle) < design.predictor_count - 1:
        evidence = np.max([[each.evidence_for(term) for term in sorted(candidates)] for each in solutions], axis=0)
        # Columns with the same gaps tie in their likeliest block. Their other blocks decide then, and not rounding.
        best, whole = evidence.round(5).T
        weak = [sorted(candidates)[k] for k in np.lexsort((whole, best)) if best[k] < np.log(_LEAST_BAYES_FACTOR)]
        if not weak:
            break
        # Several go at once while many are weak, but never so many that all of a set of stand-ins could.
        going = weak[: max(1, len(weak) // 8)]
        idle.update(going)
        candidates.difference_update(going)
        solutions = [each.without(going).smoothed(1) for each in solutions]
    return frozenset(idle)
