"""A hash of what was audited, by which two reports can be told to rest on the same data."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.study import Study
from ethik_widget.engine.rows.picks import digest_of
from ethik_widget.inputs.table.columns import CategoricalColumn


def _checksum(values: Any) -> Any:
    rounded = np.nan_to_num(np.ravel(values), nan=np.inf).astype(np.float32) + 0.0
    return pd.util.hash_array(rounded).sum(keepdims=True)


def fingerprint(study: Study) -> str:
    """Of all that a result depends on, as it was read; so not of the container that it came in."""
    sample, digest = study.sample, hashlib.sha256()
    parts: list[Any] = [
        sample.outcomes.classes,
        sample.outcomes.truth,
        sample.weights,
        sample.exposure,
    ]
    for name, model in sample.outcomes.models.items():
        parts += [name, model.threshold, model.scores]
    for name, scores in sample.metrics.items():
        parts += [name, scores.worse, *(part for own in scores.values.items() for part in own)]
    for one in sample.clusters:
        parts += [one.reading.name, one.codes]
    for column in filter(None, [*study.table.columns.values(), sample.groups]):
        is_coded = isinstance(column, CategoricalColumn)
        parts += [column.name, *([column.levels, column.codes] if is_coded else [column.values()])]  # type: ignore[union-attr]
    for part in [sample.total_weight, *study.each(lambda one: digest_of(one, _checksum), parts)]:
        is_array = isinstance(part, np.ndarray)
        digest.update(
            (np.nan_to_num(part, nan=np.inf) + 0.0).astype("<f8").tobytes()
            if is_array
            else ascii(part).encode()
        )
    return digest.hexdigest()
