"""What the checker weighs about one sentence's paraphrase."""

from itertools import pairwise

import numpy as np

from gistgrid.engine.remarks import LISTENER, Remark
from gistgrid.engine.words import SELF, THEY, YOU, content_sequence, content_words, tokens
from gistgrid.engine.writer import Draft

_REPORTING = content_words("says asks wants thinks needs offers suggests advises tells complains apologises")
_STANCES = content_words("accepts agrees declines confirms corrects denies refuses")
_NEGATIONS = content_words("not no never nothing nobody none cannot neither without dont cant wont didnt doesnt isnt")
_CONDITIONS = frozenset({"if", "unless", "until", "might", "may", "maybe", "probably", "provided"})
_THIRD = frozenset({"he", "she", "him", "his", "her"})
_CLAUSE_WORDS = frozenset("i you we they it he she that there is are was were has have will can do does".split())


def paraphrase_signs(draft: Draft, remark: Remark) -> dict[str, float]:
    """Trained models rely on their order."""
    text, sentence = draft.text.replace(LISTENER, ""), remark.sentence
    spoken, written = ({token.partition("'")[0] for token in tokens(own)} for own in (sentence.text, text))
    said, wrote = content_sequence(sentence.text), [word for word in content_sequence(text) if word not in _REPORTING]
    context = {word for s in remark.source[:-1] for word in content_words(s.text)}
    borrowed = [word for word in wrote if word not in said and word in context]
    kept = [word for word in wrote if word in said]
    neighbours = {(a, b) for i, a in enumerate(said) for b in said[i + 1 : i + 3]}
    asks, names_listener = text.startswith("ask") or " asks " in text, LISTENER in draft.text
    return {
        "doubt": float(np.log(0.01 - draft.log_probability)),
        "total_doubt": float(np.log(0.1 - draft.log_probability * (len(tokens(draft.text)) + 1))),
        "length": float(np.log(sentence.length)),
        "invented": float(np.log1p(sum(word not in said and word not in context for word in wrote))),
        "borrowed": float(np.log1p(len(borrowed))),
        "dropped": len(set(said) - set(wrote)) / (len(set(said)) + 1),
        "rejoined": float(np.log1p(sum(pair not in neighbours for pair in pairwise(kept)))),
        "repeated": sum(kept.count(word) > said.count(word) for word in set(kept)),
        "stance": not _STANCES.isdisjoint(set(wrote) - set(said)),
        "negation_changed": sum(word in _NEGATIONS for word in said) != sum(word in _NEGATIONS for word in wrote),
        "condition_lost": bool(_CONDITIONS & spoken) and _CONDITIONS.isdisjoint(written),
        "figure_lost": any(word[0].isdigit() and word not in wrote for word in said),
        "question_changed": sentence.is_question != asks,
        "listener_added": names_listener and YOU.isdisjoint(spoken),
        "listener_lost": not names_listener and bool(YOU & spoken),
        "they_unclear": bool(THEY & written) and bool(SELF & spoken) == bool(THEY & spoken),
        "third_person_changed": _THIRD & spoken != _THIRD & written,
        "person_kept": bool((SELF - {"id", "ill", "us"} | YOU) & written),
        "own_act": not text.startswith(("says", "asks", "thinks")) and SELF.isdisjoint(spoken),
        "unpunctuated": sentence.text[-1].isalnum(),
        "leans_on_context": bool(borrowed),
        "fragment": _CLAUSE_WORDS.isdisjoint(spoken),
    }
