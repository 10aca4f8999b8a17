"""The parts of a document, as plain data. Text is always plain; `typeset.py` sets it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ethik_widget.charts.description import Chart


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    kind: str = field(default="heading", init=False)


@dataclass(frozen=True)
class Paragraph:
    """One that `leads` stays on the page of what follows it."""

    text: str
    is_quiet: bool = False
    leads: bool = False
    kind: str = field(default="paragraph", init=False)


@dataclass(frozen=True)
class Banner:
    """A verdict in a box of its colour."""

    verdict: str
    text: str
    detail: str
    kind: str = field(default="banner", init=False)


@dataclass(frozen=True)
class Items:
    items: Sequence[str]
    leads: bool = False
    kind: str = field(default="items", init=False)


@dataclass(frozen=True)
class Cell:
    """`note` goes under the text, smaller. A `verdict` colours the cell."""

    text: str
    note: str = ""
    verdict: str = ""


@dataclass(frozen=True)
class Table:
    """`widths` are relative. `align` is that of all the columns but the first."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    widths: Sequence[float]
    align: str = "right"
    kind: str = field(default="table", init=False)


@dataclass(frozen=True)
class Picture:
    """One chart, or two side by side."""

    charts: Sequence[Chart]
    kind: str = field(default="picture", init=False)


@dataclass(frozen=True)
class Signatures:
    names: Sequence[str]
    kind: str = field(default="signatures", init=False)


@dataclass(frozen=True)
class Attachment:
    """A JSON file within the document, and the `words` that say so."""

    name: str
    text: str
    words: str
    kind: str = field(default="attachment", init=False)


Block = Heading | Paragraph | Banner | Items | Table | Picture | Signatures | Attachment
