"""Stored models, awkward numbers and limits, through Python and the command."""

import csv
import json
import os
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import efv

TESTS = Path(__file__).parents[1]
EFV = Path(os.environ.get("EFV", TESTS.parent / "build" / "efv")).resolve()


def run(*arguments):
    return subprocess.run([EFV, *map(str, arguments)], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_each_format_keeps_its_predictions(version, tmp_path):
    """The first has every descriptor, family and encoder; the second a network and a range."""
    path = TESTS / "models" / f"format-{version}.efv"
    expected = np.load(path.with_suffix(".npz"))
    scores = efv.load(path).decision_function(list(expected["images"]))
    np.testing.assert_allclose(scores, expected["scores"], atol=2e-3)

    for index, pixels in enumerate(expected["images"]):
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    rows = csv.DictReader(run("predict", path, tmp_path).stdout.splitlines())
    assert [row["label"] for row in rows] == list(expected["labels"])


def test_a_cut_or_altered_model_is_refused(tmp_path):
    whole = (TESTS / "models" / "format-1.efv").read_bytes()
    path = tmp_path / "damaged.efv"
    for place in np.random.default_rng(0).integers(0, len(whole), 50):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(efv.InputError, match=r"damaged\.efv"):
                efv.load(path)
    assert run("info", path).returncode == 1


def clusters(seed, rows=400):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, 4)) + 6 * np.eye(4)[random.integers(0, 3, rows)]


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9), ([1e-12, 1, 1e12, 1e3], 0)]
)
def test_units_and_offsets_change_no_vector(scale, offset, tmp_path):
    def vectors(change):
        np.save(tmp_path / "train.npy", change(clusters(0, 3000)))
        sets = [clusters(1), clusters(2, 1), clusters(3)[:0], np.r_[clusters(4), [[1000, 0, 0, 0]]]]
        for index, rows in enumerate(sets):
            np.save(tmp_path / f"set{index}.npy", change(rows))
        model, output = tmp_path / "model.efv", tmp_path / "vectors.npy"
        run("fit", tmp_path / "train.npy", "-k", 3, "-o", model).check_returncode()
        run("encode", model, *sorted(tmp_path.glob("set*")), "-o", output).check_returncode()
        np.testing.assert_array_equal(
            efv.load(model).transform([change(rows) for rows in sets]), np.load(output)
        )
        return np.load(output)

    # Dot products do not depend on the order in which the components were found.
    plain, changed = vectors(lambda x: x), vectors(lambda x: x * np.array(scale) + offset)
    np.testing.assert_allclose(changed @ changed.T, plain @ plain.T, atol=3e-3)


def test_a_class_with_one_input_that_one_fold_lacks(tmp_path):
    for name, shift, count in ("left", -5, 6), ("right", 5, 6), ("rare", 40, 1):
        (tmp_path / name).mkdir()
        for index in range(count):
            np.save(tmp_path / name / f"{index}.npy", clusters(index) + shift)
    result = json.loads(run("crossval", tmp_path, "--folds", 3, "-k", 6, "--json").stdout)
    assert {c["name"]: c["recall"] for c in result["classes"]} == {"left": 1, "rare": 0, "right": 1}
    classifier = efv.DescriptorClassifier(n_components=9).fit(tmp_path)
    assert classifier.predict([clusters(9) + 40])[0] == "rare"


def huge_png(path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    chunks = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c))
              for c in (header, b"IDAT" + zlib.compress(bytes(99)), b"IEND")]  # fmt: skip
    (path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    return [path / "huge.png"]


def wide_array(path):
    np.lib.format.open_memmap(path / "wide.npy", "w+", np.float32, (4000, 70_000))
    return [path / "wide.npy"]


def many_components(path):
    np.save(path / "x.npy", clusters(0))
    return [path / "x.npy", "-k", 10**6]


def deep_folders(path):
    path.joinpath(*"d" * 80).mkdir(parents=True)
    return [path]


@pytest.mark.parametrize(
    ("make", "limit"),
    [(huge_png, "500"), (wide_array, "65536"), (many_components, "65536"), (deep_folders, "64")],
)
def test_past_a_limit_input_is_refused_before_memory_is_taken(make, limit, tmp_path):
    # Under this cap on its data, a program that allocated first would report a lack of memory.
    command = ["prlimit", f"--data={100 << 20}", EFV, "fit", *make(tmp_path), "-o", tmp_path / "m"]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode in (1, 2)
    assert limit in result.stderr.replace(str(tmp_path), "")
