import pytest

from ethik_widget import datasets
from ethik_widget.solver import fast


@pytest.fixture(scope="session", autouse=True)
def no_loading_in_the_background():
    """Compiled passes that arrived in the middle of a test would change last digits at random."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fast, "_asked", True)
        yield


@pytest.fixture(scope="session")
def adult():
    """Adult with its scores, shared by all the tests: copy it before changing it."""
    return datasets.adult()
