"""A conversation's topics with their key sentences: all that is decided before anything is written."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gistgrid.conversation import Conversation
from gistgrid.engine import prompts
from gistgrid.engine.context import ContextEncoder
from gistgrid.engine.cues import Cues, Said
from gistgrid.engine.discovery import discover
from gistgrid.engine.embedder import Embedded, Embedder
from gistgrid.engine.gists import likeness_to_groups, likeness_to_runs
from gistgrid.engine.judge import Judge, yes_or_no
from gistgrid.engine.locator import locate, read_windows
from gistgrid.engine.network import Layers
from gistgrid.engine.questions import read_question
from gistgrid.engine.quotes import Selection, key_exchange, key_sentences
from gistgrid.engine.selector import score_sentences
from gistgrid.engine.sentences import Passage, Sentence, sentences_of, split_passages
from gistgrid.engine.words import content_words
from gistgrid.engine.writer import Brief
from gistgrid.request import Request
from gistgrid.weights.checkpoint import Floats
from gistgrid.weights.config import Thresholds

# A speaker whose best sentence scores less only nods.
_ADDS_SOMETHING = 0.3
_MORE_THAN_NODS_WORDS = 8  # distinct content words, however short the sentences
_UNASKED_SHARE = 0.5  # of its score in the row, for a sentence of someone whom a question does not name


@dataclass(frozen=True, eq=False)
class Part:
    """One summary to be: what the writer gets, and what to quote instead."""

    brief: Brief
    key: list[Sentence]
    turns: list[int]
    scores: prompts.Scores
    stages: tuple[Brief, ...] = ()  # of a long topic's row

    @property
    def briefs(self) -> tuple[Brief, ...]:
        """What is written, and then joined."""
        return self.stages or (self.brief,)


@dataclass(frozen=True)
class Topic:
    row: Part
    cells: dict[str, Part]
    said: Said

    @property
    def scores(self) -> prompts.Scores:
        return self.row.scores

    @property
    def parts(self) -> list[Part]:
        return [self.row, *self.cells.values()]

    @property
    def confirmation(self) -> str:
        """What the judge is asked."""
        return yes_or_no(self.row.brief.topic, self.said.sentences, self.scores)


@dataclass(frozen=True)
class Asked:
    label: str
    score: float
    topic: Topic | None


@dataclass(frozen=True)
class Outline:
    sentences: list[Sentence]
    asked: list[Asked]
    found: list[Topic]
    asides: dict[str, Part]  # of speakers with no cell in any found topic
    inferred_roles: dict[str, str]

    @property
    def parts(self) -> list[Part]:
        topics = [*(asked.topic for asked in self.asked if asked.topic), *self.found]
        return [*(part for topic in topics for part in topic.parts), *self.asides.values()]


@dataclass(frozen=True)
class Outliner:
    embedder: Embedder
    locator: Layers
    selector: Layers
    cues: Cues
    thresholds: Thresholds
    budget: prompts.Budget
    selection: Selection
    context: ContextEncoder | None = None
    judge: Judge | None = None
    gist_embedder: Embedder | None = None

    def outline(self, conversation: Conversation, request: Request, infer_roles: bool = False) -> Outline:
        labels = request.topics_for(conversation)
        passages = split_passages(conversation.turns)
        if not passages:
            return Outline([], [Asked(label, 0.0, None) for label in labels], [], {}, {})
        embedded = self.embedder.embed([[s.text for s in p.sentences] for p in passages])
        if self.context:
            embedded = self.context.read(passages, embedded)
        windows = read_windows(self.locator, passages, embedded)
        groups = discover(self.locator, windows, embedded, self.thresholds.link)
        # Only now, so that merging speakers does not move the topics.
        inferred = self.cues.roles(Said.of(passages, embedded)) if infer_roles else {}
        roles = conversation.roles | inferred
        column = request.columns_for(conversation.model_copy(update={"roles": roles}))
        questions = [read_question(label, dict.fromkeys(conversation.speakers, "") | roles) for label in labels]
        asked_of = [[i for i, p in enumerate(passages) if p.speaker in question.speakers] for question in questions]
        passages = [Passage(tuple(replace(s, speaker=column[s.speaker]) for s in p.sentences)) for p in passages]

        def topic_of(
            indices: Sequence[int], chances: Sequence[float] = (), subject: str = "", named: Sequence[int] = ()
        ) -> Topic:
            own, turns = [passages[i] for i in indices], {passages[i].turn for i in named}
            return self._topic(own, [embedded[i] for i in indices], chances or [1.0] * len(own), subject, turns)

        scores, located, subjects = [], [], [question.subject for question in questions]
        wordings = self.embedder.embed([[subject] for subject in subjects])
        likenesses = self._likenesses(subjects, passages, groups, is_long=len(windows) > 1)
        for subject, wording, named, likeness in zip(subjects, wordings, asked_of, likenesses, strict=True):
            place = locate(self.locator, windows, wording, self.thresholds.passage, groups, named, likeness)
            scores.append(place.score)
            located.append(topic_of(place.passages, place.chances, subject, named))
        asked = self._asked(labels, scores, located)
        found = [topic_of(group) for group in groups]
        left_out = {p.speaker for p in passages}.difference(*(topic.cells for topic in found))
        everything = topic_of(range(len(passages))).cells if left_out else {}
        asides = {speaker: cell for speaker, cell in everything.items() if speaker in left_out}
        return Outline(sentences_of(passages), asked, found, asides, inferred)

    def _likenesses(
        self, subjects: Sequence[str], passages: Sequence[Passage], groups: Sequence[list[int]], is_long: bool
    ) -> Sequence[Floats | None]:
        if not (self.gist_embedder and subjects):
            return [None] * len(subjects)
        if is_long:
            return list(likeness_to_runs(self.gist_embedder, subjects, passages))
        return list(likeness_to_groups(self.gist_embedder, subjects, passages, groups))

    def _asked(self, labels: Sequence[str], scores: Sequence[float], located: Sequence[Topic]) -> list[Asked]:
        if self.judge and labels:
            scores = self.judge.revise(scores, [topic.confirmation for topic in located])
        return [
            Asked(label, score, topic if score >= self.thresholds.occurs else None)
            for label, score, topic in zip(labels, scores, located, strict=True)
        ]

    def _topic(
        self,
        passages: Sequence[Passage],
        embedded: Sequence[Embedded],
        chances: Sequence[float],
        label: str,
        asked_turns: Collection[int],
    ) -> Topic:
        sentences = sentences_of(passages)
        scores = score_sentences(self.selector, passages, embedded)
        for passage, chance in zip(passages, chances, strict=True):
            scores |= {s.position: scores[s.position] * chance**self.selection.focus for s in passage.sentences}
        floor = min(_ADDS_SOMETHING, max(scores.values()))
        adding = {s.speaker for s in sentences if scores[s.position] >= floor or len(content_words(s.text)) >= 4}
        adding |= _saying_much(sentences)
        cells = {
            speaker: Part(
                Brief(tuple(prompts.cell_source(sentences, scores, speaker, self.budget)), speaker),
                key_sentences(sentences, scores, speaker, self.selection),
                sorted({s.turn for s in sentences if s.speaker == speaker}),
                scores,
            )
            for speaker in dict.fromkeys(s.speaker for s in sentences if s.speaker in adding)
        }
        unasked = (s.position for s in sentences if asked_turns and s.turn not in asked_turns)
        in_row = scores | {position: _UNASKED_SHARE * scores[position] for position in unasked}
        # Where the writer cannot read everything, what names the asked subject comes first.
        subject = content_words(label)
        to_read = {s.position: in_row[s.position] * (1 + len(subject & content_words(s.text))) for s in sentences}
        row = Part(
            Brief(tuple(prompts.row_source(sentences, to_read, self.budget)), topic=label),
            key_exchange(sentences, in_row, [s for cell in cells.values() for s in cell.key], self.selection),
            sorted({s.turn for s in sentences}),
            scores,
            tuple(Brief(tuple(source), topic=label) for source in prompts.row_stages(sentences, to_read, self.budget)),
        )
        return Topic(row, cells, Said.of(passages, embedded))


def _saying_much(sentences: Sequence[Sentence]) -> set[str]:
    words = {(s.speaker, word) for s in sentences for word in content_words(s.text)}
    return {who for who, count in Counter(who for who, _ in words).items() if count >= _MORE_THAN_NODS_WORDS}
