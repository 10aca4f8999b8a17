"""The clusters that a table shows, when the user names none.

Any useful feature has a design effect, so that cannot decide alone: occupations are not a sample
of occupations (Abadie, Athey, Imbens and Wooldridge). It decides among the columns that name a unit
or a time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inference.clusters import FEWEST_CLUSTERS, effective_count
from ethik_widget.inputs.clusters.reading import (
    ID_WORDS,
    UNIT_WORDS,
    Blocks,
    Reading,
    Units,
    index_levels,
    reading_of,
)
from ethik_widget.inputs.metrics import Scores
from ethik_widget.inputs.names import BIRTH_WORDS, words_of
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.inputs.table.columns import CategoricalColumn, NumericColumn
from ethik_widget.inputs.table.table import Table

# A design effect is material from here, where a 95% band would cover 92%; and real at this risk.
_MATERIAL, _RISK = 1.25, 0.002
# So many values are taken as a sample of units. From the fewer, they may be one.
_MANY_VALUES, _SOME_VALUES = 100, 20
# From so many units with an id, it counts too that their predictions are alike.
_SURELY_UNITS = 30
_MOST_MODELS = 8
_SHORT_BLOCKS = 200


class Found(NamedTuple):
    reading: Reading
    design_effect: float


class _Candidate(NamedTuple):
    reading: Reading
    is_unit: bool  # rather than levels that may be all there are
    has_id: bool = False


def find_clusters(
    table: Table,
    outcomes: Outcomes,
    metrics: dict[str, Scores],
    weights: Floats | None,
    groups: Ints | None,
    thinning: float,
) -> tuple[list[Found], list[Found]]:
    """At most two clusterings to use, the stronger first; and one that only the user can judge."""
    candidates = [
        one
        for one in _candidates(table, thinning)
        if _could_be(one.reading.labels)
        and (groups is None or not _lies_within(groups, one.reading.labels))
    ]
    if not candidates:
        return [], []
    (residuals, scores), used = _signals(outcomes), list[Found]()
    residuals += [own for one in metrics.values() for own in one.values.values()][:_MOST_MODELS]

    def ranked(is_unit: bool) -> list[Found]:
        found = []
        for reading, _, has_id in (one for one in candidates if one.is_unit == is_unit):
            if not any(_lies_within(reading.labels, one.reading.labels) for one in used):
                own = residuals + scores * (has_id and reading.count >= _SURELY_UNITS)
                effects = (
                    _real_effect(reading, labels, one, weights)
                    for labels in _scales(reading)
                    for one in own
                )
                found.append(Found(reading, max(effects)))
        real = (one for one in found if one.design_effect >= _MATERIAL)
        return sorted(real, key=lambda one: -one.design_effect)

    while len(used) < 2 and (best := ranked(True)):
        used.append(best[0])
        # Another must show what this one does not explain.
        residuals, scores = (
            [_within(one, best[0].reading.labels) for one in own] for own in (residuals, scores)
        )
    return used, ranked(False)[:1] if len(used) < 2 else []


def _candidates(table: Table, thinning: float) -> Iterator[_Candidate]:
    source = table.source
    for name, cells in index_levels(source).items():
        # A date marks a time even where no two rows share it.
        is_unique = (
            source.index.nlevels == 1
            and source.index.dtype.kind in "iuf"
            and source.index.is_unique
        )
        if name not in source.names and not is_unique and not BIRTH_WORDS & set(words_of(name)):
            reading = reading_of(name, cells, thinning)
            yield _Candidate(reading, True, not reading.is_time)
    for name, cells in zip(source.names, source.arrays, strict=True):
        if name in table.roles or name in table.unvarying:
            continue
        column, words = table.columns.get(name), words_of(name) or [""]
        if isinstance(column, NumericColumn) and column.unit == "date":
            if not BIRTH_WORDS & set(words):
                yield _Candidate(Blocks(name, column.values(), thinning), True)
            continue
        has_id = (
            words[-1] in ID_WORDS
            or words[0] == "id"
            or words[-1].removesuffix("id") in UNIT_WORDS - {words[-1]}
        )
        is_named = len(words) == 1 and words[0] in UNIT_WORDS
        if isinstance(column, CategoricalColumn):
            is_text = len(column.levels) + len(column.merged) >= _SOME_VALUES
        else:
            is_text = column is None and cells.dtype.kind in "OU"
        if has_id or is_named or is_text:
            try:
                units = Units(name, cells, thinning)
            except TypeError:  # Its cells are lists or dicts.
                continue
            if has_id or units.count >= _SOME_VALUES:
                yield _Candidate(units, has_id or units.count >= _MANY_VALUES, has_id)


def _could_be(labels: Ints) -> bool:
    """Whether some rows share a value, and there are enough such clusters to measure."""
    counts = np.bincount(labels[labels >= 0])
    return bool(counts.max(initial=0) > 1 and effective_count(counts * 1.0) >= FEWEST_CLUSTERS)


def _lies_within(inner: Ints, outer: Ints) -> bool:
    """Whether the rows of each inner cluster share their outer one."""
    known = (inner >= 0) & (outer >= 0)
    inner, outer = inner[known], outer[known]
    some = np.zeros(int(inner.max(initial=0)) + 1, outer.dtype)
    some[inner] = outer
    return bool((some[inner] == outer).all())


def _signals(outcomes: Outcomes) -> tuple[list[Floats], list[Floats]]:
    """Each model's residuals, or its scores if there are no outcomes; and then its scores."""
    residuals, scores, truth = [], [], outcomes.truth
    for model in list(outcomes.models.values())[:_MOST_MODELS]:
        score = model.scores if model.scores.ndim == 1 else model.scores.max(axis=1)
        scores.append(np.asarray(score, float))
        if truth is None or np.isnan(truth).all():
            residuals.append(scores[-1])
        elif outcomes.task == "multiclass":
            residuals.append(np.where(np.isnan(truth), np.nan, (model.predicted == truth) - score))
        elif model.ranking:
            known = ~np.isnan(truth)
            centred = score - score[known].mean()
            slope = centred[known] @ truth[known] / (centred[known] @ centred[known] or 1.0)
            residuals.append(truth - slope * centred)
        else:
            residuals.append(truth - score)
    return residuals, scores


def _within(values: Floats, labels: Ints) -> Floats:
    """Less their cluster's mean."""
    known = ~np.isnan(values)
    sums, counts = (np.bincount(labels + 1, own) for own in (np.where(known, values, 0.0), known))
    return np.asarray(values - (sums / np.maximum(counts, 1))[labels + 1])


def _scales(reading: Reading) -> list[Ints]:
    """Short blocks of time show a short memory more surely than a few long ones do."""
    return [
        reading.labels,
        *([reading.labels_of(_SHORT_BLOCKS)] if isinstance(reading, Blocks) else []),
    ]


def _real_effect(reading: Reading, labels: Ints, values: Floats, weights: Floats | None) -> float:
    """The design effect ΣU² / Σu² of the values' mean, or 1 if chance could explain it."""
    shares = ~np.isnan(values) * (1.0 if weights is None else weights)
    values = np.nan_to_num(values)
    effects = shares * (values - shares @ values / (shares.sum() or 1.0))
    if not (largest := np.abs(effects).max()) > 1e-9 * np.abs(values).max():
        return 1.0
    squares = np.square(effects := effects / largest)
    sums, own, fourth = (
        np.bincount(labels + 1, one)[1:] for one in (effects, squares, squares * squares)
    )
    # Twice the sum of the products of two rows of one cluster; and its variance, by cluster, if
    # they are independent.
    excess, variances = sums @ sums - own.sum(), 2 * np.maximum(own**2 - fourth, 0)
    effect = 1 + excess / squares.sum() * reading.thinning
    if effect < _MATERIAL or not variances.any():
        return 1.0
    # A smooth trend over time, as a date that is a feature gives, leaves no second differences.
    if reading.is_time and np.mean(np.diff(sums, 2) ** 2) / 6 < _MATERIAL * own.mean():
        return 1.0
    from scipy.special import chdtrc

    degrees = effective_count(np.sqrt(variances))
    statistic = degrees + excess * np.sqrt(2 * degrees / variances.sum())
    return float(effect) if chdtrc(degrees, statistic) < _RISK else 1.0
