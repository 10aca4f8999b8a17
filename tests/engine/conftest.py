import pytest

from ethik_widget.engine import fast


@pytest.fixture(params=["numpy", "compiled"])
def path(request, monkeypatch):
    if request.param == "compiled":
        pytest.importorskip("numba")
        assert fast.load()
    else:
        monkeypatch.setattr(fast, "_kernels", None)
        monkeypatch.setattr(fast, "_was_tried", True)
