"""The estimator that learns from good images alone."""

from collections.abc import Iterator
from ctypes import byref
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._anomaly_parameters import AnomalyDetectorParameters
from ._context import settings_of
from ._datasets import DataOptions, make_dataset, open_dataset, refuse_options, set_regions
from ._estimator import Estimator
from ._inputs import PIXELS, Inputs
from ._keywords import check_keywords
from ._labels import Labels
from ._library import Owned, lib
from ._maps import MapMaker
from ._model import Model, parse_json
from ._types import PATH_TYPES, Groups, InputCollection, Regions, Targets

if TYPE_CHECKING:
    from typing_extensions import Unpack

A = TypeVar("A", bound="AnomalyDetector")
_GOOD = 1  # among the model's classes


def _names_of(y: Targets) -> list[list[str]]:
    labels, names = Labels.parse(y)
    if labels.classes.dtype.kind in "SU":
        return names
    if labels.classes.dtype.kind == "b" or not set(labels.classes.tolist()) <= {1, -1}:
        raise ValueError('y must be 1 or "good" for a good image, and -1 or a name for any other')
    return [["good" if row == ["1"] else "anomalous"] for row in names]


class AnomalyDetector(AnomalyDetectorParameters, MapMaker, Estimator):
    """Learns what good images look like, and finds those that differ, and where.

    It follows scikit-learn's outlier detectors: `predict` gives 1 for a good image and -1 for an
    anomalous one. A setting that is None is left to the recipe.

    Attributes
    ----------
    offset_ : float
        The threshold on `score_samples`, which is always -1.
    model_ : Model
        All that was learned.

    Examples
    --------
    >>> import efv
    >>> detector = efv.AnomalyDetector().fit("train/wood")
    >>> wood, pebbles = detector.anomaly_score(["test/wood/20.jpg", "test/pebbles/20.jpg"])
    >>> bool(pebbles > wood)
    True
    >>> detector.map("test/pebbles/20.jpg").save("anomalies.png")
    """

    _estimator_type = "outlier_detector"  # for scikit-learn before 1.6
    _handles = ("images", "answers", "anomaly")
    _positional = ("recipe",)
    _usual_recipe = "anomaly"
    _fixed = {"anomaly": True}

    reject: float | None = None
    """The rate of false alarms: the share of good images to call anomalous. Default: 0.01."""

    def fit(
        self: A,
        X: InputCollection,
        y: object = None,
        groups: Groups | None = None,
        **options: "Unpack[DataOptions]",
    ) -> A:
        """Learn from at least five good images.

        Parameters
        ----------
        X : images, or the path of a data set
            Of a data set with classes, those named good, ok or normal are used. Of a root with the
            folders "train" and "test", as MVTec's are, "train" is.
        y : ignored
        groups : array or {"subfolder", "column", "none"}, optional
            Which images show the same specimen, as for `ImageClassifier.fit`.
        **options
            How a data set is read, likewise.
        """
        check_keywords(options, DataOptions.__annotations__)
        context = self._context()
        if isinstance(X, PATH_TYPES):
            dataset = open_dataset(context, X, learning_good=True, groups=groups, **options)
        else:
            refuse_options(options)
            inputs = Inputs.of(X, PIXELS)
            dataset = make_dataset(context, inputs, [[]] * len(inputs), groups)
        settings = settings_of(self._settings())
        return self._adopt(Model._made_by(context, lib.efv_train, settings, None, dataset))

    def anomaly_score(self, X: InputCollection) -> NDArray[np.float32]:
        """Return the command's score, which rises with the anomaly and has its threshold at 1."""
        return self._scores(X, 1, 0)

    def score_samples(self, X: InputCollection) -> NDArray[np.float32]:
        """Return the opposite of `anomaly_score`, so that lower is more anomalous."""
        return self._scores(X, -1, 0)

    def decision_function(self, X: InputCollection) -> NDArray[np.float32]:
        """Return ``score_samples(X) - offset_``, which is negative for an anomalous image."""
        return self._scores(X, -1, 1)

    def predict(self, X: InputCollection) -> NDArray[np.int64]:
        """Return 1 for each good image and -1 for each anomalous one. One that has failed has 0."""
        rows, failures = self._model._score(self._run, Inputs.of(X, PIXELS))
        best = [row[0] for row in self.model_._predicted(rows)]
        answers = np.where(np.equal(best, _GOOD), 1, -1)
        answers[list(failures)] = 0
        return self._unless_failed(answers, failures)

    def fit_predict(self, X: InputCollection, y: object = None) -> NDArray[np.int64]:
        """Learn from the images, and `predict` them.

        The model has then seen each of them, so it raises fewer alarms than it would on new ones.
        """
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X).predict(X)

    def evaluate(
        self,
        X: InputCollection,
        y: Targets | None = None,
        groups: Groups | None = None,
        *,
        regions: Regions | None = None,
        **options: "Unpack[DataOptions]",
    ) -> dict[str, Any]:
        """Return what ``efv evaluate --json`` prints, with "image_auroc" and "pixel_auroc".

        Parameters
        ----------
        X : images, or the path of a data set
            Of a root such as MVTec's, "test" and the masks in "ground_truth" are used.
        y : labels, optional
            For images: 1 or "good", and -1 or the name of a defect.
        groups : array or str, optional
            As for `fit`.
        regions : path or list of masks, optional
            Where the defects are, as for `ImageClassifier.fit`. The pixel AUROC needs them.
        **options
            How a data set is read, as for `fit`.
        """
        check_keywords(options, DataOptions.__annotations__)
        model, context, text = self._model, self._context(), Owned()
        if y is not None:
            refuse_options(options)
            dataset = make_dataset(context, Inputs.of(X, PIXELS), _names_of(y), groups)
        elif isinstance(X, PATH_TYPES):
            dataset = open_dataset(context, X, learning_good=False, groups=groups, **options)
        else:
            raise ValueError("y is required, unless X is a folder or a manifest")
        set_regions(context, dataset, regions)
        context.call_long(lib.efv_evaluate, model, dataset, byref(text))
        return parse_json(text)

    def _scores(self, X: InputCollection, factor: int, offset: int) -> NDArray[np.float32]:
        rows, failures = self._model._score(self._run, Inputs.of(X, PIXELS))
        return self._unless_failed(factor * rows[:, 0] + offset, failures)

    def _adopt(self: A, model: Model) -> A:
        if not lib.efv_model_is_anomaly(model):
            raise ValueError("the model is not one of anomalies; efv.load finds its estimator")
        self.offset_ = -1.0
        return super()._adopt(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
