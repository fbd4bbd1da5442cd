"""Which of a table's columns holds what."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from gistgrid.readers import texts
from gistgrid.readers.faults import Fault, listed
from gistgrid.readers.options import ReadOptions


def _ranks(*ranks: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(rank.split()) for rank in ranks)


# Headers, without case, accents or punctuation. One of an earlier rank wins; two of the same rank are a doubt.
_ROLES = """role speakerrole participantrole authorrole senderrole speakertype sendertype authortype participanttype
    usertype party rolle rol 角色 身份 发送方 發送方 说话人角色"""
_ROLE = _ranks(_ROLES)
_SPEAKER = _ranks(
    """speaker speakername sprecher sprecherin locuteur intervenant hablante orador spreker 说话人 說話人 说话者 說話者
    发言人 發言人 发言者 發言者 讲话人 讲者 講者 話者 発言者""",
    """sender sendername sentby author authorname from fromname who participant participantname absender autor auteur
    expediteur remitente 发送者 發送者 发送人 發送人
    发信人 作者""",
    "speakerlabel speakerid senderid authorid participantid name displayname person character 姓名 昵称 暱稱",
    _ROLES,
    "user username actor 用户 用户名 用戶",
)
_TEXT = _ranks(
    """text message utterance content body messagetext messagebody messagecontent utterancetext textcontent turntext
    commentbody commenttext plainbody nachricht inhalt texte contenu texto mensaje mensagem testo tekst bericht
    内容 內容 文本 消息 訊息 消息内容 訊息內容 消息文本 发言内容 發言內容 说话内容 說話內容 文本内容 正文 发言 话语""",
    """transcript transcription transcripttext dialogue dialog chattranscript conversationtext sentence speech msg
    transkript 对话内容 對話內容 聊天内容 聊天內容 聊天记录 聊天記錄 对话记录 對話記錄 通话内容
    转写 转写文本 转录文本""",
    "comment said line words conversation chat 对话 對話 文字",
)
_ID = _ranks(
    """conversationid convid convoid dialogueid dialogid 会话id 會話id 对话id 對話id 会话编号 會話編號
    对话编号 對話編號 会话号""",
    "callid chatid sessionid threadid transcriptid meetingid interactionid 通话id 通话编号 通話編號",
    "ticketid caseid contactid 工单号 工单编号 工单id 工單號",
    "conversation dialogue dialog call chat session thread ticket meeting gesprach 会话 會話 对话 對話",
)
_ANY_ID = _ranks("id 编号 編號 序号 序號")
_ROW_ID = (*_ID[:-1], *_ANY_ID, _ID[-1])  # where a row is a conversation
_TIME = _ranks(
    "startedat timestamp datetime createdat sentat 时间戳 发送时间 發送時間 zeitstempel",
    "start starttime starts startsec startseconds startms begin offset 开始时间 開始時間",
    "time messagetime calltime created sent zeit uhrzeit heure hora 时间 時間 创建时间 通话时间",
)
_DATE = _ranks("date calldate startdate conversationdate chatdate datum fecha 日期")
_KNOWN = frozenset[str]().union(*_SPEAKER, *_TEXT, *_ID, *_ANY_ID, *_TIME, *_DATE)
_ID_ENDING = re.compile(r"(?:(?:\b|_)(?i:id|no|nr|number|ref|reference|key)|[a-z]I[Dd]|(?i:nummer)|号|號|ID|#)\.?$")
_SAMPLED_CHARACTERS = 2000


@dataclass(frozen=True)
class Columns:
    """Positions. With no speaker column, each text is a whole dialogue."""

    text: int
    speaker: int | None
    # In a row for each turn, an `ID` or an `Order No` may number the rows or the conversations: the values tell.
    id: int | None
    possible_ids: list[int]
    role: int | None
    time: int | None
    date: int | None

    def stamp(self, cells: Sequence[str]) -> str:
        """A row's date and time, from one column or two."""
        date, time = ("" if place is None else cells[place] for place in (self.date, self.time))
        return f"{date} {time}" if date and re.match(r"\d\d?:\d\d", time) and ":" not in date else time or date


def key(header: str) -> str:
    """`Start time (s)` is `starttime`."""
    bare = re.sub(r"\([^()]*\)$", "", unicodedata.normalize("NFKD", header[:100])) or header
    return "".join(filter(str.isalnum, bare)).casefold()


def known_headers(cells: Sequence[str]) -> int:
    return len({key(cell) for cell in cells} & _KNOWN)


def asked_headers(cells: Sequence[str], options: ReadOptions) -> int:
    asked = filter(None, (options.id_column, options.speaker_column, options.text_column))
    return sum(bool(_matching(name, cells)) for name in asked)


def with_line_breaks(dialogue: str) -> str:
    """An export that keeps each row on one line marks the ends of turns in some other way."""
    if "\n" in dialogue:
        return dialogue
    return re.sub(r"(?:\\r)?\\n|<br ?/?>| \|\|? (?=[^:：|]{1,40}[:：])", "\n", dialogue)


def choose(headers: Sequence[str], sample: Sequence[Sequence[str]], options: ReadOptions) -> Columns:
    free = dict(enumerate(headers))

    def take(places: Sequence[int], what: str = "", flag: str = "") -> int | None:
        if len(places) > 1 and flag:
            names = listed([repr(headers[place]) for place in places])
            raise Fault(f"several columns could hold the {what}: {names}. Name one with {flag}.")
        if not places:
            return None
        del free[places[0]]
        return places[0]

    def asked(name: str | None, flag: str) -> int | None:
        if name and not _matching(name, headers):
            raise Fault(f"no column is headed {name!r}. Give {flag} one of: {listed(headers)}")
        places = [place for place in _matching(name, headers) if place in free] if name else []
        if name and len(places) != 1:
            raise Fault(f"{flag} {name!r} must name one column, and one that no other flag names. Rename it.")
        return take(places)

    def best(ranks: Sequence[frozenset[str]]) -> list[int]:
        found = ([place for place, header in free.items() if key(header) in rank] for rank in ranks)
        return next(filter(None, found), [])

    text = asked(options.text_column, "--text-column")
    speaker = asked(options.speaker_column, "--speaker-column")
    id = asked(options.id_column, "--id-column")
    candidates = list(free) if text is None else [text]
    counts = {place: [_turn_count(row[place]) for row in sample if row[place]] for place in candidates}
    dialogues = [place for place, turns in counts.items() if sum(count > 1 for count in turns) * 2 > len(turns)]
    messages = best(_TEXT) if text is None else [text]
    named = [place for place in dialogues if place == text or any(key(headers[place]) in rank for rank in _TEXT)]
    has_turn_rows = speaker is not None or (best(_SPEAKER) and messages and not named)
    if text is None:
        text = take(messages if has_turn_rows else named or dialogues or messages, "text", "--text-column")
    if speaker is None and has_turn_rows:
        speaker = take(best(_SPEAKER), "speakers", "--speaker-column")
    if text is None or (speaker is None and counts[text].count(0) * 2 > len(counts[text])):
        raise Fault(
            f"cannot tell which column holds the {'text' if speaker is not None or text is None else 'speakers'}. "
            f"The header row reads: {listed(headers)}. Name the columns with --speaker-column and --text-column, "
            "or with --text-column alone if each cell is a whole dialogue."
        )
    if id is None:
        id = take(best(_ID if speaker is not None else _ROW_ID), "ids", "--id-column")
    role = None if speaker is None else take(best(_ROLE))
    time, date = take(best(_TIME)), take(best(_DATE))
    possible_ids = [p for p, header in free.items() if key(header) in _ANY_ID[0] or _ID_ENDING.search(header)]
    return Columns(text, speaker, id, possible_ids, role, time, date)


def _matching(name: str, headers: Sequence[str]) -> list[int]:
    exact = [place for place, header in enumerate(headers) if header == name.strip()]
    return exact or [place for place, header in enumerate(headers) if key(name) and key(header) == key(name)]


def _turn_count(cell: str) -> int:
    try:
        return len(texts.read(with_line_breaks(cell[:_SAMPLED_CHARACTERS])).turns) if re.search("[:：]", cell) else 0
    except Fault:
        return 0
