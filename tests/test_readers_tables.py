"""CSV, TSV and xlsx."""

from datetime import datetime, time

import pytest
from reading import one, read, said, starts, workbook

import gistgrid
from gistgrid.readers import read_each
from gistgrid.readers.options import ReadOptions
from gistgrid.readers.tables import rows_by_header

TURNS = [("Ana", "Hello"), ("Bo", "Hi")]


@pytest.mark.parametrize(
    "content",
    [
        "SPEAKER NAME,Message Text\nAna,Hello\nBo,Hi",
        "sep=;\nSender;Body\nAna;Hello\nBo;Hi",
        'speaker, text\nAna, "Hello"\nBo, "Hi"',
        '"speaker"|"text"\n"Ana"|"Hello"\n"Bo"|"Hi"',
        "| Speaker | Text |\n|---|---|\n| Ana | Hello |\n| Bo | Hi |",
        "Calls, March\nDate,2025-03-04\n\n,speaker,text,\n0,Ana,Hello,\n,,,\n1,Bo,Hi,",
        "speaker,text\nAna,Hello\nspeaker,text\nBo,Hi\nBo,",
        "id,speaker,text\n1,Ana,Hello\n2,Bo,Hi",
        "说话人,内容\nAna,Hello\nBo,Hi",
        "序号,角色,对话内容\n1,Ana,Hello\n2,Bo,Hi",
        "Sprecher;Nachricht\nAna;Hello\nBo;Hi",
        "Agent,role,content\nCy,Ana,Hello\nCy,Bo,Hi",
        'Notes,Call log\nfine,"Ana: Hello\nBo: Hi"',
        "id,transcript\n1,Ana: Hello\\nBo: Hi",
        "id,transcript\n1,Ana: Hello | Bo: Hi",
        "id,transcript\n1,Ana: Hello<br>Bo: Hi",
        'Name,Comment,Transcript\nCy,fine,"Ana: Hello\nBo: Hi"',
        'Name,Message,Transcript\nCy,fine,"Ana: Hello\nBo: Hi"',
        "speaker,text\nAna,<p>Hel<b>lo</b></p>\nBo,H&#105;",
        "call_id,speaker,text\n1,Ana,Hello\n1,Bo,Hi\nTotal: 2",
        "```csv\nspeaker,text\nAna,Hello\nBo,Hi\n```",
        'name,transcript\nCy,"Ana  0:03\nHello\nBo  0:05\nHi"',
    ],
)
def test_tables_as_people_make_them(content):
    assert said(one("calls.csv", content)) == TURNS


def test_spellings_of_a_name_are_one_speaker():
    assert one("calls.csv", "speaker,text\nZoë,a\nZOË,b\nZoe\u0308,c\nＺｏë,d").speakers == ["Zoë"]


def test_familiar_words_in_the_data_are_no_header():
    with pytest.raises(gistgrid.GistgridError, match="The header row reads: sender, kind, payload"):
        read("calls.csv", "sender,kind,payload\nuser,text,Hello\nbot,text,Hi")


def test_dates_that_lost_their_format_in_a_spreadsheet():
    conversation = one("calls.csv", "time,speaker,text\n45730.375,Ana,Hello\n45730.376,Bo,Hi")
    assert (conversation.started_at, starts(conversation)) == ("2025-03-14T09:00:00", [0, 86])


def test_chinese_excel_csv():
    content = "会话ID,说话人,内容,渠道\n1,客服,您好，请问有什么可以帮您？,电话\n1,用户,我的台灯还没有发货。,电话\n"
    conversation = one("calls.csv", content.encode("gbk"))
    assert (said(conversation)[1], conversation.metadata) == (("用户", "我的台灯还没有发货。"), {"渠道": "电话"})


def test_a_tsv_file_with_no_quoting_keeps_its_quotation_marks():
    turns = [("Ana", '"Soon" is no date'), ("Bo", '"Well'), ("Ana", 'It is 12"')]
    assert said(one("calls.tsv", "speaker\ttext\n" + "".join(f"{who}\t{text}\n" for who, text in turns))) == turns


@pytest.mark.parametrize("header", ["Call ID", "id", "Order No.", "Gesprächsnummer", "Conversation"])
def test_columns_of_ids(header):
    content = f"{header},speaker,text\na,Ana,Hello\na,Bo,Hi\nb,Ana,Hello\nb,Bo,Hi"
    assert [(c.id, said(c)) for c in read("calls.csv", content)] == [("a", TURNS), ("b", TURNS)]


def test_a_column_that_may_hold_ids_gives_a_warning():
    content = "Episode,speaker,text\na,Ana,Hello\na,Bo,Hi\nb,Ana,Hello\nb,Bo,Hi"
    assert "--id-column, perhaps with 'Episode'" in one("calls.csv", content).warnings[0]
    assert [c.id for c in read("calls.csv", content, id_column="episode")] == ["a", "b"]


def test_times_roles_and_metadata_of_turn_rows():
    conversation = one(
        "calls.csv",
        "chat_id,Date,Time,Name,Role,Message,Team,Mood\n"
        "7,14/03/2025,9:00 PM,Ana,customer,Hello,north,sad\n7,14/03/2025,9:02 PM,Bo,agent,Hi,north,glad",
    )
    assert conversation.model_dump(exclude={"turns", "requested_topics"}) == {
        **{"id": "7", "started_at": "2025-03-14T21:00:00", "roles": {"Ana": "customer", "Bo": "agent"}},
        "metadata": {"Team": "north", "Mood": ["sad", "glad"]},
    }
    assert starts(conversation) == [0, 120]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Start (s)", "0", "62,5"),
        ("start_ms", "0", "62500"),
        ("Time", "0:00", "00:01:02.500"),
        ("timestamp", "1741000000", "1741000062.5"),
        ("timestamp", "1741000000000", "1741000062500"),
        ("Created at", "2025-03-04T09:00:00Z", "2025-03-04T10:01:02.5+01:00"),
        ("Created at", "2025-03-04 09:00:00 UTC", "2025-03-04 09:01:02.5 UTC"),
        ("Sent", "Mar 4, 2025 9:00 AM", "4 March 2025 09:01:02.5"),
    ],
)
def test_ways_to_write_a_time(header, first, second):
    assert starts(one("calls.csv", f"{header};speaker;text\n{first};Ana;Hello\n{second};Bo;Hi")) == [0, 62.5]


def test_a_later_row_settles_the_order_of_day_and_month():
    content = 'Date,Transcript,Team\n03/04/2025,"Ana: Hello\nBo: Hi",north\n'
    assert one("calls.csv", content).started_at is None
    assert "day first or month first" in one("calls.csv", content).warnings[0]
    first, _ = read("calls.csv", content + "13/04/2025,Ana: Bye,south")
    assert (first.id, first.started_at) == ("calls-1", "2025-04-03T00:00:00")
    assert first.metadata == {"Date": "03/04/2025", "Team": "north"}


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("call_id,speaker,text\n1,Ana,Hello\n,Bo,Hi", "row 3: no id"),
        ("speaker,text\nAna,Hello\n,Hi", "row 3: no speaker"),
        ("speaker,text\nAna,Hello\nand more", "row 3: left out"),
        ("time,speaker,text\n0:09,Bo,Hi\n0:03,Ana,Hello", "not in order of time"),
        ("time,speaker,text\nlunch,Ana,Hello", "'lunch' were not understood"),
        ("name,role,text\nAna,customer,Hello\nAna,agent,Hi", "--speaker-column"),
        ("transcript\nAna: Hello Bo: Hi", "read as one turn"),
    ],
)
def test_doubts_give_a_warning(content, warning):
    (given,) = one("calls.csv", content).warnings
    assert warning in given


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("speaker,text,message\nAna,a,b", {}, "'text', 'message'. Name one with --text-column"),
        ("author,sender,text\nAna,Bo,b", {}, "'author', 'sender'. Name one with --speaker-column"),
        ("id,text\n1,Hello there", {}, "which column holds the speakers.*--speaker-column"),
        ("Ana,Hello\nBo,Hi", {}, "The header row reads: Ana, Hello"),
        ("speaker,text\nAna,Hello", {"text_column": "body"}, "no column is headed 'body'.*speaker, text"),
        ("speaker,text\nAna,Hello\nBo,Hi, you", {}, "row 3: has 3 cells"),
        ('speaker,text\nAna,"Hello\nBo,Hi', {}, "row 2: a quotation mark is not closed"),
        ("speaker,text\n", {}, "empty"),
    ],
)
def test_refusals_name_the_cause(content, options, message):
    with pytest.raises(gistgrid.GistgridError, match=message):
        read("calls.csv", content, **options)


def test_a_batch_goes_on_after_a_bad_row(tmp_path):
    rows = ["id,transcript", 'a,"Ana: Hello\nBo: Hi"', "b,", "c,no names here", "d,Ana: x,y", 'e,"Ana: Hello\nBo: Hi"']
    (tmp_path / "calls.csv").write_text("\n".join(rows))
    first, *errors, last = read_each(tmp_path / "calls.csv", ReadOptions())
    assert (first.id, last.id) == ("a", "e")
    assert [str(error).partition("calls.csv, ")[2][:5] for error in errors] == ["row 3", "row 4", "row 5"]


def test_every_sheet_with_conversations_is_read():
    first, second = read(
        "calls.xlsx",
        workbook(
            About=[["Exported by Cy"]],
            March={3: ["Time", "Speaker", "Text"], 4: [datetime(2025, 3, 4, 9), "Ana", 12.5]},
            April=[["ID", "Transcript", "Paid", "Slot"], [1234567890123, "Ana: Hello\r\nBo: Hi", True, time(9, 30)]],
        ),
    )
    assert (first.started_at, said(first)) == ("2025-03-04T09:00:00", [("Ana", "12.5")])
    assert first.warnings[0].startswith("sheet 'About' is left out")
    assert (second.id, said(second), second.metadata["Paid"]) == ("1234567890123", TURNS, "TRUE")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", "Export of März\n;;\nRef; Équipe ;Note\n7;Zoë;a, b\n;;\n8;Bo;\n".encode("utf-16")),
        ("m.xlsx", workbook(Calls=[["Export"], [], ["Ref", "Équipe", "Note"], [7, "Zoë", "a, b"], [8, "Bo"]])),
    ],
    ids=["csv", "xlsx"],
)
def test_rows_by_header(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    rows = [{"Ref": "7", "Équipe": "Zoë", "Note": "a, b"}, {"Ref": "8", "Équipe": "Bo", "Note": ""}]
    assert list(rows_by_header(tmp_path / name)) == rows
