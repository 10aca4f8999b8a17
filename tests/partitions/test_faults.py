"""What cannot be done, or goes wrong, gives an error that says what; and nothing is lost."""

import _thread
import signal
import sys
import threading
import time

import dask.dataframe as dd
import numpy as np
import pytest

import ethik_widget as ew
from ethik_widget.cache import Cache
from ethik_widget.engine.rows.passes import batched
from tests.partitions.tables import in_parts, loans
from tests.widget.table_page import Page

TABLE = loans(9000)[["age", "loan", "region", "score", "default"]]
JOINT = {"age": 0.3, "loan": 0.2}


@pytest.fixture
def folder(tmp_path):
    dd.from_pandas(TABLE, 6).to_parquet(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda audit: audit.curves("age", np.average), "the function average"),
        (lambda audit: audit.partial_dependence("age", len), "partial dependence"),
        (lambda audit: audit.figure(scale="rank"), 'scale="rank"'),
        (lambda audit: audit.stress({}).resample(), "a resample"),
    ],
)
def test_what_needs_all_the_rows_is_refused_by_name(call, name):
    with pytest.raises(ValueError, match=rf"{name}.* needs all the rows.*table\.sample\("):
        call(ew.Audit(in_parts(TABLE), "score"))


def test_dask_without_the_extra_gives_the_command_before_the_table_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "greenlet", None)
    with pytest.raises(ImportError, match="pip install greenlet"):
        ew.Audit(in_parts(TABLE), "score")


def test_arguments_are_columns_or_dask_series():
    with pytest.raises(TypeError, match="y_pred is a column's name or a Dask series"):
        ew.Audit(in_parts(TABLE), TABLE["score"])
    with pytest.raises(KeyError, match="score"):
        ew.Audit(in_parts(TABLE), "scor")
    with pytest.raises(ValueError, match="X has 0 rows"):
        ew.Audit(in_parts(TABLE[:0]), "score")


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("score", np.nan, "y_pred is missing or infinite.*8990"),
        ("loan", -1.0, "exposure is negative.*8990"),
        ("default", 7, r"3 classes \(0, 1, 7\)"),
    ],
)
def test_a_bad_value_in_a_late_partition_is_named(column, value, words):
    table = TABLE.copy()
    table.loc[8990, column] = value
    with pytest.raises(ValueError, match=words):
        ew.Audit(in_parts(table), "score", y_true="default", exposure="loan", task="binary")


def test_text_in_a_late_partition_of_numbers_is_named():
    table = TABLE.astype({"age": object})
    table.loc[8990, "age"] = "old"
    frame = dd.from_map(
        lambda at: table.iloc[at : at + 3000],
        [0, 3000, 6000],
        meta=TABLE[:0],
        enforce_metadata=False,
    )
    with pytest.raises(ValueError, match=r"rows 6000 to 8999.*'age'.*old"):
        ew.Audit(frame, "score")


def test_a_file_that_cannot_be_read_is_named_and_the_widget_keeps_its_state(folder):
    w = ew.explore(dd.read_parquet(folder), "score", features=["age", "loan"], stress={"age": 0.3})
    page, before, path = Page(w), w._glance["values"], folder / "part.4.parquet"
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    page.move(stress={"loan": 0.2})
    assert "partition 4 of the table cannot be read" in page.request("settle")["error"]
    assert (w.stress, w._glance["values"], w._glance["sampled"]) == ({"age": 0.3}, before, 0)
    with pytest.raises(ValueError, match="partition 4"):
        w.stress = JOINT
    path.write_bytes(whole)
    w.stress = JOINT
    assert w.scenario.value("mean") == pytest.approx(
        ew.Audit(TABLE, "score").stress(JOINT).value("mean")
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda part: part.assign(age=part["age"] * 1.0000001), "the values of 'age'"),
        (lambda part: part.assign(region="north"), "the values of 'region'"),
        (lambda part: part.assign(region="west"), "the values of 'region'"),
        (lambda part: part.iloc[1:], "the number of rows"),
    ],
)
def test_data_that_change_between_passes_are_not_mixed(change, words):
    parts = [TABLE[:4000], TABLE[4000:]]
    audit = ew.Audit(dd.from_map(_Reader(parts), [0, 1], meta=TABLE[:0]), "score")
    parts[0] = change(parts[0])
    with pytest.raises(ValueError, match=f"has changed.*{words}"):
        audit.stress({"age": 0.3, "region=east": 0.1})
    with pytest.raises(ValueError, match="has changed"):
        audit.report(ew.Suite({"one": {"age": 0.3, "region=east": 0.1}}))


class _Reader:
    """Gives what a list holds when it is asked; `gate` holds it up."""

    def __init__(self, parts):
        self.parts, self.gate, self.calls = parts, threading.Event(), 0
        self.gate.set()

    def __call__(self, at):
        self.calls += 1
        assert self.gate.wait(60)
        return self.parts[at]

    def __dask_tokenize__(self):
        return id(self), time.time()


def in_thirty():
    reader = _Reader([TABLE[at : at + 300] for at in range(0, 9000, 300)])
    return reader, dd.from_map(reader, range(30), meta=TABLE[:0])


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def interruptible():
    """A job that a script puts in the background starts with interrupts ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_leaves_the_audit_usable(interruptible):
    reader, frame = in_thirty()
    audit = ew.Audit(frame, "score")
    reader.gate.clear()
    reader.calls = 0

    def interrupt():
        until(lambda: reader.calls)
        _thread.interrupt_main()
        reader.gate.set()

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        audit.curves(["age", "region"], given={"loan": 0.2}, taus=3)
    assert audit.stress(JOINT).kl == pytest.approx(ew.Audit(TABLE, "score").stress(JOINT).kl)


def test_items_of_a_batch_that_ask_one_cache_share_their_passes(passes):
    audit, cache = ew.Audit(in_parts(TABLE), "score"), Cache(1000)
    passes.clear()
    alone, count = audit.stress(JOINT).kl, len(passes)
    found = batched(lambda _: cache.get("kl", lambda: audit.stress(JOINT).kl), range(3))
    assert found == pytest.approx([alone] * 3)
    assert len(passes) <= 2 * count


def test_a_drag_is_provisional_then_exact_and_a_newer_move_stops_the_older_pass():
    reader, frame = in_thirty()
    w, twin = (
        ew.explore(X, "score", y_true="default", features=["age", "loan"]) for X in (frame, TABLE)
    )
    page = Page(w)
    reader.gate.clear()
    reader.calls = 0
    page.move(stress=JOINT)
    twin.stress = JOINT
    shown, exact = w._glance["values"][0]["after"], twin._glance["values"][0]["after"]
    assert (reader.calls, shown[0], w._glance["sampled"] > 0) == (0, "≈", True)
    assert float(shown.strip("≈%")) == pytest.approx(float(exact.strip("%")), abs=1)

    w._receive({"page": "p", "request": 99, "name": "settle"})
    until(lambda: reader.calls)
    page.move(stress={"loan": 0.4})
    # The pass stops once the partitions that are being read are in.
    reader.gate.set()
    until(lambda: not any(t.name.endswith("(<lambda>)") for t in threading.enumerate()))
    assert reader.calls < 30

    page.request("settle")
    twin.stress = JOINT | {"loan": 0.4}
    assert (w._glance["sampled"], w._glance["values"]) == (0, twin._glance["values"])
    ours, theirs = (Page(one).result("summary") for one in (w, twin))
    assert (ours["shifts"], ours["values"][0]) == (theirs["shifts"], theirs["values"][0])


def test_files_are_exact_while_the_screen_is_provisional():
    w, twin = (ew.explore(X, "score", features=["age", "loan"]) for X in (in_parts(TABLE), TABLE))
    Page(w).move(stress=JOINT)
    twin.stress = JOINT
    assert w._glance["sampled"]
    assert w.figure().chart.caption == twin.figure().chart.caption
    assert w.figure().data["value"].to_numpy() == pytest.approx(
        twin.figure().data["value"], abs=1e-7
    )
    ours, theirs = w._page_answers(), twin._page_answers()
    assert (ours["values"][0], ours["drift"][0]["mean"]) == (
        theirs["values"][0],
        theirs["drift"][0]["mean"],
    )
