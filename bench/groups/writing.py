"""Work whose cost lies in its output: LIBSVM text, random rows and pictures."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from sklearn.datasets import load_svmlight_file
from sklearn.mixture import GaussianMixture

import efv
from bench.row import Check, Row, race, within
from bench.workload import TEXTURES, Workload, pixels_of


def libsvm(load: Workload) -> Row:
    model, generator = load.scratch / "model.efv", np.random.default_rng(0)
    load.imported(load.gaussians(TEXTURES)).save(model)
    rows = load.projected(TEXTURES, 20_000)
    paths = [load.scratch / f"{index}.npy" for index in range(load.scaled(100, 8))]
    for path in paths:
        np.save(path, generator.choice(rows, 1000))
    text, binary = load.scratch / "vectors.libsvm", load.scratch / "vectors.npy"
    ours, theirs = (
        min(load.run("encode", model, *paths, "-o", output).cpu_seconds for _ in range(3))
        for output in (text, binary)
    )
    read = load_svmlight_file(str(text), dtype=np.float32)[0].toarray()
    check = Check("same floats", np.array_equal(read, np.load(binary)))
    work = f"`efv encode` to LIBSVM text, {len(paths)} sets of 1,000 rows, K = 256"
    return Row(work, "the same to `.npy`", ours, theirs, 1 / 3, check, target="at most 3 times")


def sample(count: int, dimension: int, components: int) -> Row:
    rows = np.random.default_rng(0).standard_normal((40 * components, dimension))
    peer = GaussianMixture(components, covariance_type="diag", tol=1, random_state=0).fit(rows)
    mixture = efv.Mixture.from_sklearn(peer, threads=1)
    ours, theirs = race(lambda: mixture.sample(count), lambda: peer.sample(count))
    drawn, labels = mixture.sample(count, random_state=0)
    variance = np.mean((drawn - peer.means_[labels]) ** 2 / peer.covariances_[labels])
    check = within("variance off by", abs(variance - 1), 6 / np.sqrt(drawn.size))
    work = f"`Mixture.sample`, {count:,} rows, D = {dimension}, K = {components}"
    return Row(work, "scikit-learn", ours, theirs, 2, check)


def picture(load: Workload) -> Row:
    model, image = load.classifier("paper-sift", "-k", 256), load.scratch / "large.jpg"
    Image.fromarray(pixels_of(load.photographs[0])).resize((2000, 1500)).save(image)
    png, jpeg = load.scratch / "explained.png", load.scratch / "explained.jpg"
    ours, theirs = (
        min(load.run("explain", model, image, "-o", output).cpu_seconds for _ in range(2))
        for output in (png, jpeg)
    )
    difference = np.abs(pixels_of(png).astype(np.int16) - pixels_of(jpeg)).mean()
    check = within("levels off the JPEG's by", difference, 4)
    work = "`efv explain` of 2000×1500 pixels to PNG"
    return Row(work, "the same to JPEG", ours, theirs, 1 / 2, check, target="at most twice")


def outputs(load: Workload) -> Iterator[Row]:
    yield libsvm(load)
    yield picture(load)
    yield sample(load.scaled(100_000, 1000), 64, 256)
    yield sample(load.scaled(1_000_000, 1000), 2, 8)
