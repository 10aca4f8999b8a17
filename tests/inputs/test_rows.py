"""Which rows go together, which count for how much, and which group each is in."""

import numpy as np
import pandas as pd
import pytest

from ethik_widget.inputs.sample import read_sample

AGES = [30, 41, 25, 58]
SCORES = [0.1, 0.2, 0.3, 0.4]
SHUFFLED = [2, 0, 3, 1]


def read(x_index, y_index, **options):
    X, y_pred = pd.DataFrame({"age": AGES}, index=x_index), pd.Series(SCORES, index=y_index)
    return read_sample(X, y_pred, **options)


def scores_of(sample):
    return sample.outcomes.models[None].scores.tolist()


def test_the_same_labels_in_another_order_are_aligned_with_a_note():
    backwards = list("dcba")
    sample = read(
        list("abcd"),
        backwards,
        y_true=pd.Series([1, 0, 0, 0], backwards),
        sample_weight=pd.Series([2, 1, 1, 0], backwards),
        group_by=pd.Series(list("uvvv"), backwards),
    )
    assert scores_of(sample) == SCORES[::-1]
    assert sample.outcomes.truth.tolist() == [0, 0, 0, 1]
    assert sample.weights.tolist() == [0, 1, 1, 2]
    assert sample.groups.codes.tolist() == [1, 1, 1, 0]
    assert "y_pred was in another order than X: aligned by index label." in sample.notes


@pytest.mark.parametrize("indexes", [(SHUFFLED, None), (None, SHUFFLED), ([0, 1, 2, 3], SHUFFLED)])
def test_a_fresh_index_against_its_own_shuffle_gives_the_line_for_either_reading(indexes):
    with pytest.raises(ValueError, match=r"y_pred\.to_numpy\(\).*y_pred\.loc\[X\.index\]"):
        read(*indexes)


@pytest.mark.parametrize("x_index", [[17, 3, 250, 8], [0, 0, 1, 1], list("abcd")])
def test_a_fresh_index_with_other_labels_is_matched_by_position(x_index):
    sample = read(x_index, None)
    assert (scores_of(sample), sample.notes) == (SCORES, [])
    assert sample.table.index.tolist() == x_index


@pytest.mark.parametrize(
    "indexes", [([5, 6, 7, 8], [5, 6, 7, 9]), (None, [5, 6, 7, 8]), ([5, 5, 6, 6], [6, 6, 5, 5])]
)
def test_other_indexes_that_differ_are_refused_unless_rows_go_by_position(indexes):
    with pytest.raises(ValueError, match=r"indexes of X .* differ.*y_pred\.to_numpy\(\)"):
        read(*indexes)
    assert scores_of(read(*indexes, by_position=True)) == SCORES


def test_predictions_and_truth_may_not_contradict_each_other_when_x_has_no_index():
    y_pred, y_true = pd.Series(SCORES, list("abcd")), pd.Series([0, 1, 0, 1], list("dcba"))
    with pytest.raises(ValueError, match="indexes of y_pred and y_true"):
        read_sample(AGES, y_pred, y_true=y_true)


@pytest.mark.parametrize("argument", ["y_pred", "y_true", "sample_weight", "group_by"])
def test_lengths_that_differ_are_both_given(argument):
    with pytest.raises(ValueError, match=f"X has 4 rows and {argument} has 3"):
        read_sample(AGES, **{"y_pred": SCORES, argument: [0, 1, 1]})


@pytest.mark.parametrize("count", [0, 1])
def test_fewer_than_two_rows_are_refused(count):
    with pytest.raises(ValueError, match=f"X has {count} row.*at least 2"):
        read_sample(pd.DataFrame({"age": AGES[:count]}), SCORES[:count])


def test_rows_that_are_empty_throughout_are_left_out_with_a_note():
    X = pd.DataFrame({"age": [30, None, 25, None], "sex": ["F", " ", "M", None]})
    sample = read_sample(X, [0.1, None, 0.3, 0.4], y_true=["a", None, "b", "b"], group_by="sex")
    assert sample.table.index.tolist() == [0, 2, 3]
    assert scores_of(sample) == [0.1, 0.3, 0.4]
    assert "1 row empty in every column" in sample.notes[0]


def test_weights_have_mean_one_at_any_scale_and_equal_ones_are_none():
    for scale in (1e-300, 1, 8e307):
        weights = read(None, None, sample_weight=np.array([0, 1, 1, 2]) * scale).weights
        np.testing.assert_allclose(weights, [0, 1, 1, 2])
    assert read(None, None, sample_weight=[7, 7, 7, 7]).weights is None


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, -1, 1, 1], r"negative in 1 row \(the first: 1\)"),
        ([1, None, 1, np.inf], "missing or infinite in 2 rows"),
        ([0, 0, 0, 0], "all zero"),
        (list("abab"), "must be one column of numbers"),
    ],
)
def test_unusable_weights_are_refused(weights, words):
    with pytest.raises(ValueError, match=f"sample_weight.*{words}"):
        read(None, None, sample_weight=weights)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["F", " M", None, "F"], ["F", "M"]),
        ([1, 2, np.nan, 1], ["1", "2"]),
        ([False, True, None, False], ["False", "True"]),
    ],
)
def test_rows_with_no_group_are_in_none_with_a_note(cells, levels):
    X = pd.DataFrame({"age": AGES, "g": cells})
    for group_by in ("g", X["g"], cells):
        sample = read_sample(X, SCORES, group_by=group_by)
        assert (sample.groups.levels, sample.groups.codes.tolist()) == (levels, [0, 1, -1, 0])
        assert "count overall but in no group" in sample.notes[-1]


def test_too_many_groups_are_pooled_with_a_note():
    sample = read(None, None, group_by=list("abac"), max_levels=1)
    assert sample.groups.levels == ["a", "(other)"]
    assert "raise max_levels" in sample.notes[0]


@pytest.mark.parametrize(
    ("group_by", "error", "words"),
    [
        ("agee", KeyError, "did you mean 'age'"),
        ("age", ValueError, "4 different numbers.*qcut"),
        (["age", "sexx"], KeyError, "no column for group_by named .sexx."),
        (list("aaaa"), ValueError, "has 1 value"),
    ],
)
def test_unusable_groups_are_refused(group_by, error, words):
    with pytest.raises(error, match=words):
        read(None, None, group_by=group_by, max_levels=3)


def test_crossed_groups_are_the_combinations_that_occur():
    X = pd.DataFrame({"race": ["B", "W", "B", None, "W"], "sex": ["F", "M", "M", "F", "M"]})
    for group_by in (["race", "sex"], ("race", "sex"), X):
        groups = read_sample(X, [0.1, 0.2, 0.3, 0.4, 0.6], group_by=group_by).groups
        assert groups.levels == ["B / F", "B / M", "W / M"]
        assert groups.codes.tolist() == [0, 2, 1, -1, 2]


def test_an_exposure_is_kept_as_given_and_its_column_stays_a_feature():
    X = {"age": AGES, "loan": [5.0, 0, 7, 9]}
    sample = read_sample(X, SCORES, exposure="loan", sample_weight=[3, 3, 3, 3])
    assert (sample.exposure.tolist(), sample.total_weight) == (X["loan"], 12)
    assert list(sample.table.features) == ["age", "loan"]
    assert read_sample(X, SCORES, sample_weight=[1, 2, 3, 5]).total_weight == pytest.approx(11)
    assert read_sample(X, SCORES).total_weight == 4


@pytest.mark.parametrize(
    ("exposure", "words"),
    [
        ([1, -1, 1, 1], "exposure is negative in 1 row"),
        ([1, None, 1, 1], "exposure is missing"),
        ([0, 0, 0, 0], "exposure is all zero"),
        ([1, 0, 0, 0], "zero on every row that has a sample_weight"),
    ],
)
def test_an_unusable_exposure_is_refused(exposure, words):
    with pytest.raises(ValueError, match=words):
        read_sample(AGES, SCORES, exposure=exposure, sample_weight=[0, 1, 1, 1])
