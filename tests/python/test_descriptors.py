"""The descriptors against scikit-image, OpenCV, Pillow, SciPy and VLFeat."""

import ctypes
import ctypes.util

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import efv

ndimage = pytest.importorskip("scipy.ndimage")

NOISE = np.random.default_rng(0).normal(size=(67, 85, 3))
RGB = np.clip(128 + 250 * ndimage.gaussian_filter(NOISE, (1.2, 1.2, 0)), 0, 255).astype(np.uint8)
GREY = RGB[..., 0]
NAMES = ["sift", "brief", "lbp", "covariance", "colour-histogram", "lhs", "contrast", "colour"]


def extract(image, descriptor, **settings):
    return efv.extract(image, descriptor=descriptor, **{"levels": 1, "max_zoom": 1, **settings})


def windows(patches, image):
    """The part of `image` under each patch."""
    for x, y, side in patches.positions:
        left, top = round(x - side / 2), round(y - side / 2)
        yield image[top : top + round(side), left : left + round(side)]


class DsiftFilter(ctypes.Structure):
    """The start of VlDsiftFilter, whose accessors are inline."""

    _fields_ = (
        ("geometry", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("count", ctypes.c_int),
        ("dimension", ctypes.c_int),
        ("frames", ctypes.c_void_p),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


@pytest.mark.parametrize(("flat", "least"), [(True, 0.9995), (False, 0.995)])
def test_sift_is_close_to_vlfeat(flat, least):
    if not (name := ctypes.util.find_library("vl")):
        pytest.skip("needs VLFeat")
    vl, (height, width) = ctypes.CDLL(name), GREY.shape
    vl.vl_dsift_new_basic.restype = ctypes.POINTER(DsiftFilter)
    dsift = vl.vl_dsift_new_basic(width, height, 1, 5)
    dsift.contents.flat_window = flat
    pixels = np.ascontiguousarray(GREY, np.float32)
    vl.vl_dsift_process(dsift, pixels.ctypes)
    assert dsift.contents.count == (height - 15) * (width - 15)
    shape = height - 15, width - 15, 128
    theirs = np.ctypeslib.as_array(dsift.contents.descriptors, shape).copy()
    vl.vl_dsift_delete(dsift)

    # VLFeat lets half of the outer cells overhang, and takes one-sided gradients at the edges.
    ours = extract(GREY, "sift", patch=20, step=1).descriptors.reshape(height - 19, -1, 128)
    cosines = (ours[3:-3, 3:-3] * theirs[5:-5, 5:-5]).sum(axis=-1)
    assert cosines.min() > least


def test_root_sift_is_the_root_of_sift():
    plain = extract(GREY, "sift").descriptors
    expected = np.sqrt(plain / plain.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(extract(GREY, "sift", root=True).descriptors, expected, atol=1e-6)


def test_lbp_matches_scikit_image():
    feature = pytest.importorskip("skimage.feature")
    theirs = feature.local_binary_pattern(GREY, 8, 1)[1:-1, 1:-1].astype(np.uint8).reshape(-1, 1)
    ours = extract(GREY, "lbp").descriptors
    # scikit-image leaves exact ties between interpolated values to rounding.
    clear = np.abs(extract(GREY, "lhs").descriptors[:, ::-1]) > 1e-5
    assert clear.mean() > 0.98
    np.testing.assert_array_equal(ours[clear], np.unpackbits(theirs, axis=1)[clear])
    assert ours[~clear].all()


def test_lhs_matches_scipy():
    y, x = np.mgrid[1 : GREY.shape[0] - 1, 1 : GREY.shape[1] - 1].reshape(2, -1, 1)
    angles = np.arange(8) * np.pi / 4
    circle = [y - np.sin(angles), x + np.cos(angles)]
    around = ndimage.map_coordinates(GREY / 255, circle, order=1, mode="nearest")
    expected = around - GREY[y, x] / 255
    np.testing.assert_allclose(extract(GREY, "lhs").descriptors, expected, atol=5e-6)


def test_covariance_matches_opencv():
    cv2 = pytest.importorskip("cv2")
    grey = GREY / 255
    y, x = np.indices(grey.shape)
    features = [x, y, np.ones_like(grey), grey]
    for dx, dy, scale in (1, 0, 0.5), (0, 1, 0.5), (2, 0, 1), (1, 1, 0.25), (0, 2, 1):
        border = cv2.BORDER_REPLICATE
        features.append(abs(cv2.Sobel(grey, -1, dx, dy, ksize=1, scale=scale, borderType=border)))
    patches = extract(GREY, "covariance")
    parts = windows(patches, np.dstack(features))
    for ours, part in zip(patches.descriptors, parts, strict=True):
        expected = np.cov(part.reshape(-1, 9).T, bias=True) + 1e-6 * np.eye(9)
        scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
        np.testing.assert_allclose(ours / scale, expected / scale, atol=5e-5)


def cells(part):
    return [
        np.ascontiguousarray(cell) for band in np.vsplit(part, 4) for cell in np.hsplit(band, 4)
    ]


def test_colour_histogram_matches_opencv():
    cv2 = pytest.importorskip("cv2")
    patches = extract(RGB, "colour-histogram", step=11)
    for ours, part in zip(patches.descriptors, windows(patches, RGB), strict=True):
        counts = [
            cv2.calcHist([c], [i], None, [4], [0, 256]) for c in cells(part) for i in range(3)
        ]
        np.testing.assert_allclose(ours, np.ravel(counts) / np.sum(counts), atol=1e-8)


def test_colour_matches_opencv():
    cv2 = pytest.importorskip("cv2")
    patches = extract(RGB, "colour", step=11)
    for ours, part in zip(patches.descriptors, windows(patches, RGB), strict=True):
        expected = np.ravel([cv2.meanStdDev(cell) for cell in cells(part)]) / 255
        np.testing.assert_allclose(ours, expected, atol=5e-6)


def test_brief_compares_pixels_of_opencv_s_blur():
    """Whatever the pattern is, each bit must be one comparison in the smoothed patch."""
    cv2 = pytest.importorskip("cv2")
    smooth = cv2.GaussianBlur(GREY.astype(float), (5, 5), 0, borderType=cv2.BORDER_REPLICATE)
    patches = extract(GREY, "brief", patch=8, step=5)
    pixels = np.reshape(list(windows(patches, smooth)), (-1, 64))
    comparisons = (pixels[:, :, None] < pixels[:, None, :]).reshape(len(pixels), -1)
    possible = {column.tobytes() for column in comparisons.T}
    assert all(bit.tobytes() in possible for bit in patches.descriptors.T)
    assert 0.4 < patches.descriptors.mean() < 0.6


def test_contrast_matches_numpy():
    logs = sliding_window_view(np.log(GREY / 255 + 0.02), (5, 5)).reshape(-1, 25)
    logs = logs - logs.mean(axis=1, keepdims=True)
    length = np.linalg.norm(logs, axis=1, keepdims=True)
    ours = extract(GREY, "contrast", step=1).descriptors
    np.testing.assert_allclose(ours, logs * np.log1p(length / 0.03) / length, atol=5e-4)


@pytest.mark.parametrize("zoom", [0.4, 2.6])
def test_resizing_matches_pillow(zoom):
    pillow = pytest.importorskip("PIL.Image")
    size = round(85 * zoom), round(67 * zoom)
    resized = pillow.fromarray(np.float32(GREY / 255)).resize(size, pillow.Resampling.BICUBIC)
    area = round(85 * 67 * zoom**2)
    ours = extract(GREY, "lhs", min_pixels=area, max_pixels=area, max_zoom=4).descriptors
    np.testing.assert_allclose(ours, extract(np.array(resized), "lhs").descriptors, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_twins_give_the_same_bytes(name):
    expected = extract(RGB, name, levels=3).descriptors
    opaque = np.dstack([RGB, np.full_like(GREY, 255)])
    upside_down = RGB[::-1].copy()
    twins = RGB * np.uint16(257), RGB / 255, opaque
    for twin in (*twins, np.asfortranarray(RGB), upside_down[::-1]):
        np.testing.assert_array_equal(extract(twin, name, levels=3).descriptors, expected)
    for twin in (np.float32(RGB), np.int64(RGB)):
        told = extract(twin, name, levels=3, range=(0, 255))
        np.testing.assert_array_equal(told.descriptors, expected)
    np.testing.assert_array_equal(
        extract(GREY, name).descriptors, extract(np.dstack([GREY] * 3), name).descriptors
    )


def test_a_blurred_level_matches_scipy():
    ndimage = pytest.importorskip("scipy.ndimage")
    image = GREY[:63, :84] / 255
    # At a third of the size, each new pixel is centred on an old one.
    level = ndimage.gaussian_filter(image, 1.5, truncate=4)[1::3, 1::3]
    both = extract(image, "lhs", levels=2, level_factor=1 / 3, level_blur=1.5).descriptors
    ours = both[-19 * 26 :].reshape(19, 26, 8)
    theirs = extract(level, "lhs").descriptors.reshape(19, 26, 8)
    np.testing.assert_allclose(ours[2:-2, 2:-2], theirs[2:-2, 2:-2], atol=2e-4)
