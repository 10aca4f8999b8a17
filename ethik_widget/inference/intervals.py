"""Confidence intervals: from an estimate's noise, for a rate, and for a function of two."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.inference.noise import Noise

_FEWEST_DEGREES = 1.5
_CONDITIONAL_STEPS = 12
# Chosen by the coverage study in `benchmarks/bands.py`.
_TAIL_GAIN, _LIGHT_SHAPE = 3.0, 0.3
_ANGLES = np.linspace(0, 2 * np.pi, 1440, endpoint=False)


class Margins(NamedTuple):
    """How far an interval reaches below and above its estimate."""

    below: float
    above: float

    def at_least(self, other: "Margins") -> "Margins":
        return Margins(*map(float, np.fmax(self, other)))


def check_level(band: Any) -> float | None:
    if band is None:
        return None
    if isinstance(band, bool) or not isinstance(band, Real) or not 0 < float(band) < 1:
        raise ValueError(
            f"band is a confidence level between 0 and 1, not {band!r}; "
            "pass band=0.95, or None for no band"
        )
    return float(band)


def margins(noise: Noise, level: float, *, two_valued: bool = False) -> Margins:
    """The score interval of an estimate.

    The variance V = Σu² is taken to grow by κ = Σu³ / V per unit of the true value, so the limits
    δ solve δ² = t²·V + z²·κ·δ. Student's t has 1 / df = Σu⁴ / V² + 1 / `degrees`: few when a few
    rows make up V, or make up the weights. For a `two_valued` outcome, whose variance follows from
    its mean, the part of Σu⁴ that κ explains is left out.
    """
    if not noise.error > 0:
        return Margins(noise.error, noise.error)
    doubt = max(noise.fourth - two_valued * noise.third**2, 0.0)
    t = student_quantile(level, 1 / max(doubt + 1 / noise.degrees, 1e-12))
    shift = normal_quantile(level) ** 2 * noise.third / 2
    reach = math.hypot(shift, t)
    below, above = noise.error * (reach - shift), noise.error * (reach + shift)
    if shift < 0:
        return Margins(float(below * noise.tail_factor), float(above))
    return Margins(float(below), float(above * noise.tail_factor))


def tail_factor(shapes: Any, kl: float) -> Any:
    """How much further a band must reach, where weight × influence has a tail of this Pareto shape.

    A test set that happens to lack the tail looks calm, so the band must allow for it. With even
    weights it is right as it is, and so only what the tilt adds counts.
    """
    return 1 + _TAIL_GAIN * np.clip(shapes - _LIGHT_SHAPE, 0, 0.7) * math.sqrt(-math.expm1(-2 * kl))


def rate_margins(rate: float, variance: float, trials: float, level: float) -> Margins:
    """Wilson's score interval, around an estimated `variance`. It has a width even at 0 and 1."""
    pull = normal_quantile(level) ** 2 / trials
    shift = pull * (0.5 - rate)
    reach = math.sqrt(shift**2 + (1 + pull) * normal_quantile(level) ** 2 * variance)
    return Margins((reach - shift) / (1 + pull), (reach + shift) / (1 + pull))


def exact_margins(rate: float, trials: float, level: float) -> Margins:
    """Clopper and Pearson's interval, at an effective number of trials (Korn and Graubard)."""
    from scipy.special import betaincinv

    events, risk = rate * trials, (1 - level) / 2
    low = betaincinv(events, trials - events + 1, risk) if events > 1e-9 else 0.0
    high = betaincinv(events + 1, trials - events, 1 - risk) if trials - events > 1e-9 else 1.0
    return Margins(rate - float(low), float(high) - rate)


def conditional_factor(events: float, fewest: int, level: float) -> float:
    """How much further a count's interval must reach down, given that it has the `fewest` events.

    A count that just passes such a bar has often been lucky. Poisson's lower limit is therefore
    taken given that it passed, but no lower than that of a hundredth of the risk: the hybrid of
    Andrews, Kitagawa and McCloskey.
    """
    if events > 4 * fewest:
        return 1.0
    from scipy.special import gammainc, gammaincinv

    risk = (1 - level) / 2
    plain = limit = gammaincinv(events, risk)
    for _ in range(_CONDITIONAL_STEPS):
        limit = gammaincinv(events, risk * max(float(gammainc(fewest, limit)), 0.01))
    return float((events - limit) / (events - plain))


def combined_limits(
    function: Callable[[Any, Any], Any],
    values: tuple[float, float],
    reaches: Sequence[Margins],
    correlation: float,
) -> tuple[float, float]:
    """The range of a function of two estimates, over the ellipse that their margins span.

    For a difference this is Newcombe's interval, and for a ratio Donner and Zou's (MOVER).
    """
    turns = np.cos([_ANGLES, _ANGLES - math.acos(min(max(correlation, -1.0), 1.0))])
    first, second = (
        value + turn * np.where(turn > 0, reach.above, reach.below)
        for value, turn, reach in zip(values, turns, reaches, strict=True)
    )
    with np.errstate(all="ignore"):
        found = function(first, second)
    return float(np.fmin.reduce(found)), float(np.fmax.reduce(found))


def normal_quantile(level: float) -> float:
    return -NormalDist().inv_cdf((1 - level) / 2)


def student_quantile(level: float, degrees: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(min(max(degrees, _FEWEST_DEGREES), 1e12), (1 - level) / 2))
