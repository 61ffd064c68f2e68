"""Poses, models that ignore quarter-turns, and what training chooses by validation."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from tiny_network import tiny_network

import efv

NATIVE = {"min_pixels": 0, "levels": 1}
QUICK = {"min_pixels": 0, "n_components": 4, "samples": 3000}


def texture(seed, sigma=(1, 3), shape=(60, 84)):
    noise = np.random.default_rng(seed).normal(size=(*shape, 3))
    smooth = gaussian_filter(noise, (*sigma, 1))
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize(("descriptor", "patch"), [("sift", 12), ("contrast", 5), ("colour", 8)])
def test_a_posed_row_is_that_of_one_of_the_eight_images_and_the_same_for_all(descriptor, patch):
    settings = {"descriptor": descriptor, "patch": patch, "position": True, **NATIVE}
    for seed in range(6):
        image = texture(seed, (1, 1), (patch, patch))
        images = [np.rot90(each, k) for each in (image, image[:, ::-1]) for k in range(4)]
        plain = np.concatenate([efv.extract(each, **settings).descriptors for each in images])
        posed = [efv.extract(each, poses=True, **settings).descriptors[0] for each in images]
        np.testing.assert_allclose(posed, [posed[0]] * 8, atol=1e-4)
        assert np.isclose(plain, posed[0], atol=1e-4).all(1).sum() == 1


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"descriptor": "sift", "poses": True, "position": True},
        {"descriptor": "sift", "position": True, "pooling": "1x1,2x1"},
        {"descriptor": "lbp"},
        {"network": tiny_network(), "min_pixels": None},
    ],
    ids=["default", "posed", "pooled", "bits", "network"],
)
def test_turns_give_a_turned_image_the_same_vector(settings):
    images = [texture(seed) for seed in range(6)]
    settings = {name: value for name, value in (QUICK | settings).items() if value is not None}
    similarities = {}
    for turns in (True, False):
        encoder = efv.FisherVector(turns=turns, **settings).fit(map(efv.Image, images))
        first, *turned = encoder.transform([efv.Image(np.rot90(images[0], k)) for k in range(4)])
        similarities[turns] = min(cosine(first, each) for each in turned)
    assert similarities[True] > 0.995
    assert similarities[False] < 0.85


@pytest.mark.parametrize("crop", [True, False])
def test_turned_views_keep_masks_boxes_and_places(crop):
    image, mask = texture(0), np.ones((60, 84), bool)
    mask[:20, :30] = False
    settings = {"descriptor": "contrast", "step": 1, "crop": crop, **NATIVE}
    for boxes in ([(10, 6, 50, 40)], [(10, 6, 50, 40), (56, 30, 80, 58)]):
        part = efv.Image(image, mask=mask, boxes=boxes)
        plain, turned = (efv.extract(part, turns=turns, **settings) for turns in (False, True))
        places, counts = np.unique(turned.positions.round(2), axis=0, return_counts=True)
        np.testing.assert_allclose(places, np.unique(plain.positions.round(2), axis=0))
        assert set(counts) == {4}


def test_orientation_loses_weight_where_images_lie_any_way():
    def specimen(index):
        pattern, noise = (texture(seed, shape=(48, 48)) for seed in (index % 15, 100 + index))
        return (0.6 * pattern + 0.4 * noise).astype(np.uint8)

    labels, turns = np.arange(60) % 15, np.random.default_rng(0).integers(4, size=60)
    images = [np.rot90(specimen(index), turn) for index, turn in enumerate(turns)]
    classifier = efv.ImageClassifier(**QUICK).fit(images, labels)
    assert classifier.model_.info["chosen"]["oriented"] < 1
    classifier.set_params(turns=True).fit(images, labels)
    assert classifier.model_.info["chosen"]["turns"]
    turned = classifier.decision_function([np.rot90(image) for image in images])
    np.testing.assert_allclose(turned, classifier.decision_function(images), atol=0.03)


def test_the_default_still_tells_an_image_from_its_turns_and_its_mirror_image():
    def slanted(seed):
        image = texture(seed, (1, 3), (48, 48))
        return np.stack([np.roll(row, y // 2, 0) for y, row in enumerate(image)])

    def examples(seeds):
        poses = (lambda x: x, np.rot90, np.fliplr)
        return [poses[seed % 3](slanted(seed)) for seed in seeds], np.array(seeds) % 3

    classifier = efv.ImageClassifier(samples=5000, min_pixels=10000).fit(*examples(range(60)))
    assert not classifier.model_.info["chosen"]["turns"]
    assert classifier.score(*examples(range(60, 90))) == 1
    explanation = classifier.explain(slanted(0))
    total = explanation.contributions.sum() + explanation.bias + explanation.cardinality
    assert total == pytest.approx(explanation.score, abs=0.02)


def test_a_useless_channel_loses_weight_and_the_scores_are_those_of_the_new_weights():
    random = np.random.default_rng(0)
    labels = np.arange(240) % 3
    sets = [random.normal(size=(30, 12)) * 3.0 ** -np.arange(12) for _ in labels]
    for rows, label in zip(sets, labels, strict=True):
        rows[:, 0] += 0.4 * label * (-1) ** label
    channels = [{"pca": 1, "components": 1}, {"components": 20, "weight": 20}]
    recipe = {"channels": channels, "l2": False, "loss": "squared", "c": 3, "reweigh": True}
    classifier = efv.DescriptorClassifier(recipe).fit(sets, labels)
    factors = classifier.model_.info["chosen"]["channels"]
    assert factors[0] == 1 > factors[1]

    vectors = classifier.encode(sets).astype(float)
    first = classifier.model_.info["channels"][0]
    weighted = vectors.copy()
    weighted[:, first["dimension"] :] *= np.sqrt(factors[1])
    weighted *= np.linalg.norm(vectors) / np.linalg.norm(weighted)
    gram = weighted @ weighted.T + np.median(np.linalg.norm(vectors, axis=1)) ** 2
    expected = gram @ np.linalg.solve(gram + np.eye(240) / 6, 2 * np.eye(3)[labels] - 1)
    np.testing.assert_allclose(classifier.decision_function(sets), expected, atol=0.03)


def test_mirror_makes_posed_patches_alike_under_pooling_with_columns():
    images = [efv.Image(texture(seed)) for seed in range(6)]
    settings = {"descriptor": "contrast", "patch": 6, "step": 2, "pooling": "1x2", **QUICK}
    encoder = efv.FisherVector(poses=True, mirror=True, levels=1, **settings).fit(images)
    pair = encoder.transform([efv.Image(each) for each in (texture(0), texture(0)[:, ::-1])])
    assert cosine(*pair) > 0.995


def test_extract_follows_mirror_under_the_default_recipe():
    plain, both = (efv.extract(texture(0), channel=0, mirror=each) for each in (False, True))
    assert len(both.descriptors) == 2 * len(plain.descriptors)


def test_a_mask_over_half_of_the_image_turns_with_it():
    image, mask = texture(0, shape=(61, 85)), np.tile(np.arange(85) < 40, (61, 1))
    settings = {"descriptor": "contrast", "step": 3, "levels": 1, "poses": True, "turns": True}
    encoder = efv.FisherVector(crop=False, **settings, **QUICK).fit([efv.Image(image)])
    turned = [efv.Image(np.rot90(image, k), mask=np.rot90(mask, k)) for k in range(4)]
    first, *others = encoder.transform(turned)
    assert min(cosine(first, each) for each in others) > 0.98
