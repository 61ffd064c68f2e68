"""From decoded pixels to local descriptors, the pyramid included."""

from collections.abc import Iterator
from ctypes import byref, c_size_t
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bench.baseline import Array
from bench.peers import PATCH, STEP, Peers, pyramid
from bench.row import Check, Row, Work, race
from bench.workload import PHOTOGRAPHS, TEXTURES, Workload, pixels_of
from efv._arrays import describe

# The descriptors that no peer offers, with a recipe that uses each.
OTHERS = {
    "Covariances": ("covariance", "paper-dcov"),
    "Colour histograms": ("colour-histogram", "paper-colh"),
    "LBP": ("lbp", "paper-lbp"),
    "Difference vectors": ("lhs", "paper-lhs"),
}


@dataclass
class Picture:
    load: Workload
    kind: str
    path: Path

    def __post_init__(self) -> None:
        self.pixels = pixels_of(self.path)

    def grey(self) -> Array:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    def row(self, title: str, name: str, peer: str, rival: Work, goal: float, check: Check) -> Row:
        work, count, size = self.describer(name)
        ours, theirs = race(work, rival)
        height, width = self.pixels.shape[:2]
        title = f"{title}, {width}×{height} {self.kind[:-1]}, {count.value:,} patches"
        limit = self.load.limit(0, self.pixels.nbytes + size.value)
        return Row(title, peer, ours, theirs, goal, check, limit)

    def describer(self, name: str) -> tuple[Work, c_size_t, c_size_t]:
        count, size = c_size_t(), c_size_t()
        arguments = name, describe(self.pixels), byref(count), byref(size)
        return self.load.library.bind("bench_describe", *arguments), count, size


def sift_row(picture: Picture, peers: Peers) -> Row:
    ours, levels = picture.load.descriptors(picture.path, "paper-sift"), peers.sift(picture.grey())
    # Only the first level has the same pixels on both sides.
    cosine = float(np.median(np.vecdot(ours[: len(levels[0])], levels[0])))
    same_grid = abs(sum(map(len, levels)) / len(ours) - 1) < 0.02
    check = Check(f"median cosine to VLFeat's {cosine:.2f}", same_grid and cosine > 0.9)
    return picture.row(
        "Dense SIFT", "sift", "VLFeat", lambda: peers.sift(picture.grey()), 15, check
    )


def brief_row(picture: Picture) -> Row:
    orb = cv2.ORB.create(nlevels=1, edgeThreshold=0, patchSize=PATCH)
    grids = [
        [
            cv2.KeyPoint(x + PATCH / 2, y + PATCH / 2, PATCH, 0)
            for y in range(0, level.shape[0] - PATCH + 1, STEP)
            for x in range(0, level.shape[1] - PATCH + 1, STEP)
        ]
        for level in pyramid(picture.grey())
    ]

    def describe_levels() -> list[Array]:
        levels = zip(pyramid(picture.grey()), grids, strict=True)
        return [orb.compute(level, grid)[1] for level, grid in levels]

    # The two compare different pairs of pixels, but should find the same patches alike.
    theirs = np.unpackbits(describe_levels()[0], axis=1)
    ours = picture.load.descriptors(picture.path, "paper-brief")[: len(theirs)]
    distances = [np.sum(bits != np.roll(bits, 101, axis=0), axis=1) for bits in (ours, theirs)]
    correlation = float(np.corrcoef(distances)[0, 1])
    check = Check(f"Hamming distances correlate at {correlation:.2f}", correlation > 0.5)
    return picture.row("BRIEF", "brief", "OpenCV ORB", describe_levels, 4, check)


def descriptors(load: Workload) -> Iterator[Row]:
    peers = Peers(load.build)
    for kind in (PHOTOGRAPHS, TEXTURES):
        picture = Picture(load, kind, load.paths(kind)[0])
        yield sift_row(picture, peers)
        yield brief_row(picture)
        sift = picture.describer("sift")[0]
        for title, (name, recipe) in OTHERS.items():
            rows = load.descriptors(picture.path, recipe).astype(np.float32)
            check = Check("finite and varied", bool(np.isfinite(rows).all() and rows.std(0).any()))
            yield picture.row(title, name, "efv's dense SIFT", sift, 0.5, check)
