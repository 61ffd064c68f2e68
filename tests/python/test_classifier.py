import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from python_support import SMALL, labelled_sets

import efv

SETS, LABELS = labelled_sets(classes=12, each=4)


def classifier(**settings):
    return efv.DescriptorClassifier(n_components=2, c=10, **settings)


@pytest.mark.parametrize(
    "y",
    [
        LABELS,
        LABELS - 5,
        LABELS.astype(float),
        LABELS[:, None],
        np.array(["é", "Z", "a b", "=1", "10", "2", "日本", "z", "x,y", "A", '"', "_"])[LABELS],
        pd.Series(LABELS, index=LABELS.argsort()).astype("category"),
    ],
    ids=["integers", "negative", "floats", "column", "strings", "series"],
)
def test_labels_come_back_as_given_and_in_order(y):
    fitted, flat = pickle.loads(pickle.dumps(classifier().fit(SETS, y))), np.ravel(y)
    np.testing.assert_array_equal(fitted.classes_, np.unique(flat), strict=True)
    np.testing.assert_array_equal(fitted.predict(SETS), flat, strict=True)
    np.testing.assert_array_equal(fitted.classes_[fitted.decision_function(SETS).argmax(1)], flat)
    assert fitted.score(SETS, y) == 1
    assert fitted.explain(SETS[10]).label == flat[10]


def test_two_classes_have_one_decision():
    sets, labels = labelled_sets(classes=2)
    y = np.array([9, 10])[labels]
    np.testing.assert_array_equal(classifier().fit(sets, y).decision_function(sets) > 0, y == 10)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (LABELS[1:], "48 inputs but 47 labels"),
        (LABELS / 2, "continuous"),
        ([None, *LABELS[1:]], "missing"),
        (["1", *LABELS[1:]], "mixes strings"),
        (["a\0b"] * 24 + ["a\0c"] * 24, "NUL"),
        (np.c_[LABELS, LABELS], "only 0 and 1"),
        (None, "y is required"),
    ],
)
def test_labels_that_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(SETS, y)


def test_multilabel_as_lists_or_as_a_matrix():
    pairs = [(i, (i * 5 + 1) % 48) for i in range(48)]
    sets = [np.vstack([SETS[i], SETS[j]]) for i, j in pairs]
    lists = [{LABELS[i], LABELS[j]} for i, j in pairs]
    matrix = np.array([[label in own for label in range(12)] for own in lists])
    from_lists, from_matrix = (classifier().fit(sets, y) for y in (lists, matrix))
    assert from_lists.model_.to_bytes() == from_matrix.model_.to_bytes()
    assert list(map(set, from_lists.predict(sets))) == lists
    np.testing.assert_array_equal(from_matrix.predict(sets), matrix)
    assert from_matrix.score(sets, matrix) == pytest.approx(1)


def test_a_class_that_training_never_saw_is_a_miss():
    seen = np.flatnonzero(LABELS != 3)
    fitted = classifier().fit([SETS[i] for i in seen], LABELS[seen])
    assert fitted.score(SETS, LABELS) == pytest.approx(11 / 12)


def test_crossval_finds_copies_and_lists_its_answers():
    sets, labels = [*SETS, *SETS], [*LABELS, *LABELS]
    with pytest.warns(efv.Notice, match="96 of 96 inputs are near-duplicates"):
        results = classifier().crossval(sets, labels, predictions=True)
    answers = results["predictions"]
    assert [answer["truth"] for answer in answers] == [str(label) for label in labels]
    assert [a["fold"] for a in answers[:48]] == [a["fold"] for a in answers[48:]]
    assert classifier().crossval(sets, labels, "none")["group_count"] == 96


def test_crossval_keeps_groups_whole():
    results = classifier().crossval(SETS, LABELS, groups=np.arange(48) // 12)
    assert [fold["count"] for fold in results["folds"]] == [12] * 4
    assert results["accuracy"] > 0.9


def test_a_given_vocabulary_is_kept(tmp_path):
    vocabulary = efv.FisherVector("gaussian", 3).fit(SETS[:20])
    vocabulary.save(tmp_path / "vocabulary.efv")
    for given in vocabulary, vocabulary.model_, tmp_path / "vocabulary.efv":
        fitted = efv.DescriptorClassifier(vocabulary=given, c=1).fit(SETS, LABELS)
        np.testing.assert_array_equal(fitted.encode(SETS), vocabulary.transform(SETS))


def test_what_is_no_vocabulary_is_refused():
    with pytest.raises(TypeError, match="expected a Model"):
        efv.DescriptorClassifier(vocabulary=256).fit(SETS, LABELS)
    with pytest.raises(ValueError, match="pass its model_"):
        efv.DescriptorClassifier(vocabulary=efv.FisherVector()).fit(SETS, LABELS)
    with pytest.raises(TypeError, match=r"Model\.load"):
        efv.Model("vocabulary.efv")


def test_pixels_give_what_their_files_give(image_classifier, image_paths, tmp_path):
    pixels = [np.asarray(Image.open(path)) for path in image_paths]
    for index, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{index:02}.png")
    expected = image_classifier.decision_function(tmp_path)
    for given in pixels, np.stack(pixels):
        np.testing.assert_array_equal(image_classifier.decision_function(given), expected)


def test_explanation_sums_to_the_score(image_classifier, image_paths):
    (scores,) = image_classifier.decision_function(image_paths[:1])
    for label, score in zip(image_classifier.classes_, scores, strict=True):
        parts = image_classifier.explain(image_paths[0], label)
        total = parts.contributions.sum() + parts.bias + parts.cardinality
        assert total == pytest.approx(score, abs=1e-4)
    assert parts.positions.shape == (len(parts.contributions), 3)
    assert parts.size == Image.open(image_paths[0]).size


def test_masks_and_boxes_choose_patches(image_classifier, image_paths, tmp_path):
    path = image_paths[0]
    mask = np.zeros((160, 160), bool)
    mask[:, :80] = True
    Image.fromarray(mask).save(tmp_path / "mask.png")
    x, y, side = efv.extract(path, image_classifier).positions.T
    for given in mask, tmp_path / "mask.png":
        kept = efv.extract(efv.Image(path, mask=given), image_classifier).positions
        np.testing.assert_array_equal(kept[:, 0], x[x < 80])
    kept = efv.extract(efv.Image(path, boxes=[(0, 0, 160, 99.5)]), image_classifier).positions
    np.testing.assert_array_equal(kept[:, 1], y[y + side / 2 <= 99.5])
    assert len(efv.extract(efv.Image(path, boxes=[]), image_classifier).positions) == 0


def test_one_bad_input_costs_only_its_own_row(image_classifier, image_paths, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(image_paths[0].read_bytes()[:900])
    inputs = [image_paths[0], tmp_path / "cut.jpg", image_paths[-1], tmp_path / "absent.png"]
    with pytest.raises(efv.FailedInputsError, match=r"cut\.jpg.*1 more") as caught:
        image_classifier.predict(inputs)
    error = pickle.loads(pickle.dumps(caught.value))
    assert list(error.failures) == [1, 3]
    assert list(error.result) == ["bricks", None, "wood", None]

    lenient = efv.ImageClassifier.from_model(image_classifier.model_, skip_unreadable=True)
    with pytest.warns(efv.Notice) as notices:
        vectors = lenient.encode(inputs)
    assert [n.filename for n in notices] == [__file__] * 2
    assert np.isnan(vectors[1::2]).all()
    np.testing.assert_array_equal(vectors[::2], image_classifier.encode(inputs[::2]))


def test_training_skips_bad_inputs_only_when_told(image_paths, tmp_path):
    inputs = [*image_paths, tmp_path / "absent.png"]
    y = [path.parent.name for path in image_paths] + ["wood"]
    with pytest.raises((OSError, efv.InputError), match=r"absent\.png"):
        efv.ImageClassifier(**SMALL).fit(inputs, y)
    with pytest.warns(efv.Notice, match=r"absent\.png"):
        fitted = efv.ImageClassifier(**SMALL, skip_unreadable=True).fit(inputs, y)
    assert fitted.score(inputs[:-1], y[:-1]) == 1
