"""Maps, which say what lies at each place of an image."""

import ctypes
import operator
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_float, c_int, c_size_t, c_void_p
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._context import Run, apply
from ._inputs import PIXELS, Inputs
from ._labels import class_index
from ._library import BEST_CLASS, Owned, declare, lib
from ._model import Model
from ._options import c_text
from ._types import Input, StrPath

Window = int | tuple[int, int] | Literal["whole"]

_CLASSES = 0  # the kind of map that has a score for each class
_WHOLE_IMAGE = c_size_t(-1).value

declare(
    {
        "map_image": (c_int, *[c_void_p] * 5),
        "map_evidence": (c_int, *[c_void_p] * 3, c_size_t, c_void_p, c_void_p),
        "image_map_free": (None, c_void_p),
        "draw_map": (c_int, *[c_void_p] * 4, c_size_t, c_bool, c_void_p, c_void_p),
        "save_map": (c_int, *[c_void_p] * 4, c_size_t, c_char_p),
    }
)


class _Anomaly(ctypes.Structure):
    _fields_ = (("box", c_float * 4), ("score", c_float), ("area", c_double))


class _Record(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("size", c_size_t * 2),
        ("window", c_size_t * 2),
        ("shape", c_size_t * 3),
        ("scores", POINTER(c_float)),
        ("classes", POINTER(ctypes.c_int32)),
        ("areas", POINTER(c_double)),
        ("data_area", c_double),
        ("pixel_area", c_double),
        ("anomaly_count", c_size_t),
        ("anomalies", POINTER(_Anomaly)),
        ("class_index", c_size_t),
        ("score", c_float),
        ("probability", c_float),
    )


class _Options(ctypes.Structure):
    _fields_ = (("window", c_size_t * 2), ("stride", c_size_t), ("exact", c_bool))


class _Handle(Owned):
    release = lib.efv_image_map_free


class Map(np.ndarray[Any, np.dtype[np.float32]]):
    """An array of scores, on a grid that covers an image evenly. A notebook shows its picture.

    It is rows x columns x classes, or rows x columns for anomaly and for evidence. Places that are
    masked or hold no data are NaN. Slices and results of arithmetic are plain arrays.

    Attributes
    ----------
    classes : list
        The labels, in the order of the last axis.
    indices : ndarray of shape (rows, columns), or None for evidence
        Each place's index into `classes`; -1 where it has no class, and -2 where it has no data.
    areas : dict
        The pixels of each label and, under None, any that have no class.
    pixel_area : float
        The area of a pixel of a projected GeoTIFF, in its units; or else NaN.
    boxes : ndarray of shape (n, 5)
        Each anomaly's left, top, right, bottom and score, the highest first.
    image_size, window : (int, int)
        Widths and heights in pixels.
    label, score : label or None, float
        For evidence, the class and the whole image's score for it.
    """

    classes: list[Any]
    indices: NDArray[np.int32] | None
    areas: dict[Any, float]
    pixel_area: float
    boxes: NDArray[np.float32]
    image_size: tuple[int, int]
    window: tuple[int, int]
    label: Any
    score: float
    _run: Run
    _source: tuple[Model, Inputs, _Handle]

    @classmethod
    def _of(cls, record: _Record, classes: list[Any], positions: NDArray[np.intp]) -> "Map":
        """Class k of the model is classes[positions[k]]."""
        scores = np.ctypeslib.as_array(record.scores, tuple(record.shape))
        order = np.argsort(positions) if record.kind == _CLASSES else 0
        made = scores.take(order, axis=2).view(cls)
        made.classes, made.indices, made.areas = classes, None, {}
        if record.classes:
            best = np.ctypeslib.as_array(record.classes, scores.shape[:2])
            made.indices = np.append(positions, [-2, -1]).astype(np.int32)[best]
            *areas, rest = record.areas[: len(classes) + 1]
            made.areas = {classes[positions[k]]: areas[k] for k in np.argsort(positions)}
            made.areas |= {None: rest} if rest else {}
        anomalies = record.anomalies[: record.anomaly_count]
        made.boxes = np.array([[*a.box, a.score] for a in anomalies], np.float32).reshape(-1, 5)
        made.pixel_area, made.score = record.pixel_area, record.score
        made.image_size, made.window = tuple(record.size), tuple(record.window)
        made.label = None
        if record.class_index != BEST_CLASS:
            made.label = classes[positions[record.class_index]]
        return made

    def _arguments(self, label: Any) -> tuple[Any, ...]:
        if not hasattr(self, "_source"):
            raise ValueError("this is a copy or a view of a map, and has only its scores")
        return *self._source, class_index(self._source[0], label)

    def save(self, path: StrPath, label: Any = None) -> None:
        """Write the file that the `efv` command would.

        Parameters
        ----------
        path : path
            Ends with .png or .jpg for a picture, .tif for each pixel's class, or .npy for the
            scores. In the last two, classes have the order of ``model_.classes``.
        label : label, optional
            The one class that a picture is to show.
        """
        arguments = self._arguments(label)
        apply(self._run, False, lib.efv_save_map, *arguments, c_text(path))

    def _repr_png_(self) -> bytes | None:
        if not hasattr(self, "_source"):
            return None
        data, size = Owned(), c_size_t()
        arguments = *self._arguments(None), False, byref(data), byref(size)
        apply(self._run, False, lib.efv_draw_map, *arguments)
        return ctypes.string_at(data, size.value)

    def __getitem__(self, key: Any) -> Any:
        return self.view(np.ndarray)[key]

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False, /) -> Any:
        plain = array.view(np.ndarray)
        return plain if plain.ndim else plain[()]

    def argmax(self, *arguments: Any, **keywords: Any) -> Any:
        return self.view(np.ndarray).argmax(*arguments, **keywords)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.view(np.ndarray).__reduce_ex__(protocol)


def _pixels(name: str, value: Any) -> int:
    if not 1 <= operator.index(value) < 2**31:
        raise ValueError(f"{name} must be a number of pixels from 1 up, not {value}")
    return int(value)


def _window_sides(window: Window | None) -> tuple[int, int]:
    if window is None:
        return 0, 0
    if isinstance(window, str):
        if window != "whole":
            raise ValueError(f"window must be a width, (width, height) or 'whole', not {window!r}")
        return _WHOLE_IMAGE, 0
    if np.ndim(window) == 0:
        return _pixels("window", window), 0
    width, height = np.ravel(window)
    return _pixels("window", width), _pixels("window", height)


class MapMaker:
    """The methods of estimators of images that say where."""

    def _map_classes(self: Any) -> tuple[list[Any], NDArray[np.intp]]:
        if hasattr(self, "_positions"):
            return self.classes_.tolist(), np.asarray(self._positions, np.intp)
        return list(self._model.classes), np.arange(len(self._model.classes))

    def _make_map(self: Any, function: Any, image: Input, *arguments: object) -> Map:
        model, inputs, handle = self._model, Inputs([image], PIXELS), _Handle()
        apply(self._run, False, function, model, inputs, *arguments, byref(handle))
        made = Map._of(ctypes.cast(handle, POINTER(_Record)).contents, *self._map_classes())
        made._run, made._source = self._run, (model, inputs, handle)
        return made

    def map(
        self,
        image: Input,
        *,
        window: Window | None = None,
        stride: int | None = None,
        exact: bool = False,
    ) -> Map:
        """Score each place of an image of any size.

        Parameters
        ----------
        image : path, array, Pillow image or Image
            A large file is read in parts. An `Image` may have a mask.
        window : int, (int, int) or "whole", optional
            The width, or width and height, of the part of this image that shows as much as one
            training image. By default that is their size.
        stride : int, optional
            Pixels from one window to the next; by default, a quarter of a classifier's window.
        exact : bool
            Describe each window by itself, as if it had been cut out. That takes several times as
            long, and is more often right where classes meet.
        """
        step = 0 if stride is None else _pixels("stride", stride)
        options = _Options(_window_sides(window), step, bool(exact))
        return self._make_map(lib.efv_map_image, image, byref(options))

    def evidence(self: Any, image: Input, label: Any = None) -> Map:
        """Map what an image's score for a label, by default the best, rests on."""
        made: Map = self._make_map(
            lib.efv_map_evidence, image, class_index(self._model, label), None
        )
        return made
