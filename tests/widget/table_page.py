"""The page's side of the protocol, for tests with no browser."""

import json
import time
from unittest.mock import MagicMock

import ethik_widget as ew
from tests.people import people


def explore(**options):
    X, score, truth = people()
    return ew.explore(X, score, **{"y_true": truth, "features": ["age", "hours"], **options})


class Page:
    """Stands where the widget's messages go, and holds them to strict JSON as a host does."""

    def __init__(self, widget):
        self.widget, self.updates, self.replies, self._serial = widget, [], [], 0
        widget._send = self._record
        if getattr(widget.comm, "kernel", True) is None:
            # ipywidgets 7 sends no change of a trait unless its comm has a kernel.
            widget.comm.__class__ = type("Connected", (type(widget.comm),), {"kernel": MagicMock()})

    def _record(self, message, buffers=None):
        message = json.loads(json.dumps(message, allow_nan=False))
        if message["method"] == "update":
            self.updates.append(message["state"])
        else:
            self.replies.append({**message["content"], "buffers": buffers})

    def move(self, **changes):
        """The error that the move is acknowledged with, if any."""
        self._serial += 1
        self.widget.set_state({"_move": {"page": "p", "serial": self._serial, "changes": changes}})
        assert self.updates[-1]["_ack"]["serial"] == self._serial
        return self.updates[-1]["_ack"]["error"]

    def post(self, content):
        self.widget._handle_custom_msg(content, [])
        return self.replies[-1]

    def start(self, name, **args):
        self._serial += 1
        request = {"page": "p", "request": self._serial, "name": name}
        return request, self.post({**request, "args": args})

    def finish(self, request, reply):
        deadline = time.monotonic() + 60
        while reply["status"] == "working":
            assert time.monotonic() < deadline
            reply = self.post({**request, "again": True})
        return reply

    def request(self, name, **args):
        return self.finish(*self.start(name, **args))

    def result(self, name, **args):
        """The last answer to a request that is repeated for as long as there is more."""
        more = False
        while True:
            reply = self.request(name, **args, more=more)
            assert reply["status"] == "done", reply
            if not (more := isinstance(reply["result"], dict) and reply["result"].get("more")):
                return reply["result"]
