"""The estimators in scikit-learn's machinery."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from python_support import clusters, labelled_sets, run
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks, estimator_html_repr

import efv

ESTIMATORS = [
    efv.Mixture,
    efv.FisherVector,
    efv.ImageClassifier,
    efv.DescriptorClassifier,
    efv.AnomalyDetector,
]
SETS, LABELS = labelled_sets()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_on_mixture():
    estimator_checks.check_estimator(efv.Mixture("gaussian", 2))
    estimator_checks.check_dataframe_column_names_consistency("Mixture", efv.Mixture("gaussian", 2))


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
    if sklearn.__version__.startswith("1.5") and not hasattr(estimator_checks, check):
        pytest.skip("the check is newer than this scikit-learn")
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
    fitted = efv.Mixture(family, 3, random_state=5, tolerance=0.3).fit(rows)
    fitted.save(tmp_path / "model.efv")
    twin = clone(efv.Mixture.load(tmp_path / "model.efv"))
    with pytest.raises(NotFittedError):
        twin.predict(rows)
    assert twin.fit(rows.tolist()).model_.to_bytes() == fitted.model_.to_bytes()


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


def test_a_failed_fit_keeps_the_old_columns():
    mixture = efv.Mixture("poisson", 1).fit(pd.DataFrame({"a": [1, 2], "b": [3, 4]}))
    with pytest.raises(efv.InputError):
        mixture.fit(pd.DataFrame({"b": [1, 2], "a": [3, -4]}))
    assert list(mixture.feature_names_in_) == ["a", "b"]


def test_vectors_as_a_data_frame():
    sets = pd.Series(SETS, index=np.arange(len(SETS))[::-1])
    plain = efv.FisherVector("gaussian", 2).fit(sets)
    pipeline = clone(make_pipeline(clone(plain)).set_output(transform="pandas"))
    frame = pipeline.fit_transform(sets)
    expected = pd.DataFrame(plain.transform(SETS), sets.index, plain.get_feature_names_out())
    pd.testing.assert_frame_equal(frame, expected)
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(plain.transform(sets), expected)
        assert isinstance(plain.set_output(transform="default").transform(sets), np.ndarray)


def test_vectors_as_a_polars_frame():
    pytest.importorskip("polars")
    encoder = efv.FisherVector("gaussian", 2).fit(SETS)
    expected, frame = (
        encoder.transform(SETS),
        encoder.set_output(transform="polars").transform(SETS),
    )
    assert frame.columns == list(encoder.get_feature_names_out())
    np.testing.assert_array_equal(frame.to_numpy(), expected)


@pytest.mark.parametrize("column", ["file", ["file"]])
def test_a_column_of_paths_beside_others(column, tmp_path):
    table = pd.DataFrame({"file": [str(tmp_path / f"{i}.npy") for i in range(4)], "age": range(4)})
    for path, rows in zip(table.file, SETS):
        np.save(path, rows)
    encoder = efv.FisherVector("gaussian", 2)
    joined = make_column_transformer((encoder, column), remainder="passthrough")
    frame = joined.set_output(transform="pandas").fit_transform(table)
    np.testing.assert_array_equal(frame, np.c_[encoder.fit_transform(SETS[:4]), table.age])


def test_groups_and_weights_are_routed():
    groups, weights = np.arange(len(SETS)) // 6, np.random.default_rng(0).random(len(SETS)) + 0.5
    y = np.where(np.arange(len(SETS)) % 5, LABELS, 0)  # so that weights change the accuracy
    classifier, folds = efv.DescriptorClassifier(n_components=2), GroupKFold(2)
    given = {"params": {"groups": groups, "sample_weight": weights}, "cv": folds}
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            cross_validate(classifier, SETS, y, **given)
        with pytest.raises(ValueError, match="did you mean 'groups'"):
            classifier.set_fit_request(group=True)
        classifier.set_fit_request(groups=True, sample_weight=True)
        classifier.set_score_request(sample_weight=True)
        results = cross_validate(classifier, SETS, y, **given, return_estimator=True)
        pipeline = make_pipeline(clone(classifier)).fit(SETS, y, **given["params"])
    whole = clone(classifier).fit(SETS, y, **given["params"])
    assert pipeline[-1].model_.to_bytes() == whole.model_.to_bytes()
    splits = folds.split(SETS, y, groups)
    for (train, test), routed, score in zip(splits, results["estimator"], results["test_score"]):
        direct = clone(classifier).fit(
            [SETS[i] for i in train], y[train], groups[train], sample_weight=weights[train]
        )
        assert routed.model_.to_bytes() == direct.model_.to_bytes()
        predicted = direct.predict([SETS[i] for i in test])
        assert score == pytest.approx(
            accuracy_score(y[test], predicted, sample_weight=weights[test])
        )


def test_a_pipeline_draws_itself():
    pipeline = make_pipeline(efv.FisherVector("gaussian", 2), LinearSVC())
    for shown in clone(pipeline), pipeline.fit(SETS, LABELS):
        assert "FisherVector(family=" in estimator_html_repr(shown)
