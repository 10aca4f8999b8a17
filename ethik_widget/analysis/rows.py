"""The user's own rows, chosen by weight."""

import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.picks import joined, rows_of_largest
from ethik_widget.engine.rows.vectors import reduce, refuse
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.names import is_count
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.table import Table


def heaviest(sample: Sample, weights: Floats, count: Any) -> pd.DataFrame:
    outcomes = outcome_columns(sample, list(sample.outcomes.models), None)
    outcomes |= {
        name: column
        for name, column in score_columns(sample, None).items()
        if name not in sample.table.roles
    }
    vectors = sample.table.pickable, *(column.values for column in outcomes.values())
    own, rows, *values = rows_of_largest(weights, _checked_count(count), *vectors)
    frame = sample.table.as_frame(rows).copy()
    frame.insert(0, _unused("weight", "stress", frame), own)
    for (name, column), cells in zip(outcomes.items(), values, strict=True):
        frame.insert(frame.shape[1], _unused(name, "audited", frame), column.labelled(cells))
    return frame


class OutcomeColumn(NamedTuple):
    """A prediction or the truth. `values` are positions among the `classes`, if there are any."""

    values: Any
    classes: list[Any]
    # For a prediction, the class that it decides on.
    decided: Any = None

    def labelled(self, values: Any) -> Any:
        if not self.classes:
            return np.asarray(values)
        return [None if np.isnan(code) else self.classes[int(code)] for code in values]


def outcome_columns(sample: Sample, models: list[Any], label: Any) -> dict[str, OutcomeColumn]:
    """Each model's score, or its class where it has no one score; then the truth."""
    outcomes, columns = sample.outcomes, {}
    for key in models:
        model, name = outcomes.models[key], "prediction" if key is None else f"prediction of {key}"
        scores, decided = model.scores, model.predicted
        if model.hard or (scores.ndim > 1 and label is None):
            columns[name] = OutcomeColumn(decided, outcomes.classes, decided)
        else:
            own = scores[:, outcomes.class_position(label)] if scores.ndim > 1 else scores
            columns[name] = OutcomeColumn(own, [], decided)
    if outcomes.truth is not None:
        columns["truth"] = OutcomeColumn(outcomes.truth, outcomes.classes)
    return columns


def score_columns(sample: Sample, model: str | None) -> dict[str, OutcomeColumn]:
    """Each metric, for that `model` if it has it, or else for all."""
    return {
        name + f" of {own}" * (own is not None): OutcomeColumn(values, [])
        for name, scores in sample.metrics.items()
        for own, values in scores.values.items()
        if own == model or model is None or model not in scores.values
    }


def _unused(name: str, prefix: str, frame: pd.DataFrame) -> str:
    while name in frame.columns:
        name = f"{prefix} {name}"
    return name


def resample(table: Table, weights: Floats, count: Any, seed: Any) -> pd.DataFrame:
    if count is not None:
        check_result_rows(_checked_count(count))
    generator = np.random.default_rng(seed)
    if table.has_all_rows:
        size = len(weights) if count is None else count
        return table.take(generator.choice(len(weights), size, p=weights / weights.sum()))
    if count is None:
        refuse("a resample of the table's own size (pass n=)")
    entropy = int(generator.integers(1 << 62))
    return reduce(_draw, weights, table.pickable, count, entropy, merge=_either, keep=False)[1]  # type: ignore[no-any-return]


def _draw(weights: Floats, frame: pd.DataFrame, count: int, entropy: int) -> tuple[Any, ...]:
    mass = float(weights.sum())
    generator = np.random.default_rng(
        [entropy, zlib.crc32(weights.tobytes() + str(frame.index[0]).encode())]
    )
    rows = generator.choice(len(frame), count, p=weights / mass if mass else None)
    return mass, frame.iloc[rows], int(generator.integers(1 << 62))


def _either(a: Any, b: Any) -> tuple[Any, ...]:
    """Each draw comes from one of two blocks, by their weights."""
    generator, count = np.random.default_rng([a[2], b[2]]), len(a[1])
    from_second = generator.random(count) * (a[0] + b[0]) < b[0]
    return (
        a[0] + b[0],
        joined(a[1], b[1]).iloc[np.arange(count) + count * from_second],
        int(generator.integers(1 << 62)),
    )


def _checked_count(count: Any) -> int:
    if not is_count(count, 0):
        raise ValueError(f"n is a count of rows, not {count!r}; pass a whole number, 0 or more")
    return int(count)
