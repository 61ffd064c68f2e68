"""Exponential family Fisher vectors: mixtures, encoders and image classifiers.

The estimators follow scikit-learn's conventions. Start with ``help(efv.ImageClassifier)``.
"""

from ._anomaly import AnomalyDetector
from ._classifier import DescriptorClassifier, Explanation, ImageClassifier
from ._errors import ConvergenceWarning, FailedInputsError, InputError, Notice
from ._functions import Patches, extract, get_include, get_library, load
from ._index import Index, Matches, reduce
from ._library import lib as _lib
from ._maps import Map
from ._model import Model
from ._options import RECIPES, RUN_OPTIONS, SETTINGS
from ._types import Descriptors, Image
from ._vocabulary import FisherVector, Mixture

__version__: str = _lib.efv_version().decode()
__all__ = [
    "RECIPES",
    "RUN_OPTIONS",
    "SETTINGS",
    "AnomalyDetector",
    "ConvergenceWarning",
    "DescriptorClassifier",
    "Descriptors",
    "Explanation",
    "FailedInputsError",
    "FisherVector",
    "Image",
    "ImageClassifier",
    "Index",
    "InputError",
    "Map",
    "Matches",
    "Mixture",
    "Model",
    "Notice",
    "Patches",
    "extract",
    "get_include",
    "get_library",
    "load",
    "reduce",
]
