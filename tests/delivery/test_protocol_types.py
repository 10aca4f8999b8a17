"""What the kernel really sends has the types that the page is compiled against."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np

import ethik_widget as ew
from tests.people import people
from tests.widget.table_page import Page, explore

JS = Path(__file__).parents[2] / "js"


def table_messages():
    suite = ew.Suite({"older": {"age": 0.5}}, limits={"mean": (0.1, None)})
    w = explore(
        stress={"age": 0.3, "hours": 1.0}, group_by="sex", suite=suite, later=people(seed=1)[0]
    )
    page = Page(w)
    page.move(indicator="parity_gap")
    yield from (("Catalog", w._catalog), ("Scene", w._scene), ("Glance", w._glance))
    yield "Summary", page.result("summary")
    yield "Found", (found := page.result("search", kind="worst"))
    yield "Check", page.result("check", token=found["token"])
    for view, *_ in w._catalog["tabs"]:
        w.view = view
        yield "View", page.result("view")


def image_messages():
    images = np.random.default_rng(0).random((200, 4, 4))
    yield "Catalog", ew.explore(images, images.mean(axis=(1, 2)))._catalog


def test_the_messages_have_the_pages_types(tmp_path):
    lines = []
    for name, messages in {"table": table_messages(), "images": image_messages()}.items():
        lines.append(
            f"import type * as {name} from {json.dumps(str(JS / 'src' / name / 'protocol'))};"
        )
        lines += [f"({json.dumps(message)}) satisfies {name}.{kind};" for kind, message in messages]
    (tmp_path / "messages.ts").write_text("\n".join(lines))
    settings = {"extends": str(JS / "tsconfig.json"), "include": ["messages.ts"]}
    (tmp_path / "tsconfig.json").write_text(
        json.dumps(
            settings | {"compilerOptions": {"types": [], "noUncheckedSideEffectImports": False}}
        )
    )
    command = [shutil.which("npx"), "tsc", "--noEmit", "-p", tmp_path]
    checked = subprocess.run(command, cwd=JS, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout[:3000]
