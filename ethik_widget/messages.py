"""Notes and errors as data, with words for each of their readers.

A message is put together from parts. Plain text is for everyone, so it never quotes a cell:

>>> note = say("read", "text read as numbers", private(" ('1,5' is 1.5)"))
>>> note, note.shared
("text read as numbers ('1,5' is 1.5)", 'text read as numbers')
"""

from collections.abc import Iterable
from typing import Literal

Kind = Literal[
    "part",  # of a longer message
    "read",  # how an input was interpreted
    "caution",  # the numbers may not mean what the user thinks; it is shown unasked
    "left out",  # a column or a group takes no part
    "refusal",  # what was asked cannot be done
    "caveat",  # why a status is not "ok"
    "match",  # how a later table was matched
    "unmatched",  # a difference that a match leaves
    "search",  # how a search ended
]


class Message(str):
    """As text, it is the words for the analyst in Python."""

    kind: Kind
    #: The column or the argument that it is about, if it is about one.
    subject: str | None
    #: The words for the live widget, whose advice points to a control.
    screen: str
    #: The words for a file that is handed on. They hold no cell, and no rare level.
    shared: str
    #: Whether it counts the rows that were read, which of a table in partitions are a sample.
    is_tally: bool


def say(kind: Kind, *parts: str, subject: str | None = None) -> Message:
    """The parts end to end. Those that are messages bring their own words for each reader."""
    message = Message("".join(parts))
    message.kind, message.subject = kind, subject
    message.screen = "".join(p.screen if isinstance(p, Message) else p for p in parts)
    message.shared = "".join(p.shared if isinstance(p, Message) else p for p in parts)
    message.is_tally = any(isinstance(p, Message) and p.is_tally for p in parts)
    return message


def private(text: str, instead: str = "") -> Message:
    """A part that quotes a cell, a row's label or a level, and what a shared file says instead."""
    part = say("part", text)
    part.shared = instead
    return part


def in_python(text: str, on_screen: str = "") -> Message:
    """Advice to someone who writes code. A shared file, whose reader cannot follow it, has none."""
    part = private(text)
    part.screen = on_screen
    return part


def advice(text: str) -> Message:
    """What the analyst can do about it, in Python or beside the widget. A shared file has none."""
    return private(text)


def tally(text: str) -> Message:
    """A part that counts rows."""
    part = say("part", text)
    part.is_tally = True
    return part


def joined(parts: Iterable[str], separator: str = "; ") -> Message:
    """A list of parts as one. It is a caution if any of them is."""
    listed = list(parts)
    is_caution = any(isinstance(part, Message) and part.kind == "caution" for part in listed)
    spaced = [piece for part in listed for piece in (separator, part)][1:]
    return say("caution" if is_caution else "read", *spaced)


def message_of(error: BaseException, otherwise: str) -> Message:
    """An error's words. Those that were not written for sharing are shared as `otherwise`."""
    words = error.args[0] if error.args else ""
    return words if isinstance(words, Message) else say("refusal", private(str(words), otherwise))
