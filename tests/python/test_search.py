"""The Index estimator."""

import gc
import pickle

import numpy as np
import pytest
from PIL import Image
from python_support import labelled_sets
from sklearn.base import clone
from tiny_network import tiny_network

import efv

pytestmark = pytest.mark.filterwarnings("ignore::efv.Notice")
SETS, LABELS = labelled_sets()


@pytest.fixture(scope="module")
def pictures(images):
    return efv.Index(samples=20_000).fit(images)


def test_altered_copies_find_their_originals(pictures):
    for item in range(0, 15, 4):
        image = Image.open(pictures.paths_[item])
        width, height = image.size
        copies = [
            image.resize((width // 2, height // 2)),
            image.crop((width // 9, 0, width, height * 7 // 8)),
            image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
            np.rot90(np.asarray(image)),
        ]
        assert pictures.search(copies, top=1).items.ravel().tolist() == [item] * 4


def test_a_failed_query_leaves_the_others(pictures):
    with pytest.raises(efv.FailedInputsError, match=r"absent\.png") as caught:
        pictures.search(["absent.png", pictures.paths_[3]], top=99)
    items, similarities = caught.value.result
    assert items[:, 0].tolist() == [-1, 3]
    assert sorted(items[1]) == list(range(15))
    assert np.isnan(similarities).tolist() == [[True] * 15, [False] * 15]


def test_a_network_travels_in_the_index(images, tmp_path):
    efv.Index(network=tiny_network(), recipe="search", n_components=2, samples=2000).fit(
        images / "wood"
    ).save(tmp_path / "index")
    index = efv.load(tmp_path / "index")
    assert index.search(index.paths_[1]).items[0, 0] == 1
    assert len(index.update([*index.paths_, *(images / "bricks").iterdir()]).paths_) == 10
    with pytest.raises(ValueError, match="settings|another"):
        index.set_params(recipe="paper-sift").update(images)


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("bernoulli", lambda random, level: random.random((80, 6)) < level),
        ("poisson", lambda random, level: random.poisson(9 * level, (80, 6))),
        ("exponential", lambda random, level: random.exponential(level**2, (80, 6))),
        ("dirichlet", lambda random, level: random.dirichlet(9 * level, 80)),
        (
            "wishart",
            lambda random, level: [np.cov(r.T) for r in random.normal(size=(80, 20, 6)) * level],
        ),
    ],
)
def test_descriptors_of_any_family(family, draw):
    random = np.random.default_rng(0)
    levels = random.uniform(0.1, 0.9, (12, 6))
    items, queries = ([np.asarray(draw(random, level)) for level in levels] for _ in range(2))
    found = efv.Index(family=family, n_components=2).fit(items).search(queries, top=1).items
    assert np.mean(found[:, 0] == range(12)) > 0.8


def test_neighbours_are_those_of_its_vectors():
    index = efv.Index(n_components=2).fit(SETS)
    np.testing.assert_allclose(
        index.vectors_, efv.FisherVector.from_model(index.model_).transform(SETS), atol=2e-3
    )
    products = index.vectors_ @ index.vectors_.T - 9 * np.eye(len(SETS))
    items, similarities = index.neighbours(top=4)
    np.testing.assert_array_equal(items, np.argsort(-products)[:, :4])
    np.testing.assert_allclose(similarities, np.take_along_axis(products, items, 1), atol=1e-6)
    assert index.paths_[:2].tolist() == ["#0", "#1"]


def test_more_inputs_than_the_sample():
    sets = np.random.default_rng(0).normal(size=(2100, 6, 4))
    index = efv.Index(n_components=2, reduce=16).fit(sets)
    np.testing.assert_array_equal(index.search(sets, top=1).items[:, 0], range(2100))


def test_it_survives_pickling_and_its_model_outlives_it():
    index = efv.Index(n_components=2).fit(SETS)
    twin, model, expected = pickle.loads(pickle.dumps(index)), index.model_, index.search(SETS)
    np.testing.assert_array_equal(twin.search(SETS), expected)
    np.testing.assert_array_equal(clone(index).fit(SETS).search(SETS), expected)
    del index
    gc.collect()
    assert model.to_bytes() == twin.model_.to_bytes()


def test_vectors_of_your_own(tmp_path):
    random = np.random.default_rng(0)
    rows, queries = random.normal(size=(50, 3000)).T, random.normal(size=(20, 50))
    efv.Index.from_vectors(rows).save(tmp_path / "index")
    index = efv.load(tmp_path / "index")
    products = queries @ rows.T / np.linalg.norm(rows, axis=1)
    np.testing.assert_array_equal(
        index.search_vectors(queries).items, np.argsort(-products)[:, :10]
    )
    for wrong, words in (
        (queries[:, 1:], "have 50 entries"),
        (queries * np.nan, "query 0 holds NaN"),
    ):
        with pytest.raises(efv.InputError, match=words):
            index.search_vectors(wrong)
    with pytest.raises(ValueError, match="search_vectors"):
        index.search(SETS)
    rows[7, 3] = np.inf
    with pytest.raises(efv.InputError, match="vector 7 holds"):
        efv.Index.from_vectors(rows)


def test_duplicates():
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 64))
    rows[[10, 200]] = rows[3] + 0.2 * random.normal(size=(2, 64))
    rows[100:190] = rows[50]
    assert efv.Index.from_vectors(rows).duplicates() == [[3, 10, 200], [50, *range(100, 190)]]
    assert efv.Index.from_vectors(rows[[3, 4, 10]]).duplicates() == [[0, 2]]
    assert efv.Index.from_vectors(rows[:1]).duplicates() == []
