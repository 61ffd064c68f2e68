"""Measures retrieval on Holidays, and how often altered copies find their originals. It writes the
tables of docs/search.md. A second call resumes."""

import argparse
import csv
import json
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import process
from bench.linear_probe import NETWORKS, Features
from bench.pages import replace_section, table, write_whole

PROGRAM = process.ROOT / "build" / "efv"
ENTRIES, MOST_ORIGINALS, COPIES = 192, 1000, 200
Figures = dict[str, float]


def crop(share: float, image: Image.Image, generator: random.Random) -> Image.Image:
    width, height = round(share * image.width), round(share * image.height)
    left, top = (
        generator.randint(0, image.width - width),
        generator.randint(0, image.height - height),
    )
    return image.crop((left, top, left + width, top + height))


ALTERATIONS: dict[str, Callable[[Image.Image, random.Random], Image.Image]] = {
    "Halved": lambda image, _: image.resize((image.width // 2, image.height // 2)),
    "Quality 15": lambda image, _: image,
    "Cropped to 80%": partial(crop, 0.8),
    "Cropped to 70%": partial(crop, 0.7),
    "Mirrored": lambda image, _: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "Turned": lambda image, generator: image.rotate(90 * generator.randint(1, 3), expand=True),
}


def efv(*arguments: object) -> list[list[str]]:
    output = process.run([PROGRAM, *arguments, "--threads", 1]).output
    return list(csv.reader(output.splitlines()))[1:]


def mean_ap(paths: Sequence[Path], ranking: Callable[[Path], Sequence[Path]]) -> Figures:
    """GGGG00.jpg is the query of group GGGG, and is left out of its own ranking."""
    precisions = []
    for query in (path for path in paths if path.stem.endswith("00")):
        hits = [path.stem[:4] == query.stem[:4] for path in ranking(query) if path != query]
        ranks = 1 + np.flatnonzero(hits)
        if len(ranks):
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return {"mAP": 100 * float(np.mean(precisions))}


def our_retrieval(paths: Sequence[Path], *settings: object) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        index = Path(folder, "index")
        efv("index", *paths, "-o", index, *settings)
        rankings: dict[Path, list[Path]] = {}
        for query, match, _ in efv("search", index, "--top", len(paths)):
            rankings.setdefault(Path(query), []).append(Path(match))
    return mean_ap(paths, rankings.__getitem__)


def half_whitened(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    places, deviations, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    whitened: NDArray[np.float32] = (places * np.sqrt(deviations))[:, :ENTRIES]
    return whitened


def probe_retrieval(paths: Sequence[Path], network: Path, whiten: bool) -> Figures:
    rows = np.array(list(map(Features(network), paths)))
    rows = half_whitened(rows) if whiten else rows
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return mean_ap(paths, lambda q: [paths[i] for i in np.argsort(-rows @ rows[paths.index(q)])])


def copies_found(paths: Sequence[Path], *settings: object) -> Figures:
    """A copy may also find a file with the same bytes as its original."""
    generator, found = random.Random(0), {}
    with tempfile.TemporaryDirectory() as folder:
        index = Path(folder, "index")
        efv("index", *paths, "-o", index, *settings)
        for name, alter in ALTERATIONS.items():
            originals = generator.sample(paths, min(COPIES, len(paths)))
            copies = [Path(folder, f"{number}.jpg") for number in range(len(originals))]
            for original, copy in zip(originals, copies, strict=True):
                with Image.open(original) as image:
                    quality = 15 if name == "Quality 15" else 90
                    alter(image.convert("RGB"), generator).save(copy, quality=quality)
            matches = (Path(row[1]) for row in efv("search", index, *copies, "--top", 1))
            pairs = zip(originals, matches, strict=True)
            found[name] = 100 * float(np.mean([a.read_bytes() == b.read_bytes() for a, b in pairs]))
    return found


def runs(options: argparse.Namespace) -> Iterator[tuple[str, str, Callable[[], Figures]]]:
    holidays, small = sorted(options.holidays.glob("*.jpg")), options.networks / "small.onnx"
    ours, probe = partial(our_retrieval, holidays), partial(probe_retrieval, holidays, small)
    yield "retrieval", "`efv index`", ours
    yield "retrieval", "`--reduce 64`", partial(ours, "--reduce", 64)
    yield "retrieval", "`--network small.onnx`", partial(ours, "--network", small)
    fused = partial(ours, "--network", small, "--recipe", "search")
    yield "retrieval", "`--network small.onnx --recipe search`", fused
    yield "retrieval", "small's probe: its mean feature", partial(probe, whiten=False)
    yield "retrieval", "that, half whitened to 192 entries", partial(probe, whiten=True)
    yield "copies", "Holidays", partial(copies_found, holidays)
    for folder in options.originals or ():
        paths = sorted(
            path for path in folder.rglob("*") if path.suffix in (".jpg", ".png", ".tif")
        )
        paths = random.Random(0).sample(paths, min(MOST_ORIGINALS, len(paths)))
        yield "copies", folder.name, partial(copies_found, sorted(paths))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.search", description=__doc__)
    add = parser.add_argument
    add("holidays", type=Path, help="the folder of its images")
    add("--originals", type=Path, action="append", help="another folder to make copies from")
    add("--networks", type=Path, default=NETWORKS)
    add("--results", type=Path, default=process.ROOT / "build-results" / "search")
    add("--docs", type=Path, default=process.ROOT / "docs")
    options = parser.parse_args()
    sections: dict[str, dict[str, Figures]] = {}
    for section, name, measure in runs(options):
        path = options.results / f"{section} {name}.json"
        if not path.exists():
            write_whole(path, json.dumps(measure()))
        print(name, path.read_text(), flush=True)
        sections.setdefault(section, {})[name] = json.loads(path.read_text())
    for section, rows in sections.items():
        lines = [[name, *(f"{x:.1f}" for x in figures.values())] for name, figures in rows.items()]
        header = ["", *next(iter(rows.values()))]
        replace_section(options.docs / "search.md", section, table(header, lines))


if __name__ == "__main__":
    main()
