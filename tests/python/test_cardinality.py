"""By default the cardinality term is eq. 6's while it is small, and never swamps a vector."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import efv

ROWS = np.random.default_rng(0).normal(size=(24_000, 4))
SETS = [ROWS[:size] + 0.1 for size in (1, 5, 60, 600, 20_000)]
FITS = {
    "stack": lambda encoder: encoder.fit([ROWS]),
    "stacks": lambda encoder: encoder.fit(np.split(ROWS, 2)),
    "batches": lambda encoder: encoder.fit(iter(np.split(ROWS, 3))),
    "online": lambda encoder: encoder.partial_fit(ROWS[:3000]).partial_fit(ROWS[3000:]),
    "tiny sets": lambda encoder: encoder.fit(np.split(ROWS[:600], 300)),
}


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("settings", [{}, {"power": 1}, {"l2": False}, {"intra": True}])
def test_it_holds_at_most_a_tenth_of_a_vector(fit, settings):
    vectors = FITS[fit](efv.FisherVector("gaussian", 2, **settings)).transform(SETS)
    squares = (vectors.astype(float) ** 2).sum(1)
    assert (vectors[:, 0] ** 2 / squares).max() <= 0.1001
    assert "l2" in settings or np.allclose(squares, 1, atol=1e-5)


def test_it_is_the_papers_while_small_and_keeps_rising_beyond():
    arrays = efv.Mixture("gaussian", 4).fit(ROWS).parameters_ | {"theta": 100}
    sets = [ROWS[:size] + 0.5 for size in (10, 30, 98, 103, 2000)]
    bounded, exact = (
        efv.FisherVector.from_arrays(arrays, l2=False, cardinality=choice).transform(sets)
        for choice in (None, True)
    )
    assert_allclose(exact[:, 0], [-3, -(7**0.5), -(0.2**0.5), 0.3**0.5, 190**0.5], rtol=1e-6)
    assert (bounded[:, 1:] == exact[:, 1:]).all()
    assert (bounded[2:4] == exact[2:4]).all()
    assert abs(bounded[0, 0]) < 1.5
    assert (np.diff(bounded[:, 0] / np.linalg.norm(bounded[:, 1:], axis=1)) > 0).all()


def test_the_size_of_a_set_can_still_be_its_class():
    random = np.random.default_rng(1)
    sizes = np.tile([40, 400], 30)
    sets = [random.normal(size=(size, 4)) for size in sizes]
    classifier = efv.DescriptorClassifier(n_components=2).fit(sets[:40], sizes[:40])
    assert classifier.score(sets[40:], sizes[40:]) == 1
