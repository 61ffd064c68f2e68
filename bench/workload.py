"""What every group of rows needs: images, descriptors, fitted models and the machine's limits."""

import csv
import hashlib
import os
from collections.abc import Callable, Sequence
from ctypes import byref, c_double, c_float
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import efv
from bench import images, process
from bench.baseline import FAMILIES, Array, Parameters
from bench.native import Library
from bench.row import VECTOR_TOLERANCE, Check, race, within
from efv._options import SETTINGS

PHOTOGRAPHS, TEXTURES = "photographs", "textures"
TIMED_IMAGES = 4  # the first few, from which nothing is learned
SAMPLED_IMAGES = {PHOTOGRAPHS: 120, TEXTURES: 400}
NATIVE_SIZE = ("--min-pixels", 0)
QUICK_FIT = ("--samples", 100_000, "--iterations", 15)


def principal_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """The mean, and the leading axes as columns."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    _, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return mean, np.ascontiguousarray(axes[:, : -count - 1 : -1], np.float32)


def pixels_of(path: Path) -> Array:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def vectors_agree(ours: Sequence[Array] | Array, reference: Sequence[Array]) -> Check:
    error = np.linalg.norm(np.asarray(ours) - np.asarray(reference), axis=1).max()
    return within("vector off float64 by", float(error), VECTOR_TOLERANCE)


@dataclass
class Workload:
    build: Path
    cache: Path
    scratch: Path  # emptied after each group
    voc: Path | None
    kth: Path | None
    size: float
    isa: str

    def scaled(self, count: int, least: int = 1) -> int:
        return max(min(least, count), round(count * self.size))

    @cached_property
    def library(self) -> Library:
        return Library(self.isa)

    def command(self, *arguments: object, threads: int = 1) -> list[object]:
        return [self.build / "efv", *arguments, "--threads", threads]

    def run(self, *arguments: object, threads: int = 1) -> process.Outcome:
        return process.run(self.command(*arguments, threads=threads))

    def cached(self, name: str, make: Callable[[Path], object], *key: object) -> Path:
        """A file or folder that is made once for these images and this key."""
        digest = hashlib.sha256(repr((self.voc, self.kth, key)).encode()).hexdigest()[:10]
        path = self.cache / f"{digest}-{name}"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"partial{os.getpid()}-{name}")
            make(partial)
            partial.replace(path)
        return path

    @cached_property
    def photographs(self) -> list[Path]:
        return images.photographs(self.voc or self.cached(PHOTOGRAPHS, images.write_photographs))

    @cached_property
    def textures(self) -> list[Path]:
        return images.textures(self.kth or self.cached(TEXTURES, images.write_textures))

    def paths(self, kind: str) -> list[Path]:
        return self.photographs if kind == PHOTOGRAPHS else self.textures

    def descriptors(self, path: Path, recipe: str) -> Array:
        return efv.extract(path, recipe=recipe, min_pixels=0, threads=1).descriptors

    def timed_sets(self, kind: str, recipe: str = "paper-sift") -> list[Array]:
        return [self.descriptors(path, recipe) for path in self.paths(kind)[:TIMED_IMAGES]]

    def sample(self, kind: str, count: int, recipe: str = "paper-sift", run: int = 1) -> Array:
        """Descriptors from many images, in random order. With `run`, each row joins that many
        patches that lie side by side."""
        generator = np.random.default_rng(count)
        paths = self.paths(kind)[TIMED_IMAGES:][: SAMPLED_IMAGES[kind]]
        parts = []
        for path in paths:
            rows, share = self.descriptors(path, recipe), -(-count // len(paths))
            starts = np.resize(generator.permutation(len(rows)), share)
            picks = [rows.take(starts + 4 * i, axis=0, mode="wrap") for i in range(run)]
            parts.append(np.concatenate(picks, axis=1))
        rows = np.concatenate(parts)
        return rows[generator.permutation(len(rows))[:count]]

    def projector(self, kind: str, dimension: int, run: int = 1) -> Callable[[Array], Array]:
        def make(path: Path) -> None:
            mean, axes = principal_axes(self.sample(kind, 30_000, run=run), 128 * run)
            np.savez(path, mean=mean, axes=axes)

        with np.load(self.cached("pca.npz", make, kind, run)) as arrays:
            mean, axes = arrays["mean"], arrays["axes"][:, :dimension]
        return lambda rows: (rows - mean) @ axes

    def projected(self, kind: str, count: int, dimension: int = 64) -> Array:
        """A sample of SIFT after PCA."""
        run = -(-dimension // 128)
        return self.projector(kind, dimension, run)(self.sample(kind, count, run=run))

    def mixture(
        self, family: str, components: int, rows: Callable[[], Array], *key: object, **more: Any
    ) -> Parameters:
        """The parameters alone, so that efv and the baseline start from the same numbers."""

        def make(path: Path) -> None:
            mixture = efv.Mixture(
                family, components, iterations=15, density=False, threads=1, **more
            )
            fitted = mixture.fit(rows())
            arrays = fitted.parameters_
            wanted = ("weights", *FAMILIES[family].names)
            np.savez(path, allow_pickle=False, **{name: arrays[name] for name in wanted})

        with np.load(self.cached(f"{family}.npz", make, components, key, more)) as arrays:
            return dict(arrays)

    def imported(
        self, parameters: Parameters, family: str = "gaussian", **settings: object
    ) -> efv.Model:
        """With the unbounded cardinality term of equation 6, as the baseline has."""
        settings = {"cardinality": "theta" in parameters, "isa": self.isa, **settings}
        return efv.FisherVector.from_arrays(parameters, family, **settings).model_

    def gaussians(self, kind: str, dimension: int = 64, components: int = 256) -> Parameters:
        count = min(100_000, 20_000_000 // dimension)
        return self.mixture(
            "gaussian", components, lambda: self.projected(kind, count, dimension), kind, dimension
        )

    def manifest(self, name: str, paths: Sequence[Path]) -> Path:
        """Textures have their classes. Photographs are dealt into four, which times the same."""
        manifest = self.scratch / f"{name}.csv"
        rows = [
            (path, images.class_of(path) if path.suffix == ".png" else f"class{index % 4}")
            for index, path in enumerate(paths)
        ]
        with manifest.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("path", "label"), *rows])
        return manifest

    def classifier(self, recipe: str, *settings: object) -> Path:
        """A model of that recipe, trained briefly on the photographs."""

        def make(path: Path) -> None:
            data = self.manifest("training", self.photographs[TIMED_IMAGES:][:64])
            self.run("train", data, "-o", path, "--recipe", recipe, *QUICK_FIT, *settings)

        text = (process.ROOT / "recipes" / f"{recipe}.json").read_text()
        return self.cached(f"{recipe}.efv", make, text, SETTINGS, settings)

    @cached_property
    def flops(self) -> float:
        """Float32 operations a second on one core."""
        operations = c_double()
        (seconds,) = race(self.library.bind("bench_multiply_add", 2_000_000, byref(operations)))
        return operations.value / seconds

    @cached_property
    def bandwidth(self) -> float:
        """Bytes a second that one core reads from memory."""
        values = np.ones(100_000_000, np.float32)
        (seconds,) = race(self.library.bind("bench_read", values, len(values), byref(c_float())))
        return values.nbytes / seconds

    def limit(self, operations: float, size: float) -> float:
        """The seconds that this much arithmetic or this many bytes need, whichever is more."""
        return max(operations / self.flops, size / self.bandwidth)
