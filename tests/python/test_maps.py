"""Maps, against windows that are cut out and classified one by one."""

import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from python_support import ROOT, SMALL
from tiny_network import tiny_network

import efv

SIDE = 160
QUICK = {"n_components": 8, "samples": 5000, "iterations": 2}


@pytest.fixture(scope="module")
def yard(sample):
    """Wood, and then pebbles."""
    return np.asarray(Image.open(sample / "yard.jpg"))[:320, 320:800]


@pytest.fixture(scope="module", params=["default", "objects", "paper-lbph", "network"])
def classifier(request, images):
    settings = {"recipe": request.param, "min_pixels": 0, "levels": 3}
    settings |= {} if request.param == "paper-lbph" else QUICK
    if request.param == "network":
        settings = QUICK | {"network": tiny_network()}
    return efv.ImageClassifier(**settings).fit(images, groups="none")


def cropped_scores(classifier, image, stride):
    windows = sliding_window_view(image, (SIDE, SIDE, 3))[::stride, ::stride, 0]
    scores = classifier.decision_function([crop for row in windows for crop in row])
    return scores.reshape(*windows.shape[:2], -1)


def test_windows_are_near_to_crops_and_frames_are_crops(classifier, yard):
    summed = classifier.map(yard, stride=32)[2:4, 2:-2]
    crops = cropped_scores(classifier, yard[:192], 32)
    np.testing.assert_allclose(summed[0, ::5], crops[0, ::5], atol=1e-4)
    assert np.corrcoef(summed.ravel(), crops.ravel())[0, 1] > 0.95
    exact = classifier.map(yard[:192, :224], stride=32, exact=True)
    np.testing.assert_allclose(exact[2:-2, 2:-2], crops[:, :3], atol=1e-4)


def test_a_map_is_the_same_at_any_thread_count(classifier, yard):
    one, three = (efv.ImageClassifier.from_model(classifier.model_, threads=n) for n in (1, 3))
    assert one.map(yard[:201, :363]).tobytes() == three.map(yard[:201, :363]).tobytes()


def test_a_window_follows_an_object_that_lies_across_frames():
    """The classes differ only in where a square lies, which only the rows' positions tell."""
    random = np.random.default_rng(0)

    def picture(corners):
        image = random.integers(0, 40, (64, 64), np.uint8)
        for y, x in corners:
            image[y : y + 12, x : x + 12] = random.integers(0, 256, (12, 12))
        return image

    kinds = {
        "middle": [(18, 18), (18, 34), (34, 18), (34, 34)],
        "corners": [(2, 2), (2, 50), (50, 2), (50, 50)],
    }
    labels = [*kinds] * 8
    settings = {"descriptor": "colour", "patch": 8, "step": 2, "levels": 1, "min_pixels": 0}
    classifier = efv.ImageClassifier(**settings, position=True, pca=4, n_components=4)
    classifier.fit([picture(kinds[label]) for label in labels], labels)
    for label, corners in kinds.items():
        image = np.tile(picture([]), (2, 2))
        image[32:96, 32:96] = picture(corners)
        assert classifier.classes_[classifier.map(image)[7:9, 7:9].mean((0, 1)).argmax()] == label


def test_the_map_is_an_array_with_classes_and_areas(image_classifier, yard):
    found = image_classifier.map(yard)
    assert (found.shape, found.dtype, found.window) == ((16, 24, 3), np.float32, (SIDE, SIDE))
    assert [found.classes[k] for k in found.indices[8, [0, -5]]] == ["wood", "pebbles"]
    np.testing.assert_array_equal(found.indices, found.argmax(axis=2))
    assert found.areas == {
        label: 400 * np.sum(found.indices == k) for k, label in enumerate(found.classes)
    }
    assert {type(x) for x in (found[0], found + 1, pickle.loads(pickle.dumps(found)))} == {
        np.ndarray
    }


def test_classes_keep_the_order_of_the_estimator(image_paths, yard):
    numbers = {"bricks": 10, "pebbles": 9, "wood": 100}
    labels = [numbers[path.parent.name] for path in image_paths]
    found = efv.ImageClassifier(**SMALL).fit(image_paths, labels).map(yard)
    assert found.classes == [9, 10, 100]
    assert found[8, 0].argmax() == found.indices[8, 0] == 2


def test_another_resolution_needs_only_its_window(image_classifier, yard):
    doubled = np.asarray(Image.fromarray(yard).resize((960, 640), Image.Resampling.LANCZOS))
    np.testing.assert_allclose(
        image_classifier.map(doubled, window=2 * SIDE), image_classifier.map(yard), atol=0.15
    )


def test_alpha_a_mask_and_nan_leave_out_the_same_places(image_classifier, yard):
    kept = np.ones(yard.shape[:2], bool)
    kept[:, :200] = False
    masked = image_classifier.map(efv.Image(yard, mask=kept))
    assert np.isnan(masked[:, :10]).all() and np.isfinite(masked[:, 10:]).all()
    assert (masked.indices[:, :10] == -2).all() and sum(masked.areas.values()) == kept.sum()
    transparent = np.dstack([yard, 255 * kept.astype(np.uint8)])
    floats = np.where(kept[..., None], yard / 255, np.nan)
    for image in (transparent, floats):
        np.testing.assert_allclose(image_classifier.map(image), masked, atol=0.02)


@pytest.mark.filterwarnings("ignore::efv.Notice")
@pytest.mark.parametrize("size", [(1, 1), (3, 480), (100, 90), (320, 41)])
def test_an_image_may_be_smaller_than_a_window(image_classifier, yard, size):
    found = image_classifier.map(yard[: size[0], : size[1]])
    assert np.isfinite(found).all() and sum(found.areas.values()) == size[0] * size[1]
    assert found._repr_png_().startswith(b"\x89PNG")


def test_a_place_may_have_several_labels_or_be_rejected(image_paths, yard):
    labels = [
        {p.parent.name} | ({"all"} if p.parent.name != "bricks" else set()) for p in image_paths
    ]
    found = efv.ImageClassifier(**SMALL).fit(image_paths, labels).map(yard)
    assert found.areas["all"] == 400 * np.sum(found[..., 0] > 0) > found.areas["wood"] > 0
    names = [path.parent.name for path in image_paths]
    image = yard.copy()
    image[:, 240:] = 255
    found = efv.ImageClassifier(**SMALL, reject=0.1).fit(image_paths, names).map(image)
    assert (found.indices[:, -4:] == -1).all() and found.areas[None] > 0


def test_evidence_has_the_mean_of_the_contributions(classifier, yard):
    found, parts = classifier.evidence(yard, "wood"), classifier.explain(yard, "wood")
    assert (found.label, found.score) == ("wood", pytest.approx(parts.score))
    assert found.mean() == pytest.approx(parts.contributions.sum(), abs=1e-4)
    assert found[:, :30].mean() > found[:, -40:].mean()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stride": 3}, "at least 10"),
        ({"stride": 161}, "gaps"),
        ({"window": 0}, "from 1 up"),
        ({"window": "all"}, "whole"),
    ],
)
def test_wrong_options_are_named(image_classifier, yard, options, message):
    with pytest.raises(ValueError, match=message):
        image_classifier.map(yard, **options)


def test_a_model_of_the_first_release_needs_a_window(yard):
    old = efv.load(ROOT / "tests" / "models" / "format-1.efv")
    with pytest.raises(ValueError, match="--window"):
        old.map(yard)
    np.testing.assert_allclose(
        old.map(yard, window=SIDE, stride=SIDE), cropped_scores(old, yard, SIDE), atol=1e-4
    )


def test_deep_bands_keep_the_range_of_training(image_paths, yard):
    def five_bands(pixels):
        return 1000 + 8 * np.asarray(pixels, np.uint16)[..., [0, 1, 2, 0, 1]]

    training = [five_bands(Image.open(path)) for path in image_paths]
    labels = [path.parent.name for path in image_paths]
    classifier = efv.ImageClassifier(**SMALL).fit(training, labels, groups="none")
    image = five_bands(yard)
    found = classifier.map(image, stride=SIDE)
    crops = classifier.decision_function([image[:SIDE, x : x + SIDE] for x in (0, SIDE, 2 * SIDE)])
    np.testing.assert_allclose(found[0], crops, atol=1e-4)
    assert found._repr_png_().startswith(b"\x89PNG")
