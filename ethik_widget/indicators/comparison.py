"""An indicator compared between groups: a difference or a ratio."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats


@dataclass(frozen=True)
class Comparison:
    """A group against the `reference`; with none, the highest group against the lowest."""

    ratio: bool = False
    reference: str | None = None
    # The groups that take part; None for all.
    groups: tuple[str, ...] | None = None
    # A group with fewer rows is not meant to take part.
    min_rows: int = 0
    # Among how many a band shares its risk, if not among all the pairs.
    tests: int | None = None

    def deciding(self, values: Any) -> tuple[Any, Any]:
        """The positions, along the last axis, of the first and the second operand; −1 if none."""
        # Among negative values the lowest is the largest, and "at least 0.8" would always hold.
        has_sense = ~(self.ratio & (values.real < 0).any(axis=-1))
        if self.reference is not None:
            return np.where(has_sense, 0, -1), np.where(has_sense, 1, -1)
        defined = np.isfinite(values.real)
        lowest = np.where(defined, values.real, np.inf).argmin(axis=-1)
        # From the far end, so that tied groups are two groups and the gap keeps its variance.
        from_end = np.where(defined, values.real, -np.inf)[..., ::-1].argmax(axis=-1)
        highest = values.shape[-1] - 1 - from_end
        first, second = (lowest, highest) if self.ratio else (highest, lowest)
        enough = has_sense & (defined.sum(axis=-1) >= 2)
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

    def furthest(self, values: Floats, errors: Floats, reach: float) -> tuple[int, int]:
        """The two groups that are furthest apart, once their gap is moved by `reach` errors.

        A positive `reach` widens each gap. A group whose value is NaN takes no part.
        """
        high, low = values[:, None], values
        with np.errstate(all="ignore"):
            if self.ratio:
                width = (
                    1 - low / high + reach * np.hypot(errors, errors[:, None] * low / high) / high
                )
            else:
                width = high - low + reach * np.hypot(errors, errors[:, None])
        np.fill_diagonal(width, np.nan)
        highest, lowest = divmod(int(np.nan_to_num(width, nan=-np.inf).argmax()), len(values))
        return (lowest, highest) if self.ratio else (highest, lowest)

    def bounds(self, low: float, high: float) -> tuple[float, float]:
        """The comparison's range, from that of the indicator."""
        if not self.ratio:
            return (0.0 if self.reference is None else low - high), high - low
        return 0.0, (1.0 if self.reference is None else math.inf)
