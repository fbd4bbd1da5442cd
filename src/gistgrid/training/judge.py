"""Teaches the language model its second look at an asked topic, and learns how far to trust it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.engine.judge import JUDGED, signs
from gistgrid.engine.outline import Outliner
from gistgrid.request import Request
from gistgrid.training.locator import occurrence_scores, occurrence_threshold
from gistgrid.training.writer_samples import Sample
from gistgrid.weights.checkpoint import Floats

MIN_ABSENT_TOPICS = 50
_MAX_TAUGHT_CONVERSATIONS = 300
_HARDEST = 2
_ANSWER_WEIGHT = 8.0  # a yes or a no is one token, beside a paraphrase's twenty


def judge_samples(outliner: Outliner, conversations: Sequence[LabelledConversation]) -> list[Sample]:
    """Of each conversation's present topics and its absent ones, those that the locator is least right about."""
    samples = []
    for conversation in [c for c in conversations if c.absent_topics][:_MAX_TAUGHT_CONVERSATIONS]:
        ranked = sorted(_located(replace(outliner, context=None), conversation))
        present = [Sample(question, "yes", weight=_ANSWER_WEIGHT) for _, question, occurs in ranked if occurs]
        absent = [Sample(question, "no", weight=_ANSWER_WEIGHT) for _, question, occurs in ranked if not occurs]
        samples += present[:_HARDEST] + absent[-_HARDEST:]
    return samples


def _located(outliner: Outliner, conversation: LabelledConversation) -> list[tuple[float, str, bool]]:
    """For each wording: the locator's score, what the judge is asked, and whether the topic occurs."""
    locating = replace(outliner, judge=None, thresholds=outliner.thresholds.model_copy(update={"occurs": 0.0}))
    wordings = [wording for topic in conversation.topics for wording in topic.wordings]
    outline = locating.outline(conversation, Request(topics=(*wordings, *conversation.absent_topics)))
    return [
        (a.score, a.topic.confirmation, a.label not in conversation.absent_topics) for a in outline.asked if a.topic
    ]


def train_judge(
    outliner: Outliner,
    agree: Callable[[Sequence[str]], list[float]],
    held_out: Sequence[LabelledConversation],
    max_occurs: float,
) -> tuple[dict[str, Floats], dict[str, float], dict[str, float]]:
    """Weights, thresholds and scores. It learns on held-out data, since the locator is too sure of what it has seen."""
    scores, questions, occurs = zip(*(own for c in held_out for own in _located(outliner, c)), strict=True)
    both, present = np.array(list(map(signs, scores, agree(questions)))), np.array(occurs)
    model = LogisticRegression(C=10).fit(both, present)
    chances = model.predict_proba(both)[:, 1]
    threshold = occurrence_threshold(chances[present], chances[~present], max_occurs)
    weights = {
        f"{JUDGED}.weight": np.ascontiguousarray(model.coef_.T, np.float32),
        f"{JUDGED}.bias": model.intercept_.astype(np.float32),
    }
    return weights, {"occurs": threshold}, occurrence_scores(chances[present], chances[~present], threshold)
