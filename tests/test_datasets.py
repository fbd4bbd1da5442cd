"""The layouts of labelled data, on invented records, and the builders."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistgrid import GistgridError
from gistgrid.datasets.builders import build_topic_corpus
from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.datasets.splits import language_of, read_conversations, read_training_data


@pytest.fixture
def read(tmp_path):
    def of(*records, name="data.json"):
        text = json.dumps(records, ensure_ascii=False).encode()
        (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        return read_conversations(tmp_path / name)

    return of


def topics_of(conversation):
    return [(topic.label, topic.turns, topic.summary) for topic in conversation.topics]


def test_dialogsum_uses_the_first_of_three_labellings(read):
    dialogue = "#Person1#: It is 9:30.\n#Person2#: Late!"
    train, test = read(
        {"fname": "a", "dialogue": dialogue, "summary": "Late.", "topic": "time"},
        {"fname": "b", "dialogue": dialogue, "summary1": "One.", "topic1": "clock", "summary2": "Two.", "topic2": "x"},
        name="data.json.gz",
    )
    assert [(t.speaker, t.text) for t in train.turns] == [("#Person1#", "It is 9:30."), ("#Person2#", "Late!")]
    assert topics_of(train) + topics_of(test) == [("time", [0, 1], "Late."), ("clock", [0, 1], "One.")]


def test_dialogsum_topic_tells_a_repeated_label_by_position(read):
    shared = {
        "Dialogue": ["A: 1", "B: 2", "A: 3", "B: 4"],
        "AllTopic": ["letter", "cat", "letter"],
        "Index": [1, 0, 2, 0],
    }
    (one,) = read(*({**shared, "Topic": label, "QASumm": str(i)} for i, label in enumerate(shared["AllTopic"])))
    assert topics_of(one) == [("letter", [1, 3], "0"), ("cat", [0], "1"), ("letter", [2], "2")]
    assert one.labels == ["cat", "letter"]


def pair(label, summary, question, short, long):
    ids = {"QueSummUttIDs": question, "AnsSummShortUttIDs": short, "AnsSummLongUttIDs": long}
    return {"intent": label, "QASumm": summary, **ids}


def test_csds_becomes_csds_topic(read):
    lines = ["Q我 要 退款", "A好的", "Q开 发票", "A" + "很 " * 40, "Q退款 多久", "A三 天"]
    (original,) = read(
        {
            "DialogueID": 7,
            "QRole": "商家",
            "Dialogue": [{"speaker": line[0], "turn": i, "utterance": line[1:]} for i, line in enumerate(lines)],
            "QA": [
                pair("退款", "商家 要 退款 。", [0], [1], [1]),
                pair("", "无 主题 。", [2], [], []),
                pair("发票", "商家 要 发票 。", [2], [3], [2, 3]),
                pair("退款", "客服 说 三 天 。", [4], [5], [5]),
            ],
            **{"UserSumm": ["商家 要 退款 。"], "AgentSumm": ["客服 说 三 天 。"], "FinalSumm": ["甲 。", "乙 。"]},
        }
    )
    (built,) = build_topic_corpus([original], 0)
    assert topics_of(built) == [
        ("退款", [0, 1, 2, 3, 4, 5], "商家要退款。客服说三天。"),
        ("发票", [2, 3], "商家要发票。"),
    ]
    assert built.topics[0].by_speaker == {"商家": "商家要退款。", "客服": "客服说三天。"}
    assert (len(original.turns[3].text), len(f"客服:{built.turns[3].text}")) == (40, 30)
    assert (built.id, built.summary, built.by_role["agent"], language_of([built])) == (
        "7",
        "甲。乙。",
        "客服说三天。",
        "zh",
    )


def test_csds_topic_gets_estimated_turns(read):
    shared = {
        "Dialogue": "用户:在吗[SEP][CLS]用户:怎么退款[SEP][CLS]客服:三天到账[SEP][CLS]用户:还要发票",
        "AllTopic": "退款，发票",
    }
    (one,) = read(
        shared | {"Topic": "退款", "QASumm": "用户问怎么退款。客服说三天到账。"},
        shared | {"Topic": "发票", "QASumm": "用户要发票。"},
    )
    assert [(topic.turns, topic.turns_estimated) for topic in one.topics] == [([1, 2], True), ([3], True)]
    assert one.role_summaries == {"customer": "用户问怎么退款。用户要发票。", "agent": "客服说三天到账。"}


def test_qmsum_has_queries_with_summaries_and_items_without(read):
    (meeting,) = read(
        {
            "meeting_transcripts": [{"speaker": "Chair", "content": word} for word in ("a", "b", "", "d")],
            "topic_list": [{"topic": "Budget", "relevant_text_span": [["0", "1"]]}],
            "general_query_list": [{"query": "Summarize.", "answer": "All."}],
            "specific_query_list": [
                {"query": "Who? ", "answer": "Her.", "relevant_text_span": [["0", "0"], ["2", "4"]]}
            ],
        }
    )
    assert topics_of(meeting) == [("Who?", [0, 2, 3], "Her."), ("Budget", [0, 1], "")] and meeting.summary == "All."


def test_tweetsumm_and_mc_have_role_summaries(read, tmp_path):
    turns = [{"role": "customer", "text": "Help"}, {"role": "agent", "text": "Sure"}]
    annotations = [{"abstractive": None}, {"abstractive": ["Asks.", "Helps."]}]
    (chat,) = read({"conversation_id": "t", "turns": turns, "annotations": annotations})
    assert chat.role_summaries == {"customer": "Asks.", "agent": "Helps."} and chat.roles["Agent"] == "agent"
    (tmp_path / "mc.dialog").write_text("id\t1\nP\t头疼\t1\nD\t休息\t2\nSUM1\t头疼\nSUM2.0\t多休息\n\n" * 2, "utf-8")
    assert [c.role_summaries for c in read_conversations(tmp_path / "mc.dialog")] == [
        {"customer": "头疼", "agent": "多休息"}
    ] * 2


def test_every_label_of_our_own_layout_is_optional(read):
    lines = ["Hello there.", "My parcel is late.", "The parcel comes on Friday.", "Also, reset my password."]
    turns = [{"speaker": "AB"[i % 2], "text": text} for i, text in enumerate(lines)]
    topics = [
        {"label": "delivery", "summary": "A parcel is late, and comes on Friday.", "turns": None},
        {"label": "password"},
    ]
    bare, some = read({"turns": turns}, {"turns": turns, "topics": topics})
    assert (bare.id, bare.topics) == ("data-1", []) and [topic.turns for topic in some.topics] == [[1, 2], [3]]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"dialogue": "A: hi", "summary": "Hi."}, "item 1: looks like DialogSum, but 'topic1' is missing"),
        ({"QA": [], "Dialogue": 3}, "looks like CSDS"),
        ({"Dialogue": ["A: hi"], "Topic": "x", "QASumm": "y", "AllTopic": [], "Index": [0]}, "not in AllTopic"),
        ({"text": "hi"}, "turns: is missing"),
    ],
)
def test_a_bad_record_names_its_place_and_fault(read, record, message):
    with pytest.raises(GistgridError, match=message):
        read(record)


@given(st.lists(st.integers(1, 12), min_size=2, max_size=25), st.integers(0, 99))
def test_dialogsum_topic_uses_each_dialogue_once_whole_and_in_order(lengths, seed):
    sources = [
        LabelledConversation(
            turns=[{"speaker": "A", "text": f"{k} {i}"} for i in range(length)],
            topics=[{"label": str(k), "summary": "s"}],
            corpus="dialogsum",
        )
        for k, length in enumerate(lengths)
    ]
    built = build_topic_corpus(sources, seed)
    recovered = [(int(t.label), [c.turns[i] for i in t.turns]) for c in built for t in c.topics]
    assert sorted(recovered, key=lambda pair: pair[0]) == [(k, source.turns) for k, source in enumerate(sources)]
    assert all(2 <= len(c.topics) <= 4 and c.labels == [t.label for t in c.topics] for c in built)
    assert built == build_topic_corpus(sources, seed)


def test_copies_of_a_conversation_are_held_out_together(tmp_path):
    records = [{"turns": [{"speaker": "Ana", "text": f"Order {i % 13} is late."}]} for i in range(39)]
    (tmp_path / "copies.json").write_text(json.dumps(records))
    data = read_training_data([tmp_path / "copies.json"], None)
    learnt, held_out = ({c.turns[0].text for c in side} for side in (data.training, data.validation))
    assert (len(data.training), len(data.validation)) == (33, 6) and learnt.isdisjoint(held_out)


def test_a_summary_for_a_speaker_who_only_laughs_is_refused():
    turns = [{"speaker": "Ana", "text": "The lid broke."}, {"speaker": "Bo", "text": "[laughter]"}]
    with pytest.raises(ValueError, match="'Bo', who has no turn"):
        LabelledConversation(turns=turns, topics=[{"label": "lid", "by_speaker": {"Bo": "Bo laughs."}}])
