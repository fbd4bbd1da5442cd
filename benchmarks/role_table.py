"""Trains and scores one backbone's role systems at an equal budget, and prints their table. Needs the train extra.

Run it again to go on after an interruption: what the output folder already holds is not made again.
"""

from comparison import columns, parser_for, scores_against

from gistgrid.evaluation.table import Table


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--backbone", choices=("pgn", "bert", "bart"), required=True)
    parser.add_argument("--variants", default="multi,both", help="among single, multi, cross, self and both")
    options = parser.parse_args()
    rows = []
    for variant in options.variants.split(","):
        baseline, recipe = (f"role-{options.backbone}-{name}" for name in ("multi", variant))
        scores, gains = (own["roles"] for own in scores_against(baseline, recipe, options, "--of", "roles"))
        rows += [{"system": recipe, "role": role, **columns(scores[role], gains[role])} for role in scores]
    print(Table(rows, ["Gain and p are against multi."]).as_text())


if __name__ == "__main__":
    main()
