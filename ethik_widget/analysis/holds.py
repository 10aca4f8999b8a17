"""Which means stay put while a feature moves."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethik_widget.analysis.moments import feature_means
from ethik_widget.analysis.paths import Path
from ethik_widget.analysis.scenario import Scenario, amended
from ethik_widget.analysis.study import Study
from ethik_widget.inputs.limits import check_constraints
from ethik_widget.inputs.table.table import Feature, Table
from ethik_widget.progress import no_op
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint, mean_constraint
from ethik_widget.stress.specs import Mean, Spec
from ethik_widget.stress.subjects import parts_of


@dataclass(frozen=True)
class Others:
    """A hold on every column that is not stressed, `but` for these."""

    but: tuple[str, ...] = ()


def named_columns(table: Table, keys: Iterable[Any]) -> set[Any]:
    """The columns that these keys of a spec touch."""
    return {table.features[key].column if key in table.features else key for key in parts_of(keys)}


def held_spec(study: Study, spec: Spec, hold: Any = "others") -> Spec:
    """`spec`, after the mean of each feature that `hold` keeps in place."""
    held = {feature.name for feature in _held_features(study.table, hold, spec)}
    means = zip(study.table.features, study.moments.means, strict=True) if held else ()
    return Spec({name: Mean(mean) for name, mean in means if name in held} | spec)


def split_holds(scenario: Scenario) -> tuple[Scenario, Others | None]:
    """The same weights under the spec that the user asked for, and the hold that came with it.

    A column is held if each of its means is asked to stay exactly where it is.
    """
    study, spec = scenario._study, scenario.spec
    if not any(isinstance(ask, Mean) for ask in spec.values()):
        return scenario, None
    table = study.table
    means = zip(table.features.values(), study.moments.means, strict=True)
    moving = {feature.column for feature, mean in means if spec.get(feature.name) != Mean(mean)}
    held = set(table.columns) - moving
    asked = Spec((key, ask) for key, ask in spec.items() if not named_columns(table, [key]) <= held)
    if not asked or not held:
        return scenario, None
    free = moving - named_columns(table, asked)
    hold = Others(tuple(column for column in table.columns if column in free))
    return amended(scenario, plan=scenario._plan.of_part(asked)), hold


def column_in_the_way(study: Study, asked: Spec, kept: Spec) -> str | None:
    """A column of `kept` that stops the two from being met together; None if `asked` alone fails.

    Columns are added, those that `asked` moves most first, until no weights are left.
    """
    table, path = study.table, Path(study, [], no_op)
    if (alone := path.solve(asked)) is None:
        return None
    means, sds = study.moments
    shifts = np.abs(feature_means(table, alone.weights) - means) / np.where(sds > 0, sds, np.inf)
    features = list(table.features.values())
    ranked = (features[at] for at in np.argsort(-shifts, kind="stable"))
    columns = list(dict.fromkeys(feature.column for feature in ranked if feature.name in kept))

    def fails(count: int) -> bool:
        part = {
            name: ask
            for name, ask in kept.items()
            if table.features[name].column in columns[:count]
        }
        return path.solve(Spec(part | asked)) is None

    # Doubling first, since a few columns solve quickly, and the first is usually to blame.
    most = 1
    while most < len(columns) and not fails(most):
        most *= 2
    counts = range(most // 2 + 1, min(most, len(columns)))
    return columns[most // 2 + bisect_left(counts, True, key=fails)] if columns else None


def describe_hold(hold: Any) -> str:
    """A sentence for a caption; empty if nothing is held."""
    if hold is None:
        return ""
    others = _as_others(hold)
    names = [formats.shorten(str(name)) for name in (others.but if others else _listed(hold))]
    listed = ", ".join(names[:6]) + " and more" * (len(names) > 6)
    if others:
        listed = "all other columns" + (listed and f" but {listed}")
    return listed and f"Held still: the means of {listed}."


def held_constraints(study: Study, hold: Any, moved: Feature, given: Spec) -> list[Constraint]:
    """What `hold` asks for, less what is being moved or stressed: that takes precedence."""
    if hold is None:
        return []
    features = _held_features(study.table, hold, [*given, moved.name])
    check_constraints(len(features), study.table.held_rows)
    means = dict(zip(study.table.features, study.moments.means, strict=True))
    return [mean_constraint(study.subjects.feature(f.name), means[f.name]) for f in features]


def _held_features(table: Table, hold: Any, stressed: Iterable[Any]) -> list[Feature]:
    if hold is None:
        return []
    keys = parts_of(stressed)
    busy = named_columns(table, keys)
    if others := _as_others(hold):
        busy |= set(others.but)
        return [feature for feature in table.features.values() if feature.column not in busy]
    names = _listed(hold)
    # A level can be held while its sibling moves, but not every level of their column.
    return [
        feature
        for feature in table.select(names)
        if feature.name not in keys
        and feature.column not in keys - set(table.features)
        and (feature.column not in busy or feature.name in names)
    ]


def _as_others(hold: Any) -> Others | None:
    if isinstance(hold, Others):
        return hold
    return Others() if isinstance(hold, str) and hold == "others" else None


def _listed(hold: Any) -> list[Any]:
    return [hold] if isinstance(hold, str) or not hasattr(hold, "__iter__") else list(hold)
