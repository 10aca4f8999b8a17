import bqplot
import numpy as np
import pytest
from ipywidgets.widgets import widget

import ethik_widget as ew
from tests.charts.samples import IMAGE_VIEWS, TABLE_VIEWS, image_view, table_view

# The second is where ipywidgets 7 keeps them.
open_widgets = widget._instances if hasattr(widget, "_instances") else widget.Widget.widgets


class Leader:
    """Plays the part of a widget."""

    def __init__(self, figure):
        self.listeners = []
        self.plot = ew.Figure(figure.chart, figure.data, follow=self.follow).to_bqplot()

    def follow(self, listener):
        self.listeners.append(listener)
        return self.listeners.clear

    def show(self, figure):
        self.listeners[0](figure)


def check_native(figure):
    before = set(open_widgets)
    plot = figure.to_bqplot()
    assert isinstance(plot, bqplot.Figure) == (len(figure.chart.panels) == 1)
    for native, panel in zip(getattr(plot, "children", [plot]), figure.chart.panels, strict=False):
        assert isinstance(native, bqplot.Figure)
        assert len(native.marks) >= len(panel.marks) > 0
        assert list(native.axes[0].tick_labels.values()) == list(panel.x.labels)
    plot.close()
    assert set(open_widgets) <= before


@pytest.mark.parametrize("view", TABLE_VIEWS)
def test_every_view_of_a_table_is_native_and_leaves_nothing_open(audit, view):
    check_native(table_view(audit, view))


@pytest.mark.parametrize("view", IMAGE_VIEWS[:3])
def test_every_view_of_images_is_native_and_leaves_nothing_open(images, view):
    check_native(image_view(images, view))


def test_a_ranking_is_bars(audit):
    marks, table = audit.figure("ranking").to_bqplot().marks, audit.ranking()
    boxes = [one for one in marks if getattr(one, "close_path", False)]
    for side, drawn in zip(("down", "up"), boxes[1:], strict=True):
        np.testing.assert_allclose(drawn.x.sum(axis=1) / 2, table[side] - table["baseline"])


def test_marks_change_in_place_until_the_plot_is_closed(audit):
    leader = Leader(audit.figure(features="age", taus=3))
    marker = next(mark for mark in leader.plot.marks if isinstance(mark, bqplot.Scatter))
    leader.show(audit.figure(features="age", stress={"age": ew.Mean(60)}, taus=3))
    assert marker in leader.plot.marks
    assert marker.x == pytest.approx([60])
    leader.plot.close()
    assert not leader.listeners


def test_a_box_gains_and_loses_figures_and_keeps_the_others(audit):
    leader = Leader(audit.figure(features=["age", "hours"], taus=3))
    age, hours, _ = leader.plot.children
    leader.show(audit.figure(features=["hours", "income", "sex=F"], taus=3))
    assert [figure.title for figure in leader.plot.children] == ["hours", "income", "sex=F", ""]
    assert leader.plot.children[0] is hours
    assert age.comm is None


def test_a_map_gets_a_new_picture_and_the_old_one_is_closed(images):
    leader = Leader(images.figure(label=0, tau=1, placement="alone"))
    image = leader.plot.marks[0]
    old = image.image
    leader.show(images.figure(label=0, tau=-1, placement="alone"))
    assert leader.plot.marks[0] is image
    assert bytes(image.image.value) != bytes(old.value)
    assert old.comm is None
