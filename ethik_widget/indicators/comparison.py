"""An indicator compared between groups: a difference or a ratio."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Comparison:
    """A group against the `reference`; with none, the highest group against the lowest."""

    ratio: bool = False
    reference: str | None = None
    # The groups that take part; None for all.
    groups: tuple[str, ...] | None = None

    def deciding(self, values: Any) -> tuple[Any, Any]:
        """The positions, along the last axis, of the first and the second operand; −1 if none."""
        if self.reference is not None:
            first = np.zeros(values.shape[:-1], np.intp)
            return first, first + 1
        defined = np.isfinite(values.real)
        lowest = np.where(defined, values.real, np.inf).argmin(axis=-1)
        # From the far end, so that tied groups are two groups and the gap keeps its variance.
        from_end = np.where(defined, values.real, -np.inf)[..., ::-1].argmax(axis=-1)
        highest = values.shape[-1] - 1 - from_end
        first, second = (lowest, highest) if self.ratio else (highest, lowest)
        enough = defined.sum(axis=-1) >= 2
        return np.where(enough, first, -1), np.where(enough, second, -1)

    def operands(self, values: Any, picked: Any) -> list[Any]:
        """`picked` at the two groups that `values` make the deciding ones."""
        return [
            np.where(at < 0, np.nan, np.take_along_axis(picked, at[..., None], axis=-1)[..., 0])
            for at in self.deciding(values)
        ]

    def __call__(self, values: Any) -> Any:
        return self.of(*self.operands(values, values))

    def of(self, first: Any, second: Any) -> Any:
        with np.errstate(all="ignore"):
            return first / second if self.ratio else first - second

    def bounds(self, low: float, high: float) -> tuple[float, float]:
        """The comparison's range, from that of the indicator."""
        if not self.ratio:
            return (0.0 if self.reference is None else low - high), high - low
        if low < 0:
            return -math.inf, math.inf
        return 0.0, (1.0 if self.reference is None else math.inf)
