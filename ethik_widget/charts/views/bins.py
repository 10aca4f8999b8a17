"""Predictions sorted into bins or classes, once per study: a stress only changes the weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ethik_widget.analysis.study import Study
from ethik_widget.cache import MB, Cache, cached_property
from ethik_widget.charts.axes import round_ticks
from ethik_widget.charts.terms import KEYS, Series
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import on_subsample
from ethik_widget.indicators.keys import keys_of
from ethik_widget.inputs.predictions.outcomes import Prediction

_KEPT = 256 * MB
_MOST_BINS = 30


@dataclass(frozen=True)
class Bins:
    """Each row's bin, or `count` if it is outside the group; `columns` describe the bins."""

    codes: NDArray[np.unsignedinteger]
    count: int
    columns: dict[str, Any]
    base_weights: Floats

    @cached_property
    def baseline(self) -> Floats:
        return self.shares(self.base_weights)

    def shares(self, weights: Floats) -> Floats:
        return _shares(self.codes, self.count, weights)


_BINNED: WeakKeyDictionary[Study, Cache] = WeakKeyDictionary()


def distribution_bins(
    study: Study, *, model: Any = None, label: Any = None, group: Any = None
) -> list[Bins]:
    """One per model. Classes are the bins for hard labels, and in multiclass with no `label`."""
    if not study.sample.outcomes.models:
        raise ValueError("the distribution view is of predictions, and this audit has only metrics")
    keys = keys_of(study.sample, study.indicator("mean"), model=model, label=label, group=group)
    models = [study.sample.outcomes.models[key.model] for key in keys]
    hard = any(one.hard for one in models) and all(one.predicted is not None for one in models)
    by_class = study.task != "regression" and (
        hard or (study.task == "multiclass" and label is None)
    )
    known = _BINNED.setdefault(study, Cache(_KEPT))
    wanted = dict.fromkeys((k.model, None if by_class else k.label, k.group) for k in keys)
    return [known.get((one, by_class), partial(_bin, study, one, by_class)) for one in wanted]


def _bin(study: Study, series: Series, by_class: bool) -> Bins:
    model, label, group = series
    outcomes, groups = study.sample.outcomes, study.sample.groups

    def scores(one: Prediction) -> Floats:
        return one.scores if label is None else one.scores[:, outcomes.class_position(label)]

    columns: dict[str, Any]
    if by_class:
        codes, count = cast(Any, outcomes.models[model].predicted), len(outcomes.classes)
        columns = {"predicted": outcomes.classes}
    else:
        own = outcomes.models[model]
        pooled = np.concatenate(
            [on_subsample(scores(m)) for m in outcomes.models.values() if _same_scale(m, own)]
        )
        if own.ranking and np.ptp(pooled) < _MOST_BINS and (pooled == pooled.round()).all():
            edges = np.arange(pooled.min() - 0.5, pooled.max() + 1)  # A bar for each grade.
        elif own.ranking or outcomes.task == "regression" or pooled.min() < pooled.max() < 0.4:
            edges = _round_edges(pooled)  # The scores of a rare class would fill few of 0…100%.
        else:
            edges = np.arange(21) / 20
        codes = np.searchsorted(edges[1:-1], scores(own), side="right")
        count, columns = len(edges) - 1, {"low": edges[:-1], "high": edges[1:]}
    if group is not None and groups is not None:
        codes = np.where(groups.codes == groups.levels.index(group), codes, count)
    codes = codes.astype(np.min_scalar_type(count))
    columns = dict(zip(KEYS, series, strict=True)) | columns
    return Bins(codes, count, columns, study.base_weights)


def _same_scale(one: Prediction, other: Prediction) -> bool:
    """Whether two models share their bins: all do but ranking scores whose ranges differ."""
    if not (one.ranking and other.ranking):
        return one.ranking == other.ranking
    lows, highs = zip(*((m.scores.min(), m.scores.max()) for m in (one, other)), strict=True)
    return bool(2 * (min(highs) - max(lows)) >= max(highs) - min(lows))


def _shares(codes: NDArray[np.unsignedinteger], count: int, weights: Floats) -> Floats:
    totals = np.bincount(codes, weights, minlength=count + 1)[:count]
    return totals / totals.sum() if totals.any() else np.full(count, np.nan)


def _round_edges(scores: Floats) -> Floats:
    """Up to 30 bins; a far tail, which would leave all the rest in one of them, is left open."""
    least, low, high, most = np.quantile(scores, [0, 0.005, 0.995, 1])
    if most - least <= 1e-12 * abs(most):
        return most + np.array([-0.5, 0.5]) * (abs(most) / 10 or 1.0)
    inner = high - low
    start = low if low - least > inner > 0 else least
    stop = high if most - high > inner > 0 else most
    ticks = round_ticks(start, stop, min(_MOST_BINS, max(6, round(2 * np.sqrt(scores.size)))))
    step = ticks[1] - ticks[0]
    first = [] if least >= ticks[0] else [ticks[0] - step if start == least else -np.inf]
    last = [] if most < ticks[-1] else [ticks[-1] + step if stop == most else np.inf]
    return np.array([*first, *ticks, *last])
