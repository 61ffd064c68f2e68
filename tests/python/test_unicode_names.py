"""A class has one name, however Unicode spells it."""

import io
import zipfile
import zlib

import numpy as np

import efv

COMPOSED, DECOMPOSED = "ray\u00e9", "raye\u0301"
SETS = np.random.default_rng(0).normal(size=(6, 20, 4)) + np.repeat([0, 0, 3], 2)[:, None, None]


def labels(*spellings):
    return [*spellings, *spellings, "uni", "uni"]


def test_labels_in_two_forms_are_one_class():
    classifier = efv.DescriptorClassifier(n_components=1).fit(SETS, labels(COMPOSED, DECOMPOSED))
    assert classifier.classes_.tolist() == [COMPOSED, "uni"]
    classifier.fit(SETS, labels(DECOMPOSED, DECOMPOSED))
    assert classifier.predict(SETS[:1]).tolist() == [DECOMPOSED]
    assert classifier.score(SETS, labels(COMPOSED, COMPOSED)) == 1


def test_a_model_that_stores_a_decomposed_name_matches_its_data(tmp_path):
    fitted = efv.DescriptorClassifier(n_components=1).fit(SETS, labels(COMPOSED, COMPOSED))
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(fitted.model_.to_bytes())) as old,
        zipfile.ZipFile(stream, "w") as new,
    ):
        new.comment = old.comment
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(COMPOSED.encode(), DECOMPOSED.encode()))
    body = stream.getvalue()[:-8]
    (tmp_path / "m.efv").write_bytes(body + b"%08x" % zlib.crc32(body))
    loaded = efv.load(tmp_path / "m.efv")
    assert loaded.model_.classes[0] == DECOMPOSED
    truth = labels(COMPOSED, DECOMPOSED)
    assert loaded.evaluate(SETS, truth)["accuracy"] == loaded.score(SETS, truth) == 1
    assert loaded.explain(SETS[0], COMPOSED).score > 0
