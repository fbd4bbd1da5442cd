"""Judges whether a written summary follows from its source."""

import re
from itertools import pairwise

import numpy as np

from gistgrid.engine.network import Layers
from gistgrid.engine.paraphrase_signs import paraphrase_signs
from gistgrid.engine.remarks import Remark
from gistgrid.engine.words import content_sequence, content_words, matching_units, tokens
from gistgrid.engine.writer import Brief, Draft

_CLAUSE_END = re.compile(r"[.,;] | (?:and|but|so|because|since) ")
_NEGATIONS = content_words("not no never nothing nobody none cannot neither without")
_CONDITIONS = frozenset({"if", "unless", "might", "may", "maybe"})
# Reported speech needs these whether or not anyone said them.
_REPORTING = content_words("says asks reports explains confirms wants tells notes adds thinks agrees offers suggests")
_REPORTING_ZH = frozenset("询问表示回答说告知")
_MIN_SAID_SHARE = 0.5  # docs/endpoint.md has what this lets through


def keeps_to_source(draft: Draft, brief: Brief) -> bool:
    """The check for a writer that the checker was not trained on: most words were said, and by the right speaker."""
    framing = _REPORTING | _REPORTING_ZH | set(matching_units(" ".join(s.speaker for s in brief.source)))
    written = set(matching_units(draft.text)) - framing
    said = {unit for s in brief.source for unit in matching_units(s.text)} & written
    own = {unit for s in brief.source if brief.speaker in (None, s.speaker) for unit in matching_units(s.text)}
    others = {unit for s in brief.source if brief.speaker not in (None, s.speaker) for unit in matching_units(s.text)}
    return len(said) >= _MIN_SAID_SHARE * max(len(written), 1) and len(said - others) >= len(said - own)


def faithfulness(net: Layers, draft: Draft, brief: Brief) -> float:
    """The chance that the draft is right."""
    signs = np.array(list(evidence(draft, brief).values()), np.float32)
    return float(net.sigmoid(net.logit("faithful", signs)))


def evidence(draft: Draft, brief: Brief) -> dict[str, float]:
    """The signs that the checker weighs. Trained models rely on their order."""
    if isinstance(brief, Remark):
        return paraphrase_signs(draft, brief)
    own = [s for s in brief.source if brief.speaker in (None, s.speaker)]
    sequences = [content_sequence(s.text) for s in brief.source]
    said = {word for sequence in sequences for word in sequence}
    neighbours = {frozenset((a, b)) for words in sequences for i, a in enumerate(words) for b in words[i + 1 : i + 3]}
    framing = _REPORTING | content_words(" ".join(s.speaker for s in brief.source))
    clauses = [[w for w in content_sequence(clause) if w not in framing] for clause in _CLAUSE_END.split(draft.text)]
    # Each clause with the sentence that it most likely rewrites.
    origins = [
        (set(clause), max(own, key=lambda s: (len(content_words(s.text).intersection(clause)), -s.length)))
        for clause in clauses
        if clause
    ]
    joins = [frozenset(pair) for clause in clauses for pair in pairwise(w for w in clause if w in said)]
    written = tokens(draft.text)
    return {
        "likelihood": draft.log_probability,
        "length": len(written) / 20,
        "is_row": brief.speaker is None,
        "fused": float(np.log1p(sum(len(clause & said - content_words(s.text)) for clause, s in origins))),
        "rejoined": float(np.log1p(sum(join not in neighbours for join in joins))),
        "negation_changed": any(
            clause.isdisjoint(_NEGATIONS) != content_words(s.text).isdisjoint(_NEGATIONS) for clause, s in origins
        ),
        "question_as_claim": any(s.is_question for _, s in origins) and "ask" not in draft.text,
        "condition_lost": _CONDITIONS.isdisjoint(written)
        and any(_CONDITIONS.intersection(tokens(s.text)) for s in own),
    }
