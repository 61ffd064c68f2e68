"""The default recipe on photographs, beside the one that it replaced."""

from collections.abc import Iterator

import numpy as np

import efv
from bench.row import Row, race, within
from bench.workload import Workload

PREDICTED_IMAGES = 16
RELEASED = {  # the default of version 0.1
    "samples": 300000,
    "iterations": 5,
    "position": True,
    "intra": True,
    "channels": [
        {"descriptor": "sift", "patch": 16, "root": True, "components": 256, "weight": 4},
        {"descriptor": "contrast", "components": 128, "weight": 2},
        {"descriptor": "colour", "components": 128, "weight": 1},
    ],
}


def default(load: Workload) -> Iterator[Row]:
    training = load.photographs
    labels = np.arange(len(training)) % 4
    ours, old = (efv.ImageClassifier(recipe, threads=1) for recipe in (None, RELEASED))
    our_fit, old_fit = race(lambda: ours.fit(training, labels), lambda: old.fit(training, labels))
    paths = training[:PREDICTED_IMAGES]
    our_time, old_time = race(
        lambda: ours.predict(paths), lambda: old.predict(paths), least_rounds=3
    )
    misses = np.mean(ours.predict(paths) != labels[: len(paths)])
    check = within("share of training labels missed", float(misses), 0.05)
    peer = "the default recipe of 0.1"
    yield Row(
        f"`default`: training on {len(training)} photographs", peer, our_fit, old_fit, 2, check
    )
    yield Row(
        "`default`: 500×375 JPEG to label",
        peer,
        our_time / len(paths),
        old_time / len(paths),
        3,
        check,
    )
