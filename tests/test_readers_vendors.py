"""JSON exports, in shapes other than the samples'."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import one, read, said, starts, zipped

import gistgrid

SAMPLES = sorted(p for p in (Path(__file__).parent / "transcripts").glob("*.json") if ".expected" not in p.name)
# The second speaker starts while the first is still speaking.
WORDS = [(0, 1.0, "Is"), (0, 1.2, "it"), (0, 1.6, "ready?"), (0, 4.0, "Good."), (1, 1.4, "Yes,"), (1, 2.0, "now.")]
TEXTS = ["Is it ready?", "Yes, now.", "Good."]
SEGMENTS = list(zip([0, 1, 0], [1.0, 1.4, 4.0], TEXTS, strict=True))


def aws_items(channel):
    for _, start, word in (w for w in WORDS if w[0] == channel):
        yield {"start_time": str(start), "type": "pronunciation", "alternatives": [{"content": word.rstrip("?.,")}]}
        if word[-1] in "?.,":
            yield {"type": "punctuation", "alternatives": [{"content": word[-1]}]}


def deepgram_channel(channel):
    words = [{"word": "x", "punctuated_word": w, "start": s, "speaker": 0} for c, s, w in WORDS if c == channel]
    return {"alternatives": [{"transcript": "", "words": words}]}


SPEECH = [
    [{"start": s, "text": t, "speaker": c} for c, s, t in SEGMENTS],
    {"speakers": [{"timestamp": [s, None], "text": t, "speaker": c} for c, s, t in SEGMENTS], "chunks": []},
    {"transcription": [{"offsets": {"from": s * 1000}, "text": t, "speaker": c} for c, s, t in SEGMENTS]},
    {"utterances": None, "words": [{"start": s * 1000, "text": w, "channel": str(c)} for c, s, w in WORDS]},
    {"results": {"channels": [deepgram_channel(0), deepgram_channel(1)]}},
    {"results": {"utterances": [{"channel": c, "start": s, "transcript": t} for c, s, t in sorted(SEGMENTS)]}},
    {
        "results": {
            "transcripts": [],
            "channel_labels": {"channels": [{"channel_label": c, "items": list(aws_items(c))} for c in (0, 1)]},
        }
    },
    {
        "Segments": [
            {"Transcript": {"ParticipantRole": c, "BeginOffsetMillis": s * 1000, "Content": t}} for c, s, t in SEGMENTS
        ]
    },
    {
        "modality": "transcript",
        "conversationItems": [
            {"participantId": c, "itn": t, "audioTimings": [{"offset": s * 1e7}]} for c, s, t in SEGMENTS
        ],
    },
]


@pytest.mark.parametrize("record", SPEECH, ids=range(len(SPEECH)))
def test_speech_results(record):
    conversation = one("call.json", record)
    assert (said(conversation), starts(conversation)) == (list(zip("010", TEXTS, strict=True)), [1.0, 1.4, 4.0])


@pytest.mark.parametrize(
    "record",
    [
        {"results": {"transcripts": [{"transcript": "Is it ready? Good."}], "items": list(aws_items(0))}},
        {"results": {"transcripts": [{"transcript": "Is it ready? Good."}]}},
        {"results": {"channels": [{"alternatives": [{"transcript": "Is it ready? Good."}]}]}},
        {"status": "completed", "utterances": None, "text": "Is it ready? Good."},
        {"text": "Is it ready? Good."},
    ],
)
def test_speech_with_no_speakers_gives_a_warning(record):
    conversation = one("call.json", record)
    assert (conversation.speakers, " ".join(t.text for t in conversation.turns)) == (["Speaker"], "Is it ready? Good.")
    assert "names no speakers" in conversation.warnings[0]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda p: p.stem)
def test_records_in_an_array_on_lines_or_in_a_wrapper(path):
    record, twice = json.loads(path.read_bytes()), 2 * list(map(said, gistgrid.read(path)))
    assert list(map(said, read("c.jsonl", 2 * (json.dumps(record) + "\n")))) == twice
    assert list(map(said, read("c.json", [record, record]))) == twice
    assert list(map(said, read("c.json", {"data": [record, record]}))) == twice


def test_a_connect_chat():
    def item(role, name, content, second, kind="text/plain"):
        fields = {"ParticipantRole": role, "DisplayName": name, "Content": content, "ContentType": kind}
        return fields | {"AbsoluteTime": f"2025-03-04T09:00:{second:02}.000Z"}

    items = [
        item("CUSTOMER", "Ana", None, 0, "application/vnd.amazonaws.connect.event.participant.joined"),
        item("SYSTEM", "SYSTEM_MESSAGE", "Please wait", 1),
        item("CUSTOMER", "Ana", "Hello", 2),
        item("CUSTOMER", "Ana", "Anyone?", 9),
    ]
    chat = one("chat.json", {"Transcript": items})
    assert (said(chat), starts(chat)) == ([("Ana", "Hello"), ("Ana", "Anyone?")], [0, 7])
    assert (chat.roles, chat.started_at) == ({"Ana": "CUSTOMER"}, "2025-03-04T09:00:02Z")


@pytest.mark.parametrize(
    "record",
    [
        [
            {"role": "developer", "content": "Be brief"},
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "Hello"},
        ],
        {
            "messages": [{"role": "user", "content": "Hi"}],
            "choices": [{"message": {"role": "assistant", "content": "Hello"}}],
        },
        {
            "conversations": [
                {"from": "system", "value": "x"},
                {"from": "user", "value": "Hi"},
                {"from": "observation", "value": "{}"},
                {"from": "assistant", "value": "Hello"},
            ]
        },
        {
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
                {"type": "function_call"},
                {"role": "assistant", "content": None, "refusal": "Hello"},
            ]
        },
        [{"speaker": "user", "text": "Hi"}, {"speaker": "assistant", "text": "Hello"}],
        '{"role": "user", "content": "Hi"}\n{"role": "assistant", "content": "Hello"}\n',
    ],
)
def test_chat_model_logs(record):
    assert said(one("log.json", record)) == [("user", "Hi"), ("assistant", "Hello")]


def test_slack_markup_order_and_pages():
    text = (
        "<!here> *see* <https://example.com/a_b_c?x=1&copy=2> or <https://example.com|the plan>"
        " in <#C1|ops>, <@U2|bo> &lt;3"
    )
    messages = [
        {
            "ts": "1741000009.0",
            "bot_id": "B1",
            "bot_profile": {"name": "Bot"},
            "text": "",
            "attachments": [{"fallback": "Done"}],
        },
        {"ts": "1741000005.0", "user": "U1", "subtype": "channel_topic", "text": "set the topic"},
        {"ts": "1741000001.0", "user": "U1", "subtype": "thread_broadcast", "text": text},
    ]
    chat = one("history.json", {"ok": True, "messages": messages, "has_more": True})
    assert said(chat) == [
        ("U1", "@here see https://example.com/a_b_c?x=1&copy=2 or the plan in #ops, @bo <3"),
        ("Bot", "Done"),
    ]
    assert "one page" in chat.warnings[0]


def test_a_slack_export_zipped_again_in_a_folder():
    message = {"type": "message", "user": "U1", "text": "Hi", "ts": "1741000001.0"}
    export = {
        "Export/users.json": [{"id": "U1", "name": "ana", "profile": {"real_name": "Ana Li"}}],
        "Export/ops/2025-03-03.json": [message],
        "Export/quiet/2025-03-03.json": [message | {"subtype": "channel_join"}],
        "Export/sales/2025-03-03.json": [message],
        "__MACOSX/Export/ops/2025-03-03.json": b"\x00",
    }
    ops, sales = read("export.zip", zipped(export))
    assert [(c.id, said(c)) for c in (ops, sales)] == [(name, [("Ana Li", "Hi")]) for name in ("ops", "sales")]
    assert ops.warnings == ["channels with no messages are left out: Export/quiet"]


def test_a_zendesk_export():
    ticket = {
        "id": 35,
        "subject": "Lamp",
        "tags": ["light"],
        "requester": {"id": 1, "name": "Ana", "role": "end-user"},
        "assignee": None,
        "comments": [
            {"author_id": 2, "html_body": "<p>Which&nbsp;bulb?</p>", "created_at": "2025-03-01T09:05:00.000Z"},
            {"author_id": 1, "body": "It flickers", "created_at": "2025-03-01T09:00:00.000Z"},
        ],
    }
    for name, content in [("e.zip", zipped({"export-1.json": ticket})), ("e.json", {"tickets": [ticket]})]:
        chat = one(name, content)
        assert (chat.id, said(chat), starts(chat)) == ("35", [("Ana", "It flickers"), ("2", "Which bulb?")], [0, 300])
        assert (chat.roles, chat.metadata) == ({"Ana": "end-user"}, {"subject": "Lamp", "tags": ["light"]})


def test_an_intercom_list_warns_that_it_has_no_replies():
    body = "<style>p {color: red}</style><ul><li>o<b>n</b>e</li><li>1 < 2 &amp; é</li></ul><img src='x'>"
    source = {"body": body, "author": {"type": "lead", "id": "9", "name": None}}
    chat = one("c.json", {"type": "conversation.list", "conversations": [{"type": "conversation", "source": source}]})
    assert said(chat) == [("9", "one 1 < 2 & é")]
    assert "only the first message" in chat.warnings[0]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"status": "error", "error": "No audio", "audio_url": "a.mp3"}, "not complete: No audio"),
        ({"tickets": [{"id": 1, "subject": "Lamp"}]}, "ticket 1: no messages.*comments"),
        ({"text": "", "segments": [], "language": "en"}, "no messages"),
        ([{"conversation_id": n, "role": "user", "content": "Hi"} for n in (1, 2)], "turns: is missing"),
    ],
)
def test_refusals_name_the_cause(record, message):
    with pytest.raises(gistgrid.GistgridError, match=message):
        read("c.json", record)


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from containers(child)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda p: p.stem)
@given(st.data(), st.sampled_from([None, "", "x", -1, 1e308, float("nan"), True, [], [None], {}, [[]], "\ud83d"]))
def test_any_value_anywhere_gives_turns_or_our_own_error(path, data, odd):
    record = json.loads(path.read_bytes())
    found = list(containers(record))
    parent = found[data.draw(st.integers(0, len(found) - 1))]
    parent[data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))] = odd
    try:
        assert all(conversation.model_dump_json() for conversation in read("c.json", record))
    except gistgrid.GistgridError as error:
        assert str(error).startswith("c.json")
