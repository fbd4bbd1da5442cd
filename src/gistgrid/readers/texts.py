"""Text that holds one conversation, in any of its layouts."""

from collections.abc import Callable

from gistgrid.conversation import Conversation
from gistgrid.readers import captions, headed, plain, whatsapp

READERS: dict[str, Callable[[str], Conversation]] = {
    "text": plain.read,
    "otter": headed.read,
    "vtt": captions.read,
    "srt": captions.read,
    "whatsapp": whatsapp.read,
}
_TELLING_CHARACTERS = 50_000


def read(text: str) -> Conversation:
    opening = text[:_TELLING_CHARACTERS]
    if captions.recognizes(opening):
        return captions.read(text)
    if whatsapp.recognizes(opening):
        return whatsapp.read(text)
    return headed.read(text) if headed.recognizes(opening) else plain.read(text)
