"""Text without its markup."""

import html
import re

_ENTITY = re.compile(r"&#?\w{1,10};")
_HTML = re.compile(r"</(?:p|div|span|a|b|i|em|strong|li|h\d|td|pre|code)>|<(?:p|br ?/?)>|<img ", re.IGNORECASE)
_INLINE = frozenset("a abbr b code del em font i ins mark s small span strike strong sub sup u".split())
_UNSEEN = frozenset({"script", "style", "title"})


def unescaped(text: str) -> str:
    """Only whole entities: the `&copy=` of a link is not one."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def message_text(body: str) -> str:
    """A help desk's export holds some messages as HTML, and others as typed."""
    return html_text(body) if _HTML.search(body) else unescaped(body)


def html_text(body: str) -> str:
    from lxml import etree

    parser = etree.HTMLParser(target=_Text(), encoding="utf-8", huge_tree=True)
    return str(etree.fromstring(f"<body>{body}".encode(errors="replace"), parser))


class _Text:
    """Takes the parser's events, and keeps what a reader of the page would see."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.seen = True

    def start(self, tag: str, _: object) -> None:
        self.end(tag)
        self.seen = tag not in _UNSEEN

    def end(self, tag: str) -> None:
        self.seen = True
        if tag not in _INLINE:
            self.pieces.append(" ")

    def data(self, text: str) -> None:
        if self.seen:
            self.pieces.append(text)

    def close(self) -> str:
        return "".join(self.pieces)
