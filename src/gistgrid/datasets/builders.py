"""Builds DialogSum-topic from DialogSum, and CSDS-topic from CSDS."""

import random
from collections.abc import Sequence

from gistgrid.conversation import Turn
from gistgrid.datasets.labelled import LabelledConversation

_GROUP_SIZES = (2, 3, 4)
_MAX_RUN_TURNS = 4
_CSDS_TURN_CHARACTERS = 30


def build_topic_corpus(conversations: Sequence[LabelledConversation], seed: int) -> list[LabelledConversation]:
    """Conversations from any other corpus stay as they are."""
    rng = random.Random(seed)
    single = [c for c in conversations if c.corpus == "dialogsum"]
    others = [cut_as_csds_topic(c) for c in conversations if c.corpus != "dialogsum"]
    return others + [_interleaved(group, rng) for group in _groups(rng.sample(single, len(single)), rng)]


def _groups(members: list[LabelledConversation], rng: random.Random) -> list[list[LabelledConversation]]:
    groups = []
    while members:
        sizes = [size for size in _GROUP_SIZES if size == len(members) or size <= len(members) - 2]
        groups.append([members.pop() for _ in range(rng.choice(sizes or [1]))])
    return groups


def _interleaved(members: Sequence[LabelledConversation], rng: random.Random) -> LabelledConversation:
    left = {k: list(member.turns) for k, member in enumerate(members)}
    turns: list[Turn] = []
    places: dict[int, list[int]] = {}  # in order of first appearance
    while left:
        k, length = rng.choice(list(left)), rng.randint(1, _MAX_RUN_TURNS)
        run, left[k] = left[k][:length], left[k][length:]
        places.setdefault(k, []).extend(range(len(turns), len(turns) + len(run)))
        turns += run
        if not left[k]:
            del left[k]
    return LabelledConversation(
        id="+".join(members[k].id for k in places),
        source=members[0].source,
        turns=turns,
        topics=[members[k].topics[0].model_copy(update={"turns": own}) for k, own in places.items()],
        summary=" ".join(members[k].summary for k in places),
    )


def cut_as_csds_topic(conversation: LabelledConversation) -> LabelledConversation:
    """Shortens the turns of a CSDS dialogue, and of no other. The limit counts the speaker and the colon."""
    if conversation.corpus != "csds":
        return conversation
    turns = [
        turn.model_copy(update={"text": turn.text[: _CSDS_TURN_CHARACTERS - len(turn.speaker) - 1]})
        for turn in conversation.turns
    ]
    return conversation.model_copy(update={"turns": turns, "corpus": None})
