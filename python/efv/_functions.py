"""What needs no estimator."""

from ctypes import byref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._classifier import DescriptorClassifier, ImageClassifier
from ._context import apply, run_of, settings_of
from ._estimator import Estimator, model_of
from ._inputs import PIXELS, Inputs, StrPath
from ._library import ResultHandle, lib
from ._model import Model, is_brief, result_array
from ._options import KEYWORDS, RUN_KEYWORDS, check_keywords
from ._vocabulary import FisherVector


class Patches(NamedTuple):
    """Local descriptors, and each one's centre x, centre y and side in the image's pixels."""

    descriptors: NDArray[Any]
    positions: NDArray[np.float32]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Stand for the descriptors wherever an array is expected."""
        return (np.array if copy else np.asarray)(self.descriptors, dtype)


def extract(
    image: Any, model: Model | Estimator | StrPath | None = None, channel: int = 0, **settings: Any
) -> Patches:
    """Describe a path, an array of pixels or an `Image`.

    The descriptors are as a channel of `model` sees them, after its PCA, or else as the settings
    describe them.
    """
    check_keywords(settings, KEYWORDS if model is None else RUN_KEYWORDS)
    if channel < 0:
        raise ValueError(f"channels are counted from 0, so there is no channel {channel}")
    inputs, result = Inputs([image], PIXELS), ResultHandle()
    fitted = model_of(model)
    brief = fitted._is_brief(inputs.rows) if fitted else is_brief(inputs.rows)
    arguments = settings_of(settings), fitted, channel, inputs, byref(result)
    apply(run_of(settings), brief and "network" not in settings, lib.efv_extract, *arguments)
    return Patches(result_array(result, "descriptors"), result_array(result, "positions"))


def load(path: StrPath, **run_options: Any) -> Any:
    """Read a model file as an ImageClassifier, a DescriptorClassifier or a FisherVector."""
    model = Model.load(path)
    if not model.classes:
        return FisherVector.from_model(model, **run_options)
    classifier = ImageClassifier if model.info["images"] else DescriptorClassifier
    return classifier.from_model(model, **run_options)
