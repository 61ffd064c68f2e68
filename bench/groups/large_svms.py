"""SVMs in little memory, and with many classes."""

import csv
import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import efv
from bench.groups.classifying import (
    AMPLE_MEMORY,
    STREAMED_HINGE,
    STREAMED_SQUARES,
    C,
    objective,
    texture_vectors,
    trainer,
)
from bench.groups.scaling import peak_of
from bench.row import Check, Row, seconds, within
from bench.workload import Workload

READS_OF_THE_SPILL = 23  # what the target is a third of


def bytes_read() -> int:
    return int(re.findall(r"\d+", Path("/proc/self/io").read_text())[0])


def choosing_c(load: Workload) -> Row:
    data = texture_vectors(load)
    count, dimension = data[0].shape
    half_the_matrix = max(2 * count**2, 2**21)
    runs = [trainer(load, data, math.nan, memory) for memory in (half_the_matrix, AMPLE_MEMORY)]
    ours, theirs = np.min([[seconds(train) for train, *_ in runs] for _ in range(2)], axis=0)
    check = Check("same bytes", np.array_equal(runs[0][1], runs[1][1]))
    work = f"SVM and its C, {count:,} × {dimension:,}, in memory for half the Gram matrix"
    return Row(work, "ample memory", ours, theirs, 1 / 1.5, check, target="within 1.5×")


def streaming(load: Workload, hinge: bool) -> Row:
    """It has the proportions of 60,000 images under --memory 2G: as many entries as vectors, and
    a tenth of their size for each of the store and the solver."""
    data = texture_vectors(load, 4096, load.scaled(32, 4))
    count, dimension = data[0].shape
    size, solver = 2 * count * dimension, STREAMED_HINGE if hinge else STREAMED_SQUARES
    train, *solution = trainer(load, data, C, size // 10, solver)
    before = bytes_read()
    train()
    read, spill = bytes_read() - before, 0.9 * size
    train, *exact = trainer(load, data, C, AMPLE_MEMORY, solver)
    train()
    ours, best = (objective(*data, each[0], each[1], hinge) for each in (solution, exact))
    ratio = ours / best
    check = Check(f"{read / spill:.1f} reads; objective {ratio:.4f} of the best", ratio < 1.003)
    loss = "squared hinge" if hinge else "least squares"
    work = f"Streaming SVM, {loss}, {count:,} × {dimension:,}, nine tenths on disk: bytes read"
    target = f"a third of {READS_OF_THE_SPILL} reads"
    return Row(work, "", read, READS_OF_THE_SPILL * spill, 3, check, target=target, unit="B")


def little_memory(load: Workload) -> Iterator[Row]:
    yield choosing_c(load)
    yield streaming(load, hinge=True)
    yield streaming(load, hinge=False)


def with_classes(model: Path, count: int, output: Path) -> Path:
    """Repeats a model's classes until there are that many, which is far quicker than training."""
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(output, "w") as copy:
        header = json.loads(source.read("efv.json"))
        header["classes"] = [f"{index:04}" for index in range(count)]
        copy.writestr("efv.json", json.dumps(header))
        for name in source.namelist()[1:]:
            array = np.load(io.BytesIO(source.read(name)))
            if name in ("classifier/weights.npy", "classifier/biases.npy"):
                array = array[np.arange(count) % len(array)]
            with copy.open(name, "w") as member:
                np.save(member, array)
        copy.comment = source.comment
    checked = output.read_bytes()[:-8]
    output.write_bytes(checked + b"%08x" % zlib.crc32(checked))
    return output


def many_classes(load: Workload) -> Iterator[Row]:
    source, paths = load.classifier("default"), load.photographs[: load.scaled(200, 36)]
    counts, times, peaks, scores = (load.scaled(1000, 100), 10), [], [], []
    for count in counts:
        model = with_classes(source, count, load.scratch / f"{count}.efv")
        time, peak = peak_of(load, "predict", model, *paths)
        times.append(time)
        peaks.append(peak)
        answers = csv.DictReader(load.run("predict", model, *paths[:5]).output.splitlines())
        scores.append([float(answer["score"]) for answer in answers])
    check = within("scores differ by", float(np.abs(np.subtract(scores[0], scores[1])).max()), 0)
    work = f"`efv predict` on {len(paths)} photographs with {counts[0]:,} classes"
    yield Row(work, "10 classes", times[0], times[1], 1 / 2, check, target="within 2×")
    weights = 4 * counts[0] * efv.Model.load(source).dimension
    work, extra = f"{work}: further memory", peaks[0] - peaks[1]
    yield Row(work, "the weights", extra, weights, 1 / 1.2, check, None, "held once", "B")
