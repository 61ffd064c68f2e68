"""More threads, more processes, more data and less memory."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import efv
from bench import process
from bench.images import PHOTOGRAPH_SIZE
from bench.native import Library
from bench.row import Check, Row, race, within
from bench.workload import PHOTOGRAPHS, Workload, pixels_of
from efv._inputs import DESCRIPTORS, FILE, PIXELS

EXACT_EM = ("--tolerance", 0, "--iterations")
MEMORY_CAP = 64 * 2**20


def fitted(model: Path) -> dict[str, float]:
    return dict(efv.Model.load(model).info["channels"][0])


def likelihoods_agree(first: Path, second: Path) -> Check:
    ours, theirs = (fitted(model)["log_likelihood"] for model in (first, second))
    return within("log-likelihoods differ by", abs(ours / theirs - 1), 1e-5)


def peak_of(load: Workload, *arguments: object) -> tuple[float, int]:
    """CPU seconds and peak bytes. GNU time stands in between, because a child of this process
    would inherit its peak."""
    report = load.scratch / "peak.txt"
    outcome = process.run(["time", "-f", "%M", "-o", report, *load.command(*arguments)])
    return outcome.cpu_seconds, int(report.read_text()) * 1024


def descriptor_files(load: Workload, count: int) -> list[Path]:
    """Twenty files that hold this many rows in all."""
    paths = [load.scratch / f"{index:02}.npy" for index in range(20)]
    parts = np.array_split(load.projected(PHOTOGRAPHS, count), len(paths))
    for path, rows in zip(paths, parts, strict=True):
        np.save(path, rows)
    return paths


def threads(load: Workload) -> Iterator[Row]:
    single, double = load.library, Library(threads=2)
    images = efv.Model.load(load.classifier("paper-sift", "-k", 256))
    gaussians = load.imported(load.gaussians(PHOTOGRAPHS))
    batch = load.photographs[: load.scaled(48, 8)]
    rows = load.projected(PHOTOGRAPHS, load.scaled(500_003, 50_000))
    width, height = PHOTOGRAPH_SIZE
    mosaic = Image.new("RGB", (3 * width, 3 * height))
    for index, path in enumerate(load.photographs[:9]):
        mosaic.paste(Image.fromarray(pixels_of(path)), (index % 3 * width, index // 3 * height))
    unreduced = efv.Model.load(load.classifier("paper-sift", "-k", 256, "--max-pixels", 2_000_000))
    for work, model, items, kind in (
        (f"{len(batch)} JPEG files", images, batch, FILE),
        (f"one set of {len(rows):,} rows", gaussians, [rows], DESCRIPTORS),
        (f"one decoded {3 * width}×{3 * height} image", unreduced, [np.asarray(mosaic)], PIXELS),
    ):
        calls, vectors = zip(
            *(library.encoder(model, items, kind) for library in (double, single)), strict=True
        )
        ours, theirs = race(*calls, clock=time.perf_counter)
        check = Check("same bytes", np.array_equal(*vectors))
        yield Row(f"Two threads: encode {work}", "one thread", ours, theirs, 1.8, check)


def ranks(load: Workload) -> Iterator[Row]:
    paths, samples = load.textures[: load.scaled(1000, 66)], load.scaled(400_000, 20_000)
    settings = ("--recipe", "paper-sift", "-k", 256, "--samples", samples, *EXACT_EM, 20)
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    data, models, times = load.manifest("training", paths), [], []
    for count in (2, 1):
        models.append(load.scratch / f"{count}.efv")
        command = load.command("train", data, "-o", models[-1], *settings, "--mpi")
        outcome = process.run(["mpirun", "-n", count, *command], {**os.environ, **as_root})
        times.append(outcome.wall_seconds)
    work = f"Two MPI ranks: `efv train` on {len(paths)} textures, with `mpirun`'s start"
    yield Row(work, "one rank", times[0], times[1], 1.7, likelihoods_agree(*models))


def memory(load: Workload) -> Iterator[Row]:
    capped, free = load.scratch / "capped.efv", load.scratch / "free.efv"
    data = load.manifest("training", load.photographs)
    settings = ("--recipe", "paper-sift", "-k", 512, "--samples", 1_000_000, *EXACT_EM, 2)
    _, peak = peak_of(load, "train", data, "-o", free, *settings)
    check = Check("K stayed 512", fitted(free)["components"] == 512)
    work = "`efv train` on 1M descriptors, K = 512: peak memory"
    yield Row(work, "", peak, 1e9, 1, check, target="under 1 GB", unit="B")

    count = 4 * MEMORY_CAP // (64 * 4)
    job = ("fit", *descriptor_files(load, count), "-k", 256, "--samples", count, *EXACT_EM)
    iterations = load.scaled(8, 2)
    ours, peak = peak_of(load, *job, iterations, "-o", capped, "--memory", MEMORY_CAP)
    theirs, _ = peak_of(load, *job, iterations, "-o", free)
    check = likelihoods_agree(capped, free)
    work = "`efv fit --memory 64M` on four times that"
    yield Row(work, "without the cap", ours, theirs, 0.7, check)
    yield Row(f"{work}: peak memory", "the cap", peak, MEMORY_CAP, 1, check, None, "under it", "B")


def growth(load: Workload) -> Iterator[Row]:
    model, peer = load.scratch / "model.efv", "ten runs on a tenth"
    count = load.scaled(1_000_000, 200_000)
    paths, times, sizes = descriptor_files(load, count), [], []
    for share in (paths, paths[:2]):
        job = ("fit", *share, "-k", 256, "--samples", count, *EXACT_EM, 5, "-o", model)
        times.append(load.run(*job).cpu_seconds)
        sizes.append(fitted(model)["iterations"])
    check = Check("as many iterations", sizes[0] == sizes[1])
    yield Row(f"`efv fit` on {count:,} descriptors", peer, times[0], 10 * times[1], 0.8, check)

    paths, times, sizes = load.textures[: 10 * load.scaled(100, 40)], [], []
    vocabulary = (
        "--recipe",
        "paper-sift",
        "--vocabulary",
        load.classifier("paper-sift", "-k", 256),
    )
    for share in (paths, paths[: len(paths) // 10]):
        job = ("train", load.manifest("training", share), *vocabulary, "-o", model)
        times.append(load.run(*job).cpu_seconds)
        sizes.append(len(efv.Model.load(model).info["classes"]))
    check = Check("as many classes", sizes[0] == sizes[1])
    work = f"`efv train --vocabulary` on {len(paths):,} textures"
    yield Row(work, peer, times[0], 10 * times[1], 0.8, check)
