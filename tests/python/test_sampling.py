"""What `Mixture.sample` draws, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import efv

UNLIKELY = 1e-4


def draw(family, count, **parameters):
    arrays = {name: np.array(value, float) for name, value in parameters.items()}
    mixture = efv.Mixture.from_arrays({"weights": np.ones(1), **arrays}, family)
    return mixture.sample(count, random_state=0)[0]


def check(values, distribution):
    """Counts in bins of equal probability, and in ever finer ones towards both tails."""
    tails = np.geomspace(20 / len(values), 0.005, 6)
    edges = np.unique(distribution.ppf(np.r_[tails, np.linspace(0.01, 0.99, 99), 1 - tails]))
    edges = edges[distribution.sf(edges) > 5 / len(values)]
    counts = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
    shares = np.diff(np.r_[0, distribution.cdf(edges), 1])
    assert stats.chisquare(counts, shares * len(values)).pvalue > UNLIKELY


def test_gaussian_columns_are_normal_and_independent():
    mean, deviation = np.array([0, -5, 1e6, 2]), np.array([1, 0.1, 30, 2])
    rows = (draw("gaussian", 1_000_000, mean=[mean], var=[deviation**2]) - mean) / deviation
    check(rows.ravel(), stats.norm())
    check((rows**2).sum(axis=1), stats.chi2(4))
    check(rows.sum(axis=1), stats.norm(scale=2))


@pytest.mark.parametrize("rate", [0.3, 9.9, 10, 27.5, 400, 3e6, 9e9, 2e10])
def test_poisson(rate):
    check(draw("poisson", 200_000, rate=[[rate]])[:, 0], stats.poisson(rate))


def test_exponential_and_bernoulli():
    check(draw("exponential", 100_000, rate=[[4]])[:, 0], stats.expon(scale=0.25))
    check(draw("bernoulli", 100_000, p=[[0.2]])[:, 0], stats.bernoulli(0.2))


def test_dirichlet_entries_are_beta():
    alpha = np.array([0.2, 1, 2.5, 40])
    for column, own in zip(draw("dirichlet", 100_000, alpha=[alpha]).T, alpha, strict=True):
        check(column, stats.beta(own, alpha.sum() - own))


def test_quadratic_forms_of_wishart_matrices_are_chi_square():
    scale = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 4]])
    matrices = draw("wishart", 100_000, scale=[scale], n=[5.5])
    for v in np.array([[1, 0, 0], [0, 0, 1], [1, -2, 0.5]]):
        check(matrices @ v @ v / (v @ scale @ v), stats.chi2(5.5))


@pytest.mark.parametrize("components", [2, 7, 16])
def test_components_follow_their_weights(components):
    weights = np.arange(1.0, components + 1) / (components * (components + 1) / 2)
    means = 100.0 * np.arange(components)[:, None]
    mixture = efv.Mixture.from_arrays({"weights": weights, "mean": means, "var": 1 + 0 * means})
    rows, labels = mixture.sample(100_000, random_state=0)
    assert stats.chisquare(np.bincount(labels), weights * len(rows)).pvalue > UNLIKELY
    check((rows - means[labels])[:, 0], stats.norm())
