"""The indicators of validators, actuaries and fairness auditors, against other libraries."""

import numpy as np
import pytest
from fairlearn import metrics as fair
from scipy import stats
from sklearn import metrics

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people()
SCORE = SCORE.round(2).clip(0.01, 0.99)
LABELS = 1 * (SCORE >= 0.5)
STRESS = {"age": 0.6, "town=west": 0.3}
RNG = np.random.default_rng(1)
WEIGHT, EXPOSURE = RNG.gamma(2, size=len(X)), RNG.lognormal(3, 1, len(X))
RATE = np.exp(X["age"].to_numpy() / 40) / 3
CLAIMS, COSTS = RNG.poisson(RATE), RNG.gamma(2, RATE / 2)
OPTIONS = {
    "plain": {},
    "weighted": {"sample_weight": WEIGHT},
    "exposed": {"sample_weight": WEIGHT, "exposure": EXPOSURE},
}
with_options = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)


def counts(scenario, options):
    """Weight × exposure, with the weights summing to what they did."""
    total = options.get("sample_weight", np.ones(len(X))).sum()
    return scenario.weights.to_numpy() * total / len(X) * options.get("exposure", 1)


def values(scenario, names):
    return {name: scenario.value(name) for name in names}


def ks(truth, score, w):
    fpr, tpr, _ = metrics.roc_curve(truth, score, sample_weight=w, drop_intermediate=False)
    return np.abs(tpr - fpr).max()


@with_options
def test_classification(options):
    scenario = ew.Audit(X, SCORE, y_true=TRUTH, **options).stress(STRESS)
    w = counts(scenario, options)
    expected = {
        "total": w @ SCORE,
        "observed_total": w @ TRUTH,
        "ae_ratio": (w @ TRUTH) / (w @ SCORE),
        "bias": np.average(SCORE - TRUTH, weights=w),
        "mean": np.average(SCORE, weights=w),
        "accuracy": metrics.accuracy_score(TRUTH, LABELS, sample_weight=w),
        "gini": 2 * metrics.roc_auc_score(TRUTH, SCORE, sample_weight=w) - 1,
        "ks": ks(TRUTH, SCORE, w),
        "average_precision": metrics.average_precision_score(TRUTH, SCORE, sample_weight=w),
        "balanced_accuracy": metrics.balanced_accuracy_score(TRUTH, LABELS, sample_weight=w),
        "fnr": fair.false_negative_rate(TRUTH, LABELS, sample_weight=w),
        "tnr": fair.true_negative_rate(TRUTH, LABELS, sample_weight=w),
        "mcc": metrics.matthews_corrcoef(TRUTH, LABELS, sample_weight=w),
        metrics.f1_score: metrics.f1_score(TRUTH, LABELS, sample_weight=w),
    }
    assert values(scenario, expected) == pytest.approx(expected)


def test_ks_is_scipys_whichever_way_the_score_runs():
    expected = stats.ks_2samp(SCORE[TRUTH == 1], SCORE[TRUTH == 0]).statistic
    for score in (SCORE, 1 - SCORE):
        assert ew.Audit(X, score, y_true=TRUTH).stress({}).value("ks") == pytest.approx(expected)


@with_options
def test_several_classes(options):
    scores = np.random.default_rng(2).dirichlet([1, 1, 1], len(X))
    truth = (scores.cumsum(axis=1) < RNG.random((len(X), 1))).sum(axis=1)
    scenario = ew.Audit(X, scores, y_true=truth, group_by="sex", **options).stress(STRESS)
    w, labels = counts(scenario, options) * (X["sex"] == "F"), scores.argmax(axis=1)
    for name, function in {
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "mcc": metrics.matthews_corrcoef,
    }.items():
        expected = function(truth, labels, sample_weight=w)
        assert scenario.value(name, group="F") == pytest.approx(expected)
    expected = metrics.average_precision_score(truth == 2, scores[:, 2], sample_weight=w)
    assert scenario.value("average_precision", label=2, group="F") == pytest.approx(expected)
    assert scenario.value("total", label=2, group="F") == pytest.approx(w @ scores[:, 2])


@with_options
def test_regression_with_some_outcomes_unknown(options):
    known = np.arange(len(X)) % 5 > 0
    for name, function, truth in [
        ("poisson_deviance", metrics.mean_poisson_deviance, CLAIMS),
        ("gamma_deviance", metrics.mean_gamma_deviance, COSTS),
        ("mape", metrics.mean_absolute_percentage_error, COSTS),
    ]:
        audit = ew.Audit(X, RATE, y_true=np.where(known, truth, np.nan), **options)
        scenario = audit.stress(STRESS)
        w = counts(scenario, options)
        expected = function(truth[known], RATE[known], sample_weight=w[known])
        assert scenario.value(name) == pytest.approx(expected)
        assert scenario.value("total") == pytest.approx(w @ RATE)
        assert scenario.value("ae_ratio") == pytest.approx(
            w @ (truth * known) / (w @ (RATE * known))
        )


def test_equal_sample_weights_scale_a_total():
    audit = ew.Audit(X, SCORE, sample_weight=np.full(len(X), 10))
    assert audit.stress({}).value("total") == pytest.approx(10 * SCORE.sum())


@pytest.mark.parametrize("of", ["prediction", "outcome", "error"])
def test_tails_with_whole_weights_are_those_of_the_repeated_rows(of):
    repeats = np.random.default_rng(3).integers(0, 4, len(X))
    repeats[0] += -repeats.sum() % 20
    scenario = ew.Audit(X, RATE, y_true=CLAIMS, sample_weight=repeats).stress({})
    column = {"prediction": RATE, "outcome": CLAIMS, "error": np.abs(RATE - CLAIMS)}[of]
    rows = np.sort(np.repeat(column, repeats))
    assert scenario.value(ew.VaR(0.95, of)) == np.quantile(rows, 0.95, method="inverted_cdf")
    top = rows[-len(rows) // 20 :].mean()
    assert scenario.value(ew.Shortfall(0.95, of=of)) == pytest.approx(top)


@with_options
def test_gaps_of_any_indicator_are_fairlearns(options):
    scenario = ew.Audit(X, SCORE, y_true=TRUTH, group_by="town", **options).stress(STRESS)
    for name, function, given in [
        ("fpr", fair.false_positive_rate, LABELS),
        ("auc", metrics.roc_auc_score, SCORE),
        (metrics.f1_score, metrics.f1_score, LABELS),
    ]:
        frame = fair.MetricFrame(
            metrics=function,
            y_true=TRUTH,
            y_pred=given,
            sensitive_features=X["town"].tolist(),
            sample_params={"sample_weight": counts(scenario, options)},
        )
        assert scenario.value(ew.Gap(name)) == pytest.approx(frame.difference())
        assert scenario.value(ew.Gap(name, ratio=True)) == pytest.approx(frame.ratio())
        own, others = frame.by_group["north"], frame.by_group.drop("north")
        for ratio, expected in ((False, others - own), (True, others / own)):
            table = scenario.indicators(names=ew.Gap(name, reference="north", ratio=ratio))
            found = table.set_index("group")["value"].to_dict()
            assert found == pytest.approx(expected.to_dict())


def test_small_groups_are_passed_over_with_a_note():
    groups = np.where(np.arange(len(X)) < 12, "tiny", X["sex"])
    score = np.where(groups == "tiny", 0.99, SCORE)
    audit = ew.Audit(X, score, group_by=groups)
    rates = {group: (score[groups == group] >= 0.5).mean() for group in ("F", "M")}
    scenario = audit.stress({})
    assert scenario.value(ew.Gap("positive_rate")) == pytest.approx(abs(rates["F"] - rates["M"]))
    assert any("'tiny'" in note and "30 rows" in note for note in audit.notes)
    everyone = pytest.approx(1 - min(rates.values()))
    assert scenario.value(ew.Gap("positive_rate", min_rows=0)) == everyone
    assert scenario.value("parity_gap") == everyone


EVERY_KIND = [
    *("total", "ae_ratio", "gini", "ks", "average_precision", "balanced_accuracy", "mcc"),
    *(ew.Shortfall(0.9, "error"), ew.Gap("auc"), ew.Gap("fnr", reference="F", ratio=True)),
]


@pytest.mark.parametrize("indicator", [*EVERY_KIND, ew.VaR(0.9)], ids=str)
def test_a_curve_passes_through_the_scenarios_values(indicator):
    audit = ew.Audit(X, SCORE, y_true=TRUTH, group_by="sex", **OPTIONS["exposed"])
    for feature in ("income", "town=west"):
        curve = audit.curves(feature, indicator, taus=[-0.8, 0, 0.5]).drop_duplicates("tau")
        expected = [audit.stress({feature: tau}).value(indicator) for tau in curve["tau"]]
        assert curve["value"].tolist() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("indicator", EVERY_KIND, ids=str)
def test_an_influence_function_is_the_slope_of_the_value(indicator):
    audit = ew.Audit(X, SCORE, y_true=TRUTH, group_by="sex", exposure=EXPOSURE)
    measures = audit._study.measures(indicator, group=None)
    shares, push = WEIGHT / WEIGHT.sum(), np.random.default_rng(4).normal(size=len(X))
    push = 1e-6 * shares * (push - shares @ push)
    up, down = (measures.evaluate(shares + sign * push)[0] for sign in (1, -1))
    assert measures.influence(0, shares) @ push == pytest.approx((up - down) / 2, rel=1e-4)


def test_a_ratio_with_nothing_under_it_is_nan_and_not_ok():
    audit = ew.Audit(X, SCORE * 0.1, y_true=TRUTH, group_by="sex")
    table = audit.stress({}).indicators(names=["mcc", ew.Gap("fpr", ratio=True)])
    assert table["value"].isna().all()
    assert "ok" not in set(table["status"][table["indicator"] == "mcc"])


@pytest.mark.parametrize(
    ("predicted", "truth", "indicator", "error", "words"),
    [
        (RATE, CLAIMS, "gamma_deviance", ValueError, "above 0, and y_true has .* such as 0"),
        (RATE - 1, CLAIMS, "poisson_deviance", ValueError, "y_pred has .* such as -"),
        (RATE, CLAIMS, "mape", ValueError, "other than 0"),
        (SCORE, TRUTH, ew.Gap("fpr", reference="W"), KeyError, "reference=.*'F', 'M'"),
        (SCORE, TRUTH, ew.Gap("fpr", min_rows=10**6), ValueError, "lower min_rows"),
        (SCORE, TRUTH, ew.Gap("fpr_gap"), ValueError, "compares the groups already"),
        (SCORE, TRUTH, ew.VaR(0.9, "outcome"), ValueError, "does not apply to a binary"),
        (SCORE, None, ew.VaR(0.9, "error"), ValueError, "pass y_true="),
    ],
)
def test_what_cannot_be_had_names_the_cause(predicted, truth, indicator, error, words):
    audit = ew.Audit(X, predicted, y_true=truth, group_by="sex")
    assert indicator not in audit.indicators
    with pytest.raises(error, match=words):
        audit.stress({}).value(indicator)


def test_a_gap_to_a_reference_asks_for_the_group():
    scenario = ew.Audit(X, SCORE, group_by="town").stress({})
    gap = ew.Gap("mean", reference="north")
    with pytest.raises(ValueError, match="pass group=, one of 'east', 'west'"):
        scenario.value(gap)
    with pytest.raises(ValueError, match="its reference"):
        scenario.value(gap, group="north")


def test_a_level_written_as_a_percentage_is_refused():
    with pytest.raises(ValueError, match=r"write 99% as 0\.99"):
        ew.VaR(99)
