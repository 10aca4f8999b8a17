"""The widget as one HTML file, which needs no network and no kernel."""

import base64
import gzip
import hashlib
import html
import json
import os
from typing import Any

from ethik_widget.files import write_whole
from ethik_widget.widget.bundle import STATIC

# The policy makes the browser itself refuse any request, and any script but this one.
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<main class="ew-page">
<h1>{title}</h1>
<noscript>This page draws its figures with JavaScript, which is switched off.</noscript>
</main>
<script id="answers" type="application/gzip">{answers}</script>
<script>{script}</script>
</body>
</html>
"""


def save_page(answers: dict[str, Any], path: str | os.PathLike[str], title: str | None) -> None:
    """If anything fails, a file already at `path` stays whole."""
    try:
        script, style = ((STATIC / name).read_text("utf-8") for name in ("page.js", "page.css"))
    except FileNotFoundError:
        raise RuntimeError("the front end is not built: run `npm run build` in js/") from None
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = json.dumps(answers, separators=(",", ":"), allow_nan=False, check_circular=False)
    # As base64, no name of the user's can be taken for markup.
    packed = base64.b64encode(gzip.compress(text.encode(), 2, mtime=0)).decode()
    heading = html.escape(title or "Model audit")
    page = _PAGE.format(digest=digest, style=style, script=script, answers=packed, title=heading)
    write_whole(path, page.encode(errors="replace"))
