import pytest

from ethik_widget import datasets


@pytest.fixture(scope="session")
def adult():
    """Adult with its scores, shared by all the tests: copy it before changing it."""
    return datasets.adult()
