"""Named columns, inputs of no class, files of many sets, and names in two Unicode forms."""

import json
import shutil
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from cli_support import refusal, rows, run, run_json, write_sets


def write_manifest(name, header, lines):
    Path(name).write_text("\n".join([header, *(",".join(map(str, line)) for line in lines)]))


@pytest.fixture
def files(sets):
    return [(path, path.parent.name) for path in sorted(sets.rglob("*.npy"))]


def test_an_input_of_no_class_gets_no_label(files):
    write_manifest("m.csv", "path,label", [(path, name.strip("c")) for path, name in files])
    assert "--multilabel" in refusal("train", "m.csv", "-k", 4, "-o", "m.efv", status=1)
    run("train", "m.csv", "--multilabel", "-k", 4, "-o", "m.efv")
    predicted = rows(run("predict", "m.efv", "m.csv"))
    best = rows(run("predict", "m.efv", "m.csv", "--top", 1))
    assert [row[1] for row in predicted] == ["a"] * 8 + ["b"] * 8 + [""] * 8
    assert [row[2] for row in predicted] == [row[2] for row in best]
    assert all(row[1] in ("a", "b") and float(row[2]) < 0 for row in best[16:])
    for command in ("evaluate", "m.efv"), ("crossval", "--vocabulary", "m.efv", "--folds", 4):
        results = run_json(*command, "m.csv", "--multilabel")
        assert [(c["precision"], c["recall"]) for c in results["classes"]] == [(1, 1), (1, 1)]
        assert results["mistakes"] == []


def test_precision_is_that_of_a_single_label_models_own_answers(files, set_model):
    write_manifest("m.csv", "path,label", [(path, name.strip("c")) for path, name in files])
    results = run_json("evaluate", set_model, "m.csv", "--multilabel")
    assert [c["precision"] for c in results["classes"]] == [1, 1, 0]
    assert len(results["mistakes"]) == 8


def test_columns_are_those_that_the_user_names(files, sets, set_model):
    lines = [(path, "x", name, f"slide{i % 2}") for i, (path, name) in enumerate(files)]
    write_manifest("m.csv", "where,label,diagnosis,origin", lines)
    where, labels = ("--path-column", "where"), ("--label-column", "diagnosis")
    run("train", "m.csv", *where, *labels, "-k", 4, "-o", "m.efv")
    assert Path("m.efv").read_bytes() == set_model.read_bytes()
    assert run("predict", "m.efv", "m.csv", *where).stdout == run("predict", "m.efv", sets).stdout
    run("encode", "m.efv", "m.csv", *where, *labels, "-o", "named.svm")
    run("encode", "m.efv", sets, "-o", "folders.svm")
    assert Path("named.svm").read_text() == Path("folders.svm").read_text()
    results = run_json("crossval", "m.csv", *where, *labels, "--group-column", "origin", "-k", 2)
    assert [fold["name"] for fold in results["folds"]] == ["slide0", "slide1"]

    assert "absent" in refusal("predict", "m.efv", "m.csv", "--path-column", "absent", status=1)
    assert "only a manifest" in refusal("predict", "m.efv", sets, *where, status=2)
    assert "only input" in refusal("predict", "m.efv", "m.csv", "m.csv", *where, status=2)


def test_labels_are_split_at_the_given_separator(files):
    write_manifest("m.csv", "path,label", [(p, name.replace("c", "a+b")) for p, name in files])
    run("train", "m.csv", "--label-separator", "+", "-k", 4, "-o", "m.efv")
    description = run_json("info", "m.efv")
    assert (description["classes"], description["multilabel"]) == (["a", "b"], True)


def test_each_set_of_a_file_has_a_name_of_its_own(files, set_model):
    paths = [path for path, _ in files[::8]]
    stack = np.stack([np.load(path) for path in paths])
    Path("data/a").mkdir(parents=True)
    np.savez("data/a/x,y.npz", descriptors=stack)
    predicted = rows(run("predict", set_model, "data"))
    assert [row[0] for row in predicted] == [f"data/a/x,y.npz#{i}" for i in range(3)]
    assert [row[1:] for row in predicted] == [
        r[1:] for r in rows(run("predict", set_model, *paths))
    ]
    mistakes = run_json("evaluate", set_model, "data")["mistakes"]
    assert sorted(m["path"] for m in mistakes) == ["data/a/x,y.npz#1", "data/a/x,y.npz#2"]
    stack[1, 0, 0] = np.nan
    np.savez("bad.npz", descriptors=stack)
    assert "bad.npz, set 1" in run("encode", set_model, "bad.npz", "-o", "v.npy", status=1).stderr
    assert np.isnan(np.load("v.npy")).all(1).tolist() == [False, True, False]


def respell(model, old, new):
    """Rename a class inside a model file, which may hold any Unicode form."""
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    (name,) = (name for name in members if name.endswith(".json"))
    header = json.loads(members[name])
    header["classes"] = [new if each == old else each for each in header["classes"]]
    members[name] = json.dumps(header).encode()
    with zipfile.ZipFile(model, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
        archive.comment = b"efv crc32 00000000"
    checked = Path(model).read_bytes()[:-8]
    Path(model).write_bytes(checked + b"%08x" % zlib.crc32(checked))


def test_a_model_knows_its_classes_in_either_unicode_form(set_model, image_model, images):
    composed, decomposed = "\u00e9", "e\u0301"
    shutil.copy(set_model, "m.efv")
    respell("m.efv", "c", decomposed)
    write_sets(Path("all"), 2, 200, 6, classes=["a", "b", composed])
    shutil.rmtree("all/b")
    assert run_json("evaluate", "m.efv", "all")["accuracy"] == 1
    run("encode", "m.efv", "all", "-o", "v.svm")
    assert [line[0] for line in Path("v.svm").read_text().splitlines()] == list("1133")
    shutil.copy(image_model, "i.efv")
    respell("i.efv", "wood", decomposed)
    image = images / "wood" / "00.jpg"
    sums = run_json("explain", "i.efv", image, "--class", composed, "-o", "why.png")
    assert sums["class"] == decomposed
