"""For the saved page, until it reads through `Sweeper`."""

from typing import Any

from ethik_widget.analysis.summaries import Features, Summaries


def sweep_taus(
    sliders: Any, features: Any, columns: Any, supports: Any, taus: Any, n_jobs: int
) -> Any:
    return Summaries(Features(sliders, n_jobs), columns, supports).solve(features, taus)
