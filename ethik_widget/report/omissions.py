"""What a report's numbers leave out, in sentences for its first page."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ethik_widget.analysis.scenario import row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.results import Results
from ethik_widget.charts.screen.privacy import FEWEST_ROWS, scenario_reveals_rows, too_few
from ethik_widget.charts.terms import capital
from ethik_widget.indicators.omissions import NOTHING, Needs, group_sizes, share_of
from ethik_widget.inputs.names import counted
from ethik_widget.stress import formats

_MOST_NAMED = 12


def omissions(study: Study, results: Results) -> list[str]:
    sample, indicators, lines = study.sample, results.measures.indicators, [_independence(study)]
    if sample.outcomes.truth is not None:
        unknown = np.isnan(sample.outcomes.truth)
        lines += _lacking(study, results, unknown, "no outcome", "Indicators that need one")
    scored = (Needs.of(one, key.model) for key, one in results.measures.entries if one.metric)
    for needs in list(dict.fromkeys(scored))[:_MOST_NAMED]:
        if (known := needs.rows_in(sample)) is not None:
            whose = " or ".join(model for model in needs.models if model is not None)
            what = f"no score of {needs.metric}" + f" for {whose}" * bool(whose)
            who = "Its comparisons" if needs.models[1:] else "Its values"
            lines += _lacking(study, results, ~known, what, who)
    if sample.groups and any(one.of_groups for one in indicators):
        lines += _lacking(study, results, sample.groups.codes < 0, "no group", "The gaps")
        lines += _not_compared(study, results)
    return lines


def _independence(study: Study) -> str:
    if not (clusters := study.sample.clusters):
        return (
            "The rows were taken as independent. If some belong together, as a customer's do, "
            "name that column as the audit's cluster."
        )
    within = " and ".join(one.reading.words for one in clusters)
    return (
        f"The rows belong together in {within}, and the bands allow for that. The audit's "
        "cluster setting changes it."
    )


def _lacking(study: Study, results: Results, rows: Any, what: str, who: str) -> Iterator[str]:
    if not (share := share_of(study.sample, rows, study.base_weights)):
        return
    if too_few((rows & (study.base_weights > 0)).sum()):
        yield f"Fewer than {FEWEST_ROWS} rows have {what}. {who} leave them out."
        return
    shares = {
        name: share_of(study.sample, rows, row_weights(run.scenario))
        for name, run in results.runs.items()
        if run.scenario and not scenario_reveals_rows(run.scenario)
    }
    words = f"{formats.percent(share)} of the weight has {what}"
    if shares and shares[most := max(shares, key=shares.__getitem__)] > 1.01 * share:
        words += f", and {formats.percent(shares[most])} in “{formats.shorten(most, 60)}”"
    yield f"{words}. {who} leave those rows out."


def _not_compared(study: Study, results: Results) -> Iterator[str]:
    sample, measures = study.sample, results.measures
    sizes = group_sizes(sample)
    sizes |= group_sizes(sample, NOTHING, sample.all_groups) if sample.all_groups else {}
    titles: dict[str, dict[str, None]] = {}
    for k, indicator in enumerate(measures.indicators):
        omitted = measures.omissions(k) if indicator.of_groups else None
        causes = (
            {
                "with no value": omitted.unmeasured,
                "pooled": omitted.pooled,
                "too small": omitted.small,
            }
            if omitted
            else {}
        )
        parts = [f"{_names(own, sizes)} ({cause})" for cause, own in causes.items() if own]
        if parts:
            titles.setdefault("; ".join(parts), {})[indicator.title] = None
    for which, own in titles.items():
        yield f"{capital(', '.join(own))}: not compared are {which}."


def _names(groups: tuple[str, ...], sizes: dict[str, int]) -> str:
    largest = sorted(groups, key=lambda group: -sizes[group])[:_MOST_NAMED]
    named = [f"“{formats.shorten(group)}”" for group in largest if not too_few(sizes[group])]
    rest = len(groups) - len(named)
    others = counted(rest, "more group" if named else "group")
    return " and ".join(filter(None, [", ".join(named), others * bool(rest)]))
