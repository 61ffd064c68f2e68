"""Mixture's default fit, against scikit-learn's diagonal mixture and against known clusters."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, exceptions
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import efv

TOY_SETS = {
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "blobs": lambda: datasets.make_blobs(600, 4, centers=12, random_state=0),
    "moons": lambda: datasets.make_moons(400, noise=0.05, random_state=0),
}
DESCRIPTORS = [
    "sift",
    "sift-bin",
    "brief",
    "lbp",
    "covariance",
    "colour-histogram",
    "lhs",
    "contrast",
    "colour",
]
CENTRES = np.array([[0, 0], [10, 10], [0, 10]])


def around(centres, deviations, sizes):
    random = np.random.default_rng(0)
    parts = zip(centres, deviations, sizes, strict=True)
    return np.vstack([random.normal(centre, deviation, (n, 2)) for centre, deviation, n in parts])


def assert_found(centres, means):
    assert np.linalg.norm(means[:, None] - centres, axis=2).min(0).max() < 1


@pytest.mark.parametrize("name", TOY_SETS)
def test_toy_sets(name):
    X, y = TOY_SETS[name]()

    def quality(mixture):
        return mixture.fit(X).score(X), adjusted_rand_score(y, mixture.predict(X))

    k, seeds = len(set(y)), range(5)
    ours = np.array([quality(efv.Mixture("gaussian", k, random_state=s)) for s in seeds])
    theirs = np.array(
        [quality(GaussianMixture(k, covariance_type="diag", random_state=s)) for s in seeds]
    )
    assert (ours[:, 0] > theirs[:, 0] - 2e-3).all()
    assert ours[:, 1].mean() > theirs[:, 1].mean() - 0.01


@pytest.mark.parametrize("size", [200, 20_000])
@pytest.mark.parametrize(("count", "distance"), [(1, 1e3), (1, 1e6), (5, 1e6), (1, 3e38)])
def test_far_outliers_cost_no_cluster(size, count, distance):
    rows = around(CENTRES, [1] * 3, [size] * 3)
    rows[7 : 7 + count] = distance * np.random.default_rng(1).normal(size=(count, 2))
    for seed in range(4):
        assert_found(CENTRES, efv.Mixture("gaussian", 4, random_state=seed).fit(rows).means_)


def test_a_far_outlier_does_not_blur_a_vocabulary():
    rows = around(CENTRES, [1] * 3, [200] * 3)
    rows[0] = 1e6
    found = efv.FisherVector("gaussian", 4).fit(np.split(rows, 6)).parameters_
    assert_found(CENTRES, found["mean"])
    assert_allclose(found["var"][found["weights"] > 0.1], 1, rtol=0.3)


@pytest.mark.parametrize(
    ("centres", "deviations", "size"),
    [
        ((0, 100, 300), (0.01, 1, 10), 300),
        ((0, 100, 300), (0.01, 1, 10), 200_000),
        ((0, 1e3, 3e4), (3e-3, 1, 1e3), 300),
        ((0, 0), (0.01, 10), 300),
        ((0, 500, 1000), (1, 1, 1), 7),
    ],
)
def test_each_cluster_gets_its_own_variance(centres, deviations, size):
    rows = around(centres, deviations, [size] * len(centres))
    found = efv.Mixture("gaussian", len(centres)).fit(rows).covariances_
    expected = [part.var(0) for part in np.split(rows, len(centres))]
    assert_allclose(np.sort(found, 0), np.sort(expected, 0), rtol=0.05)


def test_a_tiny_cluster_among_many_rows_is_found():
    centres = np.array([[0, 0], [8, 0], [200, 200]])
    rows = around(centres, [1] * 3, [30_000, 30_000, 8])
    for seed in range(4):
        assert_found(centres, efv.Mixture("gaussian", 3, random_state=seed).fit(rows).means_)


def test_bic_is_not_fooled_by_components_on_single_rows():
    for seed in range(6):
        X, _ = datasets.make_blobs(100, centers=10 * np.eye(3, 10), random_state=seed)
        assert np.argmin([efv.Mixture("gaussian", k).fit(X).bic(X) for k in range(1, 7)]) == 2


def test_a_column_that_was_constant_moves_vectors_no_more_than_under_a_vocabulary():
    rows = np.random.default_rng(0).normal(size=(500, 6)) * [1, 1, 1, 1, 1, 0]
    density, vocabulary = (
        efv.FisherVector("gaussian", 1, density=density).fit([rows]) for density in (True, False)
    )
    assert density.parameters_["var"].min() < 1e-3 * vocabulary.parameters_["var"].min()
    sets = [rows[:50] + 0.01]
    assert_allclose(density.transform(sets), vocabulary.transform(sets), atol=0.02)


def test_unconverged_em_warns(images):
    X, _ = datasets.make_moons(400, noise=0.05, random_state=0)
    for category in (efv.ConvergenceWarning, exceptions.ConvergenceWarning, efv.Notice):
        with pytest.warns(category, match="not converged after 2 iterations"):
            assert not efv.Mixture("gaussian", 9, iterations=2, tolerance=1e-9).fit(X).converged_
    with warnings.catch_warnings():
        warnings.simplefilter("error", efv.ConvergenceWarning)
        assert efv.Mixture("gaussian", 9).fit(X).converged_
        efv.FisherVector(descriptor="lhs", n_components=2, iterations=1, tolerance=0).fit(images)


@pytest.mark.parametrize(
    ("family", "arrays", "batch"),
    [
        ("gaussian", {"mean": [[0], [1e3]], "var": [[1], [1e-4]]}, [[0.5], [-1]]),
        ("bernoulli", {"p": [[0.9] * 9, [1e-5] * 9]}, [[1] * 9]),
        ("poisson", {"rate": [[1e4], [0.5]]}, [[10_050]]),
        ("dirichlet", {"alpha": [[2, 2], [9e5, 1e5]]}, [[0.4, 0.6]]),
    ],
)
def test_partial_fit_keeps_an_imported_mixture(family, arrays, batch):
    mixture = efv.Mixture.from_arrays({"weights": [0.5, 0.5], **arrays}, family).partial_fit(batch)
    assert_allclose(mixture.weights_, 0.5, atol=0.01)
    for name, values in arrays.items():
        assert_allclose(mixture.parameters_[name], values, rtol=0.05, atol=0.01)
        assert_allclose(mixture.parameters_[name][1], values[1], rtol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        *({"descriptor": name} for name in DESCRIPTORS),
        {"descriptor": "sift", "position": True},
        {"descriptor": "contrast", "position": True},
        {"descriptor": "lhs", "pca": 8},
    ],
    ids=str,
)
def test_a_mixture_takes_what_extract_gives(settings, image_paths):
    paths = image_paths[:2]
    settings = settings | {"min_pixels": 0}
    fitted = efv.FisherVector(
        n_components=3, encoder="fisher", power=1, l2=False, cardinality=False, **settings
    ).fit(paths)
    mixture, patches = efv.Mixture.from_model(fitted.model_), efv.extract(paths[0], fitted)
    # The vector's first terms are those of the weights, and so tell the image's own posteriors.
    expected = fitted.transform(paths[:1])[0, :3]
    terms = (mixture.predict_proba(patches) - mixture.weights_).sum(0)
    assert_allclose(
        terms / np.sqrt(len(patches.descriptors) * mixture.weights_), expected, atol=2e-3
    )
    assert np.isfinite(mixture.partial_fit(patches).score(mixture.sample(20, 0)[0]))

    flat = np.full((80, 80), 128, np.uint8)  # gives singular matrices and empty bins
    natural = fitted.model_.info["recipe"]["channels"][0]["family"]
    for patches in (efv.extract(image, fitted) for image in (paths[0], flat)):
        for family in (natural, None):
            assert np.isfinite(efv.Mixture(family, 2).fit(patches).score(patches))
