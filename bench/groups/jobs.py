"""Whole jobs, from files to vectors or to accuracy."""

import json
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import efv
from bench.baseline import Array, Gaussian
from bench.groups.classifying import C
from bench.groups.encoding import sift_sets
from bench.images import class_of
from bench.peers import Peers, read_grey
from bench.row import Check, Row, race
from bench.workload import PHOTOGRAPHS, TIMED_IMAGES, Workload, principal_axes, vectors_agree

STEADY_IMAGES = 24
START_UP_ALLOWANCE = 0.025


def zoom(description: Any, grey: Array) -> float:
    """The factor by which a model's recipe enlarges a small image."""
    channel = description["recipe"]["channels"][0]
    return float(min(max(1, math.sqrt(channel["min-pixels"] / grey.size)), channel["max-zoom"]))


def projector(peers: Peers, description: Any, mean: Array, axes: Array) -> Callable[[Path], Array]:
    """From a file to SIFT after PCA, by OpenCV, VLFeat and NumPy."""
    offset = mean @ axes

    def describe(path: Path) -> Array:
        grey = read_grey(path)
        rows = np.concatenate([level @ axes for level in peers.sift(grey, zoom(description, grey))])
        rows -= offset
        return rows

    return describe


def image(load: Workload) -> Iterator[Row]:
    library, paths = load.library, load.photographs[:TIMED_IMAGES]
    model = efv.Model.load(load.classifier("paper-sift", "-k", 256))
    arrays, description = efv.FisherVector.from_model(model).parameters_, model.info
    theta, baseline = description["channels"][0]["theta"], Gaussian(arrays)
    mean, axes = baseline.cast(arrays["pca_mean"]), baseline.cast(arrays["pca_axes"].T)
    describe = projector(Peers(load.build), description, mean, axes)
    encode, vectors = library.encoder(model, paths)
    ours, theirs = race(encode, lambda: [baseline.encode(describe(path), theta) for path in paths])
    sets = [efv.extract(path, model, threads=1).descriptors for path in paths]
    reference = Gaussian(arrays, np.float64)
    check = vectors_agree(vectors, [reference.encode(rows, theta) for rows in sets])
    limit = load.limit(2 * len(sets[0]) * (axes.size + baseline.eta.size), 0)
    work, peer = "500×375 JPEG to vector, `paper-sift`, K = 256", "OpenCV + VLFeat + NumPy"
    yield Row(work, peer, ours / len(paths), theirs / len(paths), 5, check, limit)


def encode_command(load: Workload) -> Row:
    parameters = {**load.gaussians(PHOTOGRAPHS), "theta": np.array([9000.0])}
    model, output = load.scratch / "model.efv", load.scratch / "vectors.npy"
    load.imported(parameters).save(model)
    sets = sift_sets(load, PHOTOGRAPHS)
    paths = [load.scratch / f"{index}.npy" for index in range(load.scaled(60, 8))]
    for index, path in enumerate(paths):
        np.save(path, sets[index % len(sets)])
    ours = min(load.run("encode", model, *paths, "-o", output).cpu_seconds for _ in range(3))
    baseline, reference = Gaussian(parameters), Gaussian(parameters, np.float64)

    def script() -> None:
        vectors = [baseline.encode(np.load(path), 9000) for path in paths]
        np.save(load.scratch / "theirs.npy", vectors)

    check = vectors_agree(np.load(output)[:2], [reference.encode(rows, 9000) for rows in sets[:2]])
    limit = load.limit(2 * len(paths) * len(sets[0]) * baseline.eta.size, 0)
    work = f"`efv encode` on {len(paths)} descriptor files, whole process"
    return Row(work, "NumPy, already loaded", ours, race(script)[0], 2, check, limit)


def predict_command(load: Workload, recipe: str) -> Row:
    model, path = load.classifier(recipe), load.photographs[0]
    singles = [load.run("predict", model, path) for _ in range(7)]
    batches = [load.run("predict", model, *[path] * (1 + STEADY_IMAGES)) for _ in range(2)]
    one, many = (min(each.wall_seconds for each in runs) for runs in (singles, batches))
    steady = (many - one) / STEADY_IMAGES
    same = singles[0].output.splitlines()[-1] == batches[0].output.splitlines()[-1]
    return Row(
        f"`efv predict` on one 500×375 image, `{recipe}`, whole process",
        "its steady time per image",
        one,
        steady,
        steady / (steady + START_UP_ALLOWANCE),
        Check("same prediction", same),
        target="at most 25 ms more",
    )


def commands(load: Workload) -> Iterator[Row]:
    yield encode_command(load)
    for recipe in ("paper-sift", "default"):
        yield predict_command(load, recipe)


def peer_accuracy(
    peers: Peers, description: Any, training: list[Path], test: list[Path], samples: int
) -> float:
    """The job that made `description`, with as many samples and at most as many EM iterations."""
    generator, parts = np.random.default_rng(0), []
    sampled = training[::4]  # so that most images are described only once
    for path in sampled:
        grey = read_grey(path)
        rows = np.concatenate(peers.sift(grey, zoom(description, grey)))
        parts.append(rows[generator.permutation(len(rows))[: samples // len(sampled)]])
    rows = np.concatenate(parts)
    mean, axes = principal_axes(rows, 64)
    channel = description["channels"][0]
    mixture = peers.fit((rows - mean) @ axes, channel["components"], channel["iterations"])

    describe, paths = projector(peers, description, mean, axes), training + test
    vectors = np.empty((len(paths), 2 * mixture[1].size), np.float32)
    for path, vector in zip(paths, vectors, strict=True):
        peers.encode(describe(path), mixture, vector)
    _, classes = np.unique([class_of(path) for path in paths], return_inverse=True)
    weights, biases = peers.svm(vectors[: len(training)], classes[: len(training)], C)
    predicted = np.argmax(vectors[len(training) :] @ weights.T + biases, axis=1)
    return float(np.mean(predicted == classes[len(training) :]))


def whole_job(load: Workload) -> Iterator[Row]:
    paths = load.textures[: load.scaled(len(load.textures), 100)]
    held_out = min(path.parent.name for path in paths)
    training = [path for path in paths if path.parent.name != held_out]
    test = [path for path in paths if path.parent.name == held_out]
    samples, model = load.scaled(1_000_000, 20_000), load.scratch / "model.efv"
    settings = ("--recipe", "paper-sift", "-k", 256, "--samples", samples, "--c", C)
    trained = load.run("train", load.manifest("training", training), "-o", model, *settings)
    tested = load.run("evaluate", model, load.manifest("test", test), "--json")
    description = efv.Model.load(model).info

    start = time.process_time()
    their_accuracy = peer_accuracy(Peers(load.build), description, training, test, samples)
    theirs = time.process_time() - start
    accuracy = json.loads(tested.output)["accuracy"]
    noise = 2 * math.sqrt(0.5 / len(test))  # two deviations of a difference, at the most
    check = Check(
        f"accuracy {accuracy:.1%}, theirs {their_accuracy:.1%}", accuracy > their_accuracy - noise
    )
    work = f"{len(paths):,} texture files to accuracy, `paper-sift`, {samples:,} samples, one fold"
    yield Row(
        work, "VLFeat + LIBLINEAR", trained.cpu_seconds + tested.cpu_seconds, theirs, 20, check
    )
