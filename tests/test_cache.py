import numpy as np
import pandas as pd
import pytest

from ethik_widget.cache import MB, Cache, Shared, size_of


def test_the_results_used_longest_ago_go_when_the_bytes_run_out():
    cache = Cache(3 * MB + 10_000)
    for key in "abcad":
        cache.get(key, lambda: np.zeros(MB // 8))
    assert [cache.peek(key) is not None for key in "abcd"] == [True, False, True, True]
    cache.get("huge", lambda: np.zeros(MB))
    assert [key for key in [*"abcd", "huge"] if cache.peek(key) is not None] == ["huge"]


def test_a_result_that_grows_after_it_is_kept_is_measured_again():
    cache = Cache(MB)
    cache.get("first", list).append(np.zeros(MB))
    cache.get("second", list)
    assert cache.peek("first") is None


def test_tables_count_and_what_is_shared_does_not():
    whole, values = Shared(), np.zeros(MB // 8)
    whole.rows = np.zeros(MB)
    result = {"table": pd.DataFrame({"x": values}), "twice": (values, values), "of": whole}
    assert size_of(result) == pytest.approx(2 * MB, rel=0.01)
