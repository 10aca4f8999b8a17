"""A scenario's tilt, carried over to the rows of another table.

Those rows are set under the audit's own with no weight. The same constraints then have the same
solution, and their columns reach over the other rows too.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.joint.tilt import Tilt
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.schema import Schema
from ethik_widget.inputs.table.columns import CategoricalColumn, Column
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.encoding import Encoded
from ethik_widget.inputs.table.segment import Segment
from ethik_widget.inputs.table.table import Table
from ethik_widget.stress.plan import Plan
from ethik_widget.stress.solution import solve
from ethik_widget.stress.subjects import Key, parts_of


def weigh(study: Study, plan: Plan, X_other: Any) -> pd.Series:
    study.table.require_rows("weighing another table")
    source, own = copy_table(X_other), study.table.n_rows
    weights = np.ones(source.n_rows)
    if plan.constraints:
        both = _stacked(study, _needed(study.table, plan), Schema.of(study.sample).encoded(source))
        # A slider's ends are quantiles, whose rule differs a little under weights.
        pairs = zip(both.plan(plan.spec).constraints, plan.constraints, strict=True)
        constraints = [replace(new, target=old.target) for new, old in pairs]
        weights = _factors(solve(constraints, both.sample).tilt, own)
    if not weights.any():
        raise ValueError("this scenario gives no weight to any row of X_other; ease the stress")
    return pd.Series(weights / weights.mean(), source.index, name="weight")


def _needed(table: Table, plan: Plan) -> list[str]:
    columns = [getattr(table.features.get(one), "column", one) for one in parts_of(plan.spec)]
    if keys := [str(one) for one in columns if isinstance(one, Key)]:
        raise ValueError(
            f"this scenario stresses the {keys[0]}, which X_other lacks; make an Audit of those "
            "rows, and read the weights of the same stress there"
        )
    labels = (
        own for one in columns for own in (one.conditions if isinstance(one, Segment) else [one])
    )
    return sorted({table.column_name(label) for label in labels})


def _stacked(study: Study, names: list[str], other: Encoded) -> Study:
    table, base = study.table, study.base_weights
    for name in set(names) & other.unreadable.keys():
        raise ValueError(f"column {name!r} of X_other cannot be read: {other.unreadable[name]}")
    if absent := [name for name in names if name not in other.columns]:
        raise KeyError(f"X_other lacks {listing(absent)}, which this scenario stresses")
    columns = {name: _joined(table.columns[name], other.columns[name]) for name in names}
    count = table.n_rows + other.n_rows
    both = Table(replace(table.source, index=pd.RangeIndex(count)), columns, {}, [])
    weights = np.append(base, np.zeros(other.n_rows)) * (count / base.sum())
    sample = replace(study.sample, table=both, weights=weights, exposure=None, clusters=())
    scales = {name: study.sliders.scale_of(name) for name in names}
    options: dict[str, Any] = {"sample": sample, "scale": scales}
    return Study(**study.__getstate__() | options)


def _joined(column: Column, cells: Any) -> Column:
    """The tilt says nothing of a level or a gap that the audit lacks, so those count as typical."""
    if isinstance(column, CategoricalColumn):
        usual = np.bincount(column.codes.astype(np.intp) + 1).argmax() - 1
        cells = np.where(cells < -column.has_missing, usual, cells)
        return replace(column, codes=np.append(column.codes, cells))
    if not column.has_missing:
        cells = np.where(np.isnan(cells), np.median(column.values()), cells)
    return replace(column, stored=np.append(column.values(), cells))


def _factors(tilt: Tilt, first: int) -> Floats:
    """exp⟨ξ, Φ⟩ on the rows from the `first` on, and 0 off the face of a target on the edge."""
    design, optimum = tilt.design, tilt.optimum
    scores = design.along(optimum.xi, tilt.centre)[first:]
    if optimum.normal.any():
        heights = design.along(optimum.normal, tilt.centre)
        tolerance = 1e-9 * np.abs(heights[:first]).max()
        scores = np.where(heights[first:] >= -tolerance, scores, -np.inf)
    return np.exp(scores - scores.max()) if np.isfinite(scores).any() else np.zeros(len(scores))
