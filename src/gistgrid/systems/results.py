"""What the results of both papers' systems have in common."""

from collections.abc import Iterable, Sequence
from typing import Any

from gistgrid.conversation import Conversation
from gistgrid.grid import Grid
from gistgrid.request import Request
from gistgrid.weights.config import RoleModelConfig, TopicModelConfig


def bare_grid(conversation: Conversation, model: str, language: str, warnings: Sequence[str]) -> Grid:
    return Grid(
        **conversation.model_dump(include={"id", "started_at", "metadata"}),
        source=conversation.source,
        language=language,
        model=model,
        warnings=[*conversation.warnings, *warnings],
    )


def written(text: str) -> dict[str, Any]:
    """The `summary` and `style` of a row, a column or a grid."""
    return {"summary": text, "style": "written"} if text else {}


def common_warnings(
    config: TopicModelConfig | RoleModelConfig, request: Request, language: str, cuts: Iterable[int | None]
) -> list[str]:
    """`cuts` has, for each source that was read, the first turn that did not fit."""
    name, warnings = config.name, []
    if language != config.language:
        warnings.append(f"this looks like language {language!r}, and {name} was trained on {config.language!r}")
    if missed := [turn for turn in cuts if turn is not None]:
        warnings.append(
            f"{name} reads {config.system.max_input_tokens:,} tokens, so it missed what is said from turn "
            f"{min(missed)} on. Split the conversation, or use the default model."
        )
    if request.style == "quoted":
        warnings.append(f"{name} cannot quote, so its summaries are written")
    return warnings
