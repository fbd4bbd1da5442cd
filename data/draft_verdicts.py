"""Prints a model's written summaries as verdicts with `wrong` left null, for a reader to fill in.

    python data/draft_verdicts.py MODEL LABELLED_CONVERSATIONS > verdicts.jsonl

Only conversations that the writer was not trained on are used, and only summaries that keep the rules,
since those are the ones that the checker is asked about.
"""

import json
import sys
from pathlib import Path

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.datasets.layouts import read_labelled
from gistgrid.engine.facts import keeps_rules
from gistgrid.request import Request
from gistgrid.summarizer import load_folder
from gistgrid.training.grid import is_kept_from_writer
from gistgrid.weights.config import find_model


def main(model_name: str, data: str) -> None:
    model = load_folder(find_model(model_name), "cpu")
    for conversation in read_labelled(Path(data)):
        if not isinstance(conversation, LabelledConversation) or not is_kept_from_writer(conversation):
            continue
        topics = model.outliner.outline(conversation, Request()).found
        for brief, drafts in model.author.writer.write(
            [part.brief for topic in topics for part in topic.parts]
        ).items():
            if draft := next((d for d in drafts if keeps_rules(d, brief)), None):
                verdict = {
                    "source": [{"speaker": s.speaker, "text": s.text} for s in brief.source],
                    "speaker": brief.speaker,
                    "summary": draft.text,
                    "log_probability": round(draft.log_probability, 4),
                    "wrong": None,
                }
                print(json.dumps(verdict, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
