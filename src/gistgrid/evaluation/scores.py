"""What `gistgrid evaluate` reports."""

from collections.abc import Mapping, Sequence
from typing import Any

from gistgrid.evaluation import measure
from gistgrid.evaluation.measure import Measure
from gistgrid.evaluation.table import Table, Value

Measures = Mapping[str, Measure]


def scores_as_json(system: Measures, baseline: Measures | None, roles: Sequence[str | None]) -> dict[str, Any]:
    report = _scores(system, baseline)
    if groups := _by_role(roles):
        report["roles"] = {role: _scores(_of(system, own), baseline and _of(baseline, own)) for role, own in groups}
    return report | {"signature": {name: own.signature for name, own in system.items()} | {"all": measure.SIGNATURE}}


def scores_as_table(system: Measures, baseline: Measures | None, roles: Sequence[str | None]) -> Table:
    rows = []
    for role, own in _by_role(roles) or [("", range(len(roles)))]:
        for name in system:
            against = baseline[name].of(own) if baseline else None
            rows.append({**({"role": role} if role else {}), "metric": name, **compared(system[name].of(own), against)})
    signatures = dict.fromkeys(own.signature for own in system.values())
    return Table(rows, [f"{len(roles):,} summaries", *signatures, measure.SIGNATURE])


def compared(system: Measure, baseline: Measure | None) -> dict[str, Value]:
    row: dict[str, Value] = {"score": system.score, "interval": system.interval}
    if baseline:
        gain = system.gain_over(baseline)
        row |= {"baseline": baseline.score, "gain": gain.points, "gain_interval": gain.interval, "p": gain.p}
    return row


def _scores(system: Measures, baseline: Measures | None) -> dict[str, Any]:
    rows = {name: compared(own, baseline[name] if baseline else None) for name, own in system.items()}
    report: dict[str, Any] = {name: row.pop("score") for name, row in rows.items()}
    report["samples"] = len(next(iter(system.values())).counts)
    report["intervals"] = {name: row.pop("interval") for name, row in rows.items()}
    return report | ({"comparison": rows} if baseline else {})


def _by_role(roles: Sequence[str | None]) -> list[tuple[str, Sequence[int]]]:
    return [(role, [i for i, own in enumerate(roles) if own == role]) for role in dict.fromkeys(roles) if role]


def _of(measures: Measures, samples: Sequence[int]) -> Measures:
    return {name: own.of(samples) for name, own in measures.items()}
