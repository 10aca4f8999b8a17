"""The front door of both widgets."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ethik_widget.audit import Audit
from ethik_widget.indicators.keys import USUAL_INDICATOR


def explore(
    X: Any,
    y_pred: Any = None,
    *,
    y_true: Any = None,
    features: Any = None,
    indicator: Any = USUAL_INDICATOR,
    stress: Any = None,
    predict: Callable[[Any], Any] | None = None,
    later: Any = None,
    **options: Any,
) -> Any:
    """A widget whose sliders reweight a scored test set. It shows itself in a cell.

    `X` is a table, images (three or four dimensions), or an `Audit` or `ImageAudit` on its own.
    `features` are the first cards, by default the strongest columns. `predict`, the model's
    function, adds partial dependence. `later`, an `Audit` or a table, adds what has changed since.
    The other options are those of `Audit` or `ImageAudit`, such as `metrics` and `group_by`, and
    the widget's traits, such as `suite` and `hold_others`.
    The widget needs no browser to be built, set and saved.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> w = ew.explore(X, y_pred, y_true=y_true)
    >>> w.stress = {"age": 0.5}
    >>> round(w.scenario.value("observed"), 3)
    0.288
    """
    if hasattr(options.get("model"), "predict"):
        raise TypeError(
            "model= chooses among named predictions, and explore needs no fitted model; "
            "for partial dependence, pass predict=model.predict, or model.predict_proba"
        )
    if not (_is_image_audit(X) or _is_images(X)):
        from ethik_widget.widget.table.widget import TableWidget

        if predict is not None and not callable(predict):
            raise TypeError(
                f"predict is the model's function, not {type(predict).__name__}; "
                "pass model.predict, or model.predict_proba"
            )
        audit, settings = _prepared(Audit, TableWidget, X, y_pred, {"y_true": y_true, **options})
        if predict is not None and audit.task is None:
            raise ValueError(
                "predict= is drawn beside the predictions; pass y_pred, or leave it out"
            )
        settings |= {"features": features, "indicator": indicator, "stress": stress}
        return TableWidget(audit, predict=predict, later=later, **settings)

    from ethik_widget.image_audit import ImageAudit
    from ethik_widget.widget.images.widget import ImageWidget

    for name, value in {"features": features, "predict": predict, "later": later}.items():
        if value is not None:
            raise TypeError(f"{name} applies to tables, not to images; leave it out")
    audit, settings = _prepared(ImageAudit, ImageWidget, X, y_pred, {"y_true": y_true, **options})
    settings |= {} if stress is None else {"stress": stress}
    return ImageWidget(
        audit, indicator="mean" if indicator is USUAL_INDICATOR else indicator, **settings
    )


def _prepared(
    kind: type, widget: type, X: Any, y_pred: Any, given: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """An audit of this `kind`, and the options that are for the `widget` and not for it."""
    from ethik_widget.widget.settings import meant, setting_names

    audit_names = list(inspect.signature(kind).parameters)[2:]
    traits = setting_names(widget)
    for name in given:
        if name not in (*audit_names, *traits):
            valid = list(dict.fromkeys([*audit_names, *traits]))
            near = meant(name, valid)
            advice = f"did you mean {near!r}?" if near else f"choose from {', '.join(valid)}"
            raise TypeError(f"explore has no option {name!r}; {advice}")
    is_ready = isinstance(X, kind)
    # Both know `scale` and `threshold`: a new audit is built on them, and an old one changed.
    settings = {
        name: value
        for name, value in given.items()
        if name in traits and (is_ready or name not in audit_names)
    }
    options = {name: value for name, value in given.items() if name not in settings}
    if is_ready:
        extra = [name for name, value in {"y_pred": y_pred, **options}.items() if value is not None]
        if extra:
            raise TypeError(
                f"an audit already has its data and options; leave out {', '.join(extra)}, "
                "or pass the table and the predictions in its place"
            )
        return X, settings
    if y_pred is None and options.get("metrics") is None:
        scores = ", or a score for each row: ew.explore(X, metrics={…})" * (kind is Audit)
        raise TypeError(f"explore needs the model's predictions: ew.explore(X, y_pred){scores}")
    return kind(X, y_pred, **options), settings


def _is_image_audit(X: Any) -> bool:
    # By name, so that a table's widget does not wait for the image code to be imported.
    return any(kind.__module__ == "ethik_widget.image_audit" for kind in type(X).__mro__)


def _is_images(X: Any) -> bool:
    if isinstance(X, list | tuple) and X:
        try:
            return np.ndim(X[0]) >= 2
        except ValueError:  # A row with a list in one of its cells.
            return False
    return len(getattr(X, "shape", ())) >= 3
