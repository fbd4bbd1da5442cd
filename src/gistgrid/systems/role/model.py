"""A trained role system as a product model: a summary for each role, and no rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from gistgrid.conversation import Conversation
from gistgrid.engine.language import detect_language
from gistgrid.grid import Column, Grid
from gistgrid.request import Request
from gistgrid.systems.pretrained import load_trained, merge_adapters
from gistgrid.systems.results import bare_grid, common_warnings, written
from gistgrid.systems.role.inputs import RoleTemplate, Source, cast
from gistgrid.systems.role.losses import step_mean
from gistgrid.systems.role.network import RoleNetwork
from gistgrid.systems.role.search import paired_search
from gistgrid.weights import config as layout
from gistgrid.weights.checkpoint import read_tokenizer

_SEARCHED_TOGETHER = 8


class RoleModel:
    batch_turns = 1000

    def __init__(self, folder: Path, config: layout.RoleModelConfig, device: str) -> None:
        self.config, self._roles = config, config.system.roles
        self.prepared: list[Path] = []
        self._template = RoleTemplate(read_tokenizer(folder), config.language, config.system)
        self._network = RoleNetwork(config.system, self._template)
        load_trained(self._network, folder / layout.SYSTEM)
        merge_adapters(self._network)
        self._network.to(device).eval()

    def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]:
        casts = [cast(conversation, self._roles) or {} for conversation in conversations]
        sources = {i: self._template.source(conversations[i].turns, own) for i, own in enumerate(casts) if own}
        summaries = self._write(sources)
        return [
            self._grid(conversation, request, casts[i], sources.get(i), summaries.get(i, []))
            for i, conversation in enumerate(conversations)
        ]

    @torch.inference_mode()
    def attention_by_turn(self, conversation: Conversation, places: Mapping[str, int]) -> list[list[float]]:
        """For each role's decoder, how its attention is shared among the turns while it writes."""
        source = self._template.source(conversation.turns, places)
        targets = [self._template.target(text, source) for text in self._write({0: source})[0]]
        shares = []
        for scored in self._network.score([source], [targets]):
            by_token = step_mean(scored.decoded.attention, scored.live)[0].cpu()
            shares.append(torch.tensor(source.turns).bincount(by_token, len(conversation.turns)).tolist())
        return shares

    def _write(self, sources: Mapping[int, Source]) -> dict[int, list[str]]:
        order = sorted(sources, key=lambda i: len(sources[i].ids))
        summaries: dict[int, list[str]] = {i: [] for i in order}
        for start in range(0, len(order), _SEARCHED_TOGETHER):
            batch = order[start : start + _SEARCHED_TOGETHER]
            for backbone in self._network.backbones:
                for outputs in paired_search(backbone, self._template, [sources[i] for i in batch]):
                    for i, ids in zip(batch, outputs, strict=True):
                        summaries[i].append(self._template.text(ids, sources[i]))
        return summaries

    def _grid(
        self,
        conversation: Conversation,
        request: Request,
        places: Mapping[str, int],
        source: Source | None,
        summaries: Sequence[str],
    ) -> Grid:
        name, language = self.config.name, detect_language(conversation.turns)
        inferred = {s: self._roles[place] for s, place in places.items() if s not in conversation.roles}
        with_roles = conversation.model_copy(update={"roles": conversation.roles | inferred})
        first_speakers = {column: s for s, column in reversed(request.columns_for(with_roles).items())}
        sharers = Counter(places.get(speaker) for speaker in first_speakers.values())
        columns = []
        for column, role in request.roles_for(with_roles).items():
            place = places.get(first_speakers[column])
            # A role's summary under one of its several speakers would put words in the wrong mouth.
            summary = summaries[place] if place is not None and sharers[place] == 1 else ""
            is_inferred = first_speakers[column] in inferred
            columns.append(Column(speaker=column, role=role, role_inferred=is_inferred, **written(summary)))

        warnings = common_warnings(self.config, request, language, [source.cut_at] if source else [])
        if not places:
            warnings.append(
                f"{name} wrote nothing, since it needs every speaker to be {' or '.join(self._roles)}. "
                f"Say who is who, as in --role NAME={self._roles[0]}."
            )
        elif max(sharers.values()) > 1:
            warnings.append(f"{name} writes one summary for a role, and some speakers share one. Add --by role.")
        if request.topics_for(conversation) or request.discover:
            warnings.append(f"{name} summarizes roles and not topics, so there is no row for any topic")
        return bare_grid(conversation, name, language, warnings).model_copy(update={"speakers": columns})
