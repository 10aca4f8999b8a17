"""How far a value can be trusted, in a word."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.solver.marginal.dominance import LIMIT as LARGEST_LEVERAGE

FEWEST_ROWS = 30
# Below this KL the weights are the original ones, up to rounding.
UNSTRESSED_KL = 1e-12

STATUS_WORDS = {
    "infeasible": "No reweighting of these rows can meet this stress.",
    "few rows": f"In effect this rests on fewer than {FEWEST_ROWS} rows: treat it as a hint.",
    "outlier": "One row carries much of this stress, so the band is not reliable.",
    "ok": "Enough rows stand behind this value, and none dominates.",
}
STATUSES = np.array(list(STATUS_WORDS), dtype=object)


def status_codes(rests_on: Any, kl: Any, leverage: Any) -> NDArray[np.int8]:
    """Positions in `STATUSES`, from the ESS of the rows behind each value; NaN KL is infeasible."""
    kl = np.asarray(kl)
    # An ESS of exactly 30 must not fall short by rounding.
    few = np.asarray(rests_on) < FEWEST_ROWS * (1 - 1e-9)
    outlier = (kl > UNSTRESSED_KL) & (np.asarray(leverage) > LARGEST_LEVERAGE)
    return np.where(np.isnan(kl), 0, np.where(few, 1, np.where(outlier, 2, 3))).astype(np.int8)
