"""A trained topic system as a product model: rows, and no cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from gistgrid.conversation import Conversation
from gistgrid.engine.language import detect_language
from gistgrid.errors import InputError
from gistgrid.grid import Column, Grid, Row
from gistgrid.request import Request
from gistgrid.systems.pretrained import has_bf16, load_trained, merge_adapters
from gistgrid.systems.results import bare_grid, common_warnings, written
from gistgrid.systems.topic.inputs import ALL_TOPIC, NO_TURN, Source, Template
from gistgrid.systems.topic.losses import mean_attention
from gistgrid.systems.topic.network import TopicNetwork
from gistgrid.systems.topic.search import ExportedSearch, export, search_in_torch
from gistgrid.weights import config as layout
from gistgrid.weights.cache import cached
from gistgrid.weights.checkpoint import read_tokenizer


@dataclass(frozen=True)
class Reading:
    """What the summarizer reads for one topic."""

    source: Source
    label: list[int]
    turns: list[int]  # those that Pipeline's extractor chose


class TopicModel:
    batch_turns = 1000

    def __init__(self, folder: Path, config: layout.TopicModelConfig, device: str) -> None:
        self.config, self._system, self._weights, self._device = config, config.system, folder / layout.SYSTEM, device
        self._template = Template(read_tokenizer(folder), config.language, config.system.max_input_tokens)
        self._exported, self.prepared = None, []
        if self._system.topic_input != "fusion":
            exported = cached(
                self._system.base,
                self._weights,
                folder,
                lambda to: export(self._loaded(), self._system, self._template, to),
            )
            self._exported = ExportedSearch(exported, self._system, self._template, device)
            self.prepared = [] if self._system.extract_first else [exported]

    @cached_property
    def _network(self) -> TopicNetwork:
        device = torch.device(self._device)
        return self._loaded().to(device, torch.bfloat16 if has_bf16(device) else torch.float32)

    def _loaded(self) -> TopicNetwork:
        network = TopicNetwork(self._system)
        load_trained(network, self._weights)
        merge_adapters(network)
        return network.eval()

    def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]:
        asked = [request.topics_for(c) for c in conversations]
        if not self._system.identification_weight and not self._writes_overall and not all(asked):
            raise InputError(f"{self.config.name} was not trained to find topics. Name one with --topic.")
        open_ended = [i for i, own in enumerate(asked) if request.discover or not own]
        found = dict(zip(open_ended, self.name_topics([conversations[i] for i in open_ended]), strict=True))
        labels = [list(dict.fromkeys([*own, *found.get(i, ())])) for i, own in enumerate(asked)]
        wanted = [(i, label) for i, own in enumerate(labels) for label in own]
        wanted += [(i, ALL_TOPIC) for i in open_ended if self._writes_overall]
        readings = {(i, label): self._reading(conversations[i], label) for i, label in wanted}
        texts = self._write(list(readings.values())) if self._system.summary_weight else [""] * len(readings)
        summaries = dict(zip(readings, texts, strict=True))
        grids = []
        for i, conversation in enumerate(conversations):
            language = detect_language(conversation.turns)
            sources = [reading.source for (owner, _), reading in readings.items() if owner == i]
            rows = [
                Row(
                    label=label,
                    origin="asked" if label in asked[i] else "found",
                    status="discussed",
                    turns=(turns := readings[i, label].turns),
                    start=conversation.turns[turns[0]].start if turns else None,
                    **written(summaries[i, label]),
                )
                for label in labels[i]
            ]
            warnings = self._warnings(request, language, bool(asked[i]), sources)
            columns = [Column(speaker=c, role=r) for c, r in request.roles_for(conversation).items()]
            overall = written(summaries.get((i, ALL_TOPIC), "") if self._writes_overall else "")
            grid = bare_grid(conversation, self.config.name, language, warnings)
            grids.append(grid.model_copy(update={"speakers": columns, "topics": rows, **overall}))
        return grids

    def name_topics(self, conversations: Sequence[Conversation]) -> list[list[str]]:
        """Empty for a system that was not trained to."""
        if not self._system.identification_weight:
            return [[] for _ in conversations]
        bare = [Reading(self._template.source(dict(enumerate(c.turns)), None), [], []) for c in conversations]
        return [self._template.split_labels(text) for text in self._write(bare)]

    @torch.inference_mode()
    def attention_by_turn(self, conversation: Conversation, label: str, summary: str) -> list[float]:
        """How the last layer's attention, while it writes `summary`, is shared among the turns."""
        reading = self._reading(conversation, label)
        target = self._template.target(summary, self._system.max_output_tokens)
        scored = self._network.score([reading.source], [reading.label], [target])
        shares = [0.0] * len(conversation.turns)
        for turn, weight in zip(reading.source.owners, mean_attention(scored)[0].tolist(), strict=True):
            if turn != NO_TURN:
                shares[turn] += weight
        total = sum(shares)
        return [share / total for share in shares]

    @property
    def _writes_overall(self) -> bool:
        return self._system.all_topic or self._system.topic_input == "none"

    @torch.inference_mode()
    def _reading(self, conversation: Conversation, label: str) -> Reading:
        turns = dict(enumerate(conversation.turns))
        chosen = []
        if self._system.extract_first:
            logits: dict[int, float] = {}
            for window in self._template.windows(turns, label):
                rated = self._network.rate_turns([window])[0]
                logits |= zip(window.closings, rated.tolist(), strict=True)
            chosen = [turn for turn, logit in logits.items() if logit > 0] or [max(logits, key=logits.__getitem__)]
            turns = {turn: turns[turn] for turn in chosen}
        source = self._template.source(turns, label if self._system.topic_input == "suffix" else None)
        return Reading(source, self._template.label(label), chosen)

    def _write(self, readings: Sequence[Reading]) -> list[str]:
        if self._exported:
            # Non-topic reads the same for every topic of a dialogue.
            distinct = {tuple(reading.source.ids): reading.source for reading in readings}
            outputs = dict(zip(distinct, self._exported(list(distinct.values())), strict=True))
            return [self._template.text(outputs[tuple(reading.source.ids)]) for reading in readings]
        sources, labels = [r.source for r in readings], [r.label for r in readings]
        written_ids = search_in_torch(self._network, self._system, self._template, sources, labels)
        return list(map(self._template.text, written_ids))

    def _warnings(self, request: Request, language: str, asked: bool, sources: Sequence[Source]) -> list[str]:
        name, warnings = self.config.name, common_warnings(self.config, request, language, (s.cut_at for s in sources))
        if asked:
            warnings.append(f"{name} takes every asked topic as discussed, and its summaries are not checked")
        if request.discover and not self._system.identification_weight:
            warnings.append(f"{name} was not trained to find topics")
        return warnings
