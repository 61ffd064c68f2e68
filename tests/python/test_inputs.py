"""Files as people really save them give the right values, or a message that names the cause."""

import json
import os
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from file_support import noise, read, read_all, refusal, write
from numpy.testing import assert_allclose, assert_array_equal
from python_support import EFV, SMALL, SMALL_OPTIONS, labelled_sets, run

import efv


@pytest.fixture(autouse=True)
def _work_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# Descriptor files

ROWS = np.random.default_rng(0).normal(size=(9, 4)).round(4) * 100


@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_of_every_type_and_version(order):
    codes = [
        "?",
        "u1",
        "i1",
        *(end + kind + size for end in "<>" for kind in "uif" for size in "248"),
    ]
    squares = noise(5, 3, 3) // 4
    arrays = [(squares + squares.transpose(0, 2, 1)).astype(code, order=order) for code in codes]
    for index, array in enumerate(arrays):
        with open(f"{index}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(1 + index % 3, 0))
        np.savez_compressed(f"{index}.npz", names=["a"], x=array, y=np.zeros((1, 1, 1, 1)))
    paths = [f"{index}.{ending}" for ending in ("npy", "npz") for index in range(len(arrays))]
    for found, array in zip(read_all(paths), 2 * arrays):
        assert_array_equal(found, array.astype(array.dtype.newbyteorder("=")), strict=True)


def vecs(rows):
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in rows)


def test_other_binary_files():
    assert_array_equal(read(write("a.FVECS", vecs(ROWS.astype("f4")))), ROWS.astype("f4"))
    assert_array_equal(read(write("a.bvecs", vecs(noise(4, 7)))), noise(4, 7))
    np.savez("one.npz", ROWS)
    assert_array_equal(read("one.npz"), ROWS)
    np.save("empty.npy", np.array([]))
    assert read("empty.npy").shape == read(write("empty.fvecs", b"")).shape == (0, 0)
    np.savez("two.npz", a=ROWS, b=ROWS)
    assert "holds 2 arrays" in refusal("two.npz")
    assert "truncated" in refusal(write("cut.npz", Path("one.npz").read_bytes()[:-30]))
    assert "truncated" in refusal(write("cut.bvecs", vecs(noise(4, 7))[:-1]))
    assert "length 7" in refusal(write("ragged.bvecs", vecs([noise(1), noise(7), noise(0)])))


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (ROWS[0], "reshape(1, -1)"),
        (noise(2, 3, 4), "holds 2 sets"),
        (noise(2, 3, 3, 4), "4 axes"),
        (ROWS + 1j, "complex"),
        (np.array([None]), "Python objects"),
    ],
)
def test_refused_arrays(array, words):
    np.save("a.npy", array)
    np.savez("a.npz", array)
    assert words in refusal("a.npy")
    assert words in refusal("a.npz")


def test_too_many_dimensions():
    np.save("a.npy", noise(1, 70000))
    with pytest.raises(ValueError, match=r"a\.npy: .* not 70000"):
        efv.Mixture().fit("a.npy")


def table(head="", line="{}\n", between=",", point="."):
    cells = [between.join(map(str, row)).replace(".", point) for row in ROWS]
    return head + "".join(line.format(row, index=index) for index, row in enumerate(cells))


TABLES = {
    "plain": table(),
    "spreadsheet": table("\ufeffRun 5;;;\r\n;;;\r\na;b;c;d\r\n", "{}\r\n;;;\r\n", ";", ","),
    "title with a number": table("Run,2024\na,b,c,d\n"),
    "tabs": table("sep=\t\n", "{}\t\r", "\t"),
    "quoted decimal commas": table("", '"{}"\n', '","', ","),
    "pandas": table(",0,1,2,3\n", "{index},{}\n"),
    "pandas without index": table("0,1,2,3\n"),
    "pandas with names": table("id,a,b,c,d\n", "patch {index},{}\n"),
    "r": table('"","V1","V2","V3","V4"\n', '"{index}",{}\n'),
    "serial numbers": table("No.,a,b,c,d\n", "{index},{}\n"),
    "nitric oxide": table("NO,NO2,O3,CO\n"),
    "refractive index": table("index,a,b,c\n"),
    "units": table("a,b,c,d\n,mm,mm,s\n"),
    "units and ids": table("id,a,b,c,d\n-,mm,mm,s,s\n", "{index}7,{}\n"),
    "numpy": table("# 9 rows of 4 at scale 2\n", " {}\n", "  "),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(name):
    assert_array_equal(read(write("a.csv", TABLES[name])), ROWS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2,3\n\n4,5\n", "line 3: the row has 2 numbers"),
        ("1,2,3\n4,,6\n", "line 2: a cell is empty"),
        (",2.5,3\n4,5,6\n", "line 1: a cell is empty"),
        ("1,2,\n4,5,6\n", "line 2: the row has 3 numbers"),
        ("1,2,x\n4,5,6\n", 'line 1: "x"'),
        ("1,2\r\n3,nan\r\n", 'line 2: "nan"'),
        ("#N/A,2\n3,4\n", 'line 1: "#N/A"'),
        ("1,2\n####,4\n", 'line 2: "####"'),
        ("1,2\n3,4\nTotal,6\n", 'line 3: "Total"'),
        ('1,2\n"3,4\n5,6\n', "line 2: a quote"),
        ('"1,234",5\n', 'line 1: "1,234" could'),
        ("1.234;5\n", 'line 1: "1.234" could'),
        ("1,5;2\n1.234;3\n", "one decimal mark"),
        ("a,b\n1,5,2,5\n", "line 2: the row has 4 cells"),
        ("0,1,2\n5,5,5\n", "header or a descriptor"),
        (table("", "{index},{}\n"), "counts the rows"),
        ("NA,NA\n1,2\n", 'line 1: "NA"'),
        ("No,a\n7,1\n3,2\n12,3\n", "name the rows or hold data"),
        ("NO,a\n0.5,1\n<0.1,2\n", "name the rows or hold data"),
        ("ID,OD\n1.5,2\n2.5,3\n", "name the rows or hold data"),
        ("id,a\n1,5\n2,6\nTotal,11\n", 'line 4: "Total" looks like a summary'),
        ("name,who\nfirst,me\n", "not a descriptor file"),
        (",0,1,2\n7\n", "line 2: a cell is empty"),
        ("1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_refused_tables(text, words):
    assert words in refusal(write("a.csv", text))


def test_a_first_column_of_pixel_rows_is_kept():
    assert read(write("a.csv", "row,col\n0,1\n0,2\n4,1\n")).tolist() == [[0, 1], [0, 2], [4, 1]]


def test_a_zip_whose_member_only_looks_like_an_array():
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("x.npY", "")
    assert "holds 0 arrays" in refusal("a.npz")


def test_every_descriptor_file_gives_the_vector_of_its_rows():
    rows = ROWS.astype(np.float32)
    fitted = efv.FisherVector(n_components=1).fit([2 * rows + 1])
    fitted.save("model.efv")
    np.save("a.npy", np.asfortranarray(rows, ">f4"))
    np.savez("a.npz", descriptors=rows, positions=rows + 1)
    names = ["a.npy", "a.npz", write("a.fvecs", vecs(rows)), write("a.csv", TABLES["spreadsheet"])]
    run(EFV, "encode", "model.efv", *names, "-o", "vectors.npy")
    assert_array_equal(np.load("vectors.npy"), fitted.transform(names))
    assert_allclose(np.load("vectors.npy"), fitted.transform(4 * [rows]), atol=1e-4)


# Data sets


def test_a_cluttered_folder_gives_the_model_of_a_clean_one(image_paths, image_classifier):
    for path in image_paths:
        name = f"data/{path.parent.name}/d\u00e9j\u00e0, vu/{path.stem}{path.suffix.upper()}"
        write(name, path.read_bytes())
    for name in (".DS_Store", "._a.png", "Thumbs.db", "README", "notes.txt", "notes.csv"):
        write(f"data/wood/{name}", "BMW parts, P1 first\n")
        write(f"data/{name}", "notes\n")
    write("data/__MACOSX/wood/a.png", "")
    os.symlink("..", "data/wood/loop")
    os.symlink("../bricks", "data/wood/detour")
    os.rename("data/pebbles", "elsewhere")
    os.symlink("../elsewhere", "data/pebbles")
    run(EFV, "train", "data", *SMALL_OPTIONS, "-o", "model.efv")
    assert Path("model.efv").read_bytes() == image_classifier.model_.to_bytes()
    with pytest.warns(efv.Notice, match="passed over"):
        fitted = efv.ImageClassifier(**SMALL).fit("data")
    assert fitted.model_.to_bytes() == image_classifier.model_.to_bytes()


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("path,label\n", '"sets/{0}, \u00e9.npy",{1}\n'),
        (
            "\ufeffSamples;;\r\n\r\nLABEL ;Note;Path\r\n",
            '{1};"a;\n""b""";sets\\{0}, \u00e9.npy\r\n;;\r\n',
        ),
        ("\tFile name\tClass\r", "{0}\t./sets/{0}, \u00e9.npy\t {1}\u00a0\r"),
    ],
)
def test_a_manifest_as_a_spreadsheet_saves_it(head, line):
    sets, numbers = labelled_sets(each=4)
    labels = [["=1+1", "007", "\u00e4"][number] for number in numbers]
    write("data/list.csv", head + "".join(line.format(*row) for row in enumerate(labels)))
    os.mkdir("data/sets")
    for index, rows in enumerate(sets):
        np.save(f"data/sets/{index}, \u00e9.npy", rows)
    expected = efv.DescriptorClassifier(n_components=2).fit(sets, labels).model_.to_bytes()
    run(EFV, "train", "data/list.csv", "-k", 2, "-o", "model.efv")
    assert Path("model.efv").read_bytes() == expected
    fitted = efv.DescriptorClassifier(n_components=2).fit("data/list.csv")
    assert fitted.model_.to_bytes() == expected


def test_numpy_opens_a_model_whose_bytes_ignore_the_time_zone(image_classifier):
    image_classifier.save("model.efv")
    with np.load("model.efv") as archive:
        assert json.loads(archive["efv.json"])
        for name, array in image_classifier.model_.arrays.items():
            assert_array_equal(archive[name], array)
    np.save("rows.npy", ROWS)
    for name, zone in (("east", "EAST-13"), ("west", "WEST9")):
        run("env", f"TZ={zone}", EFV, "fit", "rows.npy", "-k", 1, "-o", name)
    assert Path("east").read_bytes() == Path("west").read_bytes()
