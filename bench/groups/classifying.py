"""Training SVMs, and classifying by look-up table."""

import resource
import time
from collections.abc import Iterator

import numpy as np
from sklearn.svm import SVC

import efv
from bench.baseline import Array
from bench.images import class_of
from bench.peers import Peers
from bench.row import Check, Row, Work, race, seconds, within
from bench.workload import NATIVE_SIZE, QUICK_FIT, TIMED_IMAGES, Workload, pixels_of
from efv._inputs import PIXELS, Inputs

C = 10.0
AMPLE_MEMORY = 2**32
USUAL_SOLVER, STREAMED_HINGE, STREAMED_SQUARES = range(3)


def objective(
    vectors: Array, classes: Array, weights: Array, biases: Array, hinge: bool = True
) -> float:
    """LIBLINEAR's primal with the squared hinge, or without the hinge, summed over the classes."""
    signs = np.where(classes[:, None] == np.arange(len(weights)), 1, -1)
    losses = np.maximum(0 if hinge else -np.inf, 1 - signs * (vectors @ weights.T + biases))
    return float((np.sum(weights**2) + np.sum(biases**2)) / 2 + C * np.sum(losses**2))


def gram_svc(vectors: Array, classes: Array) -> tuple[Array, Array]:
    gram = (vectors @ vectors.T).astype(np.float64)
    duals, biases = np.zeros((classes.max() + 1, len(vectors)), np.float32), []
    for index, row in enumerate(duals):
        machine = SVC(C=C, kernel="precomputed").fit(gram, classes == index)
        row[machine.support_] = machine.dual_coef_[0]
        biases.append(machine.intercept_[0])
    return duals @ vectors, np.array(biases)


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def texture_vectors(
    load: Workload, count: int = 3280, components: int = 256
) -> tuple[Array, Array]:
    """Fisher vectors of 128 entries for each component, and their classes."""
    paths = load.textures[: load.scaled(count, 200)]

    def make(output: object) -> None:
        model = load.scratch / "vocabulary.efv"
        settings = ("--recipe", "paper-sift", "-k", components, "--layout", "vlfeat", *NATIVE_SIZE)
        load.run("fit", *paths[:200], "-o", model, *settings, *QUICK_FIT)
        load.run("encode", model, *paths, "-o", output)

    _, classes = np.unique([class_of(path) for path in paths], return_inverse=True)
    vectors = np.load(load.cached("vectors.npy", make, len(paths), components))
    return vectors, classes.astype(np.uint32)


def trainer(
    load: Workload, data: tuple[Array, Array], c: float, memory: int, solver: int = USUAL_SOLVER
) -> tuple[Work, Array, Array]:
    """A call, and the weights and biases that it fills."""
    (count, dimension), class_count = data[0].shape, int(data[1].max()) + 1
    weights, biases = np.empty((class_count, dimension), "f"), np.empty(class_count, "f")
    arguments = *data, count, dimension, class_count, c, memory, solver, weights, biases
    return load.library.bind("bench_svm", *arguments), weights, biases


def svm(load: Workload) -> Iterator[Row]:
    peers, interpreter = Peers(load.build), peak_bytes()
    vectors, classes = texture_vectors(load)
    train, weights, biases = trainer(load, (vectors, classes), C, AMPLE_MEMORY)
    count, (class_count, dimension) = len(vectors), weights.shape
    # The process's peak only rises, so the side that should need less goes first.
    (ours,), our_peak = race(train), peak_bytes()
    start = time.process_time()
    solution = peers.svm(vectors, classes, C)
    theirs, their_peak = time.process_time() - start, peak_bytes()

    work = f"SVM, {count:,} × {dimension:,}, {class_count} classes"
    limit = load.limit(count * count * dimension, vectors.nbytes)
    values = [objective(vectors, classes, *each) for each in ((weights, biases), solution)]
    check = Check(f"objective {values[0] / values[1]:.3f} of theirs", values[0] < 1.01 * values[1])
    yield Row(work, "LIBLINEAR", ours, theirs, 6, check, limit)
    our_peak, their_peak = our_peak - interpreter, their_peak - interpreter
    yield Row(f"{work}: peak memory", "LIBLINEAR", our_peak, their_peak, 2, check, unit="B")

    solutions = []
    theirs = seconds(lambda: solutions.append(gram_svc(vectors, classes)))
    # SVC has the plain hinge and a free bias, so only the directions can be compared.
    first, second = weights.ravel(), solutions[0][0].ravel()
    cosine = float(first @ second / np.linalg.norm(first) / np.linalg.norm(second))
    check = Check(f"cosine of the weights {cosine:.3f}", cosine > 0.95)
    yield Row(work, "NumPy Gram matrix + SVC", ours, theirs, 1.3, check, limit)


def lookup(load: Workload) -> Iterator[Row]:
    library, pictures = load.library, list(map(pixels_of, load.photographs[:TIMED_IMAGES]))

    def scorer(components: int) -> tuple[Work, float]:
        """Also gives how far the table's scores are from those of whole vectors."""
        model = efv.Model.load(load.classifier("paper-lbp", "-k", components, "--power", 1))
        if not model.info["lookup"]:
            raise RuntimeError("a model of LBP without the power step has no look-up table")
        arrays = model.arrays
        encode, vectors = library.encoder(model, pictures, PIXELS)
        encode()
        expected = vectors @ arrays["classifier/weights"].T + arrays["classifier/biases"]
        scores = np.empty(expected.shape, np.float32)
        score = library.bind("efv_score", model, Inputs(pictures, PIXELS), len(pictures), scores)
        score()
        return score, float(np.abs(scores - expected).max())

    (large, large_error), (small, small_error) = scorer(512), scorer(16)
    ours, theirs = (total / len(pictures) for total in race(large, small))
    check = within("scores off the vectors' by", max(large_error, small_error), 1e-3)
    work = "Classify 500×375 pixels by LBP look-up, K = 512"
    yield Row(work, "the same at K = 16", ours, theirs, 1 / 1.05, check, target="within 5%")
