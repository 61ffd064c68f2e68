"""Image files give the pixels that other readers find, or a message that names the cause."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from file_support import noise, read, read_all, read_image, refusal, within_memory, write
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from python_support import EFV, ROOT, run

import efv

DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="needs ../shared/data")


@pytest.fixture(autouse=True)
def _work_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    *[("GIF", mode, {"interlace": flag}) for mode in ("L", "P") for flag in (False, True)],
    ("GIF", "P", {"transparency": 15}),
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


def test_tiff_colour_models():
    pixels = noise(41, 53, 4, dtype=np.uint16)
    tifffile.imwrite("ink.tif", pixels, photometric="separated")
    white = 1 - pixels / 65535
    assert_allclose(read("ink.tif"), 65535 * white[..., :3] * white[..., 3:], 0, 0.501)
    multiplied = np.asarray(picture("RGBA").convert("RGBa"))
    tifffile.imwrite("alpha.tif", multiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert_as_pillow(read("alpha.tif"), "alpha.tif")
    picture("YCbCr").save("luma.tif", compression="tiff_lzw")
    assert_as_pillow(read("luma.tif"), "luma.tif", tolerance=1)


def png(width, height, depth, colour_type, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBxxx", width, height, depth, colour_type)
    chunks = header, b"IDAT" + zlib.compress(rows), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def bmp(width, height, bits, compression, table, data, header=40, gap=0):
    """Bit fields at the start of `table` become part of a header that has room for them."""
    table = table.ljust(header - 40, b"\0") if bits > 8 else bytes(header - 40) + table
    offset, colours = 54 + len(table) + gap, (len(table) + 40 - header) // 4 * (bits <= 8)
    fields = offset + len(data), offset, header, width, height, 1, bits, compression, colours
    return b"BM" + struct.pack("<I4xIIiiHHI12xI4x", *fields) + table + b"\xee" * gap + data


@pytest.mark.parametrize("header", [40, 52, 56, 64, 108, 124])
@pytest.mark.parametrize("gap", [0, 2, 1500])
def test_bmp_with_any_header_and_a_gap_before_the_pixels(header, gap):
    data = noise(5, 32).tobytes()
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)[: 16 if header > 52 else 12]
    forms = [
        (8, 0, noise(1024).tobytes()),
        (16, 0, b""),
        (24, 0, b""),
        (32, 0, b""),
        (32, 3, masks),
    ]
    for form in forms:
        path = write("a.bmp", bmp(7, 5, *form, data, header, gap))
        assert_as_pillow(read(path), path)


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
        (b"8BPS", "convert it"),
        (b"\0\0\0\x0cjP  \r\n\x87\n", "JPEG 2000"),
        (b"\xff\x0a\xfa\x7f", "JPEG XL"),
        (2 * b"P5 1 1 255\n\x80", "stack"),
        (b"", "empty"),
    ],
)
def test_refused_images(content, words):
    assert words in refusal(write("bad.png", content))


def declare_size(kind, side, **options):
    """A small file of noise whose header claims `side` x `side` pixels."""
    picture("L").save("small", kind, **options)
    layout = {"JPEG": ">2H", "GIF": "<2H", "BMP": "<2I"}[kind]
    size = (41, 53) if kind == "JPEG" else (53, 41)
    content = Path("small").read_bytes()
    return content.replace(struct.pack(layout, *size), struct.pack(layout, side, side))


@pytest.mark.parametrize(
    "make",
    [
        lambda: declare_size("JPEG", 22000),
        lambda: declare_size("JPEG", 22000, progressive=True),
        lambda: declare_size("GIF", 22000),
        lambda: declare_size("BMP", 22000),
        lambda: bmp(22000, 22000, 8, 1, bytes(8), b"\2\1"),
        lambda: png(22000, 22000, 8, 2, bytes(99)),
    ],
)
def test_a_short_file_that_declares_a_large_size_takes_no_memory(make):
    assert "truncated" in within_memory(50 << 20, write("huge", make())).decode()


@pytest.mark.parametrize(
    ("kind", "mode"), [("PNG", "RGB"), ("BMP", "P"), ("TIFF", "P"), ("TIFF", "RGB")]
)
def test_a_large_image_is_held_once(kind, mode):
    options = {"compression": "tiff_lzw", "strip_size": 1 << 30} if kind == "TIFF" else {}
    picture(mode).resize((5000, 4000), Image.Resampling.NEAREST).save("large", kind, **options)
    pixels = np.load(io.BytesIO(within_memory(75 << 20, "large")[1:]))
    assert np.array_equal(pixels, Image.open("large").convert("RGB"))


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "GIF", "AVIF", "TIFF"])
def test_an_animation_is_refused(kind):
    picture("RGB").save("film", kind, save_all=True, append_images=[picture("L").convert("RGB")])
    assert "stack of several" in refusal("film")


def test_the_extra_pictures_of_a_jpeg_are_passed_over():
    picture("RGB").save("one.jpg")
    picture("RGB").save("two.jpg", "MPO", save_all=True, append_images=[picture("L")])
    assert_array_equal(read("two.jpg"), read("one.jpg"))


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "GIF"])
def test_a_palette_mask_goes_by_index(kind):
    indices = noise(41, 53) % 3
    mask = Image.fromarray(indices)
    mask.putpalette([255, 255, 0, 0, 0, 0, 0, 90, 0])
    mask.save("mask", kind)
    assert_array_equal(read_image("mask", "mask").pixels[..., 0], indices)
    assert_as_pillow(read("mask"), "mask")


@pytest.mark.parametrize(
    ("kind", "mode", "colour", "has_alpha"),
    [
        ("PNG", "LA", False, True),
        ("PNG", "RGBA", True, True),
        ("JPEG", "L", False, False),
        ("JPEG", "CMYK", True, False),
        ("TIFF", "CMYK", True, False),
        ("TIFF", "YCbCr", True, False),
        ("TIFF", "P", True, False),
        ("TIFF", "LA", False, True),
    ],
)
def test_colour_and_alpha_are_told(kind, mode, colour, has_alpha):
    picture(mode).save("image", kind)
    image = read_image("image")
    assert (image.colour, image.has_alpha) == (colour, has_alpha)
    assert image.no_data is image.valid is None


@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_avif_and_heic(kind, mode):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    smooth = picture(mode).resize((4, 3)).resize((96, 64), Image.Resampling.BILINEAR)
    for turn in (1, 6):
        exif[274] = turn
        smooth.save("photo", kind, quality=95, subsampling="4:4:4", exif=exif.tobytes())
        assert_as_pillow(read("photo"), "photo", tolerance=3)
    whole = Path("photo").read_bytes()
    for length in (20, 100, len(whole) - 50):
        assert "image is" in refusal(write("cut", whole[:length]))


def test_ten_bit_heic_fills_sixteen_bits():
    ramp = np.linspace(0, 65535, 64 * 96 * 3).reshape(64, 96, 3).astype(np.uint16)
    pillow_heif.from_bytes("RGB;16", (96, 64), ramp.tobytes()).save("deep.heic", quality=95)
    assert_allclose(read("deep.heic").astype(float), ramp, atol=500)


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
    told = efv.ImageClassifier.from_model(image_classifier.model_, range=(0, 4095))
    assert_array_equal(told.predict(names), image_classifier.predict(twins))


def test_odd_images_give_finite_vectors_with_a_colour_recipe(images):
    fitted = efv.ImageClassifier(recipe="paper-colh", n_components=2, samples=2000).fit(images)
    odd = {"dot.png": noise(1, 1), "strip.jpg": noise(5000, 24), "flat.tif": noise(60, 60) * 0}
    for name, pixels in odd.items():
        Image.fromarray(pixels).save(name)
    assert np.isfinite(fitted.encode(list(odd))).all()
