"""Python and the command give the same bytes."""

import json

import numpy as np
import pytest
from python_support import EFV, FAMILIES, SMALL, SMALL_OPTIONS, clusters, labelled_sets, run

import efv


@pytest.fixture(autouse=True)
def _work_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_images(images, image_paths, image_classifier, tmp_path):
    run(EFV, "train", images, *SMALL_OPTIONS, "-o", "cli.efv")
    from_list = efv.ImageClassifier(**SMALL).fit(image_paths, [p.parent.name for p in image_paths])
    image_classifier.save("python.efv")
    assert (tmp_path / "python.efv").read_bytes() == (tmp_path / "cli.efv").read_bytes()
    assert from_list.model_.to_bytes() == (tmp_path / "cli.efv").read_bytes()

    loaded = efv.load("cli.efv")
    run(EFV, "encode", "cli.efv", images, "-o", "vectors.npy")
    assert loaded.encode(images).tobytes() == np.load("vectors.npy").tobytes()
    rows = [line.split(",") for line in run(EFV, "predict", "cli.efv", images).splitlines()[1:]]
    assert [label for _, label, _ in rows] == list(loaded.predict(images))
    assert loaded.evaluate(images) == json.loads(run(EFV, "evaluate", "cli.efv", images, "--json"))
    assert loaded.model_.info == json.loads(run(EFV, "info", "cli.efv", "--json"))


@pytest.mark.parametrize("family", FAMILIES)
def test_mixtures(family, tmp_path):
    rows, _ = clusters(family)
    np.save("rows.npy", rows)
    run(EFV, "fit", "rows.npy", "--family", family, "-k", 3, "--seed", 7, "-o", "cli.efv")
    mixture = efv.Mixture(family, 3, random_state=7).fit(rows)
    assert mixture.model_.to_bytes() == (tmp_path / "cli.efv").read_bytes()
    np.testing.assert_array_equal(efv.Mixture.load("cli.efv").predict(rows), mixture.predict(rows))


def test_integer_labels_and_groups_as_in_a_manifest(tmp_path):
    sets, labels = labelled_sets(classes=11, each=3)
    groups = np.arange(33) // 11 + 9
    for index, rows in enumerate(sets):
        np.save(f"{index}.npy", rows)
    lines = [f"{i}.npy,{labels[i]},{groups[i]}" for i in range(33)]
    (tmp_path / "sets.csv").write_text("\n".join(["path,label,group", *lines]))
    arguments = "sets.csv", "--groups", "column", "-k", 2
    run(EFV, "train", *arguments, "-o", "cli.efv")
    fitted = efv.DescriptorClassifier(n_components=2).fit(sets, labels, groups)
    assert fitted.model_.to_bytes() == (tmp_path / "cli.efv").read_bytes()
    assert list(efv.load("cli.efv").predict(sets)) == list(map(str, fitted.predict(sets)))
    results = json.loads(run(EFV, "crossval", *arguments, "--json"))
    assert fitted.crossval("sets.csv", groups="column") == results
