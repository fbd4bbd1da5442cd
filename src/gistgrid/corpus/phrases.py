"""Parts of messages."""

from collections.abc import Sequence

_EXAMPLES = 3


def counted(conversations: int) -> str:
    return f"{conversations:,} conversation" + "s" * (conversations != 1)


def some_of(names: Sequence[str], total: int) -> str:
    """As in "a, b, c and 12 more"."""
    shown = names[:_EXAMPLES]
    return ", ".join(shown) + f" and {total - len(shown):,} more" * (total > len(shown))
