"""What needs no estimator."""

from ctypes import byref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._anomaly import AnomalyDetector
from ._classifier import DescriptorClassifier, ImageClassifier
from ._context import apply, run_of, settings_of
from ._estimator import Estimator, model_of
from ._index import Index, is_index
from ._inputs import PIXELS, Inputs
from ._keywords import check_keywords
from ._library import CHECKOUT, PACKAGE, ResultHandle, lib
from ._model import Model, is_brief, result_array
from ._options import KEYWORDS, RUN_KEYWORDS
from ._types import Input, StrPath
from ._vocabulary import FisherVector


class Patches(NamedTuple):
    """Local descriptors, and each one's centre x, centre y and side in the image's pixels."""

    descriptors: NDArray[Any]
    positions: NDArray[np.float32]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Stand for the descriptors wherever an array is expected."""
        return (np.array if copy else np.asarray)(self.descriptors, dtype)


def extract(
    image: Input,
    model: Model | Estimator | StrPath | None = None,
    channel: int = 0,
    **settings: Any,
) -> Patches:
    """Return an image's local descriptors and their positions.

    Parameters
    ----------
    image : path, array, Pillow image or Image
        The image to describe.
    model : fitted estimator, Model or path, optional
        The descriptors are as this model sees them, after its PCA.
    channel : int, default 0
        The channel of the model or recipe.
    **settings
        Without a model, these describe the image, as for an `ImageClassifier`; `pca` is then fitted
        on this one image. With a model, only run options such as `threads` are taken.
    """
    check_keywords(
        settings,
        KEYWORDS if model is None else RUN_KEYWORDS,
        "efv.ImageClassifier" if model is None else "",
    )
    if channel < 0:
        raise ValueError(f"channels are counted from 0, so there is no channel {channel}")
    inputs, result = Inputs([image], PIXELS), ResultHandle()
    fitted = model_of(model)
    brief = fitted._is_brief(inputs.rows) if fitted else is_brief(inputs.rows)
    arguments = settings_of(settings), fitted, channel, inputs, byref(result)
    apply(run_of(settings), brief and "network" not in settings, lib.efv_extract, *arguments)
    return Patches(result_array(result, "descriptors"), result_array(result, "positions"))


def load(
    path: StrPath, **run_options: Any
) -> ImageClassifier | DescriptorClassifier | AnomalyDetector | FisherVector | Index:
    """Read a model or index file as the estimator that suits it.

    A model without classes becomes a `FisherVector`. To name the class yourself, for a subclass or
    a type checker, call its own `load`.

    Parameters
    ----------
    path : path
        A file that `save` or the `efv` command wrote.
    **run_options
        Run options, such as `threads`. For images, also `range`, `bands` and `scale`.
    """
    if is_index(path):
        return Index.load(path, **run_options)
    model = Model.load(path)
    if lib.efv_model_is_anomaly(model):
        return AnomalyDetector.from_model(model, **run_options)
    if not model.classes:
        return FisherVector.from_model(model, **run_options)
    classifier = ImageClassifier if model.info["images"] else DescriptorClassifier
    return classifier.from_model(model, **run_options)


def get_include() -> str:
    """Return the folder that holds ``efv/efv.h``, for a C compiler's ``-I``."""
    return str((CHECKOUT or PACKAGE) / "include")


def get_library() -> str:
    """Return the path of the C library that this package runs, which a program can link to."""
    return lib._name
