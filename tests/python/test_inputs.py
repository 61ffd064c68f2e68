"""Files as people really save them give the right values, or a message that names the cause."""

import io
import json
import os
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from python_support import EFV, ROOT, SMALL, SMALL_OPTIONS, labelled_sets, run

import efv

DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="needs ../shared/data")


@pytest.fixture(autouse=True)
def _work_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_all(paths):
    """What the library reads from each file: an array, or a message."""
    result = subprocess.run([EFV.with_name("read_input"), *paths], capture_output=True, check=True)
    assert result.stderr == b""
    stream = io.BytesIO(result.stdout)
    return [stream.readline().decode().strip() or np.load(stream) for _ in paths]


def read(path):
    [array] = read_all([path])
    assert not isinstance(array, str), array
    return array


def refusal(path):
    [message] = read_all([path])
    assert isinstance(message, str) and str(path) in message
    return message


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def noise(*shape, dtype=np.uint8):
    top = 1000 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return np.random.default_rng(0).uniform(0, top, shape).astype(dtype)


def picture(mode):
    if mode in ("RGBA", "CMYK"):
        return Image.frombytes(mode, (53, 41), noise(41, 53, 4).tobytes())
    if mode in ("I;16", "F", "I"):
        dtype = {"I;16": np.uint16, "F": np.float32, "I": np.int32}[mode]
        return Image.fromarray(noise(41, 53, dtype=dtype))
    return picture("RGBA").convert("RGBA" if mode == "LA" else "RGB").convert(mode)


def assert_as_pillow(pixels, path, tolerance=0):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode[0] in "IF":
        expected = np.asarray(image).astype(pixels.dtype)
        pixels = pixels[..., :1]
    else:
        pixels = pixels >> 8 if pixels.dtype == np.uint16 else pixels
        pixels = pixels[..., [0, 0, 0, 1][: pixels.shape[2] + 2]] if pixels.shape[2] < 3 else pixels
        expected = np.asarray(image.convert("RGBA"))
        assert pixels.shape[2] == 4 or expected[..., 3].min() == 255
        expected = expected[..., : pixels.shape[2]]
    assert_allclose(pixels.astype(float), np.atleast_3d(expected), 0, tolerance, err_msg=str(path))


# Images

SAVED = [
    *[("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")],
    *[("JPEG", mode, {"progressive": True}) for mode in ("L", "RGB")],
    ("JPEG", "RGB", {"subsampling": 1, "restart_marker_blocks": 2}),
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")],
    *[
        ("TIFF", mode, {})
        for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "I", "F")
    ],
    *[
        ("TIFF", "RGB", {"compression": c})
        for c in ("tiff_lzw", "packbits", "tiff_deflate", "jpeg")
    ],
    ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ("TIFF", "1", {"compression": "group4"}),
    *[("WEBP", mode, {"lossless": flag}) for mode in ("RGB", "RGBA") for flag in (False, True)],
    ("WEBP", "RGB", {"save_all": True, "append_images": [picture("L")], "lossless": True}),
    *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
    *[("PPM", mode, {}) for mode in ("1", "L", "RGB", "I;16")],
]


@pytest.mark.parametrize(("kind", "mode", "options"), SAVED)
def test_pixels_agree_with_pillow_and_truncation_is_noticed(kind, mode, options):
    picture(mode).save("misnamed.png", kind, **options)
    assert_as_pillow(read("misnamed.png"), "misnamed.png")
    whole = Path("misnamed.png").read_bytes()
    lengths = [1, 9, 30, *(len(whole) * n // 8 for n in range(1, 7))]
    for message in read_all([write(f"{length}.png", whole[:length]) for length in lengths]):
        assert isinstance(message, str)
        assert "truncated" in message or "is not a JPEG" in message


@needs_data
def test_pngsuite_and_photographs():
    paths = [*DATA.glob("pngsuite/*.png"), *DATA.glob("exif/*.jpg")]
    assert len(paths) == 169
    for path, pixels in zip(paths, read_all(paths)):
        # Pillow compares the transparent colour of these at the wrong depth.
        if path.stem in ("tbbn0g04", "tbbn2c16", "tbgn2c16"):
            assert pixels[0, 0, -1] == 0 < pixels[16, 16, -1]
            Image.fromarray(np.asarray(Image.open(path))).save("opaque.png")
            path, pixels = "opaque.png", pixels[..., :-1]
        assert_as_pillow(pixels, path)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation(kind):
    exif = Image.Exif()
    for turn in range(1, 9):
        exif[274] = turn
        picture("RGB").save("turned", kind, exif=exif)
        pixels = read("turned")
        assert pixels.shape[:2] == ((41, 53) if turn < 5 else (53, 41))
        assert_as_pillow(pixels, "turned")


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {"tile": (16, 32), "compression": "zlib"},
        {"tile": (16, 16), "planarconfig": "separate"},
        {"rowsperstrip": 7, "planarconfig": "separate", "byteorder": ">"},
        {"rowsperstrip": 7, "bigtiff": True, "byteorder": ">"},
    ],
)
def test_tiff_keeps_its_depth_in_any_layout(dtype, options):
    pixels = noise(41, 53, 3, dtype=dtype)
    stored = pixels.transpose(2, 0, 1) if "planarconfig" in options else pixels
    tifffile.imwrite("a.tif", stored, photometric="rgb", **options)
    assert_array_equal(read("a.tif"), pixels if dtype[0] == "u" else pixels.astype(np.float32))


def test_tiff_colour_models():
    pixels = noise(41, 53, 4, dtype=np.uint16)
    tifffile.imwrite("white.tif", pixels[..., 0], photometric="miniswhite")
    assert_array_equal(read("white.tif"), 65535 - pixels[..., :1])
    tifffile.imwrite("ink.tif", pixels, photometric="separated")
    white = 1 - pixels / 65535
    assert_allclose(read("ink.tif"), 65535 * white[..., :3] * white[..., 3:], 0, 0.501)
    multiplied = np.asarray(picture("RGBA").convert("RGBa"))
    tifffile.imwrite("alpha.tif", multiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert_as_pillow(read("alpha.tif"), "alpha.tif")
    picture("YCbCr").save("luma.tif", compression="tiff_lzw")
    assert_as_pillow(read("luma.tif"), "luma.tif", tolerance=1)
    tifffile.imwrite("bands.tif", pixels, photometric="minisblack", planarconfig="contig")
    assert "4 bands" in refusal("bands.tif")


def png(width, height, depth, colour_type, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBxxx", width, height, depth, colour_type)
    chunks = header, b"IDAT" + zlib.compress(rows), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def bmp(width, height, bits, compression, table, data):
    offset = 54 + len(table)
    fields = offset + len(data), offset, 40, width, height, 1, bits, compression, len(table) // 4
    return b"BM" + struct.pack("<I4xIIiiHHI12xI4x", *fields) + table + data


@pytest.mark.parametrize(("channels", "colour_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_every_png_filter(channels, colour_type):
    for width in (1, 2, 61):
        rows = noise(50, 1 + width * channels)
        rows[25:] //= 64  # so that the predictors tie
        rows[:, 0] = (np.arange(50) + 2 * width) % 5
        path = write("a.png", png(width, 50, 8, colour_type, rows.tobytes()))
        assert_as_pillow(read(path), path)


def test_sixteen_bit_colour_keeps_its_precision():
    pixels = noise(5, 7, 3, dtype=np.uint16)
    rows = [row.astype(">u2").tobytes() for row in pixels]
    assert_array_equal(read(write("a.png", png(7, 5, 16, 2, b"\0" + b"\0".join(rows)))), pixels)
    assert_array_equal(read(write("a.ppm", b"P6 7 5 65535\n" + b"".join(rows))), pixels)


@pytest.mark.parametrize(
    "content",
    [
        b"P1\n# a comment\n3 2\n101\n0 1 0\n",
        b"P2 3 2 15\n0 1 2 # another\n7 14 15",
        b"P3\r\n2 1\r\n255\r\n1 2 3\r\n250 251 252\r\n",
        b"P5 3 1 101\n\x0a\x23\x65",
        b"P5 2 1 4095\n\x0f\xff\x01\x02",
        bmp(5, 2, 8, 1, bytes(range(16)), b"\2\1\0\3\2\3\0\0\0\0\5\3\0\0\0\1"),
        bmp(6, 2, 4, 2, bytes(range(16)), b"\6\x12\0\0\0\4\x32\x10\2\x31\0\1"),
        bmp(3, -2, 4, 0, bytes(range(16)), b"\x12\x30\0\0\x32\x10\0\0"),
        bmp(1, -2, 24, 0, b"", bytes(range(8))),
        bmp(2, 1, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), b"\0\xf8\xff\x07"),
    ],
)
def test_forms_that_pillow_reads_but_does_not_write(content):
    assert_as_pillow(read(write("image", content)), "image")


def test_jpeg_with_stray_bytes_is_read_but_one_cut_and_closed_is_not():
    picture("RGB").save("clean.jpg")
    whole = Path("clean.jpg").read_bytes()
    padded = whole.replace(b"\xff\xda", b"\0\0\xff\xda", 1) + b"trailer"
    assert_array_equal(read(write("padded.jpg", padded)), read("clean.jpg"))
    assert "truncated" in refusal(write("cut.jpg", whole[:-300] + b"\xff\xd9"))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (png(30000, 30000, 8, 2, b""), "30000 x 30000, past the limit"),
        (png(400000000, 1, 16, 6, b""), "truncated"),
        (png(2, 2, 8, 2, bytes(7)), "damaged"),
        (png(1, 1, 8, 2, b"\5abc"), "damaged"),
        (png(1, 1, 8, 2, bytes(4))[:-16] + bytes(4) + png(1, 1, 8, 2, b"")[-12:], "CRC"),
        (bmp(30000, 30000, 24, 0, b"", b""), "past the limit"),
        (bmp(1, 1, 8, 0, bytes(8), b"\2\0\0\0"), "outside the palette"),
        (b"P5 30000 30000 255\n", "past the limit"),
        (b"P5 20000 20000 255\n", "truncated"),
        (b"P2 1 1 9 10", "too large"),
        (b"GIF89a", "convert it"),
        (b"", "empty"),
    ],
)
def test_refused_images(content, words):
    assert words in refusal(write("bad.png", content))


def test_every_lossless_format_gives_the_vector_of_the_pixels(image_paths, image_classifier):
    image = Image.open(image_paths[0]).convert("RGB")
    names = [f"a.{ending}" for ending in ("PNG", "tif", "bmp", "ppm", "webp")]
    for name in names:
        image.save(name, lossless=True)
    exif = Image.Exif()
    exif[274] = 6
    image.rotate(90, expand=True).save("turned.png", exif=exif)
    names.append("turned.png")
    expected = image_classifier.encode([np.asarray(image)]).repeat(len(names), 0)
    assert_array_equal(image_classifier.encode(names), expected)
    image_classifier.save("model.efv")
    run(EFV, "encode", "model.efv", *names, "-o", "vectors.npy")
    assert_array_equal(np.load("vectors.npy"), expected)


def test_twelve_bits_in_sixteen_classify_as_their_twins(image_paths, image_classifier):
    twins = [np.asarray(Image.open(path).convert("L")) for path in image_paths]
    names = [f"{index}.{'png' if index % 2 else 'tif'}" for index in range(len(twins))]
    for name, twin in zip(names, twins):
        Image.fromarray(twin.astype(np.uint16) * 16).save(name)
    assert_array_equal(image_classifier.predict(names), image_classifier.predict(twins))


def test_odd_images_give_finite_vectors_with_a_colour_recipe(images):
    fitted = efv.ImageClassifier(recipe="paper-colh", n_components=2, samples=2000).fit(images)
    odd = {"dot.png": noise(1, 1), "strip.jpg": noise(5000, 24), "flat.tif": noise(60, 60) * 0}
    for name, pixels in odd.items():
        Image.fromarray(pixels).save(name)
    assert np.isfinite(fitted.encode(list(odd))).all()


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
    arrays = [(noise(5, 3, 3) // 2).astype(code, order=order) for code in codes]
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
        (noise(2, 3, 4), "reshape(-1, 4)"),
        (noise(2, 3, 3, 3), "4 axes"),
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
        ("name,who\nfirst,me\n", "not a descriptor file"),
        (",0,1,2\n7\n", "line 2: a cell is empty"),
        ("1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_refused_tables(text, words):
    assert words in refusal(write("a.csv", text))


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
