"""PCA against scikit-learn's. efv's side is a whole fit, with a mixture of one component."""

from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import PCA

import efv
from bench.baseline import Array
from bench.row import Check, Row, race, seconds
from bench.workload import Workload

LONG_RUN = 10_000_000  # entries


def pca_row(rows: Array, outputs: int, spectrum: str) -> Row:
    mixture, peer = efv.Mixture("gaussian", 1, pca=outputs, threads=1), PCA(outputs, random_state=0)
    fits = (lambda: mixture.fit(rows), lambda: peer.fit(rows))
    ours, theirs = map(seconds, fits) if rows.size > LONG_RUN else race(*fits)
    found, expected = (
        np.var(rows @ axes.T.astype(rows.dtype), axis=0, dtype=np.float64).sum()
        for axes in (mixture.parameters_["pca_axes"], peer.components_)
    )
    check = Check(f"variance {found / expected:.4f} of theirs", bool(found > 0.9999 * expected))
    work = f"PCA of {len(rows):,} × {rows.shape[1]:,} to {outputs}, {spectrum}, {rows.dtype}"
    return Row(work, "scikit-learn", ours, theirs, 1, check)


def pca(load: Workload) -> Iterator[Row]:
    generator = np.random.default_rng(0)
    wide = generator.standard_normal((300, 4096))
    yield pca_row(wide, 8, "noise")
    yield pca_row(wide.astype(np.float32), 8, "noise")
    rows = generator.standard_normal((load.scaled(100_000, 2000), 1536), np.float32)
    yield pca_row(rows, 8, "noise")
    rows /= np.sqrt(np.arange(1, 1537, dtype=np.float32))
    for outputs in (8, 128):
        yield pca_row(rows, outputs, "variances as 1/i")
