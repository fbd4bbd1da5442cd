"""Labelled files as the data of a training run or of an evaluation."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gistgrid.datasets.labelled import LabelledConversation, Paraphrase, Record, Verdict
from gistgrid.datasets.layouts import LAYOUT_HELP, read_labelled
from gistgrid.datasets.related import with_related_turns
from gistgrid.engine.language import detect_language
from gistgrid.errors import InputError

MIN_VERDICTS = 20
_LANGUAGE_SAMPLE = 50


@dataclass(frozen=True)
class TrainingData:
    training: list[LabelledConversation]
    validation: list[LabelledConversation]
    verdicts: list[Verdict]
    paraphrases: list[Paraphrase] = field(default_factory=list)

    @property
    def language(self) -> str:
        return language_of(self.training)


def read_training_data(paths: Sequence[Path], validation: Path | None) -> TrainingData:
    found = [record for path in paths for record in read_labelled(path)]
    training = _conversations(found)
    if validation:
        held_out = read_conversations(validation)
    else:
        training, held_out = _without_a_tenth(training)
    if not training or not held_out:
        raise InputError(
            f"training needs labelled conversations: at least one to learn from and one to tune on. {LAYOUT_HELP}"
        )
    verdicts = [record for record in found if isinstance(record, Verdict)]
    if 0 < len(verdicts) < MIN_VERDICTS:
        raise InputError(f"the checker needs at least {MIN_VERDICTS} verdicts, and {len(verdicts)} were given")
    return TrainingData(training, held_out, verdicts, [record for record in found if type(record) is Paraphrase])


def _without_a_tenth(
    conversations: Sequence[LabelledConversation],
) -> tuple[list[LabelledConversation], list[LabelledConversation]]:
    """Copies of a conversation stay on one side, or validation would reward learning it by heart."""
    spoken = [tuple(turn.text for turn in conversation.turns) for conversation in conversations]
    tenth = set(list(dict.fromkeys(spoken))[::10])
    sides = list(zip(conversations, spoken, strict=True))
    return [c for c, own in sides if own not in tenth], [c for c, own in sides if own in tenth]


def read_conversations(path: Path) -> list[LabelledConversation]:
    return _conversations(read_labelled(path))


def language_of(conversations: Sequence[LabelledConversation]) -> str:
    """The commonest one."""
    sample = conversations[:: 1 + len(conversations) // _LANGUAGE_SAMPLE]
    return Counter(detect_language(c.turns) for c in sample).most_common(1)[0][0]


def _conversations(records: Iterable[Record]) -> list[LabelledConversation]:
    return [with_related_turns(record) for record in records if isinstance(record, LabelledConversation)]
