"""Maps, beside a loop that cuts out every window and classifies it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

import efv
from bench.baseline import Array
from bench.groups.scaling import peak_of
from bench.linear_probe import NETWORKS
from bench.row import Check, Row, race, within
from bench.workload import Workload, pixels_of

SIDE, STRIDE, CLASSES = 256, 64, 21
LARGE_SIDE, MEMORY = 20_000, 256 << 20


def tiles_of(load: Workload) -> Array:
    paths = load.photographs[: 4 * CLASSES]
    return np.stack([np.asarray(Image.fromarray(pixels_of(p)).resize((SIDE, SIDE))) for p in paths])


def mosaic(tiles: Array, count: int) -> Array:
    square = np.resize(tiles, (count, count, SIDE, SIDE, 3))
    return square.swapaxes(1, 2).reshape(count * SIDE, count * SIDE, 3)


def trained(tiles: Array, network: Path | None = None) -> efv.ImageClassifier:
    labels = np.arange(len(tiles)) % CLASSES
    return efv.ImageClassifier(network=network, threads=1).fit(list(tiles), labels)


def compare(
    load: Workload, name: str, classifier: efv.ImageClassifier, image: Array
) -> Iterator[Row]:
    windows = sliding_window_view(image, (SIDE, SIDE, 3))[::STRIDE, ::STRIDE, 0]
    crops = [crop for row in windows for crop in row]
    ours, theirs = race(lambda: classifier.map(image), lambda: classifier.decision_function(crops))
    centres = classifier.map(image, stride=SIDE)
    cropped = classifier.decision_function([crop for row in windows[::4, ::4] for crop in row])
    error = np.abs(centres.reshape(cropped.shape) - cropped).max()
    check = within("tiles' scores off theirs by", float(error), 1e-4)
    work = f"Map of {len(image)}×{len(image)} pixels, {name}"
    yield Row(f"{work}, Python", "cropping each window", ours, theirs, 5, check)

    model, path, scores = (load.scratch / each for each in ("map.efv", "map.tif", "map.npy"))
    classifier.save(model)
    Image.fromarray(image).save(path)
    command = min(load.run("map", model, path, "-o", scores).cpu_seconds for _ in range(2))
    order = np.argsort(np.array(classifier.model_.classes, int))
    same = Check("same scores", np.array_equal(np.load(scores)[..., order], classifier.map(image)))
    yield Row(f"{work}, command", "cropping each window", command, theirs, 5, same)


def maps(load: Workload) -> Iterator[Row]:
    tiles = tiles_of(load)
    image = mosaic(tiles, load.scaled(10, 3))
    yield from compare(load, "`default`", trained(tiles), image)
    yield from compare(load, "`small`", trained(tiles, NETWORKS / "small.onnx"), image)


def memory(load: Workload) -> Iterator[Row]:
    tiles, side = tiles_of(load), load.scaled(LARGE_SIDE, 4 * SIDE)
    model, path, classes = (load.scratch / each for each in ("map.efv", "large.tif", "classes.tif"))
    trained(tiles).save(model)
    count = (-(-side // SIDE)) ** 2
    stream = (tiles[i % len(tiles)] for i in range(count))
    tifffile.imwrite(path, stream, shape=(side, side, 3), dtype="u1", tile=(SIDE, SIDE))
    _, peak = peak_of(load, "map", model, path, "-o", classes, "--memory", MEMORY)
    with tifffile.TiffFile(classes) as file:
        check = Check("a class for each pixel", file.pages.first.shape == (side, side))
    work = f"Map of a tiled TIFF of {side * side / 1e6:.0f} megapixels"
    yield Row(work, "`--memory 256M`", peak, MEMORY, 1, check, target="under it", unit="B")
