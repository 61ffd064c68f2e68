"""Paths, images and descriptor sets as efv_input records."""

import ctypes
import math
import os
import struct
from collections.abc import Iterable, Mapping
from ctypes import byref, c_size_t
from typing import Any

import numpy as np

from ._arrays import (
    NO_ARRAY,
    RECORD,
    Sets,
    by_index,
    describe,
    describe_tensors,
    is_array,
    is_pillow,
    to_numpy,
)
from ._context import DEFAULT_RUN, apply, run_of
from ._dlpack import is_on_gpu
from ._library import DatasetHandle, Owned, lib
from ._options import c_text
from ._shapes import as_sets, check_pixels, collection_of, flatten_map
from ._types import PATH_TYPES, Descriptors, Image, StrPath

FILE, PIXELS, DESCRIPTORS = range(3)

_GPU_SPEED = 64  # at the least, against one thread

# kind, path, array, boxes, box_count, mask_path, mask, set
_INPUT = struct.Struct(f"iP{RECORD.size}sPNP{RECORD.size}sN")
_ARRAY_ENDINGS = (".npy", ".npz")  # of the files that may hold many sets
_BOUNDS = ("offsets", "lengths")


def _may_list_many(path: StrPath) -> bool:
    return os.path.isdir(path) or os.fspath(path).lower().endswith(
        (".csv", ".tsv", *_ARRAY_ENDINGS)
    )


def holds_sets(value: object) -> bool:
    """Whether a value is a mapping of arrays, as numpy.load gives for an .npz file."""
    return isinstance(value, Mapping) and (
        hasattr(value, "zip") or any(name in value for name in ("descriptors", *_BOUNDS))
    )


def _descriptors_of(arrays: Mapping[str, Any]) -> Any:
    """Choose a member as the library does in an .npz file."""
    others = [name for name in arrays if name not in _BOUNDS]
    names = [name for wanted in ("descriptors", "x") for name in others if name.lower() == wanted]
    if not names and len(others) != 1:
        raise ValueError(f"there are {len(others)} arrays; name the one to use 'descriptors'")
    return arrays[(names or others)[0]]


class Inputs:
    """An array of efv_input with all that it points to. ctypes takes it as an argument."""

    def __init__(self, items: Iterable[Any], kind: int, *, expand: bool = False) -> None:
        """Take bare arrays to be of `kind`. With `expand`, an item may hold many sets."""
        self.rows = 0.0  # descriptors or pixels, as a measure of work; a file may hold any number
        self._kept: list[object] = []
        self._listed: DatasetHandle | None = None  # owns the paths that the library listed
        pack = self._pack_sets if expand else self._pack
        self._as_parameter_ = b"".join([pack(*pair, kind) for pair in enumerate(items)])

    def __len__(self) -> int:
        return len(self._as_parameter_) // _INPUT.size

    def keep(self, value: object) -> None:
        """Hold something for as long as a call uses these inputs, even an abandoned one."""
        self._kept.append(value)

    def record(self, index: int) -> bytes:
        return self._as_parameter_[index * _INPUT.size : (index + 1) * _INPUT.size]

    @classmethod
    def of(cls, X: Any, kind: int) -> "Inputs":
        """Take a collection of inputs, or one path, which may name a folder or a manifest."""
        if type(X) is list:
            tensors = describe_tensors(X) if kind == DESCRIPTORS else None
            return cls._on_gpu(tensors) if tensors else cls(X, kind, expand=True)
        if isinstance(X, PATH_TYPES):
            return cls._below(X)
        if isinstance(X, Image | Descriptors) or holds_sets(X) or is_pillow(X):
            return cls([X], kind, expand=True)
        X = collection_of(X, kind == PIXELS)
        if kind == DESCRIPTORS and is_array(X) and len(getattr(X, "shape", ())) in (3, 4):
            return cls([as_sets(X)], kind, expand=True)
        return cls(X, kind, expand=True)

    @classmethod
    def _on_gpu(cls, sets: Sets) -> "Inputs":
        inputs = cls((), DESCRIPTORS)
        packed = [_INPUT.pack(DESCRIPTORS, 0, one, 0, 0, 0, NO_ARRAY, 0) for one in sets.records]
        inputs._as_parameter_ = b"".join(packed)
        inputs.keep(sets.owner)
        inputs.rows = sets.rows / _GPU_SPEED + 16 * len(packed)
        return inputs

    @classmethod
    def _below(cls, path: StrPath) -> "Inputs":
        inputs = cls((), FILE)
        inputs._as_parameter_ = inputs._list(path, brief=not _may_list_many(path))
        return inputs

    def _list(self, path: StrPath, *, brief: bool) -> bytes:
        """Have the library list the inputs that a path stands for."""
        if self._listed is None:
            self._listed = DatasetHandle()
            apply(DEFAULT_RUN, True, lib.efv_dataset_new, byref(self._listed))
        first = lib.efv_dataset_count(self._listed)
        apply(DEFAULT_RUN, brief, lib.efv_dataset_add_path, self._listed, c_text(path))
        size = (lib.efv_dataset_count(self._listed) - first) * _INPUT.size
        self.rows = math.inf
        return ctypes.string_at(lib.efv_dataset_inputs(self._listed) + first * _INPUT.size, size)

    def _pack_sets(self, index: int, item: Any, kind: int) -> bytes:
        if type(item) is np.ndarray:  # the usual case, in which a microsecond counts
            return _INPUT.pack(kind, *self._path_or_array(item, kind), 0, 0, 0, NO_ARRAY, 0)
        if isinstance(item, PATH_TYPES) and os.fsdecode(item).lower().endswith(_ARRAY_ENDINGS):
            return self._list(item, brief=True)
        if holds_sets(item):
            return self._split(_descriptors_of(item), *map(item.get, _BOUNDS))
        return self._pack(index, item, kind)

    def _split(self, value: Any, *bounds: Any) -> bytes:
        """Have the library find the sets in an array, with their offsets and lengths or without."""
        value = value if is_on_gpu(value) else to_numpy(value)
        shape = tuple(value.shape)
        # An efv_array has three axes, so matrices go to the library as rows.
        array = describe(
            value.reshape(*shape[:2], shape[2] * shape[3]) if len(shape) == 4 else value
        )
        given = [None if bound is None else describe(to_numpy(bound)) for bound in bounds]
        device = RECORD.unpack(array.record)[-1]
        run = run_of({"device": f"cuda:{device - 1}"}) if device else DEFAULT_RUN
        block, count = Owned(), c_size_t()
        apply(run, True, lib.efv_split_sets, array, *given, byref(block), byref(count))
        records = ctypes.string_at(block, count.value * _INPUT.size)
        if len(shape) == 4:
            lengths = (RECORD.unpack(fields[2])[3] for fields in _INPUT.iter_unpack(records))
            return b"".join(self._pack(i, value[i, :n], DESCRIPTORS) for i, n in enumerate(lengths))
        self.keep(array)
        rows = math.prod(shape[:-1])
        self.rows += (rows / _GPU_SPEED if device else rows) + 16 * count.value
        return records

    def _pack(self, index: int, item: Any, kind: int) -> bytes:
        if item is None:  # as OpenCV gives for a file that it cannot read, or without keypoints
            remedy = (
                "for a set without descriptors, pass []" if kind == DESCRIPTORS else "leave it out"
            )
            raise ValueError(f"input {index} is None; {remedy}")
        mask = boxes = None
        if isinstance(item, Image):
            item, mask, boxes, kind = item.source, item.mask, item.boxes, PIXELS
        elif isinstance(item, Descriptors):
            item, kind = item.array, DESCRIPTORS
        elif is_pillow(item):
            kind = PIXELS
        mask = by_index(mask)
        if kind == PIXELS and mask is None and isinstance(item, np.ma.MaskedArray):
            item, mask = item.data, ~np.atleast_3d(np.ma.getmaskarray(item)).any(axis=2)
        path, array = self._path_or_array(item, kind)
        mask_fields = (0, NO_ARRAY) if mask is None else self._path_or_array(mask, PIXELS)
        box_fields = (0, 0) if boxes is None else self._boxes(boxes)
        return _INPUT.pack(FILE if path else kind, path, array, *box_fields, *mask_fields, 0)

    def _path_or_array(self, value: Any, kind: int) -> tuple[int, bytes]:
        if type(value) is not np.ndarray and isinstance(value, PATH_TYPES):
            text = ctypes.create_string_buffer(c_text(value))
            self.keep(text)
            self.rows = math.inf
            return ctypes.addressof(text), NO_ARRAY
        array = describe(value if kind == DESCRIPTORS else to_numpy(value))
        if array.shape == (0,) and kind == DESCRIPTORS:
            array = describe(np.empty((0, 0), np.float32))
        elif len(array.shape) == 3 and kind == DESCRIPTORS and array.shape[1] != array.shape[2]:
            array = describe(flatten_map(value if array.on_gpu else array.owner))
        elif len(array.shape) == 3 and kind == PIXELS:
            check_pixels(array.shape)
        self.keep(array)
        rows = array.shape[0] if kind == DESCRIPTORS else math.prod(array.shape[:2])
        work = rows / _GPU_SPEED if array.on_gpu else rows
        self.rows += work + 16  # even an empty set has a vector
        return 0, array.record

    def _boxes(self, value: Any) -> tuple[int, int]:
        boxes = np.ascontiguousarray(to_numpy(value), np.float32)
        if boxes.size and (boxes.ndim > 2 or boxes.shape[-1] != 4):
            raise ValueError(f"boxes are rows of left, top, right, bottom, not {boxes.shape}")
        self.keep(boxes)
        return boxes.ctypes.data, boxes.size // 4
