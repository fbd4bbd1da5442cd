"""Prints a seeded sample of default-style cells, each with its row's turns, for a reader to judge.

python benchmarks/sample_cells.py CONVERSATIONS.jsonl [COUNT] > cells.jsonl
"""

import json
import random
import sys

import gistgrid


def main(path: str, count: str = "100") -> None:
    conversations = list(gistgrid.read(path))
    grids = gistgrid.Summarizer().summarize_many(conversations)
    cells = [
        {
            "conversation": conversation.id,
            "topic": row.label,
            **cell.model_dump(include={"speaker", "summary", "style"}),
            "turns": [f"{i} {conversation.turns[i].speaker}: {conversation.turns[i].text}" for i in row.turns],
        }
        for conversation, grid in zip(conversations, grids, strict=True)
        for row in grid.topics
        for cell in row.speakers
    ]
    for i in sorted(random.Random(0).sample(range(len(cells)), min(int(count), len(cells)))):
        print(json.dumps(cells[i], ensure_ascii=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
