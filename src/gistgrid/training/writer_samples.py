"""What the writer learns from, and the paraphraser, which also names topics."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from gistgrid.datasets.labelled import LabelledConversation, LabelledTopic, Paraphrase
from gistgrid.engine import prompts
from gistgrid.engine.narration import called
from gistgrid.engine.questions import read_question
from gistgrid.engine.sentences import Sentence, sentences_of, split_passages
from gistgrid.engine.words import content_words

_GENDERED = re.compile(r"\b(?:he|him|his|she|her)\b", re.IGNORECASE)
_NUMBER = re.compile(r"\b[1-9]\d*\b")
_FIGURE = re.compile(r"\d[\w,.:]*\w|\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twice|half)\b")
_NAME = re.compile(r"\b(?!Speaker)[A-Z][a-z]{2,}\b")
_PARAPHRASES_A_NAME = 7


@dataclass(frozen=True)
class Sample:
    prompt: str
    target: str
    context: tuple[str, ...] = ()  # the prompt's sentences that a cell's speaker did not say
    names: tuple[str, ...] = ()  # in its speakers' labels
    weight: float = 1.0  # of each of the target's tokens

    def in_context(self, offsets: Iterable[tuple[int, int]]) -> list[int]:
        """For each of the prompt's tokens, 1 if it is context."""
        spans = [found.span() for text in self.context for found in re.finditer(re.escape(text), self.prompt)]
        return [int(any(start < end <= stop for start, stop in spans)) for _, end in offsets]

    def swapped(self, names: Sequence[str], rng: random.Random) -> "Sample":
        """With other names and numbers, which can then only be copied."""
        new = dict(zip(self.names, rng.sample(names, len(self.names)), strict=True))
        # A number that the target spells out, or writes another way, would not follow the prompt's.
        copied = set(_FIGURE.findall(self.target.lower())) <= set(_FIGURE.findall(self.prompt.lower()))
        for number in dict.fromkeys(_NUMBER.findall(self.prompt) if copied else ()):
            new[number] = str(rng.randrange(10 ** (len(number) - 1), 10 ** len(number)))
        texts = self.prompt, self.target, *self.context
        prompt, target, *context = (re.sub(r"\w+", lambda word: new.get(word[0], word[0]), text) for text in texts)
        return Sample(prompt, target, tuple(context), weight=self.weight)

    @property
    def support(self) -> float:
        """The share of the target's words that the prompt has."""
        words = content_words(self.target)
        return len(words & content_words(self.prompt)) / max(len(words), 1)

    @property
    def guesses_gender(self) -> bool:
        unnamed = self.target.startswith(("The ", "Speaker "))
        return unnamed and bool(_GENDERED.search(self.target)) and not _GENDERED.search(self.prompt)


def summary_samples(
    conversations: Sequence[LabelledConversation], supported_share: float, max_cells: int | None = None
) -> list[Sample]:
    rows, cells = [], []
    for topic, said in _topics(conversations):
        if topic.summary:
            rows.append(_row_sample(topic, said, f" {topic.summary}", prompts.FULL))
        cells += [_cell_sample(said, speaker, summary) for speaker, summary in topic.by_speaker.items()]
    ranked = (_best_supported_first([s for s in kind if not s.guesses_gender]) for kind in (rows, cells))
    rows, cells = (kind[: max(round(supported_share * len(kind)), 1)] for kind in ranked)
    return rows + cells[:max_cells]


def with_stray_turns(conversation: LabelledConversation, chance: float, rng: random.Random) -> LabelledConversation:
    """Its topics with turns that their summaries leave out, so that the writer learns to pass over them."""

    def widened(turns: Sequence[int]) -> list[int]:
        kept = set(turns)
        for turn, step in product(turns, (-1, 1)):
            while 0 <= (turn := turn + step) < len(conversation.turns) and turn not in turns and rng.random() < chance:
                kept.add(turn)
        return sorted(kept)

    topics = [topic.model_copy(update={"turns": widened(topic.turns)}) for topic in conversation.topics]
    return conversation.model_copy(update={"topics": topics})


def role_samples(conversations: Sequence[LabelledConversation]) -> list[Sample]:
    """A role's summary as the cell of a conversation with one topic, where one speaker has that role."""
    samples = []
    for conversation in conversations:
        said = sentences_of(split_passages(conversation.turns))
        for role, summary in conversation.by_role.items():
            if len(speakers := {s.speaker for s in said if conversation.roles.get(s.speaker) == role}) == 1:
                samples.append(_cell_sample(said, speakers.pop(), summary))
    return samples


def paraphrase_samples(
    paraphrases: Sequence[Paraphrase], conversations: Sequence[LabelledConversation]
) -> list[Sample]:
    """With no paraphrases there are none: names alone would make it forget to paraphrase."""
    names = [_row_sample(topic, said, "", prompts.HALF) for topic, said in _topics(conversations)]
    wanted = -(-len(paraphrases) // _PARAPHRASES_A_NAME)
    return [*(Sample(p.brief.prompt, p.paraphrase) for p in paraphrases), *_best_supported_first(names)[:wanted]]


def _topics(conversations: Sequence[LabelledConversation]) -> Iterator[tuple[LabelledTopic, list[Sentence]]]:
    for conversation in conversations:
        sentences = sentences_of(split_passages(conversation.turns))
        yield from ((topic, [s for s in sentences if s.turn in topic.turns]) for topic in conversation.topics)


def _cell_sample(said: Sequence[Sentence], speaker: str, summary: str) -> Sample:
    source = prompts.cell_source(said, _overlaps(said, summary), speaker)
    aliases = prompts.Aliases(source)
    context = tuple(s.text for s in source if s.speaker != speaker)
    return Sample(prompts.cell_prompt(source, speaker, aliases), aliases.hide(summary), context, names_in(source))


def _row_sample(topic: LabelledTopic, said: Sequence[Sentence], after_name: str, budget: prompts.Budget) -> Sample:
    source = prompts.row_source(said, _overlaps(said, topic.summary), budget)
    aliases = prompts.Aliases(source)
    target = aliases.hide(f"{read_question(topic.label).subject}{prompts.LABEL_END}{after_name}")
    return Sample(prompts.row_prompt(source, aliases), target, names=names_in(source))


def names_in(said: Iterable[Sentence]) -> tuple[str, ...]:
    labels = {s.speaker for s in said if called(s.speaker) == s.speaker}
    return tuple(sorted({name for label in labels for name in _NAME.findall(label)}))


def with_swaps(samples: Sequence[Sample], share: float, seed: int) -> list[Sample]:
    rng, names = random.Random(seed), sorted({name for sample in samples for name in sample.names})
    return [sample.swapped(names, rng) if rng.random() < share else sample for sample in samples]


def _best_supported_first(samples: Sequence[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: -sample.support)


def _overlaps(sentences: Sequence[Sentence], summary: str) -> dict[int, float]:
    """Stands in for the selector, so that what the target says is in the prompt."""
    wanted = content_words(summary)
    return {s.position: len((own := content_words(s.text)) & wanted) / (len(own) + 3) for s in sentences}
