"""The argument `cluster`: names, cells, False, or by default what the table shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inference.clusters import Clustering
from ethik_widget.inputs.clusters.finding import Found
from ethik_widget.inputs.clusters.reading import Reading, cells_named, index_levels, reading_of
from ethik_widget.inputs.names import text_of, unknown
from ethik_widget.inputs.table.source import Source
from ethik_widget.messages import Message, advice, say

_USAGE = "pass a column's name, a list of two, an array, or False if the rows are independent"


def cluster_names(asked: Any, source: Source) -> list[str] | None:
    """The columns or levels of the index that are asked for; None for cells, or for the default."""
    if isinstance(asked, bool | np.bool_):
        if asked:
            raise TypeError(f"cluster=True does not say by what; {_USAGE}")
        return []
    is_label = pd.api.types.is_scalar(asked) or (
        isinstance(asked, tuple) and text_of(asked) in source.names
    )
    is_list = isinstance(asked, list | tuple) and len(asked) < source.n_rows
    if asked is None or not (is_label or is_list):
        return None
    labels, valid = [asked] if is_label else list(asked), [*source.names, *index_levels(source)]
    if not is_label and len(labels) > 2 and source.name_of(labels[0]) not in valid:
        return None  # They are cells, and too few.
    for label in labels:
        if source.name_of(label) not in valid:
            raise unknown("column for cluster named", label, valid)
    return list(dict.fromkeys(map(source.name_of, labels)))


def named_clusters(names: Sequence[str], source: Source, thinning: float) -> tuple[Clustering, ...]:
    """Those of the `names` that the table has."""
    cells = {name: cells_named(source, name) for name in names}
    read = (reading_of(name, own, thinning) for name, own in cells.items() if own is not None)
    return tuple(one.clustering for one in read if one.count)


def given_clusters(
    names: list[str] | None, source: Source, part: Source | None, thinning: float
) -> tuple[Clustering, ...]:
    """From the table's columns of these `names`, or from a `part` of cells."""
    if part is not None:
        unnamed = ["cluster"] if len(part.names) == 1 else ["cluster 1", "cluster 2"]
        cells = dict(zip(part.names if part.named else unnamed, part.arrays, strict=False))
        count = len(part.names)
    else:
        cells = {name: cells_named(source, name) for name in names or ()}
        count = len(cells)
    if count > 2:
        raise ValueError(
            f"cluster has {count} columns, and rows may be clustered in two ways; {_USAGE}"
        )
    readings: list[Reading] = [reading_of(name, own, thinning) for name, own in cells.items()]
    for one in readings:
        if one.count < 2:
            raise ValueError(
                f"{one.name!r} has {'one value' if one.count else 'no values'}, so it makes no "
                f"clusters to compare; {_USAGE}"
            )
    return tuple(one.clustering for one in readings)


def cluster_notes(used: list[Found], doubtful: list[Found]) -> list[Message]:
    notes = []
    for reading, effect in used:
        alike = "near each other in" if reading.is_time else "with the same"
        how = " To change that, give the audit cluster=[…], or cluster=False."
        words = (
            f"Rows {alike} {reading.name!r} are alike, so bands count {reading.words} and not "
            f"single rows. That makes them about {np.sqrt(effect):.1f} times as wide."
        )
        notes.append(say("read", words, advice(how), subject=reading.name))
    for reading, effect in doubtful:
        words = (
            f"Are the {reading.count:,} values of {reading.name!r} a sample of many more? If so, "
            f"bands are about {np.sqrt(effect):.1f} times too narrow"
        )
        asked = [one.reading.name for one in used] + [reading.name]
        how = (
            f": give the audit cluster={asked if used else reading.name!r}. If they are all there "
            f"are, cluster={asked[0] if used else False!r} ends this note"
        )
        notes.append(say("caution", words, advice(how), ".", subject=reading.name))
    return notes


def rows_in_words(n_rows: int, clusters: Sequence[Clustering]) -> str:
    """As in "5,200 rows in 50 stores"."""
    within = " and ".join(one.reading.words for one in clusters)
    return f"{n_rows:,} rows" + f" in {within}" * bool(within)
