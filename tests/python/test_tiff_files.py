"""Scientific TIFF files keep their bands, values and gaps, and stacks are refused."""

import struct

import numpy as np
import pytest
import tifffile
from file_support import noise, read, read_image, refusal, within_memory, write
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

PICTURE = noise(48, 64)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def write_pages(path, *pages):
    with tifffile.TiffWriter(path) as file:
        for pixels, options in pages:
            file.write(pixels, metadata=None, **options)


def no_data_tag(text):
    return [(42113, "s", 0, text)]


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {"tile": (16, 32), "compression": "zlib"},
        {"tile": (16, 16), "planarconfig": "separate"},
        {"rowsperstrip": 7, "planarconfig": "separate", "byteorder": ">"},
        {"rowsperstrip": 7, "bigtiff": True, "byteorder": ">"},
    ],
)
def test_tiff_keeps_its_depth_in_any_layout(dtype, options, path):
    pixels = noise(41, 53, 3, dtype=dtype)
    stored = pixels.transpose(2, 0, 1) if "planarconfig" in options else pixels
    tifffile.imwrite(path, stored, photometric="rgb", **options)
    assert_array_equal(read(path), pixels.astype("f4" if dtype == "f2" else dtype), strict=True)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 224])
@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_every_band_is_kept_and_none_is_alpha(count, planar, path):
    pixels = noise(20, 37, count, dtype="i2") - 9000
    stored = pixels.transpose(2, 0, 1) if planar == "separate" else pixels
    tifffile.imwrite(path, stored, photometric="minisblack", planarconfig=planar, tile=(16, 16))
    image = read_image(path)
    assert_array_equal(image.pixels, pixels, strict=True)
    assert not image.colour and not image.has_alpha


def test_too_many_bands(path):
    tifffile.imwrite(path, noise(2, 2, 1025), photometric="minisblack", planarconfig="contig")
    assert "limit of 1024 bands" in refusal(path)


@pytest.mark.parametrize(
    ("extras", "order"),
    [
        (["unspecified"], [0, 1, 2, 3]),
        (["unassalpha"], [0, 1, 2, 3]),
        (["unspecified", "unassalpha"], [0, 1, 2, 3, 4]),
        (["unassalpha", "unspecified"], [0, 1, 2, 4, 3]),
    ],
)
def test_only_declared_alpha_is_alpha_and_it_comes_last(extras, order, path):
    pixels = noise(9, 7, len(order))
    tifffile.imwrite(path, pixels, photometric="rgb", extrasamples=extras)
    image = read_image(path)
    assert_array_equal(image.pixels, pixels[..., order])
    assert image.colour and image.has_alpha == ("unassalpha" in extras)


@pytest.mark.parametrize("flavour", [{"imagej": True}, {"ome": True}, {}])
def test_channels_on_pages_are_bands_but_slices_and_frames_are_refused(flavour, path):
    planes = noise(6, 20, 37, dtype="u2")
    tifffile.imwrite(path, planes, metadata={"axes": "CYX"}, **flavour)
    image = read_image(path)
    assert_array_equal(image.pixels, planes.transpose(1, 2, 0), strict=True)
    assert not image.colour and not image.has_alpha
    for axes, shape in ("ZYX", (6,)), ("TYX", (6,)), ("ZCYX", (3, 2)):
        tifffile.imwrite(path, planes.reshape(*shape, 20, 37), metadata={"axes": axes}, **flavour)
        assert "stack of several" in refusal(path)


@pytest.mark.parametrize(
    "options",
    [
        {"metadata": None},
        {"truncate": True},
        {"truncate": True, "imagej": True, "metadata": {"axes": "ZYX"}},
        {"volumetric": True, "tile": (16, 16, 16)},
    ],
)
def test_other_stacks_are_refused(options, path):
    tifffile.imwrite(path, noise(5, 20, 37), **options)
    assert "stack of several" in refusal(path)


def test_a_second_picture_of_another_shape_is_no_preview(path):
    write_pages(path, (PICTURE, {}), (PICTURE[:10], {}))
    assert "stack of several" in refusal(path)


@pytest.mark.parametrize(
    "pages",
    [
        [(PICTURE[::5, ::3], {"subfiletype": 1}), (PICTURE, {})],
        [(PICTURE, {}), (PICTURE[::2, ::2], {"subfiletype": 1}), (PICTURE[::4, ::4], {})],
        [(PICTURE[::7, ::7], {}), (PICTURE, {})],
        [(PICTURE[::4, ::4], {"subfiletype": 1, "subifds": 1}), (PICTURE, {})],
        [(PICTURE, {"subifds": 1}), (PICTURE[::2, ::2], {"subfiletype": 1})],
        [(PICTURE, {"subfiletype": 1})],
    ],
)
def test_previews_are_passed_over(pages, path):
    write_pages(path, *pages)
    assert_array_equal(read(path)[..., 0], PICTURE)


@pytest.mark.parametrize(
    ("dtype", "text"),
    [
        ("i2", "-32768"),
        ("u1", "0"),
        ("f4", "nan"),
        ("f4", "-9999.9"),
        ("f2", "-9999"),
        ("f8", "0.1"),
    ],
)
def test_no_data_equals_the_samples_that_hold_it(dtype, text, path):
    pixels = np.full((4, 5), float(text)).astype(dtype)
    tifffile.imwrite(path, pixels, extratags=no_data_tag(text))
    image = read_image(path)
    assert_array_equal(image.pixels.astype(float), image.no_data)


def test_no_data_in_a_palette_is_an_index(path):
    indices, colours = PICTURE % 4, np.zeros((3, 256), "u2")
    tifffile.imwrite(path, indices, colormap=colours, extratags=no_data_tag("3"))
    image = read_image(path)
    assert image.no_data is None
    assert_array_equal(image.valid, indices != 3)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("turn", [1, 6])
def test_absent_tiles_are_not_valid(compression, turn, path):
    tiles = [PICTURE[y : y + 16, x : x + 32] for y in (0, 16, 32) for x in (0, 32)]
    tiles[1] = tiles[2] = None
    options = {"tile": (16, 32), "compression": compression, "extratags": [(274, "H", 1, turn)]}
    tifffile.imwrite(path, iter(tiles), shape=PICTURE.shape, dtype="u1", **options)
    valid = np.kron([[1, 0], [0, 1], [1, 1]], np.ones((16, 32), "u1"))
    image, quarters = read_image(path), -(turn == 6)
    assert_array_equal(image.valid, np.rot90(valid, quarters))
    assert_array_equal(image.pixels[..., 0], np.rot90(PICTURE * valid, quarters))


def test_an_internal_mask_marks_the_valid_pixels(path):
    mask = {"subfiletype": 4, "photometric": "mask"}
    for valid in PICTURE > 99, PICTURE >= 0:
        write_pages(path, (PICTURE, {}), (valid, mask))
        image = read_image(path)
        assert_array_equal(image.pixels[..., 0], PICTURE)
        assert image.valid is None if valid.all() else np.array_equal(image.valid, valid)


def tiff(data, **tags):
    """A file of one page, whose data starts at byte 8."""
    codes = sorted((tifffile.TIFF.TAGS[name], value) for name, value in tags.items())
    entries = b"".join(struct.pack("<HHII", code, 4, 1, value) for code, value in codes)
    head = struct.pack("<4sI", b"II*", 8 + len(data))
    return head + data + struct.pack("<H", len(codes)) + entries + bytes(4)


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
def test_packed_samples_fill_their_type(bits, path):
    values = noise(6, 8, dtype="u2") >> (16 - bits)
    data = np.packbits(values[..., None] >> np.arange(bits)[::-1] & 1).tobytes()
    tags = {"ImageWidth": 8, "ImageLength": 6, "BitsPerSample": bits, "StripOffsets": 8}
    write(path, tiff(data, StripByteCounts=len(data), PhotometricInterpretation=1, **tags))
    full = 255 if bits < 8 else 65535
    assert_allclose(read(path)[..., 0], values / (2**bits - 1) * full, atol=0.501, rtol=0)


def test_white_is_zero_is_applied_to_bytes_and_told_for_deeper_samples(path):
    tifffile.imwrite(path, PICTURE, photometric="miniswhite", extratags=no_data_tag("5"))
    image = read_image(path)
    assert_array_equal(image.pixels[..., 0], 255 - PICTURE)
    assert image.no_data == 250 and not image.white_is_zero
    twelve_bits = PICTURE.astype("u2") * 16
    tifffile.imwrite(path, twelve_bits, photometric="miniswhite")
    image = read_image(path)
    assert_array_equal(image.pixels[..., 0], twelve_bits)
    assert image.white_is_zero


def test_lab_agrees_with_littlecms_and_its_greys_are_grey(path):
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    rgb = noise(20, 37, 3) // 2 + 100
    rgb[0] = np.linspace(0, 255, 37)[:, None]
    ImageCms.profileToProfile(Image.fromarray(rgb), *profiles, outputMode="LAB").save(path)
    pixels = read(path)
    assert_allclose(pixels.astype(float), rgb, atol=3)
    assert np.ptp(pixels[0], axis=1).max() == 0
    lab = tifffile.imread(path).astype("u2") * np.array([257, 256, 256], "u2")
    for stored, model in (lab, "cielab"), (lab ^ np.array([0, 32768, 32768], "u2"), "icclab"):
        tifffile.imwrite(path, stored, photometric=model)
        assert_allclose(read(path) / 257, pixels, atol=0.51)


@pytest.mark.parametrize("compression", [1, 5, 7, 8, 32773, 50000])
@pytest.mark.parametrize("model", [2, 6])
@pytest.mark.parametrize("layout", ["strip", "strips", "tile", "empty"])
def test_a_short_file_that_declares_a_large_size_takes_no_memory(compression, model, layout, path):
    tags = {
        "strip": {"StripOffsets": 8, "StripByteCounts": 10},
        "strips": {"StripOffsets": 8, "StripByteCounts": 10, "RowsPerStrip": 1000},
        "tile": {"TileOffsets": 8, "TileByteCounts": 10, "TileWidth": 22000, "TileLength": 22000},
        "empty": {"StripOffsets": 0, "StripByteCounts": 0},
    }[layout]
    tags |= {"ImageWidth": 22000, "ImageLength": 22000, "BitsPerSample": 8, "SamplesPerPixel": 3}
    write(path, tiff(bytes(10), Compression=compression, PhotometricInterpretation=model, **tags))
    assert "the TIFF image is" in within_memory(50 << 20, path).decode()


@pytest.mark.parametrize("compression", ["zlib", "zstd", "lzma", "lerc", "jpeg", "webp"])
def test_one_large_strip(compression, path):
    pixels = noise(8, 8, 3).repeat(304, 0).repeat(304, 1)
    tifffile.imwrite(path, pixels, compression=compression, rowsperstrip=len(pixels))
    assert np.array_equal(read(path), tifffile.imread(path))
