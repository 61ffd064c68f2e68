"""The NumPy baseline: the best that a user could write. Rows go in blocks through two matrix
products with an in-place softmax between them. In float64 the same code is the reference."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import special

Array = NDArray[Any]
Parameters = dict[str, Array]
BLOCK = 1024


class Mixture:
    """All that depends on the model alone is worked out beforehand."""

    names: tuple[str, ...]  # of the family's parameter arrays

    def __init__(self, parameters: Parameters, dtype: DTypeLike = np.float32) -> None:
        self.dtype = dtype
        weights = parameters["weights"]
        eta, psi, expected = self.prepare(*(parameters[name] for name in self.names))
        self.weights, self.expected = self.cast(weights), self.cast(expected)
        self.gain = self.cast(weights**-0.5)
        self.eta, self.bias = self.cast(eta.T), self.cast(np.log(weights) - psi)
        self.lifted = np.empty((BLOCK, len(self.eta)), dtype)
        self.logits = np.empty((BLOCK, len(weights)), dtype)
        self.ones = np.ones(max(BLOCK, len(weights)), dtype)

    def cast(self, values: Array) -> Array:
        return np.ascontiguousarray(values, self.dtype)

    def prepare(self, *parameters: Array) -> tuple[Array, Array, Array]:
        """Returns eta, psi and E[T], and keeps what `whiten` needs."""
        raise NotImplementedError

    def lift(self, rows: Array, out: Array) -> Array:
        return rows.astype(self.dtype, copy=False)

    def whiten(self, residual: Array) -> Array:
        raise NotImplementedError

    def statistics(self, rows: Array) -> tuple[Array, Array, float]:
        """S0, S1, and the log-likelihood per row without log h."""
        s0, s1, evidence = np.zeros_like(self.weights), np.zeros_like(self.expected), 0.0
        for first in range(0, len(rows), BLOCK):
            block = rows[first : first + BLOCK]
            lifted = self.lift(block, self.lifted[: len(block)])
            gamma = np.matmul(lifted, self.eta, out=self.logits[: len(block)])
            gamma += self.bias
            largest = gamma.max(axis=1, keepdims=True)
            gamma -= largest
            np.exp(gamma, out=gamma)
            total = gamma @ self.ones[: len(s0)]  # BLAS sums faster than sum() does
            gamma *= (1 / total)[:, None]
            s0 += self.ones[: len(block)] @ gamma
            s1 += gamma.T @ lifted
            evidence += float(largest.sum() + np.log(total).sum())
        return s0, s1, evidence / len(rows)

    def encode(self, rows: Array, theta: float) -> Array:
        """Equation 6 with the block normaliser, the signed square root and L2."""
        s0, s1, _ = self.statistics(rows)
        s1 -= s0[:, None] * self.expected
        blocks = self.whiten(s1)
        blocks *= self.gain[:, None]
        weight_terms = (s0 - len(rows) * self.weights) * self.gain
        parts = [[len(rows) - theta], weight_terms, blocks.ravel()]
        vector = np.concatenate(parts, dtype=self.dtype)
        roots = np.sqrt(np.abs(vector))
        roots *= 1 / np.linalg.norm(roots)
        return np.copysign(roots, vector, out=vector)


class Gaussian(Mixture):
    names = ("mean", "var")

    def prepare(self, *parameters: Array) -> tuple[Array, Array, Array]:
        mean, var = parameters
        self.twice_mean = self.cast(2 * mean)
        self.scale = self.cast(np.hstack([var**-0.5, 0.5**0.5 / var]))
        psi = 0.5 * np.sum(mean**2 / var + np.log(var), axis=1)
        return np.hstack([mean / var, -0.5 / var]), psi, np.hstack([mean, mean**2 + var])

    def lift(self, rows: Array, out: Array) -> Array:
        dimension = rows.shape[1]
        out[:, :dimension] = rows
        np.square(rows, out=out[:, dimension:], dtype=self.dtype)
        return out

    def whiten(self, residual: Array) -> Array:
        first, second = np.hsplit(residual, 2)
        second -= self.twice_mean * first
        residual *= self.scale
        return residual

    def iterate(self, rows: Array) -> "Gaussian":
        """One EM iteration."""
        s0, s1, _ = self.statistics(rows)
        s0 += 1e-10
        mean, square = np.hsplit(s1 / s0[:, None], 2)
        var = np.maximum(square - mean**2, 1e-8)
        return Gaussian({"weights": s0 / len(rows), "mean": mean, "var": var}, self.dtype)


class Independent(Mixture):
    """The families whose information matrix is diagonal."""

    scale: Array

    def whiten(self, residual: Array) -> Array:
        residual *= self.scale
        return residual


class Bernoulli(Independent):
    """Takes packed bits."""

    names = ("p",)

    def prepare(self, *parameters: Array) -> tuple[Array, Array, Array]:
        (p,) = parameters
        self.scale = self.cast((p * (1 - p)) ** -0.5)
        return special.logit(p), -np.log1p(-p).sum(axis=1), p

    def lift(self, rows: Array, out: Array) -> Array:
        out[:] = np.unpackbits(rows, axis=1, count=out.shape[1])
        return out


class Exponential(Independent):
    names = ("rate",)

    def prepare(self, *parameters: Array) -> tuple[Array, Array, Array]:
        (rate,) = parameters
        self.scale = self.cast(rate)
        return -rate, -np.log(rate).sum(axis=1), 1 / rate


class Poisson(Independent):
    names = ("rate",)

    def prepare(self, *parameters: Array) -> tuple[Array, Array, Array]:
        (rate,) = parameters
        self.scale = self.cast(rate**-0.5)
        return np.log(rate), rate.sum(axis=1), rate


class Dirichlet(Mixture):
    names = ("alpha",)

    def prepare(self, *parameters: Array) -> tuple[Array, Array, Array]:
        (alpha,) = parameters
        total = alpha.sum(axis=1, keepdims=True)
        scale = special.polygamma(1, alpha) ** -0.5
        u = np.sqrt(special.polygamma(1, total)) * scale
        root = np.sqrt(1 - np.sum(u * u, axis=1, keepdims=True))
        self.scale, self.u = self.cast(scale), self.cast(u / np.sqrt(root * (1 + root)))
        psi = special.gammaln(alpha).sum(axis=1) - special.gammaln(total[:, 0])
        return alpha - 1, psi, special.digamma(alpha) - special.digamma(total)

    def lift(self, rows: Array, out: Array) -> Array:
        np.log(rows, out=out, dtype=self.dtype)
        return out

    def whiten(self, residual: Array) -> Array:
        residual *= self.scale
        residual += self.u * np.vecdot(self.u, residual)[:, None]
        return residual


class Wishart(Mixture):
    names = ("scale", "n")

    def prepare(self, *parameters: Array) -> tuple[Array, Array, Array]:
        scale, degrees = parameters[0], parameters[1].item()
        side = scale.shape[1]
        i, j = np.triu_indices(side)
        self.upper = i * side + j
        self.square = np.empty((side, side), np.intp)
        self.square[i, j] = self.square[j, i] = np.arange(len(i))
        self.root = self.cast(np.linalg.inv(np.linalg.cholesky(scale)))
        self.factor = self.cast((degrees * np.where(i == j, 2, 1)) ** -0.5)
        eta = -np.linalg.inv(scale)[:, i, j] * np.where(i == j, 0.5, 1)
        return eta, degrees / 2 * np.linalg.slogdet(scale)[1], degrees * scale[:, i, j]

    def lift(self, rows: Array, out: Array) -> Array:
        return rows.reshape(len(rows), -1)[:, self.upper].astype(self.dtype, copy=False)

    def whiten(self, residual: Array) -> Array:
        whitened = self.root @ residual[:, self.square] @ self.root.mT
        return np.asarray(whitened.reshape(len(residual), -1)[:, self.upper] * self.factor)


FAMILIES: dict[str, type[Mixture]] = {
    family.__name__.lower(): family
    for family in (Gaussian, Bernoulli, Exponential, Poisson, Dirichlet, Wishart)
}
