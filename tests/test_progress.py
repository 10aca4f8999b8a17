"""The progress bar, on a clock that the test winds, and work shared among threads."""

import itertools
from types import SimpleNamespace

import pytest

from ethik_widget import progress as progress_module
from ethik_widget.progress import progress


@pytest.mark.parametrize(
    ("seconds_each", "total", "shown"), [(0.01, 50, False), (0.5, 5, False), (1, 50, True)]
)
def test_a_bar_shows_only_with_much_time_spent_and_much_left(
    monkeypatch, capsys, seconds_each, total, shown
):
    clock = SimpleNamespace(monotonic=itertools.count(0, seconds_each).__next__)
    monkeypatch.setattr(progress_module, "time", clock)
    assert list(progress(range(total), total, "Counting")) == list(range(total))
    assert ("Counting" in capsys.readouterr().err) == shown
