"""Several processes under a real Open MPI."""

import functools
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    PATIENCE,
    command,
    has_checkpoint,
    log_likelihood,
    messages,
    names,
    rows,
    run,
    run_json,
    wait_until,
    write_sets,
)
from parts import write_parts
from tiny_network import tiny_network

pytestmark = pytest.mark.skipif(
    "Open MPI" not in subprocess.getoutput("mpirun --version")
    or "MPI: yes" not in run("--version").stdout,
    reason="needs Open MPI, and a build that found it",
)


@pytest.fixture(autouse=True)
def _open_mpi_on_one_small_machine(monkeypatch):
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
    monkeypatch.setenv("OMPI_MCA_mpi_yield_when_idle", "1")
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")
    # Open MPI does not free all that it allocates.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")


def mpirun(ranks):
    return ("mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks))


def together(ranks, *arguments, **options):
    return run(*arguments, "--mpi", launcher=mpirun(ranks), **options)


def check_same_predictions(result, expected):
    assert [row[:2] for row in rows(result)] == [row[:2] for row in rows(expected)]
    scores = [[float(row[2]) for row in rows(each)] for each in (result, expected)]
    np.testing.assert_allclose(*scores, atol=0.02)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_ranks_agree_with_one_process(ranks, images, image_model):
    together(ranks, "train", images, "--recipe", "paper-sift", "-k", 8, "-o", "m.efv")
    assert names(Path()) == ["m.efv"]
    assert log_likelihood("m.efv") == pytest.approx(log_likelihood(image_model), abs=1e-5)
    check_same_predictions(
        together(ranks, "predict", "m.efv", images), run("predict", image_model, images)
    )


def test_ranks_agree_on_probabilities_and_familiarity(set_model, sets):
    unseen, answers = write_sets(Path("unseen"), 4, 200, 6, seed=1), []
    for launch in (run, functools.partial(together, 3)):
        launch("train", sets, "--vocabulary", set_model, "--reject", 0.1, "-o", "m.efv")
        lines = launch("predict", "m.efv", unseen, "--json").stdout.splitlines()
        answers.append([(a["probability"], a["familiarity"]) for a in map(json.loads, lines)])
    np.testing.assert_allclose(*answers, atol=1e-3)


def test_outputs_are_those_of_one_process(set_model, many_sets, sets):
    run("fit", many_sets, "-k", 4, "-o", "m.efv")
    run("encode", "m.efv", many_sets, "-o", "alone.npy")
    together(2, "encode", "m.efv", many_sets, "-o", "team.npy")
    assert Path("team.npy").read_bytes() == Path("alone.npy").read_bytes()
    for arguments in (
        ("evaluate", set_model, sets),
        ("crossval", sets, "-k", 2, "--folds", 2),
        ("crossval", sets, "--vocabulary", set_model, "--folds", 3),
    ):
        team = run_json(*arguments, "--mpi", launcher=mpirun(3))
        assert team["confusion"] == run_json(*arguments)["confusion"]


def test_ranks_share_a_network(images):
    Path("net.onnx").write_bytes(tiny_network())
    settings = images, "--network", "net.onnx", "-k", 4
    run("train", *settings, "-o", "alone.efv")
    together(2, "train", *settings, "-o", "team.efv")
    check_same_predictions(
        together(2, "predict", "team.efv", images), run("predict", "alone.efv", images)
    )
    team = run_json("crossval", *settings, "--folds", 2, "--mpi", launcher=mpirun(2))
    assert team["confusion"] == run_json("crossval", *settings, "--folds", 2)["confusion"]


@pytest.mark.parametrize("head", [("--anomaly",), ("--regions", "masks")])
def test_ranks_share_the_heads_that_score_places(head, tmp_path):
    parts = write_parts(tmp_path / "parts", {"good": 9, "hole": 4}, tmp_path / "masks")
    settings = ("train", parts, *head, "--max-pixels", 96**2, "--pca", 0, "-o")
    run(*settings, "alone.efv")
    together(3, *settings, "team.efv")
    check_same_predictions(
        together(2, "predict", "team.efv", parts), run("predict", "alone.efv", parts)
    )


def test_a_rank_without_inputs(tmp_path):
    data = write_sets(tmp_path / "data", 1, 300, 4, classes="ab")
    run("train", data, "-k", 3, "-o", "alone.efv")
    together(3, "train", data, "-k", 3, "-o", "team.efv")
    assert log_likelihood("team.efv") == pytest.approx(log_likelihood("alone.efv"), abs=1e-5)
    check_same_predictions(
        together(3, "predict", "team.efv", data), run("predict", "alone.efv", data)
    )


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("train data -k 2 -o out", 1, "data/a/0001.npy"),  # which rank 1 reads
        ("train data --bogus -o out", 2, "--bogus"),
        ("fit data/b -o no/such", 1, "no/such"),  # before the job, on rank 0
        ("fit data/b -k 2 -o /dev/full", 1, "No space"),  # after it
        ("encode m.efv --list long.txt -o /dev/full", 1, "No space"),  # during it
        ("predict m.efv --list -", 2, "give --list a file"),
    ],
)
def test_an_error_ends_all_ranks_with_one_message(arguments, status, expected, sets, set_model):
    shutil.copytree(sets, "data")
    shutil.copy(set_model, "m.efv")
    Path("data/a/0001.npy").write_text("damaged")
    Path("long.txt").write_text("data/b\n" * 1000)
    (message,) = messages(together(3, *arguments.split(), status=status))
    assert expected in message
    assert names(Path()) == ["data", "long.txt", "m.efv"]


@pytest.mark.parametrize(("kept", "expected"), [(False, "data"), (True, "see different inputs")])
def test_a_rank_that_does_not_see_the_same_files(kept, expected, sets, tmp_path):
    shutil.copytree(sets, "first/data")
    Path("second/data").mkdir(parents=True)
    if kept:
        shutil.copytree(sets / "a", "second/data/a")
    arguments = ("fit", "data", "-k", 2, "-o", "m.efv", "--mpi")
    first = (*mpirun(1), "--wdir", tmp_path / "first", *command(*arguments))
    launcher = (*first, ":", "-n", "1", "--wdir", tmp_path / "second")
    (message,) = messages(run(*arguments, launcher=launcher, status=1))
    assert expected in message
    assert names(Path("first")) == ["data"]


def test_a_bad_input_on_another_rank_keeps_its_row(sets, set_model):
    arguments = ("predict", set_model, sets / "a" / "0000.npy", "gone.npy", sets / "b")
    team, alone = together(2, *arguments, status=1), run(*arguments, status=1)
    assert (team.stdout, messages(team)) == (alone.stdout, messages(alone))


@pytest.mark.parametrize("variable", ["PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_the_launcher_of_another_mpi_is_refused(variable, sets, set_model, monkeypatch):
    """Such a launcher leaves only its own variables, which Open MPI does not read."""
    arguments = ("predict", set_model, sets)
    alone = run(*arguments).stdout
    monkeypatch.setenv(variable, "2")
    result = run(*arguments, "--mpi", status=1)
    assert result.stdout == ""
    (message,) = messages(result)
    assert "2 processes were started" in message
    assert together(1, *arguments).stdout == alone
    monkeypatch.setenv(variable, "1")
    assert run(*arguments, "--mpi").stdout == alone


def test_a_killed_rank_damages_nothing_and_the_run_resumes(many_sets):
    arguments = ("train", many_sets, "-k", 16, "--iterations", 100, "--tolerance", 0, "-o")
    together(2, *arguments, "whole.efv")
    Path("m.efv").write_text("old")
    noting_its_id = ("sh", "-c", 'echo $$ > rank$OMPI_COMM_WORLD_RANK; exec "$@"', "sh")
    job = command(*arguments, "m.efv", "--mpi", "--checkpoint-interval", 0)
    process = subprocess.Popen([*mpirun(2), *noting_its_id, *job])
    wait_until(lambda: has_checkpoint("m.efv", "vocabulary"), process)
    os.kill(int(Path("rank1").read_text()), signal.SIGKILL)
    assert process.wait(PATIENCE) != 0
    assert Path("m.efv").read_text() == "old"
    assert "resuming" in together(2, *arguments, "m.efv").stderr
    assert Path("m.efv").read_bytes() == Path("whole.efv").read_bytes()
    assert names(Path()) == ["m.efv", "rank0", "rank1", "whole.efv"]


@pytest.mark.parametrize(("length", "dimension"), [(300, 20), (10, 300), (300, 600)])
def test_pca_has_the_bytes_of_one_process(length, dimension):
    generator = np.random.default_rng(0)
    paths = [f"{index}.npy" for index in range(5)]
    for index, path in enumerate(paths):
        np.save(path, generator.standard_normal((length + index, dimension), np.float32))
    run("fit", *paths, "--pca", 5, "-k", 1, "-o", "alone.efv")
    together(3, "fit", *paths, "--pca", 5, "-k", 1, "-o", "together.efv")
    with np.load("alone.efv") as alone, np.load("together.efv") as shared:
        for name in ("channel0/pca_mean", "channel0/pca_axes"):
            np.testing.assert_array_equal(shared[name], alone[name])
