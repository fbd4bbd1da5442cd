"""The published layouts of CSDS, CSDS-topic and the medical consultations (MC)."""

import re
from collections.abc import Iterable, Sequence

from gistgrid.datasets.english import Fields, turns_of

AGENT = "客服"
_KEY_TURN_FIELDS = ("QueSummUttIDs", "AnsSummShortUttIDs", "AnsSummLongUttIDs")
_MC_SPEAKERS = {"P": "患者", "D": "医生"}


def csds(record: Fields) -> Fields:
    """As its authors distribute it. Pairs with no topic are left out, and those that share one are joined."""
    names = {"Q": record.get("QRole") or "用户", "A": AGENT}
    turns = [{"speaker": names[t["speaker"]], "text": _unsegmented(t["utterance"])} for t in record["Dialogue"]]
    place = {int(turn["turn"]): i for i, turn in enumerate(record["Dialogue"])}
    pairs: dict[str, list[Fields]] = {}
    for pair in record["QA"]:
        if label := (pair.get("Topic") or pair.get("intent") or "").strip():
            pairs.setdefault(label, []).append(pair)
    topics = []
    for label, own in pairs.items():
        key = [place[int(i)] for pair in own for field in _KEY_TURN_FIELDS for i in pair[field] if int(i) in place]
        span = list(range(min(key), max(key) + 1)) if key else []
        summary = _joined(pair["QASumm"] for pair in own)
        topics.append(_topic(label, summary, [turns[i] for i in span] or turns) | {"turns": span})
    cites_the_user = any(set(pair["AnsSummShortUttIDs"]) != set(pair["AnsSummLongUttIDs"]) for pair in record["QA"])
    return _conversation(turns, topics) | {
        "id": record["DialogueID"],
        "summary": _joined(record["FinalSumm"]),
        "by_role": {"customer": _joined(record["UserSumm"]), "agent": _joined(record["AgentSumm"])},
        "metadata": {"agent_needs_context": cites_the_user},
        "corpus": "csds",
    }


def csds_flattened(record: Fields) -> Fields:
    """One line a dialogue, with its three summaries and no turns for its topics."""
    turns = [{"speaker": turn["speaker"], "text": turn["utterance"]} for turn in record["dialogue"]]
    topics = [_topic(topic["topic"], topic["summary"], turns) for topic in record["topics"]]
    return _conversation(turns, topics) | {
        "id": record.get("index"),
        "summary": record["final_summary"],
        "by_role": {"customer": record["user_summary"], "agent": record["agent_summary"]},
        "corpus": "csds",
    }


def csds_topic(samples: Sequence[Fields]) -> Fields:
    """The samples of one dialogue. Its overall summary is its topics' summaries, joined."""
    turns = turns_of(samples[0]["Dialogue"].split("[SEP][CLS]"))
    topics = [_topic(sample["Topic"], sample["QASumm"], turns) for sample in samples]
    return _conversation(turns, topics) | {"summary": "".join(topic["summary"] for topic in topics)}


def medical(block: str) -> Fields:
    """A header line, a line for each turn, then the patient's summary and one or more by the doctor."""
    rows = [line.split("\t") for line in block.strip().split("\n")]
    summaries = {row[0]: row[1] for row in rows if row[0].startswith("SUM") and len(row) > 1}
    return {
        "id": rows[0][1],
        "turns": [{"speaker": _MC_SPEAKERS[row[0]], "text": row[1]} for row in rows if row[0] in _MC_SPEAKERS],
        "roles": {_MC_SPEAKERS["P"]: "customer", _MC_SPEAKERS["D"]: "agent"},
        "by_role": {"customer": summaries["SUM1"], "agent": summaries["SUM2.0"]},
        "corpus": "mc",
    }


def _conversation(turns: list[Fields], topics: list[Fields]) -> Fields:
    roles = {turn["speaker"]: "agent" if turn["speaker"] == AGENT else "customer" for turn in turns}
    return {"turns": turns, "topics": topics, "roles": roles}


def _topic(label: str, summary: str, turns: Sequence[Fields]) -> Fields:
    """A sentence is about the speaker that it opens with, or else the speaker of the sentence before."""
    speakers = list(dict.fromkeys(turn["speaker"] for turn in turns if turn["text"].strip()))
    cells: dict[str, str] = {}
    speaker = None
    for sentence in re.findall(r"[^。]+。?", summary):
        user_side = (s for s in speakers if s != AGENT and sentence.startswith("用户"))
        named = next((s for s in speakers if sentence.startswith(s)), next(user_side, None))
        if speaker := named or speaker:
            cells[speaker] = cells.get(speaker, "") + sentence
    return {"label": label, "summary": summary, "by_speaker": cells}


def _unsegmented(text: str) -> str:
    return "".join(text.split())


def _joined(sentences: Iterable[str]) -> str:
    return _unsegmented("".join(sentences))
