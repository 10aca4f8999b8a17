import pytest

from ethik_widget.engine.rows import ordered
from ethik_widget.inputs.partitions import graph, table


@pytest.fixture(autouse=True, scope="module")
def as_on_a_long_table():
    """The kernel holds a tenth of the rows, and no column is fetched whole."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "DRAWN_ROWS", 2500)
        patch.setattr(table, "BLOCK_ROWS", 6000)
        patch.setattr(ordered, "MOST_FETCHED", 2000)
        yield


@pytest.fixture
def passes(monkeypatch):
    """The columns that each pass reads."""
    made, run = [], graph.Runner.run

    def counted(self, frame, *arguments):
        made.append(list(frame.columns))
        return run(self, frame, *arguments)

    monkeypatch.setattr(graph.Runner, "run", counted)
    return made
