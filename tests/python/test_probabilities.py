import pickle

import numpy as np
import pytest
from python_support import ROOT, labelled_sets
from sklearn.calibration import calibration_curve

import efv


def noisy_sets(members, seed, shift=0.45):
    """A set for each row of an indicator matrix, shifted too little to be told apart for sure."""
    random = np.random.default_rng(seed)
    return random.normal(size=(len(members), 16, members.shape[1])) + shift * members[:, None]


def draw(count, seed, multilabel):
    random = np.random.default_rng(seed)
    if multilabel:
        members = (random.random((count, 4)) < [0.4, 0.3, 0.2, 0.1]).astype(int)
        return noisy_sets(members, seed + 1), members, members
    labels = random.choice(4, count, p=[0.4, 0.3, 0.2, 0.1])
    members = np.eye(4, dtype=int)[labels]
    return noisy_sets(members, seed + 1), labels, members


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("settings", [{}, {"c": 1}, {"loss": "squared"}], ids=str)
def test_probabilities_are_frequencies(multilabel, settings):
    sets, y, _ = draw(1000, 0, multilabel)
    fitted = efv.DescriptorClassifier(n_components=1, **settings).fit(sets, y)
    sets, _, members = draw(3000, 2, multilabel)
    probabilities = pickle.loads(pickle.dumps(fitted)).predict_proba(sets)
    assert ((probabilities > 0.2) & (probabilities < 0.8)).mean() > 0.1
    seen, promised = calibration_curve(
        members.ravel(), probabilities.ravel(), n_bins=10, strategy="quantile"
    )
    assert np.abs(seen - promised).mean() < 0.02
    ranked = np.take_along_axis(probabilities, fitted.decision_function(sets).argsort(1), 1)
    assert (np.diff(ranked) >= 0).all()
    if not multilabel:
        np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-12)


@pytest.mark.parametrize("loss", ["hinge", "squared"])
@pytest.mark.parametrize("classes", [2, 12])
def test_five_separable_inputs_a_class_are_likely_but_not_certain(classes, loss):
    fitted = efv.DescriptorClassifier(n_components=2, loss=loss).fit(*labelled_sets(classes, 5))
    sets, labels = labelled_sets(classes, 5, seed=1)
    probabilities = fitted.predict_proba(sets)
    np.testing.assert_array_equal(probabilities.argmax(1), labels)
    assert 0.85 < probabilities.max(1).mean() < 0.995


def test_labels_that_mean_nothing_promise_nothing():
    sets = np.random.default_rng(0).normal(size=(260, 16, 4))
    fitted = efv.DescriptorClassifier(n_components=4).fit(sets[:60], np.arange(60) % 3)
    probabilities = fitted.predict_proba(sets[60:])
    assert probabilities.max(1).mean() < 0.45
    np.testing.assert_array_equal(probabilities.argmax(1), fitted.predict(sets[60:]))


def test_classes_of_one_input_do_not_lower_the_others_probabilities():
    sets, labels = labelled_sets(12, 6)
    kept = [i for i, label in enumerate(labels) if i < 12 or label < 2]
    fitted = efv.DescriptorClassifier(n_components=2).fit([sets[i] for i in kept], labels[kept])
    assert fitted.predict_proba(labelled_sets(12, 1, seed=1)[0][:2]).max(1).min() > 0.7


def test_a_model_without_calibration_says_how_to_get_it():
    sets, labels = labelled_sets(each=1)
    old = efv.ImageClassifier.load(ROOT / "tests" / "models" / "format-1.efv")
    for fitted in (efv.DescriptorClassifier(n_components=2).fit(sets, labels), old):
        with pytest.raises(efv.InputError, match="no calibration.*train it again"):
            fitted.predict_proba(sets)


@pytest.mark.parametrize("multilabel", [False, True])
def test_balanced_probabilities_are_those_of_equally_common_classes(multilabel):
    sets, y, _ = draw(1500, 0, multilabel)
    fitted = efv.DescriptorClassifier(n_components=1, balance=True).fit(sets, y)
    sets, _, members = draw(4000, 2, multilabel)
    probabilities, shares = fitted.predict_proba(sets), members.mean(0)
    if multilabel:
        weights = np.where(members, 1 / shares, 1 / (1 - shares))
    else:
        weights = np.broadcast_to((members / shares).sum(1, keepdims=True), members.shape)
    bins = (probabilities.ravel() * 10).astype(int)
    errors = np.bincount(bins, (weights * (probabilities - members)).ravel())
    assert np.abs(errors).sum() / weights.sum() < 0.05
    means = np.average(probabilities, axis=0, weights=weights)
    np.testing.assert_allclose(means, 1 / 2 if multilabel else 1 / 4, atol=0.04)
