"""The τ at which a curve is read."""

from numbers import Integral
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.limits import check_taus
from ethik_widget.stress.specs import check_tau


def tau_grid(taus: Any) -> Floats:
    """A count of evenly spaced τ from −1 to 1, or the values themselves."""
    if isinstance(taus, Integral) and not isinstance(taus, bool):
        count = int(taus)
        if count < 2:
            raise ValueError(f"taus as a count is 2 or more, not {count}; for one τ, pass a list")
        check_taus(count)
        # Whole numbers over one divisor: 0 and 0.3 are exactly what a user would type.
        return np.arange(1 - count, count, 2) / (count - 1)
    if isinstance(taus, str) or not hasattr(taus, "__len__") or not len(taus):
        raise TypeError(f"taus is a count, or a list of values in -1…1, not {taus!r}")
    check_taus(len(taus))
    return np.array([check_tau(tau, "a curve") for tau in taus])
