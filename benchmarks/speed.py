"""The writer's speed as a ratio to `transformers.generate`, then whole grids an hour. Needs the train extra.

    python benchmarks/speed.py [--conversations N] [--grids-only | --ratio-only] [--python PYTHON]

Both write the same prompts with the same weights and beam: gistgrid in int8, and transformers in float32, sorted by
length, on all cores, at the best of several batch sizes. The last line is `ratio=N`.

PYTHON runs the whole-grid part; give an installation without torch, since CTranslate2 imports it wherever it is.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from memory import measure

import gistgrid
from gistgrid.engine import writer
from gistgrid.request import Request
from gistgrid.summarizer import load_model
from gistgrid.weights import config as layout
from gistgrid.weights.checkpoint import Checkpoint, read_tokenizer
from gistgrid.weights.hub import fetch_base

CONVERSATIONS = Path(__file__).parent.parent / "data" / "conversations" / "validation" / "general.jsonl"
PEER_BATCH_SIZES = (4, 8, 16, 32)
TRIAL_PROMPTS = 32
SETTINGS = (
    "",
    "--fast",
    "--style written",
    "--style written --fast",
    "--style quoted",
    "--style quoted --fast",
    "--style quoted --topic cost --topic appointment --topic delivery",
)


def timed(work):
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def peer_writer(config):
    import torch
    import transformers

    base = fetch_base(config.writer)
    model = transformers.T5ForConditionalGeneration.from_pretrained(base).eval()
    merged, tokenizer = Checkpoint(base, layout.find_model("default") / layout.WRITER), read_tokenizer(base)
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.Linear):
            layer.weight = torch.nn.Parameter(torch.from_numpy(merged[f"{name}.weight"].copy()), requires_grad=False)
    tokenizer.enable_padding()

    def write(prompts, batch_size):
        texts = []
        for start in range(0, len(prompts), batch_size):
            batch = tokenizer.encode_batch(prompts[start : start + batch_size])
            outputs = model.generate(
                input_ids=torch.tensor([prompt.ids for prompt in batch]),
                attention_mask=torch.tensor([prompt.attention_mask for prompt in batch]),
                num_beams=writer.Searches().found.beams,
                max_new_tokens=writer.MAX_SUMMARY_TOKENS,
                no_repeat_ngram_size=writer.NO_REPEAT_TOKENS,
                length_penalty=config.length_penalty,
                early_stopping=True,
            )
            texts += tokenizer.decode_batch(outputs.tolist())
        return texts

    return write


def ratio(conversations):
    model = load_model("default-en", "cpu")
    parts = (part for c in conversations for t in model.outliner.outline(c, Request()).found for part in t.parts)
    briefs = list({part.brief.prompt: part.brief for part in parts}.values())
    prompts = sorted((brief.prompt for brief in briefs), key=len)
    peer = peer_writer(model.config)
    # One search for rows and cells alike, which is all that the peer has.
    own_writer = writer.Writer(model.prepared[-1], searches=writer.Searches(model.config.length_penalty))
    own_writer.write(briefs[:2]), peer(prompts[:2], 2)  # neither pays for warming up

    trial = prompts[max(len(prompts) - TRIAL_PROMPTS, 0) // 2 :][:TRIAL_PROMPTS]
    trials = {size: timed(lambda size=size: peer(trial, size))[1] for size in PEER_BATCH_SIZES}
    best = min(trials, key=trials.get)
    print("transformers, by batch size:", ", ".join(f"{n}: {s / len(trial):.2f} s" for n, s in trials.items()))
    texts, theirs = timed(lambda: peer(prompts, best))
    drafts, ours = timed(lambda: own_writer.write(briefs))
    own_texts = [f"{own[0].label} {own[0].text}" for own in drafts.values()]
    for name, seconds, written in ((f"transformers, batch {best}", theirs, texts), ("gistgrid", ours, own_texts)):
        words = sum(len(text.split()) for text in written) / len(written)
        print(f"{name}: {len(written)} summaries of {words:.1f} words, {seconds / len(written):.3f} s each")
    return theirs / ours


def grids(conversations, python):
    with tempfile.TemporaryDirectory() as folder:
        many, one = Path(folder, "many.jsonl"), Path(folder, "one.txt")
        many.write_text("".join(c.model_dump_json(include={"turns"}) + "\n" for c in conversations), "utf-8")
        one.write_text("Ana: My parcel is late.\nBo: I will send another.\n")
        command = [python, "-m", "gistgrid", "summarize", "--format", "jsonl"]
        measure([*command, one, *SETTINGS[-1].split()])  # the first run may convert the model
        print(f"{len(conversations)} conversations of {sum(len(c.turns) for c in conversations)} turns in all")
        for setting in SETTINGS:
            _, start_up = measure([*command, one, *setting.split()])
            megabytes, seconds = measure([*command, many, *setting.split()])
            rate = 3600 * len(conversations) / seconds
            print(f"{rate:7,.0f} grids an hour  {megabytes:5.0f} MB  first result in {start_up:4.1f} s  {setting}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--conversations", type=int, default=16)
    parser.add_argument("--python", default=sys.executable)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--grids-only", action="store_true")
    only.add_argument("--ratio-only", action="store_true")
    arguments = parser.parse_args()
    everything = list(gistgrid.read(CONVERSATIONS))
    conversations = everything[:: max(len(everything) // arguments.conversations, 1)][: arguments.conversations]
    if not arguments.ratio_only:
        grids(conversations, arguments.python)
    if not arguments.grids_only:
        print(f"ratio={ratio(conversations):.2f}")


if __name__ == "__main__":
    main()
