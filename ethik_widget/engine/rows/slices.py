"""Rows in memory, a slice at a time, so that a pass works within the processor's cache.

The slices do not depend on the number of threads, and are joined in order, so no result does.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.sums import blocks
from ethik_widget.engine.threads import in_threads
from ethik_widget.progress import current_checkpoint, no_op

# A thread takes the slices of about so many rows in one turn.
_TURN = 1 << 16


class Slicing(NamedTuple):
    size: int
    n_jobs: int


def reduce_slices(
    slicing: Slicing,
    function: Callable[..., Any],
    merge: Callable[[Any, Any], Any],
    block: Any,
    per_row: tuple[Any, ...],
    arguments: tuple[Any, ...],
) -> Any:
    """`function(block, *per_row, *arguments)` on each slice of the first two, merged."""
    if len(block) <= slicing.size:
        return function(block, *per_row, *arguments)

    def on(rows: slice) -> Any:
        return function(block.sliced(rows), *_sliced(per_row, rows), *arguments)

    return reduce(merge, _in_turns(lambda turn: reduce(merge, map(on, turn)), len(block), slicing))


def map_slices(
    slicing: Slicing,
    function: Callable[..., Floats],
    block: Any,
    per_row: tuple[Any, ...],
    arguments: tuple[Any, ...],
) -> Floats:
    """The same for a function that gives a number for each row."""
    if len(block) <= slicing.size:
        return function(block, *per_row, *arguments)
    values = np.empty(len(block))

    def fill(turn: list[slice]) -> None:
        for rows in turn:
            values[rows] = function(block.sliced(rows), *_sliced(per_row, rows), *arguments)

    list(_in_turns(fill, len(block), slicing))
    return values


def _in_turns(work: Callable[[list[slice]], Any], n: int, slicing: Slicing) -> Iterator[Any]:
    slices, checkpoint = blocks(n, slicing.size), current_checkpoint() or no_op
    turns = [slices[run] for run in blocks(len(slices), -(-_TURN // slicing.size))]
    with closing(in_threads(work, turns, slicing.n_jobs)) as results:
        for result in results:
            checkpoint()
            yield result


def _sliced(item: Any, rows: slice) -> Any:
    if isinstance(item, tuple | list):
        return [_sliced(part, rows) for part in item]
    return None if item is None else item[..., rows]
