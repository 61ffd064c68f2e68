"""From a file to its label through a network, beside linear probes of the same network."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import efv
from bench.linear_probe import NETWORKS, Features
from bench.row import Check, Row, race, within
from bench.workload import TIMED_IMAGES, Workload


def compare(load: Workload, network: Path) -> Iterator[Row]:
    paths, training = load.photographs[:TIMED_IMAGES], load.photographs[TIMED_IMAGES:][:64]
    labels = np.arange(len(training)) % 4
    ours = efv.ImageClassifier(network=network, threads=1).fit(training, labels)
    mean_only = {"layer": -1, "average": True}
    probe = efv.ImageClassifier(network=network, recipe=mean_only, threads=1).fit(training, labels)
    features = Features(network)
    weights = np.ones((4, len(features(paths[0]))), np.float32)

    times = race(
        lambda: ours.predict(paths),
        lambda: probe.predict(paths),
        lambda: [np.argmax(weights @ features(path)) for path in paths],
        least_rounds=5,
    )
    fisher, own_probe, pillow = (each / len(paths) for each in times)
    vector = efv.extract(paths[0], probe).descriptors[0]
    error = np.linalg.norm(vector / np.linalg.norm(vector) - features(paths[0])[-len(vector) :])
    # The two resize alike, but Pillow rounds its pixels to bytes.
    check: Check = within("global feature off theirs by", float(error), 0.05)
    work = f"500×375 JPEG to label, `{network.stem}`"
    yield Row(work, "its probe by Pillow + ONNX Runtime", fisher, pillow, 1, check)
    yield Row(
        work, "its probe by efv", fisher, own_probe, 0.8, check, target="at most 1.25× its time"
    )


def networks(load: Workload) -> Iterator[Row]:
    for name in ("small", "large"):
        yield from compare(load, NETWORKS / f"{name}.onnx")
