"""Compares the default recipe, Fisher vectors over the two networks, and linear probes of them.
It writes the table and the plot of docs/networks.md. A second call resumes, and several may work at
once."""

import argparse
import csv
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegressionCV, RidgeClassifierCV

from bench import process
from bench.linear_probe import NETWORKS, Features
from bench.pages import locked, replace_section, table, write_whole
from experiments.runner import photographs_like, seconds_per_image

SETS = {
    "kth": "KTH (half)",
    "scenes": "Scenes",
    "merced": "Merced",
    "dtd10": "DTD-10",
    "kather": "Kather",
}
OURS: dict[str, tuple[object, ...]] = {
    "default": (),
    "small": ("--network", NETWORKS / "small.onnx"),
    "small + default": ("--network", NETWORKS / "small.onnx", "--recipe", "default"),
    "large": ("--network", NETWORKS / "large.onnx"),
}
PROBES = {"small's probe": NETWORKS / "small.onnx", "large's probe": NETWORKS / "large.onnx"}
ACCURACY = {"scoring": "accuracy", "l1_ratios": (0,), "use_legacy_attributes": False}
PROGRAM = process.ROOT / "build" / "efv"


def efv(*arguments: object) -> str:
    return process.run([PROGRAM, *arguments, "--threads", 1]).output


def crossval(settings: tuple[object, ...], data: Path, groups: str) -> float:
    return float(
        json.loads(efv("crossval", data, "--groups", groups, "--json", *settings))["accuracy"]
    )


def train_and_test(settings: tuple[object, ...], data: Path, training: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        efv("train", data, "--split", training, "-o", f"{folder}/model.efv", *settings)
        result = json.loads(
            efv("evaluate", f"{folder}/model.efv", data, "--split", "test", "--json")
        )
    return float(result["mean_ap" if result["multilabel"] else "accuracy"])


def rows_of(manifest: Path) -> list[dict[str, str]]:
    with manifest.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def probe(network: Path, manifest: Path) -> float:
    """The better of logistic regression and least squares, which flatters the probe a little."""
    rows, features = rows_of(manifest), Features(network)
    vectors = np.array([features(manifest.parent / row["path"]) for row in rows])
    labels = np.array([row["label"] for row in rows])
    parts = np.array([row.get("group") or row["split"] for row in rows])
    tests = [parts == part for part in np.unique(parts) if part != "train"]
    classifiers = (
        RidgeClassifierCV(np.logspace(-3, 2, 11)),
        LogisticRegressionCV(Cs=np.logspace(0, 4, 5), cv=3, max_iter=300, **ACCURACY),
    )
    return max(
        mean(float(each.fit(vectors[~t], labels[~t]).score(vectors[t], labels[t])) for t in tests)
        for each in classifiers
    )


def our_seconds(settings: tuple[object, ...], manifest: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.efv")
        rows, few = rows_of(manifest), Path(folder, "few.csv")
        sources = [manifest.resolve().parent / row["path"] for row in rows]
        lines = [(path, row["label"]) for path, row in zip(sources, rows, strict=True)]
        with few.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("path", "label"), *lines[::20]])
        efv("train", few, "-o", model, *settings)
        return seconds_per_image(PROGRAM, model, photographs_like(sources, Path(folder)))


def probe_seconds(network: Path, manifest: Path) -> float:
    features, least = Features(network), float("inf")
    with tempfile.TemporaryDirectory() as folder:
        sources = [manifest.parent / row["path"] for row in rows_of(manifest)]
        images = photographs_like(sources, Path(folder))
        for _ in range(2):
            start = time.process_time()
            for image in images:
                features(image)
            least = min(least, time.process_time() - start)
    return least / len(images)


def runs(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], float]]]:
    for name in SETS:
        data = options.suite / f"{name}.csv"
        for system, settings in OURS.items():
            measure, how = (crossval, "column") if name == "kth" else (train_and_test, "train")
            yield f"{system}: {name}", partial(measure, settings, data, how)
        for system, network in PROBES.items():
            yield f"{system}: {name}", partial(probe, network, data)
    for system, settings in OURS.items():
        yield f"{system}: seconds", partial(our_seconds, settings, options.suite / "merced.csv")
    for system, network in PROBES.items():
        yield f"{system}: seconds", partial(probe_seconds, network, options.suite / "merced.csv")
    for system in ("small", "large"):
        if options.kth:
            yield f"{system}: whole kth", partial(crossval, OURS[system], options.kth, "subfolder")
        if options.voc:
            yield f"{system}: voc", partial(train_and_test, OURS[system], options.voc, "trainval")


def plot(points: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for system, (milliseconds, percent) in points.items():
        ours = system in OURS
        axes.plot(milliseconds, percent, "C0o" if ours else "C7s")
        axes.annotate(system, (milliseconds, percent), (7, -3), textcoords="offset points")
    axes.set_xscale("log")
    axes.set_xticks([10, 20, 50, 100, 200], ["10", "20", "50", "100", "200"])
    axes.minorticks_off()
    axes.margins(0.3, 0.1)
    axes.set(xlabel="ms from a 500×375 JPEG to its label, one core", ylabel="mean of five sets (%)")
    axes.grid(alpha=0.3)
    axes.set_title("efv (blue), and linear probes with Pillow and ONNX Runtime (grey)", size=10)
    figure.savefig(path, dpi=110)


def report(results: dict[str, float], docs: Path) -> None:
    def percent(key: str) -> str:
        return f"{100 * results[key]:.1f}" if key in results else ""

    lines, points = [], {}
    for system in (
        "default",
        "small's probe",
        "small",
        "small + default",
        "large's probe",
        "large",
    ):
        keys = [f"{system}: {name}" for name in SETS]
        milliseconds = 1000 * results.get(f"{system}: seconds", 0)
        if set(keys) <= set(results):
            results[f"{system}: mean"] = mean(results[key] for key in keys)
            points[system] = milliseconds, 100 * results[f"{system}: mean"]
        keys += [f"{system}: {name}" for name in ("mean", "whole kth", "voc")]
        lines.append([system, *map(percent, keys), f"{milliseconds:.1f}" if milliseconds else ""])
    header = ["", *SETS.values(), "Mean", "KTH-TIPS2-a", "VOC 2007", "ms"]
    columns = zip(header, *(line for line in lines if any(line[1:])), strict=True)
    head, *body = map(list, zip(*(column for column in columns if any(column[1:])), strict=True))
    text = table(head, body)
    print(text)
    replace_section(docs / "networks.md", "suite", text)
    if points and all(milliseconds for milliseconds, _ in points.values()):
        plot(points, docs / "images" / "networks.png")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.networks", description=__doc__)
    add = parser.add_argument
    add("suite", type=Path, help="the folder of " + ", ".join(f"{name}.csv" for name in SETS))
    add("--kth", type=Path, help="the whole KTH-TIPS2-a")
    add("--voc", type=Path, help="the VOC2007 folder")
    add("--only", action="append", metavar="PATTERN", help="runs by name, such as 'small: *'")
    add("--results", type=Path, default=process.ROOT / "build-results" / "networks")
    add("--docs", type=Path, default=process.ROOT / "docs")
    options = parser.parse_args()
    for name, measure in runs(options):
        path = options.results / f"{name}.json"
        if any(fnmatch(name, pattern) for pattern in options.only or ["*"]):
            with suppress(BlockingIOError), locked(path.with_suffix(".lock"), wait=False):
                if not path.exists():
                    write_whole(path, json.dumps(measure()))
                    print(name, path.read_text(), flush=True)
    done = options.results.glob("*.json")
    report({path.stem: json.loads(path.read_text()) for path in done}, options.docs)


if __name__ == "__main__":
    main()
