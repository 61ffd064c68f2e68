"""Exact search against faiss and NumPy, and how indexing grows with the collection."""

from collections.abc import Iterator

import faiss
import numpy as np

import efv
from bench.baseline import Array
from bench.groups.scaling import peak_of
from bench.row import Check, Row, race, seconds
from bench.workload import Workload

ENTRIES, TOP, BLOCK = 192, 10, 4096


def short_vectors(count: int, seed: int) -> Array:
    """In a thousand clusters, and with falling variances, as whitened vectors have."""
    centres = np.random.default_rng(0).standard_normal((1000, ENTRIES), np.float32)
    generator = np.random.default_rng(seed)
    rows = generator.standard_normal((count, ENTRIES), np.float32)
    rows += centres[generator.integers(len(centres), size=count)]
    rows *= np.arange(1, ENTRIES + 1, dtype=np.float32) ** -0.25
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def products_alone(queries: Array, rows: Array) -> None:
    """What any search in floats must do, before it picks the best."""
    for first in range(0, len(rows), BLOCK):
        np.matmul(rows[first : first + BLOCK], queries.T)


def flat_index(load: Workload) -> Iterator[Row]:
    faiss.omp_set_num_threads(1)
    rows, batch = short_vectors(load.scaled(1_000_000, 100_000), 1), short_vectors(1000, 2)
    index, flat = efv.Index.from_vectors(rows, threads=1), faiss.IndexFlatIP(ENTRIES)
    flat.add(rows)
    theirs: list[Array] = []
    batch_seconds = seconds(lambda: theirs.extend(flat.search(batch, TOP)[1]))
    ours = index.search_vectors(batch, TOP).items
    shared = np.mean([np.isin(a, b).mean() for a, b in zip(ours, theirs, strict=True)])
    check = Check(f"{shared:.1%} of faiss's top ten", bool(shared >= 0.99))
    among = f"among {len(rows):,} vectors of {ENTRIES} entries"

    one = race(lambda: index.search_vectors(batch[:1], TOP), lambda: flat.search(batch[:1], TOP))
    yield Row(f"One query {among}", "faiss's flat index", one[0], one[1], 2, check)
    many = race(lambda: index.search_vectors(batch, TOP), lambda: products_alone(batch, rows))
    yield Row(f"1,000 queries {among}", "faiss's flat index", many[0], batch_seconds, 2, check)
    yield Row(f"1,000 queries {among}", "NumPy's products alone", many[0], many[1], 2, check)


def indexing(load: Workload) -> Iterator[Row]:
    paths, index = load.textures[: 10 * load.scaled(400, 40)], load.scratch / "textures.idx"
    (tenth_seconds, tenth_peak), (whole_seconds, whole_peak) = (
        peak_of(load, "index", *share, "-o", index) for share in (paths[::10], paths)
    )
    check = Check("all are in it", len(efv.Index.load(index).paths_) == len(paths))
    work = f"`efv index` on {len(paths):,} textures"
    yield Row(work, "ten runs on a tenth", whole_seconds, 10 * tenth_seconds, 1, check)
    peer = "ten times a tenth's"
    yield Row(f"{work}: peak memory", peer, whole_peak, 10 * tenth_peak, 1, check, unit="B")
    update = load.run("index", *paths, "-o", index, "--update").cpu_seconds
    yield Row(f"{work}: `--update` with no change", "indexing", update, whole_seconds, 100, check)


def reducing(load: Workload) -> Row:
    paths, whole = load.photographs[:40], load.scratch / "whole.efv"
    load.run("fit", *paths, "-o", whole)
    models = efv.reduce(whole, paths, 128, threads=1), efv.Model.load(whole)
    short, long = (efv.FisherVector.from_model(model, threads=1) for model in models)
    ours, theirs = race(lambda: short.transform(paths), lambda: long.transform(paths))
    check = Check("unit length", np.allclose(np.linalg.norm(short.transform(paths), axis=1), 1))
    work = f"Encoding {len(paths)} photographs with `default` and `--reduce 128`"
    return Row(work, "whole vectors", ours, theirs, 1 / 1.05, check, target="under 5% more")


def search(load: Workload) -> Iterator[Row]:
    yield from flat_index(load)
    yield from indexing(load)
    yield reducing(load)
