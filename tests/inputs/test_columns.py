"""Each untidy column gives the numbers of its clean twin, or is left out with the reason."""

import datetime as dt
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ethik_widget.inputs.table.reading import read_table

NAN = np.nan
DAY = 86_400
DATES = ["1970-01-02", "1970-01-04", None]


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 2


def read(cells, name="c", **options):
    """The table of one column, beside one that is always usable."""
    return read_table(pd.DataFrame({name: cells, "other": np.arange(len(cells))}), **options)


def objects(*cells):
    return pd.Series(cells, dtype=object)


def levels_of(table):
    column = table.columns["c"]
    return [column.levels[code] if code >= 0 else None for code in column.codes]


@pytest.mark.parametrize(
    "cells",
    [
        pd.array([1, None, 4], dtype="Int8"),
        pd.array([1, None, 4], dtype="Float32"),
        pd.array([1, None, 4], dtype="uint16[pyarrow]"),
        pd.array([Decimal(1), None, Decimal(4)], dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        np.array([1, NAN, 4], dtype=np.float16),
        objects(Decimal("1.0"), Decimal("NaN"), Decimal(4)),
        objects(1, pd.NA, 4.0),
        objects(np.int8(1), pd.NaT, Decimal(4)),
        objects(1, "", 4),
    ],
)
def test_numbers_of_any_type_are_numbers_with_no_note(cells):
    table = read(cells)
    np.testing.assert_equal(table.values("c"), [1, NAN, 4])
    assert table.values("c=(missing)").tolist() == [0, 1, 0]
    assert table.notes == []


@pytest.mark.parametrize("dtype", [object, "boolean", "bool[pyarrow]", "string"])
def test_a_boolean_is_one_share(dtype):
    table = read(pd.Series([True, None, False]).astype(dtype))
    np.testing.assert_equal(table.values("c"), [1, NAN, 0])
    assert [(f.name, f.unit) for f in table.features_of("c")] == [
        ("c", "share"),
        ("c=(missing)", "share"),
    ]


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1", "?", "NA", "n/a", "null", "-", "#N/A", " 2.5 "], [1, *[NAN] * 6, 2.5]),
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1,234.5", "1,000", "7"], [1234.5, 1000, 7]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000, 7]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "950"], [1234, 950]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.234", "2.345", "?"], [1.234, 2.345, NAN]),
        (["1\u202f234,5", "2\u00a0000"], [1234.5, 2000]),
        (["1'234.50", "12"], [1234.5, 12]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["$40", "-$5", "$-6", "($7)", "$52,000"], [40, -5, -6, -7, 52000]),
        (["3,50 €", "12 €"], [3.5, 12]),
        (["−3", "+4", "5-", "1e3", "2.5E-1", ".5"], [-3, 4, -5, 1000, 0.25, 0.5]),
        (["１２．５", "3"], [12.5, 3]),
        ([f"{n},5 kg" for n in range(20)], np.arange(20) + 0.5),
        ([1, "2", 3.5], [1, 2, 3.5]),
    ],
)
def test_numbers_as_text_are_numbers_with_a_note(texts, numbers):
    table = read(objects(*texts))
    np.testing.assert_equal(table.values("c"), numbers)
    assert "'c': text read as numbers" in table.notes[0]


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", pd.ArrowDtype(pa.string())])
def test_spaces_and_accents_do_not_split_a_level(dtype):
    texts = [
        " Male",
        "Male ",
        "Male\u00a0",
        "\ufeffMale\x7f",
        "Zoe\u0308",
        "Zo\u00eb",
        "",
        " ",
        None,
    ]
    table = read(pd.Series(texts, dtype=dtype))
    assert levels_of(table) == ["Male"] * 4 + ["Zo\u00eb"] * 2 + [None] * 3
    assert table.notes == []


def test_case_is_merged_into_the_commonest_spelling_with_a_note():
    table = read(["male", "Male", "Male ", "MALE", "Female"])
    assert levels_of(table) == ["Male"] * 4 + ["Female"]
    assert "'male' as 'Male'" in table.notes[0]


@pytest.mark.parametrize(
    "texts",
    [
        ["01234", "12345", "00501"],
        ["NA", "EU", "-"],
        ["1", "2", "3+"],
        ["36 months", "60 months"],
        ["192.168.100.200", "172.160.100.100"],
        ["1.2.3", "1.2.4", "2.0.0"],
        ["18-25", "26-35", "36-45"],
    ],
)
def test_codes_and_words_stay_text(texts):
    assert levels_of(read(texts)) == texts


def test_enums_are_levels():
    assert levels_of(read(objects(Colour.RED, Colour.BLUE, None))) == ["RED", "BLUE", None]


def test_a_category_keeps_its_order_and_spelling_and_drops_unused_levels():
    table = read(pd.Categorical(["a", "2", "A", " a"], categories=["a", "unused", "A", "2", " a"]))
    assert [feature.name for feature in table.select("c")] == ["c=a", "c=A", "c=2", "c= a"]
    assert levels_of(table) == ["a", "2", "A", " a"]
    assert levels_of(read(pd.Categorical([10, 2, 10]))) == ["10", "2", "10"]


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_datetime(DATES),
        pd.to_datetime(DATES).as_unit("s"),
        pd.to_datetime(DATES, utc=True).tz_convert("Asia/Tokyo"),
        pd.PeriodIndex(DATES, freq="D"),
        pd.array([dt.date(1970, 1, 2), dt.date(1970, 1, 4), None], dtype="date32[pyarrow]"),
        pd.array([DAY, 3 * DAY, None], dtype=pd.ArrowDtype(pa.timestamp("s", "Asia/Tokyo"))),
        objects(dt.date(1970, 1, 2), dt.datetime(1970, 1, 4), None),
        DATES,
        ["1970/01/02", "1970-01-04 00:00", "n/a"],
        ["1970-01-02T01:00:00+01:00", "1970-01-04T00:00:00Z", ""],
    ],
)
def test_dates_are_seconds_since_1970(cells):
    table = read(cells)
    np.testing.assert_equal(table.values("c"), [DAY, 3 * DAY, NAN])
    assert table.feature("c").unit == "date"


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_timedelta(["90min", "10h", None]),
        pd.array([5400, 36_000, None], dtype=pd.ArrowDtype(pa.duration("s"))),
        objects(dt.timedelta(minutes=90), dt.timedelta(hours=10), None),
        objects(dt.time(1, 30), dt.time(10), None),
        ["1:30:00", "10:00:00", None],
        ["0 days 01:30:00", "0 days 10:00:00", None],
    ],
)
def test_durations_are_seconds(cells):
    table = read(cells)
    np.testing.assert_equal(table.values("c"), [5400, 36_000, NAN])
    assert table.feature("c").unit == "duration"


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%d-%b-%Y %H:%M", "%B %d, %Y %H:%M"],
)
def test_dates_in_other_forms_are_read_where_one_of_them_settles_the_order(form):
    dates = pd.to_datetime(["2024-03-04 00:15", "2024-01-25 12:30", "2023-12-01 18:45"])
    assert read(dates.strftime(form)).values("c").tolist() == [date.timestamp() for date in dates]


def test_the_times_decimals_and_lists_of_polars_are_read_as_those_of_pandas():
    days = pl.Series([dt.datetime(1970, 1, 2), dt.datetime(1970, 1, 4), None])
    frame = {
        "date": days.dt.date(),
        "zoned": days.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        "wait": days - dt.datetime(1970, 1, 1),
        "decimal": [Decimal(DAY), Decimal(3 * DAY), None],
    }
    table = read_table(pl.DataFrame(frame | {"list": [[1], [2], [3]], "struct": [{"a": 1}] * 3}))
    for name in frame:
        np.testing.assert_equal(table.values(name), [DAY, 3 * DAY, NAN])
    assert list(table.left_out) == ["list", "struct"]


def test_levels_past_the_cap_are_pooled_with_a_note():
    cells = list("aaaabbbccd")
    table = read(cells, max_levels=2)
    assert levels_of(table) == [*"aaaabbb", *["(other)"] * 3]
    assert "raise max_levels" in table.notes[0]
    with pytest.raises(KeyError, match=r"pooled in 'c=\(other\)'; raise max_levels"):
        table.feature("c=d")
    assert levels_of(read(cells, max_levels=4)) == levels_of(read(cells, max_levels=None)) == cells


def test_adult_has_97_features_whether_a_question_mark_is_missing_or_a_level(adult):
    table = read_table(adult.X)
    assert (len(table.columns), len(table.features)) == (14, 97)
    assert len(read_table(adult.X.astype(object).to_numpy(na_value="?", copy=True)).features) == 97


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("c", [3, 3, 3], "constant"),
        ("c", ["a", "A ", "a"], "constant"),
        ("c", [NAN, np.inf, NAN], "all missing"),
        ("c", [None, "", " "], "all missing"),
        ("c", [f"customer {n}" for n in range(40)], "free text or an identifier"),
        ("c", [[1], [2], [3]], "lists or dicts"),
        ("c", [{"a": 1}, {"a": 2}, None], "lists or dicts"),
        ("c", [(1, 2), (3, 4), (5, 6)], "lists or dicts"),
        ("c", [1j, 2j, 3j], "complex"),
        ("c", ["1,234", "2,500", "10,000"], "ambiguous.*thousands=','"),
        ("c", ["1,5", "2.5", "3"], "mixes decimal points"),
        ("c", ["$5", "€6", "$7"], "mixes units"),
        ("c", ["12%", "0.5", "7%"], "only some of its numbers have a %"),
        ("c", [*map(str, range(40)), "<5"], "also '<5' in 1 row.*to_numeric"),
        ("c", ["01/02/2024", "03/04/2024", "05/06/2024"], "to_datetime"),
        ("c", ["2024-01-01", "2024-02-30", "2024-03-01"], "'2024-02-30' is not a date"),
        ("c", ["2024-01-01T00:00Z", "2024-01-02T00:00", None], "time zone"),
        ("c", ["13/02/2024", "02/13/2024", None], "day could be first or second"),
        ("c", ["13/02/24", "14/02/24", None], "no four-digit year"),
        ("c", objects(1, 2, 10**400), "too extreme"),
        ("c", [1, 2, 1.7e308], "too extreme"),
        ("Unnamed: 0", [7, 0, 3], "index_col=0"),
        ("customer_id", [1007, 1001, 1003], "identifier"),
        ("PassengerId", [1, 2, 3], "identifier"),
    ],
)
def test_a_column_that_is_left_out_says_why_in_a_note_and_when_asked_for(name, cells, reason):
    table = read(cells, name)
    assert list(table.features) == ["other"]
    assert f"{name!r}: left out because" in table.notes[0]
    with pytest.raises(KeyError, match=reason):
        table.select(name)


@pytest.mark.parametrize(
    ("name", "cells"), [("paid", [3, 1, 2]), ("shop_id", [1, 1, 2]), ("index", [0.5, 0.7, 0.1])]
)
def test_numbers_are_not_identifiers_unless_name_and_values_both_say_so(name, cells):
    assert read(cells, name).values(name).tolist() == cells


def test_infinities_are_missing_with_a_note():
    table = read([1, np.inf, 3, -np.inf])
    np.testing.assert_equal(table.values("c"), [1, NAN, 3, NAN])
    assert table.notes == ["Column 'c': 2 infinite values treated as missing."]


def test_one_value_among_gaps_is_a_flag():
    table = read([1, NAN, 1])
    assert [feature.name for feature in table.select("c")] == ["c=1", "c=(missing)"]


def test_many_columns_with_one_fault_share_one_note():
    table = read_table(np.column_stack([np.zeros((3, 500)), [1, 2, 3]]))
    assert len(table.notes) == 1
    assert "500 columns" in table.notes[0]
