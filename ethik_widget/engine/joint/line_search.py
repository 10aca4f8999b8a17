"""How far to go along Newton's direction, where the full step would do harm."""

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.sums import normalised_tilt

# One step may shrink the falling rows by e¹⁰ at most, so that a face is neared and not jumped.
_LARGEST_FALL = 10.0


def step_length(log_weights: Floats, slopes: Floats) -> float:
    """Roughly the a > 0 that minimises Σ exp(log_weights + a·slopes).

    At the minimum, the pull Σ|slope|·weight of the rising rows equals that of the falling rows.
    The logarithms of the two pulls are close to straight lines in a, and never overflow.
    """
    rising, falling = _Pull(log_weights, slopes, slopes > 0), _Pull(log_weights, slopes, slopes < 0)
    (up, up_rate), (down, down_rate) = rising.at(0.0), falling.at(0.0)
    if not up < down:
        return 0.0
    floor = down - _LARGEST_FALL
    tolerance = 0.03 * min(1.0, down - up)
    length, short, long = 0.0, 0.0, np.inf
    for _ in range(60):
        excess, rate = (
            (up - down, up_rate - down_rate) if up > floor else (floor - down, -down_rate)
        )
        if abs(excess) <= tolerance:
            return length
        short, long = (length, long) if excess < 0 else (short, length)
        length -= excess / rate
        if not short < length < long:
            length = (short + long) / 2 if long < np.inf else 2 * short
        (up, up_rate), (down, down_rate) = rising.at(length), falling.at(length)
    return short


class _Pull:
    def __init__(self, log_weights: Floats, slopes: Floats, chosen: np.ndarray) -> None:
        index = np.flatnonzero(chosen)
        self._slopes = slopes[index]
        self._logs = log_weights[index] + np.log(np.abs(self._slopes))

    def at(self, length: float) -> tuple[float, float]:
        """The logarithm of the pull, and its derivative."""
        if not len(self._slopes):
            return -np.inf, 0.0
        shares, log_pull = normalised_tilt(length * self._slopes + self._logs)
        return log_pull, float(shares @ self._slopes)
