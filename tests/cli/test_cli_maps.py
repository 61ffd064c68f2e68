"""The files that `efv map` reads and writes."""

import csv
import io
import json
import shutil
import signal
import subprocess

import numpy as np
import pytest
import tifffile
from cli_support import command, refusal, run, run_json
from PIL import Image

GEOTAGS = [
    (33550, "d", 3, (0.5, 0.25, 0.0)),
    (33922, "d", 6, (0.0, 0.0, 0.0, 500000.0, 4100000.0, 0.0)),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32610)),
    (34737, "s", 0, "WGS 84|"),
]
TINY = ("--descriptor", "colour", "--max-pixels", 1024, "--min-pixels", 0, "--patch", 8, "-k", 2)


@pytest.fixture(scope="module")
def yard(sample):
    return np.asarray(Image.open(sample / "yard.jpg"))


@pytest.fixture(scope="module")
def tiny_model(images, tmp_path_factory):
    """It maps many pixels in little time and memory."""
    model = tmp_path_factory.mktemp("model") / "tiny.efv"
    run("train", images, *TINY, "--pca", 4, "-o", model)
    return model


def scores(model, image, *options):
    run("map", model, image, "-o", "scores.npy", *options)
    return np.load("scores.npy")


def test_the_tiff_has_each_pixels_class_and_the_georeferencing(tiny_model, yard):
    image = yard[:333, 300:801].copy()
    image[:, :100] = 0
    tifffile.imwrite("in.tif", image, extratags=[*GEOTAGS, (42113, "s", 0, "0")])
    table = list(
        csv.DictReader(io.StringIO(run("map", tiny_model, "in.tif", "-o", "out.tif").stdout))
    )
    with tifffile.TiffFile("out.tif") as file:
        classes, tags = file.asarray(), file.pages.first.tags
        assert [tags[code].value for code, *_ in GEOTAGS] == [value for *_, value in GEOTAGS]
        assert tags[42113].value == "255"
        assert json.loads(tags[270].value)["classes"] == [row["label"] for row in table]
    found = scores(tiny_model, "in.tif")
    best = np.where(np.isnan(found[..., 0]), 255, found.argmax(axis=2))
    rows, columns = (
        (2 * np.arange(n) + 1) * m // (2 * n)
        for n, m in zip(classes.shape, best.shape, strict=True)
    )
    np.testing.assert_array_equal(classes, best[np.ix_(rows, columns)])
    assert classes.shape == (333, 501) and (classes[:, :70] == 255).all()
    for row in table:
        assert int(row["pixels"]) == np.sum(classes == int(row["index"]))
        assert float(row["area"]) == pytest.approx(int(row["pixels"]) / 8, rel=1e-5)


def test_a_world_file_becomes_the_tiffs_transformation(tiny_model, sample, tmp_path):
    shutil.copy(sample / "mixed.png", "in.png")
    (tmp_path / "in.pgw").write_bytes(b"\xef\xbb\xbf2,0\r\n0\r\n0\r\n-2\r\n101\r\n199\r\n")
    run("map", tiny_model, "in.png", "-o", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages.first.tags[34264].value[:8] == (2, 0, 0, 100, 0, -2, 0, 200)


WRITERS = {
    "tiled.tif": lambda path, a: tifffile.imwrite(path, a, tile=(112, 208)),
    "turned.tif": lambda path, a: tifffile.imwrite(
        path, np.moveaxis(a, 2, 0), photometric="rgb", rowsperstrip=37, extratags=[(274, "H", 1, 6)]
    ),
    "bits.tif": lambda path, a: Image.fromarray(np.tile(a[..., 0] > 99, (2, 2))).save(path),
    "plain.png": lambda path, a: Image.fromarray(a & 192).save(path, compress_level=1),
    "plain.jpg": lambda path, a: Image.fromarray(a).save(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_an_image_that_is_read_in_parts_gives_the_same_bytes(tiny_model, yard, name):
    WRITERS[name](name, np.tile(yard, (2, 2, 1))[:1500, :2100])
    options = "--window", 300, "--stride", 100
    whole = scores(tiny_model, name, *options, "--threads", 3)
    assert scores(tiny_model, name, *options, "--memory", "52M").tobytes() == whole.tobytes()


def test_what_cannot_be_read_in_parts_says_so(tiny_model):
    Image.new("RGB", (4000, 3000)).save("large.bmp")
    arguments = "map", tiny_model, "large.bmp", "-o", "out.npy", "--memory", "60M"
    assert "tiled TIFF" in refusal(*arguments, status=1)


def test_a_large_map_can_be_interrupted(tiny_model, yard, tmp_path):
    """Past the limit of whole images, but most of the 900 megapixels are absent."""
    tiles = (yard[:512, :512] if i % 1000 == 0 else None for i in range(59 * 59))
    tifffile.imwrite("large.tif", tiles, shape=(30000, 30000, 3), dtype="u1", tile=(512, 512))
    arguments = command("map", tiny_model, "large.tif", "-o", "out.npy", "--memory", "100M")
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (130, -signal.SIGINT)
    assert not (tmp_path / "out.npy").exists()


def test_over_255_classes_and_names_in_any_script(tmp_path):
    """Each class is one colour, and the image has a window of each."""
    colours = np.indices((7, 7, 6)).reshape(3, -1).T * 36 + 10
    noise = np.random.default_rng(0).integers(0, 8, (2, 16, 16, 3))
    names = [f"{i:03} {('森林', 'ماء', '=1+1', 'лес')[i % 4]}" for i in range(len(colours))]
    for name, colour in zip(names, colours, strict=True):
        (tmp_path / "data" / name).mkdir(parents=True)
        Image.fromarray((colour + noise[0]).astype(np.uint8)).save(f"data/{name}/0.png")
    run("train", "data", *TINY, "--pca", 4, "--c", 100, "--groups", "none", "-o", "many.efv")
    row = np.hstack([colour + noise[0] for colour in colours]).astype(np.uint8)
    Image.fromarray(row).save("row.png")
    table = run_json("map", "many.efv", "row.png", "--stride", 16, "-o", "out.tif")
    assert [each["label"] for each in table] == names
    classes = tifffile.imread("out.tif")
    assert classes.dtype == np.uint16 and classes.max() > 255
    np.testing.assert_array_equal(
        classes[0, ::16], scores("many.efv", "row.png", "--stride", 16)[0].argmax(1)
    )
    run("map", "many.efv", "row.png", "-o", "out.png")


def test_weak_evidence_looks_weak(image_model, sample):
    def tint(image):
        run("explain", image_model, image, "--class", "wood", "-o", "why.png")
        picture = np.asarray(Image.open("why.png"), float)[52:452]
        original = np.asarray(Image.open(image).resize((400, 400), Image.Resampling.BICUBIC))
        assert np.abs(picture[:, 16:416] - original).mean() < 2
        return np.maximum(picture[:, 432:832, 0] - picture[:, 432:832, 2], 0).mean()

    assert tint(sample / "test" / "wood" / "20.jpg") > 2 * tint(
        sample / "test" / "pebbles" / "20.jpg"
    )


def test_an_anomaly_gets_its_box_in_one_frame_or_among_many(sample):
    run("train", sample / "train" / "wood", "--anomaly", "--reject", 0.05, "-o", "wood.efv")
    good = np.asarray(Image.open(sample / "train" / "wood" / "00.jpg"))
    for copies, left in ((1, 90), (3, 290)):
        image = np.pad(good, ((0, 0), (0, 160 * (copies - 1)), (0, 0)), mode="symmetric")
        image[50:80, left : left + 30] = np.indices((30, 30, 3)).sum(0) // 3 % 2 * 255
        Image.fromarray(image).save("part.png")
        box, *_ = run_json("map", "wood.efv", "part.png", "-o", "mask.tif")
        assert left - 40 < box["left"] < left + 15 < box["right"] < left + 70
        assert box["top"] < 65 < box["bottom"]
        assert tifffile.imread("mask.tif")[65, [left + 15, 5]].tolist() == [1, 0]
        found = scores("wood.efv", "part.png")
        assert found.ndim == 2 and found.max() == pytest.approx(box["score"], rel=1e-5)
    assert run_json("explain", "wood.efv", "part.png", "-o", "why.png")[0]["score"] > 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-o out.gif", ".npy"),
        ("-o out.png --window 3x", "256x192"),
        ("-o out.png --class oak", "no class 'oak'"),
        ("-o mixed.png", "would replace the input"),
    ],
)
def test_wrong_options_are_named(tiny_model, sample, options, expected):
    shutil.copy(sample / "mixed.png", ".")
    assert expected in refusal("map", tiny_model, "mixed.png", *options.split(), status=2)
