"""Bad inputs, bad outputs and signals lose nothing."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    GOLDEN,
    PATIENCE,
    command,
    messages,
    names,
    refusal,
    rows,
    run,
    run_json,
    shared,
    wait_until,
)
from sklearn.datasets import load_svmlight_file


@pytest.fixture
def damaged(images):
    """Images of which row 6 is truncated and row 12 is no image at all."""
    shutil.copytree(images, "data")
    cut = Path("data/pebbles/01.jpg")
    cut.write_bytes(cut.read_bytes()[:2000])
    Path("data/wood/02.jpg").write_text("not an image")
    return ["data/pebbles/01.jpg", "data/wood/02.jpg"]


def check_named(result, paths):
    *each, total = messages(result)
    assert all(path in line for path, line in zip(paths, each, strict=True))
    assert total.startswith(f"efv: {len(paths)} of ")


def test_predict_goes_on_with_rows_aligned(image_model, images, damaged):
    expected = [row[1:] for row in rows(run("predict", image_model, images))] + [["", ""]]
    expected[6] = expected[12] = ["", ""]
    result = run("predict", image_model, "data", "gone.jpg", "--quiet", status=1)
    assert [row[1:] for row in rows(result)] == expected
    check_named(result, [*damaged, "gone.jpg"])
    assert len(rows(run("predict", image_model, "data", "--top", 2, status=1))) == 30
    assert len(messages(run("predict", image_model, damaged[0], status=1))) == 1


def test_encode_goes_on_with_rows_aligned(image_model, images, damaged):
    run("encode", image_model, images, "-o", "clean.npy")
    expected = np.load("clean.npy")
    expected[[6, 12]] = np.nan
    check_named(run("encode", image_model, "data", "-o", "out.npy", status=1), damaged)
    np.testing.assert_array_equal(np.load("out.npy"), expected)
    run("encode", image_model, "data", "-o", "out.svm", status=1)
    lines = Path("out.svm").read_text().splitlines()
    assert [index for index, line in enumerate(lines) if line.startswith("#")] == [6, 12]
    vectors, labels = load_svmlight_file("out.svm")
    np.testing.assert_array_equal(vectors.toarray().astype("f"), np.delete(expected, [6, 12], 0))
    assert labels.tolist() == [1] * 5 + [2] * 4 + [3] * 4
    run("encode", image_model, "data/pebbles", "-o", "unlabelled.svm", status=1)
    vectors, labels = load_svmlight_file("unlabelled.svm")
    np.testing.assert_array_equal(vectors.toarray().astype("f"), expected[5:10])
    assert not labels.any()


def test_extract_goes_on(damaged):
    check_named(run("extract", "data", "--recipe", "paper-lbp", "-o", "out", status=1), damaged)
    assert len(list(Path("out").rglob("*.npz"))) == 13


def test_extract_makes_folders_only_for_what_it_writes(damaged):
    assert "no channel 7" in refusal("extract", "data", "--channel", 7, "-o", "out", status=2)
    assert not Path("out").exists()
    run("extract", damaged[0], "data/wood/00.jpg", "--recipe", "paper-lbp", "-o", "out", status=1)
    assert names(Path("out")) == ["wood"]


def test_extract_stops_at_an_output_that_it_cannot_write(images):
    Path("out").write_text("a file")
    message = refusal("extract", images, "--recipe", "paper-lbp", "-o", "out", status=1)
    assert "Not a directory" in message


def test_extract_mentions_other_channels_unless_one_is_chosen(images):
    arguments = ("extract", images / "wood" / "00.jpg", "-o", "out")
    assert "--channel picks another" in run(*arguments).stderr
    assert run(*arguments, "--channel", 0).stderr == ""


def test_train_goes_on_only_when_told_to(damaged, tmp_path):
    arguments = ("train", "data", "--recipe", "paper-sift", "-k", 2, "-o", "m.efv")
    message = refusal(*arguments, status=1)
    assert damaged[0] in message
    assert "skip-unreadable" in message
    assert names(tmp_path) == ["data"]
    told = run(*arguments, "--skip-unreadable")
    assert all(told.stderr.count(path) == 1 for path in damaged)
    assert run_json("evaluate", "m.efv", "data", "--skip-unreadable")["count"] == 13


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("train gone -o out", 1, "gone"),
        ("train sets -k 9999 -o out", 1, "4800"),
        ("train sets --family poisson -o out", 1, "0000.npy"),
        ("train sets --vocabulary text.txt -o out", 1, "text.txt"),
        ("train sets --recipe no-such -o out", 2, "no-such"),
        ("crossval sets --groups nonsense", 2, "nonsense"),
        ("fit hollow/nothing -o out", 1, "hollow/nothing"),
        ("fit --list gone.txt -o out", 1, "gone.txt"),
        ("encode m.efv gone -o out", 1, "gone"),
        ("predict m.efv sets --mask gone.png", 1, "gone.png"),
        ("extract text.txt --vocabulary m.efv -k 2 -o out", 2, "not both"),
        ("info cut.efv", 1, "cut.efv"),
        ("predict gone.efv sets", 1, "gone.efv"),
        ("evaluate m.efv text.txt", 1, "text.txt"),
        ("import gmm.npz --family dirichlet -o out", 1, "alpha"),
        ("extract sets -o out", 1, "needs images"),
        ("explain m.efv text.txt -o out", 1, "text.txt"),
    ],
)
def test_a_fault_gives_one_message_and_no_output(arguments, status, expected, sets, set_model):
    shutil.copytree(sets, "hollow")
    Path("hollow/nothing").mkdir()
    Path("sets").symlink_to(sets)
    Path("m.efv").symlink_to(set_model)
    Path("gmm.npz").symlink_to(GOLDEN / "gaussian.npz")
    Path("cut.efv").write_bytes(set_model.read_bytes()[:-9])
    Path("text.txt").write_text("words\n")
    before = names(Path())
    assert expected in refusal(*arguments.split(), status=status)
    assert names(Path()) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "train data -o",
        "fit data -o",
        "encode m.efv data -o",
        "evaluate m.efv data --report",
        "crossval data --report",
        "explain m.efv data/wood/02.jpg -o",
    ],
)
def test_an_unwritable_output_is_found_before_any_image_is_read(arguments, image_model, damaged):
    Path("m.efv").symlink_to(image_model)
    assert "no/such" in refusal(*arguments.split(), "no/such", status=1)
    assert "is a folder" in refusal(*arguments.split(), "data", status=2)


@pytest.mark.parametrize(
    "arguments",
    [
        "train data -o data/a/0001.npy",
        "train data -o hard-link",
        "train data -o soft-link",
        "train data.csv -o data.csv",
        "train data.csv -o data/b/../b/0000.npy",
        "train data --vocabulary m.efv -o ./m.efv",
        "train data --recipe recipe.json -o recipe.json",
        "fit --list list.txt -o list.txt",
        "fit --list - -o list.txt",
        "encode m.efv data -o m.efv",
        "encode m.efv data -o data/c/0007.npy",
        "evaluate m.efv data.csv --report data.csv",
        "explain m.efv x.jpg -o x.jpg",
        "explain m.efv x.jpg --mask mask.png -o mask.png",
        "extract x.jpg -o .",
        "import gmm.npz --family gaussian -o gmm.npz",
    ],
)
def test_an_output_never_replaces_an_input(arguments, sets, set_model, images):
    shutil.copytree(sets, "data")
    shutil.copy(set_model, "m.efv")
    shutil.copy(GOLDEN / "gaussian.npz", "gmm.npz")
    for name in ("x.jpg", "mask.png"):
        shutil.copy(images / "wood" / "00.jpg", name)
    os.link("data/a/0001.npy", "hard-link")
    Path("soft-link").symlink_to("data/a/0001.npy")
    Path("x.jpg.npz").symlink_to("x.jpg")
    Path("data.csv").write_text("path,label\ndata/a/0000.npy,a\ndata/b/0000.npy,b\n")
    Path("list.txt").write_text("data/a/0000.npy\n")
    Path("recipe.json").write_text('{"channels": [{"components": 2}]}')

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    with Path("list.txt").open() as listing:
        assert "would replace the input" in refusal(*arguments.split(), status=2, stdin=listing)
    assert contents() == before


def test_a_forgotten_output_name_costs_no_input(sets, set_model, images):
    shutil.copytree(sets / "a", "sets")
    shutil.copytree(images / "wood", "photos")
    for *start, folder in ("fit", "photos"), ("fit", "sets"), ("encode", set_model, "sets"):
        files = sorted(Path(folder).iterdir())
        before = files[0].read_bytes()
        assert "looks like an input" in refusal(*start, "-o", *files, status=2)
        assert files[0].read_bytes() == before
    for _ in range(2):
        run("encode", set_model, "-o", "sets/vectors.npy", *files)


def test_an_output_never_replaces_a_voc_list():
    shutil.copytree(shared("voc-mini"), "voc")
    arguments = ("fit", "voc", "--split", "test", "-o", "voc/ImageSets/Main/test.txt")
    assert "would replace the input" in refusal(*arguments, status=2)


@pytest.mark.parametrize(
    "arguments",
    [
        "train sets -k 2 -o out",
        "encode m.efv sets -o out",
        "encode m.efv sets --format libsvm --quiet -o out",
        "evaluate m.efv sets --report out",
    ],
)
def test_a_full_disk_leaves_the_old_output(arguments, sets, set_model):
    Path("sets").symlink_to(sets)
    Path("m.efv").symlink_to(set_model)
    Path("out").write_text("old")
    result = run(
        *arguments.split(),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    (message,) = messages(result)
    assert "cannot write out" in message
    assert Path("out").read_text() == "old"
    assert names(Path()) == ["m.efv", "out", "sets"]


def test_a_full_standard_output_is_an_error(set_model, sets):
    with Path("/dev/full").open("w") as full:
        for arguments in (["predict", set_model, *[sets] * 9], ["info", set_model], ["--help"]):
            assert "standard output: No space" in refusal(*arguments, status=1, stdout=full)


def test_a_closed_pipe_ends_the_run_quietly(set_model, sets):
    reader, writer = os.pipe()
    os.close(reader)
    result = run("predict", set_model, *[sets] * 20, "never-reached.npy", status=1, stdout=writer)
    os.close(writer)
    assert result.stderr == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_old_output(number, image_model, images):
    Path("out.npy").write_text("old")
    process = subprocess.Popen(
        command("encode", image_model, *[images] * 2000, "--threads", 1, "-o", "out.npy"),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    counters = Path(f"/proc/{process.pid}/io")
    wait_until(lambda: "wchar: 0\n" not in counters.read_text(), process)
    process.send_signal(number)
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == -number
    assert Path("out.npy").read_text() == "old"
    if number != signal.SIGKILL:
        assert errors == "efv: cancelled\n"
        assert names(Path()) == ["out.npy"]
