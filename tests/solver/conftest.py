import pytest

from ethik_widget.solver import fast


@pytest.fixture(params=["numpy", "compiled"])
def path(request, monkeypatch):
    if request.param == "compiled":
        pytest.importorskip("numba")
        assert fast.load()
    else:
        monkeypatch.setattr(fast, "_kernels", None)
