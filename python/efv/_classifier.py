"""The estimators that learn from labels."""

from ctypes import byref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._context import Context, apply, settings_of
from ._estimator import Estimator, model_of
from ._inputs import DESCRIPTORS, PATH_TYPES, PIXELS, Inputs, StrPath, make_dataset, open_dataset
from ._labels import Labels, name_of
from ._library import BEST_CLASS, DatasetHandle, EvaluationHandle, Owned, ResultHandle, lib
from ._model import Model, parse_json, result_array
from ._options import check_keywords
from ._weights import ClassWeight, set_weights, with_balance

if TYPE_CHECKING:
    from typing_extensions import Unpack

C = TypeVar("C", bound="Classifier")


class DataOptions(TypedDict, total=False):
    """The keywords that say how a data set is read, as the command's options of the same names."""

    split: str | None  # the part to read, such as "test"
    boxes: bool  # take VOC's bounding boxes as masks
    path_column: str | None  # a manifest's columns, where they are not found by their names
    label_column: str | None
    group_column: str | None
    label_separator: str | None  # between the labels in one cell; "|" by default
    multilabel: bool  # an input may have no label or several, even if none has two


@dataclass(frozen=True, eq=False)
class Explanation:
    """One class's score, split: `contributions.sum() + bias + cardinality == score`.

    For an image, `positions` has each patch's centre x, centre y and side, and `size` the image's
    width and height.
    """

    label: Any
    score: float
    bias: float
    cardinality: float
    contributions: NDArray[np.float64]
    positions: NDArray[np.float32] | None
    size: tuple[int, int] | None


class Classifier(Estimator):
    """A vocabulary and one-vs-all linear SVMs.

    Where a method takes X and y, X may instead be a folder of class folders, a CSV manifest or a
    VOC root, without y. `groups` is then "subfolder" or "column", and the keywords of
    `DataOptions` say how it is read. Without groups, validation keeps the near-duplicates that it
    finds together, unless `groups` is "none".
    """

    _estimator_type = "classifier"  # for scikit-learn before 1.6
    _kind: ClassVar[int]
    vocabulary: Model | Estimator | StrPath | None
    class_weight: ClassWeight

    def __init__(
        self,
        recipe: StrPath | dict[str, Any] | None = None,
        *,
        vocabulary: Model | Estimator | StrPath | None = None,
        class_weight: ClassWeight = None,
        **settings: Any,
    ) -> None:
        super().__init__(
            recipe=recipe, vocabulary=vocabulary, class_weight=class_weight, **settings
        )

    def fit(
        self: C,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        **options: "Unpack[DataOptions]",
    ) -> C:
        """Learn the classifier, and the vocabulary unless one was given.

        y holds a label for each input, a collection of labels for each, or an indicator matrix.
        The last two make a multi-label model, which may answer with no label at all.
        The cross-validation that chooses C never splits a group. To the classifier, an input
        with a `sample_weight` of 2 is there twice, and one with 0 not at all.
        """
        context = self._context()
        settings, vocabulary = settings_of(with_balance(vars(self))), model_of(self.vocabulary)
        self._forget_columns()
        X = self._same_columns(X, learn=True)
        dataset, labels = self._dataset(context, X, y, groups, options)
        set_weights(context, dataset, labels, self.class_weight, sample_weight)
        model = Model._made_by(context, lib.efv_train, settings, vocabulary, dataset)
        return self._adopt(model, labels)

    def crossval(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        folds: int | None = None,
        predictions: bool = False,
        sample_weight: Any = None,
        **options: "Unpack[DataOptions]",
    ) -> dict[str, Any]:
        """Return what `efv crossval --json` prints. The estimator itself is not fitted.

        With `predictions`, the member of that name lists every input's held-out answer.
        """
        if folds is not None and folds < 2:
            raise ValueError(f"folds must be at least 2, not {folds}")
        context, evaluation = self._context(), EvaluationHandle()
        settings, vocabulary = settings_of(with_balance(vars(self))), model_of(self.vocabulary)
        dataset, labels = self._dataset(context, X, y, groups, options)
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
        self, X: Any, y: Any = None, groups: Any = None, **options: "Unpack[DataOptions]"
    ) -> dict[str, Any]:
        """Return what `efv evaluate --json` prints. Its intervals respect `groups`."""
        model, context, text = self._model, self._context(), Owned()
        dataset, _ = self._dataset(context, X, y, groups, options)
        context.call_long(lib.efv_evaluate, model, dataset, byref(text))
        return parse_json(text)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the accuracy, or for a multi-label model the mean average precision.

        Like `evaluate`, it rejects no input.
        """
        if self._model.multilabel or y is None:
            results = self.evaluate(X, y)
            return float(results["mean_ap" if results["multilabel"] else "accuracy"])
        # A fold's test set may hold a class that its training set lacked, which is just a miss.
        scores, failures = self.model_._score(self._run, self._inputs(X))
        _, truths = Labels.parse(y)
        if len(truths) != len(scores):
            raise ValueError(f"there are {len(scores)} inputs but {len(truths)} labels")
        rows = enumerate(zip(self.model_._predicted(scores), truths, strict=True))
        names = [name_of(name) for name in self.model_.classes]
        hits = [names[p[0]] in truth for i, (p, truth) in rows if i not in failures]
        return self._unless_failed(float(np.mean(hits)), failures)

    def predict(self, X: Any) -> Any:
        """Return labels, in the form that `fit` was given them.

        With `reject`, an unfamiliar input gets None, or in multi-label forms no label.
        """
        rows, failures = self._model._assess(self._run, self._inputs(X))
        rejected = rows[:, -1] < self.model_._reject_rate
        predicted = [
            [] if index in failures or rejected[index] else [self._positions[c] for c in row]
            for index, row in enumerate(self.model_._predicted(rows))
        ]
        return self._unless_failed(self._labels.present(predicted), failures)

    def decision_function(self, X: Any) -> NDArray[np.float32]:
        """Return the scores, in the order of `classes_`.

        For two exclusive classes, scikit-learn expects one number: half the second's lead.
        """
        own, failures = self._model._score(self._run, self._inputs(X))
        scores = np.full((len(own), len(self.classes_)), -np.inf, np.float32)
        scores[:, self._positions] = own
        if self._labels.form == "single" and len(self.classes_) == 2:
            return self._unless_failed((scores[:, 1] - scores[:, 0]) / 2, failures)
        return self._unless_failed(scores, failures)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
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

    def familiarity(self, X: Any) -> NDArray[np.float32]:
        """Return the share of held-out training inputs that were at least as strange as each input.

        `predict` rejects the inputs for which this is below `reject`.
        """
        if np.isnan(self._model._reject_rate):
            raise ValueError(
                "the model measures no familiarity; fit it with reject, which may be 0"
            )
        rows, failures = self.model_._assess(self._run, self._inputs(X))
        return self._unless_failed(rows[:, -1].copy(), failures)

    def encode(self, X: Any) -> NDArray[np.float32]:
        """Return the vectors that the SVMs see, as `efv encode` does."""
        return self._unless_failed(*self._model._encode(self._run, self._inputs(X)))

    def explain(self, x: Any, label: Any = None) -> Explanation:
        """Split one input's score for a label, by default the best, among its patches."""
        model, result = self._model, ResultHandle()
        names = [name_of(name) for name in model.classes]
        if label is not None and name_of(label) not in names:
            raise ValueError(f"the model has no class {label!r}; see classes_")
        index = BEST_CLASS if label is None else names.index(name_of(label))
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
        if options.get("split") is not None or options.get("boxes"):
            raise ValueError("split and boxes are for a VOC root; see efv.Image for other boxes")
        if given := [name for name, value in options.items() if value]:
            raise ValueError(f"{given[0]} is for a data set that is given as a path, without y")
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


class ImageClassifier(Classifier):
    """Classifies images, given as paths or as arrays of pixels."""

    _kind = PIXELS


class DescriptorClassifier(Classifier):
    """Classifies sets of descriptors, given as paths or as arrays."""

    _kind = DESCRIPTORS
