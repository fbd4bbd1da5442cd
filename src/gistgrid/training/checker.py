"""Trains the checker, a logistic regression, on verdicts about the writer's own summaries."""

import logging
from collections.abc import Sequence
from itertools import compress

import numpy as np

from gistgrid.datasets.labelled import Verdict
from gistgrid.engine.checker import evidence
from gistgrid.engine.network import Layers
from gistgrid.weights.checkpoint import Floats

log = logging.getLogger(__name__)

_FOLDS = 10
_RIDGE = 8.0
_NEWTON_STEPS = 15
_LENGTH_MARGIN = 1.15
_sigmoid = Layers(np, {}).sigmoid


def train_checker(
    verdicts: Sequence[Verdict], max_wrong_share: float
) -> tuple[dict[str, Floats], dict[str, float], dict[str, float]]:
    """The weights, the thresholds, and the cross-validated scores (out of 100) at them."""
    signs, right = signs_and_answers(verdicts)
    chances = cross_validated(signs, right)
    threshold = lowest_safe_threshold(chances, right, max_wrong_share)
    if threshold > 1:
        log.warning("No check keeps to max_wrong_share = %s, so this model's auto style will quote.", max_wrong_share)
    weight, bias = _regress(signs, right)
    passed = chances >= threshold
    scores = {
        "wrong_unchecked": 100 * float(1 - right.mean()),
        "passed": 100 * float(passed.mean()),
        "wrong_of_passed": 100 * float((1 - right[passed]).sum() / max(passed.sum(), 1)),
    }
    longest = max((v.brief.words for v in compress(verdicts, passed)), default=0)
    thresholds = {"faithful": threshold, "checkable_words": round(_LENGTH_MARGIN * longest)}
    return {"faithful.weight": weight[:, None], "faithful.bias": bias}, thresholds, scores


def signs_and_answers(verdicts: Sequence[Verdict]) -> tuple[Floats, Floats]:
    signs = np.array([list(evidence(v.draft, v.brief).values()) for v in verdicts], np.float32)
    return signs, np.array([not v.wrong for v in verdicts], np.float32)


def cross_validated(signs: Floats, right: Floats) -> Floats:
    """Each draft's chance of being right. Folds are runs of verdicts, since neighbours come from one conversation."""
    chances = np.zeros_like(right)
    for fold in np.array_split(np.arange(len(right)), _FOLDS):
        weight, bias = _regress(np.delete(signs, fold, axis=0), np.delete(right, fold))
        chances[fold] = _sigmoid(signs[fold] @ weight + bias)
    return chances


def lowest_safe_threshold(chances: Floats, right: Floats, max_wrong_share: float) -> float:
    """Above 1, so that nothing passes, if no threshold is safe."""
    safe = (t for t in np.arange(0.5, 1, 0.01) if (chances >= t).any())
    return next((round(float(t), 2) for t in safe if 1 - right[chances >= t].mean() <= max_wrong_share), 1.01)


def _regress(signs: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Fitted on standardized signs, so that the ridge weighs them alike; the result is for raw ones."""
    mean, spread = signs.mean(axis=0), signs.std(axis=0) + 1e-3
    inputs = np.column_stack([(signs - mean) / spread, np.ones(len(signs))])
    ridge = np.diag([*[_RIDGE] * signs.shape[1], 0.1])
    solution = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = _sigmoid(inputs @ solution)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + ridge
        solution -= np.linalg.solve(curvature, inputs.T @ (chances - right) + ridge @ solution)
    weight = solution[:-1] / spread
    return weight.astype(np.float32), (solution[-1:] - weight @ mean).astype(np.float32)
