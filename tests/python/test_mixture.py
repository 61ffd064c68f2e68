import threading

import numpy as np
import pytest
from python_support import FAMILIES, clusters
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import efv


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_finds_its_clusters(family):
    rows, truth = clusters(family)
    one, two = (efv.Mixture(family, k).fit(rows) for k in (1, 2))
    assert adjusted_rand_score(truth, two.predict(rows)) > 0.9
    assert two.bic(rows) < one.bic(rows)
    posteriors = two.predict_proba(rows)
    np.testing.assert_allclose(posteriors.sum(1), 1, atol=1e-6)
    np.testing.assert_array_equal(posteriors.argmax(1), two.predict(rows))

    drawn, components = two.sample(500, random_state=1)
    assert drawn.shape == (500, *rows.shape[1:])
    assert (two.predict(drawn) == components).mean() > 0.95
    twin = efv.Mixture.from_arrays(two.parameters_, family)
    np.testing.assert_allclose(twin.score_samples(rows), two.score_samples(rows), atol=1e-4)


def test_scores_agree_with_scikit_learn():
    rows, _ = clusters("gaussian")
    theirs = GaussianMixture(2, covariance_type="diag", random_state=0).fit(rows)
    ours = efv.Mixture("gaussian", 2).fit(rows)
    for method in "score", "bic", "aic":
        assert getattr(ours, method)(rows) == pytest.approx(getattr(theirs, method)(rows), 1e-4)
    np.testing.assert_allclose(np.sort(ours.means_, 0), np.sort(theirs.means_, 0), atol=1e-3)


def test_samples_repeat_only_when_seeded():
    mixture = efv.Mixture("gaussian", 2).fit(clusters("gaussian")[0])
    assert not np.array_equal(mixture.sample(5)[0], mixture.sample(5)[0])
    mixture.set_params(random_state=3)
    np.testing.assert_array_equal(mixture.sample(5)[0], mixture.sample(5)[0])


@pytest.mark.parametrize("family", ["gaussian", "wishart"])
def test_nested_lists_are_one_array(family):
    rows, _ = clusters(family, 100)
    given, expected = (efv.Mixture(family, 2).fit(x) for x in (rows.tolist(), rows))
    assert given.model_.to_bytes() == expected.model_.to_bytes()


class Loader:
    def __init__(self, batches):
        self.batches = batches

    def __iter__(self):
        return iter(self.batches)


def in_one_buffer(batches):
    buffer = np.empty_like(batches[0])
    for batch in batches:
        buffer[:] = batch
        yield buffer


SOURCES = {
    "list": list,
    "iterator": iter,
    "iterable": Loader,
    "function": lambda batches: lambda: iter(batches),
    "reused buffer": in_one_buffer,
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "wishart"])
def test_batches_give_the_mixture_of_the_whole(family, source):
    rows, _ = clusters(family)
    whole = efv.Mixture(family, 2, samples=0).fit(rows)
    streamed = efv.Mixture(family, 2, samples=0).fit(SOURCES[source](np.split(rows, 6)))
    assert streamed.score(rows) == pytest.approx(whole.score(rows), rel=1e-4)


@pytest.mark.parametrize("source", [iter, Loader])
def test_batches_larger_than_the_memory_allowed(source):
    rows = np.tile(clusters("gaussian", 20_000)[0].astype(np.float32), 8)
    settings = {"samples": 0, "iterations": 3, "memory": "32M"}
    mixture = efv.Mixture("gaussian", 2, **settings).fit(source([rows] * 12))
    assert mixture.score(rows) == pytest.approx(efv.Mixture("gaussian", 2).fit(rows).score(rows))


def test_batches_are_made_on_the_calling_thread_and_may_use_efv():
    rows, _ = clusters("gaussian")
    helper, threads = efv.Mixture("gaussian", 2).fit(rows), set()

    def batches():
        for batch in np.split(rows, 3):
            threads.add(threading.current_thread())
            yield batch[helper.predict(batch) == 0]

    mixture = efv.Mixture("gaussian", 1).fit(batches)
    np.testing.assert_allclose(mixture.means_[0], helper.means_[0], atol=1e-3)
    assert threads == {threading.current_thread()}


def test_an_error_among_the_batches_reaches_the_caller():
    def batches():
        yield clusters("gaussian")[0]
        raise ConnectionError("the source went away")

    mixture = efv.Mixture("gaussian", 2)
    with pytest.raises(ConnectionError, match="went away"):
        mixture.fit(batches())
    assert not hasattr(mixture, "model_")


def test_batches_that_cannot_be_read_again_are_refused():
    spent = iter([np.tile(clusters("gaussian", 20_000)[0].astype(np.float32), 8)] * 12)
    with pytest.raises(ValueError, match="12 batches at first and 0"):
        efv.Mixture("gaussian", 2, samples=0, memory="32M").fit(lambda: spent)


def test_paths_may_come_from_any_iterable(tmp_path):
    rows, _ = clusters("gaussian")
    np.save(tmp_path / "rows.npy", rows)
    expected = efv.Mixture("gaussian", 2).fit([tmp_path / "rows.npy"]).model_.to_bytes()
    for given in tmp_path, tmp_path / "rows.npy", tmp_path.glob("*"):
        assert efv.Mixture("gaussian", 2).fit(given).model_.to_bytes() == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_partial_fit_approaches_the_full_fit(family):
    rows, _ = clusters(family, 3000)
    online = efv.Mixture(family, 2).partial_fit(rows[:40])
    first = online.score(rows)
    for batch in np.split(rows[40:], 20):
        online.partial_fit(batch)
    best = efv.Mixture(family, 2).fit(rows).score(rows)
    assert best - online.score(rows) < 0.25 * (best - first)
