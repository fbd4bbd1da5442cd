"""Trains the linear models of outcome, follow-ups and roles."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.linear_model import LogisticRegression

from gistgrid.datasets.labelled import LabelledConversation, LabelledFollowUp, LabelledTopic
from gistgrid.engine import cues
from gistgrid.engine.cues import OUTCOMES, Cues, Said
from gistgrid.engine.locator import locate, read_windows
from gistgrid.engine.network import Layers
from gistgrid.engine.sentences import Sentence
from gistgrid.engine.words import content_words
from gistgrid.speakers import AGENT, CUSTOMER
from gistgrid.training.examples import Example
from gistgrid.weights.checkpoint import Floats
from gistgrid.weights.config import Thresholds

Labelled = Sequence[tuple[LabelledConversation, Example]]

# With fewer examples of any answer, a model does worse than the one that it would replace.
_MIN_EXAMPLES = 50
_OWNER_BONUS = 1.3
_SAME_TASK_WORDS = 2


def train_cues(data: Labelled) -> dict[str, Floats]:
    """Weights for each question that the data has enough labels for."""
    topics = list(_topics(data))
    weights: dict[str, Floats] = {}
    ended = [(cues.outcome_signs(said), OUTCOMES.index(topic.outcome)) for topic, said in topics if topic.outcome]
    weights |= _regress("outcome", [signs for signs, _ in ended], [answer for _, answer in ended], 0.5, len(OUTCOMES))

    tasked = [(topic.follow_ups, said) for topic, said in topics if topic.follow_ups is not None]
    promises = [(promising_sentences(tasks, said.sentences), said) for tasks, said in tasked]
    promised = [sentence in own for own, said in promises for sentence in said.sentences]
    weights |= _regress("promise", [cues.promise_signs(said) for _, said in tasked], promised, 3)

    wholes = [(c.roles, Said.of(example.passages, example.embedded)) for c, example in data if c.roles]
    pairs = [([roles.get(s) for s in said.speakers], cues.speaker_signs(said)) for roles, said in wholes]
    pairs = [(roles, signs) for roles, signs in pairs if len(roles) == 2]
    serving = [AGENT in roles or CUSTOMER in roles for roles, _ in pairs]
    service = _regress("service", [signs.mean(axis=0) for _, signs in pairs], serving, 10)
    leads = [(signs[0] - signs[1]) * (1 if roles[0] == AGENT else -1) for roles, signs in pairs if AGENT in roles]
    agent = _regress("agent", [*leads, *(-lead for lead in leads)], [True] * len(leads) + [False] * len(leads), 10)
    return weights | (service | agent if service and agent else {})


def score_cues(model: Cues, locator: Layers, thresholds: Thresholds, data: Labelled) -> dict[str, float]:
    """Out of 100, on the turns that the locator gives each topic, as a user gets them."""
    outcomes, has_tasks, tasks = [], [], Counter[str]()
    for conversation, example in data:
        windows = read_windows(locator, example.passages, example.embedded)
        for topic, wordings in zip(conversation.topics, example.topics, strict=True):
            place = locate(locator, windows, wordings[0], thresholds.passage)
            if place.score < thresholds.occurs:
                continue
            said = _said(example, place.passages)
            if topic.outcome and (outcome := model.outcome(said)):
                outcomes.append((topic.outcome, outcome))
            if topic.follow_ups is not None:
                found = model.promises(said)
                has_tasks.append((bool(topic.follow_ups), bool(found)))
                tasks.update(
                    found=len(found),
                    wanted=len(topic.follow_ups),
                    right=sum(any(_is_about(s, task) for task in topic.follow_ups) for s in found),
                    recalled=sum(any(_is_about(s, task) for s in found) for task in topic.follow_ups),
                )
    scores = _accuracy("outcome", outcomes) | _accuracy("has_follow_up", has_tasks)
    if tasks["found"] and tasks["wanted"]:
        scores["follow_up_precision"] = 100 * tasks["right"] / tasks["found"]
        scores["follow_up_recall"] = 100 * tasks["recalled"] / tasks["wanted"]
    return scores


def _topics(data: Labelled) -> Iterator[tuple[LabelledTopic, Said]]:
    for conversation, example in data:
        yield from ((topic, _said(example, example.on(k))) for k, topic in enumerate(conversation.topics))


def _said(example: Example, places: Sequence[int]) -> Said:
    return Said.of([example.items[i].passage for i in places], [example.items[i].embedded for i in places])


def promising_sentences(tasks: Sequence[LabelledFollowUp], topic: Sequence[Sentence]) -> set[Sentence]:
    """For each task, the sentence that words it best, if its owner spoke it."""

    def origin(task: LabelledFollowUp) -> Sentence:
        wanted = content_words(task.text)

        def match(sentence: Sentence) -> float:
            words = content_words(sentence.text)
            share = len(words & wanted) / (len(words) + len(wanted) + 1)
            return share * (_OWNER_BONUS if sentence.speaker == task.owner else 1)

        return max(topic, key=match)

    return {sentence for task in tasks if (sentence := origin(task)).speaker == task.owner}


def _is_about(sentence: Sentence, task: LabelledFollowUp) -> bool:
    shared = content_words(sentence.text) & content_words(task.text)
    return sentence.speaker == task.owner and len(shared) >= _SAME_TASK_WORDS


def _accuracy(name: str, answers: Sequence[tuple[object, object]]) -> dict[str, float]:
    if not answers:
        return {}
    right, commonest = sum(a == b for a, b in answers), max(Counter(wanted for wanted, _ in answers).values())
    return {f"{name}_accuracy": 100 * right / len(answers), f"{name}_majority": 100 * commonest / len(answers)}


def _regress(
    name: str, signs: Sequence[Floats], answers: Sequence[int], freedom: float, classes: int = 2
) -> dict[str, Floats]:
    counts = Counter(answers)
    if len(counts) < classes or min(counts.values()) < _MIN_EXAMPLES:
        return {}
    model = LogisticRegression(C=freedom, max_iter=300).fit(
        vstack([csr_array(np.atleast_2d(s)) for s in signs]), answers
    )
    return {
        f"{name}.weight": np.ascontiguousarray(model.coef_.T, np.float32),
        f"{name}.bias": model.intercept_.astype(np.float32),
    }
