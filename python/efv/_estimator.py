"""What the estimators share: a fitted model, and scikit-learn's protocol."""

import os
from operator import attrgetter
from typing import Any, TypeVar

from . import _display
from ._context import Context
from ._errors import FailedInputsError, not_fitted, warn
from ._keywords import check_keywords
from ._model import Model
from ._options import ADJUSTABLE, RUN_KEYWORDS
from ._parameters import Parametrised
from ._sklearn import Columns, Routing
from ._types import StrPath

E = TypeVar("E", bound="Estimator")
T = TypeVar("T")


class Estimator(Parametrised, Columns, Routing):
    """The base of efv's estimators. A setting that is None is left to the recipe."""

    _run = property(attrgetter(*RUN_KEYWORDS))

    model_: Model
    skip_unreadable: bool | None

    def set_params(self: E, **parameters: Any) -> E:
        """Change parameters. Settings take effect at the next fit.

        Run options take effect at once, and for images so do `range`, `bands` and `scale`.
        """
        self._check_names(parameters, self._parameters)
        if hasattr(self, "model_") and self.model_.info["images"]:
            self.model_ = self.model_._adjusted({name: parameters.get(name) for name in ADJUSTABLE})
        vars(self).update(parameters)
        self._pass_on({n: v for n, v in parameters.items() if n not in self._parameters})
        return self

    def _repr_html_(self) -> str:
        fitted = hasattr(self, "model_")
        return _display.titled(
            type(self).__name__ + ("" if fitted else " (not fitted)"),
            _display.table(self._changed_params().items()),
            _display.model_tables(self.model_.info) if fitted else "",
        )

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
        network = model if "network" in model.arrays and "images" in cls._handles else None
        return cls._with(recipe=model.info["recipe"], network=network, **run_options)._adopt(model)

    @classmethod
    def load(cls: type[E], path: StrPath, **run_options: Any) -> E:
        """Read a model file, such as the `efv` command writes.

        The keywords are run options, such as `threads`, or `range`, `bands` and `scale`.
        """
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
