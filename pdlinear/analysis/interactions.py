"""Which pairs of predictors have a joint effect that a model's single curves miss."""

from itertools import combinations

import numpy as np
import pandas as pd

from pdlinear.additive.fit import Problem
from pdlinear.additive.pair_test import score_pairs
from pdlinear.additive.record import AdditiveRecord
from pdlinear.analysis.refit import additive_recipe
from pdlinear.errors import DataError, ModelError
from pdlinear.frames.dataset import series_of
from pdlinear.frames.output import label_index, plain_label, with_summary
from pdlinear.frames.partitions import AnyFrame, header_of
from pdlinear.frames.weights import Weighting
from pdlinear.numerics.threads import one_blas_thread

MOST_PREDICTORS = 100


def interactions(record: AdditiveRecord, data: AnyFrame, given: Weighting) -> pd.DataFrame:
    if len(record.predictors) > MOST_PREDICTORS:
        raise ModelError(
            f"interactions() tests every pair of up to {MOST_PREDICTORS} predictors, but this model has "
            f"{len(record.predictors)}. Fit with select=True or predictors= first."
        )
    if len(record.predictors) < 2:
        raise ModelError("interactions() needs a model with two predictors or more.")
    series_of(header_of(data), [term.column.label for term in record.terms])
    problem = Problem.of(data, *additive_recipe(record, given, search_again=False))
    if problem.design.predictor_count < 2:
        raise DataError(
            "interactions() needs two predictors that vary in data. Pass the rows that the model was fitted on."
        )
    result = problem.plan.solve(problem.design)[1]
    pairs = list(combinations(range(problem.design.predictor_count), 2))
    with one_blas_thread():
        shares, pvalues = score_pairs(result.design, [result.solution, *result.further], pairs)
    labels = label_index([column.label for column in problem.dataset.columns[1:]])
    index = pd.MultiIndex(levels=[labels, labels], codes=np.transpose(pairs), names=["first", "second"])
    table = pd.DataFrame({"gain": shares * (1 - result.r2_predict), "pvalue": pvalues}, index=index)
    summary = {"method": "interactions", "target": plain_label(record.target.column.label)}
    return with_summary(table.take(np.lexsort((pvalues, -shares))), summary | {"n_obs": round(problem.dataset.size)})
