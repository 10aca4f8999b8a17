"""bqplot's own front end draws each view, and follows a widget."""

import pytest
from playwright.sync_api import expect

# bqplot writes labels at once and again a frame later, so they must be right after that too.
SHOWS_LABELS = """([output, wanted]) => {
    const labels = [...output.querySelectorAll(".tick text")].map((label) => label.textContent);
    const right = labels.sort().join() === wanted.sort().join();
    window.rightFrames = right ? (window.rightFrames ?? 0) + 1 : 0;
    return window.rightFrames > 10 && !(window.rightFrames = 0);
}"""


@pytest.fixture(scope="module")
def notebook(lab):
    return lab.open(
        """
        import ipywidgets
        import numpy as np
        import ethik_widget as ew

        rng = np.random.default_rng(0)
        X = {"age": rng.uniform(20, 80, 300), "<b>hours</b>": rng.uniform(10, 60, 300)}
        audit = ew.Audit(X, X["age"] / 100)
        images = ew.ImageAudit(rng.random((300, 4, 4)), X["age"] / 100)
        """
    )


def test_each_kind_of_mark_is_drawn_and_names_stay_text(notebook):
    output = notebook.add_cell(
        """
        figures = [audit.figure(view, stress={"age": 0.5}) for view in ("shifts", "surface")]
        ipywidgets.VBox([figure.to_bqplot() for figure in [*figures, images.figure()]])
        """
    )
    shifts, surface, maps = (output.locator(".bqplot.figure").nth(i) for i in range(3))
    expect(shifts.locator(".tick text", has_text="<b>hours</b>")).to_have_count(1)
    expect(shifts).to_contain_text("Stress: age τ=+0.5")
    expect(surface.locator("path.line").nth(11 * 11 - 1)).to_be_attached()
    expect(maps.locator("image")).to_have_count(2)
    assert not notebook.errors


def test_a_linked_figure_keeps_its_line_and_rewrites_its_text(notebook):
    output = notebook.add_cell(
        """
        widget = ew.explore(audit, features="age", stress={"age": -0.5})
        widget.figure().to_bqplot()
        """
    )
    expect(output).to_contain_text("τ = −0.5")
    line = output.locator("path.line").last.element_handle()
    notebook.run("widget.stress = {'age': 0.5}")
    expect(output).to_contain_text("τ = +0.5")
    assert line.evaluate("path => path.isConnected")
    assert not notebook.errors


@pytest.mark.parametrize(
    ("view", "changes"),
    [
        ("influence", ["indicator = 'mean'", "indicator = 'variance'", "indicator = 'mae'"]),
        ("ranking", ["indicator = 'variance'", "indicator = 'mean'"]),
    ],
)
def test_linked_axes_show_the_figures_own_labels_after_each_change(notebook, view, changes):
    output = notebook.add_cell(
        f"""
        small = X["age"] / 4e4  # Python and JavaScript write such numbers differently.
        truth = small + X["<b>hours</b>"] / 4e4
        linked = ew.explore(X, small, y_true=truth, features="age", indicator="rmse")
        linked.figure({view!r}).to_bqplot()
        """
    )
    expect(output.locator(".tick").first).to_be_attached()
    # One change at a time, then all within one frame.
    for batch in (*([change] for change in changes), changes[::-1]):
        notebook.run("\n".join(f"linked.{change}" for change in batch))
        panel = f"linked.figure({view!r}).chart.panels[0]"
        wanted = notebook.eval(f"[*{panel}.x.labels, *{panel}.y.labels]")
        notebook.page.wait_for_function(SHOWS_LABELS, arg=[output.element_handle(), wanted])
