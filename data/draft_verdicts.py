"""Prints what a model writes as verdicts with `wrong` left null, for a reader to fill in.

    python data/draft_verdicts.py MODEL LABELLED_CONVERSATIONS > verdicts.jsonl

Only conversations that the writer was not trained on are used, and only drafts that keep the rules,
since those are the ones that the checker is asked about.
"""

import json
import sys
from pathlib import Path

from gistgrid.datasets.splits import read_conversations
from gistgrid.engine.facts import keeps_rules
from gistgrid.engine.paraphrase_rules import keeps_paraphrase_rules
from gistgrid.engine.remarks import NOTHING, remark_of
from gistgrid.request import Request
from gistgrid.summarizer import load_folder
from gistgrid.training.grid import is_kept_from_writer
from gistgrid.weights.config import find_model


def main(model_name: str, data: str) -> None:
    model = load_folder(find_model(model_name), "cpu")
    outlines = [model.outliner.outline(c, Request()) for c in read_conversations(Path(data)) if is_kept_from_writer(c)]
    paraphrases = model.config.paraphrases
    if paraphrases:
        briefs = [remark_of(s, outline.sentences) for outline in outlines for part in outline.parts for s in part.key]
    else:
        briefs = [part.brief for outline in outlines for part in outline.parts]
    lawful = keeps_paraphrase_rules if paraphrases else keeps_rules
    for brief, drafts in (model.paraphraser or model.author).writer.write(briefs).items():
        draft = next((d for d in drafts if lawful(d, brief)), None)
        if draft is None or draft.text == NOTHING:
            continue
        if paraphrases:
            written = {"has_listener": brief.listener is not None, "paraphrase": draft.text}
        else:
            written = {"speaker": brief.speaker, "summary": draft.text}
        source = [{"speaker": s.speaker, "text": s.text} for s in brief.source]
        verdict = {"source": source, **written, "log_probability": round(draft.log_probability, 4), "wrong": None}
        print(json.dumps(verdict, ensure_ascii=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
