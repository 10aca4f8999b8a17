"""A document as one HTML file (by Jinja), or as a PDF (by Typst). Both get its text as data."""

import base64
import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from ethik_widget.charts.verdicts import COLORS
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.warn import warn
from ethik_widget.report.blocks import Block, Picture

TEMPLATES = Path(__file__).parent / "templates"
_INCH = 72
_HALF = (5.0, 2.5)


def to_html(title: str, blocks: Sequence[Block]) -> str:
    # An image can run no script and load nothing, whatever its text says.
    def embedded(svg: bytes) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    return str(_page().render(title=title, blocks=list(_plain(blocks, embedded)), colors=COLORS))


def pdf_writer() -> Callable[[str, Sequence[Block]], bytes]:
    """Checked before any work is done on the document."""
    try:
        import typst
    except ImportError:
        raise ImportError(
            "a PDF needs Typst, which the report extra has: pip install typst. "
            "A report saves as .html without it"
        ) from None
    import matplotlib

    from ethik_widget.charts.matplotlib.lettering import without_font

    def to_pdf(title: str, blocks: Sequence[Block]) -> bytes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)

            def written(svg: bytes) -> str:
                file = folder / f"{len(list(folder.iterdir()))}.svg"
                file.write_bytes(svg)
                return file.name

            document = {"title": title, "blocks": list(_plain(blocks, written)), "colors": COLORS}
            text = json.dumps(document, ensure_ascii=False)
            if lacking := without_font(text):
                warn(
                    f"no installed font has {listing(sorted(lacking), 8)}, so the PDF shows boxes "
                    "for them; install one that has, such as Noto Sans, or save the report as .html"
                )
            (folder / "document.json").write_bytes(text.encode(errors="replace"))
            (folder / "report.typ").write_bytes((TEMPLATES / "report.typ").read_bytes())
            fonts = [str(Path(matplotlib.get_data_path(), "fonts", "ttf"))]
            return bytes(typst.compile(str(folder / "report.typ"), root=name, font_paths=fonts))

    return to_pdf


def _plain(blocks: Sequence[Block], place: Callable[[bytes], str]) -> Iterator[dict[str, Any]]:
    """Each block as a dict. `place` turns a picture's SVG into where it can be found."""
    from ethik_widget.charts.matplotlib.files import Drawing, render_all

    drawings = [
        Drawing(chart, "svg", _INCH, _HALF if len(block.charts) > 1 else None)
        for block in blocks
        if isinstance(block, Picture)
        for chart in block.charts
    ]
    files = iter(render_all(drawings))
    for block in blocks:
        if not isinstance(block, Picture):
            yield asdict(block)
            continue
        images = []
        for chart in block.charts:
            svg = next(files)
            (width,) = re.findall(rb'<svg[^>]* width="([\d.]+)pt"', svg)
            alt = " ".join(panel.summary for panel in chart.panels)
            images.append({"source": place(svg), "width": float(width), "alt": alt})
        yield {"kind": block.kind, "images": images}


@lru_cache(1)
def _page() -> Any:
    import jinja2

    engine = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return engine.from_string((TEMPLATES / "report.html").read_text("utf-8"))
