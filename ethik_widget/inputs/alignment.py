"""Matching the rows of one argument to those of another, by label or by position."""

import numpy as np
import pandas as pd

from ethik_widget.inputs.names import counted, listing
from ethik_widget.inputs.table.source import Source
from ethik_widget.messages import Message, say


class AlignedRows:
    """The rows of the first argument, which every other one must describe."""

    def __init__(
        self, first: Source, name: str, *, reorders: bool = True, by_label: bool = True
    ) -> None:
        self.index, self.indexed, self.notes = first.index, first.indexed, list[Message]()
        self._name = self._index_owner = name
        self._reorders, self._by_label = reorders, by_label

    def matched(self, other: Source, name: str) -> Source:
        """`other` with its rows in this order, or an error if that order is in doubt."""
        if other.n_rows != len(self.index):
            fix = f"pass one for each row of {self._name}, in the same order"
            if len(other.arrays) == len(self.index) > 1:
                fix = "transpose it, or pass several models as a dict"
            raise ValueError(
                f"lengths differ: {self._name} has {counted(len(self.index), 'row')} and {name} "
                f"has {other.n_rows:,}; {fix}"
            )
        if not (self._by_label and other.indexed):
            return other
        if not self.indexed:
            # Two indexes can still contradict each other, though neither says what X's order is.
            self.index, self.indexed = other.index, True
            self._index_owner, self._reorders = name, False
        if other.index.equals(self.index):
            return other
        order = _order_of(other.index, self.index)
        ours_fresh, theirs_fresh = _is_fresh(self.index), _is_fresh(other.index)
        if order is None:
            if theirs_fresh or (ours_fresh and self._index_owner != self._name):
                return other
            raise ValueError(
                f"the indexes of {self._index_owner} ({listing(self.index, 3)}) and {name} "
                f"({listing(other.index, 3)}) differ; if their rows are in the same order, "
                f"pass {name}.to_numpy()"
            )
        if ours_fresh or theirs_fresh or not self._reorders:
            raise ValueError(
                f"the indexes of {self._index_owner} and {name} hold the same labels in another "
                f"order, so the rows could match either way; to match by position pass "
                f"{name}.to_numpy(), to match by label pass {name}.loc[{self._index_owner}.index]"
            )
        how = f"{name} was in another order than {self._name}: aligned by index label."
        self.notes.append(say("read", how, subject=name))
        return other.subset(order)


def _is_fresh(index: pd.Index) -> bool:
    """Whether it is 0…n−1, which says nothing: any wrapped array has it."""
    return index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))


def _order_of(theirs: pd.Index, ours: pd.Index) -> np.ndarray | None:
    """Where each of our labels is among theirs, if both hold the same unique labels."""
    if not (theirs.is_unique and ours.is_unique and theirs.nlevels == ours.nlevels):
        return None
    order = theirs.get_indexer(ours)
    return order if order.min() >= 0 else None
