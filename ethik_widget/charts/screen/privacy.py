"""What a shared file withholds: an average over very few rows is as good as those rows.

So are two averages that differ by very few rows, or a total less the parts that are shown.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.analysis.chance import chi_squared
from ethik_widget.analysis.moments import feature_means
from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.rows.vectors import reduce, rowwise
from ethik_widget.engine.sums import add_up, blocks
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.table.columns import CategoricalColumn, values_of
from ethik_widget.inputs.table.segment import Segment

FEWEST_ROWS = 5
# Past this, one or two rows carry a stress, and their values can be read off what else moves.
LARGEST_LEVERAGE = 0.45

WITHHELD = "withheld"
NOT_SAVED = "not saved"
_BLOCK = 1 << 14
WORDS = {
    WITHHELD: "Withheld from this page: it rests on so few rows that it would reveal them.",
    NOT_SAVED: "Not in this page: this indicator was only saved for the first cards.",
}


def too_few(rows: Any) -> Mask:
    """Of counts, or effective counts. None at all reveals nothing."""
    rows = np.asarray(rows)
    return np.asarray((rows > 1e-6) & (rows < FEWEST_ROWS * (1 - 1e-9)))


def reveals_rows(study: Study, ess: Any, kl: Any, leverage: Any, jump: Any) -> Mask:
    """Whether a stress rests on few rows, or differs from no stress by leaving out a few.

    `jump` is the largest change of a row's weight, as a share of that weight.
    """
    weights = study.base_weights
    with np.errstate(all="ignore"):
        spread = chi_squared(len(weights) ** 2 / float(weights @ weights), ess, kl)
        left_out = len(weights) * spread / (1 + spread) / np.square(jump)
    return too_few(ess) | (leverage > LARGEST_LEVERAGE) | (too_few(left_out) & (jump < -1e-9))


def scenario_reveals_rows(scenario: Scenario, *, by_leverage: bool = True) -> bool:
    study, fit = scenario._study, scenario._solution.regression
    leans = by_leverage and fit.is_stressed and fit.leverage_bound > LARGEST_LEVERAGE
    jump = reduce(_jump, row_weights(scenario), study.base_weights, merge=partial(max, key=abs))
    leverage = fit.leverages.max() if leans else 0.0
    return bool(reveals_rows(study, scenario.ess, scenario.kl, leverage, jump))


def _jump(weights: Floats, base: Floats) -> float:
    changes = np.append(weights[base > 0] / base[base > 0] - 1, 0.0)
    return float(changes[np.abs(changes).argmax()])


def with_remainder(counts: Any, hidden: Mask, whole: float) -> Mask:
    """`hidden`, and the smallest other parts too while a total less those shown is a few rows."""
    hidden = hidden.copy()
    while too_few(whole - counts[~hidden].sum()) and (shown := ~hidden & (counts > 0)).any():
        hidden[np.where(shown, counts, np.inf).argmin()] = True
    return hidden


def shown_groups(study: Study) -> CategoricalColumn | None:
    """The groups, where the rows of those that must not be shown are in none."""
    groups, counted = study.sample.groups, study.base_weights > 0
    if groups is None:
        return None
    counts = np.bincount(groups.codes + 1, counted, len(groups.levels) + 1)[1:]
    kept = np.flatnonzero(~with_remainder(counts, too_few(counts), counted.sum()))
    if len(kept) in (0, len(counts)):
        return groups if len(kept) else None
    codes = np.full(len(counts) + 1, -1, np.int32)
    codes[kept] = np.arange(len(kept))
    levels = [groups.levels[at] for at in kept]
    return replace(groups, codes=rowwise(np.take, codes, groups.codes), levels=levels)


def rare_labels(study: Study) -> list[Any]:
    """The classes that no model scores and that only a few cells name, which may be stray text."""
    outcomes = study.sample.outcomes
    if outcomes.task != "multiclass" or not all(one.hard for one in outcomes.models.values()):
        return []
    columns: list[Any] = [one.predicted for one in outcomes.models.values()]
    columns += [] if outcomes.truth is None else [np.nan_to_num(outcomes.truth, nan=-1)]
    counts = [np.bincount(c.astype(int) + 1, None, len(outcomes.classes) + 1)[1:] for c in columns]
    return [outcomes.classes[at] for at in np.flatnonzero(too_few(np.max(counts, axis=0)))]


def rare_classes(study: Study, model: str | None, group: str | None) -> list[Any]:
    """Of images. The mean of a class of a few shows them, and so do its maps."""
    outcomes, counted = study.sample.outcomes, _weights_of(study, group) > 0
    members = outcomes.truth, outcomes.models[model].predicted
    # Mean images go by the truth, or else by the first model's predictions.
    first = next(iter(outcomes.models.values())).predicted if outcomes.truth is None else None
    return [
        label
        for at, label in enumerate(outcomes.classes)
        if any(
            too_few((counted & (one == at)).sum()) for one in (*members, first) if one is not None
        )
    ]


def hidden_maps(study: Study, measures: Measures, labels: list[Any], rare: list[Any]) -> Mask:
    # Of two classes, each one's map is the mirror of the other's.
    is_rare = [label in rare or (bool(rare) and study.task == "binary") for label in labels]
    return np.asarray(thin_values(measures, study.base_weights) | is_rare)


def shown_features(study: Study, in_use: Iterable[Any] = ()) -> list[str]:
    """All but the levels that set a few rows apart, and those that would then give them away.

    Then come the segments among those `in_use` that do neither, and name no such level.
    """
    table, counted = study.table, study.base_weights > 0
    sizes = dict(zip(table.features, feature_means(table, counted.astype(float)), strict=True))
    shown, whole = [], counted.sum()
    for column in table.columns:
        features = table.features_of(column)
        counts = np.array([sizes[f.name] * whole * (f.unit == "share") for f in features]).round()
        hidden = too_few(counts) | too_few(whole - counts)
        if len(features) > 1:
            hidden = with_remainder(counts, hidden, whole)
        shown += [feature.name for feature, out in zip(features, hidden, strict=True) if not out]
    own = (
        one for one in dict.fromkeys(in_use) if isinstance(one, Segment) and one in table.features
    )
    return shown + [one for one in own if _is_sound(study, one, shown)]


def _is_sound(study: Study, segment: Segment, shown: list[str]) -> bool:
    table, counted = study.table, study.base_weights > 0
    inside = float((table.values(segment) * counted).sum())
    if too_few([inside, counted.sum() - inside]).any():
        return False
    near = []
    for label, condition in segment.conditions.items():
        column = table.columns[table.column_name(label)]
        near += [one.name for one in table.features_of(column.name) if one.name in shown]
        if isinstance(column, CategoricalColumn) and isinstance(condition, list):
            codes = (table.level_code(label, one) for one in condition if one is not None)
            if not all(f"{column.name}={column.levels[code]}" in shown for code in codes):
                return False
    return all(segment in without_near_twins(study, [name, segment]) for name in near)


def without_near_twins(study: Study, names: Sequence[str]) -> list[str]:
    """`names`, less each level whose rows are, but for a few, a group's or an earlier level's."""
    levels = [name for name in names if study.table.features[name].unit == "share"]
    groups = study.sample.groups
    codes = np.arange(len(groups.levels) if groups else 0)
    shared = reduce(_shared_rows, study.base_weights, _levels(study, levels), groups, codes)
    apart = shared.diagonal() + shared.diagonal()[:, None] - 2 * shared
    near, kept = too_few(apart) | too_few(shared[0, 0] - apart), np.ones(len(shared), bool)
    for at in range(1 + len(codes), len(shared)):
        kept[at] = not (near[at, :at] & kept[:at]).any()
    dropped = {
        name for name, stays in zip(levels, kept[1 + len(codes) :], strict=True) if not stays
    }
    return [name for name in names if name not in dropped]


def thin_values(measures: Measures, weights: Floats) -> Mask:
    """The keys whose value under these weights rests on too few rows."""
    ess = weights.sum() ** 2 / (weights @ weights)
    sizes = [p.rests_on(p.means(weights), p.support_ess(weights), ess) for p in measures.pieces()]
    return too_few(np.concatenate(sizes))


def thin_cells(study: Study, measures: Measures, names: Sequence[str]) -> tuple[Mask, Mask]:
    """The keys to withhold altogether, and those to withhold along each feature: (features, keys).

    A level's slider tells apart a key's rows in the level and those outside it.
    """
    levels = [name for name in names if study.table.features[name].unit == "share"]
    pieces = [_cell_counts(study, piece, levels) for piece in measures.pieces()]
    inside, hidden = (np.hstack(part) for part in zip(*pieces, strict=True))
    by_group: dict[Any, list[int]] = {}
    for k, key in enumerate(measures.keys):
        by_group.setdefault(key._replace(group=None), []).append(k)
    by_column: dict[str, list[int]] = {}
    for row, name in enumerate(levels, start=1):
        by_column.setdefault(study.table.features[name].column, []).append(row)
    count = -1
    while count < (count := hidden.sum()):
        for whole, *parts in by_group.values():
            for row in range(len(inside)) if parts and not measures.keys[whole].group else ():
                counts, within = inside[row, parts], inside[row, whole]
                hidden[row, parts] = with_remainder(counts, hidden[row, parts], within)
        for rows in by_column.values():
            left = inside[0] - (inside[rows] * ~hidden[rows]).sum(axis=0)
            for k in np.flatnonzero(too_few(left)).tolist():
                hidden[rows, k] = with_remainder(inside[rows, k], hidden[rows, k], inside[0, k])
    cells = np.zeros((len(names), len(measures.keys)), bool)
    cells[[names.index(name) for name in levels]] = hidden[1:]
    return hidden[0], cells


def _levels(study: Study, names: Sequence[str]) -> list[Any]:
    features = [study.table.features[name] for name in names]
    return [(study.table.columns[feature.column], feature) for feature in features]


def _members(base: Floats, levels: list[Any], rows: slice = slice(None)) -> Floats:
    """1 on the rows that count: all of them, then each level's."""
    counted = base[rows] > 0
    marks = [counted & (values_of(column, feature, rows) == 1) for column, feature in levels]
    return np.array([counted, *marks], float)


def _shared_rows(base: Floats, levels: list[Any], groups: Any, codes: Any) -> Floats:
    """How many rows each two have in common: of all the rows, each group, and each level."""

    def members(rows: slice) -> Floats:
        own = _members(base, levels, rows)
        in_group = (groups.codes[rows] == codes[:, None]) * own[0] if groups else own[:0]
        return np.vstack([own[:1], in_group, own[1:]])

    return add_up(m @ m.T for m in map(members, blocks(len(base), _BLOCK)))


def _in_supports(base: Floats, levels: list[Any], supports: Any) -> Floats:
    def counts(rows: slice) -> Floats:
        members = _members(base, levels, rows)
        return members @ np.array([*(own[rows] for own in supports), members[0]], float).T

    return add_up(map(counts, blocks(len(base), _BLOCK)))


def _cell_counts(study: Study, measures: Measures, levels: Sequence[str]) -> tuple[Floats, Mask]:
    """Each key's rows, in all and in each level; and whether a few are inside or outside it."""

    def by_code(name: str | None) -> Floats:
        own = (
            (study.base_weights > 0)
            * (1.0 if name is None else study.table.values(name) == 1)
            * 1.0
        )
        return np.append(measures.support_sums(own), own.sum())

    if measures.is_coded:
        whole = np.array(study.each(by_code, [None, *levels]))
    else:
        whole = reduce(_in_supports, study.base_weights, _levels(study, levels), measures.supports)
    inside, thin = [], []
    for k in range(len(measures.keys)):
        within, without = (
            measures.part_sizes(k, c[:, :-1], c[:, -1]) for c in (whole, whole[0] - whole)
        )
        inside.append(within[:, 0])
        thin.append((too_few(within) | too_few(without)).any(axis=1))
    return np.transpose(inside), np.transpose(thin)


def check_enough_rows(study: Study, group: str | None = None) -> None:
    weights = _weights_of(study, group)
    if too_few(weights.sum() ** 2 / (weights @ weights or 1.0)):
        raise ValueError(
            f"a shared file holds only averages over at least {FEWEST_ROWS} rows, and this "
            f"{'audit' if group is None else 'group'} has the equivalent of fewer; save a figure "
            "instead, as .svg or .png"
        )


def _weights_of(study: Study, group: str | None) -> Floats:
    return study.base_weights if group is None else study.base_weights * study.sample.rows_of(group)
