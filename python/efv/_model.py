"""A fitted model, and the library's calls that make or use one."""

import ctypes
import json
import math
import os
import struct
from collections.abc import Mapping
from ctypes import byref
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _display
from ._arrays import describe, to_numpy, view
from ._context import DEFAULT_RUN, Context, Run, apply, settings_of
from ._errors import InputError, UnavailableError
from ._inputs import Inputs
from ._library import (
    ModelHandle,
    NamedArray,
    Owned,
    ResultHandle,
    RowWriter,
    lib,
    listed,
    load_onnx_runtime,
)
from ._options import c_text, option_text
from ._types import StrPath

Rows = tuple[NDArray[np.float32], dict[int, str]]  # and the message of each that failed


def is_brief(rows: float, dimension: int = 0) -> bool:
    """Whether a call ends within moments, and so can do without the thread that lets Ctrl-C in."""
    return rows < 2**16 and rows * dimension < 2**30


def parse_json(text: Owned) -> dict[str, Any]:
    parsed: dict[str, Any] = json.loads(os.fsdecode(ctypes.string_at(text)))
    return parsed


def call_loading(context: Context, function: Any, *arguments: object) -> None:
    """Make a long call that may meet a stored network. Only then is its runtime worth loading."""
    try:
        context.call_long(function, *arguments)
    except UnavailableError:
        if not load_onnx_runtime():
            raise
        context.call_long(function, *arguments)


def bytes_from(context: Context, function: Any, source: object) -> bytes:
    """Make a call that returns the contents of a file, which may be too long for `string_at`."""
    data, size = Owned(), ctypes.c_size_t()
    context.call(function, source, byref(data), byref(size))
    return bytes((ctypes.c_char * size.value).from_address(data.value or 0))


def result_array(result: ResultHandle, name: str) -> NDArray[Any]:
    return view(lib.efv_result_array(result, name.encode()), result, writable=True)


class Model:
    """The contents of a model file, which never change. Estimators keep theirs in `model_`.

    Attributes
    ----------
    classes : tuple of str
        The names of its classes, in the order of the library's scores; empty for a vocabulary.
    dimension : int
        The length of its vectors.
    multilabel : bool
        Whether an input may have any number of classes.
    """

    def __init__(self, handle: ModelHandle) -> None:
        if not isinstance(handle, ModelHandle):
            raise TypeError("make a Model with Model.load or Model.from_bytes")
        self._as_parameter_ = handle
        self.dimension: int = lib.efv_model_dimension(handle)
        self.multilabel: bool = lib.efv_model_is_multilabel(handle)
        self._reject_rate: float = lib.efv_model_reject_rate(handle)
        self.classes = tuple(
            os.fsdecode(lib.efv_model_class_name(handle, index))
            for index in range(lib.efv_model_class_count(handle))
        )

    @classmethod
    def _made_by(cls, context: Context, function: Any, *arguments: object) -> "Model":
        handle = ModelHandle()
        context.call_long(function, *arguments, byref(handle))
        return cls(handle)

    @classmethod
    def _read(cls, function: Any, *arguments: object) -> "Model":
        call_loading(Context(), function, *arguments, byref(handle := ModelHandle()))
        return cls(handle)

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        """Read a model file."""
        return cls._read(lib.efv_model_load, c_text(path))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """Read the bytes of a model file."""
        return cls._read(lib.efv_model_from_bytes, bytes(data), len(data))

    @classmethod
    def _imported(
        cls, context: Context, keywords: Mapping[str, Any], arrays: Mapping[str, Any]
    ) -> "Model":
        names = [ctypes.create_string_buffer(c_text(name)) for name in arrays]
        described = [describe(np.atleast_1d(to_numpy(array))) for array in arrays.values()]
        records = b"".join(
            struct.pack("P", ctypes.addressof(name)) + array.record
            for name, array in zip(names, described, strict=True)
        )
        handle = ModelHandle()
        context.call(lib.efv_import, settings_of(keywords), records, len(names), byref(handle))
        return cls(handle)

    def _adjusted(self, settings: Mapping[str, Any]) -> "Model":
        """Copy the model, with what efv_model_set may change."""
        given = {name: value for name, value in settings.items() if value is not None}
        if not given:
            return self
        model = Model.from_bytes(self.to_bytes())
        for name, value in given.items():
            Context().call(lib.efv_model_set, model, name.encode(), option_text(value))
        return model

    def save(self, path: StrPath) -> None:
        """Write a model file. Whatever happens, the old file or the new one is left whole."""
        Context().call(lib.efv_model_save, self, c_text(path))

    def to_bytes(self) -> bytes:
        """Return the bytes that `save` would write."""
        return bytes_from(Context(), lib.efv_model_to_bytes, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def __deepcopy__(self, _memo: object) -> "Model":
        return self

    def __repr__(self) -> str:
        return _display.model_text(self.info)

    def _repr_html_(self) -> str:
        return _display.titled("efv.Model", _display.model_tables(self.info))

    @cached_property
    def info(self) -> dict[str, Any]:
        """What `efv info --json` prints."""
        text = Owned()
        apply(DEFAULT_RUN, True, lib.efv_model_describe, self, byref(text))
        return parse_json(text)

    @cached_property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """Read-only views of the file's arrays, such as "channel0/mean"."""
        handle, offset = self._as_parameter_, NamedArray.array.offset
        return {
            entry.name.decode(): view(ctypes.addressof(entry) + offset, handle, writable=False)
            for entry in (pointer.contents for pointer in listed(lib.efv_model_array, handle))
        }

    def _first_channel(self) -> dict[str, NDArray[Any]]:
        split = ((name.partition("/"), array) for name, array in self.arrays.items())
        return {name: array for (folder, _, name), array in split if folder == "channel0"}

    def _is_brief(self, rows: float) -> bool:
        """A network may take any time, even over a small image."""
        return is_brief(rows, self.dimension) and "network" not in self.arrays

    def _encode(self, run: Run, inputs: Inputs) -> Rows:
        return self._rows(run, inputs, self.dimension, lib.efv_encode, lib.efv_encode_each)

    def _score(self, run: Run, inputs: Inputs) -> Rows:
        return self._rows(run, inputs, len(self.classes), lib.efv_score, lib.efv_score_each)

    def _assess(self, run: Run, inputs: Inputs) -> Rows:
        """Give each input's scores, and in one more column its familiarity."""
        return self._rows(run, inputs, len(self.classes) + 1, lib.efv_assess, lib.efv_assess_each)

    def _rows(self, run: Run, inputs: Inputs, width: int, fill: Any, stream: Any) -> Rows:
        count = len(inputs)
        rows = np.empty((count, width), np.float32)
        inputs.keep(rows)
        address = rows.ctypes.data
        failures: dict[int, str] = {}
        # Arrays seldom fail, so they first try the call that needs no callback or copy.
        if inputs.rows < math.inf:
            brief = self._is_brief(inputs.rows)
            try:
                apply(run, brief, fill, self, inputs, count, address)
                return rows, failures
            except InputError:
                pass

        def write(_user: int, index: int, values: int | None, failure: bytes) -> bool:
            if values:
                ctypes.memmove(address + index * rows.strides[0], values, width * rows.itemsize)
            else:
                rows[index] = np.nan
                failures[index] = os.fsdecode(failure)
            return True

        apply(run, False, stream, self, inputs, count, RowWriter(write), None)
        return rows, failures

    def _probabilities(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        result = np.empty_like(scores)
        arguments = self, scores.ctypes.data, len(scores), result.ctypes.data
        apply(DEFAULT_RUN, True, lib.efv_probabilities, *arguments)
        return result

    def _predicted(self, scores: NDArray[np.float32]) -> list[list[int]]:
        """List each row's predicted classes, best first."""
        ranking = (ctypes.c_size_t * len(self.classes))()
        start, stride = scores.ctypes.data, scores.strides[0]
        return [
            ranking[: lib.efv_rank(self, start + row * stride, ranking)]
            for row in range(len(scores))
        ]
