"""Where a system attends."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gistgrid import progress
from gistgrid.cli import options, systems
from gistgrid.cli.analyze.common import Plot, RunModel, cases_in, draw, show
from gistgrid.errors import InputError
from gistgrid.weights import config as layout

if TYPE_CHECKING:
    from gistgrid.evaluation.cases import Case


def attention(
    data: systems.Data,
    model: RunModel,
    predictions: Annotated[Path | None, Option(help="The model's saved summaries, to save writing them.")] = None,
    limit: systems.Limit = None,
    plot: Plot = None,
    conversation: Annotated[str | None, Option(metavar="ID", help="The one to plot; else the first.")] = None,
    form: systems.Form = "text",
    device: options.Device = "cpu",
) -> None:
    """Where a paper's system attends, with a heat map: a topic's own turns, or each role's."""
    folder = layout.find_model(model)
    if isinstance(role_config := layout.read_config(folder), layout.RoleModelConfig):
        cases = cases_in(data, "roles", limit)
        _role_attention(folder, role_config, cases[_conversation_cases(cases, conversation)[0]], plot, form, device)
        return
    config = layout.read_config_as(layout.TopicModelConfig, folder)
    cases = cases_in(data, "topics", limit)
    shown = _conversation_cases(cases, conversation)
    from gistgrid.evaluation import plots
    from gistgrid.evaluation.topic_analyses import attention_ratio
    from gistgrid.systems.topic.model import TopicModel

    written = systems.summaries_by(predictions or model, cases, limit, device)
    system, topics, shares = TopicModel(folder, config, device), [case.topic for case in cases if case.topic], []
    with progress.showing(), progress.bar("Attention", len(cases)) as advance:
        for case, topic, summary in zip(cases, topics, written, strict=True):
            shares.append(system.attention_by_turn(case.conversation, topic.label, summary))
            advance(1)
    show(attention_ratio(cases, shares), form)
    rows = [topics[i].label for i in shown], [shares[i] for i in shown], [topics[i].turns for i in shown]
    draw(plot, lambda path: plots.plot_attention(f"{config.name}: {cases[shown[0]].conversation.id}", *rows, path))


def _role_attention(
    folder: Path, config: layout.RoleModelConfig, case: "Case", plot: Path | None, form: str, device: str
) -> None:
    from gistgrid.evaluation import plots
    from gistgrid.evaluation.role_analyses import attention_by_role
    from gistgrid.systems.role.inputs import cast
    from gistgrid.systems.role.model import RoleModel

    conversation, roles = case.conversation, config.system.roles
    if not (places := cast(conversation, roles)):
        raise InputError(
            f"conversation {conversation.id!r}: not every speaker is {' or '.join(roles)}. Choose another."
        )
    shares = RoleModel(folder, config, device).attention_by_turn(conversation, places)
    turns = [[i for i, turn in enumerate(conversation.turns) if places[turn.speaker] == k] for k in range(len(roles))]
    show(attention_by_role(conversation.id, roles, shares, turns), form)
    draw(plot, lambda path: plots.plot_attention(f"{config.name}: {conversation.id}", roles, shares, turns, path))


def _conversation_cases(cases: Sequence["Case"], name: str | None) -> list[int]:
    wanted = next((case.conversation for case in cases if name in (None, case.conversation.id)), None)
    if wanted is None:
        raise InputError(f"no conversation has the id {name!r}; the first is {cases[0].conversation.id!r}")
    return [i for i, case in enumerate(cases) if case.conversation is wanted]
