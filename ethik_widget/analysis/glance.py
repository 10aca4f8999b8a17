"""The cheapest true answer to a move of a slider."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.sweep import SUMMARISE_ABOVE, Sweeper  # noqa: F401
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.status import STATUSES
from ethik_widget.solver.arrays import Floats
from ethik_widget.stress.specs import Spec


class Glance(NamedTuple):
    spec: Spec
    keys: list[Key]
    values: Floats
    statuses: list[str]
    means: dict[str, float]
    ess: float
    kl: float
    status: str
    # Only when the answer needed the rows' weights anyway.
    scenario: Scenario | None


class Glancer(Sweeper):
    def __init__(
        self, study: Study, indicators: Sequence[Any], watched: Sequence[str], **selectors: Any
    ) -> None:
        quick = [found for found in map(study.indicator, indicators) if found.is_quick]
        super().__init__(
            study, study.measures(quick or "mean", **selectors), watched=watched, kept=8
        )

    def at(self, spec: Any) -> Any:
        checked, read, means, status, scenario = super().at(spec)
        statuses, ess, kl = list(STATUSES[read.status]), float(read.ess[0]), float(read.kl[0])
        return Glance(
            checked, self.measures.keys, read.value, statuses, means, ess, kl, status, scenario
        )
