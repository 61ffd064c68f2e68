import pickle
import warnings

import numpy as np
import pytest
from PIL import Image
from python_support import FAMILIES, SMALL, clusters
from sklearn.metrics import roc_auc_score

import efv

CENTRES = np.random.default_rng(0).normal(size=(24, 8))


def draw(count, seed, classes=(0, 1, 2, 3), copies=1):
    """Sets that mix their class's four clusters; copies are nearly equal and follow each other."""
    random = np.random.default_rng(seed)
    labels = np.resize(classes, count)
    chosen = 4 * labels[:, None] + random.integers(4, size=(count, 40))
    sets = np.repeat(CENTRES[chosen] + random.normal(size=(count, 40, 8)), copies, axis=0)
    return sets + 0.05 * random.normal(size=sets.shape), np.repeat(labels, copies)


def rejected(fitted, inputs):
    return np.array([label is None for label in fitted.predict(inputs)])


@pytest.mark.parametrize(
    "settings",
    [{"n_components": 4}, {"n_components": 128, "c": 10}, {"n_components": 4, "l2": False}],
    ids=["short", "sketched", "unnormalised"],
)
def test_about_the_rate_of_ordinary_inputs_is_rejected(settings):
    fitted = efv.DescriptorClassifier(reject=0.1, **settings).fit(*draw(600, 1))
    loaded, (sets, _) = pickle.loads(pickle.dumps(fitted)), draw(1000, 2)
    familiarity = loaded.familiarity(sets)
    np.testing.assert_array_equal(familiarity, fitted.familiarity(sets))
    np.testing.assert_array_equal(rejected(loaded, sets), familiarity < np.float32(0.1))
    assert 0.04 < (familiarity < 0.1).mean() < 0.14
    assert familiarity.max() <= 1


def test_copies_in_a_group_do_not_vouch_for_each_other():
    sets, labels = draw(150, 1, copies=3)
    fitted = efv.DescriptorClassifier(n_components=8, reject=0.05)
    fitted.fit(sets, labels, groups=np.arange(450) // 3)
    assert rejected(fitted, draw(600, 2)[0]).mean() < 0.1


def test_an_unknown_class_is_found_better_than_by_the_best_score():
    fitted = efv.DescriptorClassifier(n_components=8, reject=0).fit(*draw(200, 1))
    sets, known = draw(600, 2)[0], np.arange(600) < 300
    sets[~known, :12] = draw(300, 3, classes=[4, 5])[0][:, :12]  # it resembles a known one
    by_score = roc_auc_score(known, fitted.decision_function(sets).max(1))
    assert roc_auc_score(known, fitted.familiarity(sets)) > max(by_score, 0.8)
    assert not rejected(fitted, sets).any()


def test_the_rate_holds_where_training_reweighs_the_channels():
    def sets(count, seed):
        rows = np.random.default_rng(seed).normal(size=(count, 30, 12))
        rows[..., 0] += 0.4 * (np.arange(count)[:, None] % 2)
        return rows * 3.0 ** -np.arange(12)

    channels = [{"pca": 1, "components": 1}, {"components": 20, "weight": 20}]
    recipe = {"channels": channels, "l2": False, "reweigh": True, "reject": 0.1}
    fitted = efv.DescriptorClassifier(recipe).fit(sets(300, 0), np.arange(300) % 2)
    assert fitted.model_.info["chosen"]["channels"][1] < 1
    loaded, ordinary = pickle.loads(pickle.dumps(fitted)), sets(400, 1)
    np.testing.assert_array_equal(loaded.familiarity(ordinary), fitted.familiarity(ordinary))
    assert 0.03 < rejected(loaded, ordinary).mean() < 0.16


def test_a_multilabel_model_gives_a_stranger_no_label():
    sets, labels = draw(200, 1)
    y = [[label, 4 + label % 2] for label in labels]
    fitted = efv.DescriptorClassifier(n_components=8, reject=0.02).fit(sets, y)
    strangers = draw(50, 2, classes=[4, 5])[0]
    assert (fitted.decision_function(strangers) > 0).any(1).mean() > 0.5
    assert np.mean([not answer for answer in fitted.predict(strangers)]) > 0.9
    assert np.mean([len(answer) == 2 for answer in fitted.predict(draw(100, 2)[0])]) > 0.9


def test_a_look_up_table_gives_its_scores_beside_the_familiarity():
    random = np.random.default_rng(0)
    chances = np.array([[0.2] * 4 + [0.8] * 4, [0.8] * 4 + [0.2] * 4, [0.2, 0.8] * 4])
    labels = np.r_[np.arange(80) % 2, [2] * 10]
    sets = list(random.random((90, 100, 8)) < chances[labels, None])
    fitted = efv.DescriptorClassifier(n_components=2, power=1, reject=0.02)
    assert fitted.fit(sets[:60], labels[:60]).model_.info["lookup"]
    assert rejected(fitted, sets[80:]).all()
    assert (fitted.predict(sets[60:80]) == labels[60:80]).mean() > 0.8


@pytest.mark.filterwarnings("ignore:lowering K", "error:.*near-duplicates")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("each", [2, 5, 20])
def test_no_ordinary_set_is_called_far_off_or_a_copy(family, each):
    def sets(count, seed):
        rows, truth = clusters(family, 120 * count, seed)
        return [part for side in (0, 1) for part in np.array_split(rows[truth == side], count)]

    fitted = efv.DescriptorClassifier(family=family).fit(sets(each, 0), np.repeat([0, 1], each))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(fitted.predict(sets(50, 1))) == 100


def test_far_off_descriptors_are_named_and_with_a_rate_rejected():
    sets, labels = draw(60, 1)
    inputs = [sets[0], sets[1] * 20, sets[2] + 30, sets[3][:0]]
    for reject, ending in ((None, "a guess"), (0.01, "unknown")):
        fitted = efv.DescriptorClassifier(n_components=4, reject=reject).fit(sets, labels)
        with pytest.warns(UserWarning, match=f"so its class is {ending}") as caught:
            answers = rejected(fitted, inputs)
        assert [str(w.message)[:7] for w in caught] == ["input 1", "input 2", "input 3"]
        assert list(answers) == [False, *[bool(reject)] * 3]


def test_blank_and_noisy_frames_are_named_and_rejected(image_paths):
    def smooth(path):
        return np.asarray(Image.open(path).convert("RGB").resize((24, 24)).resize((96, 96)))

    images, labels = list(map(smooth, image_paths)), [path.parent.name for path in image_paths]
    black = np.zeros((96, 96, 3), np.uint8)
    opaque = np.dstack([black, black[..., 0] + 255])
    noise = np.random.default_rng(0).integers(256, size=(96, 96), dtype=np.uint8)
    fitted = efv.ImageClassifier(reject=0.02, **SMALL).fit(images, labels)
    with pytest.warns(UserWarning, match="flat|noisier") as caught:
        assert rejected(fitted, [black, black + 255, opaque, noise]).all()
    assert ["flat" in str(w.message) for w in caught] == [True, True, True, False]
    assert not rejected(fitted, images[:10]).any()


def test_familiarity_needs_the_setting_and_the_setting_a_rate():
    sets, labels = draw(8, 1)
    with pytest.raises(ValueError, match="fit it with reject"):
        efv.DescriptorClassifier(n_components=1).fit(sets, labels).familiarity(sets)
    with pytest.raises(ValueError, match="reject.*0.5"):
        efv.DescriptorClassifier(reject=2).fit(sets, labels)
