"""The estimators in scikit-learn's machinery."""

import inspect
import pickle
import sys

import numpy as np
import pandas as pd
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


def test_folds_are_stratified_under_any_version():
    """Before 1.6, scikit-learn reads the attribute rather than the tags."""
    assert efv.ImageClassifier()._estimator_type == "classifier"
    order = np.argsort(LABELS)
    sets = [SETS[i] for i in order]
    assert (
        cross_val_score(efv.DescriptorClassifier(n_components=2), sets, LABELS[order], cv=3).min()
        > 0.8
    )


def test_columns_in_another_order_are_refused():
    frames = [pd.DataFrame(rows).add_prefix("x") for rows in SETS]
    swapped = frames[0].iloc[:, ::-1]
    mixture = efv.Mixture("gaussian", 1).fit(frames[0])
    online = efv.FisherVector("gaussian", 1).partial_fit(frames[0])
    encoder = efv.FisherVector("gaussian", 1).fit(lambda: iter(frames))
    classifier = efv.DescriptorClassifier(n_components=1).fit(frames, LABELS)
    for call in (
        mixture.score,
        mixture.partial_fit,
        online.partial_fit,
        classifier.explain,
        lambda frame: encoder.transform([frame]),
        lambda frame: classifier.predict([frame]),
        lambda frame: clone(encoder).fit([frames[1], frame]),
        lambda frame: clone(mixture).fit(iter([frames[1], frame])),
    ):
        with pytest.raises(efv.InputError, match="feature names at the fit"):
            call(swapped)
        call(swapped[mixture.feature_names_in_])
        call(SETS[0])
    assert list(mixture.fit(swapped).feature_names_in_) == list(swapped.columns)
    assert not hasattr(mixture.fit(SETS[0]), "feature_names_in_")


def test_a_subclass_has_the_parameters_of_its_constructor(tmp_path):
    class Closed(efv.DescriptorClassifier):
        def __init__(self, alpha=1, beta=2):
            super().__init__(n_components=alpha)
            self.alpha, self.beta = alpha, beta

    class Open(efv.DescriptorClassifier):
        def __init__(self, alpha=1, **settings):
            super().__init__(**settings)
            self.alpha = alpha

    closed = clone(Closed(alpha=3, beta=5))
    assert closed.get_params() == {"alpha": 3, "beta": 5}
    closed.fit(SETS, LABELS).save(tmp_path / "m.efv")
    assert Closed.load(tmp_path / "m.efv").model_.info["channels"][0]["components"] == 3
    given = {"alpha": 4, "power": 1, "vocabulary": "m.efv"}
    assert {k: v for k, v in clone(Open(**given)).get_params().items() if v is not None} == given
