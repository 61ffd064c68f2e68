"""Other tools' mixtures and layouts, against those tools."""

import ctypes
import ctypes.util

import numpy as np
import pytest
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

import efv

ROWS = np.random.default_rng(0).gamma(2, size=(700, 9))
PLAIN, IMPROVED = {"power": 1, "l2": False}, {}


@pytest.fixture(scope="module")
def gmm():
    return GaussianMixture(5, covariance_type="diag", random_state=0).fit(ROWS)


@pytest.mark.parametrize("kind", ["diag", "spherical"])
def test_scikit_learn_mixture(kind):
    theirs = GaussianMixture(4, covariance_type=kind, random_state=0).fit(ROWS)
    ours = efv.Mixture.from_sklearn(theirs)
    np.testing.assert_allclose(ours.score_samples(ROWS), theirs.score_samples(ROWS), rtol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(ROWS), theirs.predict_proba(ROWS), atol=1e-4)


def test_full_covariances_are_refused():
    with pytest.raises(ValueError, match="covariance_type='diag'"):
        efv.Mixture.from_sklearn(GaussianMixture(2).fit(ROWS))


@pytest.mark.parametrize("settings", [PLAIN, IMPROVED])
def test_scikit_image_layout(gmm, settings):
    (ours,) = efv.FisherVector.from_sklearn(gmm, layout="skimage", **settings).transform(
        [ROWS[:90]]
    )
    theirs = fisher_vector(ROWS[:90], gmm, improved=settings is IMPROVED)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(("settings", "flags"), [(PLAIN, 0), (IMPROVED, 3)])
def test_vlfeat_layout(gmm, settings, flags):
    if not (name := ctypes.util.find_library("vl")):
        pytest.skip("needs VLFeat")
    rows, theirs = ROWS[:90], np.empty(2 * 5 * 9)
    arrays = [np.ascontiguousarray(a) for a in (gmm.means_, gmm.covariances_, gmm.weights_)]
    means, variances, priors = (array.ctypes for array in arrays)
    size, double = ctypes.c_size_t, 2
    mixture = means, size(9), size(5), variances, priors
    encode = ctypes.CDLL(name).vl_fisher_encode
    encode(theirs.ctypes, double, *mixture, rows.ctypes, size(90), flags)
    for given in arrays, [array.T for array in arrays]:
        encoder = efv.FisherVector.from_vlfeat(*given, layout="vlfeat", **settings)
        np.testing.assert_allclose(encoder.transform([rows])[0], theirs, atol=1e-4)


def test_square_vlfeat_arrays_need_their_axis():
    means, variances, priors = ROWS[:9], ROWS[9:18], np.full(9, 1 / 9)
    with pytest.raises(ValueError, match="component_axis"):
        efv.Mixture.from_vlfeat(means, variances, priors)
    mixture = efv.Mixture.from_vlfeat(means, variances, priors, component_axis=1)
    np.testing.assert_allclose(mixture.means_, means.T)
