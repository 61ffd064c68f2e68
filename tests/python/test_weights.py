"""Weights of inputs and classes, against scikit-learn's solvers on the same vectors."""

import numpy as np
import pytest
from python_support import EFV, run
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

import efv

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.permutation(np.repeat([0, 1, 2], [90, 20, 10]))
SETS = [(RANDOM.normal(size=(12, 4)) + 0.5 * np.eye(4)[y]).astype(np.float32) for y in LABELS]
WEIGHTS = RANDOM.integers(4, size=len(SETS))
INDICATOR = np.c_[LABELS == 1, (LABELS == 2) | (RANDOM.random(len(SETS)) < 0.1)].astype(int)


@pytest.fixture(scope="module")
def plain():
    vocabulary = efv.FisherVector("gaussian", 2, cardinality=False).fit(SETS).model_
    return efv.DescriptorClassifier(vocabulary=vocabulary, c=3, threads=1)


def changed(estimator, **parameters):
    return clone(estimator).set_params(**parameters)


def expected_scores(fitted, targets, weights):
    vectors = fitted.encode(SETS).astype(float)
    svm = LinearSVC(C=fitted.c, dual=False, tol=1e-9).fit(vectors, targets, weights)
    return svm.decision_function(vectors)


def assert_scores(fitted, expected):
    np.testing.assert_allclose(fitted.decision_function(SETS), expected, atol=0.02)


@pytest.mark.parametrize("class_weight", [None, "balanced", {2: 7, 0: 0.5}])
def test_classes_and_inputs_weigh_as_in_scikit_learn(plain, class_weight):
    weights = WEIGHTS * compute_sample_weight(class_weight, LABELS)
    if class_weight == "balanced":
        weights = WEIGHTS * WEIGHTS.sum() / (3 * np.bincount(LABELS, WEIGHTS)[LABELS])
    fitted = changed(plain, class_weight=class_weight).fit(SETS, LABELS, sample_weight=WEIGHTS)
    assert_scores(fitted, expected_scores(fitted, LABELS, weights))


def test_least_squares_is_weighted_ridge_regression(plain):
    fitted = changed(plain, loss="squared").fit(SETS, LABELS, sample_weight=WEIGHTS)
    rows = np.c_[fitted.encode(SETS), np.ones(len(SETS))]
    ridge = Ridge(1 / 6, fit_intercept=False).fit(rows, 2 * np.eye(3)[LABELS] - 1, WEIGHTS)
    assert_scores(fitted, ridge.predict(rows))


@pytest.mark.parametrize("class_weight", ["balanced", {1: 5}])
def test_each_label_is_weighed_against_the_inputs_that_lack_it(plain, class_weight):
    fitted = changed(plain, class_weight=class_weight).fit(SETS, INDICATOR)
    conventions = ["balanced"] * 2 if class_weight == "balanced" else [None, {1: 5}]
    columns = [
        expected_scores(fitted, column, compute_sample_weight(convention, column))
        for column, convention in zip(INDICATOR.T, conventions, strict=True)
    ]
    assert_scores(fitted, np.transpose(columns))


@pytest.mark.filterwarnings("ignore:.*near-duplicates")
@pytest.mark.parametrize("y", [LABELS, INDICATOR], ids=["exclusive", "multi-label"])
@pytest.mark.parametrize("settings", [{}, {"balance": True}, {"l2": False}], ids=str)
def test_a_weight_is_a_number_of_repeats(plain, y, settings):
    rows = np.repeat(np.arange(len(SETS)), WEIGHTS)
    repeated = changed(plain, **settings).fit([SETS[i] for i in rows], y[rows])
    weighted = changed(plain, **settings).fit(SETS, y, sample_weight=WEIGHTS)
    assert_scores(weighted, repeated.decision_function(SETS))


def test_inputs_of_no_weight_play_no_part_in_choosing_c(plain):
    rows = np.flatnonzero(WEIGHTS)
    wrong = np.where(WEIGHTS, LABELS, 2)
    without = changed(plain, c="auto").fit([SETS[i] for i in rows], LABELS[rows])
    weighted = changed(plain, c="auto").fit(SETS, wrong, sample_weight=WEIGHTS > 0)
    np.testing.assert_array_equal(weighted.decision_function(SETS), without.decision_function(SETS))


@pytest.mark.parametrize("unit", [4.0**-40, 4.0**40])
def test_the_unit_of_the_weights_is_taken_up_by_c(plain, unit):
    usual = changed(plain, c="auto").fit(SETS, LABELS, sample_weight=WEIGHTS)
    scaled = changed(plain, c="auto").fit(SETS, LABELS, sample_weight=WEIGHTS * unit)
    assert_scores(scaled, usual.decision_function(SETS))


def test_the_command_balances_as_python_does(plain, tmp_path):
    for index, (rows, label) in enumerate(zip(SETS, LABELS, strict=True)):
        (tmp_path / "data" / str(label)).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / str(label) / f"{index}.npy", rows)
    plain.vocabulary.save(tmp_path / "v.efv")
    options = "--vocabulary", "v.efv", "--c", 3, "--balance", "-o", "m.efv"
    run(EFV, "train", "data", *options, cwd=tmp_path)
    fitted = changed(plain, class_weight="balanced").fit(SETS, LABELS)
    assert_scores(efv.load(tmp_path / "m.efv"), fitted.decision_function(SETS))


def test_crossval_learns_with_the_weights(plain):
    rare = changed(plain, class_weight={0: 1e-3, 1: 1e-3, 2: 1, "absent": 1})
    assert rare.crossval(SETS, LABELS)["accuracy"] < 0.3 < plain.crossval(SETS, LABELS)["accuracy"]


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, WEIGHTS[1:], "120 inputs but 119 weights"),
        (None, WEIGHTS[:, None], "one number an input"),
        (None, -1, "input 0: the weight must be from 0"),
        (None, np.r_[WEIGHTS[1:], np.nan], "input 119: the weight"),
        (None, 0, "every input has a weight of zero"),
        ({1: 0}, LABELS > 0, "only the class '2'"),
        ({5: 2}, None, "no class '5'"),
        ({1: np.inf}, None, "class '1': the weight"),
        ("even", None, "class_weight must be"),
    ],
)
def test_weights_that_are_refused(plain, class_weight, sample_weight, message):
    with pytest.raises(ValueError, match=message):
        changed(plain, class_weight=class_weight).fit(SETS, LABELS, sample_weight=sample_weight)
