"""What the table widget and the image widget share: moves, requests, figures and files.

The page writes what the user did into the ``_move`` trait, and hears back in ``_ack``, in the same
message as the traits that the move changed. Anything slow is a request (see ``jobs.py``).
"""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import anywidget
import traitlets
from traitlets.utils.bunch import Bunch

from ethik_widget.progress import Checkpoint
from ethik_widget.widget.bundle import front_end
from ethik_widget.widget.jobs import Jobs
from ethik_widget.widget.linked import Followers
from ethik_widget.widget.picture import display_with_picture
from ethik_widget.widget.saved.page import save_page
from ethik_widget.widget.wire import explain, split_buffers

if TYPE_CHECKING:
    from ethik_widget.charts.description import Chart
    from ethik_widget.charts.figure import Figure

# How long a handler waits for a job, in seconds, and so the longest that a move waits behind it.
PATIENCE = 0.015

MEDIA_TYPES = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "png": "image/png",
    "csv": "text/csv",
    "html": "text/html",
}


class AuditWidget(anywidget.AnyWidget):
    """A widget whose state lives in the kernel, and which a page asks to change."""

    _kind = traitlets.Unicode().tag(sync=True)
    _move = traitlets.Dict().tag(sync=True, echo_update=False)
    _ack = traitlets.Dict().tag(sync=True)

    #: The traits that the page may change.
    _page_traits: ClassVar[tuple[str, ...]] = ()
    #: The requests whose work is thrown away when the page makes a move.
    _gives_way: ClassVar[tuple[str, ...]] = ()

    def __init__(self, **traits: Any) -> None:
        self._esm, self._css = front_end()
        self._jobs = Jobs()
        self._followers = Followers()
        #: While a move is being made, what must wait until the page has had its answer.
        self._after_move: list[Callable[[], None]] | None = None
        #: The browser's tab that holds a picture which follows; empty until that has spoken.
        self._picture_tab: str | None = None
        # The page's messages may be handled on one thread while a cell runs on another.
        self._lock = threading.RLock()
        super().__init__(**traits)
        # A widget too, which ipywidgets keeps until it is closed. A user's own may be shared.
        self._own_layout = self.layout
        self.on_msg(type(self)._receive)

    def _figure(self, view: str | None) -> Figure:
        raise NotImplementedError

    def _code(self) -> str:
        raise NotImplementedError

    def _picture_chart(self) -> Chart:
        """What the notebook stores, for readers with no kernel."""
        return self._figure(None).chart

    def _page_answers(self) -> dict[str, Any]:
        """What the saved page holds."""
        raise NotImplementedError

    def figure(self, view: str | None = None, *, title: str | None = None) -> Figure:
        """The figure of a view, by default the one on screen, for the widget's present state.

        Its ``to_bqplot()`` stays linked: the marks change in place as the sliders move.

        >>> w = ew.explore(pd.DataFrame({"age": np.arange(100)}), np.linspace(0, 1, 100))
        >>> len(w.figure().data)
        21
        """
        from ethik_widget.charts.figure import Figure

        drawn = self._figure(view)
        follow = partial(self._followers.add, partial(self._figure, view))
        return Figure(drawn.chart, drawn.data, follow=follow).with_title(title)

    def save(self, path: str | os.PathLike[str], view: str | None = None, **options: Any) -> None:
        """Write a view as ``.svg``, ``.png``, ``.pdf`` or ``.csv``, or the widget as ``.html``.

        The options (``title``, ``dpi``, ``size``) are those of `Figure.save`; a page takes a title.

        >>> import pathlib, tempfile
        >>> w = ew.explore(pd.DataFrame({"age": np.arange(100)}), np.linspace(0, 1, 100))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     w.save(pathlib.Path(folder, "age.csv"))
        """
        suffix = Path(path).suffix.lower()
        if suffix[1:] not in MEDIA_TYPES:
            valid = ", ".join(f".{name}" for name in MEDIA_TYPES)
            raise ValueError(f"cannot save {os.fspath(path)!r}: end the name with one of {valid}")
        if suffix == ".html":
            title = options.get("title")
            if not isinstance(title, str | None):
                raise TypeError(f"title is text, such as 'Retail scorecard', not {title!r}")
            save_page({"kind": self._kind, **self._page_answers()}, path, title)
        else:
            self._figure(view).save(path, **options)

    def close(self) -> None:
        """Remove the widget from the page, stop its work and let go of its linked figures."""
        if hasattr(self, "_jobs"):  # Also called on a widget whose constructor raised.
            self._jobs.cancel()
            self._followers.clear()
        super().close()
        if hasattr(self, "_own_layout"):
            self._own_layout.close()

    def _publish(self, changes: dict[str, tuple[Any, Any]], **messages: Any) -> None:
        """Tell of a new state: the page first, in one message, then figures, then observers.

        `changes` are the old and new values of public traits; `messages` are the page's own traits.
        """
        self._jobs.cancel(self._gives_way)
        with self.hold_sync():
            for name, message in messages.items():
                setattr(self, name, message)
            self._states_to_send.update(name for name in changes if name in self.keys)
        self._notify_figures()
        for name, (old, new) in changes.items():
            change = Bunch(name=name, old=old, new=new, owner=self, type="change")
            # Not the widget's own notify_change, which would send the value again.
            tell = partial(traitlets.HasTraits.notify_change, self, change)
            if self._after_move is None:
                tell()
            else:
                self._after_move.append(tell)

    def _notify_figures(self) -> None:
        """Call with the lock held. After a cell's change, figures are up to date on return."""
        if self._after_move is None:
            self._followers.redraw()
        else:
            self._after_move.append(self._followers.redraw_soon)

    def _ipython_display_(self) -> None:
        display_with_picture(self)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """Take a move from the page, and acknowledge it whatever happens."""
        move = sync_data.get("_move") if isinstance(sync_data, dict) else None
        if not isinstance(move, dict):
            # Another widget, linked in the browser, writes to the public traits themselves.
            linked = sync_data if isinstance(sync_data, dict) else {}
            move = {"changes": {key: linked[key] for key in self._page_traits if key in linked}}
        ack = {"page": str(move.get("page")), "serial": _whole(move.get("serial"))}
        self._jobs.cancel(self._gives_way)
        afterwards: list[Callable[[], None]] = []
        with self._lock, self.hold_sync():
            self._after_move = afterwards
            error = _failure(lambda: self._apply(self._checked(move.get("changes"))))
            self._after_move = None
            self._ack = {**ack, "error": error}
        for step in afterwards:
            if error := _failure(step):
                self._ack = {**ack, "error": error}

    def _checked(self, changes: Any) -> dict[str, Any]:
        if not isinstance(changes, dict) or not set(changes) <= set(self._page_traits):
            raise ValueError("the page sent a change that the widget does not understand")
        return changes

    def _apply(self, changes: dict[str, Any]) -> None:
        for name, value in changes.items():
            setattr(self, name, value)

    def _receive(self, content: Any, _buffers: Any = None) -> None:
        message = content if isinstance(content, dict) else {}
        page, name = str(message.get("page")), str(message.get("name"))
        request = _whole(message.get("request"))
        answer, args = getattr(self, f"_answer_{name}", None), message.get("args", {})
        if answer is None or not isinstance(args, dict):
            reply = {"status": "failed", "error": "the widget does not understand this request"}
        else:
            if message.get("stop"):
                self._jobs.stop(page, name)
            elif not message.get("again"):
                self._jobs.start(page, name, request, partial(answer, args))
            reply = self._completed(name, self._jobs.reply(page, name, request, PATIENCE))
        reply, paths, buffers = split_buffers(reply)
        self.send({**reply, "page": page, "request": request, "paths": paths}, buffers)

    def _completed(self, _name: str, reply: dict[str, Any]) -> dict[str, Any]:
        """A job's reply as it is sent. This runs in the handler, so it may publish."""
        return reply

    def _answer_export(self, args: dict[str, Any], _checkpoint: Checkpoint) -> dict[str, Any]:
        kind, view = args.get("format"), args.get("view")
        if kind not in MEDIA_TYPES:
            raise ValueError(f"no format {kind!r}; choose from {', '.join(MEDIA_TYPES)}")
        view = view or getattr(self, "view", None)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"export.{kind}")
            self.save(path, view, title=args.get("title"))
            data = path.read_bytes()
        stem = "audit" if kind == "html" else view or "figure"
        return {"name": f"{stem}.{kind}", "type": MEDIA_TYPES[kind], "data": data}

    def _answer_picture(self, args: dict[str, Any], _checkpoint: Checkpoint) -> bool:
        """Whether the stored picture no longer follows. Only the tab that ran the cell gets it."""
        if self._picture_tab == "":
            self._picture_tab = str(args.get("tab"))
        return self._picture_tab not in (None, str(args.get("tab")))

    def _answer_code(self, _args: dict[str, Any], _checkpoint: Checkpoint) -> str:
        return self._code()


def _failure(step: Callable[[], None]) -> str | None:
    try:
        step()
    except (Exception, KeyboardInterrupt) as error:
        return explain(error)
    return None


def _whole(value: Any) -> int:
    return value if isinstance(value, int) else -1
