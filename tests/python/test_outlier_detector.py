"""AnomalyDetector's conventions, and regions."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image
from python_support import EFV, run
from sklearn.base import clone, is_outlier_detector
from sklearn.metrics import get_scorer, roc_auc_score

import efv

pytestmark = pytest.mark.filterwarnings("ignore::efv.Notice")
QUICK = {"descriptor": "colour", "max_pixels": 64 * 64, "patch": 8, "step": 4, "pca": 8}


def parts(count, seed):
    """Grey noise. Every second image has a red spot, which its mask shows."""
    random = np.random.default_rng(seed)
    images = random.integers(100, 150, (count, 64, 64, 3), np.uint8)
    masks = np.zeros((count, 64, 64), bool)
    for mask, (x, y) in zip(masks[1::2], random.integers(8, 40, (count, 2))):
        mask[y : y + 16, x : x + 16] = True
    images[masks] = 220, 30, 30
    return images, masks


GOOD = parts(40, 0)[0][::2]
IMAGES, MASKS = parts(12, 1)
TRUTH = np.tile([1, -1], 6)


@pytest.fixture(scope="module")
def detector():
    return efv.AnomalyDetector(**QUICK).fit(GOOD)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The same images, laid out as MVTec's are."""
    folder = tmp_path_factory.mktemp("parts")
    for name, images in {
        "train/good": GOOD,
        "test/good": IMAGES[::2],
        "test/spot": IMAGES[1::2],
        "ground_truth/spot": MASKS[1::2],
    }.items():
        (folder / name).mkdir(parents=True)
        for index, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{index:02}.png")
    return folder


def test_it_is_an_outlier_detector(detector):
    assert is_outlier_detector(detector)
    decisions = detector.decision_function(IMAGES)
    np.testing.assert_array_equal(detector.predict(IMAGES), np.where(decisions < 0, -1, 1))
    np.testing.assert_array_equal(decisions, detector.score_samples(IMAGES) - detector.offset_)
    np.testing.assert_array_equal(detector.anomaly_score(IMAGES), -detector.score_samples(IMAGES))
    assert (detector.predict(IMAGES)[1::2] == -1).all()
    assert roc_auc_score(TRUTH, decisions) == 1
    assert get_scorer("accuracy")(detector, IMAGES, TRUTH) > 0.8
    np.testing.assert_array_equal(clone(detector).fit_predict(iter(GOOD)), detector.predict(GOOD))


def test_files_arrays_and_the_command_agree(detector, root, tmp_path):
    efv.AnomalyDetector(**QUICK).fit(root).save(tmp_path / "m.efv")
    loaded = pickle.loads(pickle.dumps(efv.load(tmp_path / "m.efv")))
    np.testing.assert_array_equal(loaded.anomaly_score(IMAGES), detector.anomaly_score(IMAGES))
    printed = json.loads(run(EFV, "evaluate", tmp_path / "m.efv", root, "--json"))
    assert loaded.evaluate(root) == printed
    regions = [mask if mask.any() else None for mask in MASKS]
    listed = detector.evaluate(IMAGES, TRUTH, regions=regions)
    for name in "image_auroc", "pixel_auroc":
        assert listed[name] == pytest.approx(printed[name])
        assert listed[name] > 0.9


def test_what_is_refused(detector, image_classifier):
    with pytest.raises(efv.FailedInputsError) as caught:
        detector.predict([IMAGES[1], "absent.png"])
    assert list(caught.value.result) == [-1, 0]
    with pytest.raises(ValueError, match="y must be 1"):
        detector.evaluate(IMAGES, TRUTH < 0)
    with pytest.raises(ValueError, match="12 inputs but 11 regions"):
        detector.evaluate(IMAGES, TRUTH, regions=MASKS[1:])
    with pytest.raises(ValueError, match="not one of anomalies"):
        efv.AnomalyDetector.from_model(image_classifier.model_)
    with pytest.raises(ValueError, match="AnomalyDetector"):
        efv.ImageClassifier(anomaly=True)
    with pytest.raises(ValueError, match="AnomalyDetector"):
        efv.ImageClassifier("anomaly").fit(IMAGES, TRUTH)
    assert not {"c", "turns", "floor", "anomaly"} & set(detector.get_params())


def test_a_classifier_takes_regions_from_a_folder_or_a_list(root):
    classifier = efv.ImageClassifier(spots=True, **QUICK)
    order = np.argsort(-TRUTH, kind="stable")
    y = np.where(TRUTH[order] > 0, "good", "spot")
    listed = clone(classifier).fit(IMAGES[order], y, regions=MASKS[order])
    found = classifier.fit(root / "test", regions=root / "ground_truth")
    assert listed.model_.to_bytes() == found.model_.to_bytes()
    assert found.evaluate(IMAGES[order], y, regions=MASKS[order])["pixel_auroc"] > 0.9
