"""Which means stay put while a feature moves."""

from collections.abc import Iterable
from typing import Any

from ethik_widget.analysis.study import Study
from ethik_widget.inputs.limits import check_constraints
from ethik_widget.inputs.table.table import Feature, Table
from ethik_widget.stress.constraints import Constraint, mean_constraint
from ethik_widget.stress.specs import Mean, Spec


def named_columns(table: Table, keys: Iterable[Any]) -> set[Any]:
    """The columns that these keys of a spec touch."""
    return {table.features[key].column if key in table.features else key for key in _parts(keys)}


def held_spec(study: Study, spec: Spec) -> Spec:
    """`spec`, after the mean of each feature of every column that it does not name."""
    named = named_columns(study.table, spec)
    means = zip(study.table.features.values(), study.moments.means, strict=True)
    return Spec({f.name: Mean(mean) for f, mean in means if f.column not in named} | spec)


def _parts(keys: Iterable[Any]) -> set[Any]:
    return {part for key in keys for part in (key if isinstance(key, tuple) else [key])}


def held_constraints(study: Study, hold: Any, moved: Feature, given: Spec) -> list[Constraint]:
    """What `hold` asks for, less what is being moved or stressed: that takes precedence."""
    if hold is None:
        return []
    table = study.table
    keys = _parts([*given, moved.name])
    busy = named_columns(table, keys)
    if isinstance(hold, str) and hold == "others":
        features = [feature for feature in table.features.values() if feature.column not in busy]
    else:
        names = [hold] if isinstance(hold, str) or not hasattr(hold, "__iter__") else list(hold)
        # A level can be held while its sibling moves, but not every level of their column.
        features = [
            feature
            for feature in table.select(names)
            if feature.name not in keys
            and feature.column not in keys - set(table.features)
            and (feature.column not in busy or feature.name in names)
        ]
    check_constraints(len(features), table.n_rows)
    means = dict(zip(table.features, study.moments.means, strict=True))
    return [mean_constraint(study.subjects.feature(f.name), means[f.name]) for f in features]
