"""A column, or a level of the index, read as clusters: its values, or blocks of its time."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inference.clusters import Clustering
from ethik_widget.inputs.names import words_of
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import NumericColumn, Unreadable
from ethik_widget.inputs.table.source import Source, are_blank

# Past so many, whole clusters share codes (a survey's random groups), which bounds the memory.
MOST_CODES = 2048
TIME_BLOCKS = 20
ID_WORDS = {"id", "ids", "uuid", "guid", "key", "no", "nr"}
UNIT_WORDS = {"customer", "client", "user", "patient", "subject", "household", "account", "policy"}
UNIT_WORDS |= {"store", "shop", "school", "hospital", "site", "device", "session", "question"}
UNIT_WORDS |= {"query", "prompt", "document", "day", "week", "month", "person", "company", "firm"}
_PROBED_CELLS = 200


class Units:
    """Rows with one value belong together. `labels` number the values, with −1 where there is none.

    The rows that were read may be a sample, of which each stands for `thinning` of the table's.
    """

    is_time = False

    def __init__(self, name: str, cells: Any, thinning: float = 1.0) -> None:
        self.name, self.thinning = name, thinning
        codes, hashes = _hashed(cells)
        merged, distinct = pd.factorize(hashes)
        self.labels: Ints = np.append(merged, -1)[codes]
        self.count = len(distinct)
        self._known = np.sort(distinct) if self.count <= MOST_CODES else None
        # Rows with no value are dealt out among codes of their own.
        self._spare = min(int((self.labels < 0).sum()), MOST_CODES // 2)
        self._codes = _coded(
            np.append(_places(distinct, self._known), -1)[self.labels], *self._layout
        )

    @property
    def _layout(self) -> tuple[int, int]:
        return min(self.count, MOST_CODES), self._spare

    @property
    def clustering(self) -> Clustering:
        return Clustering(self._codes, sum(self._layout), self)

    @property
    def coder(self) -> tuple[Any, ...]:
        """A function that gives the codes of any rows' cells, and its further arguments."""
        return _unit_codes, self._known, *self._layout

    def density(self, rows: Any = slice(None)) -> float:
        """How many others share a row's cluster, on average over these rows."""
        labels = self.labels[rows]
        counts = np.bincount(labels[labels >= 0]).astype(float)
        return float(counts @ (counts - 1)) / max(len(labels), 1) * self.thinning

    @property
    def words(self) -> str:
        """As in "50 stores"."""
        named = [word for word in words_of(self.name) if word not in ID_WORDS]
        # A sample of a longer table may lack some.
        count = f"{self.count:,}" + " or more" * (self.thinning > 1 and self._known is None)
        if len(named) != 1 or named[0] not in UNIT_WORDS:
            return f"{count} clusters by {self.name}"
        noun = named[0]
        return f"{count} {noun[:-1] + 'ies' if noun[-1] == 'y' and noun != 'day' else noun + 's'}"


class Blocks:
    """Rows in one of some consecutive blocks of time belong together. No date is split."""

    is_time = True

    def __init__(self, name: str, seconds: Floats, thinning: float = 1.0) -> None:
        self.name, self.thinning, self.seconds = name, thinning, seconds
        known = seconds[~np.isnan(seconds)]
        self._probes = np.sort(known[:: len(known) // 100_000 + 1])
        distinct = np.unique(self._probes)
        self._edges = self._cuts(TIME_BLOCKS)
        self._step = float(np.median(np.diff(distinct))) if len(distinct) > 1 else 1.0
        self.count = len(self._edges) + 1
        self._spare = min(int(np.isnan(seconds).sum()), MOST_CODES // 2)
        self.labels = self.labels_of(TIME_BLOCKS)

    def labels_of(self, count: int) -> Ints:
        """Each row's block, among so many of about equal rows; −1 where it has no date."""
        return _blocks_at(self.seconds, self._cuts(count))

    def _cuts(self, count: int) -> Floats:
        if len(distinct := np.unique(self._probes)) <= count:
            return distinct[1:]
        cuts = np.unique(self._probes[np.arange(1, count) * len(self._probes) // count])
        return cuts[cuts > distinct[0]]

    @property
    def clustering(self) -> Clustering:
        function, *arguments = self.coder
        return Clustering(function(self.seconds, *arguments), self.count + self._spare, self)

    @property
    def coder(self) -> tuple[Any, ...]:
        return _block_codes, self._edges, self._spare

    def density(self, rows: Any = slice(None)) -> float:
        """Rows a second. What rows that are near in time share grows with that."""
        seconds = self.seconds[rows]
        known = seconds[~np.isnan(seconds)]
        return (
            float(len(known) * self.thinning / (np.ptp(known) + self._step)) if len(known) else 0.0
        )

    @property
    def words(self) -> str:
        return f"{self.count:,} blocks of time by {self.name}"


Reading = Units | Blocks


def reading_of(name: str, cells: Any, thinning: float = 1.0) -> Reading:
    """Dates, also as text, stand for blocks of time."""
    may_be = cells.dtype.kind in "MOU" and _seconds(name, cells[:_PROBED_CELLS]) is not None
    if may_be and (seconds := _seconds(name, cells)) is not None:
        return Blocks(name, seconds, thinning)
    return Units(name, cells, thinning)


def index_levels(source: Source) -> dict[str, Any]:
    """The index's levels by name, unless it only counts the rows."""
    index = source.index
    if not source.indexed or isinstance(index, pd.RangeIndex):
        return {}
    unnamed = ["index"] if index.nlevels == 1 else [f"level_{at}" for at in range(index.nlevels)]
    names = [
        other if name is None else str(name)
        for name, other in zip(index.names, unnamed, strict=True)
    ]
    levels = (index.get_level_values(at) for at in range(index.nlevels))
    return {
        name: level.to_numpy() if isinstance(level.dtype, np.dtype) else level.array
        for name, level in zip(names, levels, strict=True)
    }


def cells_named(source: Source, name: str) -> Any:
    """Those of a column or else of a level of the index; None if there is neither."""
    return source.array(name) if name in source.names else index_levels(source).get(name)


def _seconds(name: str, cells: Any) -> Floats | None:
    with suppress(Unreadable):
        column = read_cells(name, cells, [])
        if isinstance(column, NumericColumn) and column.unit == "date":
            return None if np.isnan(column.minimum) else column.values()
    return None


def _hashed(cells: Any) -> tuple[Ints, np.ndarray]:
    """Each row's place among the distinct cells, or −1; and their hashes, whatever their type."""
    is_pandas: bool = isinstance(cells, pd.api.extensions.ExtensionArray | pd.Series)
    codes, distinct = pd.factorize(cells if is_pandas else np.asarray(cells))
    values = np.asarray(distinct)
    if values.dtype.kind == "f" and (np.abs(values) < 2**62).all() and not (values % 1).any():
        values = values.astype(np.int64)
    if values.dtype.kind in "biu":
        return codes, pd.util.hash_array(values.astype(np.int64))
    if values.dtype.kind in "OU":
        is_blank = are_blank(values)
        codes = np.append(np.where(is_blank, -1, np.cumsum(~is_blank) - 1), -1)[codes]
        values = np.array([str(value).strip() for value in values[~is_blank]], object)
    return codes, pd.util.hash_array(values, categorize=False)


def _places(hashes: np.ndarray, known: np.ndarray | None) -> Ints:
    if known is None:
        return (hashes % np.uint64(MOST_CODES)).astype(np.int64)
    # A value that the sample lacked joins its neighbour.
    return np.minimum(np.searchsorted(known, hashes), len(known) - 1).astype(np.int64)


def _coded(codes: Ints, size: int, spare: int) -> Ints:
    lacking = np.flatnonzero(codes < 0)
    codes[lacking] = size + np.arange(len(lacking)) % spare if spare else 0
    return codes.astype(np.int64, copy=False)


def _unit_codes(cells: Any, known: np.ndarray | None, size: int, spare: int) -> Ints:
    codes, hashes = _hashed(cells)
    return _coded(np.append(_places(hashes, known), -1)[codes], size, spare)


def _block_codes(seconds: Floats, edges: Floats, spare: int) -> Ints:
    return _coded(_blocks_at(seconds, edges), len(edges) + 1, spare)


def _blocks_at(seconds: Floats, edges: Floats) -> Ints:
    return np.where(np.isnan(seconds), -1, np.searchsorted(edges, seconds, side="right"))
