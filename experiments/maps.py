"""Measures maps on a mosaic of Merced's test tiles, and writes the table of docs/maps.md."""

import argparse
import csv
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import efv
from bench import process
from bench.linear_probe import NETWORKS
from bench.pages import replace_section, table

SIDE, ROWS, COLUMNS = 256, 20, 21
Array = NDArray[Any]


def shuffled_tiles(manifest: Path) -> tuple[Array, Array]:
    """The pixels and labels of the mosaic's tiles, row by row."""
    with manifest.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    chosen = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))[: ROWS * COLUMNS]]
    images = (Image.open(manifest.parent / row["path"]).convert("RGB") for row in chosen)
    tiles = np.stack([np.asarray(image.resize((SIDE, SIDE))) for image in images])
    return tiles, np.array([row["label"] for row in chosen])


def measure(
    classifier: efv.ImageClassifier, tiles: Array, labels: Array, shift: int, *, exact: bool
) -> list[str]:
    """The mosaic starts `shift` pixels from the image's corner, and wraps round to fill it."""
    mosaic = tiles.reshape(ROWS, COLUMNS, SIDE, SIDE, 3).swapaxes(1, 2)
    margins = shift, -shift % SIDE
    image = np.pad(mosaic.reshape(ROWS * SIDE, -1, 3), (margins, margins, (0, 0)), mode="wrap")
    start = time.process_time()
    scores = classifier.map(image, exact=exact)
    seconds = time.process_time() - start
    each = SIDE * len(scores) // len(image)
    first = shift * each // SIDE
    best = scores[first:, first:][: ROWS * each, : COLUMNS * each].argmax(axis=2)
    found = classifier.classes_[best].reshape(ROWS, each, COLUMNS, each)
    right = found == labels.reshape(ROWS, 1, COLUMNS, 1)
    centres = right[:, each // 2, :, each // 2]
    milliseconds = 1e9 * seconds / image[..., 0].size
    return [f"{100 * centres.mean():.1f}", f"{100 * right.mean():.1f}", f"{milliseconds:.0f}"]


def lines_of(name: str, network: Path | None, manifest: Path) -> Iterator[list[str]]:
    tiles, labels = shuffled_tiles(manifest)
    classifier = efv.ImageClassifier(network=network, threads=1).fit(manifest, split="train")
    cropped = 100 * np.mean(classifier.predict(list(tiles)) == labels)
    yield [name, "each tile, cut out", f"{cropped:.1f}", "", ""]
    for way, shift, exact in (
        ("`map`", 0, False),
        ("`map`, tiles a quarter off the frames", SIDE // 4, False),
        ("`map`, tiles half off the frames", SIDE // 2, False),
        ("`map --exact`", 0, True),
    ):
        yield [name, way, *measure(classifier, tiles, labels, shift, exact=exact)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.maps", description=__doc__)
    add = parser.add_argument
    add("manifest", type=Path, help="of Merced, with the columns path, label and split")
    add("--networks", type=Path, default=NETWORKS)
    add("--docs", type=Path, default=process.ROOT / "docs")
    options = parser.parse_args()
    lines = [
        *lines_of("default", None, options.manifest),
        *lines_of("small", options.networks / "small.onnx", options.manifest),
    ]
    header = ["Model", "", "Tiles' centres", "All places", "ms a megapixel"]
    replace_section(options.docs / "maps.md", "mosaic", table(header, lines))


if __name__ == "__main__":
    main()
