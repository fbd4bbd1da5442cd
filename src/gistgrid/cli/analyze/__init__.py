"""`gistgrid analyze`."""

import typer

from gistgrid.cli.analyze import attention, ratings, roles, topics

analyze = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="The papers' analyses and plots.")

analyze.command("topic-count", help="Scores, or gains over a baseline, by the number of topics.")(
    topics.by_group("topic-count", "Topics in the conversation")
)
analyze.command("crossing", help="Scores or gains for topics whose turns cross another's, and for the rest.")(
    topics.by_group("crossing", "The topic's turns")
)
for command in (topics.labels, topics.similarity, attention.attention, roles.matching, roles.completeness):
    analyze.command()(command)
for rating_command in (ratings.sheet, ratings.kappa):
    analyze.command()(rating_command)
