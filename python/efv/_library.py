"""The declarations of include/efv/efv.h, for ctypes."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from importlib.util import find_spec
from itertools import count, takewhile
from pathlib import Path
from typing import Any, ClassVar


class Option(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("argument", c_char_p),
        ("default", c_char_p),
        ("help", c_char_p),
    )


class NamedArray(ctypes.Structure):
    """The start of an efv_named_array. `_arrays` knows the layout of the rest."""

    _fields_ = (("name", c_char_p), ("array", c_void_p))


Progress = CFUNCTYPE(None, c_void_p, c_char_p, c_size_t, c_size_t)
Notice = CFUNCTYPE(None, c_void_p, c_char_p)
BatchReader = CFUNCTYPE(c_bool, c_void_p, c_size_t, c_void_p)
RowWriter = CFUNCTYPE(c_bool, c_void_p, c_size_t, c_void_p, c_char_p)


class Observer(ctypes.Structure):
    _fields_ = (("progress", Progress), ("notice", Notice), ("user", c_void_p))


class DatasetOptions(ctypes.Structure):
    _fields_ = (
        ("split", c_char_p),
        ("groups", c_char_p),
        ("boxes", c_bool),
        ("path_column", c_char_p),
        ("label_column", c_char_p),
        ("group_column", c_char_p),
        ("multilabel", c_bool),
        ("label_separator", c_char_p),
    )


BEST_CLASS = c_size_t(-1).value
MATRICES, NON_NEGATIVE = 2, 4  # traits of families

_P, _TEXT, _SIZE, _STATUS = c_void_p, c_char_p, c_size_t, c_int
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (_TEXT,),
    "free": (None, _P),
    "context_new": (_P,),
    "context_free": (None, _P),
    "context_message": (_TEXT, _P),
    "context_set": (_STATUS, _P, _TEXT, _TEXT),
    "context_cancel": (None, _P, c_bool),
    "context_observe": (None, _P, POINTER(Observer)),
    "setting": (POINTER(Option), _SIZE),
    "setting_traits": (c_int, _TEXT),
    "run_option": (POINTER(Option), _SIZE),
    "recipe_name": (_TEXT, _SIZE),
    "family_traits": (c_int, _TEXT),
    "settings_new": (_STATUS, _P, _P),
    "settings_free": (None, _P),
    "settings_set": (_STATUS, _P, _P, _TEXT, _TEXT),
    "settings_is_anomaly": (c_bool, _P),
    "split_sets": (_STATUS, _P, _P, _P, _P, _P, _P),
    "settings_set_network": (_STATUS, _P, _P, _P, _SIZE),
    "dataset_open": (_STATUS, _P, _TEXT, _P, _P),
    "dataset_open_inspection": (_STATUS, _P, _TEXT, _P, c_bool, _P),
    "dataset_set_region": (_STATUS, _P, _P, _SIZE, _P),
    "dataset_find_regions": (_STATUS, _P, _P, _TEXT),
    "dataset_new": (_STATUS, _P, _P),
    "dataset_free": (None, _P),
    "dataset_add": (_STATUS, _P, _P, _P, _P, _SIZE, _TEXT),
    "dataset_set_multilabel": (None, _P),
    "dataset_set_weights": (_STATUS, _P, _P, _P, _SIZE),
    "dataset_set_class_weight": (_STATUS, _P, _P, _TEXT, ctypes.c_double),
    "dataset_ungroup": (None, _P),
    "dataset_add_path": (_STATUS, _P, _P, _TEXT),
    "dataset_count": (_SIZE, _P),
    "dataset_inputs": (_P, _P),
    "fit": (_STATUS, _P, _P, _P, _SIZE, _P),
    "fit_from": (_STATUS, _P, _P, _P, _P, _SIZE, _P),
    "fit_batches_from": (_STATUS, _P, _P, _P, BatchReader, _P, _P),
    "fit_more": (_STATUS, _P, _P, _P, _P),
    "train": (_STATUS, _P, _P, _P, _P, _P),
    "import": (_STATUS, _P, _P, _P, _SIZE, _P),
    "model_load": (_STATUS, _P, _TEXT, _P),
    "model_save": (_STATUS, _P, _P, _TEXT),
    "model_from_bytes": (_STATUS, _P, _P, _SIZE, _P),
    "model_to_bytes": (_STATUS, _P, _P, _P, _P),
    "model_set": (_STATUS, _P, _P, _TEXT, _TEXT),
    "model_free": (None, _P),
    "model_dimension": (_SIZE, _P),
    "model_class_count": (_SIZE, _P),
    "model_class_name": (_TEXT, _P, _SIZE),
    "model_is_multilabel": (c_bool, _P),
    "model_is_anomaly": (c_bool, _P),
    "model_describe": (_STATUS, _P, _P, _P),
    "model_array": (POINTER(NamedArray), _P, _SIZE),
    "encode": (_STATUS, _P, _P, _P, _SIZE, _P),
    "score": (_STATUS, _P, _P, _P, _SIZE, _P),
    "encode_each": (_STATUS, _P, _P, _P, _SIZE, RowWriter, _P),
    "score_each": (_STATUS, _P, _P, _P, _SIZE, RowWriter, _P),
    "assess": (_STATUS, _P, _P, _P, _SIZE, _P),
    "assess_each": (_STATUS, _P, _P, _P, _SIZE, RowWriter, _P),
    "model_reject_rate": (ctypes.c_float, _P),
    "probabilities": (_STATUS, _P, _P, _P, _SIZE, _P),
    "rank": (_SIZE, _P, _P, _P),
    "evaluate": (_STATUS, _P, _P, _P, _P),
    "measure_folds": (_STATUS, _P, _P, _P, _P, _SIZE, _P),
    "evaluation_free": (None, _P),
    "evaluation_to_json": (_STATUS, _P, _P, _P),
    "answers_to_json": (_STATUS, _P, _P, _P),
    "assign": (_STATUS, _P, _P, _P, _P, _P, _P),
    "result_array": (_P, _P, _TEXT),
    "result_free": (None, _P),
    "sample": (_STATUS, _P, _P, _SIZE, c_uint64, _P),
    "extract": (_STATUS, _P, _P, _P, _SIZE, _P, _P),
    "explain": (_STATUS, _P, _P, _P, _SIZE, _P),
}


PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parents[1] if PACKAGE.parent.name == "python" else None


def _load() -> ctypes.CDLL:
    name = "libefv.dylib" if sys.platform == "darwin" else "libefv.so"
    folder = CHECKOUT / "build" if CHECKOUT else PACKAGE
    try:
        return ctypes.CDLL(os.environ.get("EFV_LIBRARY") or str(folder / name))
    except OSError as error:
        remedy = "run `make`" if CHECKOUT else "install efv again"
        raise ImportError(f"cannot load the C library ({error}); {remedy}") from error


lib = _load()


def declare(prototypes: dict[str, tuple[Any, ...]]) -> None:
    """Give functions, named without "efv_", the types of their result and then their arguments."""
    for name, (result, *arguments) in prototypes.items():
        function = getattr(lib, "efv_" + name)
        function.restype, function.argtypes = result, arguments


declare(_PROTOTYPES)


@cache
def load_onnx_runtime() -> bool:
    """Load the library of the package onnxruntime, wherever pip put it, so that efv finds it."""
    package = find_spec("onnxruntime")
    if not package or not package.origin or os.environ.get("EFV_ONNXRUNTIME"):
        return False
    libraries = Path(package.origin).parent.glob("capi/libonnxruntime.so.*")
    return any(map(ctypes.CDLL, map(str, libraries)))


def listed(function: Callable[..., Any], *arguments: object) -> Iterator[Any]:
    """Walk one of the library's lists, which end with NULL."""
    return takewhile(bool, (function(*arguments, index) for index in count()))


def has_trait(family: object, trait: int) -> bool:
    return bool(lib.efv_family_traits(str(family).encode(errors="replace")) & trait)


class Owned(c_void_p):
    """Memory or a handle that a call fills in, released when Python drops it."""

    release: ClassVar[Any] = lib.efv_free

    def __del__(self) -> None:
        self.release(self)


class ContextHandle(Owned):
    release = lib.efv_context_free


class SettingsHandle(Owned):
    release = lib.efv_settings_free


class DatasetHandle(Owned):
    release = lib.efv_dataset_free
    inputs: object  # whose arrays it borrows
    regions: list[Any]  # likewise


class ModelHandle(Owned):
    release = lib.efv_model_free


class EvaluationHandle(Owned):
    release = lib.efv_evaluation_free


class ResultHandle(Owned):
    release = lib.efv_result_free
