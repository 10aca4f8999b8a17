"""The widget on a table in partitions: provisional during a drag, and exact after it."""

from playwright.sync_api import expect

from tests.browser.accessibility import serious_findings

# No partition is read while the gate is shut, so that a pass can be seen under way.
SETUP = """
    import threading
    import dask, dask.dataframe as dd, numpy as np, pandas as pd, ethik_widget as ew
    rng, n = np.random.default_rng(0), 200_000
    whole = pd.DataFrame({"age": rng.uniform(18, 80, n), "hours": rng.normal(40, 8, n)})
    whole["score"] = 1 / (1 + np.exp(-(whole["age"] - 50) / 12 - (whole["hours"] - 40) / 10))
    whole["default"] = rng.random(n) < whole["score"]
    gate, broken = threading.Event(), []
    gate.set()

    def read(at):
        gate.wait()
        if broken:
            raise OSError("the disk is gone")
        return whole.iloc[at : at + n // 4]

    parts = [dask.delayed(read)(at) for at in range(0, n, n // 4)]
    table = dd.from_delayed(parts, meta=whole.iloc[:0])
    large = ew.explore(table, "score", y_true="default")
    large
"""


def test_two_sliders_are_provisional_then_exact_and_a_fault_keeps_the_last_state(session):
    notebook, widget = session
    number, state = widget.locator(".ew-chosen .ew-after"), widget.locator(".ew-pass")
    age, hours = (widget.get_by_role("slider", name=name) for name in ("age", "hours"))
    age.fill("0.5")
    expect(state).to_have_text("Exact, from all the rows.", timeout=60_000)

    notebook.run("gate.clear()")
    hours.fill("-0.4")
    expect(state).to_contain_text("Provisional, from")
    expect(number).to_contain_text("≈")
    assert not serious_findings(notebook.page)

    notebook.run("gate.set()")
    expect(state).to_have_text("Exact, from all the rows.", timeout=60_000)
    exact = notebook.eval(
        "ew.Audit(whole, 'score', y_true='default').stress(large.stress).value('mean')"
    )
    expect(number).to_have_text(f"{exact:.1%}")
    expect(widget).to_have_attribute("data-settled", "true", timeout=60_000)

    notebook.run("broken.append(True)")
    hours.fill("0.7")
    expect(widget).to_contain_text("the disk is gone")
    expect(number).to_have_text(f"{exact:.1%}")
    expect(hours).to_have_value("-0.4")
    assert notebook.eval("large.stress") == {"age": 0.5, "hours": -0.4}
