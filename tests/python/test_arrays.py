"""Any ordinary array gives the result of its plain float32 twin."""

import array
import gc
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from PIL import Image

import efv

ROWS = np.random.default_rng(0).integers(100, size=(300, 7)).astype(np.float32)


@pytest.fixture(scope="module")
def encoder():
    return efv.FisherVector("gaussian", 3).fit([ROWS])


def misaligned(rows):
    return np.frombuffer(b"." + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape)


def field_of_records(rows):
    records = np.zeros(rows.shape, [("tag", "u1"), ("value", "f4")])
    records["value"] = rows
    return records["value"]


class OnlyDlpack:
    def __init__(self, rows):
        self.__dlpack__, self.__dlpack_device__ = rows.__dlpack__, rows.__dlpack_device__


VIEWED = {
    **{t: lambda x, t=t: x.astype(t) for t in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]},
    **{t: lambda x, t=t: x.astype(t) for t in ["f2", "f4", "f8", "longlong"]},
    "fortran": np.asfortranarray,
    "strided": lambda x: x.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "buffer": lambda x: memoryview(array.array("f", x.flat)).cast("B").cast("f", x.shape),
    "dlpack": OnlyDlpack,
    "data frame": pd.DataFrame,
    "nothing masked": np.ma.array,
}
COPIED = {
    "big-endian": lambda x: x.astype(">f4"),
    "long double": lambda x: x.astype(np.longdouble),
    "objects": lambda x: x.astype(object),
    "lists": np.ndarray.tolist,
    "misaligned": misaligned,
    "field of records": field_of_records,
}


@pytest.mark.parametrize("form", VIEWED | COPIED)
def test_the_form_changes_nothing(encoder, form):
    vector = encoder.transform([(VIEWED | COPIED)[form](ROWS)])
    np.testing.assert_allclose(vector, encoder.transform([ROWS]), atol=1e-5)


def peak_allocation(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", [*VIEWED, "big-endian"])
def test_only_what_the_library_cannot_view_is_copied(encoder, form):
    rows = np.tile(ROWS, (60, 1))
    given = (VIEWED | COPIED)[form](rows)
    assert (peak_allocation(lambda: encoder.transform([given])) > rows.size) == (form in COPIED)


@pytest.mark.parametrize("source", [np.float32(3), ROWS[0], ROWS[:, :1]], ids=np.shape)
def test_broadcast_arrays(encoder, source):
    rows = np.broadcast_to(source, ROWS.shape)
    np.testing.assert_array_equal(encoder.transform([rows]), encoder.transform([rows.copy()]))


def test_memory_mapped_file(encoder, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert efv.FisherVector("gaussian", 3).fit([mapped]).model_.to_bytes() == (
        encoder.model_.to_bytes()
    )


def test_pytorch_tensors(encoder):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(ROWS)
    forms = [tensor, tensor.T.contiguous().T, tensor.clone().requires_grad_(), tensor.bfloat16()]
    expected = encoder.transform([ROWS] * 4)
    np.testing.assert_array_equal(encoder.transform(forms), expected)
    np.testing.assert_array_equal(encoder.transform(tensor.expand(4, -1, -1)), expected)
    maps = tensor.reshape(15, 20, 7).permute(2, 0, 1).contiguous().expand(4, -1, -1, -1)
    np.testing.assert_array_equal(encoder.transform(maps.permute(0, 2, 3, 1)), expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS.astype(complex), "Complex"),
        (ROWS.astype(str), "array of numbers"),
        (np.ma.masked_equal(ROWS, 3), "masked"),
        (scipy.sparse.csr_array(ROWS), "sparse"),
        (ROWS[None, None], "1 to 3 axes"),
        (ROWS[:, :5], r"\b5\b.*\b7\b|\b7\b.*\b5\b"),
        (np.where(np.arange(300)[:, None] == 123, np.nan, ROWS), "row 12[34]"),
    ],
)
def test_what_is_refused(encoder, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        encoder.transform([rows])


def test_one_input_is_not_taken_for_many(encoder, image_classifier):
    with pytest.raises(ValueError, match=r"pass \[X\]"):
        encoder.transform(ROWS)
    for shape in (64, 64), (64, 64, 3):
        with pytest.raises(ValueError, match=r"pass \[X\]"):
            image_classifier.predict(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("mode", ["RGB", "P", "CMYK", "YCbCr"])
def test_pillow_images_count_by_their_colours(image_classifier, image_paths, mode):
    image = Image.open(image_paths[0]).convert(mode)
    given, expected = image_classifier.encode([image, np.asarray(image.convert("RGB"))])
    np.testing.assert_array_equal(given, expected)


def test_results_outlive_their_makers():
    mixture = efv.Mixture("gaussian", 3).fit(ROWS)
    views = mixture.means_, mixture.sample(50)[0]
    copies = [view.copy() for view in views]
    del mixture
    gc.collect()
    efv.Mixture("gaussian", 3).fit(-ROWS).sample(50)
    for view, copy in zip(views, copies, strict=True):
        np.testing.assert_array_equal(view, copy)
    assert not views[0].flags.writeable


def test_a_set_without_descriptors(encoder):
    vectors = encoder.transform([ROWS[:0], [], np.array([])])
    assert (vectors == vectors[0]).all()
    assert efv.FisherVector("gaussian", 3).fit([[], ROWS]).transform([[]]).shape == (
        1,
        len(vectors[0]),
    )
    with pytest.raises(ValueError, match=r"input 1 is None.*pass \[\]"):
        encoder.transform([ROWS, None])


def test_a_manifest_stands_for_its_inputs(encoder, tmp_path):
    np.save(tmp_path / "b.npy", ROWS[:9])
    np.save(tmp_path / "a.npy", ROWS)
    (tmp_path / "sets.csv").write_text("file\nb.npy\na.npy\n")
    assert (encoder.transform(tmp_path / "sets.csv") == encoder.transform([ROWS[:9], ROWS])).all()


def test_buffers_stand_for_rows_and_for_stacks(encoder):
    expected = efv.Mixture("gaussian", 2).fit(ROWS).model_.to_bytes()
    for rows in memoryview(ROWS), np.ctypeslib.as_ctypes(ROWS):
        assert efv.Mixture("gaussian", 2).fit(rows).model_.to_bytes() == expected
    stack = ROWS.reshape(3, 100, 7)
    for sets in memoryview(stack), np.ctypeslib.as_ctypes(stack), OnlyDlpack(stack):
        np.testing.assert_array_equal(encoder.transform(sets), encoder.transform(list(stack)))


def test_maps_are_sets_of_their_cells(encoder):
    maps = ROWS.reshape(10, 5, 6, 7).copy()
    maps[0, -1] = 0  # which is not padding
    expected = encoder.transform([cells.reshape(30, 7) for cells in maps])
    for given in maps, list(maps):
        np.testing.assert_array_equal(encoder.transform(given), expected)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((2, 32, 7, 7), "channels last"), ((2, 32, 5, 7), "channels last"), ((2, 9, 9, 3), "Image")],
)
def test_what_only_looks_like_a_map(shape, message):
    with pytest.raises(ValueError, match=message):
        efv.FisherVector().fit(np.random.default_rng(0).random(shape))


def test_one_pillow_image_is_one_input(image_classifier, image_paths):
    image = Image.open(image_paths[0]).convert("L")
    expected = image_classifier.encode([np.asarray(image)])
    np.testing.assert_array_equal(image_classifier.encode(image), expected)
    encoder = efv.FisherVector.from_model(image_classifier.model_)
    np.testing.assert_array_equal(encoder.transform([image]), expected)


def test_what_is_no_image_is_told_what_to_pass(image_classifier, image_paths):
    contents = image_paths[0].read_bytes()
    for given in contents, [contents], [io.BytesIO(contents)]:
        with pytest.raises(TypeError, match=r"PIL\.Image\.open"):
            image_classifier.predict(given)
    with pytest.raises(ValueError, match="channels first"):
        image_classifier.predict(np.zeros((2, 3, 64, 64), np.uint8))
    with pytest.raises(TypeError, match="expected a list"):
        image_classifier.predict(None)


def test_doubtful_shapes_are_not_passed_over(image_classifier, image_paths):
    with pytest.warns(efv.Notice, match="for 3 grey images"):
        assert len(image_classifier.predict(np.asarray(Image.open(image_paths[0])).T)) == 3
    maps = ROWS.reshape(10, 5, 6, 7)
    for estimator, given in (efv.Mixture(), maps), (efv.FisherVector(), iter(maps)):
        with pytest.raises(efv.InputError, match=r"reshape it to \(-1, 7\)"):
            estimator.fit(given)
