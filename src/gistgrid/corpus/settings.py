"""What a run asks of every conversation, and of which model."""

from pathlib import Path

from pydantic import BaseModel

from gistgrid.grid import Style
from gistgrid.request import By, Request
from gistgrid.weights.config import OutcomeScores, chinese_companion, find_model, fingerprint, local_part, read_config


class Model(BaseModel, frozen=True):
    """Enough to notice a changed model, and to report without its folder."""

    name: str
    fingerprint: str
    outcomes: OutcomeScores | None = None
    location: str = "default"  # as --model takes it, from any working folder

    @classmethod
    def at(cls, given: str) -> "Model":
        if (local := local_part(given)) != given:
            return cls.at(local).model_copy(update={"name": given, "location": given})
        folder = find_model(given)
        config = read_config(folder)
        location = str(folder.resolve()) if folder == Path(given) else given
        digest = fingerprint(folder, chinese_companion(given))
        return cls(name=config.name, fingerprint=digest, outcomes=config.outcomes, location=location)


class Settings(BaseModel, frozen=True):
    """All that decides a result, the conversation aside. Each field is named after its flag."""

    model: Model
    topic: tuple[str, ...] = ()
    discover: bool = False
    style: Style = "auto"
    by: By = "speaker"
    speaker: tuple[str, ...] = ()
    role: dict[str, str] = {}
    fast: bool = False

    @property
    def request(self) -> Request:
        return Request(self.topic, self.style, self.discover, self.by)

    def changes_from(self, earlier: "Settings") -> list[str]:
        shown = ((flag, _shown(getattr(earlier, flag)), _shown(value)) for flag, value in self)
        return [f"--{flag} was {before}, and is now {now}" for flag, before, now in shown if before != now]


def _shown(value: object) -> str:
    match value:
        case Model():
            return f"{value.name} ({value.fingerprint})"
        case _ if not value:
            return "not given"
        case True:
            return "given"
        case dict():
            return ", ".join(f"{speaker}={role}" for speaker, role in sorted(value.items()))
        case tuple():
            return ", ".join(map(repr, value))
    return str(value)
