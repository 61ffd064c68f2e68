"""Encoding and EM against the NumPy baseline."""

from collections.abc import Callable, Iterator
from ctypes import byref
from dataclasses import replace

import numpy as np

from bench.baseline import FAMILIES, Array, Gaussian, Parameters
from bench.native import MixtureHandle
from bench.row import Check, Row, Work, race, within
from bench.workload import PHOTOGRAPHS, TEXTURES, Workload, vectors_agree
from efv._arrays import describe

# Float64 is slow, so the check of a large set takes its first rows.
CHECKED_ROWS = 50_000
# D, K and the rows in a set.
SHAPES = (
    (8, 16, 1_000_000),
    (8, 1024, 30_011),
    (13, 50, 100),
    (30, 100, 100_003),
    (64, 256, 200),
    (64, 256, 1_000_000),
    (64, 1024, 30_011),
    (100, 16, 100_003),
    (200, 300, 10_007),
    (1024, 16, 20_011),
    (1024, 256, 100),
    (1024, 1024, 10_007),
)
# D and K of mixtures whose components all have a share in every row.
DENSE_SHAPES = ((200, 256), (256, 64), (768, 64))
LEAST_COSINE = 0.98


def vectors_align(ours: Array, reference: list[Array]) -> Check:
    cosine = np.vecdot(ours, reference).min()
    return Check(f"cosine to float64 {cosine:.3f}", bool(cosine >= LEAST_COSINE))


def encoding_row(
    load: Workload,
    work: str,
    family: str,
    parameters: Parameters,
    sets: list[Array],
    goal: float,
    **settings: object,
) -> Row:
    theta = float(np.mean([len(rows) for rows in sets]))
    model = load.imported({**parameters, "theta": np.array([theta])}, family, **settings)
    baseline, reference = FAMILIES[family](parameters), FAMILIES[family](parameters, np.float64)
    encode, vectors = load.library.encoder(model, sets)
    ours, theirs = race(encode, lambda: [baseline.encode(rows, theta) for rows in sets])

    checked = [rows[:CHECKED_ROWS] for rows in sets[:2]]
    encode, vectors = load.library.encoder(model, checked)
    encode()
    agree = vectors_align if settings.get("fidelity") == "fast" else vectors_agree
    check = agree(vectors, [reference.encode(rows, theta) for rows in checked])
    limit = load.limit(2 * theta * baseline.eta.size, sets[0].nbytes + vectors[0].nbytes)
    work = f"{work}, K = {len(baseline.weights):,}, {theta:,.0f} rows"
    return Row(work, "NumPy", ours / len(sets), theirs / len(sets), goal, check, limit)


def iteration(load: Workload, parameters: Parameters, rows: Array) -> tuple[Work, Array]:
    """One iteration in efv, and the means that it fills."""
    arrays = [describe(parameters[name]) for name in ("weights", "mean", "var")]
    mixture, means = MixtureHandle(), np.empty_like(parameters["mean"])
    load.library.bind("bench_gaussians", *arrays, byref(mixture))()
    return load.library.bind("bench_iterate", mixture, rows, len(rows), means), means


def means_agree(ours: Array, theirs: Array, shares: Array, whose: str) -> Check:
    """Weighted by the components' shares, since efv revives the empty ones."""
    error = shares @ np.sum((ours - theirs) ** 2, axis=1) / (shares @ np.sum(theirs**2, axis=1))
    return within(f"means off {whose} by", float(np.sqrt(error)), 3e-3)


def em_row(load: Workload, work: str, parameters: Parameters, rows: Array, goal: float) -> Row:
    baseline = Gaussian(parameters)
    iterate, _ = iteration(load, parameters, rows)
    ours, theirs = race(iterate, lambda: baseline.iterate(rows))

    iterate, means = iteration(load, parameters, rows[:CHECKED_ROWS])
    iterate()
    step = Gaussian(parameters, np.float64).iterate(rows[:CHECKED_ROWS])
    shares = np.where(step.weights * min(len(rows), CHECKED_ROWS) > 3, step.weights, 0)
    check = means_agree(means, step.twice_mean / 2, shares, "float64")
    limit = load.limit(2 * len(rows) * baseline.eta.size, rows.nbytes)
    work = f"{work}, K = {len(means):,}, {len(rows):,} rows"
    return Row(work, "NumPy", ours, theirs, goal, check, limit)


def sift_sets(load: Workload, kind: str) -> list[Array]:
    return list(map(load.projector(kind, 64), load.timed_sets(kind)))


def gaussian(load: Workload) -> Iterator[Row]:
    for kind, goal in ((PHOTOGRAPHS, 3), (TEXTURES, 2.5)):
        parameters, sets = load.gaussians(kind), sift_sets(load, kind)
        yield encoding_row(load, f"Encode {kind}, D = 64", "gaussian", parameters, sets, goal)
        rows = load.projected(kind, load.scaled(200_000, 20_000))
        yield em_row(load, f"EM iteration on {kind}, D = 64", parameters, rows, goal)


def fast(load: Workload) -> Iterator[Row]:
    for kind in (PHOTOGRAPHS, TEXTURES):
        sets = [np.concatenate(sift_sets(load, kind))[:10_000]]
        work = f"Fast fidelity: encode {kind}, D = 64"
        yield encoding_row(load, work, "gaussian", load.gaussians(kind), sets, 6, fidelity="fast")


def dense(load: Workload) -> Iterator[Row]:
    generator = np.random.default_rng(0)
    for dimension, components in DENSE_SHAPES:
        offsets = generator.normal(size=(2, components, dimension)) / np.sqrt(dimension)
        mean, var = 1.5 * offsets[0], np.exp(offsets[1])
        parameters = {"weights": np.full(components, 1 / components), "mean": mean, "var": var}
        drawn = generator.integers(components, size=load.scaled(10_000, 1_000))
        rows = generator.normal(mean[drawn], np.sqrt(var[drawn])).astype(np.float32)
        what = f"dense posteriors, D = {dimension}"
        yield encoding_row(load, f"Encode, {what}", "gaussian", parameters, [rows], 2)
        yield em_row(load, f"EM iteration, {what}", parameters, rows, 2)


def avx2(load: Workload) -> Iterator[Row]:
    for row in gaussian(load):
        yield replace(row, work=f"AVX2: {row.work}", peer="NumPy held to AVX2", goal=2)


def shapes(load: Workload) -> Iterator[Row]:
    for dimension, components, count in SHAPES:
        parameters = load.gaussians(PHOTOGRAPHS, dimension, components)
        count = load.scaled(count, 10 * components)
        set_count = max(1, 2_000 // count)
        rows = load.projected(PHOTOGRAPHS, count * set_count, dimension)
        sets = np.split(rows, set_count)
        results = [
            encoding_row(load, f"Encode, D = {dimension:,}", "gaussian", parameters, sets, 2)
        ]
        if count >= 5 * components:
            results.append(em_row(load, f"EM iteration, D = {dimension:,}", parameters, rows, 2))
        for row in results:
            reachable = 0.8 * row.theirs / (row.limit or 0)
            yield row if reachable >= 2 else replace(row, goal=reachable, target="80% of the limit")


def with_ridge(covariances: Array) -> Array:
    diagonals = np.einsum("nii->ni", covariances)
    diagonals += 1e-3 * diagonals + 1e-7
    return covariances


def off_the_boundary(histograms: Array) -> Array:
    return np.asarray(0.9 * histograms + 0.1 / histograms.shape[1])


# Family, recipe, K, goal, what the rows are, and how they are made from the recipe's descriptors.
# The baseline does no smoothing, so both sides get rows that need none.
OTHER_FAMILIES: tuple[tuple[str, str, int, float, str, Callable[[Array], Array]], ...] = (
    ("bernoulli", "paper-brief", 256, 5, "256 BRIEF bits", lambda x: np.packbits(x, axis=1)),
    ("wishart", "paper-dcov", 64, 2.5, "9×9 covariances", with_ridge),
    ("dirichlet", "paper-colh", 256, 2.5, "192-bin histograms", off_the_boundary),
    ("poisson", "paper-sift", 256, 2.5, "SIFT as 128 counts", lambda x: np.rint(64 * x)),
    ("exponential", "paper-sift", 256, 2.5, "SIFT, D = 128", lambda x: x + 1e-3),
)


def families(load: Workload) -> Iterator[Row]:
    for family, recipe, components, goal, what, convert in OTHER_FAMILIES:
        settings = {"packed_bits": True} if family == "bernoulli" else {}
        fitting = {"degrees": 576} if family == "wishart" else settings
        for kind in (PHOTOGRAPHS, TEXTURES):

            def rows(
                kind: str = kind, recipe: str = recipe, convert: Callable[..., Array] = convert
            ) -> Array:
                return convert(load.sample(kind, 60_000, recipe))

            parameters = load.mixture(family, components, rows, kind, **fitting)
            sets = list(map(convert, load.timed_sets(kind, recipe)))
            work = f"{family.title()}: encode {kind}, {what}"
            yield encoding_row(load, work, family, parameters, sets, goal, **settings)
