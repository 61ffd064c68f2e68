"""Threads, memory limits and checkpoints change no result."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    EFV,
    command,
    has_checkpoint,
    log_likelihood,
    names,
    rows,
    run,
    wait_until,
    write_sets,
)
from PIL import Image

LIMIT = 32 << 20


def test_same_bytes_at_any_thread_count(images):
    def outputs(threads):
        run("train", images, "-k", 4, "--threads", threads, "-o", "m.efv")
        run("encode", "m.efv", images, "--threads", threads, "-o", "out.npy")
        printed = run("predict", "m.efv", images, "--threads", threads).stdout
        return Path("m.efv").read_bytes(), Path("out.npy").read_bytes(), printed

    assert outputs(1) == outputs(2) == outputs(5)


@pytest.mark.parametrize(("name", "stage"), [("fit", "vocabulary"), ("train", "vectors")])
def test_a_killed_run_resumes_and_gives_the_same_bytes(name, stage, many_sets):
    arguments = (name, many_sets, "-k", 16, "--iterations", 100, "--tolerance", 0, "-o")
    run(*arguments, "whole.efv")
    Path("m.efv").write_text("old")
    process = subprocess.Popen(command(*arguments, "m.efv", "--checkpoint-interval", 0))
    wait_until(lambda: has_checkpoint("m.efv", stage), process)
    process.kill()
    assert process.wait() == -9
    assert Path("m.efv").read_text() == "old"
    assert "resuming from m.efv.resume" in run(*arguments, "m.efv").stderr
    assert Path("m.efv").read_bytes() == Path("whole.efv").read_bytes()
    assert names(Path()) == ["m.efv", "whole.efv"]


def test_a_checkpoint_inside_the_data_folder_is_no_class(sets):
    shutil.copytree(sets, "data")
    Path("data/m.efv.resume").mkdir()
    run("train", "data", "-k", 2, "-o", "data/m.efv")
    assert "3: a, b, c" in run("info", "data/m.efv").stdout


def test_checkpoints_outlive_a_failure_to_save_the_model(sets):
    arguments = ("train", sets, "-k", 2, "--checkpoint", "kept", "--checkpoint-interval", 0, "-o")
    run(*arguments, "/dev/full", status=1)
    assert "resuming from kept" in run(*arguments, "m.efv").stderr
    assert names(Path()) == ["m.efv"]


def peak_bytes(*arguments):
    """Measured through GNU time, because a child's peak starts from that of its parent."""
    if not shutil.which("time") or b"__asan_init" in EFV.read_bytes():
        pytest.skip("needs GNU time, and a build without sanitizers")
    result = run(*arguments, launcher=("time", "--format=%M", "--output=peak"))
    peak = 1024 * int(Path("peak").read_text())
    assert ("more than --memory" in result.stderr) == (peak > LIMIT)
    return peak


def test_a_run_that_cannot_keep_to_the_limit_says_so(image_model):
    Image.new("RGB", (4000, 4000)).save("large.png", compress_level=1)
    assert peak_bytes("predict", image_model, "large.png", "--memory", LIMIT) > LIMIT


def test_fit_on_four_times_the_memory(tmp_path):
    data = write_sets(tmp_path / "data", 3, 60_000, 64)
    assert sum(path.stat().st_size for path in data.glob("*/*")) > 4 * LIMIT
    arguments = ("fit", data, "-k", 8, "--samples", 0, "--iterations", 3, "-o")
    assert peak_bytes(*arguments, "capped.efv", "--memory", LIMIT) < LIMIT
    run(*arguments, "free.efv")
    assert log_likelihood("capped.efv") == pytest.approx(log_likelihood("free.efv"), rel=1e-7)
    assert peak_bytes("encode", "free.efv", data, "-o", "out.npy", "--memory", LIMIT) < LIMIT
    shutil.rmtree(data)


def test_train_on_vectors_of_four_times_the_memory(tmp_path):
    data = write_sets(tmp_path / "data", 350, 30, 128)
    run("fit", data, "-k", 128, "--iterations", 2, "-o", "vocabulary.efv")
    capped = ("--memory", LIMIT)
    assert peak_bytes("encode", "vocabulary.efv", data, "-o", "out.npy", *capped) < LIMIT
    assert Path("out.npy").stat().st_size > 4 * LIMIT
    Path("out.npy").unlink()
    arguments = ("train", data, "--vocabulary", "vocabulary.efv", "-o")
    assert peak_bytes(*arguments, "capped.efv", *capped) < LIMIT
    run(*arguments, "free.efv")
    scores = [
        [float(row[2]) for row in rows(run("predict", model, data / "a"))]
        for model in ("capped.efv", "free.efv")
    ]
    np.testing.assert_allclose(*scores, atol=0.02)
    assert names(tmp_path) == ["capped.efv", "data", "free.efv", "peak", "vocabulary.efv"]
