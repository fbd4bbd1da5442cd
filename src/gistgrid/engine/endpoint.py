"""A larger model as the writer, on the user's OpenAI-compatible server."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlsplit

from gistgrid import extras, progress
from gistgrid.engine.prompts import Budget
from gistgrid.engine.writer import Brief, Draft
from gistgrid.errors import EndpointError, ModelError
from gistgrid.weights.config import ENDPOINT_PREFIX

KEY_VARIABLE = "OPENAI_API_KEY"
# With the reply, this fits the 4,096 tokens that Ollama and llama.cpp allow by default.
BUDGET = Budget(own=700, context=400, row=1100)
TIMEOUT_SECONDS = 300.0
RETRIES = 3
_REQUESTS_AT_ONCE = 4
_MAX_REPLY_TOKENS = 1024  # room for a model that reasons first
_MAX_LABEL_CHARACTERS = 60
_REASONING = re.compile(r".*</think>", re.DOTALL)


class _Instructions(NamedTuple):
    cell: str
    row: str
    label: str


_RULES = "Use only what is said above, and copy names and figures exactly. Reply with the summary alone."
_RULES_ZH = "只用上文的内容，姓名和数字照抄。只回复摘要。"
_INSTRUCTIONS = {
    "en": _Instructions(
        'Summarize what {speaker} says, in one or two sentences of reported speech that start with "{speaker}". '
        "Leave out what the others say. " + _RULES,
        "Summarize this conversation in one to three sentences, saying who said what. " + _RULES,
        "Name the topic of this conversation in two to five words. Reply with the name alone.",
    ),
    "zh": _Instructions(
        "用一两句话转述{speaker}所说的内容，以“{speaker}”开头，不要写其他人说的话。" + _RULES_ZH,
        "用一到三句话概括这段对话，写明是谁说的。" + _RULES_ZH,
        "用不超过十个字给这段对话的话题命名。只回复名称。",
    ),
}


class Endpoint(NamedTuple):
    model: str  # as the server names it
    url: str

    @classmethod
    def of(cls, model: str, url: str | None) -> "Endpoint | None":
        """None for a model that runs here."""
        if not model.startswith(ENDPOINT_PREFIX):
            if url is not None:
                raise ModelError(f"an endpoint needs the name of a model on it, as in --model {ENDPOINT_PREFIX}NAME")
            return None
        if not (name := model.removeprefix(ENDPOINT_PREFIX).strip()):
            raise ModelError(f"{model} needs the model's name after the colon")
        if not url or not _is_http(url):
            raise ModelError(f"{model} needs its server's address, as in --endpoint http://localhost:11434/v1")
        extras.require("openai", "an endpoint", "openai")
        return cls(name, url)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


class EndpointWriter:
    """A reply that is empty or cut off gives no draft."""

    def __init__(self, endpoint: Endpoint, language: str) -> None:
        from openai import OpenAI

        self._model, self._instructions = endpoint.model, _INSTRUCTIONS[language]
        self._server = urlsplit(endpoint.url).netloc.rpartition("@")[2]  # for messages, without any password
        # The client insists on a key, which a local server ignores.
        key = os.environ.get(KEY_VARIABLE, "").strip() or "none"
        self._client = OpenAI(base_url=endpoint.url, api_key=key, timeout=TIMEOUT_SECONDS, max_retries=RETRIES)

    def write(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]:
        def instruction(brief: Brief) -> str:
            return self._instructions.cell.format(speaker=brief.speaker) if brief.speaker else self._instructions.row

        replies = self._ask_about(briefs, instruction)
        return {brief: [Draft(text, "", 0.0, True)] if text else [] for brief, text in replies.items()}

    def name(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]:
        replies = self._ask_about(briefs, lambda _: self._instructions.label)
        labels = {brief: _as_label(text, _transcript(brief)) for brief, text in replies.items()}
        return {
            brief: [Draft("", label, 0.0, True)] if 0 < len(label) <= _MAX_LABEL_CHARACTERS else []
            for brief, label in labels.items()
        }

    def _ask_about(self, briefs: Sequence[Brief], instruction: Callable[[Brief], str]) -> dict[Brief, str]:
        prompts = {brief: f"{_transcript(brief)}\n\n{instruction(brief)}" for brief in briefs}
        replies, pool = {}, ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            with progress.bar("Writing", len(prompts)) as advance:
                for brief, reply in zip(prompts, pool.map(self._ask, prompts.values()), strict=True):
                    replies[brief] = reply
                    advance(1)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return replies

    def _ask(self, prompt: str) -> str:
        import openai

        try:
            reply = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": prompt}],
                max_tokens=_MAX_REPLY_TOKENS,
                temperature=0,
            )
            choice = reply.choices[0]
            text = choice.message.content if choice.finish_reason in ("stop", None) else None
            return " ".join(_REASONING.sub("", text or "", count=1).split())
        except openai.APITimeoutError as error:
            raise self._failure(f"did not answer within {TIMEOUT_SECONDS:g} s, in {RETRIES + 1} tries") from error
        except openai.APIConnectionError as error:
            raise self._failure("cannot be reached. Check --endpoint, and that the server is running") from error
        except openai.APIStatusError as error:
            raise self._failure(f"answered {error.status_code}. {self._remedy(error.status_code)}") from error
        except (openai.APIError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise self._failure("did not answer with a chat completion. The address usually ends in /v1") from error

    def _remedy(self, status: int) -> str:
        """Not the server's own message, which can hold the transcript or the key."""
        if status in (401, 403):
            return f"Put its key in the variable {KEY_VARIABLE}"
        if status == 404:
            return f"Check that it has the model {self._model!r}, and the address, which usually ends in /v1"
        if status == 429:
            return f"It was still over its rate limit after {RETRIES + 1} tries"
        return f"Its log says why. Check the name {self._model!r}, and that the model takes 4,096 tokens"

    def _failure(self, cause: str) -> EndpointError:
        return EndpointError(f"the endpoint at {self._server} {cause}.")


def _as_label(reply: str, said: str) -> str:
    """Models give titles, whose capitals would be taken for invented names."""
    return " ".join(word if word in said else word.lower() for word in reply.strip("\"'“”*#.。 ").split())


def _transcript(brief: Brief) -> str:
    by_speaker = groupby(brief.source, key=lambda s: s.speaker)
    return "\n".join(f"{speaker}: {' '.join(s.text for s in said)}" for speaker, said in by_speaker)
