"""The estimators that learn without labels: Mixture and FisherVector."""

import math
import operator
from collections.abc import Iterator, Mapping, Set, ValuesView
from ctypes import byref
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Described, describe, is_array
from ._batches import batch_reader
from ._context import apply, settings_of
from ._errors import InputError
from ._estimator import Estimator
from ._inputs import DESCRIPTORS, PATH_TYPES, Descriptors, Image, Inputs, holds_sets
from ._library import MATRICES, NON_NEGATIVE, ResultHandle, has_trait, lib
from ._model import Model, result_array
from ._options import option_text

V = TypeVar("V", bound="Vocabulary")
_WHOLE_INPUTS = (*PATH_TYPES, Image, Descriptors)  # which cannot be batches or rows


class Vocabulary(Estimator):
    """A mixture, fitted or imported."""

    def __init__(
        self, family: str | None = None, n_components: int | None = None, **settings: Any
    ) -> None:
        super().__init__(family=family, n_components=n_components, **settings)

    @classmethod
    def from_arrays(
        cls: type[V], arrays: Mapping[str, ArrayLike], family: str = "gaussian", **settings: Any
    ) -> V:
        """Build from "weights", the family's parameters and, optionally, "theta"."""
        estimator = cls._with(family=family, **settings)
        return estimator._adopt(Model._imported(estimator._context(), vars(estimator), arrays))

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

    def partial_fit(self: V, X: ArrayLike, y: object = None) -> V:
        """Take one step of online EM on a batch of descriptors. The first batch is fitted whole."""
        if not hasattr(self, "model_"):
            return self._fit_rows(X)
        batch = describe(self._same_columns(X))
        return self._adopt(Model._made_by(self._context(), lib.efv_fit_more, self.model_, batch))

    def _settings(self) -> dict[str, Any]:
        return vars(self)

    def _rows(self, X: ArrayLike) -> Described:
        return describe(X)

    def _fit_rows(self: V, X: ArrayLike) -> V:
        self._fit_sets([self._rows(X)])._same_columns(X, learn=True)
        return self

    def _fit_sets(self: V, sets: Any) -> V:
        """Fit to a path, a collection of inputs, or batches that need not fit in memory."""
        if isinstance(sets, Iterator):
            first = next(sets, None)
            sets = [] if first is None else chain([first], sets)
            sets = list(sets) if isinstance(first, _WHOLE_INPUTS) else sets
        elif isinstance(sets, Set | ValuesView):
            sets = list(sets)
        self._forget_columns()
        context = self._context()
        settings = settings_of(self._settings())
        if isinstance(sets, (*_WHOLE_INPUTS, list, tuple)) or is_array(sets) or holds_sets(sets):
            inputs = Inputs.of(self._same_columns(sets, learn=True), DESCRIPTORS)
            model = Model._made_by(context, lib.efv_fit, settings, inputs, len(inputs))
        else:
            with batch_reader(context, sets, partial(self._same_columns, learn=True)) as read:
                model = Model._made_by(context, lib.efv_fit_batches, settings, read, None)
        return self._adopt(model)

    @property
    def parameters_(self) -> dict[str, NDArray[Any]]:
        """The first channel's arrays, such as "weights", "mean" and "var"."""
        split = ((name.partition("/"), array) for name, array in self._model.arrays.items())
        return {name: array for (folder, _, name), array in split if folder == "channel0"}


class FisherVector(Vocabulary):
    """Turns each set of descriptors, or image, into one vector."""

    def fit(self, X: Any, y: object = None) -> "FisherVector":
        """Learn the vocabulary.

        X is a list of descriptor arrays, paths or `Image`s; a folder; or, for descriptors that do
        not fit in memory, any other iterable of arrays or a function that returns one.
        """
        return self._fit_sets(X)

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return a row for each input."""
        inputs = Inputs.of(self._same_columns(X), DESCRIPTORS)
        return self._unless_failed(*self._model._encode(self._run, inputs))

    def fit_transform(self, X: Any, y: object = None) -> NDArray[np.float32]:
        """Learn the vocabulary, and return a row for each input."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X).transform(X() if callable(X) else X)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Name the columns of `transform`'s result."""
        return np.array([f"fishervector{i}" for i in range(self._model.dimension)], object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class Mixture(Vocabulary):
    """A mixture of Gaussian, Bernoulli, exponential, Poisson, Dirichlet or Wishart laws.

    `density` is on by default, so the fit aims at likelihood and clusters rather than at vectors.
    """

    _estimator_type = "DensityEstimator"  # for scikit-learn before 1.6

    def fit(self, X: Any, y: object = None) -> "Mixture":
        """Run EM.

        X is N x D, or N x D x D for the Wishart family; the path of a descriptor file or of a
        folder of them; or an iterable of batches, or a function that returns one.
        """
        return self._fit_rows(X) if self._is_one_array(X) else self._fit_sets(X)

    def partial_fit(self, X: ArrayLike, y: object = None) -> "Mixture":
        """Take one step of online EM on a batch. The first batch is fitted whole."""
        rows: Any = self._rows(X, fitted=True) if hasattr(self, "model_") else X
        return super().partial_fit(rows)

    def _settings(self) -> dict[str, Any]:
        return vars(self) | ({"density": True} if self.density is None else {})

    def _rows(self, X: ArrayLike, fitted: bool = False) -> Described:
        """Describe X, reporting the wrong shapes that scikit-learn's users know in its words."""
        rows = describe(self._same_columns(X) if fitted else X)
        shape = rows.shape
        if len(shape) == 1:
            raise InputError(
                f"X has one axis, of length {shape[0]}. Reshape your data to (-1, 1) if it is one "
                "feature, or to (1, -1) if it is one row"
            )
        if shape[1] == 0:
            raise InputError(
                f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
            )
        if fitted and len(shape) == 2 and self._width not in (None, shape[1]):
            raise InputError(
                f"X has {shape[1]} features, but Mixture is expecting {self._width} features "
                "as input"
            )
        return rows

    @classmethod
    def from_model(cls, model: Model, **run_options: Any) -> "Mixture":
        """Wrap a model of one channel."""
        family = model.info["recipe"]["channels"][0]["family"]
        mixture = super().from_model(model, **run_options)
        mixture.family = family
        return mixture

    def _is_one_array(self, X: Any) -> bool:
        if is_array(X) or hasattr(X, "toarray"):
            return True
        if not isinstance(X, list | tuple) or not X or isinstance(X[0], _WHOLE_INPUTS):
            return False
        return np.ndim(X[0]) <= (2 if has_trait(self.family, MATRICES) else 1)

    def _adopt(self, model: Model) -> "Mixture":
        channel, *others = model.info["channels"]
        if others:
            raise ValueError(f"the model has {1 + len(others)} channels, and a Mixture has one")
        self.n_features_in_: int = channel["input_dimension"]
        # The library checks the shapes of matrices, and of rows that may come in two forms.
        recipe = model.info["recipe"]["channels"][0]
        plain = not any(
            [channel["input_side"], recipe["packed-bits"], recipe["pca"], model.info["images"]]
        )
        self._width = self.n_features_in_ if plain else None
        self.n_components_: int = channel["components"]
        self.n_parameters_: int = channel["parameters"]
        self.n_iter_: int = channel["iterations"]
        self.converged_: bool = channel["converged"]
        return super()._adopt(model)

    def _parameter(self, name: str) -> NDArray[np.float64]:
        parameters = self.parameters_
        if name not in parameters:
            raise AttributeError(f"this family has no {name!r}; see parameters_")
        return parameters[name]

    @property
    def weights_(self) -> NDArray[np.float64]:
        """The components' weights."""
        return self._parameter("weights")

    @property
    def means_(self) -> NDArray[np.float64]:
        """A Gaussian mixture's means, K x D."""
        return self._parameter("mean")

    @property
    def covariances_(self) -> NDArray[np.float64]:
        """A Gaussian mixture's variances, K x D."""
        return self._parameter("var")

    def _assign(self, X: ArrayLike, output: int, dtype: type, *width: int) -> NDArray[Any]:
        model, rows = self._model, self._rows(X, fitted=True)
        result: NDArray[Any] = np.empty((rows.shape[0], *width), dtype)
        outputs: list[object] = [None, None, None]
        outputs[output] = result.ctypes
        brief = model._is_brief(len(result))
        apply(self._run, brief, lib.efv_assign, model, rows, *outputs)
        return result

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the posteriors, N x K."""
        return self._assign(X, 0, np.float64, self._model.info["channels"][0]["components"])

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Return each row's likeliest component."""
        return self._assign(X, 1, np.int32)

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each row's log-likelihood."""
        return self._assign(X, 2, np.float64)

    def fit_predict(self, X: ArrayLike, y: object = None) -> NDArray[np.int32]:
        """Run EM, and return each row's likeliest component."""
        return self.fit(X).predict(X)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean log-likelihood."""
        return float(self.score_samples(X).mean())

    def bic(self, X: ArrayLike) -> float:
        """Return the Bayesian information criterion; lower is better."""
        scores = self.score_samples(X)
        return self.n_parameters_ * math.log(len(scores)) - 2 * float(scores.sum())

    def aic(self, X: ArrayLike) -> float:
        """Return Akaike's information criterion; lower is better."""
        return -2 * float(self.score_samples(X).sum()) + 2 * self.n_parameters_

    def sample(
        self, n_samples: int = 1, random_state: Any = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Return random rows and their components. Without a `random_state`, each call differs."""
        if operator.index(n_samples) < 1:
            raise ValueError(f"n_samples must be at least 1, not {n_samples}")
        states = (random_state, self.random_state, np.random.default_rng())
        seed = int(option_text(next(state for state in states if state is not None)))
        model, result = self._model, ResultHandle()
        brief = model._is_brief(n_samples)
        apply(self._run, brief, lib.efv_sample, model, n_samples, seed, byref(result))
        return result_array(result, "descriptors"), result_array(result, "components")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "density_estimator"
        tags.input_tags.positive_only = has_trait(self.family, NON_NEGATIVE)
        return tags
