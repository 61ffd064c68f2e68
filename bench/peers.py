"""The peers' image stages, VLFeat and LIBLINEAR."""

import ctypes
import weakref
from collections.abc import Iterator
from ctypes import POINTER, byref, c_bool, c_float, c_size_t, c_void_p
from pathlib import Path

import cv2
import numpy as np

from bench.baseline import Array
from bench.native import bind

LEVELS, PATCH, STEP, SIFT_LENGTH = 5, 24, 6, 128
cv2.setNumThreads(1)


def read_grey(path: Path) -> Array:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def pyramid(grey: Array, scale: float = 1) -> Iterator[Array]:
    """Each level is made from the one before, which is the fastest way."""
    height, width = grey.shape
    for level in range(LEVELS):
        factor = scale * 2 ** (-level / 2)
        size = round(width * factor), round(height * factor)
        if min(size) < PATCH:
            return
        if factor != 1:
            grey = cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR)
        yield grey


class Peers:
    def __init__(self, build: Path) -> None:
        path = build / "bench/libbench_peers.so"
        if not path.exists():
            raise SystemExit(
                f"there is no {path}; install libvlfeat-dev and liblinear-dev, rebuild"
            )
        self.c = ctypes.CDLL(str(path))
        self.c.peer_sift_new.restype = c_void_p
        self.c.peer_sift.restype = POINTER(c_float)
        self.c.peer_svm.restype = c_bool
        self.filters: dict[tuple[int, ...], tuple[c_void_p, int]] = {}

    def sift(self, grey: Array, scale: float = 1) -> list[Array]:
        """The descriptors of each level, which are valid until the next call."""
        levels = []
        for level in pyramid(grey.astype(np.float32), scale):
            if level.shape not in self.filters:
                size = c_size_t()
                made = c_void_p(bind(self.c.peer_sift_new, *level.shape[::-1], byref(size))())
                weakref.finalize(self, self.c.peer_sift_free, made)
                self.filters[level.shape] = made, size.value
            handle, count = self.filters[level.shape]
            descriptors = bind(self.c.peer_sift, handle, level)()
            levels.append(np.ctypeslib.as_array(descriptors, (count, SIFT_LENGTH)))
        return levels

    def fit(self, rows: Array, components: int, iterations: int) -> list[Array]:
        """VLFeat's weights, means and variances."""
        shape = components, rows.shape[1]
        mixture = [np.empty(size, np.float32) for size in (shape[:1], shape, shape)]
        bind(self.c.peer_fit, rows, *rows.shape, components, iterations, *mixture)()
        return mixture

    def encode(self, rows: Array, mixture: list[Array], vector: Array) -> None:
        bind(self.c.peer_encode, rows, *rows.shape, len(mixture[0]), *mixture, vector)()

    def svm(self, vectors: Array, classes: Array, c: float) -> tuple[Array, Array]:
        """LIBLINEAR's weights and biases, for three classes or more."""
        weights = np.empty((classes.max() + 1, vectors.shape[1]), np.float32)
        biases = np.empty(len(weights), np.float32)
        labels = classes.astype(np.float64)
        if not bind(self.c.peer_svm, vectors, labels, *vectors.shape, c, weights, biases)():
            raise MemoryError("LIBLINEAR's copy of the vectors does not fit in memory")
        return weights, biases
