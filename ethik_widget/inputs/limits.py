"""How large an input or a request may be. Each check needs only sizes, so it comes before the work.

docs/inputs.md states these figures, and a test holds the two together.
"""

MAX_CELLS = 1_000_000_000
MAX_SPARSE_CELLS = 20_000_000_000
MAX_COLUMNS = 100_000
MAX_FEATURES = 200_000
MAX_CLASSES = 1_000
MAX_GROUPS = 1_000
MAX_TAUS = 10_001
MAX_PERIODS = 1_000
MAX_SCENARIOS = 200
MAX_SUITE_INDICATORS = 200
MAX_SUITE_BYTES = 50_000_000
MAX_CONSTRAINTS = 2_000
MAX_CONSTRAINT_CELLS = 500_000_000
MAX_INDICATOR_CELLS = 500_000_000
MAX_INDICATOR_WORK = 5_000_000_000
MAX_RESULT_ROWS = 20_000_000
MAX_IMAGE_VALUES = 2_000_000_000
MAX_MAP_PIXELS = 262_144
MAX_MAP_VALUES = 50_000_000
# Beyond this, or within its inverse, a variance overflows or underflows.
LARGEST_VALUE = 1e150

_SAMPLE = "audit a random sample of the rows"


def _check(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise ValueError(f"{what} is {count:,}, past the limit of {limit:,}; {remedy}")


def check_table(n_rows: int, n_columns: int, *, sparse: bool = False, name: str = "X") -> None:
    """Refuse a table that is too large to copy or, if sparse, to go through."""
    _check(n_columns, MAX_COLUMNS, f"the number of columns of {name}", "pass fewer columns")
    _check(
        int(n_rows) * int(n_columns),
        MAX_SPARSE_CELLS if sparse else MAX_CELLS,
        f"the size of {name} ({n_rows:,} rows × {n_columns:,} columns)",
        f"{_SAMPLE}, or pass fewer columns",
    )


def check_features(count: int) -> None:
    """Refuse a table whose levels make too many features."""
    _check(count, MAX_FEATURES, "the number of features", "lower max_levels, or pass fewer columns")


def check_classes(count: int, n_rows: int = 0) -> None:
    """Refuse too many classes, or too many scores (a column per class)."""
    remedy = "merge the rare classes, or pass task='regression' if these are quantities"
    _check(count, MAX_CLASSES, "the number of classes", remedy)
    what = f"the number of scores ({n_rows:,} rows × {count:,} classes)"
    _check(int(n_rows) * int(count), MAX_INDICATOR_CELLS, what, _SAMPLE)


def check_groups(count: int) -> None:
    """Refuse a group_by with too many groups."""
    _check(count, MAX_GROUPS, "the number of groups", "lower max_levels, or merge small groups")


def check_taus(count: int) -> None:
    """Refuse too many τ on one curve."""
    _check(count, MAX_TAUS, "the number of τ", "pass fewer taus: 21 draw a smooth curve")


def check_periods(count: int) -> None:
    """Refuse too many periods to monitor."""
    _check(count, MAX_PERIODS, "the number of periods", 'group the dates, as with freq="M"')


def check_suite(scenarios: int, indicators: int) -> None:
    """Refuse a suite that no one could read the report of."""
    _check(scenarios, MAX_SCENARIOS, "the number of scenarios", "split the suite")
    _check(indicators, MAX_SUITE_INDICATORS, "the number of indicators", "split the suite")


def check_suite_file(size: int) -> None:
    """Refuse a file that is too large to be a suite."""
    _check(size, MAX_SUITE_BYTES, "the file's size in bytes", "check that it is a suite's")


def check_constraints(k: int, n: int) -> None:
    """Refuse a joint stress whose k constraints on n rows are too many to hold."""
    fewer = "stress, hold or match fewer features"
    _check(k, MAX_CONSTRAINTS, "the number of constraints", fewer)
    what = f"the size of the stress ({n:,} rows × {k:,} constraints)"
    _check(int(k) * int(n), MAX_CONSTRAINT_CELLS, what, f"{fewer}, or {_SAMPLE}")


def check_indicator_columns(count: int, n_rows: int, *, held: bool = True) -> None:
    """Refuse too many per-row columns (by indicator, class, group and model).

    More may be worked through in pieces than `held` in memory at once.
    """
    _check(
        int(count) * int(n_rows),
        MAX_INDICATOR_CELLS if held else MAX_INDICATOR_WORK,
        f"the work of these indicators ({n_rows:,} rows × {count:,} columns)",
        f"ask for fewer indicators, classes, groups or models at a time, or {_SAMPLE}",
    )


def check_result_rows(count: int) -> None:
    """Refuse a table of results, or a resample, that is too long."""
    remedy = "ask for fewer taus, features, indicators or rows at a time"
    _check(count, MAX_RESULT_ROWS, "the number of rows in the result", remedy)


def check_image_values(count: int) -> None:
    """Refuse a stack of images that is too large to copy."""
    remedy = "audit a random sample of the images, or scale them down"
    _check(count, MAX_IMAGE_VALUES, "the size of images (n × height × width × channels)", remedy)


def check_pixels(pixels: int, maps: int = 1) -> None:
    """Refuse maps that are too fine: `pixels` counts those of one map, after `patch`."""
    remedy = "pass a larger patch=, such as patch=8, to stress blocks of pixels"
    _check(pixels, MAX_MAP_PIXELS, "the number of pixels in a map", remedy)
    what = f"the size of the maps ({pixels:,} pixels × {maps:,} maps)"
    _check(int(pixels) * int(maps), MAX_MAP_VALUES, what, remedy)
