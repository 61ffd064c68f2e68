"""Where a mixture's EM starts: several starts, the last fit, or given parameters."""

import numpy as np
import pytest
from python_support import FAMILIES, clusters
from sklearn.mixture import GaussianMixture

import efv

pytestmark = pytest.mark.filterwarnings("ignore:.*converge")
CENTRES = np.array([[0, 0], [3, 1], [-1, 4]])
ROWS = np.random.default_rng(0).normal(np.repeat(CENTRES, 200, axis=0))
START = {
    "weights_init": [0.5, 0.3, 0.2],
    "means_init": CENTRES + 0.7,
    "precisions_init": np.full((3, 2), 0.4),
}


@pytest.mark.parametrize("unit", [1, 1e-6])
@pytest.mark.parametrize("steps", [1, 4])
def test_em_from_given_parameters_is_scikit_learns(steps, unit):
    theirs = GaussianMixture(3, covariance_type="diag", max_iter=steps, tol=0, **START).fit(ROWS)
    start = START | {
        "means_init": START["means_init"] * unit,
        "precisions_init": START["precisions_init"] / unit**2,
    }
    ours = efv.Mixture(iterations=steps, tolerance=0, **start).fit(ROWS * unit)
    np.testing.assert_allclose(ours.weights_, theirs.weights_, atol=1e-3)
    np.testing.assert_allclose(ours.means_ / unit, theirs.means_, atol=1e-3)
    np.testing.assert_allclose(ours.precisions_ * unit**2, theirs.precisions_, rtol=1e-3)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_means_alone_decide_the_order(order):
    for data in ROWS, iter(np.split(ROWS, 3)):
        mixture = efv.Mixture(means_init=CENTRES[order]).fit(data)
        np.testing.assert_allclose(mixture.means_, CENTRES[order], atol=0.3)


@pytest.mark.parametrize("family", FAMILIES)
def test_any_family_starts_from_its_parameters(family):
    rows, _ = clusters(family)
    first = efv.Mixture(family, 2).fit(rows)
    swapped = {name: array[::-1] for name, array in first.parameters_.items()}
    second = efv.Mixture(family, parameters_init=swapped).fit(rows)
    np.testing.assert_allclose(
        second.predict_proba(rows), first.predict_proba(rows)[:, ::-1], atol=0.01
    )


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"n_components": 2, "means_init": CENTRES}, r"\(3, 2\), not \(2, 2\)"),
        ({"means_init": CENTRES[:, :1]}, r"\(3, 1\), not \(3, 2\)"),
        ({"weights_init": [0.5, 0.2]}, "sum to 0.7"),
        ({"precisions_init": np.zeros((2, 2))}, "above zero"),
        ({"means_init": CENTRES * np.nan}, "NaN"),
        ({"family": "exponential", "means_init": CENTRES}, "no 'mean'.*rate"),
    ],
)
def test_starts_that_are_refused(start, message):
    with pytest.raises(ValueError, match=message):
        efv.Mixture(**start).fit(np.abs(ROWS))


@pytest.mark.parametrize("pca", [0, 2])
def test_warm_starts_add_up_to_one_fit(pca):
    settings = {"tolerance": 0, "pca": pca, **START}
    stepwise = efv.Mixture(iterations=2, warm_start=True, **settings).fit(ROWS).fit(ROWS).fit(ROWS)
    whole = efv.Mixture(iterations=6, **settings).fit(ROWS)
    np.testing.assert_allclose(stepwise.means_, whole.means_, atol=1e-6)
    assert stepwise.n_iter_ == 2
    with pytest.raises(ValueError, match="another 'components'"):
        stepwise.set_params(n_components=4).fit(ROWS)


def test_more_starts_fit_better():
    random = np.random.default_rng(1)
    rows = random.normal(np.repeat(random.normal(0, 4, (25, 2)), 20, axis=0), 0.3)
    one, many = (
        [
            efv.Mixture("gaussian", 20, n_init=n, random_state=s).fit(rows).score(rows)
            for s in range(4)
        ]
        for n in (1, 20)
    )
    assert min(many) > max(one)
