"""Inputs of no class, and the keywords that describe a data set."""

import numpy as np
import pytest

import efv


def sets_around(centre, seed):
    return list(np.random.default_rng(seed).normal(centre, 1, (8, 60, 4)))


SETS = sets_around(-3, 1) + sets_around(3, 2) + sets_around(0, 3)
NEW = sets_around(-3, 4) + sets_around(3, 5) + sets_around(0, 6)


@pytest.mark.parametrize("answers", [[[1, 0], [0, 1], [0, 0]], [["low"], ["high"], []]])
def test_an_input_of_no_class_gets_no_label(answers):
    y = [answer for answer in answers for _ in range(8)]
    classifier = efv.DescriptorClassifier(n_components=3).fit(SETS, y)
    assert [list(row) for row in classifier.predict(NEW)] == y
    figures = classifier.evaluate(NEW, y)["classes"]
    assert [(c["precision"], c["recall"]) for c in figures] == [(1, 1), (1, 1)]


@pytest.mark.parametrize("answers", [[[1, 0], [0, 1]], [["low"], ["high"]]])
def test_the_form_of_y_makes_a_model_multi_label(answers):
    y = [answer for answer in answers for _ in range(8)]
    classifier = efv.DescriptorClassifier(n_components=3).fit(SETS[:16], y)
    assert classifier.model_.multilabel
    assert [list(row) for row in classifier.predict(NEW[:16])] == y


@pytest.mark.filterwarnings("ignore:.*is multi-label")
def test_keywords_describe_a_manifest(tmp_path):
    lines = ["where,label,finding,origin"]
    for index, descriptors in enumerate(SETS):
        np.save(tmp_path / f"{index}.npy", descriptors)
        lines.append(f"{index}.npy,x,{['low+odd', 'high+odd', ''][index // 8]},slide{index % 2}")
    manifest = tmp_path / "m.csv"
    manifest.write_text("\n".join(lines))
    options = {"path_column": "where", "label_column": "finding", "label_separator": "+"}
    classifier = efv.DescriptorClassifier(n_components=3).fit(manifest, **options)
    assert classifier.classes_.tolist() == ["high", "low", "odd"]
    assert classifier.evaluate(manifest, **options)["mean_ap"] == 1
    folds = classifier.crossval(manifest, group_column="origin", **options)["folds"]
    assert [fold["name"] for fold in folds] == ["slide0", "slide1"]
    classifier.fit(manifest, path_column="where", label_column="origin", multilabel=True)
    assert classifier.model_.multilabel
    with pytest.raises(ValueError, match="multilabel is for a data set"):
        classifier.fit(SETS, [0, 1] * 12, multilabel=True)
    with pytest.raises(ValueError, match="did you mean .label_column"):
        classifier.fit(manifest, label_col="finding")


def test_extract_fits_the_pca_that_is_asked_for():
    image = np.random.default_rng(0).integers(0, 256, (96, 96), np.uint8)
    plain = efv.extract(image, descriptor="sift").descriptors
    with pytest.warns(efv.Notice, match="fitting a PCA"):
        reduced = efv.extract(image, descriptor="sift", pca=4).descriptors
    largest = np.linalg.eigvalsh(np.cov(plain.T))[:-5:-1]
    np.testing.assert_allclose(np.cov(reduced.T), np.diag(largest), atol=0.05 * largest[0])


@pytest.mark.parametrize(
    "answers",
    [
        [10, 2, -1],
        np.uint8([3, 2, 1]),
        [2.0, 10.0, 0.0],
        [True, False, False],
        ["10", "2", "x"],
        [b"b", b"a", b"c"],
        [[10], [2, 10], []],
        [[1, 0, 0], [0, 0, 1], [0, 0, 0]],
    ],
    ids=str,
)
def test_a_file_keeps_the_type_of_labels_when_asked(answers, tmp_path):
    y = [answer for answer in answers for _ in range(8)]
    fitted = efv.DescriptorClassifier(n_components=3, c=1).fit(SETS, y)
    fitted.save(tmp_path / "typed.efv", keep_label_type=True)
    efv.load(tmp_path / "typed.efv").save(tmp_path / "again.efv")
    loaded = efv.load(tmp_path / "again.efv")
    np.testing.assert_array_equal(loaded.classes_, fitted.classes_, strict=True)
    assert repr(loaded.predict(NEW)) == repr(fitted.predict(NEW))
    np.testing.assert_array_equal(loaded.decision_function(NEW), fitted.decision_function(NEW))
    fitted.save(tmp_path / "plain.efv")
    assert efv.load(tmp_path / "plain.efv").classes_.dtype.kind == "U"
