"""JSON exports. A vendor is a module with `recognizes` and `read`, and a line here; the first to recognize wins."""

from collections.abc import Iterator
from typing import Any, Protocol

from gistgrid.conversation import Conversation
from gistgrid.readers import native
from gistgrid.readers.faults import Fault
from gistgrid.readers.vendors import (
    assemblyai,
    aws_connect,
    aws_transcribe,
    azure,
    chat_models,
    deepgram,
    intercom,
    slack,
    whisper,
    zendesk,
)


class Vendor(Protocol):
    def recognizes(self, record: dict[str, Any]) -> bool: ...

    def read(self, record: dict[str, Any]) -> Iterator[Conversation | Fault]: ...


VENDORS: dict[str, Vendor] = {
    "native": native,
    "aws-transcribe": aws_transcribe,
    "aws-call-analytics": aws_connect,
    "aws-contact-lens": aws_connect,
    "deepgram": deepgram,
    "whisper": whisper,
    "assemblyai": assemblyai,
    "azure": azure,
    "slack": slack,
    "zendesk": zendesk,
    "intercom": intercom,
    "openai": chat_models,
    "sharegpt": chat_models,
}
