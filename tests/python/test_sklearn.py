"""The estimators in scikit-learn's machinery."""

import inspect
import pickle
import sys

import numpy as np
import pytest
from python_support import clusters, labelled_sets, run
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks

import efv

ESTIMATORS = [efv.Mixture, efv.FisherVector, efv.ImageClassifier, efv.DescriptorClassifier]
SETS, LABELS = labelled_sets()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_on_mixture():
    results = estimator_checks.check_estimator(efv.Mixture("gaussian", 2), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 30


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
    ],
)
def test_scikit_learns_checks_that_fit_no_table(estimator, check):
    getattr(estimator_checks, check)(estimator.__name__, estimator())


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(efv.FisherVector("gaussian"), LinearSVC())
    grid = {"fishervector__n_components": [2, 3], "fishervector__power": [0.5, 1]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(SETS, LABELS)
    assert search.best_score_ > 0.9
    restored = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(restored.decision_function(SETS), search.decision_function(SETS))


def test_grid_search_finds_the_number_of_clusters():
    search = GridSearchCV(efv.Mixture("poisson"), {"n_components": [1, 2]}, cv=2)
    assert search.fit(clusters("poisson")[0]).best_params_ == {"n_components": 2}


def test_classifier_under_scorers():
    sets, labels = labelled_sets(classes=2)
    vocabulary = efv.FisherVector("gaussian", 2).fit(sets).model_
    classifier = efv.DescriptorClassifier(vocabulary=vocabulary, c=1)
    assert is_classifier(classifier)
    for scoring in None, "f1", "roc_auc":
        assert cross_val_score(classifier, sets, labels, cv=2, scoring=scoring).min() > 0.9


@pytest.mark.parametrize("family", ["poisson", "wishart"])
def test_the_clone_of_a_loaded_estimator_learns_the_same(family, tmp_path):
    rows, _ = clusters(family)
    fitted = efv.Mixture(family, 3, random_state=5, power=0.3).fit(rows)
    fitted.save(tmp_path / "model.efv")
    twin = clone(efv.Mixture.load(tmp_path / "model.efv"))
    with pytest.raises(NotFittedError):
        twin.predict(rows)
    assert twin.fit(rows.tolist()).model_.to_bytes() == fitted.model_.to_bytes()


def test_every_setting_is_a_keyword():
    assert {*efv.SETTINGS, *efv.RUN_OPTIONS} < set(inspect.signature(efv.Mixture).parameters)
    with pytest.raises(ValueError, match="did you mean 'random_state'"):
        efv.Mixture(seed=1)
    with pytest.raises(ValueError, match="did you mean 'normalizer'"):
        efv.FisherVector().set_params(normaliser="block")
    with pytest.raises(ValueError, match=r"gauss'.*gaussian"):
        efv.Mixture("gauss").fit(SETS[0])


def test_scikit_learn_is_not_needed():
    program = """
import sys, efv
print(efv.Mixture("gaussian", 1).fit([[1.0], [3.0]]).means_.round(3), "sklearn" in sys.modules)
"""
    assert run(sys.executable, "-c", program) == "[[2.]] False\n"
