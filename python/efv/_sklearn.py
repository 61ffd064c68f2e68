"""scikit-learn's conventions for data frames and metadata, which need not import it."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._keywords import check_keywords

T = TypeVar("T")
R = TypeVar("R", bound="Routing")
F = TypeVar("F", bound="FrameOutput")
Request = bool | str | None


def _listed(heading: str, names: set[str]) -> str:
    lines = [f"- {name}\n" for name in sorted(names)]
    return "".join([f"{heading}:\n", *lines[:5], "- ...\n" * (len(lines) > 5)]) if names else ""


def _mismatch(names: list[str], known: list[str]) -> InputError:
    """Word it as scikit-learn does."""
    difference = _listed("Feature names unseen at fit time", {*names} - {*known})
    difference += _listed("Feature names seen at fit time, yet now missing", {*known} - {*names})
    return InputError(
        "The feature names should match those that were passed during fit.\n"
        + (difference or "Feature names must be in the same order as they were in fit.\n")
        + "Select the feature names at the fit with X[estimator.feature_names_in_]."
    )


class Columns:
    """Keeps `feature_names_in_`."""

    feature_names_in_: NDArray[np.object_]

    @contextmanager
    def _learning_columns(self) -> Iterator[None]:
        """Forget the columns for a new fit, unless that fails and so leaves the old model."""
        old = vars(self).pop("feature_names_in_", None)
        try:
            yield
        except BaseException:
            vars(self).pop("feature_names_in_", None)
            if old is not None:
                self.feature_names_in_ = old
            raise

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
            if names != list(self.feature_names_in_):
                raise _mismatch(names, list(self.feature_names_in_))
        return X


class Routing:
    """Tells scikit-learn's meta-estimators which metadata `fit` and `score` want."""

    _metadata_request: Any  # clone copies the attribute of this name

    def _metadata_of(self, method: str) -> list[str]:
        function = getattr(self, method, None)
        taken = inspect.signature(function).parameters.values() if function else ()
        named = (p.name for p in taken if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        return [name for name in named if name not in ("X", "y")]

    def get_metadata_routing(self) -> Any:
        """Return a scikit-learn `MetadataRequest`."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in "fit", "score":
            for name in self._metadata_of(method):
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def _request(self: R, method: str, requests: dict[str, Request]) -> R:
        import sklearn

        if not sklearn.get_config()["enable_metadata_routing"]:
            raise RuntimeError("first call sklearn.set_config(enable_metadata_routing=True)")
        check_keywords(requests, self._metadata_of(method))
        request = self.get_metadata_routing()
        for name, alias in requests.items():
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request
        return self

    def set_fit_request(self: R, **requests: Request) -> R:
        """Ask meta-estimators to pass `fit` its metadata, as in ``groups=True``.

        True asks for it, False declines it, and a text asks for the metadata of that name.
        """
        return self._request("fit", requests)

    def set_score_request(self: R, **requests: Request) -> R:
        """Ask meta-estimators to pass `score` its metadata, as in ``sample_weight=True``."""
        return self._request("score", requests)


class FrameOutput:
    """Gives a transformer `set_output`."""

    _sklearn_output_config: dict[str, str]  # clone copies the attribute of this name

    def set_output(
        self: F, *, transform: Literal["default", "pandas", "polars"] | None = None
    ) -> F:
        """Choose whether `transform` returns an array or a data frame. None changes nothing."""
        if transform not in (None, "default", "pandas", "polars"):
            raise ValueError(f"transform is 'default', 'pandas' or 'polars', not {transform!r}")
        if transform:
            self._sklearn_output_config = {"transform": transform}
        return self

    def _as_output(self: Any, rows: NDArray[np.float32], X: Any) -> Any:
        kind = vars(self).get("_sklearn_output_config", {}).get("transform")
        if not kind and "sklearn" in sys.modules:
            kind = sys.modules["sklearn"].get_config()["transform_output"]
        if kind == "pandas":
            import pandas

            indexed = isinstance(X, pandas.Series | pandas.DataFrame) and len(X) == len(rows)
            index = X.index if indexed else None
            return pandas.DataFrame(rows, index, self.get_feature_names_out(), copy=False)
        if kind == "polars":
            import polars

            return polars.DataFrame(rows, self.get_feature_names_out().tolist(), orient="row")
        return rows
