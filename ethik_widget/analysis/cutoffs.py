"""What a model's scores are worth: calibration, ROC and Lorenz curves, and every cut-off."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import on_subsample, reduce, rowwise
from ethik_widget.indicators import terms
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.layout import Layout
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.partitioned import measures_of
from ethik_widget.indicators.status import FEWEST_ROWS
from ethik_widget.inference.clusters import FEWEST_CLUSTERS, by_part_and_cluster, effective_count
from ethik_widget.inference.intervals import normal_quantile, rate_margins, student_quantile
from ethik_widget.inputs.floats import as_stored
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.progress import Checkpoint, no_op

_BINS, _ROC_POINTS, CUT_OFFS = 10, 200, 101
# Quantiles are read from about this many rows.
_PROBES = 20_000


def _rows(study: Study, scenario: Scenario, measures: Measures, k: int) -> tuple[Any, ...]:
    """A key's scores, its outcomes, its rows, and their weights before and under the stress."""
    layout, key = Layout(study.sample), measures.keys[k]
    rows = layout.rows(key, indicator := measures.indicators[k])
    sides = (
        layout.row_weights(key, indicator, w) for w in (study.base_weights, row_weights(scenario))
    )
    return (
        rows.score,
        rows.of(terms.actual).astype(float),
        layout.marks(key, indicator),
        *sides,
    )


def _quantiles(scores: Floats, count: int) -> Floats:
    probes = np.sort(scores[:: max(len(scores) // _PROBES, 1)])
    return np.unique(probes[np.arange(1, count) * len(probes) // count]) if len(probes) else probes


def _design_effects(
    study: Study, errors: Floats, weights: Floats, bins: Ints, variances: Any, level: float
) -> tuple[Any, Any]:
    """By bin: the factor of clusters on the variance, Student's t included; and their number."""
    if not study.sample.clusters:
        return 1.0, np.inf
    sums, masses = (
        [by_part_and_cluster(own, bins, len(variances), one) for one in study.sample.clusters]
        for own in (errors, weights)
    )
    counts = np.min(list(map(effective_count, masses)), axis=0)
    widening = np.array([student_quantile(level, one - 1) for one in counts]) / normal_quantile(
        level
    )
    effects = np.fmax(np.square(np.hstack(sums)).sum(axis=1) / variances, 1.0)
    return effects * widening**2, counts


def calibration(study: Study, scenario: Scenario, level: float, **keys: Any) -> pd.DataFrame:
    """By tenth of the rows, the mean prediction and the mean outcome, before and under a stress."""
    measures = study.measures("ae_ratio", **keys)

    def of_key(k: int) -> pd.DataFrame:
        scores, truth, kept, before, after = _rows(study, scenario, measures, k)
        own = on_subsample(scores)[on_subsample(kept)]
        edges = _quantiles(own, min(_BINS, len(own) // FEWEST_ROWS + 1))
        codes, count = np.searchsorted(edges, scores, "right"), len(edges) + 1
        quantities = [
            kept,
            after**2,
            *(w * x for w in (before, after) for x in (1.0, scores, truth)),
        ]
        rows, squares, *sums = reduce(_weighted_sums, 1.0, codes, count, quantities)
        columns: dict[str, Any] = {}
        with np.errstate(all="ignore"):
            for prefix, (mass, predicted, real) in (("baseline_", sums[:3]), ("", sums[3:])):
                columns[f"{prefix}predicted"] = predicted / mass
                columns[f"{prefix}observed"] = observed = real / mass
            ess = np.nan_to_num(mass**2 / squares)
            errors = after * (truth - rowwise(np.take, np.nan_to_num(observed), codes))
            errors = np.where(after > 0, errors, 0.0)
            variances = np.bincount(codes, errors**2, count)
            effect, clusters = _design_effects(study, errors, after, codes, variances, level)
            if study.sample.outcomes.classes:
                trials = ess / effect
                rates = zip(observed, observed * (1 - observed) / trials, trials, strict=True)
                below, above = np.transpose([rate_margins(*rate, level) for rate in rates])
            else:
                below = above = normal_quantile(level) * np.sqrt(variances * effect) / mass
        columns |= {"low": observed - below, "high": observed + above, "ess": ess}
        columns["status"] = np.where(
            (ess < FEWEST_ROWS) | (clusters < FEWEST_CLUSTERS), "few rows", "ok"
        )
        return _frame(measures.keys[k], {name: own[rows > 0] for name, own in columns.items()})

    return pd.concat(study.each(of_key, range(len(measures.keys))), ignore_index=True)


def roc(study: Study, scenario: Scenario, **keys: Any) -> pd.DataFrame:
    """The false and the true positive rate at many cut-offs, before and under a stress."""
    measures = study.measures("auc", **keys)

    def of_key(k: int) -> pd.DataFrame:
        scores, truth, kept, *sides = _rows(study, scenario, measures, k)
        own = study.sample.outcomes.models[measures.keys[k].model]
        in_force = [] if own.threshold is None else [as_stored(own.threshold, own.float_type)]
        classes = on_subsample([kept & (truth == side) for side in (0, 1)])
        cuts = [_quantiles(on_subsample(scores)[rows], _ROC_POINTS // 2) for rows in classes]
        cut_offs = np.unique(np.r_[-np.inf, *cuts, in_force, np.inf])
        codes = np.searchsorted(cut_offs, scores, side="right") - 1
        masses = [weights * members for weights in sides for members in (1 - truth, truth)]
        above = reduce(_weighted_sums, 1.0, codes, len(cut_offs), masses)[:, ::-1].cumsum(axis=1)[
            :, ::-1
        ]
        names = "baseline_fpr", "baseline_tpr", "fpr", "tpr"
        rates = {name: one / (one[0] or np.nan) for name, one in zip(names, above, strict=True)}
        return _frame(measures.keys[k], {"threshold": cut_offs} | rates)

    return pd.concat(study.each(of_key, range(len(measures.keys))), ignore_index=True)


def lorenz(study: Study, scenario: Scenario, **keys: Any) -> pd.DataFrame:
    """The shares of the weight and of the outcome up to many predictions, before and after."""
    if study.task != "regression":
        raise ValueError('the Lorenz curve is a regression\'s; for classes, see figure("roc")')
    measures = study.measures("gini", **keys)

    def of_key(k: int) -> pd.DataFrame:
        scores, truth, kept, *sides = _rows(study, scenario, measures, k)
        edges = np.r_[_quantiles(on_subsample(scores)[on_subsample(kept)], _ROC_POINTS), np.inf]
        masses = [weights * amounts for weights in sides for amounts in (1.0, truth)]
        sums = reduce(_weighted_sums, 1.0, np.searchsorted(edges, scores), len(edges), masses)
        names = "baseline_weight", "baseline_outcome", "weight", "outcome"
        shares = {
            name: np.r_[0.0, own] / (own[-1] or np.nan)
            for name, own in zip(names, sums.cumsum(axis=1), strict=True)
        }
        return _frame(measures.keys[k], {"prediction": np.r_[-np.inf, edges]} | shares)

    return pd.concat(study.each(of_key, range(len(measures.keys))), ignore_index=True)


def cut_off_range(model: Prediction) -> tuple[float, float]:
    return (float(model.scores.min()), float(model.scores.max())) if model.ranking else (0.0, 1.0)


def by_cut_off(
    study: Study, scenario: Scenario, indicator: Any, checkpoint: Checkpoint = no_op, **keys: Any
) -> pd.DataFrame:
    """An indicator of decisions at each cut-off, before and under a stress."""
    sample, parts, chosen = study.sample, [], keys.pop("model")
    outcomes = sample.outcomes
    if outcomes.task != "binary" or any(model.hard for model in outcomes.models.values()):
        raise ValueError("the threshold view needs a binary task's scores, and not its labels")
    for name in dict.fromkeys(key.model for key in study.measures("mean", model=chosen).keys):
        model = outcomes.models[name]
        cut_offs = np.linspace(*cut_off_range(model), CUT_OFFS)
        cut_offs = np.union1d(cut_offs, [] if model.threshold is None else [model.threshold])

        alone = replace(
            sample, outcomes=replace(outcomes, models={name: model.with_threshold(cut_offs[0])})
        )
        measures = study.of_sample(alone).measures(indicator, **keys)
        if measures.indicators[0].reads != "decisions":
            raise ValueError(
                f"{measures.keys[0].indicator!r} does not depend on the cut-off; choose an "
                'indicator of decisions, such as "accuracy" or "tpr"'
            )
        sides = [study.base_weights, row_weights(scenario)]
        if measures.additive:
            values = _from_cells(measures, name, cut_offs, sides)
        else:
            values = np.array([_at(measures, name, cut, sides, checkpoint) for cut in cut_offs])
        for k, key in enumerate(measures.keys):
            columns = {"indicator": key.indicator, "threshold": cut_offs}
            parts.append(
                _frame(key, columns | {"baseline": values[:, 0, k], "value": values[:, 1, k]})
            )
    return pd.concat(parts, ignore_index=True)


def _cut(measures: Measures, name: str | None, cut_off: float) -> Measures:
    sample = measures.sample
    models = {name: sample.outcomes.models[name].with_threshold(cut_off)}
    sample = replace(sample, outcomes=replace(sample.outcomes, models=models))
    return measures_of(sample, measures.entries)


def _at(
    measures: Measures,
    name: str | None,
    cut_off: float,
    sides: list[Floats],
    checkpoint: Checkpoint,
) -> list[Floats]:
    checkpoint()
    cut = _cut(measures, name, cut_off)
    return [cut.evaluate(weights) for weights in sides]


def _from_cells(
    measures: Measures, name: str | None, cut_offs: Floats, sides: list[Floats]
) -> Floats:
    """(cut-offs, sides, keys). A row's terms have one value if it is positive, and one if not."""
    model = measures.sample.outcomes.models[name]
    edges = np.array([as_stored(cut, model.float_type) for cut in cut_offs])
    passed = np.searchsorted(edges, model.scores, side="right")
    positive, negative = (_cut(measures, name, cut).columns for cut in (-np.inf, np.inf))

    def under(weights: Floats) -> Floats:
        sums = reduce(_weighted_sums, weights, passed, len(edges) + 1, [*positive, *negative])
        above, below = np.split(sums, 2)
        whole = above[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:] + below.cumsum(axis=1)[:, :-1]
        return np.asarray(whole.T / weights.sum())

    means = measures.each(under, sides)
    return measures.values(np.stack(means, axis=1))


def _weighted_sums(weights: Any, codes: Ints, count: int, columns: list[Floats]) -> Floats:
    return np.array([np.bincount(codes, weights * column, count) for column in columns])


def _frame(key: Key, columns: dict[str, Any]) -> pd.DataFrame:
    frame = pd.DataFrame(columns)
    for at, name in enumerate(Key._fields[:3]):
        frame.insert(at, name, pd.Series([key[at]] * len(frame), dtype=object))
    return frame
