"""Audit a model from its predictions alone.

Only `__version__` and the names in `__all__` are public.

>>> X, y_pred, y_true = ew.datasets.adult()
>>> ew.Audit(X, y_pred, y_true=y_true).stress({"age": 0.5})
age τ=+0.5: 38.6 → 50.8
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ethik_widget.version import __version__ as __version__

if TYPE_CHECKING:
    from ethik_widget import datasets
    from ethik_widget.analysis.differences import Difference
    from ethik_widget.analysis.scenario import Scenario
    from ethik_widget.analysis.suites.limits import Limit
    from ethik_widget.analysis.suites.suite import Suite
    from ethik_widget.audit import Audit
    from ethik_widget.charts.change import Change
    from ethik_widget.charts.figure import Figure
    from ethik_widget.charts.views.changes import plot_periods
    from ethik_widget.charts.views.tables import plot_curves
    from ethik_widget.compat.explainers import ClassificationExplainer, RegressionExplainer
    from ethik_widget.compat.images import ImageClassificationExplainer
    from ethik_widget.engine.errors import InfeasibleStress
    from ethik_widget.engine.joint.projection import Projection, project
    from ethik_widget.image_audit import ImageAudit
    from ethik_widget.indicators.custom import Indicator
    from ethik_widget.indicators.gaps import Gap
    from ethik_widget.indicators.tails import Shortfall, VaR
    from ethik_widget.indicators.versus import Versus
    from ethik_widget.inputs.metrics import Metric
    from ethik_widget.inputs.table.segment import Segment
    from ethik_widget.report.report import Report
    from ethik_widget.stress.specs import (
        OUTCOME,
        PREDICTION,
        Correlation,
        Mean,
        Plus,
        Quantile,
        Sd,
        Shares,
        Times,
    )
    from ethik_widget.training import training_curves
    from ethik_widget.widget.explore import explore

__all__ = [
    "OUTCOME",
    "PREDICTION",
    "Audit",
    "Change",
    "ClassificationExplainer",
    "Correlation",
    "Difference",
    "Figure",
    "Gap",
    "ImageAudit",
    "ImageClassificationExplainer",
    "Indicator",
    "InfeasibleStress",
    "Limit",
    "Mean",
    "Metric",
    "Plus",
    "Projection",
    "Quantile",
    "RegressionExplainer",
    "Report",
    "Scenario",
    "Sd",
    "Segment",
    "Shares",
    "Shortfall",
    "Suite",
    "Times",
    "VaR",
    "Versus",
    "datasets",
    "explore",
    "plot_curves",
    "plot_periods",
    "project",
    "training_curves",
]

# Names load on first use, so that a script with no widget never pays for importing one.
_MODULES = {
    "analysis.differences": ("Difference",),
    "analysis.scenario": ("Scenario",),
    "analysis.suites.limits": ("Limit",),
    "analysis.suites.suite": ("Suite",),
    "audit": ("Audit",),
    "charts.change": ("Change",),
    "charts.views.changes": ("plot_periods",),
    "report.report": ("Report",),
    "charts.figure": ("Figure",),
    "charts.views.tables": ("plot_curves",),
    "compat.explainers": ("ClassificationExplainer", "RegressionExplainer"),
    "compat.images": ("ImageClassificationExplainer",),
    "image_audit": ("ImageAudit",),
    "indicators.custom": ("Indicator",),
    "indicators.gaps": ("Gap",),
    "indicators.tails": ("Shortfall", "VaR"),
    "indicators.versus": ("Versus",),
    "inputs.metrics": ("Metric",),
    "inputs.table.segment": ("Segment",),
    "engine.errors": ("InfeasibleStress",),
    "engine.joint.projection": ("Projection", "project"),
    "stress.specs": (
        "OUTCOME",
        "PREDICTION",
        "Correlation",
        "Mean",
        "Plus",
        "Quantile",
        "Sd",
        "Shares",
        "Times",
    ),
    "training": ("training_curves",),
    "widget.explore": ("explore",),
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module(f"{__name__}.datasets")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
