"""The estimators that learn without labels: Mixture and FisherVector."""

import math
import operator
from collections.abc import Iterator, Mapping
from ctypes import byref
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Described, describe, is_array
from ._context import apply
from ._errors import InputError
from ._inputs import DESCRIPTORS, Inputs
from ._library import MATRICES, NON_NEGATIVE, ResultHandle, has_trait, lib
from ._model import Model, result_array
from ._options import option_text
from ._shapes import as_rows
from ._sklearn import FrameOutput
from ._starts import given_arrays, given_start
from ._types import Array, Batches, InputCollection, Seed, StrPath
from ._unlabelled import WHOLE_INPUTS, Fitter, Vocabulary
from ._vocabulary_parameters import FisherVectorParameters, MixtureParameters

F = TypeVar("F", bound="FisherVector")
M = TypeVar("M", bound="Mixture")


class FisherVector(FisherVectorParameters, FrameOutput, Vocabulary):
    """Turns each set of descriptors, or each image, into one vector.

    A set is a file, an array of N x D (N x D x D for matrices), or a map of height x width x D.
    N may differ between sets, and may be 0. An image is a path, a Pillow image or an `Image`. A
    setting that is None is left to the recipe.

    Attributes
    ----------
    feature_names_in_ : ndarray of shape (D,)
        The columns' names, if the inputs were data frames.
    model_ : Model
        All that was learned. A classifier takes it as its `vocabulary`.

    Examples
    --------
    >>> import efv
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> sets = [random.normal(size=(n, 8)) for n in (300, 50, 120)]
    >>> efv.FisherVector("gaussian", 2).fit_transform(sets).shape
    (3, 35)
    """

    _handles = ("images", "descriptors", "vectors")

    def fit(self: F, X: InputCollection | Batches, y: object = None) -> F:
        """Learn the vocabulary.

        X is a list or array of inputs, or a folder. Descriptors that do not fit in memory can come
        from any other iterable of arrays, or from a function that returns one.
        """
        return self._fit_sets(X)

    def transform(self, X: InputCollection) -> NDArray[np.float32]:
        """Return a row for each input; after `set_output`, in a data frame."""
        inputs = Inputs.of(self._same_columns(X), DESCRIPTORS)
        rows, failures = self._model._encode(self._run, inputs)
        output: NDArray[np.float32] = self._as_output(rows, X)
        return self._unless_failed(output, failures)

    def fit_transform(self, X: InputCollection | Batches, y: object = None) -> NDArray[np.float32]:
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


class Mixture(MixtureParameters, Vocabulary):
    """A mixture of Gaussian, Bernoulli, exponential, Poisson, Dirichlet or Wishart laws.

    Gaussians are diagonal. The fit aims at likelihood and clusters rather than at vectors, unless
    ``density=False``. With `pca` or `packed_bits`, parameters, likelihoods and samples are those of
    the projected or unpacked rows.

    Attributes
    ----------
    n_components_ : int
        K, the number of components.
    n_features_in_ : int
        D, the length of a row.
    feature_names_in_ : ndarray of shape (D,)
        The columns' names, if X was a data frame.
    n_parameters_ : int
        How many parameters are free.
    n_iter_ : int
        The iterations of EM in the last fit.
    converged_ : bool
        Whether EM met its `tolerance`. If not, `fit` has issued a `ConvergenceWarning`.
    model_ : Model
        All that was learned.

    Examples
    --------
    >>> import efv
    >>> import numpy as np
    >>> counts = np.random.default_rng(0).poisson(np.repeat([[2, 9], [8, 1]], 500, axis=0))
    >>> mixture = efv.Mixture("poisson", n_components=2).fit(counts)
    >>> sorted(mixture.parameters_["rate"].round().tolist())
    [[2.0, 9.0], [8.0, 1.0]]
    """

    _estimator_type = "DensityEstimator"  # for scikit-learn before 1.6
    _handles = ("descriptors",)

    density: bool | None = None
    """Fit for likelihood, with several starts and lower floors. Default: True."""

    warm_start: bool = False
    """Whether `fit` goes on from the last fit, keeping its K, PCA and floors."""

    weights_init: ArrayLike | None = None
    """The K weights that EM starts from."""

    means_init: ArrayLike | None = None
    """A Gaussian mixture's K x D means to start from. Unless they are given too, the components
    start with equal weights and variances."""

    precisions_init: ArrayLike | None = None
    """The reciprocals of a Gaussian mixture's K x D variances to start from."""

    parameters_init: Mapping[str, ArrayLike] | None = None
    """Any family's parameters to start from, named as in `parameters_`, such as "rate"."""

    def fit(self: M, X: Array | StrPath | Batches, y: object = None) -> M:
        """Run EM.

        X is N x D, or N x D x D for the Wishart family; the path of a descriptor file or of a
        folder of them; or an iterable of batches, or a function that returns one.
        """
        return self._fit_rows(X) if self._is_one_array(X) else self._fit_sets(X)

    def partial_fit(self: M, X: Array, y: object = None) -> M:
        """Take one step of online EM on a batch. The first batch is fitted whole."""
        rows: Any = self._rows(X, fitted=True) if hasattr(self, "model_") else X
        return super().partial_fit(rows)

    def _learn(self, fit: Fitter) -> Model:
        settings = {"density": True, **self._settings()}
        if self.warm_start and hasattr(self, "model_"):
            return fit(settings, self.model_)
        given = given_arrays(
            self.weights_init, self.means_init, self.precisions_init, self.parameters_init
        )
        return fit(settings, given_start(fit, settings, given) if given else None)

    def _rows(self, X: Array, fitted: bool = False) -> Described:
        """Describe X, reporting the wrong shapes that scikit-learn's users know in its words."""
        rows = describe(as_rows(self._same_columns(X) if fitted else X))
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
    def from_model(cls: type[M], model: Model, **run_options: Any) -> M:
        """Wrap a model of one channel."""
        family = model.info["recipe"]["channels"][0]["family"]
        mixture = super().from_model(model, **run_options)
        mixture.family = family
        return mixture

    def _is_one_array(self, X: Any) -> bool:
        if is_array(X) or hasattr(X, "toarray"):
            return True
        if not isinstance(X, list | tuple) or not X or isinstance(X[0], WHOLE_INPUTS):
            return False
        return np.ndim(X[0]) <= (2 if has_trait(self.family, MATRICES) else 1)

    def _adopt(self: M, model: Model) -> M:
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

    @property
    def precisions_(self) -> NDArray[np.float64]:
        """The reciprocals of a Gaussian mixture's variances, K x D."""
        return 1 / self.covariances_

    def _assign(self, X: Array, output: int, dtype: type, *width: int) -> NDArray[Any]:
        model, rows = self._model, self._rows(X, fitted=True)
        result: NDArray[Any] = np.empty((rows.shape[0], *width), dtype)
        outputs: list[object] = [None, None, None]
        outputs[output] = result.ctypes
        brief = model._is_brief(len(result))
        apply(self._run, brief, lib.efv_assign, model, rows, *outputs)
        return result

    def predict_proba(self, X: Array) -> NDArray[np.float64]:
        """Return the posteriors, N x K."""
        return self._assign(X, 0, np.float64, self._model.info["channels"][0]["components"])

    def predict(self, X: Array) -> NDArray[np.int32]:
        """Return each row's likeliest component."""
        return self._assign(X, 1, np.int32)

    def score_samples(self, X: Array) -> NDArray[np.float64]:
        """Return each row's log-likelihood."""
        return self._assign(X, 2, np.float64)

    def fit_predict(self, X: Array, y: object = None) -> NDArray[np.int32]:
        """Run EM, and return each row's likeliest component."""
        return self.fit(X).predict(X)

    def score(self, X: Array, y: object = None) -> float:
        """Return the mean log-likelihood."""
        return float(self.score_samples(X).mean())

    def bic(self, X: Array) -> float:
        """Return the Bayesian information criterion; lower is better."""
        scores = self.score_samples(X)
        return self.n_parameters_ * math.log(len(scores)) - 2 * float(scores.sum())

    def aic(self, X: Array) -> float:
        """Return Akaike's information criterion; lower is better."""
        return -2 * float(self.score_samples(X).sum()) + 2 * self.n_parameters_

    def sample(
        self, n_samples: int = 1, random_state: Seed | None = None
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
