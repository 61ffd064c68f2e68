"""Deep samples, pixels without data, separate bands, boxes and magnification."""

import re
import warnings

import numpy as np
import PIL.Image
import pytest
import tifffile

import efv

QUICK = {"n_components": 8, "samples": 5000, "min_pixels": 1000, "c": 10}
pytestmark = pytest.mark.filterwarnings("error")


def texture(kind, seed, side=96):
    """From 0 to 1: level streaks, upright streaks or blobs."""
    f = np.fft.fftfreq(side)
    down, across = [(1, 6), (6, 1), (3, 3)][kind]
    noise = np.fft.fft2(np.random.default_rng([kind, seed]).normal(size=(side, side)))
    t = np.fft.ifft2(noise * np.exp(-20 * ((down * f[:, None]) ** 2 + (across * f) ** 2))).real
    return (t - t.min()) / np.ptp(t)


def eight_bit(t):
    return np.round(255 * t).astype("u1")


LABELS = np.arange(18) % 3
TRAIN = [texture(kind, seed) for seed, kind in enumerate(LABELS)]
TEST = [texture(kind, 100 + seed) for seed, kind in enumerate(LABELS)]


def trained(convert, **settings):
    return efv.ImageClassifier(**QUICK | settings).fit([convert(t) for t in TRAIN], LABELS)


def intensities(estimator):
    return estimator.model_.info["intensities"]


def spotted(array, value):
    array = array.copy()
    array[5:8, 7:10] = value
    return array


@pytest.fixture(scope="module")
def ordinary():
    return trained(eight_bit)


UNITS = {
    "kelvins": (293, 296, "f4"),
    "metres": (0, 5e-8, "f4"),
    "dim 16 bits": (100, 160, "u2"),
    "12 bits": (0, 4095, "u2"),
    "signed": (-1000, 400, "i2"),
    "a large offset": (1e12, 1e12 + 1, "f8"),
    "wide integers": (2**30, 2**30 + 200, "i4"),
}


@pytest.mark.parametrize("unit", UNITS)
def test_the_range_is_learned_in_any_unit(unit):
    black, white, dtype = UNITS[unit]

    def convert(t):
        return (black + (white - black) * t).astype(dtype)

    classifier = trained(convert)
    learned = np.array(intensities(classifier)["ranges"])
    assert np.abs(learned - [black, white]).max() < 0.05 * (white - black)
    assert classifier.score([convert(t) for t in TEST], LABELS) == 1


@pytest.mark.parametrize(
    "fault", ["hot pixels", "many hot pixels", "undeclared fill", "mostly fill", "one wild image"]
)
def test_outliers_in_training_leave_the_range_alone(fault):
    images = [(500 + 100 * t).astype("f4") for t in TRAIN]
    if fault == "hot pixels":
        images = [spotted(image, 60000 + np.arange(3)) for image in images]
    elif fault == "many hot pixels":
        random = np.random.default_rng(0)
        for image in images:
            hot = random.random(image.shape) < 0.01
            image[hot] = random.uniform(30000, 65000, hot.sum())
    elif fault == "mostly fill":
        for image, rows in zip(images, (0, 0, 0, 2, 3, 4), strict=False):
            image[rows:] = -3.4e38
    elif fault == "undeclared fill":
        for image in images:
            image[:30] = -9999
    else:
        images[4] *= 1000
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = efv.ImageClassifier(**QUICK).fit(images, LABELS)
    assert np.allclose(intensities(model)["ranges"], [500, 600], atol=5)


def test_a_few_small_objects_are_no_outliers():
    def field(height, seed):
        image = np.random.default_rng(seed).normal(100, 3, (300, 300))
        image[seed + 20 : seed + 25, 50:55] += height
        return image.astype("u2")

    heights = [600, 3000] * 7
    encoder = efv.FisherVector(n_components=2, samples=2000, scale=0.5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        encoder.fit([efv.Image(field(height, seed)) for seed, height in enumerate(heights)])
    assert np.allclose(intensities(encoder)["ranges"], [90, 3100], atol=20)


def test_signed_floats_are_no_copy_of_an_8_bit_image(ordinary):
    with pytest.raises(efv.InputError, match="--range"):
        ordinary.predict([0.4 * TEST[0] - 0.2])


def test_one_scale_holds_for_every_image():
    classifier = trained(lambda t: (4000 * t).astype("u2"))
    bright, dim = classifier.encode([(top * TEST[0]).astype("u2") for top in (4000, 250)])
    assert bright @ dim < 0.9


def test_full_range_copies_give_the_same_vector(ordinary):
    for image in (eight_bit(TEST[0]), eight_bit(TEST[1] / 10)):
        copies = [image, image.astype("u2") * 257, image / 255, np.float32(image) / 255]
        assert (ordinary.encode(copies) == ordinary.encode([image])).all()
    finer = ordinary.encode([eight_bit(TEST[0]), (65535 * TEST[0]).astype("u2"), TEST[0]])
    assert (finer @ finer[0] > 0.9).all()


@pytest.mark.parametrize("convert", [lambda b: b / 255, lambda b: b.astype("u2") * 257, np.float32])
def test_a_model_of_full_range_copies_takes_the_originals(ordinary, convert):
    originals = [eight_bit(t) for t in TEST[:3]]
    copy = trained(lambda t: convert(eight_bit(t)))
    assert (copy.encode(originals) == ordinary.encode(originals)).all()


@pytest.mark.parametrize("unit", UNITS)
def test_an_8_bit_model_asks_for_the_range_of_other_images(ordinary, unit, tmp_path):
    black, white, dtype = UNITS[unit]
    image = spotted((black + (white - black) * TEST[0]).astype(dtype), 30000)
    with pytest.raises(efv.InputError, match="--range"):
        ordinary.predict([image])
    ordinary.save(tmp_path / "model.efv")
    told = efv.load(tmp_path / "model.efv", range=(black, white))
    assert told.encode([image])[0] @ ordinary.encode([eight_bit(TEST[0])])[0] > 0.8


def test_a_stray_image_in_training_is_named():
    images = [(4095 * t).astype("u2") for t in TRAIN]
    images[7] = eight_bit(TRAIN[7])
    with pytest.raises(efv.InputError, match=r"input 7: .* 8-bit"):
        efv.ImageClassifier(**QUICK).fit(images, LABELS)
    given = efv.ImageClassifier(**QUICK, range=(0, 4095)).fit(images, LABELS)
    assert given.score([eight_bit(t) for t in TEST], LABELS) == 1


def test_flat_and_clipped_images_are_named():
    classifier = trained(lambda t: np.float32(293 + 3 * t))
    with pytest.warns(UserWarning, match="input 1: most of band 1 is clipped"):
        classifier.predict([293 + 3 * TEST[0], 20 + 3 * TEST[0]])
    with pytest.warns(UserWarning, match="input 0: the image is flat"):
        classifier.predict([spotted(294 + 1e-3 * TEST[0], 296)])


def test_pixels_without_data_count_for_nothing(tmp_path):
    classifier = trained(lambda t: np.float32(100 + 120 * t))
    image = np.float32(100 + 120 * TEST[0])
    missing = np.random.default_rng(0).random(image.shape) < 0.03
    missing[:, :30] = True
    inputs = [np.where(missing, np.nan, image), np.ma.array(image, mask=missing)]
    inputs += [efv.Image(np.where(missing, value, image), mask=~missing) for value in (0, 150)]
    for value, text in (-9999, "-9999"), (150.5, "150.5"), (np.finfo("f4").min, "-3.40282e+38"):
        inputs.append(tmp_path / f"{value}.tif")
        tag = (42113, "s", 0, text)
        tifffile.imwrite(inputs[-1], np.where(missing, np.float32(value), image), extratags=[tag])
    vectors = classifier.encode(inputs)
    assert (vectors == vectors[0]).all()
    assert (classifier.predict(inputs) == LABELS[0]).all()


def test_masked_pixels_stay_out_of_the_range():
    inside = np.broadcast_to(np.arange(96) < 40, (96, 96))
    classifier = trained(lambda t: efv.Image(np.where(inside, 300 + 9 * t, 5e4 * t), mask=inside))
    assert np.allclose(intensities(classifier)["ranges"], [300, 309], atol=0.5)


def test_alpha_that_is_zero_everywhere_is_unused(ordinary):
    grey = eight_bit(TEST[0])
    rgb = np.dstack([grey] * 3)
    vectors = ordinary.encode([rgb, np.dstack([rgb, 0 * grey]), np.dstack([grey, 0 * grey])])
    assert (vectors == vectors[0]).all()


@pytest.mark.parametrize(("dtype", "covered"), [("u2", 0.3), ("u1", 1)])
def test_a_last_band_with_dark_parts_is_no_alpha(dtype, covered):
    images = [np.dstack([200 * t, (20 + 200 * t) * (t <= covered)]).astype(dtype) for t in TRAIN]
    images[0][:70] = images[1][..., 1] = 0
    assert intensities(efv.ImageClassifier(**QUICK).fit(images, LABELS))["bands"] == 2


def with_bands(t, count, telling):
    """Only one band shows the class, and each has a scale of its own."""
    seed = int(1e6 * t[0, 0])
    bands = [t if b == telling else texture(2, seed + b) for b in range(count)]
    return np.dstack([(1000 * (b + 1) + 300 * band) for b, band in enumerate(bands)]).astype("u2")


@pytest.mark.parametrize(("count", "telling"), [(2, 1), (4, 3), (7, 2), (20, 19)])
def test_every_band_is_used(count, telling):
    classifier = trained(lambda t: with_bands(t, count, telling))
    assert intensities(classifier)["bands"] == count
    assert classifier.score([with_bands(t, count, telling) for t in TEST], LABELS) > 0.9
    with pytest.raises(efv.InputError, match=f"1 band, where {count} are expected"):
        classifier.predict([np.uint16(4000 * TEST[0])])


@pytest.mark.parametrize("descriptor", ["sift", "lbp", "covariance", "colour-histogram"])
def test_the_rows_of_separate_bands_are_joined(descriptor):
    image = np.dstack([eight_bit(t) for t in TEST[:6]])
    settings = {"descriptor": descriptor, "min_pixels": 0, "mirror": True}
    width = 3 if descriptor == "colour-histogram" else 1
    parts = [efv.extract(image[..., b : b + width], **settings)[0] for b in range(0, 6, width)]
    expected = np.mean(parts, 0) if descriptor == "covariance" else np.hstack(parts)
    if descriptor == "colour-histogram":
        expected /= 2
    assert np.allclose(efv.extract(image, **settings).descriptors, expected, atol=1e-4)


def test_bands_are_chosen(ordinary):
    image = np.dstack([eight_bit(t) for t in TEST[:5]])
    with pytest.raises(efv.InputError, match="5 bands.*--bands"):
        ordinary.predict([image])
    chosen = efv.ImageClassifier.from_model(ordinary.model_, bands=[5, 2, 1])
    assert (chosen.encode([image]) == ordinary.encode([image[..., [4, 1, 0]]])).all()
    with pytest.raises(efv.InputError, match="no band 5"):
        chosen.predict([image[..., :3]])
    with pytest.raises(ValueError, match="count from 1"):
        trained(eight_bit, bands="0,1")


def mosaic():
    whole = np.zeros((1500, 2000), "u1")
    boxes = [(100, 200, 196, 296), (1800, 1300, 1896, 1396)]
    for (left, top, right, bottom), t in zip(boxes, TEST, strict=False):
        whole[top:bottom, left:right] = eight_bit(t)
    return whole, boxes


def test_a_box_is_described_as_if_it_were_cropped(ordinary):
    whole, boxes = mosaic()
    boxed = ordinary.encode([efv.Image(whole, boxes=[box]) for box in boxes])
    assert (boxed == ordinary.encode([eight_bit(t) for t in TEST[:2]])).all()

    rows, places = efv.extract(efv.Image(whole, boxes=boxes), ordinary)
    parts = [efv.extract(eight_bit(t), ordinary) for t in TEST[:2]]
    assert (rows == np.vstack([part.descriptors for part in parts])).all()
    moved = [part.positions + [*box[:2], 0] for part, box in zip(parts, boxes)]
    assert np.allclose(places, np.vstack(moved))


def test_several_boxes_can_be_trained_on_and_pooled():
    def twice(t):
        return efv.Image(np.tile(eight_bit(t), (2, 3)), boxes=[(0, 0, 96, 96), (192, 96, 288, 192)])

    classifier = trained(twice, pooling="1x1,2x1", cardinality=False)
    pair = classifier.encode([twice(TEST[0]), eight_bit(TEST[0])])
    assert np.allclose(pair[0], pair[1], atol=1e-4)


def test_without_cropping_a_box_chooses_among_the_patches_of_the_whole():
    settings = {"descriptor": "sift", "levels": 1, "min_pixels": 0}
    rows, places = efv.extract(eight_bit(TEST[0]), **settings)
    boxed = efv.Image(eight_bit(TEST[0]), boxes=[(10, 20, 70, 96)])
    inside = (np.abs(places[:, :2] - [40, 58]) <= [30 - 12, 38 - 12]).all(1)
    assert (efv.extract(boxed, **settings, crop=False).descriptors == rows[inside]).all()


def test_an_image_resized_unlike_the_training_images_is_named():
    classifier = trained(eight_bit, min_pixels=0, max_pixels=96 * 96)
    large = np.tile(eight_bit(TEST[0]), (5, 5))
    with pytest.warns(UserWarning) as notices:  # one may also call it far off
        classifier.predict([large])
    assert any(re.search("resized by 0.2.*--scale 1", str(each.message)) for each in notices)
    assert classifier.set_params(scale=1).predict([large]) == LABELS[0]
    assert np.allclose(efv.extract(large, classifier).positions[:, 2].min(), 12)


def test_a_pillow_image_reads_as_its_file_does(ordinary, tmp_path):
    picture, exif = PIL.Image.fromarray(eight_bit(TEST[0])[:64]), PIL.Image.Exif()
    exif[274] = 6  # turned a quarter
    picture.save(tmp_path / "turned.png", exif=exif)
    mask = PIL.Image.fromarray(np.tile(np.uint8(np.arange(64) < 40), (96, 1)))
    mask.putpalette([255, 255, 255, 0, 0, 0])
    mask.save(tmp_path / "mask.png")
    by_path = efv.Image(tmp_path / "turned.png", mask=tmp_path / "mask.png")
    with PIL.Image.open(by_path.source) as image:
        vectors = ordinary.encode([by_path, efv.Image(image, mask=mask)])
    assert (vectors[0] == vectors[1]).all()
