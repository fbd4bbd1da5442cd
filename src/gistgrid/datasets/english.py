"""The published layouts of DialogSum, DialogSum-topic, QMSum and TweetSumm."""

from collections.abc import Iterable, Sequence
from typing import Any

Fields = dict[str, Any]


def turns_of(lines: Iterable[str]) -> list[Fields]:
    """`speaker: text` lines."""
    return [{"speaker": who.strip(), "text": text.strip()} for who, _, text in (line.partition(":") for line in lines)]


def dialogsum(record: Fields) -> Fields:
    """The test split has three labellings; the papers use the first."""
    turns = turns_of(line for line in record["dialogue"].split("\n") if line.strip())
    label, summary = (record[key] if key in record else record[f"{key}1"] for key in ("topic", "summary"))
    topic = {"label": label.strip(), "summary": summary.strip(), "turns": list(range(len(turns)))}
    name = record.get("fname", record.get("id"))
    return {"id": name, "turns": turns, "topics": [topic], "summary": topic["summary"], "corpus": "dialogsum"}


def dialogsum_topic(samples: Sequence[Fields]) -> Fields:
    """The samples of one dialogue. A label can occur twice, so a sample takes the first unused place of its label."""
    unused = list(samples[0]["AllTopic"])
    topics = []
    for sample in samples:
        if sample["Topic"] not in unused:
            raise ValueError(f"Topic {sample['Topic']!r} is not in AllTopic, or has more samples than places there")
        place = unused.index(sample["Topic"])
        unused[place] = None
        turns = [turn for turn, owner in enumerate(sample["Index"]) if owner == place]
        topics.append({"label": sample["Topic"], "summary": sample["QASumm"], "turns": turns})
    return {"turns": turns_of(samples[0]["Dialogue"]), "topics": topics}


def qmsum(record: Fields) -> Fields:
    """A query is a topic with a summary; an agenda item is one without."""
    turns = [{"speaker": turn["speaker"], "text": turn["content"]} for turn in record["meeting_transcripts"]]

    def spanned(item: Fields) -> list[int]:
        spans = (range(int(first), min(int(last) + 1, len(turns))) for first, last in item["relevant_text_span"])
        return sorted({turn for span in spans for turn in span})

    queries, items = record.get("specific_query_list", []), record.get("topic_list", [])
    return {
        "id": record.get("meeting_id"),
        "turns": turns,
        "topics": [
            *({"label": q["query"].strip(), "summary": q["answer"], "turns": spanned(q)} for q in queries),
            *({"label": item["topic"].strip(), "turns": spanned(item)} for item in items if item["topic"].strip()),
        ],
        "summary": next((query["answer"] for query in record.get("general_query_list", [])), ""),
    }


def tweetsumm(record: Fields) -> Fields:
    """The first summary of two sentences: by convention the customer's, then the agent's."""
    summaries = (annotation["abstractive"] for annotation in record["annotations"])
    pair = next((sentences for sentences in summaries if len(sentences or ()) == 2), ())
    return {
        "id": record["conversation_id"],
        "turns": [{"speaker": turn["role"].title(), "text": turn["text"]} for turn in record["turns"]],
        "roles": {"Customer": "customer", "Agent": "agent"},
        "summary": " ".join(pair),
        "by_role": dict(zip(("customer", "agent"), pair, strict=False)),
    }
