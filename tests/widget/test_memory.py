import gc
import weakref

import ethik_widget as ew
from tests.widget.blobs import blobs
from tests.widget.table_page import Page, explore


def used_table():
    w = explore(features=["age"])
    assert Page(w).move(stress={"age": 0.5}) is None
    return w


def used_images():
    w = ew.explore(*blobs()[:2])
    assert Page(w).move(tau=0.5) is None
    return w


def test_a_hundred_widgets_that_were_shown_and_closed_are_freed():
    references = []
    for make in [used_table, used_images] * 50:
        w = make()
        w._ipython_display_()
        references += map(weakref.ref, (w, w.audit, w.layout, w.scenario))
        w.close()
    del w
    gc.collect()
    assert [reference() for reference in references if reference()] == []
