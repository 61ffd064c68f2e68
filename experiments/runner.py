"""Carries out one run through the efv program."""

import csv
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from bench import process
from bench.pages import locked
from experiments.plan import Run, preset
from experiments.results import Record, Results

TIMED_IMAGES = 40
TIMED_SIZE = (500, 375)
# Cross-validation leaves no model, so the one that is timed learns from this many images a class.
COST_IMAGES_PER_CLASS = 16


def spread(paths: list[Path], count: int) -> list[Path]:
    return paths[:: max(1, len(paths) // count)][:count]


def images_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix in (".png", ".jpg"))


def photographs_like(sources: list[Path], folder: Path) -> list[Path]:
    """Some of the images, as JPEG files of the size that is timed."""
    images = []
    for index, source in enumerate(spread(sources, TIMED_IMAGES)):
        images.append(folder / f"{index}.jpg")
        with Image.open(source) as image:
            ImageOps.fit(image.convert("RGB"), TIMED_SIZE).save(images[-1], quality=90)
    return images


def seconds_per_image(program: Path, model: Path, images: list[Path]) -> float:
    """On one thread, without the time to start."""

    def seconds(inputs: list[Path]) -> float:
        command = [program, "predict", model, *inputs, "--threads", 1]
        return min(process.run(command).cpu_seconds for _ in range(2))

    return (seconds(images) - seconds(images[:1])) / (len(images) - 1)


@dataclass(frozen=True)
class Runner:
    program: Path
    data_set: str
    data: Path
    results: Results
    threads: str

    def complete(self, run: Run, wait: bool, again: bool = False) -> None:
        """Raises BlockingIOError if it is not to wait and another process has work it needs."""
        with locked(self.results.path(run, ".lock"), wait):
            if self.results.get(run) and not again:
                return
            needed = preset(run.recipe) if run.cost and self.data_set == "voc" else run.vocabulary
            if needed:
                self.complete(needed, wait, again=not self.model(needed).exists())
            print(f"{run.name}: started", flush=True)
            record = self.cost(run) if run.cost else self.accuracy(run)
            self.results.put(run, {"settings": run.settings, **record})
            figures = (f"{key} {value:.4g}" for key, value in record.items() if key != "folds")
            print(f"{run.name}: {', '.join(figures)}", flush=True)

    def model(self, run: Run) -> Path:
        return self.results.path(run, ".efv")

    def efv(self, *arguments: object) -> process.Outcome:
        return process.run([self.program, *arguments, "--threads", self.threads])

    def accuracy(self, run: Run) -> Record:
        if self.data_set == "kth":
            steps = [
                self.efv("crossval", self.data, "--groups", "subfolder", "--json", *run.settings)
            ]
        else:
            model = self.model(run)
            split = (self.data, *(["--boxes"] if run.boxes else []), "--split")
            reuse = ("--vocabulary", self.model(run.vocabulary)) if run.vocabulary else ()
            steps = [
                self.efv("train", *split, "trainval", "-o", model, *run.settings, *reuse),
                self.efv("evaluate", model, *split, "test", "--json"),
            ]
        result = json.loads(steps[-1].output)
        return {
            "score": result["mean_ap" if result["multilabel"] else "accuracy"],
            "count": result["count"],
            "folds": result.get("folds", []),
            "cpu_seconds": sum(step.cpu_seconds for step in steps),
            "peak_bytes": max(step.peak_bytes for step in steps),
        }

    def cost(self, run: Run) -> Record:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if self.data_set == "voc":
                model, sources = self.model(preset(run.recipe)), self.data / "JPEGImages"
            else:
                model, sources = self.train_on_sample(run, folder), self.data
            images = photographs_like(images_below(sources), folder)

            return {
                "image_seconds": seconds_per_image(self.program, model, images),
                "model_bytes": model.stat().st_size,
            }

    def train_on_sample(self, run: Run, folder: Path) -> Path:
        manifest, model = folder / "sample.csv", folder / "sample.efv"
        with manifest.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["path", "label"])
            for label in sorted(self.data.glob("[!.]*/")):
                for path in spread(images_below(label), COST_IMAGES_PER_CLASS):
                    writer.writerow([path, label.name])
        self.efv("train", manifest, "-o", model, *run.settings)
        return model
