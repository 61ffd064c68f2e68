"""What the estimators share: scikit-learn's protocol, without importing scikit-learn."""

import inspect
import os
from inspect import Parameter
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from ._context import Context
from ._errors import FailedInputsError, InputError, not_fitted, warn
from ._inputs import StrPath
from ._model import Model
from ._options import ADJUSTABLE, KEYWORDS, RUN_KEYWORDS, check_keywords

E = TypeVar("E", bound="Estimator")
T = TypeVar("T")


class Estimator:
    """Every setting and run option is a parameter; None leaves it to the recipe."""

    _parameters: ClassVar[tuple[str, ...]] = KEYWORDS  # of this class's constructor
    _keywords: ClassVar[tuple[str, ...]] = KEYWORDS  # and those of its ancestors
    _run = property(attrgetter(*RUN_KEYWORDS))

    model_: Model

    if TYPE_CHECKING:
        density: bool | None
        family: str | None
        random_state: Any
        skip_unreadable: bool | None

    def __init_subclass__(cls) -> None:
        """Take the parameters from the constructor, spelling out **settings if it has them."""
        _self, *declared = inspect.signature(cls.__init__).parameters.values()
        named = {p.name: p for p in declared if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        if any(p.kind is p.VAR_KEYWORD for p in declared):
            for name in cls._keywords:
                named.setdefault(name, Parameter(name, Parameter.KEYWORD_ONLY, default=None))
        cls.__signature__ = inspect.Signature(list(named.values()))  # type: ignore[attr-defined]
        cls._parameters = tuple(named)
        cls._keywords = tuple(dict.fromkeys((*cls._keywords, *named)))
        for name in cls._keywords:
            if not hasattr(cls, name):
                setattr(cls, name, None)

    def __init__(self, **settings: Any) -> None:
        check_keywords(settings, self._keywords)
        vars(self).update((name, value) for name, value in settings.items() if value is not None)

    @classmethod
    def _with(cls: type[E], **settings: Any) -> E:
        """Construct with these settings, even those that a subclass's constructor does not take."""
        estimator = cls(
            **{name: settings.pop(name) for name in cls._parameters if name in settings}
        )
        Estimator.__init__(estimator, **settings)
        return estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return every parameter."""
        return {name: getattr(self, name) for name in self._parameters}

    def set_params(self: E, **parameters: Any) -> E:
        """Change parameters. Settings take effect at the next fit.

        Run options take effect at once, and for images so do `range`, `bands` and `scale`.
        """
        check_keywords(parameters, self._parameters)
        if hasattr(self, "model_") and self.model_.info["images"]:
            self.model_ = self.model_._adjusted({name: parameters.get(name) for name in ADJUSTABLE})
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        given = (
            f"{name}=<{len(value)} bytes>" if isinstance(value, bytes) else f"{name}={value!r}"
            for name, value in self.get_params().items()
            if value is not None
        )
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    @classmethod
    def from_model(cls: type[E], model: Model, **run_options: Any) -> E:
        """Wrap a model. Its settings become the `recipe`, so that a clone is fitted alike."""
        check_keywords(run_options, (*RUN_KEYWORDS, *ADJUSTABLE))
        model = model._adjusted({name: run_options.pop(name, None) for name in ADJUSTABLE})
        network = model if "network" in model.arrays else None
        return cls._with(recipe=model.info["recipe"], network=network, **run_options)._adopt(model)

    @classmethod
    def load(cls: type[E], path: StrPath, **run_options: Any) -> E:
        """Read a model file, such as the `efv` command writes."""
        return cls.from_model(Model.load(path), **run_options)

    def save(self, path: StrPath) -> None:
        """Write a model file, such as the `efv` command reads."""
        self._model.save(path)

    @property
    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise not_fitted(self) from None

    def _adopt(self: E, model: Model) -> E:
        """Set the fitted attributes."""
        self.model_ = model
        return self

    def _forget_columns(self) -> None:
        vars(self).pop("feature_names_in_", None)

    def _same_columns(self, X: T, learn: bool = False) -> T:
        """Refuse a data frame, or a list with one, whose columns differ from those of the fit."""
        if not learn and "feature_names_in_" not in vars(self):
            return X
        for item in X if isinstance(X, list | tuple) else [X]:
            names = list(getattr(item, "columns", ()))
            if not names or not all(isinstance(name, str) for name in names):
                continue
            if not hasattr(self, "feature_names_in_"):
                self.feature_names_in_ = np.array(names, object)
            known = list(self.feature_names_in_)
            if names != known:
                raise InputError(
                    f"the columns are {names}, but the feature names at the fit were {known}; "
                    "select them in that order with X[estimator.feature_names_in_]"
                )
        return X

    def _context(self) -> Context:
        """Make a context for learning, whose large buffers are not worth keeping."""
        return Context(self._run)

    def _unless_failed(self, result: T, failures: dict[int, str]) -> T:
        if failures and not self.skip_unreadable:
            raise FailedInputsError(failures, result)
        for message in failures.values():
            warn(message)
        return result


def model_of(source: object) -> Model | None:
    """Find the model in a path or an estimator. ctypes would take anything else for a pointer."""
    if source is None or isinstance(source, Model):
        return source
    if isinstance(source, str | os.PathLike):
        return Model.load(source)
    if not isinstance(source, Estimator):
        raise TypeError(f"expected a Model, a path or a fitted estimator of efv's, not {source!r}")
    if not hasattr(source, "model_"):
        raise ValueError(
            f"the {type(source).__name__} is not fitted; as clone() resets an estimator, pass its "
            "model_ instead"
        )
    return source.model_
