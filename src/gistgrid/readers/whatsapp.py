"""WhatsApp's exported chats, from Android and iOS, in any locale."""

import re
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from gistgrid.conversation import Conversation
from gistgrid.readers import plain
from gistgrid.readers.faults import Fault, about
from gistgrid.readers.source import lines_of
from gistgrid.readers.times import DATE, date_orders
from gistgrid.readers.turns import Said, from_messages, squeezed

# iOS puts this left-to-right mark before whatever the app wrote itself.
_APP = "\u200e"
_OTHER_MARKS = re.compile("[\ufeff\u200f\u202a-\u202e\u2066-\u2069]")
_TIME = r"\d{1,2}(?:[:.]| h )\d\d(?:[:.]\d\d)?"
_WORDS = r"[^\d\[\]:–-]"  # commas, and words for the part of the day
_STAMP = rf"{DATE}{_WORDS}{{1,16}}{_TIME}{_WORDS}{{0,18}}?|{_TIME}{_WORDS}{{1,8}}{DATE}"
_MESSAGE = re.compile(rf"(?P<marked>{_APP})*+(?:\[(?P<ios>{_STAMP})\]\s?|(?P<android>{_STAMP})\s[-–]\s)(?P<rest>.*)")
_SENDER = re.compile(r"(.{1,200}?)\s?(?::(?:\s|$)|：)(.*)")
_QUOTE_MARK = re.compile('["“”„«»「」]')
_FILE = r"[^<>:]{1,200}\.\w{2,5}"
_PLACEHOLDER = re.compile(
    r"<(?=[^<>]{3,200}>$)[^<>]*?(?:omit|omis|omess|m[eéí]di[aeo]|medya|weggela|utel|udel|pomini|attached:|anhang:"
    r"|adjunto:|anexado:|jointe ?:|allegato:|без |файл|省略|略去|忽略|附件|なし|생략|제외|استبعاد|מדיה)[^<>]*>"
    rf"|{_FILE} \((?:file attached|datei angehängt|archivo adjunto|fichier joint|arquivo anexado|file allegato"
    r"|bestand bijgevoegd|файл добавлен|文件附件|附件檔案)\)|(?:IMG|VID|PTT|AUD|STK|DOC)-\d{8}-WA\d+\.\w* \([^()]+\)"
    r"|(?:image|video|audio|sticker|gif|document|contact card) omitted|null|missed (?:voice|video) call"
    r"|(?:this message was deleted|you deleted this message|waiting for this message"
    r"|diese nachricht wurde gelöscht|du hast diese nachricht gelöscht|se eliminó este mensaje"
    r"|eliminaste este mensaje|este mensaje fue eliminado|ce message a été supprimé|vous avez supprimé ce message"
    r"|mensagem apagada|es[st]a mensagem foi apagada|você apagou es[st]a mensagem|questo messaggio è stato eliminato"
    r"|hai eliminato questo messaggio|dit bericht is verwijderd|(?:je hebt|u hebt) dit bericht verwijderd"
    r"|данное сообщение удалено|вы удалили данное сообщение|bu mesaj silindi|pesan ini (?:telah )?dihapus"
    r"|(?:此|这条)消息已被?删除|[你您]已?删除了?(?:此|这条)消息|此訊息已被?刪除|[你您]已刪除此訊息"
    r"|このメッセージは削除されました|삭제된 메시지입니다)[.。]?",
    re.IGNORECASE,
)
_EDITED = re.compile(
    rf"{_APP}<[^<>]{{1,200}}>$|<[^<>]{{0,30}}(?:edited|bearbeitet|edit[óa]|modifi|bewerkt|编辑|編輯|編集|измен)[^<>]{{0,20}}>$"
)


class _Message(NamedTuple):
    number: int
    stamp: str
    sender: str  # empty in a system line
    lines: list[str]


def recognizes(text: str) -> bool:
    messages, _ = _messages(text)
    if not messages:
        return False
    # A date may also head a plain transcript, or be quoted in one.
    labels = set(plain.labelled_lines(text)) - {message.number for message in messages}
    is_chat = len(messages) > 1 and any(message.sender for message in messages)
    return min(labels) > messages[0].number and is_chat if labels else is_chat or len(messages[0].lines) == 1


def read(text: str) -> Conversation:
    messages, left_out = _messages(text)
    if not messages:
        raise Fault("no messages were found: no line starts with a date and a time. Export the chat again.")
    senders = Counter(message.sender for message in messages)
    notices = {sender for sender in senders if senders[sender] < 3 and _is_notice(sender, senders)}
    # A system line is one line, so what follows one is a message whose date was not understood.
    left_out += [m.number + 1 for m in messages if not m.sender and any(m.lines[1:])]
    return from_messages(
        (Said(m.sender, " ".join(m.lines), m.stamp) for m in messages if m.sender and m.sender not in notices),
        warnings=about(left_out, "left out, as text that belongs to no message")
        + about([m.number for m in messages if m.sender in notices], "left out, as a notice with a colon in it"),
        orders=date_orders(message.stamp for message in messages),
    )


def _messages(text: str) -> tuple[list[_Message], list[int]]:
    messages: list[_Message] = []
    left_out = []
    for number, line in enumerate(lines_of(_OTHER_MARKS.sub("", text)), 1):
        if match := _MESSAGE.fullmatch(line.strip()):
            sent = _SENDER.fullmatch(match["rest"])
            # In `Ana created group "Trip: April"` the colon is inside the quotation marks.
            sender, said = sent.groups() if sent and len(_QUOTE_MARK.findall(sent[1])) % 2 == 0 else ("", "")
            if match["ios"] and (match["marked"] or said.startswith(_APP)):
                caption = said.partition(_APP)[0].strip() if _APP in said else said
                said = "" if re.fullmatch(rf"{_FILE}(?: •.*)?", caption) else caption
            stamp = squeezed(match["ios"] or match["android"])
            messages.append(_Message(number, stamp, squeezed(sender.replace(_APP, "")), [_typed(said, opening=True)]))
        elif messages and line.strip():
            messages[-1].lines.append(_typed(line, opening=False))
        elif line.strip():
            left_out.append(number)
    return messages, left_out


def _typed(line: str, *, opening: bool) -> str:
    """Without what the app added."""
    line = _EDITED.sub("", line.strip()).replace(_APP, "").strip()
    return "" if opening and _PLACEHOLDER.fullmatch(line) else line


def _is_notice(sender: str, senders: Container[str]) -> bool:
    """As in `Ana changed the group description to: Trips`, where the sender would be a sentence."""
    words = sender.split()
    about_someone = any(
        " ".join(words[:end]) in senders or words[:end] == ["You"]
        for end in range(1, len(words) - 2)
        if words[end].islower()
    )
    return about_someone or sum(word.islower() for word in words) > 4
