import json
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gistgrid
from gistgrid.readers.source import MAX_FILE_BYTES

CASES = Path(__file__).parent / "transcripts"
TURN = '{"speaker": "Ana", "text": "Hello"}'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcripts")

    def read_as(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(gistgrid.read(folder / name))

    return read_as


def said(conversation):
    return [(turn.speaker, turn.text) for turn in conversation.turns]


@pytest.mark.parametrize("path", sorted(p for p in CASES.iterdir() if ".expected" not in p.name), ids=lambda p: p.stem)
def test_files_as_people_save_them(path):
    expected = json.loads(path.with_suffix(".expected.json").read_bytes())
    if "error" in expected:
        with pytest.raises(gistgrid.GistgridError, match=expected["error"]):
            gistgrid.read(path)
    else:
        (conversation,) = gistgrid.read(path)
        assert said(conversation) == [(t["speaker"], t["text"]) for t in expected["conversations"][0]["turns"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, newline):
    turns = [("Renée", "The café charged me €12 twice, and I’d like it back."), ("José", "Désolé, I’ll refund it.")]
    (conversation,) = read("call.txt", newline.join(f"{who}: {text}" for who, text in turns).encode(encoding))
    assert said(conversation) == turns


def test_text_that_is_left_out_gives_a_warning(read):
    (conversation,) = read("call.txt", "Weekly call\n\nAna: Hello\nBo: Hi")
    assert conversation.warnings == ["line 1: left out, as a heading or as text before the first speaker"]


def test_colour_codes_are_no_part_of_a_name(read):
    assert said(read("call.txt", "\x1b[32mAna: Hello\x1b[0m\nAna: Bye")[0]) == [("Ana", "Hello"), ("Ana", "Bye")]


def test_times_become_seconds(read):
    (conversation,) = read("call.txt", "[00:01:03] Ana: Hello\nBo (1:10): Hi\n[9:15 AM] Ana: Bye")
    assert [(t.speaker, t.start) for t in conversation.turns] == [("Ana", 63), ("Bo", 70), ("Ana", None)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("calls.jsonl", f'{{"turns": [{TURN}]}}\n\n{{"turns": [{TURN}], "unknown": 1}}\n'),
        ("calls.json", f'[{{"turns": [{TURN}]}},\n {{"turns": [{TURN}], "id": null}}]'),
        ("calls.txt", f'{{"turns": [{TURN}]}}\n{{"turns": [{TURN}]}}'),
    ],
)
def test_native_layouts_and_default_ids(read, name, content):
    assert [(c.id, said(c)) for c in read(name, content)] == [(f"calls-{n}", [("Ana", "Hello")]) for n in (1, 2)]


def test_native_input_keeps_empty_turns_and_takes_numbers_as_labels(read):
    (conversation,) = read("c.json", '{"id": 7, "turns": [{"speaker": 0, "text": null}, {"speaker": 1, "text": 5}]}')
    assert (conversation.id, said(conversation)) == ("7", [("0", ""), ("1", "5")])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", f'{{"turns": [{TURN}]}}\n{{"turns": [{TURN},]}}\n', r"a\.jsonl, line 2, column \d+: broken JSON"),
        ("a.jsonl", f'{{"turns": [{TURN}\n{{"turns": [{TURN}]}}\n', "line 1: broken JSON: the line ends"),
        (
            "a.jsonl",
            f'{{"turns": [{TURN}]}}\n{{"turns": [{{"text": "x"}}]}}',
            r"line 2: turns\[0\].speaker: is missing",
        ),
        ("a.json", '{"messages": []}', "turns: is missing"),
        ("a.json", "[]", "empty"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", f'{{"started_at": "3/4/26", "turns": [{TURN}]}}', "started_at: should be ISO 8601"),
        ("a.txt", "", "empty"),
        ("a.txt", "3/9/25, 9:41 - Ana: Hi\n3/9/25, 9:42 - Bo: Bring\nBoots: two pairs", "no speakers were found"),
        ("a.csv", "speaker,text\nAna,Note: hello", "not supported"),
        ("a.txt", b"PK\x03\x04\x14\x00\x00\x00\x08\x00" + bytes(range(256)), "not a text file"),
    ],
    ids=range(11),
)
def test_bad_input_names_the_place_and_cause(read, name, content, message):
    with pytest.raises(gistgrid.GistgridError, match=message):
        read(name, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(gistgrid.GistgridError, match="over the limit"):
        gistgrid.read(tmp_path / "big.txt")


WORDS = st.lists(st.text(string.ascii_letters + string.digits + ".,:?$'", min_size=1), min_size=1).map(" ".join)


@given(st.lists(st.tuples(st.sampled_from(["Ana", "Dr. Bo Li", "spk_0", "Speaker 2"]), WORDS), min_size=1))
def test_plain_text_reads_back(read, turns):
    turns = [(who, f"So {text}") for who, text in turns]
    assert said(read("c.txt", "".join(f"{who}: {text}\n" for who, text in turns))[0]) == turns


@given(st.lists(st.tuples(st.text(min_size=1).filter(str.strip), st.text()), min_size=1))
def test_native_input_reads_back(read, turns):
    content = json.dumps({"turns": [{"speaker": who, "text": text} for who, text in turns]})
    assert said(read("c.jsonl", content)[0]) == turns


@given(st.sampled_from(["c.txt", "c.json"]), st.sampled_from([b"", b"Ana: ", b'{"turns": [']), st.binary())
def test_any_bytes_give_turns_or_our_own_error(read, name, opening, rest):
    try:
        assert all(conversation.turns for conversation in read(name, opening + rest))
    except gistgrid.GistgridError as error:
        assert name in str(error)
