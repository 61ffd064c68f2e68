"""Many sets in one file or array give what the same sets give one by one."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from python_support import EFV, run

import efv

LENGTHS = np.array([30, 0, 41, 7, 41, 1])
OFFSETS = np.cumsum([0, *LENGTHS])
SETS = [np.random.default_rng(n).normal(size=(n, 4)).astype("f4") for n in LENGTHS]


@pytest.fixture(autouse=True)
def _work_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def fitted():
    return efv.FisherVector("gaussian", 2).fit(SETS)


def padded(sets, fill=0):
    stack = np.full((len(sets), max(map(len, sets)), *sets[0].shape[1:]), fill, sets[0].dtype)
    for place, rows in zip(stack, sets):
        place[: len(rows)] = rows
    return stack


LAYOUTS = {
    "offsets": {"descriptors": np.vstack(SETS), "offsets": OFFSETS, "labels": LENGTHS},
    "lengths": {"rows": np.vstack(SETS).astype(">f4"), "lengths": LENGTHS.astype("f8")[:, None]},
    "both": {"X": np.asfortranarray(np.vstack(SETS)), "offsets": OFFSETS[:-1], "lengths": LENGTHS},
    "padded with lengths": {"descriptors": padded(SETS, np.nan), "lengths": LENGTHS},
    "padded with zeros": {"descriptors": padded(SETS)},
    "fortran": {"descriptors": np.asfortranarray(padded(SETS))},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_every_layout(fitted, layout, save):
    expected = fitted.transform(SETS)
    save("a.npz", **LAYOUTS[layout])
    assert_array_equal(fitted.transform("a.npz"), expected)
    assert_array_equal(fitted.transform(LAYOUTS[layout]), expected)
    with np.load("a.npz") as archive:
        mixed = fitted.transform([SETS[0], Path("a.npz"), archive])
    assert_array_equal(mixed, np.vstack([expected[:1], expected, expected]))
    for source in "a.npz", LAYOUTS[layout]:
        refitted = efv.FisherVector("gaussian", 2, threads=3).fit(source)
        assert refitted.model_.to_bytes() == fitted.model_.to_bytes()


@pytest.mark.parametrize("order", "CF")
def test_sets_along_a_first_axis(fitted, order):
    stack = np.array(padded(SETS), order=order)
    np.save("a.npy", stack)
    Path("list.txt").write_text("a.npy\n")
    Path("m.csv").write_text("path\na.npy\n")
    fitted.save("v.efv")
    run(EFV, "encode", "v.efv", "a.npy", "m.csv", "--list", "list.txt", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), fitted.transform(3 * SETS))
    assert_array_equal(fitted.transform(stack), fitted.transform(SETS))


@pytest.mark.parametrize("order", "CF")
def test_sets_of_matrices(order):
    factors = np.random.default_rng(0).normal(size=(29, 3, 8))
    matrices = factors @ factors.transpose(0, 2, 1)
    sets = np.split(matrices, [12, 20])
    wishart = efv.FisherVector("wishart", 2).fit(sets)
    np.save("stack.npy", np.array(padded(sets), order=order))
    np.savez("packed.npz", x=matrices, lengths=[12, 8, 9])
    np.save("one.npy", matrices)
    for source in "stack.npy", "packed.npz", np.array(padded(sets), order=order):
        assert_array_equal(wishart.transform(source), wishart.transform(sets))
    assert_array_equal(wishart.transform("one.npy"), wishart.transform([matrices]))


def test_square_sets_are_no_matrices(fitted):
    stack = np.vstack(SETS).reshape(-1, 4, 4)
    np.save("a.npy", stack)
    assert_array_equal(fitted.transform("a.npy"), fitted.transform(list(stack)))


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_zero_rows_of_bits_and_counts_are_data_and_padding_among_them_is_refused(family):
    for seed in range(20):
        stack = np.random.default_rng(seed).poisson(0.4, (20, 50, 3))
        stack = stack > 0 if family == "bernoulli" else stack
        assert not stack[:, -1].any(1).all()
        model = efv.FisherVector(family, 1).fit(stack)
        assert_array_equal(model.transform(stack), model.transform(list(stack)))
    stack[3, 25:] = 0
    np.save("a.npy", stack)
    for source in stack, "a.npy":
        with pytest.raises(efv.InputError, match="lengths"):
            model.transform(source)


def test_padding_after_dense_bits_is_left_out():
    sets = [np.random.default_rng(n).random((n, 64)) < 0.5 for n in (9, 20, 14)]
    model = efv.FisherVector("bernoulli", 2).fit(sets)
    assert_array_equal(model.transform(padded(sets)), model.transform(sets))


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": np.vstack(SETS), "offsets": OFFSETS[:-1]}, "119 rows in all"),
        ({"x": np.vstack(SETS), "offsets": OFFSETS[1:]}, "must be 0 followed"),
        ({"x": np.vstack(SETS), "offsets": [0, 50, 40, 120]}, "must be 0 followed"),
        ({"x": np.vstack(SETS), "offsets": [0, 60], "lengths": [50, 70]}, "must be 0 followed"),
        ({"x": np.vstack(SETS), "lengths": [121, -1]}, r"lengths\[1\] is -1"),
        ({"x": padded(SETS), "lengths": LENGTHS[1:]}, "for 5 sets"),
        ({"x": padded(SETS), "lengths": LENGTHS + 1}, "set 2 has the length 42"),
    ],
)
def test_bounds_that_do_not_fit(fitted, arrays, words):
    np.savez("a.npz", **arrays)
    for source in arrays, "a.npz":
        with pytest.raises(efv.InputError, match=words):
            fitted.transform(source)


def test_a_bad_set_is_named_and_a_rewritten_file_is_read_again(fitted):
    rows = np.vstack(SETS)
    np.savez_compressed("a.npz", x=rows, lengths=LENGTHS)
    fitted.transform("a.npz")
    rows[OFFSETS[3] + 2] = np.nan
    np.savez_compressed("a.npz", x=rows, lengths=LENGTHS)
    with pytest.raises(efv.FailedInputsError, match=r"a\.npz, set 3: row 2"):
        fitted.transform("a.npz")


def test_each_set_has_the_labels_and_group_of_its_file():
    stacks = np.random.default_rng(0).normal(size=(4, 3, 20, 4))
    stacks[2:] += 1
    names = ["d/a/g/1.npy", "d/a/h/1.npy", "d/b/g/1.npy", "d/b/h/1.npy"]
    for name, stack in zip(names, stacks):
        Path(name).parent.mkdir(parents=True)
        np.save(name, stack)
    lines = (f"{name},{name[2]},{name[4]}\n" for name in names)
    Path("m.csv").write_text("path,label,group\n" + "".join(lines))
    classifier = efv.DescriptorClassifier(n_components=2)
    expected = classifier.crossval(np.vstack(stacks), list("aaaaaabbbbbb"), list("ggghhh" * 2))
    for found in classifier.crossval("m.csv"), classifier.crossval("d", groups="subfolder"):
        assert (found["folds"], found["confusion"]) == (expected["folds"], expected["confusion"])
    with pytest.raises(efv.InputError, match="holds 3 sets"):
        classifier.fit("d").explain(names[0])
