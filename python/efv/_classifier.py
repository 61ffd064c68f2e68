"""The estimators that learn from labels."""

from ctypes import byref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._classifier_parameters import DescriptorClassifierParameters, ImageClassifierParameters
from ._context import Context, apply, settings_of
from ._datasets import DataOptions, make_dataset, open_dataset, refuse_options, set_regions
from ._errors import warn
from ._estimator import Estimator, model_of
from ._inputs import DESCRIPTORS, PIXELS, Inputs
from ._keywords import check_keywords
from ._labels import Labels, class_index, name_of
from ._library import DatasetHandle, EvaluationHandle, Owned, ResultHandle, lib
from ._maps import MapMaker
from ._model import Model, parse_json, result_array
from ._types import (
    PATH_TYPES,
    ClassWeight,
    Groups,
    Input,
    InputCollection,
    Regions,
    StrPath,
    Targets,
)
from ._weights import one_for_each, set_weights, with_balance

if TYPE_CHECKING:
    from typing_extensions import Unpack

C = TypeVar("C", bound="Classifier")


@dataclass(frozen=True, eq=False)
class Explanation:
    """One class's score, split so that ``contributions.sum() + bias + cardinality == score``.

    Attributes
    ----------
    label : label
        The class that is explained.
    score : float
        Its score.
    bias : float
        The SVM's bias.
    cardinality : float
        The part that is owed to the number of descriptors.
    contributions : ndarray of shape (N,)
        Each descriptor's part.
    positions : ndarray of shape (N, 3) or None
        For an image, each patch's centre x, centre y and side.
    size : (int, int) or None
        An image's width and height.
    """

    label: Any
    score: float
    bias: float
    cardinality: float
    contributions: NDArray[np.float64]
    positions: NDArray[np.float32] | None
    size: tuple[int, int] | None


class Classifier(Estimator):
    """A vocabulary and one-vs-all linear SVMs."""

    _estimator_type = "classifier"  # for scikit-learn before 1.6
    _positional = ("recipe",)
    _kind: ClassVar[int]

    vocabulary: Model | Estimator | StrPath | None = None
    """A fitted vocabulary to reuse. Pass an estimator's `model_`, which survives `clone`."""

    class_weight: ClassWeight | None = None
    """A weight for each label, or "balanced" to weigh every class equally."""

    def fit(
        self: C,
        X: InputCollection,
        y: Targets | None = None,
        groups: Groups | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        regions: Regions | None = None,
        **options: "Unpack[DataOptions]",
    ) -> C:
        """Learn the classifier, and the vocabulary unless one was given.

        Parameters
        ----------
        X : inputs, or the path of a data set
            A list or array of inputs; or, without `y`, a folder of class folders, a CSV manifest
            or a VOC root.
        y : labels, optional
            A label for each input, a collection of labels for each, or a matrix of 0 and 1 with a
            column for each class. The last two make a multi-label model.
        groups : array or {"subfolder", "column", "none"}, optional
            Which inputs show the same specimen; validation never parts them. The first two words
            are for a data set. By default near-duplicates are found and kept together.
        sample_weight : array, optional
            An input of weight 2 counts twice in the classifier, and one of weight 0 not at all.
        regions : path or list of masks, optional
            Where in each image its class shows. This is a folder with a mask CLASS/NAME.png for
            each image, or a path, an array or None for each. No mask means all background.
        **options
            How a data set is read: `split`, `boxes`, `path_column`, `label_column`,
            `group_column`, `label_separator` and `multilabel`, as for the command.
        """
        context = self._context()
        settings, vocabulary = settings_of(self._settings()), model_of(self.vocabulary)
        if lib.efv_settings_is_anomaly(settings):
            raise ValueError("the recipe is for anomalies; give it to an AnomalyDetector")
        with self._learning_columns():
            X = self._same_columns(X, learn=True)
            dataset, labels = self._dataset(context, X, y, groups, options)
            set_regions(context, dataset, regions)
            set_weights(context, dataset, labels, self.class_weight, sample_weight)
            model = Model._made_by(context, lib.efv_train, settings, vocabulary, dataset)
        return self._adopt(model, labels)

    def crossval(
        self,
        X: InputCollection,
        y: Targets | None = None,
        groups: Groups | None = None,
        *,
        folds: int | None = None,
        predictions: bool = False,
        sample_weight: ArrayLike | None = None,
        regions: Regions | None = None,
        **options: "Unpack[DataOptions]",
    ) -> dict[str, Any]:
        """Cross-validate, and return what ``efv crossval --json`` prints.

        The estimator itself is not fitted. The other parameters are those of `fit`.

        Parameters
        ----------
        folds : int, optional
            By default there is one for each group, or 5 without groups or with more than 20.
        predictions : bool, default False
            Whether to list every input's held-out answer, under "predictions".
        """
        if folds is not None and folds < 2:
            raise ValueError(f"folds must be at least 2, not {folds}")
        context, evaluation = self._context(), EvaluationHandle()
        settings, vocabulary = settings_of(self._settings()), model_of(self.vocabulary)
        dataset, labels = self._dataset(context, X, y, groups, options)
        set_regions(context, dataset, regions)
        set_weights(context, dataset, labels, self.class_weight, sample_weight)
        arguments = settings, vocabulary, dataset, folds or 0, byref(evaluation)
        context.call_long(lib.efv_measure_folds, *arguments)
        context.call(lib.efv_evaluation_to_json, evaluation, byref(text := Owned()))
        results = parse_json(text)
        if predictions:
            context.call(lib.efv_answers_to_json, evaluation, byref(text := Owned()))
            results["predictions"] = parse_json(text)
        return results

    def evaluate(
        self,
        X: InputCollection,
        y: Targets | None = None,
        groups: Groups | None = None,
        *,
        regions: Regions | None = None,
        **options: "Unpack[DataOptions]",
    ) -> dict[str, Any]:
        """Return what `efv evaluate --json` prints. Its intervals respect `groups`."""
        model, context, text = self._model, self._context(), Owned()
        dataset, _ = self._dataset(context, X, y, groups, options)
        set_regions(context, dataset, regions)
        context.call_long(lib.efv_evaluate, model, dataset, byref(text))
        return parse_json(text)

    def score(
        self, X: InputCollection, y: Targets | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy, or for a multi-label model the mean average precision.

        Like `evaluate`, it rejects no input. `sample_weight` counts in the accuracy on X and y.
        """
        if self._model.multilabel or y is None:
            if sample_weight is not None:
                warn("this score counts every input once, whatever its sample_weight")
            results = self.evaluate(X, y)
            return float(results["mean_ap" if results["multilabel"] else "accuracy"])
        # A fold's test set may hold a class that its training set lacked, which is just a miss.
        scores, failures = self.model_._score(self._run, self._inputs(X))
        _, truths = Labels.parse(y)
        if len(truths) != len(scores):
            raise ValueError(f"there are {len(scores)} inputs but {len(truths)} labels")
        rows = enumerate(zip(self.model_._predicted(scores), truths, strict=True))
        names = [name_of(name) for name in self.model_.classes]
        hits = {i: names[p[0]] in truth for i, (p, truth) in rows if i not in failures}
        weights = one_for_each(1 if sample_weight is None else sample_weight, len(scores))
        if len(weights) != len(scores):
            raise ValueError(f"there are {len(scores)} inputs but {len(weights)} weights")
        accuracy = np.average([*hits.values()], weights=weights[[*hits]]) if hits else np.nan
        return self._unless_failed(float(accuracy), failures)

    def predict(self, X: InputCollection) -> NDArray[Any] | list[list[Any]]:
        """Return labels, in the form that `fit` was given them.

        X is a list or array of inputs, one path or Pillow image, a folder or a manifest.
        With `reject`, an unfamiliar input gets None, or in multi-label forms no label.
        """
        rows, failures = self._model._assess(self._run, self._inputs(X))
        rejected = rows[:, -1] < self.model_._reject_rate
        predicted = [
            [] if index in failures or rejected[index] else [self._positions[c] for c in row]
            for index, row in enumerate(self.model_._predicted(rows))
        ]
        return self._unless_failed(self._labels.present(predicted), failures)

    def decision_function(self, X: InputCollection) -> NDArray[np.float32]:
        """Return the scores, in the order of `classes_`.

        For two exclusive classes, scikit-learn expects one number: half the second's lead.
        """
        own, failures = self._model._score(self._run, self._inputs(X))
        scores = np.full((len(own), len(self.classes_)), -np.inf, np.float32)
        scores[:, self._positions] = own
        if self._labels.form == "single" and len(self.classes_) == 2:
            return self._unless_failed((scores[:, 1] - scores[:, 0]) / 2, failures)
        return self._unless_failed(scores, failures)

    def predict_proba(self, X: InputCollection) -> NDArray[np.float64]:
        """Return each class's probability, in the order of `classes_`.

        They are calibrated on the held-out scores of training. A row sums to 1, unless the model is
        multi-label.
        """
        self._model._probabilities(np.empty(0, np.float32))  # to fail before the long work
        scores, failures = self.model_._score(self._run, self._inputs(X))
        probabilities = np.zeros((len(scores), len(self.classes_)))
        probabilities[:, self._positions] = self.model_._probabilities(scores)
        if not self.model_.multilabel:  # scikit-learn checks the sum in double precision
            probabilities /= probabilities.sum(1, keepdims=True)
        return self._unless_failed(probabilities, failures)

    def familiarity(self, X: InputCollection) -> NDArray[np.float32]:
        """Return the share of held-out training inputs that were at least as strange as each input.

        `predict` rejects the inputs for which this is below `reject`.
        """
        if np.isnan(self._model._reject_rate):
            raise ValueError(
                "the model measures no familiarity; fit it with reject, which may be 0"
            )
        rows, failures = self.model_._assess(self._run, self._inputs(X))
        return self._unless_failed(rows[:, -1].copy(), failures)

    def encode(self, X: InputCollection) -> NDArray[np.float32]:
        """Return the vectors that the SVMs see, as `efv encode` does."""
        return self._unless_failed(*self._model._encode(self._run, self._inputs(X)))

    def explain(self, x: Input, label: Any = None) -> Explanation:
        """Split one input's score for a label, by default the best, among its patches."""
        model, result = self._model, ResultHandle()
        index = class_index(model, label)
        inputs = Inputs([self._same_columns(x)], self._kind)
        brief = model._is_brief(inputs.rows)
        apply(self._run, brief, lib.efv_explain, model, inputs, index, byref(result))
        index, score, bias, cardinality = (
            result_array(result, name).item() for name in ("class", "score", "bias", "cardinality")
        )
        positions = size = None
        if lib.efv_result_array(result, b"positions"):
            width, height = result_array(result, "size")
            positions, size = result_array(result, "positions"), (int(width), int(height))
        label = self.classes_.tolist()[self._positions[index]]
        contributions = result_array(result, "contributions")
        return Explanation(label, score, bias, cardinality, contributions, positions, size)

    def save(self, path: StrPath, *, keep_label_type: bool = False) -> None:
        """Write a model file, such as the `efv` command reads.

        Parameters
        ----------
        path : path
            The file to write.
        keep_label_type : bool, default False
            The file names each class ``str(label)``, so a loaded model predicts strings. With
            True, it predicts labels of the type and form that `fit` was given.
        """
        model = self._model
        model._adjusted({"label-type": self._labels.note if keep_label_type else None}).save(path)

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if settings.get("loss") == "squared_hinge":
            raise ValueError('efv calls the squared hinge loss="hinge"; "squared" is least squares')
        return dict(with_balance(settings))

    def _adopt(self: C, model: Model, labels: Labels | None = None) -> C:
        if not model.classes:
            raise ValueError("the model has no classifier; load it as a FisherVector")
        self._labels = labels or Labels.of_model(model)
        self._positions = self._labels.positions(model)
        self.classes_ = self._labels.classes
        return super()._adopt(model)

    def _inputs(self, X: Any) -> Inputs:
        return Inputs.of(self._same_columns(X), self._kind)

    def _dataset(
        self, context: Context, X: Any, y: Any, groups: Any, options: DataOptions
    ) -> tuple[DatasetHandle, Labels | None]:
        check_keywords(options, DataOptions.__annotations__)
        if y is None:
            if not isinstance(X, PATH_TYPES):
                raise ValueError("y is required, unless X is a folder, a manifest or a VOC root")
            return open_dataset(context, X, groups=groups, **options), None
        refuse_options(options)
        labels, names = Labels.parse(y)
        dataset = make_dataset(context, self._inputs(X), names, groups)
        if labels.form != "single":
            lib.efv_dataset_set_multilabel(dataset)
        return dataset, labels

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        tags.target_tags.required = True
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class ImageClassifier(ImageClassifierParameters, MapMaker, Classifier):
    """Classifies images, given as paths, arrays of pixels or Pillow images.

    It describes each image by many small patches, sums these into a Fisher vector, and learns a
    linear SVM for each class. The defaults need no tuning. A setting that is None is left to the
    recipe.

    For those who know LinearSVC: ``loss="hinge"`` is its "squared_hinge", ``loss="squared"`` is
    least squares as in RidgeClassifier, and `c` is its C.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    model_ : Model
        All that was learned.

    Examples
    --------
    The folder "train" has a folder of images for each class.

    >>> import efv
    >>> classifier = efv.ImageClassifier().fit("train")
    >>> classifier.predict(["test/wood/20.jpg"]).tolist()
    ['wood']
    >>> classifier.save("materials.efv")
    """

    _handles = ("images", "vectors", "answers", "classes")
    _kind = PIXELS


class DescriptorClassifier(DescriptorClassifierParameters, Classifier):
    """Classifies sets of your own descriptors, such as a network's tokens or ORB's bits.

    A set is a file, an array of N x D (N x D x D for matrices), or a map of height x width x D.
    N may differ between sets. A setting that is None is left to the recipe.

    For those who know LinearSVC: ``loss="hinge"`` is its "squared_hinge", ``loss="squared"`` is
    least squares as in RidgeClassifier, and `c` is its C.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    feature_names_in_ : ndarray of shape (D,)
        The columns' names, if the sets were data frames.
    model_ : Model
        All that was learned.

    Examples
    --------
    >>> import efv
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> y = np.arange(20) % 2
    >>> sets = [random.normal(0, 1 + label, (100, 8)) for label in y]
    >>> classifier = efv.DescriptorClassifier(n_components=2).fit(sets, y)
    >>> classifier.predict([random.normal(0, 2, (70, 8))])
    array([1])
    """

    _handles = ("descriptors", "vectors", "answers", "classes")
    _kind = DESCRIPTORS
