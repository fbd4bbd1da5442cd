"""Text, captions, Word documents and WhatsApp."""

import csv
import html
import io
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import document, one, said, starts, zipped

TURNS = [("Ana Li", "Is it ready?"), ("Bo", "Yes, at 9:30"), ("Ana Li", "Good.")]


def written(turn, opening=""):
    times = [{"m": 0, "s": 3}, {"m": 0, "s": 41}, {"m": 1, "s": 2}]
    lines = (turn.format(n=n + 1, who=who, text=text, **times[n]) for n, (who, text) in enumerate(TURNS))
    return opening + "".join(lines)


TIMED_LAYOUTS = [
    "[{m}:{s:02}] {who}: {text}\n",
    "{who} ({m}:{s:02}): {text}\n",
    "{who} [00:{m:02}:{s:02}]:\n{text}\n\n",
    "{who} {m}:{s:02}: {text}\n",
    "{who}: [{m}:{s:02}] {text}\n",
    "{who}: ({m:02}:{s:02})\n{text}\n",
    "**[{m}:{s:02}]** **{who}:** {text}\n",
    "[{m:02}:{s:02}.000 --> 09:00.000] {who}: {text}\n",
    "[00:{m:02}:{s:02} - 00:09:00] {who}: {text}\n",
    "00:{m:02}:{s:02}\n\n{who}: {text}\n",
    "00:{m:02}:{s:02}\t{who}:\t{text}\n",
    "00:{m:02}:{s:02} From {who} to Everyone:\n\t{text}\n",
    "{who}  {m}:{s:02}\n{text}\n\n",
    "{who}\t{m}:{s:02}\n{text}\n",
    "{who} {m}:{s:02}\n{text}\n\n",
    "{who}\xa0\xa0\xa0{m}:{s:02}\n{text}\n\n",
    "{who} - {m:02}:{s:02}\n{text}\n\n",
    "**{who}** ({m}:{s:02})\n{text}\n\n",
    "{m}:{s:02} {who}\n{text}\n\n",
    "{who}\n{m}:{s:02}\n{text}\n\n",
    "{m:02}:{s:02}\n{who}\n{text}\n\n",
    "{who}\n{m} Minuten {s} Sekunden{m}:{s:02}\n{who} {m} Minuten {s} Sekunden\n{text}\n\n",
    "{who}\n{m} minutes {s} seconds\n{m}:{s:02}\n{who} {m} minutes {s} seconds\n{text}\n",
    "{who}\n{m} 分 {s} 秒{m}:{s:02}\n{who} {m} 分 {s} 秒\n{text}\n",
    "{n}\n00:{m:02}:{s:02},000 --> 00:09:00,000\n{who}: {text}\n\n",
    "{n}\n00:{m:02}:{s:02},000 --> 00:09:00,000\n{who}: {text}\n",
    "{n}\n\n00:{m:02}:{s:02},000 --> 00:09:00,000\n\n{who}: {text}\n \n\n",
    "{n}\n00:{m:02}:{s:02}.000 --> 00:09:00.000 X1:40 X2:600\n{{\\an8}}<font color=red>>> {who}: {text}</font>\n\n",
    "{n}\n00:{m:02}:{s:02},000 --> 00:09:00,000\n[{who}] {text}\n\n",
    "{n}\n00:{m:02}:{s:02},000 --> 00:09:00,000\n({who})\n{text}\n\n",
    "00:{m:02}:{s:02} --> 00:09:00\n{who}: {text}\n\n",
    "0:{m}:{s}.0 --> 0:9:0.0\n{who}\n{text}\n",
    "00:{m:02}:{s:02}.000 --> 00:09:00.000\n\n{who}\n\n{text}\n\n",
    "00:{m:02}:{s:02}.000 --> 00:09:00.000\n<v {who}>{text}</v>\n\n",
]


@pytest.mark.parametrize("layout", TIMED_LAYOUTS)
def test_layouts_with_times(layout):
    conversation = one("call.txt", written(layout))
    assert (said(conversation), starts(conversation), conversation.warnings) == (TURNS, [3, 41, 62], [])


@pytest.mark.parametrize("layout", ["{who}   {m}:{s:02}\n{text}\n", "0:{m}:{s}.0 --> 0:9:0.0\n{who}\n{text}\n"])
def test_word_documents_with_a_paragraph_for_each_line(layout):
    conversation = one("call.docx", document(*written(layout, "Weekly sync\n\n").split("\n")))
    assert (said(conversation), starts(conversation)) == (TURNS, [3, 41, 62])
    assert conversation.warnings[0].startswith("line 1: left out")


@pytest.mark.parametrize("date", ["March 11, 2025, 10:02AM", "11 March 2025, 10:02am", "11.03.2025, 10:02"])
def test_the_date_in_a_teams_title_is_kept_and_is_no_speaker(date):
    conversation = one("call.docx", document("Sync-20250311_100204-Meeting Recording", date, "9s", "Ana   0:04\nHi"))
    assert (conversation.started_at, said(conversation)) == ("2025-03-11T10:02:00", [("Ana", "Hi")])


def test_a_table_in_a_word_document_is_read():
    assert said(one("call.docx", document("Weekly sync", table=[("Speaker", "Text"), *TURNS]))) == TURNS
    assert said(one("call.docx", document(table=[(f"{who}:", text) for who, text in TURNS]))) == TURNS


@pytest.mark.parametrize(
    "layout",
    [
        "[2025-03-04 09:{m:02}:{s:02}] {who}: {text}\n",
        "2025-03-04T09:{m:02}:{s:02} {who}: {text}\n",
        "{who} (04.03.2025 09:{m:02}:{s:02}): {text}\n",
        "{who} 2025/3/4 9:{m:02}:{s:02}\n{text}\n\n",
    ],
)
def test_dated_turns_start_from_the_first(layout):
    conversation = one("chat.txt", written(layout))
    assert (said(conversation), starts(conversation)) == (TURNS, [0, 38, 59])
    assert conversation.started_at == "2025-03-04T09:00:03"


def test_a_time_of_day_is_no_start():
    conversation = one("call.txt", "[00:01:03] Ana: Hello\nBo (1:10): Hi\n[9:15 AM] Ana: Bye")
    assert [(t.speaker, t.start) for t in conversation.turns] == [("Ana", 63), ("Bo", 70), ("Ana", None)]


def test_text_that_is_left_out_gives_a_warning():
    conversation = one("call.txt", "Weekly call\n\nAna: Hello\nBo: Hi")
    assert conversation.warnings == ["line 1: left out, as a heading or as text before the first speaker"]


def test_colour_codes_are_no_part_of_a_name():
    assert said(one("call.txt", "\x1b[32mAna: Hello\x1b[0m\nAna: Bye")) == [("Ana", "Hello"), ("Ana", "Bye")]


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("04/03/2025 10:00 - Sync: budget\nAna: Hi\nBo: Hello", [("Ana", "Hi"), ("Bo", "Hello")]),
        ("Weekly Sync  10:00\nAna: Hi\nBo: Hello", [("Ana", "Hi"), ("Bo", "Hello")]),
        (
            "Ana: My week\nMonday 9:30: dentist\nBo: (10:30) suits me",
            [("Ana", "My week Monday 9:30: dentist"), ("Bo", "(10:30) suits me")],
        ),
        (
            "Ana: It says\n4/3/25 9:30 Payment: failed\nBo: Hm",
            [("Ana", "It says 4/3/25 9:30 Payment: failed"), ("Bo", "Hm")],
        ),
        ("Ana: When?\n10:30\nBo: Fine", [("Ana", "When? 10:30"), ("Bo", "Fine")]),
        (
            "Ana: Give me\nname, date, message\nBo: Yes, one, two",
            [("Ana", "Give me name, date, message"), ("Bo", "Yes, one, two")],
        ),
        ("Ana: Come\nWe meet at 9:30: be there", [("Ana", "Come We meet at 9:30: be there")]),
        (
            "Ana  0:03\nTwo slots:\nMonday 9:30\n10:30\n\nBo  0:09\nOK",
            [("Ana", "Two slots: Monday 9:30 10:30"), ("Bo", "OK")],
        ),
        ("Ana  0:03\nSee you at\n9:30\n\nBo  0:09\nOK", [("Ana", "See you at 9:30"), ("Bo", "OK")]),
        ("Ana  0:03\nOne.\n\n0:07\nTwo.\n\nBo  0:09\nOK", [("Ana", "One. Two."), ("Bo", "OK")]),
        ("0:03\nOne.\n\n0:07\nTwo.\n", [("Speaker", "One."), ("Speaker", "Two.")]),
        (
            "Ana  0:03\nSo I started transcription\n\nBo  0:09\nOK",
            [("Ana", "So I started transcription"), ("Bo", "OK")],
        ),
        ("张伟   0:03\n你好\n李娜   0:09\n好的\n张伟 停止听录", [("张伟", "你好"), ("李娜", "好的")]),
        ("Ana  9:41 AM\nHi\nAna  9:42 AM\nThere?", [("Ana", "Hi"), ("Ana", "There?")]),
    ],
)
def test_lines_that_resemble_another_layout(text, turns):
    assert said(one("call.txt", text)) == turns


def test_teams_pane_with_several_lines_from_one_speaker():
    text = (
        "AL\nAna Li\n0 minutes 3 seconds0:03\nAna Li 0 minutes 3 seconds\nOne.\nAna Li 0 minutes 6 seconds\nTwo.\n"
        "Olu King\n1 hour 2 seconds1:00:02\nOlu King 1 hour 2 seconds\nOK\n"
        "Ana Li\n1 hour 9 seconds1:00:09\nAna Li 1 hour 9 seconds\nThree."
    )
    assert said(one("call.txt", text)) == [("Ana Li", "One. Two."), ("Olu King", "OK"), ("Ana Li", "Three.")]


def captions(*cues):
    return "WEBVTT\n\n" + "".join(f"00:{n:02}.000 --> 00:59.000\n{cue}\n\n" for n, cue in enumerate(cues))


@pytest.mark.parametrize(
    ("cues", "turns"),
    [
        (
            ["Hello\nthere", "Remember: boots", "Bye"],
            [("Speaker", "Hello there"), ("Speaker", "Remember: boots"), ("Speaker", "Bye")],
        ),
        (["[Music]", "[Applause]", "Hi"], [("Speaker", "[Music]"), ("Speaker", "[Applause]"), ("Speaker", "Hi")]),
        (["Ana: Hi", "[Music]", "Bo: a < b &gt; c"], [("Ana", "Hi [Music]"), ("Bo", "a < b > c")]),
        (["Ana: Hi", "bo li: Hello", "15550100: Yes"], [("Ana", "Hi"), ("bo li", "Hello"), ("15550100", "Yes")]),
        (
            ["Ana: Hi", "one more thing: boots", "so", "Bo: Yes"],
            [("Ana", "Hi one more thing: boots so"), ("Bo", "Yes")],
        ),
        (["Ana: Hi\nBo: Yes", "Ana: So\nBo: No"], [("Ana", "Hi"), ("Bo", "Yes"), ("Ana", "So"), ("Bo", "No")]),
        (["Ana: We need\nBoots: two", "Bo: At 10:30"], [("Ana", "We need Boots: two"), ("Bo", "At 10:30")]),
        (
            ["<v Ana>Boots: two", "<v >more</v>", "<v Bo><c.x>Y</c><00:02.500>es"],
            [("Ana", "Boots: two more"), ("Bo", "Yes")],
        ),
        (
            ["[SPEAKER_00] Hi", "there", "so", "[SPEAKER_01] Yes"],
            [("SPEAKER_00", "Hi there so"), ("SPEAKER_01", "Yes")],
        ),
        (["Hello", "张伟：你好", "李娜：好的"], [("Speaker", "Hello"), ("张伟", "你好"), ("李娜", "好的")]),
        (["Speaker 1:\n10 jars", "Speaker 2: 12 jars"], [("Speaker 1", "10 jars"), ("Speaker 2", "12 jars")]),
    ],
)
def test_speakers_of_cues(cues, turns):
    assert said(one("call.vtt", captions(*cues))) == turns


@pytest.mark.parametrize(
    "broken", ["stray words", "00:05.000 -> 00:06.000\nBo: lost", "00:99.000 --> 00:99.500\nBo: lost"]
)
def test_text_outside_cues_gives_a_warning(broken):
    conversation = one("call.vtt", captions("Ana: Hi") + broken)
    assert said(conversation) == [("Ana", "Hi")]
    assert "left out" in conversation.warnings[0]


@pytest.mark.parametrize(
    "stamp",
    [
        "3/14/25, 9:41\u202fPM - ",
        "14/03/2025, 9:41 pm - ",
        "14/3/25 9:41 p.\xa0m. - ",
        "14/03/2025 21:41 - ",
        "14/03/2025 à 21:41 - ",
        "14/03/25 21.41 - ",
        "14.03.25, 21:41 - ",
        "14.03.25, 9:41 abends - ",
        "14.3.2025 klo 21.41 - ",
        "14-03-2025 21:41 - ",
        "2025-03-14, 9:41 p.m. - ",
        "2025-03-14 21 h 41 - ",
        "2025/3/14 晚上9:41 - ",
        "2025. 3. 14. 오후 9:41 - ",
        "١٤\u200f/٣\u200f/٢٠٢٥، ٩:٤١ م - ",
        "[3/14/25, 9:41:00\u202fPM] ",
        "[14/03/2025 21:41:00] ",
        "[14.03.2025 г., 21:41:00] ",
        "[9:41 PM, 3/14/2025] ",
    ],
)
def test_whatsapp_in_any_locale(stamp):
    conversation = one("chat.txt", f"{stamp}Ana joined\n" + "".join(f"{stamp}{who}: {text}\n" for who, text in TURNS))
    assert (said(conversation), conversation.started_at, conversation.warnings) == (TURNS, "2025-03-14T21:41:00", [])


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("Bo: <Medien ausgeschlossen>", None),
        ("Bo : <Médias omis>", None),
        ("Bo: <Multimedia omitido>", None),
        ("Bo: <省略影音内容>", None),
        ("Bo: Se eliminó este mensaje.", None),
        ("Bo: null", None),
        ("Bo:", None),
        ("Ana hat die Gruppe „Reise: April“ erstellt", None),
        ("Ana changed the description to: boots", None),
        ("Bo: \u200eIMG-20250314-WA0001.jpg (file attached)\nThe roof", "The roof"),
        ("Bo: Ten <This message was edited>", "Ten"),
        ("Bo: <3", "<3"),
        ("Bo: <shrugs sadly>", "<shrugs sadly>"),
        ("Bo: @\u2068Ana\u2069 this message was deleted by me", "@Ana this message was deleted by me"),
    ],
)
def test_whatsapp_drops_only_what_the_app_wrote(line, kept):
    conversation = one("chat.txt", f"14/03/2025, 21:41 - Ana: Hi\n14/03/2025, 21:42 - {line}")
    assert said(conversation) == [("Ana", "Hi")] + [("Bo", kept)] * bool(kept)


def test_whatsapp_on_ios_keeps_a_caption_and_comes_in_a_zip():
    lines = [
        "[14.03.25, 21:41:00] Ana: Ten \u200e<Diese Nachricht wurde bearbeitet.>",
        "\u200e[14.03.25, 21:42:00] Bo: The roof \u200e<Anhang: 00000007-PHOTO.jpg>",
        "\u200e[14.03.25, 21:43:00] Bo: plan.pdf • \u200e3 Seiten \u200eDokument weggelassen",
    ]
    chat = one("Trip.zip", zipped({"_chat.txt": "\n".join(lines), "notes.txt": "x", "00000007-PHOTO.jpg": b"\xff"}))
    assert (chat.id, said(chat)) == ("Trip", [("Ana", "Ten"), ("Bo", "The roof")])


@pytest.mark.parametrize(
    ("later", "started_at"), [("13/04", "2025-04-03T09:00:00"), ("04/13", "2025-03-04T09:00:00"), ("05/04", None)]
)
def test_the_order_of_day_and_month_is_never_guessed(later, started_at):
    chat = one("chat.txt", f"03/04/2025, 09:00 - Ana: Hi\n{later}/2025, 09:00 - Bo: Hello")
    assert (chat.started_at, bool(chat.warnings)) == (started_at, started_at is None)


def table(turns, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("speaker", "text"), *turns])
    return file.getvalue()


def lines(line, opening="", escape=str):
    return lambda turns: opening + "".join(line.format(who=who, text=escape(text)) for who, text in turns)


WRITERS = {
    "plain.txt": lines("{who}: {text}\n"),
    "timed.txt": lines("[00:01:02] {who}: {text}\n"),
    "bold.md": lines("**{who}:** {text}\n\n"),
    "otter.txt": lines("{who}  1:02\n{text}\n\n"),
    "zoom.txt": lines("[{who}] 14:02:11\n{text}\n\n"),
    "teams.txt": lines("{who}\n0 minutes 3 seconds0:03\n{who} 0 minutes 3 seconds\n{text}\n\n"),
    "teams.vtt": lines("00:01.000 --> 00:02.000\n<v {who}>{text}</v>\n\n", "WEBVTT\n\n", html.escape),
    "zoom.vtt": lines("00:01.000 --> 00:02.000\n{who}: {text}\n\n", "WEBVTT\n\n", html.escape),
    "whisperx.srt": lines("1\n00:00:01,000 --> 00:00:02,000\n[{who}]: {text}\n\n"),
    "android.txt": lines("3/14/25, 9:41 AM - {who}: {text}\n"),
    "ios.txt": lines("[14.03.25, 19:00:10] {who}: {text}\n"),
    "comma.csv": lambda turns: table(turns, ","),
    "semicolon.csv": lambda turns: table(turns, ";"),
    "tab.tsv": lambda turns: table(turns, "\t"),
}
WORDS = st.lists(st.text(string.ascii_letters + string.digits + ".,:;?$'\"é中", min_size=1), min_size=1).map(" ".join)
SPEAKERS = st.permutations(["Ana", "Dr. Bo Li", "spk_0", "Speaker 2", "Müller, Zoë", "张伟"])


@pytest.mark.parametrize("name", WRITERS)
@given(SPEAKERS, st.lists(WORDS, min_size=1, max_size=8))
def test_a_conversation_reads_back(name, speakers, texts):
    turns = [(speakers[number % 3], f"So we {text}") for number, text in enumerate(texts)]
    assert said(one(name, WRITERS[name](turns).encode("utf-8-sig"))) == turns
