"""Tiny BARTs and BERTs with real tokenizers, and a few conversations that they can learn by heart."""

import json
import re

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer


def labelled(name, *topics):
    """Each topic is its label, its summary, then its turns; the topics take turns."""
    lines = sorted((place, k, line) for k, (_, _, *own) in enumerate(topics) for place, line in enumerate(own))
    return {
        "id": name,
        "turns": [dict(zip(("speaker", "text"), line.split(":"), strict=True)) for _, _, line in lines],
        "topics": [
            {"label": label, "summary": summary, "turns": [i for i, line in enumerate(lines) if line[1] == k]}
            for k, (label, summary, *_) in enumerate(topics)
        ],
        "summary": " ".join(summary for _, summary, *_ in topics),
    }


def with_roles(record, customer, agent):
    """The first speaker is the customer."""
    speakers = dict.fromkeys(turn["speaker"] for turn in record["turns"])
    roles = dict(zip(speakers, ("customer", "agent"), strict=True))
    return record | {"roles": roles, "by_role": {"customer": customer, "agent": agent}}


ENGLISH = [
    labelled(
        "shop",
        ("lid", "Bo sends a lid.", "Ana:The lid broke.", "Bo:I will send one."),
        ("bill", "Ana owes ten.", "Ana:What do I owe?", "Bo:It is ten."),
    ),
    labelled("hotel", ("room", "Cy gets a room.", "Cy:Is there a room?", "Di:Yes, for you.")),
]
CHINESE = [
    labelled(
        "店",
        ("退款", "客服同意退款。", "用户:我要退款", "客服:好的，今天退"),
        ("发票", "用户要发票。", "用户:还要发票", "客服:明天寄出"),
    )
]


ENGLISH_ROLES = [
    with_roles(ENGLISH[0], "Ana owes ten.", "Bo sends a lid."),
    with_roles(ENGLISH[1], "Cy gets a room.", "Yes, for you."),
]
CHINESE_ROLES = [
    with_roles(CHINESE[0], "用户要发票。", "客服同意退款。"),
    with_roles(
        labelled("店", ("退款", "用户要退款。", "用户:我要退款", "客服:明天退")), "用户要退款。", "客服明天退。"
    ),
]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def character_tokenizer():
    characters = sorted(set(re.sub(r"\s", "", json.dumps(CHINESE, ensure_ascii=False))))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    return transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})


def tiny_bert(folder):
    tokenizer = character_tokenizer()
    config = transformers.BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.15,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tiny_bart(folder, language):
    if language == "en":
        text = json.dumps(ENGLISH)
        trainer = ByteLevelBPETokenizer()
        trainer.train_from_iterator(
            [text, text.replace('"', " "), " |" * 9], 420, 1, False, ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        )
        model = json.loads(trainer.to_str())["model"]
        tokenizer = transformers.RobertaTokenizer(vocab=model["vocab"], merges=list(map(tuple, model["merges"])))
    else:
        tokenizer = character_tokenizer()
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    config = transformers.BartConfig(
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        vocab_size=len(tokenizer),
        d_model=32,
        init_std=0.15,
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=tokenizer.cls_token_id,
        **dict.fromkeys(("eos_token_id", "decoder_start_token_id", "forced_eos_token_id"), tokenizer.sep_token_id),
    )
    torch.manual_seed(0)
    transformers.BartForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tiny_recipe(folder, parent, base, steps=90, lora_rank=0, system=None, **training):
    settings = {"steps": steps, "epochs": 10_000, "batch_size": 4, "accumulation": 1, "learning_rate": 0.01} | training
    shape = {"lora_rank": lora_rank, "max_output_tokens": 40} | ({"base.name": str(base)} if base else {})
    lines = [
        f"extends = '{parent}'",
        *(f"system.{key} = {json.dumps(value)}" for key, value in (shape | (system or {})).items()),
        *(f"training.{key} = {json.dumps(value)}" for key, value in ({"dropout": False} | settings).items()),
    ]
    (folder / f"{parent}.toml").write_text("\n".join(lines))
    return folder / f"{parent}.toml"
