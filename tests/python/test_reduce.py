"""Short vectors, against the same whitening in NumPy."""

import numpy as np
import pytest
from python_support import labelled_sets

import efv

SETS, LABELS = labelled_sets()


def random_sets(count, dimension=6, seed=0):
    generator = np.random.default_rng(seed)
    shifts = generator.normal(size=(count, dimension)) * np.geomspace(1, 0.05, dimension)
    return [shift + generator.normal(size=(60, dimension)) for shift in shifts]


def cosines(rows):
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return rows @ rows.T


def whitened(rows, learned, entries):
    centre = rows[:learned].sum(axis=0, dtype=float) / (learned + 1)
    _, roots, axes = np.linalg.svd(rows[:learned] - centre, full_matrices=False)
    weights = (
        np.maximum(roots**2, 1.5 * np.sum(roots**2) / min(learned, -(-rows.shape[1] // 32) * 32))
        ** -0.25
    )
    return ((rows - centre) @ axes.T * weights)[:, :entries]


@pytest.mark.parametrize(
    ("dimension", "components", "learned", "entries", "tolerance"),
    [
        (6, 8, 60, 12, 0.01),
        (6, 8, 20, 64, 0.01),  # fewer inputs than entries
        (6, 8, 900, 6, 0.02),  # by Lanczos's method
        (64, 80, 20, 20, 0.08),  # through a sketch
    ],
)
def test_it_is_half_a_whitening(dimension, components, learned, entries, tolerance):
    sets = random_sets(learned, dimension)
    whole = efv.FisherVector(n_components=components, iterations=0).fit(sets)
    short = efv.FisherVector.from_model(efv.reduce(whole, sets, entries)).transform(sets)
    assert short.shape == (learned, entries)
    np.testing.assert_allclose(np.linalg.norm(short, axis=1), 1, atol=1e-6)
    expected = cosines(whitened(whole.transform(sets), learned, entries))
    np.testing.assert_allclose(short @ short.T, expected, atol=tolerance)


@pytest.mark.parametrize("learned", [1, 2, 5])
def test_a_few_inputs_are_enough_to_tell_others_apart(learned):
    sets = random_sets(40)
    encoder = efv.FisherVector(n_components=8, reduce=64, iterations=0).fit(sets[:learned])
    most = encoder.transform([rows[:54] for rows in sets])
    assert np.mean((most @ encoder.transform(sets).T).argmax(axis=1) == range(40)) > 0.9


def test_equal_and_empty_sets_have_unit_length():
    sets = [SETS[0]] * 3 + [SETS[0][:0]]
    vectors = efv.FisherVector(n_components=2, reduce=5).fit(sets[:3]).transform(sets)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)


def test_threads_batches_and_files_give_the_same(tmp_path):
    first, second = (efv.FisherVector(n_components=2, reduce=7, threads=n) for n in (1, 3))
    assert first.fit(SETS).model_.to_bytes() == second.fit(SETS).model_.to_bytes()
    first.save(tmp_path / "short.efv")
    vectors = efv.load(tmp_path / "short.efv").transform(SETS)
    np.testing.assert_array_equal(vectors, first.transform(SETS))
    np.testing.assert_allclose(second.fit(lambda: iter(SETS)).transform(SETS), vectors, atol=0.01)


def test_a_classifier_reads_whole_vectors():
    short = efv.FisherVector(n_components=2, reduce=4).fit(SETS[:9])
    whole = efv.FisherVector(n_components=2).fit(SETS[:9])
    with_it, without = (
        efv.DescriptorClassifier(vocabulary=vocabulary).fit(SETS, LABELS)
        for vocabulary in (short, whole)
    )
    np.testing.assert_array_equal(with_it.decision_function(SETS), without.decision_function(SETS))
    np.testing.assert_array_equal(with_it.encode(SETS), short.transform(SETS))


def test_what_cannot_be_reduced_is_refused():
    with pytest.raises(ValueError, match="only 23 entries"):
        efv.FisherVector(n_components=2, reduce=24).fit(SETS)
    fitted = efv.FisherVector(n_components=2, reduce=4).fit(SETS)
    with pytest.raises(ValueError, match="add it to the finished vocabulary"):
        fitted.partial_fit(SETS[0])
    with pytest.raises(ValueError, match="add it to the finished vocabulary"):
        efv.FisherVector.from_arrays(fitted.parameters_, reduce=4)
