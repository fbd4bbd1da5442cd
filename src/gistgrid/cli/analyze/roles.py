"""The role paper's analyses."""

from gistgrid import progress
from gistgrid.cli import options, systems
from gistgrid.cli.analyze.common import cases_in, show


def matching(
    data: systems.Data,
    model: systems.Model = None,
    predictions: systems.Predictions = None,
    baseline: systems.Baseline = None,
    limit: systems.Limit = None,
    form: systems.Form = "text",
    device: options.Device = "cpu",
) -> None:
    """Precision, recall and F1 of the sentences in each role's summary that match a reference sentence."""
    compared = systems.by_name(model, predictions, baseline)
    cases = cases_in(data, "roles", limit)
    from gistgrid.evaluation.role_analyses import sub_summary_matching

    written = {name: systems.summaries_by(system, cases, limit, device) for name, system in compared.items()}
    show(sub_summary_matching(cases, written), form)


def completeness(
    data: systems.Data,
    model: systems.Model = None,
    predictions: systems.Predictions = None,
    baseline: systems.Baseline = None,
    metrics: systems.Metrics = "rouge,bleu",
    limit: systems.Limit = None,
    form: systems.Form = "text",
    device: options.Device = "cpu",
) -> None:
    """Recall of the agent's summaries that need the customer's turns to make sense, and of the rest."""
    compared, wanted = systems.by_name(model, predictions, baseline), systems.metrics_named(metrics)
    cases = cases_in(data, "roles", limit)
    from gistgrid.evaluation.role_analyses import agent_groups
    from gistgrid.evaluation.topic_analyses import scores_by_group

    groups = agent_groups(cases)
    written = (systems.summaries_by(system, cases, limit, device) for system in compared.values())
    own, *other = ([summaries[i] for i in groups] for summaries in written)
    with progress.showing():
        agents, against = [cases[i] for i in groups], other[0] if other else None
        show(scores_by_group(agents, list(groups.values()), own, against, wanted, recall=True), form)
