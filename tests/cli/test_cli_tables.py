"""Manifests, lists and tables of descriptors, as inputs of the commands."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import messages, names, refusal, rows, run, run_json


@pytest.fixture
def paths(sets):
    return [str(path) for path in sorted(sets.glob("*/000[0-3].npy"), reverse=True)]


def write_manifest(head, line, paths):
    splits = ("train", "Train", "test", "test")
    body = (line.format(p, Path(p).parent.name, splits[i % 4]) for i, p in enumerate(paths))
    Path("m.csv").write_text(head + "".join(body))


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("path\n", "{0}\n"),
        ("File name;Class\r\n", "{0};{1}\r\n"),
        ("Images\n\nlabel,image\n", ",{0}\n"),
        ("file,a,b\n", "{0},0,1\n"),
        ("id\tfilename\tnote\n", "7\t{0}\tnew\n"),
    ],
)
def test_a_manifest_of_inputs_needs_no_labels(set_model, paths, head, line):
    write_manifest(head, line, paths)
    expected = rows(run("predict", set_model, *paths))
    assert rows(run("predict", set_model, "m.csv")) == expected
    assert rows(run("predict", set_model, paths[1], "m.csv", "m.csv")) == [
        expected[1],
        *expected * 2,
    ]


@pytest.mark.parametrize("head", ["image,b,c,d,e,f", "Image\na,b,c,d,e,f", "# path"])
def test_descriptors_are_not_taken_for_a_manifest(set_model, paths, head):
    np.savetxt("x.csv", np.load(paths[0]), delimiter=",", header=head, comments="")
    table, array = rows(run("predict", set_model, "x.csv", paths[0]))
    assert table[:2] == ["x.csv", array[1]]
    assert float(table[2]) == pytest.approx(float(array[2]), abs=1e-3)


def test_repeated_rows_are_noticed(set_model, paths):
    write_manifest("path\n", "{0}\n", [*paths, paths[0]])
    assert "13 rows give 12 inputs" in run("encode", set_model, "m.csv", "-o", "v.npy").stderr


def test_test_rows_are_never_learned_by_accident(set_model, paths):
    write_manifest("path,label,split\n", "{0},{1},{2}\n", paths)
    assert "--split all" in refusal("train", "m.csv", "-o", "m.efv", status=2)
    assert run_json("evaluate", set_model, "m.csv", "--split", "all")["count"] == 12
    assert run_json("evaluate", set_model, "m.csv", "--split", "train")["count"] == 6
    assert len(rows(run("predict", set_model, "m.csv"))) == 12
    write_manifest("path,label,split\n", "{0},,{2}\n", paths)
    assert len(rows(run("predict", set_model, "m.csv", "--split", "test"))) == 6


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.PNG", "one image"), ("a.npy", "one file"), ("a.zip", "an archive"), ("a.efv", "a model")],
)
def test_one_file_is_no_data_set(name, kind):
    Path(name).write_bytes(b"\x89")
    line = refusal("train", name, "-o", "m.efv", status=2)
    assert f"{name} is {kind}" in line
    assert "one sub-folder for each class" in line


def test_a_list_in_another_encoding_names_the_cause(set_model, paths):
    shutil.copy(paths[0], "\u00e9.npy")
    Path("list.txt").write_bytes(b"\xe9.npy\n")
    result = run("predict", set_model, "--list", "list.txt", status=1)
    assert "list.txt, line 1: this is not UTF-8" in messages(result)[0]
    shutil.copy(paths[0], os.fsdecode(b"\xe9.npy"))
    assert not run("predict", set_model, "--list", "list.txt").stderr


def test_columns_in_another_order_are_refused(paths):
    values = np.load(paths[0])[:, :3]
    for name, header in ("a", "x,y,z"), ("same", "X, Y, Z"), ("other", "u,v,w"), ("mixed", "y,x,z"):
        np.savetxt(f"{name}.csv", values, delimiter=",", header=header, comments="")
    line = refusal("fit", "a.csv", "mixed.csv", "-k", 2, "-o", "m.efv", status=1)
    assert "mixed.csv: the columns are in another order" in line
    run("fit", "a.csv", "same.csv", "-k", 2, "-o", "m.efv")
    result = run(
        "encode", "m.efv", *(n for n in names(Path()) if ".csv" in n), "-o", "v.npy", status=1
    )
    assert "mixed.csv: the columns are in another order" in result.stderr
    assert np.isnan(np.load("v.npy")[:, 0]).tolist() == [False, True, False, False]


def test_mpirun_without_the_option_is_noticed(set_model, paths):
    environment = {**os.environ, "OMPI_COMM_WORLD_SIZE": "4"}
    assert "without --mpi" in run("predict", set_model, paths[0], env=environment).stderr


def test_a_list_of_labels_is_no_class(paths):
    write_manifest("path,label\n", "{0},\"['{1}', 'old']\"\n", paths)
    assert "put | between" in refusal("train", "m.csv", "-o", "m.efv", status=1)


def test_splits_are_no_classes(sets, set_model):
    shutil.copytree(sets, "data/train")
    shutil.copytree(sets, "data/Test")
    assert "such as data/train" in refusal("crossval", "data", status=1)
    assert run_json("crossval", "data", "--split", "test", "-k", 2, "--folds", 2)["count"] == len(
        list(sets.glob("*/*.npy"))
    )
    shutil.copytree(sets / "a", "flat/test")
    shutil.copytree(sets / "b", "flat/train")
    predicted = rows(run("predict", set_model, "flat", "--split", "test"))
    assert predicted == rows(run("predict", set_model, "flat/test"))
    Path("data/Test").rename("data/bus")
    assert "bus, train" in run("train", "data", "-k", 2, "-o", "m.efv").stderr


def test_other_files_of_numbers_or_paths_get_their_remedy():
    Path("x.txt").write_text("1 2 3\n")
    assert "as .npy or .csv" in refusal("fit", "x.txt", "-o", "m.efv", status=1)


def test_an_empty_class_folder_is_named_and_left_out(sets, set_model):
    shutil.copytree(sets, "data")
    Path("data/nothing").mkdir()
    assert 'class "nothing" is left out' in run("train", "data", "-k", 2, "-o", "m.efv").stderr
    shutil.rmtree("data/a")
    Path("data/a").mkdir()
    assert run_json("evaluate", set_model, "data")["count"] == len(list(sets.glob("[bc]/*.npy")))
