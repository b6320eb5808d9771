"""Measures of held-out predictions."""

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.grid import midranks
from pdlinear.record import Column

_LEAST_CHANCE = 1e-6


def r2(truth: Floats, misses: Floats, weights: Floats) -> float:
    return float(1 - weights @ misses**2 / (weights @ (truth - np.average(truth, weights=weights)) ** 2 + 1e-300))


def number_scores(target: Column, truth: Floats, guess: Floats, weights: Floats) -> dict[str, float]:
    misses, unit = truth - guess, np.ptp(truth) or 1.0
    if target.period is not None:
        misses = (misses + target.period / 2) % target.period - target.period / 2
    return {
        "r2": r2(truth / unit, misses / unit, weights),
        "rmse": float(unit * np.sqrt(np.average((misses / unit) ** 2, weights=weights))),
        "mae": float(np.average(np.abs(misses), weights=weights)),
    }


def chance_scores(codes: Ints, chances: Floats, weights: Floats) -> dict[str, float]:
    """With more than two levels, the AUC is the mean over levels of each against the rest."""
    own = chances[np.arange(len(codes)), codes].clip(_LEAST_CHANCE, 1)
    present = np.unique(codes)
    areas = [_auc(codes == code, chances[:, code], weights) for code in present] if len(present) > 1 else [np.nan]
    return {
        "accuracy": float(np.average(chances.argmax(axis=1) == codes, weights=weights)),
        "log_loss": float(-np.average(np.log(own), weights=weights)),
        "auc": float(np.mean(areas)),
    }


def _auc(is_event: np.ndarray, chance: Floats, weights: Floats) -> float:
    """The chance that an event outranks a non-event, a tie counting for half."""
    place = np.unique(chance, return_inverse=True)[1]
    return float(np.average(midranks(np.bincount(place, weights * ~is_event))[place], weights=weights * is_event))
