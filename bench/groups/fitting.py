"""k-means and whole fits against faiss and scikit-learn."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture

import efv
from bench.baseline import Array, Gaussian, Parameters
from bench.groups.encoding import means_agree, sift_sets
from bench.row import Check, Row, race
from bench.workload import PHOTOGRAPHS, Workload

# A peer's iteration costs the difference between a fit with one and a fit with this many more.
EXTRA_ITERATIONS = 3
ITERATION_LADDER = (2, 4, 6, 8, 11, 15, 20, 30, 45, 70, 100)
SMALL_SHAPES = ((1000, 2, 3), (5000, 8, 8))  # rows, D and K


def faiss_means(rows: Array, start: Array, iterations: int) -> Array:
    clustering = faiss.Kmeans(*start.shape[::-1], niter=iterations, max_points_per_centroid=10**6)
    clustering.train(rows, init_centroids=start)
    return np.asarray(clustering.centroids)


def sklearn_means(rows: Array, start: Array, iterations: int) -> Array:
    clustering = KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0)
    return np.asarray(clustering.fit(rows).cluster_centers_)


def kmeans(load: Workload) -> Iterator[Row]:
    rows = load.projected(PHOTOGRAPHS, load.scaled(200_000, 20_000))
    start = load.gaussians(PHOTOGRAPHS)["mean"]
    even = np.full(len(start), 1 / len(start))
    means = np.empty_like(start)
    (ours,) = race(load.library.bind("bench_kmeans", rows, len(rows), *start.shape, start, means))
    times = {}
    for peer, fit in (("faiss", faiss_means), ("scikit-learn", sklearn_means)):
        after = partial(fit, rows, start.astype(np.float32))
        short, long = race(partial(after, 1), partial(after, 1 + EXTRA_ITERATIONS))
        times[peer] = (long - short) / EXTRA_ITERATIONS
    peer = min(times, key=times.__getitem__)
    expected = sklearn_means(rows, start.astype(np.float32), 1)
    check = means_agree(means, expected, even, "scikit-learn's")
    work = f"k-means iteration, D = 64, K = 256, {len(rows):,} rows"
    limit = load.limit(2 * len(rows) * start.size, rows.nbytes)
    yield Row(work, peer, ours, times[peer], 2, check, limit)


def small_fits(load: Workload) -> Iterator[Row]:
    """On so few rows efv takes ten starts, and scikit-learn one unless it is told otherwise."""
    for count, dimension, components in SMALL_SHAPES:
        rows, _ = make_blobs(count, dimension, centers=components, random_state=0)
        for starts in (10, 1):
            mixture = efv.Mixture("gaussian", components, threads=1)
            peer = GaussianMixture(
                components, covariance_type="diag", n_init=starts, random_state=0
            )
            ours, theirs = race(partial(mixture.fit, rows), partial(peer.fit, rows))
            gap = mixture.score(rows) - peer.score(rows)
            check = Check(f"log-likelihood {gap:+.3f} a row", gap > -1e-3)
            work = f"`Mixture.fit`, D = {dimension}, K = {components}, {count:,} rows"
            yield Row(work, f"scikit-learn, `n_init={starts}`", ours, theirs, 1, check)


class WatchedMixture(GaussianMixture):  # type: ignore[misc]
    """Notes the time and the parameters after each iteration."""

    history: list[tuple[float, Parameters]]

    def _m_step(self, *arguments: Any, **keywords: Any) -> None:
        super()._m_step(*arguments, **keywords)
        parameters = {"weights": self.weights_, "mean": self.means_, "var": self.covariances_}
        self.history.append((time.process_time(), parameters))


def whole_fit(load: Workload) -> Iterator[Row]:
    rows = load.projected(PHOTOGRAPHS, load.scaled(100_000, 10_000))
    held_out = np.concatenate(sift_sets(load, PHOTOGRAPHS))[::2]
    components = load.scaled(256, 32)

    def likelihood(parameters: Parameters) -> float:
        doubles = {name: array.astype(np.float64) for name, array in parameters.items()}
        return Gaussian(doubles, np.float64).statistics(held_out)[2]

    peer = WatchedMixture(components, covariance_type="diag", random_state=0)
    peer.history, start = [], time.process_time()
    peer.fit(rows)
    theirs = [(moment - start, likelihood(parameters)) for moment, parameters in peer.history]

    ours: list[tuple[float, float]] = []
    for iterations in ITERATION_LADDER:
        start = time.process_time()
        model = efv.Mixture("gaussian", components, iterations=iterations, threads=1).fit(rows)
        ours.append((time.process_time() - start, likelihood(model.parameters_)))
        if ours[-1][1] >= theirs[-1][1]:
            break

    # Each side is charged only until it first reaches the lower of the two final likelihoods.
    level = min(ours[-1][1], theirs[-1][1])
    our_time, their_time = (next(t for t, at in side if at >= level) for side in (ours, theirs))
    gap = ours[-1][1] - theirs[-1][1]
    check = Check(f"final held-out log-likelihood {gap:+.2f} a row", gap > -0.25)
    work = f"Whole fit to the same likelihood, D = 64, K = {components}, {len(rows):,} rows"
    yield Row(work, "scikit-learn", our_time, their_time, 10, check)
