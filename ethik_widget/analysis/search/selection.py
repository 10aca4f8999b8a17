"""Which features a search may move: none that rests on a few rows, and at most so many."""

from typing import Any

import numpy as np

from ethik_widget.analysis.search.objective import Objective
from ethik_widget.analysis.search.shift_family import ShiftFamily
from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.names import is_count, quoted
from ethik_widget.inputs.table.columns import CategoricalColumn, Feature

#: How many features the widget's searches and the report's set, so that a shift can be read.
READABLE = 3
# A level has few rows if it has fewer than both of these: a count, and a share of all the rows.
_FEW_ROWS, _FEW_SHARE = 30, 0.02


class Selection:
    """The shifts that a search chooses among, for any objective."""

    def __init__(self, study: Study, features: Any, most: Any) -> None:
        if most is not None and not is_count(most, 1):
            raise ValueError(f"max_features is 1 or more, or None for no cap; not {quoted(most)}")
        if not (chosen := study.table.select(features)):
            raise ValueError(
                "there is no feature to shift; name one, or pass features=None for all"
            )
        self._study, self._most = study, None if most is None else int(most)
        self._whole = ShiftFamily(study, _well_founded(study, chosen) or chosen)
        self.origin = self._whole.origin

    def family(self, objective: Objective) -> ShiftFamily:
        """That of the features on which the objective is steepest together."""
        whole, count = self._whole, len(self._whole.features)
        if self._most is None or count <= self._most:
            return whole
        (means, axes), second = whole.first_axes, whole.spread(whole.origin)[1]
        slopes = second @ axes @ objective.slopes(whole, whole.origin, means, axes)
        places = _steepest(second[:count, :count], slopes[:count], self._most)
        return ShiftFamily(self._study, [whole.features[at] for at in sorted(places)])


def _well_founded(study: Study, features: list[Feature]) -> list[Feature]:
    """Less the levels of a few rows.

    The shares of all a column's other levels would set theirs, so its commonest goes too.
    """
    table, counted, dropped = study.table, study.base_weights > 0, set()
    fewest, names = min(_FEW_ROWS, _FEW_SHARE * counted.sum()), {one.name for one in features}
    for name in {one.column for one in features}:
        own = table.features_of(name)
        if isinstance(column := table.columns[name], CategoricalColumn):
            codes = column.codes[counted].astype(np.intp) % (len(column.levels) + 1)
            counts = np.bincount(codes, minlength=len(own))
            is_rare = counts < fewest
            others = sum(n for one, n in zip(own, counts, strict=True) if one.name not in names)
            is_rare[counts.argmax()] |= is_rare.any() and counts[is_rare].sum() + others < fewest
            dropped |= {one for one, rare in zip(own, is_rare, strict=True) if rare}
        else:
            marks = (one for one in own if one.unit == "share")
            dropped |= {
                one for one in marks if (table.values(one.name)[counted] > 0).sum() < fewest
            }
    return [one for one in features if one not in dropped]


def _steepest(covariance: Floats, slopes: Floats, count: int) -> list[int]:
    """The columns that best explain the influence: chosen forwards, and then each once more."""

    def best_beside(kept: list[int]) -> int:
        loads = np.linalg.lstsq(covariance[np.ix_(kept, kept)], covariance[kept], rcond=1e-12)[0]
        left = covariance.diagonal() - (covariance[kept] * loads).sum(axis=0)
        is_new = left > 1e-9 * covariance.diagonal()
        gains = (slopes - slopes[kept] @ loads) ** 2 / np.where(is_new, left, np.inf)
        gains[kept] = -1
        return int(gains.argmax())

    chosen: list[int] = []
    for _ in range(count):
        chosen.append(best_beside(chosen))
    for _ in range(count):
        chosen = [*chosen[1:], best_beside(chosen[1:])]
    return chosen
