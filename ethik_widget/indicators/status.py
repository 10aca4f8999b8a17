"""How far a value can be trusted, in a word."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.engine.diagnostics import HEAVY_SHAPE, LAST_SHAPE, Diagnostics
from ethik_widget.inference.clusters import FEWEST_CLUSTERS

FEWEST_ROWS = 30
FEWEST_EVENTS = 10
# From the worst to the best.
STATUS_WORDS = {
    "infeasible": "No reweighting of these rows can meet this stress.",
    "few rows": "Too few rows stand behind this value: treat it as a hint.",
    "outlier": "One row carries much of this stress, and moves this value. Check that row.",
    "long tail": "This leans on extreme values, of which the data have few. Ease the stress.",
    "incomplete": "This value leaves out a group, or rows with no outcome, that it should cover.",
    "ok": "Enough rows stand behind this value, and none dominates.",
}
# What a reader sees in place of a status's own name.
STATUS_LABELS = {
    "infeasible": "not possible",
    "few rows": "too few rows",
    "outlier": "one row dominates",
    "long tail": "leans on extreme values",
    "incomplete": "leaves some rows out",
    "ok": "",
}
STATUSES = np.array(list(STATUS_WORDS), dtype=object)
INFEASIBLE, FEW_ROWS, OUTLIER, LONG_TAIL, INCOMPLETE, OK = range(len(STATUSES))


def status_label(status: str) -> str:
    return STATUS_LABELS.get(status, status)


def falls_short(count: Any, least: int) -> Any:
    """True for NaN too. An effective count of exactly `least` must not fall short by rounding."""
    return ~(np.asarray(count) >= least * (1 - 1e-9))


def status_codes(
    rests_on: Any,
    kl: Any,
    diagnostics: Diagnostics | None = None,
    *,
    events: Any = np.inf,
    clusters: Any = np.inf,
    shapes: Any = None,
    is_incomplete: Any = False,
) -> NDArray[np.int8]:
    """Positions in `STATUSES`; a KL of NaN is infeasible.

    `rests_on`, `events` and `clusters` are effective counts. `shapes` are the Pareto shapes of
    weight × influence, for an indicator; without them, the weights are judged alone.
    """
    found = diagnostics or Diagnostics()
    is_heavy = np.greater(found.tail_shape, HEAVY_SHAPE) if shapes is None else shapes > LAST_SHAPE
    few = falls_short(rests_on, FEWEST_ROWS) | falls_short(events, FEWEST_EVENTS)
    few = few | falls_short(clusters, FEWEST_CLUSTERS)
    rules = [
        np.isnan(kl),
        few | np.greater(found.level_rows, 0),
        np.greater(found.leverage, 0),
        np.greater(found.tail_shape, 0) & is_heavy,
        is_incomplete,
    ]
    return np.select(np.broadcast_arrays(*rules), range(OK), OK).astype(np.int8)
