"""Drive real JupyterLab, from a test (the `lab` fixture) or from a script:

with chromium() as browser, jupyterlab(browser) as lab:
    notebook = lab.open("import ethik_widget as ew", "w = ew.explore(...)\\nw")
    notebook.page.get_by_role("slider").first.press("ArrowRight")
    notebook.wait_until("w.stress")
"""

import ast
import json
import secrets
import tempfile
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

from tests.browser.chromium import PATIENCE, Tab
from tests.browser.server import serve, write_notebook

PANEL = "window.jupyterapp?.shell.currentWidget"
KERNEL = f"{PANEL}?.sessionContext?.session?.kernel"
READY = f"""{KERNEL}?.status === "idle" && {KERNEL}.connectionStatus === "connected"
    && {PANEL}.context.isReady && !document.querySelector("#jupyterlab-splash")"""
EXECUTE = f"""([code, expressions, patience]) => Promise.race([
    {KERNEL}.requestExecute({{
        code, user_expressions: expressions, store_history: false, stop_on_error: false,
    }}).done.then((reply) => reply.content),
    new Promise((_, fail) => setTimeout(() => fail(new Error("No reply: " + code)), patience)),
])"""
ERRORS = f"""() => {PANEL}.model.toJSON().cells
    .flatMap((cell) => cell.outputs ?? []).filter((output) => output.output_type === "error")"""
WIDGET_WIDTH = """() => document.querySelector(".ethik-widget")
    ?.closest(".jp-OutputArea-output").offsetWidth"""


class KernelError(AssertionError):
    def __init__(self, reply):
        super().__init__("\n".join(reply.get("traceback", [str(reply)])))


class Notebook(Tab):
    """One notebook with its own kernel, open in its own tab."""

    def __init__(self, context, path, url):
        super().__init__(context)
        self.path = path
        self.page.goto(url)
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(READY, polling=100)

    def command(self, name, **arguments):
        """Execute one of JupyterLab's commands, and wait for it."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(script, [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")
        for error in self.page.evaluate(ERRORS):
            raise KernelError(error)

    def add_cell(self, source, *, wait=True):
        """Append a cell and run it. With `wait=False`, return while it is still running."""
        self.page.evaluate(
            f"""async ([source, wait]) => {{
                const {{ content, model }} = {PANEL};
                model.sharedModel.addCell({{ cell_type: "code", source }});
                content.deselectAll();
                content.activeCellIndex = content.widgets.length - 1;
                const done = jupyterapp.commands.execute("notebook:run-cell");
                if (wait) await done;
            }}""",
            [textwrap.dedent(source).strip(), wait],
        )
        return self.output(self.page.locator(".jp-Cell").count() - 1)

    def _execute(self, code, **expressions):
        reply = self.page.evaluate(EXECUTE, [code, expressions, PATIENCE * 1000])
        for part in (reply, *reply.get("user_expressions", {}).values()):
            if part["status"] != "ok":
                raise KernelError(part)
        return reply["user_expressions"]

    def run(self, code):
        """Run statements in the kernel, outside any cell."""
        self._execute(textwrap.dedent(code))

    def eval(self, expression):
        """The value of a Python expression in the kernel, by way of JSON. Arrays become lists."""
        fallback = "lambda x: x.tolist() if hasattr(x, 'tolist') else dict(x)"
        dump = f"__import__('json').dumps(({expression}), default={fallback})"
        return json.loads(ast.literal_eval(self._execute("", x=dump)["x"]["data"]["text/plain"]))

    def wait_until(self, expression):
        """Wait for a Python expression to be true in the kernel, and return its value."""
        deadline = time.monotonic() + PATIENCE / 3
        while not (value := self.eval(expression)):
            assert time.monotonic() < deadline, f"Never became true: {expression}"
            self.page.wait_for_timeout(50)
        return value

    def output(self, cell=-1):
        """The locator of a cell's outputs; by default, of the last cell that has any."""
        if cell == -1:
            return self.page.locator(".jp-OutputArea:has(.jp-OutputArea-child)").last
        return self.page.locator(".jp-Cell").nth(cell).locator(".jp-OutputArea").first

    def set_theme(self, theme):
        """Switch to "light" or "dark"."""
        name = f"JupyterLab {theme.title()}"
        if self.page.locator("body").get_attribute("data-jp-theme-name") != name:
            self.command("apputils:change-theme", theme=name)
            self.page.locator(f"body[data-jp-theme-name='{name}']").wait_for(state="attached")
            self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def set_width(self, pixels, height=1100):
        """Resize the window so that a widget's output is this wide."""
        # Found and measured in one step, so that a redraw cannot come between the two.
        width = self.page.wait_for_function(WIDGET_WIDTH).json_value()
        margin = self.page.viewport_size["width"] - width
        self.page.set_viewport_size({"width": pixels + margin, "height": height})
        self.page.wait_for_timeout(300)

    def screenshot(self, path, cell=-1):
        self.output(cell).screenshot(path=path)

    def save(self):
        self.command("docmanager:save")

    def reload(self):
        """Save, then load the page again on the same kernel."""
        self.save()
        self.page.reload()
        self.wait_for_kernel()

    def restart_kernel(self):
        self.page.evaluate(f"() => {KERNEL}.restart()")
        self.wait_for_kernel()

    def shut_down_kernel(self):
        self.page.evaluate(f"() => {PANEL}?.sessionContext?.shutdown()")

    def close(self):
        if not self.page.is_closed():
            self.shut_down_kernel()
            super().close()


class Lab:
    """A running server, whose notebooks and kernels live in `folder`."""

    def __init__(self, context, address, token, folder, route):
        self.context, self.folder = context, folder
        self._url = f"{address}/{route}?token={token}"
        self._notebooks = []

    def write(self, *cells):
        """The path of a new notebook of these cells."""
        path = self.folder / f"{secrets.token_hex(4)}.ipynb"
        write_notebook(path, [textwrap.dedent(cell).strip() for cell in cells])
        return path

    def url(self, path):
        return self._url.format(workspace=secrets.token_hex(4), name=path.name)

    def open(self, *cells, run=True):
        """Open a new notebook of these cells and run them. An error in a cell is raised."""
        notebook = self.open_file(self.write(*cells))
        if run:
            notebook.run_all()
        return notebook

    def open_file(self, path):
        """Open a notebook that is in `folder`, without running it."""
        # The theme is stored on the server, where an earlier notebook may have left it dark.
        for setting in self.folder.glob(".server/*/@jupyterlab/apputils-extension/themes.*"):
            setting.unlink()
        notebook = Notebook(self.context, path, self.url(path))
        self._notebooks.append(notebook)
        notebook.page.evaluate("jupyterapp.shell.collapseLeft()")
        return notebook

    def close_notebooks(self):
        while self._notebooks:
            self._notebooks.pop().close()


@contextmanager
def jupyterlab(context, *, notebook7=False):
    """Start JupyterLab, or Notebook 7, in a temporary folder, and yield a `Lab`."""
    module, app, route = (
        ("notebook", "JupyterNotebookApp", "notebooks/{name}")
        if notebook7
        else ("jupyterlab", "LabApp", "lab/workspaces/{workspace}/tree/{name}")
    )
    token = secrets.token_hex(16)
    options = (
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--ServerApp.port_retries=0"),
        f"--IdentityProvider.token={token}",
        f"--{app}.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LanguageServerManager.autodetect=False",
    )
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        serve(module, *options, folder=folder) as address,
    ):
        yield Lab(context, address, token, Path(folder), route)
