"""PCA against NumPy's singular value decomposition in float64."""

import numpy as np
import pytest

import efv

# For the covariance matrix, the Gram matrix, and iteration over tall and over wide rows.
SHAPES = [(500, 90, 40), (70, 700, 40), (900, 650, 40), (650, 900, 5)]
STRENGTHS = {
    "flat": lambda rank: np.ones(rank),
    "slowly falling": lambda rank: np.arange(1, rank + 1) ** -0.25,
    "steep": lambda rank: np.arange(1, rank + 1) ** -1.5,
    "low rank": lambda rank: np.r_[3, 2, 1, np.zeros(rank - 3)],
    "ties": lambda rank: np.r_[np.full(35, 2), np.arange(1, rank - 34) ** -0.5],
    "near ties": lambda rank: np.r_[9, np.linspace(2.0001, 2, 35), 0.9 ** np.arange(rank - 36)],
}


def fit(rows, outputs, threads=1):
    arrays = efv.Mixture("gaussian", 1, pca=outputs, threads=threads).fit(rows).parameters_
    return arrays["pca_mean"], arrays["pca_axes"]


def noise(count, dimension):
    return np.random.default_rng(count).standard_normal((count, dimension))


def check(rows, outputs, tolerance=1e-4):
    mean, axes = fit(rows, outputs)
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    expected = np.r_[np.linalg.svd(centred, compute_uv=False) ** 2, np.zeros(outputs)][:outputs]
    found = ((centred @ axes.T) ** 2).sum(axis=0)
    # Below this share of the largest variance there is only rounding.
    floor = 1e-7 if expected[-1] < 1e-20 * expected[0] else 0
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=floor * expected[0])
    np.testing.assert_allclose(axes @ axes.T, np.eye(outputs), atol=1e-12)
    assert np.all(abs((rows - mean).mean(axis=0)) <= 1e-5 * centred.std(axis=0) + 1e-9)
    return centred, axes


@pytest.mark.parametrize("spectrum", STRENGTHS)
@pytest.mark.parametrize(("count", "dimension", "outputs"), SHAPES)
def test_each_axis_has_the_variance_that_it_should(count, dimension, outputs, spectrum):
    rank = min(count - 1, dimension)
    left = noise(count, rank)
    left, right = (np.linalg.qr(a)[0] for a in (left - left.mean(axis=0), noise(dimension, rank)))
    check(left * STRENGTHS[spectrum](rank) @ right.T + 1e3, outputs)


@pytest.mark.parametrize(("count", "dimension", "outputs"), SHAPES)
def test_noise_loses_under_a_thousandth_of_any_variance(count, dimension, outputs):
    check(noise(count, dimension).astype(np.float32), outputs, 1e-3)


@pytest.mark.parametrize(("count", "dimension", "outputs"), SHAPES)
def test_columns_in_far_larger_units_do_not_hide_the_rest(count, dimension, outputs):
    rows = noise(count, dimension) * np.arange(1, dimension + 1) ** -0.5
    rows[:, [7, 11]] *= 1e6, 1e3
    centred, axes = check(rows + 1e6, outputs, 1e-3)
    expected = np.linalg.svd(centred, full_matrices=False)[2][:outputs]
    np.testing.assert_allclose(abs((axes * expected).sum(axis=1)), 1, atol=1e-3)


@pytest.mark.parametrize(("count", "dimension", "outputs"), [*SHAPES, (6, 300, 20)])
def test_rows_with_a_few_used_columns_get_orthonormal_axes(count, dimension, outputs):
    rows = np.zeros((count, dimension), np.float32)
    rows[np.arange(count), np.arange(count) % 3] = 1
    check(rows, outputs)


@pytest.mark.parametrize(("count", "dimension"), [(3000, 90), (70, 700), (17000, 1100)])
def test_threads_change_no_bit(count, dimension):
    rows = (noise(count, dimension) / np.arange(1, dimension + 1)).astype(np.float32)
    for alone, together in zip(fit(rows, 4), fit(rows, 4, threads=2), strict=True):
        np.testing.assert_array_equal(alone, together)


@pytest.mark.filterwarnings("ignore::efv.Notice")
@pytest.mark.parametrize(("descriptor", "outputs"), [("sift", 61), ("colour", 29), ("lhs", 5)])
def test_fast_fidelity_projects_patches_to_four_digits(descriptor, outputs):
    image = np.random.default_rng(0).integers(0, 256, (60, 70, 3), np.uint8)
    exact, fast = (
        efv.extract(image, descriptor=descriptor, pca=outputs, min_pixels=0, fidelity=fidelity)[0]
        for fidelity in ("exact", "fast")
    )
    assert 0 < abs(fast - exact).max() < 1e-4 * np.linalg.norm(exact, axis=1).max()
