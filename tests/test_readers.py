"""What holds for every format: the sample files, the entry points, native input, faults and limits."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from conftest import run
from hypothesis import given
from hypothesis import strategies as st
from reading import document, one, read, said, workbook, zipped

import gistgrid
from gistgrid.readers import FORMATS, SUFFIXES, limits, read_each, read_stream
from gistgrid.readers.options import ReadOptions

SAMPLES = sorted(p for p in (Path(__file__).parent / "transcripts").iterdir() if ".expected" not in p.name)
TURN = '{"speaker": "Ana", "text": "Hello"}'
RECORD = f'{{"turns": [{TURN}]}}'


def expected(path):
    return json.loads(path.with_suffix(".expected.json").read_bytes())


def right_turns(path):
    return [[(t["speaker"], t["text"]) for t in c["turns"]] for c in expected(path)["conversations"]]


READABLE = [path for path in SAMPLES if "error" not in expected(path)]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda p: p.stem)
def test_files_as_people_save_them(path):
    if path in READABLE:
        assert list(map(said, gistgrid.read(path))) == right_turns(path)
        assert path.suffix in SUFFIXES
    else:
        with pytest.raises(gistgrid.GistgridError, match=f"{path.name}: .*{expected(path)['error']}"):
            gistgrid.read(path)


@pytest.mark.parametrize("path", READABLE, ids=lambda p: p.stem)
def test_the_content_alone_tells_the_format(path):
    assert list(map(said, read("stdin", path.read_bytes()))) == right_turns(path)


@pytest.mark.parametrize("path", READABLE, ids=lambda p: p.stem)
def test_a_reading_written_as_native_input_reads_the_same(path):
    first = [conversation.model_dump() for conversation in gistgrid.read(path)]
    assert [conversation.model_dump() for conversation in read("again.json", first)] == first


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "header", "line"), [("c.txt", [], "{}: {}"), ("c.csv", ["speaker;text"], "{};{}")])
def test_encodings_and_line_ends(encoding, newline, name, header, line):
    turns = [("Renée", "The café charged me €12 twice, and I’d like it back."), ("José", "Désolé, I’ll refund it.")]
    assert said(one(name, newline.join(header + [line.format(*turn) for turn in turns]).encode(encoding))) == turns


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late_in_a_long_file(encoding):
    last = "The café charged me €12 twice, and I’d like it back. Désolé."
    content = "speaker,text\n" + f"Ana,{'word ' * 3000}\n" * 100 + f'Bo,"{last}"'
    assert said(one("c.csv", content.encode(encoding)))[-1] == ("Bo", last)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("calls.jsonl", f'{RECORD}\n\n{{"turns": [{TURN}], "unknown": 1}}\n'),
        ("calls.json", f'[{RECORD},\n{{"turns": [{TURN}], "id": null}}]'),
        ("calls.json", 2 * (json.dumps(json.loads(RECORD), indent=0) + "\n")),
        ("calls.txt", f"{RECORD}\n\ufeff{RECORD}"),
        ("calls.txt", f"{RECORD}{RECORD}"),
    ],
)
def test_native_layouts_and_default_ids(name, content):
    assert [(c.id, said(c)) for c in read(name, content)] == [(f"calls-{n}", [("Ana", "Hello")]) for n in (1, 2)]


def test_native_input_keeps_empty_turns_and_takes_numbers_as_labels():
    conversation = one("c.json", '{"id": 7, "turns": [{"speaker": 0, "text": null}, {"speaker": 1, "text": 5}]}')
    assert (conversation.id, said(conversation)) == ("7", [("0", ""), ("1", "5")])


@given(st.lists(st.tuples(st.text(min_size=1).filter(str.strip), st.text()), min_size=1))
def test_native_input_reads_back(turns):
    assert said(one("c.jsonl", {"turns": [{"speaker": who, "text": text} for who, text in turns]})) == turns


BAD_INPUT = [
    ("a.jsonl", f'{RECORD}\n{{"turns": [{TURN},]}}\n', r"a\.jsonl, line 2, column \d+: broken JSON"),
    ("a.jsonl", f'{{"turns": [{TURN}\n{RECORD}\n', "line 1: broken JSON: the line ends"),
    ("a.jsonl", f'{RECORD}\n{{"turns": [{{"text": "x"}}]}}', r"line 2: turns\[0\].speaker: is missing"),
    ("a.json", '{\n "turns": [\n  {"speaker": Ana}\n ]\n}', "line 3, column 15: broken JSON"),
    ("a.json", '{"messages": []}', "turns: is missing"),
    ("a.json", "[]", "empty"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.json", f'{{"turns": [{TURN}], "metadata": {{"a": {"[" * 99}{"]" * 99}}}}}', "limit is 100 levels"),
    ("a.json", f'{{"started_at": "3/4/26", "turns": [{TURN}]}}', "started_at: should be ISO 8601"),
    ("a.json", '{"segments": [{"start": "soon", "text": "Hi"}]}', r"line 1: segments\[0\].start: "),
    ("a.txt", "", "empty"),
    ("a.txt", b"PK\x03\x04\x14\x00\x00\x00\x08\x00" + bytes(range(256)), "not a text file"),
    ("a.txt", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
    ("a.txt", "<!DOCTYPE html>\n<p>Ana: Hello</p>\n<p>Ana: Bye</p>", "not supported"),
    ("a.pdf", b"%PDF-1.7\n\xe2\xe3", "not supported"),
    ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"Save it as \.xlsx"),
    ("a.zip", zipped({"a.txt": "Ana: Hi", "b.txt": "Bo: Hi"}), "Unpack it"),
    ("a.zip", zipped({"inner.zip": zipped({"a.txt": "Ana: Hi"})}), "Unpack it"),
    ("a.docx", zipped({"word/document.xml": "<w:"}), "damaged"),
    ("a.xlsx", zipped({"xl/workbook.xml": "<w:"}), "damaged"),
    ("a.docx", document(), "empty"),
    ("a.xlsx", workbook(Calls=[]), "empty"),
    ("a.xlsx", workbook(Calls={0: ["speaker", "text"], 1_000_000: [None] * 40 + ["x"]}), "limit of 30,000,000 cells"),
    ("a.txt", "Ana: Hi" + "\n" * (limits.MAX_LINES + 1), "limit of 3,000,000 lines"),
    ("a.json", '{"turns": [' + "0," * limits.MAX_TURNS + "0]}", "limit of 500,000 turns"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_INPUT, ids=range(len(BAD_INPUT)))
def test_bad_input_names_the_place_and_cause(name, content, message):
    with pytest.raises(gistgrid.GistgridError, match=message):
        read(name, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(gistgrid.GistgridError, match="over the limit of 256 MiB"):
        gistgrid.read(tmp_path / "big.txt")


@pytest.mark.parametrize("member", ["_chat.txt", "word/document.xml", "xl/workbook.xml", "general/2025-01-01.json"])
@pytest.mark.parametrize(("declared", "message"), [(2**30, "unpacks to is over the limit"), (10, "damaged")])
def test_a_zip_is_held_to_a_declared_size_within_the_limit(member, declared, message):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, " " * 10_000)
        archive.getinfo(member).file_size = declared
    with pytest.raises(gistgrid.GistgridError, match=message):
        read("a.zip", file.getvalue())


@pytest.mark.parametrize(
    "bad", ['{"turns": [', '{"turns": [{"text": "Hel', "oops", "[1", '{"turns": 3}', RECORD[:-2] + ","]
)
def test_a_batch_goes_on_after_a_bad_line(tmp_path, bad):
    (tmp_path / "c.jsonl").write_text(f"{bad}\n{RECORD}\n{bad}\n{RECORD}\n")
    readings = list(read_each(tmp_path / "c.jsonl", ReadOptions()))
    assert [c.id for c in readings if isinstance(c, gistgrid.Conversation)] == ["c-2", "c-4"]
    assert ["line 1" in str(readings[0]), "line 3" in str(readings[2]), len(readings)] == [True, True, 4]


def test_a_batch_gets_one_error_for_a_file_that_cannot_be_read(tmp_path):
    (tmp_path / "cut.json").write_text(f"[{RECORD},\n{RECORD},\n{RECORD[:20]}")
    for name, cause in [("missing.txt", "no such file"), ("cut.json", "line 3"), ("", "is a folder")]:
        (error,) = read_each(tmp_path / name, ReadOptions())
        assert cause in str(error)


@pytest.mark.parametrize(
    ("name", "header", "record"),
    [("c.jsonl", "", RECORD.replace("Hello", "{}")), ("c.csv", "id,transcript\n", '1,"Ana: Hi\nBo: {}"')],
)
def test_long_files_stream(tmp_path, name, header, record):
    (tmp_path / name).write_text(header + (record.replace("{}", "x" * 20_000) + "\n") * 1000)
    next(gistgrid.read(tmp_path / name))  # loads the decoder's tables
    tracemalloc.start()
    count = sum(1 for _ in gistgrid.read(tmp_path / name))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 1000
    assert peak < (tmp_path / name).stat().st_size / 3


def test_a_pipe_can_be_read():
    reading, writing = os.pipe()
    os.write(writing, zipped({"_chat.txt": "[14.05.25, 19:02:40] Ana: Hi"}))
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert [(c.id, said(c)) for c in read_stream("stdin", pipe, ReadOptions())] == [("stdin", [("Ana", "Hi")])]


def test_input_format_overrides_the_detection():
    assert said(one("call.csv", "Ana: Hello, you\nBo: Hi", input_format="text")) == [
        ("Ana", "Hello, you"),
        ("Bo", "Hi"),
    ]
    both = {"turns": [{"speaker": "Ana", "text": "Hi"}], "messages": [{"role": "user", "content": "Hello"}]}
    assert said(one("c.json", both, input_format="openai")) == [("user", "Hello")]
    with pytest.raises(gistgrid.GistgridError, match="Use one of: text"):
        read("c.txt", "Ana: Hi", input_format="fax")


def test_the_command_takes_the_reading_flags():
    table = "f1,f2,f3\n7,Ana,Hello\n"
    flags = ["--id-column", "f1", "--speaker-column", "f2", "--text-column", "f3", "--input-format", "csv"]
    assert run("read", "-", *flags, stdin=table).stdout == "7: 1 turns; speakers: Ana\n0  Ana: Hello\n"
    assert run("read", "-", "--input-format", "fax", stdin=table).returncode == 2


def test_a_text_file_loads_no_container_library():
    script = "import gistgrid, sys; list(gistgrid.read(sys.argv[1])); print(*sys.modules)"
    path = next(path for path in READABLE if path.stem == "plain-title-lines")
    loaded = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    assert not {"docx", "lxml", "python_calamine", "webvtt", "dateutil"} & set(loaded.split())


def test_the_docs_name_every_format():
    page = (Path(__file__).parent.parent / "docs" / "inputs.md").read_text("utf-8")
    assert [name for name in FORMATS if f"`{name}`" not in page] == []


def assert_turns_or_our_error(name, content, **options):
    with contextlib.suppress(gistgrid.GistgridError):
        assert all(conversation.turns for conversation in read(name, content, **options))


@given(st.sampled_from(sorted(SUFFIXES)), st.none() | st.sampled_from(FORMATS), st.binary())
def test_any_bytes_give_turns_or_our_own_error(suffix, input_format, content):
    assert_turns_or_our_error(f"c{suffix}", content, input_format=input_format)


@given(st.lists(st.tuples(st.sampled_from(SAMPLES), st.floats(0, 1), st.integers(0, 30), st.binary()), min_size=4))
def test_damaged_samples_give_turns_or_our_own_error(damage):
    for path, share, length, patch in damage:
        content = path.read_bytes()
        at = int(share * len(content))
        assert_turns_or_our_error(path.name, content[:at] + patch + content[at + length :])
