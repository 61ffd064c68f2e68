"""What the estimators that learn without labels share: fitting a vocabulary, or importing one."""

from collections.abc import Callable, Iterator, Mapping, Set, ValuesView
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Described, describe, is_array, is_pillow
from ._batches import batch_reader
from ._context import settings_of
from ._estimator import Estimator
from ._inputs import DESCRIPTORS, Inputs, holds_sets
from ._library import lib
from ._model import Model
from ._shapes import as_rows
from ._types import PATH_TYPES, Array, Descriptors, Image

# Runs EM on the data of a fit, with some settings and from a given model or afresh.
Fitter = Callable[[Mapping[str, Any], Model | None], Model]
V = TypeVar("V", bound="Vocabulary")
WHOLE_INPUTS = (*PATH_TYPES, Image, Descriptors)  # which cannot be batches or rows


class Vocabulary(Estimator):
    """A mixture, fitted or imported."""

    _positional = ("family", "n_components")

    @classmethod
    def from_arrays(
        cls: type[V], arrays: Mapping[str, ArrayLike], family: str = "gaussian", **settings: Any
    ) -> V:
        """Build from "weights", the family's parameters and, optionally, "theta"."""
        cls._check_names(settings, cls._keywords)
        estimator = cls._with(family=family, **settings)
        return estimator._adopt(
            Model._imported(estimator._context(), estimator._settings(), arrays)
        )

    @classmethod
    def from_sklearn(cls: type[V], mixture: Any, **settings: Any) -> V:
        """Build from a fitted GaussianMixture with diagonal or spherical covariances."""
        if mixture.covariance_type not in ("diag", "spherical"):
            raise ValueError(
                f"the mixture has covariance_type={mixture.covariance_type!r}, but efv's Gaussians "
                "are diagonal; fit it with covariance_type='diag'"
            )
        variances = mixture.covariances_.reshape(len(mixture.weights_), -1)
        variances = np.broadcast_to(variances, mixture.means_.shape)
        arrays = {"weights": mixture.weights_, "mean": mixture.means_, "var": variances}
        return cls.from_arrays(arrays, **settings)

    @classmethod
    def from_vlfeat(
        cls: type[V],
        means: ArrayLike,
        covariances: ArrayLike,
        priors: ArrayLike,
        *,
        component_axis: int | None = None,
        **settings: Any,
    ) -> V:
        """Build from vl_gmm's results: K x D as in C, or D x K as in MATLAB.

        Where K equals D, `component_axis` must say which: 0 or 1.
        """
        weights, shape = np.ravel(priors), np.shape(means)
        if component_axis is None:
            if shape.count(len(weights)) != 1:
                raise ValueError(
                    f"cannot tell which axis of means {shape} holds the {len(weights)} components; "
                    "pass component_axis=0 for K x D, or 1 for MATLAB's D x K"
                )
            component_axis = shape.index(len(weights))
        mean, var = (np.moveaxis(np.asarray(a), component_axis, 0) for a in (means, covariances))
        return cls.from_arrays({"weights": weights, "mean": mean, "var": var}, **settings)

    def partial_fit(self: V, X: Array, y: object = None) -> V:
        """Take one step of online EM on a batch of descriptors. The first batch is fitted whole."""
        if not hasattr(self, "model_"):
            return self._fit_rows(X)
        batch = describe(as_rows(self._same_columns(X)))
        return self._adopt(Model._made_by(self._context(), lib.efv_fit_more, self.model_, batch))

    def _learn(self, fit: Fitter) -> Model:
        return fit(self._settings(), None)

    def _rows(self, X: Array) -> Described:
        return describe(as_rows(X))

    def _fit_rows(self: V, X: Any) -> V:
        with self._learning_columns():
            inputs = Inputs([self._rows(self._same_columns(X, learn=True))], DESCRIPTORS)
            return self._adopt(self._learn(partial(self._fit_inputs, inputs)))

    def _fit_inputs(
        self, inputs: Inputs, settings: Mapping[str, Any], start: Model | None
    ) -> Model:
        arguments = settings_of(settings), start, inputs, len(inputs)
        return Model._made_by(self._context(), lib.efv_fit_from, *arguments)

    def _fit_sets(self: V, sets: Any) -> V:
        """Fit to a path, a collection of inputs, or batches that need not fit in memory."""
        if isinstance(sets, Iterator):
            first = next(sets, None)
            sets = [] if first is None else chain([first], sets)
            sets = list(sets) if isinstance(first, WHOLE_INPUTS) or is_pillow(first) else sets
        elif isinstance(sets, Set | ValuesView):
            sets = list(sets)
        check = partial(self._same_columns, learn=True)
        with self._learning_columns():
            if isinstance(sets, (*WHOLE_INPUTS, list, tuple)) or is_array(sets) or holds_sets(sets):
                inputs = Inputs.of(check(sets), DESCRIPTORS)
                return self._adopt(self._learn(partial(self._fit_inputs, inputs)))
            context = self._context()
            with batch_reader(context, sets, check) as read:

                def fit(settings: Mapping[str, Any], start: Model | None) -> Model:
                    arguments = settings_of(settings), start, read, None
                    return Model._made_by(context, lib.efv_fit_batches_from, *arguments)

                return self._adopt(self._learn(fit))

    @property
    def parameters_(self) -> dict[str, NDArray[Any]]:
        """The first channel's arrays: "weights" and the family's parameters.

        Those are "mean" and "var" (gaussian), "p" (bernoulli), "rate" (exponential and poisson),
        "alpha" (dirichlet), or "scale" and "n" (wishart).
        """
        return self._model._first_channel()
