"""An indicator that is no formula of means, as a function of the weights of all the rows."""

from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats


class OnRows:
    """A `scorer` that was prepared on the `kept` rows."""

    def __init__(self, scorer: Any, kept: Any, exposure: Floats | None) -> None:
        self._scorer, self._kept = scorer, kept
        self._exposure = None if exposure is None else exposure[kept]

    def __call__(self, weights: Floats) -> float:
        inside = self._exposed(weights[self._kept])
        return self._scorer(inside) if inside.any() else np.nan  # type: ignore[no-any-return]

    def gradient(self, shares: Floats) -> Floats:
        slopes = np.zeros(len(shares))
        slopes[self._kept] = self._exposed(self._scorer.gradient(self._exposed(shares[self._kept])))
        return slopes

    def _exposed(self, own: Floats) -> Floats:
        return own if self._exposure is None else own * self._exposure


class Paired:
    """One key of some `Measures` minus another: the two sides of a `Versus`."""

    def __init__(self, measures: Any, keys: tuple[int, ...]) -> None:
        self._measures, self._keys = measures, keys

    def __call__(self, weights: Floats) -> Any:
        return self._difference(self._measures.scored_value, weights)

    def gradient(self, shares: Floats) -> Any:
        return self._difference(self._measures.influence, shares)

    def baseline_effects(self, shares: Floats) -> Any:
        return self._difference(self._measures.baseline_effects, shares)

    def _difference(self, read: Any, weights: Floats) -> Any:
        first, second = self._measures.each(lambda k: read(k, weights), self._keys)
        with np.errstate(all="ignore"):
            return first - second
