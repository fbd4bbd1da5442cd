"""Trains and scores the topic paper's systems at an equal budget, and prints their table. Needs the train extra.

Run it again to go on after an interruption: what the output folder already holds is not made again.
"""

from comparison import columns, parser_for, result, scores_against

from gistgrid.evaluation.table import Table

SYSTEMS = {
    "Non-topic": "topic-none",
    "Ctrlsum": "topic-ctrlsum",
    "Pipeline": "topic-pipeline",
    "+topic": "topic-id",
    "+topic+att": "topic-id-att",
    "+topic+att+diff": "topic-full",
    "Fusion": "topic-fusion",
}


def row_of(name, recipe, options):
    row = {"system": name, **columns(*scores_against(SYSTEMS["Ctrlsum"], recipe, options))}
    flags = ["--model", options.output / recipe, "--device", options.device]
    flags += ["--limit", options.attention_limit] if options.attention_limit else []
    return row | {"ratio": result("attention", recipe, options, "analyze", "attention", *flags)["rows"][0]["ratio"]}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--attention-limit", type=int, help="measure attention on only this many summaries")
    options = parser.parse_args()
    rows = [row_of(name, recipe, options) for name, recipe in SYSTEMS.items()]
    print(Table(rows, ["Gain and p are against Ctrlsum; ratio is the attention on related turns."]).as_text())


if __name__ == "__main__":
    main()
