"""Learns how far to trust the language model's second look at an asked topic."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.engine.judge import JUDGED, signs
from gistgrid.engine.outline import Outliner
from gistgrid.request import Request
from gistgrid.training.locator import occurrence_scores, occurrence_threshold
from gistgrid.weights.checkpoint import Floats

MIN_ABSENT_TOPICS = 50


def train_judge(
    outliner: Outliner,
    agree: Callable[[Sequence[str]], list[float]],
    held_out: Sequence[LabelledConversation],
    max_occurs: float,
) -> tuple[dict[str, Floats], dict[str, float], dict[str, float]]:
    """Weights, thresholds and scores. It learns on held-out data, since the locator is too sure of what it has seen."""
    locating = replace(outliner, judge=None, thresholds=outliner.thresholds.model_copy(update={"occurs": 0.0}))
    located, occurs = [], []
    for conversation in held_out:
        wordings = [wording for topic in conversation.topics for wording in topic.wordings]
        for asked in locating.outline(conversation, Request(topics=(*wordings, *conversation.absent_topics))).asked:
            if asked.topic:
                located.append((asked.score, asked.topic.confirmation))
                occurs.append(asked.label not in conversation.absent_topics)
    scores, questions = zip(*located, strict=True)
    both, present = np.array(list(map(signs, scores, agree(questions)))), np.array(occurs)
    model = LogisticRegression(C=10).fit(both, present)
    chances = model.predict_proba(both)[:, 1]
    threshold = occurrence_threshold(chances[present], chances[~present], max_occurs)
    weights = {
        f"{JUDGED}.weight": np.ascontiguousarray(model.coef_.T, np.float32),
        f"{JUDGED}.bias": model.intercept_.astype(np.float32),
    }
    return weights, {"occurs": threshold}, occurrence_scores(chances[present], chances[~present], threshold)
