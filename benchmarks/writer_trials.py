"""One small writer, trained and run with one change to the design. writer_study.py compares them."""

import random
from dataclasses import dataclass, replace
from itertools import cycle
from math import inf

import torch
from transformers import AutoModelForSeq2SeqLM

from gistgrid.engine import prompts
from gistgrid.engine.sentences import sentences_of, split_passages
from gistgrid.systems.pretrained import load, load_tokenizer, merge_adapters, padded
from gistgrid.systems.topic import losses
from gistgrid.training.adapters import add_adapters, speed_up
from gistgrid.training.loop import Task, fit
from gistgrid.training.recipe import Stage
from gistgrid.training.writer import score
from gistgrid.training.writer_samples import Sample, names_in
from gistgrid.weights.config import Base

BATCH = 4
SHUFFLED_TOGETHER = 20  # conversations
MARGIN = 0.5  # the topic paper's


@dataclass(frozen=True)
class Item:
    """A cell or, with no speaker, a row, with its topic's right turns."""

    said: tuple
    speaker: str | None
    label: str
    summary: str
    beside: str = ""  # the summaries of the topic's other cells

    def source(self):
        even = {s.position: min(s.length, 20) for s in self.said}
        return (
            prompts.cell_source(self.said, even, self.speaker) if self.speaker else prompts.row_source(self.said, even)
        )

    def prompt(self, change):
        source, aliases = self.source(), prompts.Aliases(self.said)
        if not self.speaker:
            return prompts.row_prompt(source, aliases)
        source = [s for s in source if s.speaker == self.speaker or change != "alone"]
        beside = f" Others: {aliases.hide(self.beside)}" if change == "beside" and self.beside else ""
        return prompts.cell_prompt(source, self.speaker, aliases) + beside

    def sample(self, change):
        name = "" if self.speaker or change == "unnamed" else f"{self.label}{prompts.LABEL_END} "
        context = tuple(s.text for s in self.source() if self.speaker not in (None, s.speaker))
        target = prompts.Aliases(self.said).hide(name + self.summary)
        return Sample(self.prompt(change), target, context, names_in(self.said))


def items_of(conversation):
    sentences = sentences_of(split_passages(conversation.turns))
    for topic in conversation.topics:
        said = tuple(s for s in sentences if s.turn in topic.turns)
        yield Item(said, None, topic.label, topic.summary)
        for speaker, summary in topic.by_speaker.items():
            others = " ".join(text for who, text in topic.by_speaker.items() if who != speaker)
            yield Item(said, speaker, topic.label, summary, others)


def batches_of(conversations):
    """One pass, in an order whose every start is also one pass over fewer conversations."""
    rng = random.Random(0)
    for start in range(0, len(conversations), SHUFFLED_TOGETHER):
        items = [item for c in conversations[start : start + SHUFFLED_TOGETHER] for item in items_of(c)]
        items.sort(key=lambda item: len(item.prompt("")))
        batches = [items[i : i + BATCH] for i in range(0, len(items), BATCH)]
        yield from rng.sample(batches, len(batches))


class Trial:
    def __init__(self, base, change=""):
        torch.manual_seed(0)
        self.change, self.tokenizer = change, load_tokenizer(Base(name=base))
        self.model = load(AutoModelForSeq2SeqLM, Base(name=base), dtype=torch.float32)
        add_adapters(self.model, 16, ("lm_head",), {})
        speed_up(self.model, "cpu")

    def train(self, conversations, checkpoint, minutes=inf):
        """For one pass at a constant rate or, given minutes, for that long at a falling one."""
        batches = list(batches_of(conversations))
        self._names = names_in(s for batch in batches for item in batch for s in item.said)
        schedule = "constant" if minutes == inf else "linear"
        rate = 0.001 if self.model.config.model_type == "t5" else 0.0004
        stage = Stage(steps=len(batches), max_minutes=minutes, learning_rate=rate, schedule=schedule)
        return fit(Task(self.model, self._loss, cycle(batches), dropout=False, bf16=True), stage, checkpoint)

    def _loss(self, batch):
        rng = random.Random(batch[0].summary)
        if self.change == "beside":  # the first pass of `write` has none to read
            batch = [replace(item, beside=rng.choice(["", item.beside])) for item in batch]
        samples = [item.sample(self.change) for item in batch]
        if self.change == "swapped":
            samples = [sample.swapped(self._names, rng) for sample in samples]
        scored = self._score(samples)
        loss = losses.mean_likelihood_loss(scored)
        if self.change == "attention":
            context = [sample.in_context(self.tokenizer.encode(sample.prompt).offsets) for sample in samples]
            loss = loss + losses.attention_loss(scored, padded(context, 0, self.model.device))
        if self.change == "difference":
            choices = [
                sorted({s.speaker for s in item.said} - {item.speaker}) if item.speaker else [] for item in batch
            ]
            if rivals := {i: replace(batch[i], speaker=rng.choice(own)) for i, own in enumerate(choices) if own}:
                under_rival = self._score([rival.sample("") for rival in rivals.values()])
                own = losses.sample_losses(scored)[list(rivals)]
                loss = loss + losses.difference_loss(own, losses.sample_losses(under_rival), MARGIN).sum() / len(batch)
        return loss

    def _score(self, samples):
        return score(self.model, self._ids(s.prompt for s in samples), self._ids(s.target for s in samples))

    def _ids(self, texts):
        return [self.tokenizer.encode(text).ids for text in texts]

    def write(self, items):
        """Ends the training."""
        merge_adapters(self.model)
        drafts = self._generate([replace(item, beside="") for item in items])
        if self.change != "beside":
            return drafts
        cells = [(item, draft) for item, draft in zip(items, drafts, strict=True) if item.speaker]
        beside = (" ".join(text for cell, text in cells if cell.said == item.said and cell != item) for item in items)
        return self._generate([replace(item, beside=text) for item, text in zip(items, beside, strict=True)])

    def _generate(self, items):
        order, drafts = sorted(items, key=lambda item: len(item.prompt(self.change))), {}
        for start in range(0, len(order), 32):
            batch = order[start : start + 32]
            ids = padded(self._ids(item.prompt(self.change) for item in batch), self.model.config.pad_token_id, "cpu")
            inputs = {"input_ids": ids, "attention_mask": ids != self.model.config.pad_token_id}
            with (
                torch.inference_mode(),
                torch.autocast("cpu", enabled=self.model.lm_head.weight.dtype != torch.float32),
            ):
                outputs = self.model.generate(**inputs, num_beams=1, max_new_tokens=64, no_repeat_ngram_size=4)
            drafts.update(zip(batch, self.tokenizer.decode_batch(outputs.tolist()), strict=True))
        unnamed = (drafts[i] if i.speaker or self.change == "unnamed" else drafts[i].split(": ", 1)[-1] for i in items)
        return [prompts.Aliases(item.said).restore(text.strip()) for item, text in zip(items, unnamed, strict=True)]
