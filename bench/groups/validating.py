"""Cross-validation, evaluation and the search for near-duplicates."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.groups.scaling import peak_of
from bench.row import Check, Row
from bench.workload import Workload

MANY_FOLDS = 50


def folds(load: Workload) -> Row:
    paths, vocabulary = load.photographs[:60], load.classifier("paper-sift", "-k", 32)
    job = ("crossval", load.manifest("folds", paths), "--vocabulary", vocabulary, "--json")
    many, two = (load.run(*job, "--folds", count) for count in (MANY_FOLDS, 2))
    check = Check("all held out", json.loads(many.output)["count"] == len(paths))
    work = f"`efv crossval --vocabulary` on {len(paths)} photographs, {MANY_FOLDS} folds"
    return Row(
        work, "2 folds", many.cpu_seconds, two.cpu_seconds, 1 / 2, check, target="at most twice"
    )


def multilabel_sets(load: Workload, classes: int, count: int) -> Path:
    """A manifest of one file for each class, among which `count` small sets are shared."""
    generator, manifest = np.random.default_rng(0), load.scratch / f"{classes}-{count}.csv"
    centres = generator.normal(size=(classes, 8))
    with manifest.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(("path", "label"))
        for index, centre in enumerate(centres):
            path = load.scratch / f"{classes}-{count}-{index}.npy"
            np.save(path, centre + generator.normal(size=(count // classes, 4, 8)))
            table.writerow((path, f"class{index}|any"))
    return manifest


def evaluation_memory(load: Workload) -> Row:
    count, model, peaks = load.scaled(30_000, 6_000), load.scratch / "model.efv", []
    for classes in (600, 60):
        load.run("train", multilabel_sets(load, classes, classes), "-k", 1, "--c", 1, "-o", model)
        peaks.append(peak_of(load, "evaluate", model, multilabel_sets(load, classes, count))[1])
    check = Check("less than the scores would add", peaks[0] - peaks[1] < count * 540 * 4 / 2)
    work = f"`efv evaluate`, multi-label, {count:,} inputs × 600 classes: peak memory"
    return Row(work, "60 classes", peaks[0], peaks[1], 0.8, check, None, "about the same", "B")


def duplicates(load: Workload) -> Row:
    paths = load.textures[: load.scaled(300, 66)]
    job = ("train", load.manifest("training", paths), "-o", load.scratch / "model.efv")
    ours, theirs = (load.run(*job, *groups).cpu_seconds for groups in ((), ("--groups", "none")))
    check = Check("a model was written", (load.scratch / "model.efv").exists())
    work = f"`efv train` on {len(paths)} textures, finding near-duplicates"
    return Row(work, "`--groups none`", ours, theirs, 1 / 1.06, check, target="at most 6% more")


def validation(load: Workload) -> Iterator[Row]:
    yield folds(load)
    yield evaluation_memory(load)
    yield duplicates(load)
