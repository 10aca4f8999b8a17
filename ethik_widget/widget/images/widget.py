"""The widget for images: a map per class, one pixel's curves, and a stress on a region."""

from dataclasses import replace
from typing import Any, ClassVar

import traitlets

from ethik_widget.analysis.images.study import BRIGHTNESS
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.charts.description import Chart
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.views.images import with_channel
from ethik_widget.charts.views.maps import Maps
from ethik_widget.image_audit import ImageAudit
from ethik_widget.progress import no_op
from ethik_widget.widget.base import AuditWidget
from ethik_widget.widget.code import python_for
from ethik_widget.widget.images.catalog import image_catalog
from ethik_widget.widget.images.messages import (
    maps_answer,
    pictures_answer,
    pixel_answer,
    region_answer,
)
from ethik_widget.widget.images.picture import picture
from ethik_widget.widget.images.state import (
    ImageSnapshot,
    brushed,
    differs,
    first_state,
    image_changed,
)
from ethik_widget.widget.jobs import Checkpoint
from ethik_widget.widget.settings import RefusesMisspellings, Setting
from ethik_widget.widget.wire import plain

_CHOICE = ("indicator", "label", "model", "group")
_SETTINGS = (*_CHOICE, "placement", "tau", "pixel", "region", "stress")
# The settings on which each message for the page depends.
_DEPENDS = {
    "_maps": {*_CHOICE, "placement", "tau", "pixel", "region"},
    "_pixel": {*_CHOICE, "pixel"},
    "_region": {*_CHOICE, "region", "stress"},
}


class ImageWidget(RefusesMisspellings, AuditWidget):
    """What `explore` returns for images. Its traits are in step with the page, both ways.

    Setting one to an invalid value raises, and changes nothing.

    >>> images, y_pred, y_true = ew.datasets.mnist()
    >>> w = ew.explore(images[::5], y_pred[::5], y_true=y_true[::5])
    >>> mask = np.zeros((28, 28), dtype=bool)
    >>> mask[12:16, 12:16] = True
    >>> w.region, w.stress = mask, {"brightness": 0.5}
    >>> w.scenario
    brightness τ=+0.5: ... → ...
    """

    indicator = Setting("The indicator mapped: a name or a function.")
    label = Setting("The class shown in a multiclass audit; None for all of them.")
    model = Setting("The model shown.")
    group = Setting("The group shown; None for the whole sample.")
    placement = Setting('Where maps stand to their mean images: "over", "beside" or "alone".')
    tau = Setting("The maps show value(τ) − value(0); with None, value(+1) − value(−1).")
    pixel = Setting("The (row, col) of the maps whose curves are shown.").tag(sync=False)
    region = Setting("The boolean mask that is stressed; None for the whole image.").tag(sync=False)
    stress = Setting('What is asked of the region, as in {"brightness": 0.5}; a τ alone will do.')

    _catalog = traitlets.Dict().tag(sync=True)
    _scene = traitlets.Dict().tag(sync=True)
    _maps = traitlets.Dict().tag(sync=True)
    _backdrops: Any = traitlets.List().tag(sync=True)
    _pixel = traitlets.Dict().tag(sync=True)
    _region = traitlets.Dict(None, allow_none=True).tag(sync=True)

    _page_traits: ClassVar[tuple[str, ...]] = (*_SETTINGS, "brush")
    _gives_way: ClassVar[tuple[str, ...]] = ("pixel",)

    def __init__(self, audit: ImageAudit, **settings: Any) -> None:
        self._audit = audit
        #: The user's own indicators so far, by name, which stay on the menu.
        self._custom: dict[str, Any] = {}
        state = first_state(audit._images, settings)
        self._snapshot = ImageSnapshot(
            state, Maps(state.images, state.indicator, **state.selectors), 0
        )
        super().__init__(_kind="images", **self._messages(self._snapshot, set(_SETTINGS)))

    @property
    def audit(self) -> ImageAudit:
        """The audit behind the widget.

        >>> ew.explore(*ew.datasets.mnist()[:2], patch=4).audit.maps().shape
        (10, 7, 7)
        """
        return self._audit

    @property
    def scenario(self) -> Scenario:
        """The stress in force on the region's brightness, solved.

        >>> ew.explore(*ew.datasets.mnist()[:2], patch=4).scenario
        no stress
        """
        return self._snapshot.region.scenario

    def __repr__(self) -> str:
        maps, state = len(self._snapshot.maps.labels), self._snapshot.state
        return f"<Widget: {maps} map{'s' * (maps > 1)}, stress={state.stress!r}>"

    def _change(self, **settings: Any) -> None:
        with self._lock:
            old = self._snapshot
            state = image_changed(old.state, **settings)
            pairs = {name: (getattr(old.state, name), getattr(state, name)) for name in _SETTINGS}
            changes = {name: pair for name, pair in pairs.items() if differs(*pair)}
            if not changes:
                return
            maps = old.maps
            if changes.keys() & _CHOICE:
                maps = Maps(state.images, state.indicator, **state.selectors)
            # A bar that a move of the page starts has no cell to show in; the page has its own.
            maps.checkpoint = None if self._after_move is None else no_op
            new = ImageSnapshot(state, maps, old.version + 1)
            messages = self._messages(new, set(changes))
            self._snapshot = new
            self._publish(changes, **messages)

    def _messages(self, snapshot: ImageSnapshot, changed: set[str]) -> dict[str, Any]:
        """The page's traits that these settings change. It is here that a change can fail."""
        state = snapshot.state
        due = {trait for trait, settings in _DEPENDS.items() if settings & changed}
        messages: dict[str, Any] = {"_scene": {"version": snapshot.version, **snapshot.settings()}}
        if "_region" in due:
            answer = region_answer(snapshot.region, state.indicator) if state.has_region else None
            messages["_region"] = answer and {**plain(answer), "version": snapshot.version}
        if "_maps" in due:
            messages["_maps"], messages["_backdrops"] = maps_answer(snapshot)
        if "_pixel" in due:
            messages["_pixel"] = pixel_answer(state, snapshot.pixel, snapshot.band)
        if "indicator" in changed:
            if not isinstance(state.indicator, str):
                self._custom[snapshot.maps.indicator.name] = state.indicator
            messages["_catalog"] = image_catalog(state.images, list(self._custom.values()))
        return messages

    def _apply(self, changes: dict[str, Any]) -> None:
        settings = dict(changes)
        if "indicator" in settings:
            settings["indicator"] = self._custom.get(changes["indicator"], changes["indicator"])
        if "brush" in settings:
            after_brush = brushed(self._snapshot.state, settings.pop("brush"))
            settings = after_brush | settings
        self._change(**settings)

    def _figure(self, view: str | None) -> Figure:
        snapshot = self._snapshot
        state, view = snapshot.state, view or "maps"
        options = {"indicator": state.indicator, **state.selectors}
        if view == "maps":
            figure = Figure(snapshot.with_region(snapshot.maps), snapshot.maps.table(state.tau))
            return with_channel(figure, state.images)
        if view == "pixel":
            return self._audit.figure(view, pixel=snapshot.pixel, band=snapshot.band, **options)
        ask = state.stress.get(BRIGHTNESS)
        return self._audit.figure(view, mask=state.mask, tau=ask, **options)

    def _picture_chart(self) -> Chart:
        return replace(picture(self._snapshot), title=self._catalog["summary"])

    def _page_answers(self) -> dict[str, Any]:
        from ethik_widget.widget.saved.images import image_answers

        return image_answers(self._snapshot, self._catalog)

    def _code(self) -> str:
        return python_for(self, first_state(self._snapshot.state.images, {}))

    def _answer_pixel(self, args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        state = image_changed(self._snapshot.state, pixel=args.get("pixel", ()))
        return pixel_answer(state, state.pixel or (0, 0), None, checkpoint)

    def _answer_pictures(self, _args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        return pictures_answer(self._snapshot.region, checkpoint)
