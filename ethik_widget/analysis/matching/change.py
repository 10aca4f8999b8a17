"""An account of why an indicator differs between two samples."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.contributions import contributions
from ethik_widget.analysis.differences import differences
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.matching.match import match
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.indicators.keys import carried_over
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.omissions import Needs
from ethik_widget.indicators.status import STATUSES
from ethik_widget.inference.intervals import student_quantile
from ethik_widget.inputs.sample import Sample
from ethik_widget.messages import Message
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.solution import Solution, solve

COMBINATIONS, VOLUME, UNEXPLAINED = "(combinations)", "(volume)", "(unexplained)"
MISSING_OUTCOMES = "(missing outcomes)"
ACCOUNTING = "This is accounting, and not proof of a cause."


class Account(NamedTuple):
    """`after` is the later sample's own value or, if `is_expected`, what the match expects."""

    measures: Measures
    before: float
    after: float
    table: pd.DataFrame
    is_expected: bool
    status: str
    notes: list[Message]


def can_measure(study: Study, later: Later, indicator: Any) -> bool:
    """Whether the later table came with all that the indicator reads."""
    if (found := study.indicator(indicator)).metric:
        return found.metric in later.sample.metrics
    return bool(later.scores) and (later.sample.outcomes.truth is not None or not found.needs_truth)


def account(
    study: Study,
    later: Later,
    measures: Measures,
    level: float | None,
    *,
    features: Any = None,
    matched: Scenario | None = None,
    checkpoint: Checkpoint = no_op,
) -> Account:
    """The columns' parts; then what matching the scores adds; then what is left.

    `matched` is the match of the columns alone, if it is at hand.
    """
    is_measured = can_measure(study, later, measures.indicators[0])
    theirs = _same_key(study, later, measures) if is_measured else None
    matched = last = matched or match(study, later.unscored(), features=features)
    table = contributions(study, matched._solution, measures, level, checkpoint)
    rows: list[tuple[Any, ...]] = list(table.itertuples(index=False))
    scored = later.unscored()
    if later.scores and not measures.indicators[0].metric:
        checkpoint()
        scored = replace(later, scores={model: later.scores[model] for model in _models(measures)})
        last = match(study, scored, features=features)
        sides = last._solution, matched._solution
        rows.append((COMBINATIONS, *differences(measures, sides, level, checkpoint)[0][:3]))
    read = read_solution(measures, last._solution)
    after, status, scale = float(read.value[0]), int(read.status[0]), 1.0
    if measures.indicators[0].summed:
        scale = later.sample.total_weight / study.sample.total_weight
        if not math.isclose(scale, 1):
            rows.append((VOLUME, after * (scale - 1), math.nan, math.nan))
            after *= scale
    if theirs:
        ours = measures, last._solution
        if known := _among_known(study, scored, measures, features):
            ours, scale = known
            expected = scale * float(ours[0].evaluate(ours[1].weights)[0])
            rows.append((MISSING_OUTCOMES, expected - after, math.nan, math.nan))
            after = expected
        unstressed = solve([], theirs.sample)
        rest, after = float(theirs.baseline[0]) - after, float(theirs.baseline[0])
        reach = _reach(ours, (theirs, unstressed), scale, level, checkpoint)
        rows.append((UNEXPLAINED, rest, rest - reach, rest + reach))
        status = min(status, int(read_solution(theirs, unstressed).status[0]))
    whole = pd.DataFrame(rows, columns=table.columns)
    before = float(measures.baseline[0])
    return Account(measures, before, after, whole, not theirs, STATUSES[status], list(last._notes))


def _among_known(
    study: Study, later: Later, measures: Measures, features: Any
) -> tuple[tuple[Measures, Solution], float] | None:
    """The match between the rows that have an outcome, and what scales its value; None if all do.

    The later value is of those rows alone, and they are seldom a fair sample of their table.
    """
    indicator, samples = measures.indicators[0], (study.sample, later.sample)
    known = [_with_outcomes(one, Needs.of(indicator, measures.keys[0].model)) for one in samples]
    if all(one is sample for one, sample in zip(known, samples, strict=True)):
        return None
    own = study.of_sample(known[0])
    matched = match(own, replace(later, weights=known[1].weights), features=features)
    scale = known[1].total_weight / known[0].total_weight if indicator.summed else 1.0
    return (own.measures_at(measures.entries), matched._solution), scale


def _models(measures: Measures) -> tuple[str | None, ...]:
    return measures.indicators[0].pair or (measures.keys[0].model,)


def _with_outcomes(sample: Sample, needs: Needs) -> Sample:
    """With no weight on the rows that lack an outcome. One with no exposure cannot have any."""
    if (known := needs.rows_in(sample)) is None:
        return sample
    lacking = ~known if sample.exposure is None else ~known & (sample.exposure > 0)
    if not lacking.any():
        return sample
    weights = ~lacking * (1.0 if sample.weights is None else sample.weights)
    share = float(weights.sum()) / len(weights)
    return replace(sample, weights=weights / share, total_weight=sample.total_weight * share)


def _same_key(study: Study, later: Later, measures: Measures) -> Measures:
    """The same indicator, model, class and group on the later sample."""
    key, (ours, theirs) = measures.keys[0], (study.sample, later.sample)
    for model in _models(measures) if measures.indicators[0].reads == "decisions" else ():
        cuts = [sample.outcomes.models[model].threshold for sample in (ours, theirs)]
        if cuts[0] != cuts[1]:
            raise ValueError(
                f"the audits' thresholds differ ({cuts[0]} and {cuts[1]}), which no column could "
                "explain; give both the same threshold="
            )
    if (ours.exposure is None) != (theirs.exposure is None):
        raise ValueError("only one of the two audits has an exposure; give both the same exposure=")
    if key.group is not None and theirs.groups is None:
        raise ValueError("the later audit has no groups; give both the same group_by=")
    theirs = replace(theirs, is_shared=ours.is_shared)
    return study.of_sample(theirs).measures_at(
        [(key, carried_over(measures.indicators[0], ours, theirs))]
    )


def _reach(
    ours: tuple[Measures, Solution],
    theirs: tuple[Measures, Solution],
    scale: float,
    level: float | None,
    checkpoint: Checkpoint,
) -> float:
    """Half the band of what is left. The later sample's noise in what was matched cancels."""
    if level is None:
        return math.nan
    (measures, solution), (later, unstressed) = ours, theirs
    if measures.indicators[0].needs_bootstrap:
        sides = (read_solution(*side, level, checkpoint) for side in (ours, theirs))
        return math.hypot(*(float(side.high[0] - side.low[0]) / 2 for side in sides))
    with np.errstate(all="ignore"):
        fit = solution.regression
        influence = scale * measures.influence(0, fit.shares)
        own = fit.effects(influence)
        whole = unstressed.regression.effects(later.unstressed_influence(0)).noise
        both, of_rows = own.noise, own._replace(targets=0.0).noise
        explained = fit.design.along(fit.slopes(influence), fit.centre)
        residuals = influence - fit.shares @ influence - explained
        assert solution.drawn
        crowding = max(solution.drawn.crowding, default=0.0)
        alike = fit.shares @ residuals**2 / solution.drawn.rows
        alike *= 1 + (of_rows.design_effect - 1) * crowding
        # If the outcome has become noisier, the later sample's own variance shows it.
        matched = both.error**2 - of_rows.error**2
        variance = of_rows.error**2 + max(float(alike), whole.error**2 - matched)
    clusters = min(fit.effective_clusters, unstressed.regression.effective_clusters)
    return student_quantile(level, clusters - 1) * math.sqrt(variance)
