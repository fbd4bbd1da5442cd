"""Beam search for a trained topic system: in torch for Fusion, and else in CTranslate2, which is faster."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from ctranslate2.converters import TransformersConverter
from transformers import DynamicCache, EncoderDecoderCache, GenerationConfig

from gistgrid.cores import usable_cores
from gistgrid.systems.pretrained import padded
from gistgrid.systems.topic.inputs import Source, Template
from gistgrid.systems.topic.network import TopicNetwork
from gistgrid.weights.config import TopicSystem

_TORCH_BATCH = 6
_BATCH_TOKENS = 4096


class _SharedSourceCache(EncoderDecoderCache):
    def reorder_cache(self, beam_idx: torch.LongTensor) -> None:
        """A source's beams hold the same cross-attention states, and copying them would take most of each step."""
        self.self_attention_cache.reorder_cache(beam_idx)


@torch.inference_mode()
def search_in_torch(
    network: TopicNetwork, system: TopicSystem, template: Template, sources: Sequence[Source], labels: list[list[int]]
) -> list[list[int]]:
    start = [network.bart.config.decoder_start_token_id, template.opening]
    # Replaced, since a checkpoint's own settings (such as a minimum length for news) would fill the gaps in ours.
    network.bart.generation_config = GenerationConfig(
        num_beams=system.beams,
        max_new_tokens=system.max_output_tokens,
        no_repeat_ngram_size=system.no_repeat_ngram,
        decoder_start_token_id=start[0],
        eos_token_id=template.closing,
        pad_token_id=network.bart.config.pad_token_id,
    )
    outputs: list[list[int]] = []
    for i in range(0, len(sources), _TORCH_BATCH):
        batch = sources[i : i + _TORCH_BATCH]
        outputs += network.bart.generate(
            **network.encode(batch, labels[i : i + _TORCH_BATCH]),
            decoder_input_ids=padded([start] * len(batch), 0, network.bart.device),
            cache=_SharedSourceCache(DynamicCache(), DynamicCache()),
        ).tolist()
    return outputs


def export(network: TopicNetwork, system: TopicSystem, template: Template, folder: Path) -> None:
    """The network's BART, its adapters already merged, as a CTranslate2 int8 model."""

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: Any, **__: Any) -> Any:
            network.bart.config.normalize_before = False  # true of every BART, and no longer in its config
            return network.bart

        def load_tokenizer(self, *arguments: Any, **options: Any) -> Any:
            tokenizer = super().load_tokenizer(*arguments, **options)  # BERT's has no such tokens of its own
            tokenizer.bos_token, tokenizer.eos_token = tokenizer.convert_ids_to_tokens(template.target("", 2))
            return tokenizer

    Converter(system.base.name, revision=system.base.revision).convert(str(folder), quantization="int8", force=True)


class ExportedSearch:
    def __init__(self, folder: Path, system: TopicSystem, template: Template, device: str) -> None:
        workers = min(usable_cores(), 4) if device == "cpu" else 1
        self._model = ctranslate2.Translator(str(folder), device, inter_threads=workers, intra_threads=1)
        self._system, self._template = system, template

    def __call__(self, sources: Sequence[Source]) -> list[list[int]]:
        tokenizer = self._template.tokenizer
        results = self._model.translate_batch(
            [[tokenizer.id_to_token(i) for i in source.ids] for source in sources],
            [[tokenizer.id_to_token(self._template.opening)]] * len(sources),
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
            beam_size=self._system.beams,
            max_input_length=0,
            max_decoding_length=self._system.max_output_tokens,
            no_repeat_ngram_size=self._system.no_repeat_ngram,
        )
        return [[i for i in map(tokenizer.token_to_id, result.hypotheses[0]) if i is not None] for result in results]
