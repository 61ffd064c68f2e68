"""Finding the inputs that are most alike."""

import ctypes
import operator
import os
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import describe, to_numpy
from ._context import Context, apply, run_of, settings_of
from ._errors import InputError, not_fitted
from ._estimator import Estimator, model_of
from ._index_parameters import IndexParameters
from ._inputs import DESCRIPTORS, PIXELS, Inputs
from ._keywords import check_keywords
from ._library import ModelHandle, Owned, declare, lib
from ._model import Model, bytes_from, call_loading, is_brief
from ._options import ADJUSTABLE, RUN_KEYWORDS, c_text
from ._types import InputCollection, StrPath

T = TypeVar("T", bound="Index")


class _Summary(ctypes.Structure):
    _fields_ = tuple(
        (name, c_size_t) for name in ("count", "dimension", "learned_from", "encoded", "forgotten")
    )


_P, _SIZE = c_void_p, c_size_t
declare(
    {
        "reduce": (c_int, _P, _P, _P, _P, _SIZE, _P),
        "index_build": (c_int, _P, _P, _P, _SIZE, _P, _P),
        "index_from_vectors": (c_int, _P, _P, _P),
        "index_load": (c_int, _P, c_char_p, _P),
        "index_save": (c_int, _P, _P, c_char_p),
        "index_from_bytes": (c_int, _P, _P, _SIZE, _P),
        "index_to_bytes": (c_int, _P, _P, _P, _P),
        "index_free": (None, _P),
        "index_summarize": (POINTER(_Summary), _P),
        "index_model": (_P, _P),
        "index_path": (c_char_p, _P, _SIZE, _P),
        "index_vectors": (c_int, _P, _P, _SIZE, _SIZE, _P),
        "search_vectors": (c_int, _P, _P, _P, _SIZE, _SIZE, _P),
        "search_neighbours": (c_int, _P, _P, _SIZE, _SIZE, _SIZE, _P),
        "search_duplicates": (c_int, _P, _P, _P),
    }
)
_MATCH = np.dtype([("item", np.intp), ("similarity", np.float32)], align=True)


class _Handle(Owned):
    release = lib.efv_index_free


class _LentModel(ModelHandle):
    """The model inside an index, which it keeps alive."""

    index: _Handle

    def __del__(self) -> None:
        pass


class _Items:
    """An efv_index, which never changes."""

    def __init__(self, context: Context, function: Any, *arguments: object) -> None:
        self._as_parameter_ = _Handle()
        call_loading(context, function, *arguments, byref(self._as_parameter_))
        self.summary: _Summary = lib.efv_index_summarize(self).contents

    def model(self) -> Model | None:
        lent = _LentModel(lib.efv_index_model(self))
        lent.index = self._as_parameter_
        return Model(lent) if lent else None

    @cached_property
    def paths(self) -> NDArray[np.object_]:
        paths, number = np.empty(self.summary.count, object), c_size_t()
        for item in range(len(paths)):
            path = os.fsdecode(lib.efv_index_path(self, item, byref(number)) or b"")
            paths[item] = f"{path}#{number.value - 1}" if number.value else path
        paths.flags.writeable = False
        return paths

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (bytes_from(Context(), lib.efv_index_to_bytes, self),)

    def __deepcopy__(self, _memo: object) -> "_Items":
        return self


def _from_bytes(data: bytes) -> _Items:
    return _Items(Context(), lib.efv_index_from_bytes, data, len(data))


def is_index(path: StrPath) -> bool:
    """Whether a file looks like an index. Whatever is wrong with it is left for loading to say."""
    import zipfile  # which is slow to import

    if not os.path.isfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "index/high.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


class Matches(NamedTuple):
    """A row for each query, with its best match first. A query that has failed has -1 and NaN."""

    items: NDArray[np.intp]
    similarities: NDArray[np.float32]


class Index(IndexParameters, Estimator):
    """A collection in which to find the images, or sets of descriptors, that resemble a query.

    It needs no labels. Inputs are as for a `FisherVector`, and images are described by the recipe
    "search" unless something else is asked for. Items are numbered in the order of the inputs.

    Attributes
    ----------
    model_ : Model
        What makes the short vectors.
    paths_ : ndarray of str
        Each item's path. Set N of a file is ``FILE#N``, and an array is ``#`` and its place.
    vectors_ : ndarray of shape (items, reduce)
        The vectors that are compared, of unit length.

    Examples
    --------
    >>> import efv
    >>> index = efv.Index().fit("train/wood")
    >>> items, similarities = index.search(index.paths_[2], top=3)
    >>> items.shape, int(items[0, 0])
    ((1, 3), 2)
    """

    _handles = ("images", "descriptors", "vectors")
    _positional = ("recipe",)
    _usual_recipe = "search"

    vocabulary: Model | Estimator | StrPath | None = None
    """A fitted estimator, Model or path whose vocabulary is reused, with any whitening."""

    def fit(self: T, X: InputCollection, y: object = None) -> T:
        """Index a collection: a folder, a manifest, or a list of inputs."""
        return self._build(X, None)

    def update(self: T, X: InputCollection) -> T:
        """Index the whole collection as it is now, encoding only what is new or changed."""
        return self._build(X, getattr(self, "_items_", None))

    def _build(self: T, X: InputCollection, previous: _Items | None) -> T:
        vocabulary = model_of(self.vocabulary)
        inputs = _inputs_for(previous.model() if previous else vocabulary, X)
        inputs.keep((vocabulary, previous))
        handles = (
            given._as_parameter_ if given else c_void_p() for given in (vocabulary, previous)
        )
        options = (c_void_p * 4)(*handles)  # an efv_index_options
        arguments = settings_of(self._settings()), inputs, len(inputs), options
        return self._hold(_Items(self._context(), lib.efv_index_build, *arguments))

    def _hold(self: T, items: _Items) -> T:
        self._items_ = items
        vars(self).pop("model_", None)
        model = items.model()
        return self._adopt(model) if model else self

    @classmethod
    def from_vectors(cls: type[T], vectors: ArrayLike, **run_options: Any) -> T:
        """Index rows of your own by their directions. Query them with `search_vectors`."""
        check_keywords(run_options, RUN_KEYWORDS)
        index = cls._with(**run_options)
        rows = describe(to_numpy(vectors))
        return index._hold(_Items(index._context(), lib.efv_index_from_vectors, rows))

    @classmethod
    def from_model(cls: type[T], model: Model, **run_options: Any) -> T:
        """Return an index that is yet to be fitted, with this model as its vocabulary."""
        return cls._with(vocabulary=model, **run_options)

    @classmethod
    def load(cls: type[T], path: StrPath, **run_options: Any) -> T:
        """Read an index file, such as `efv index` writes.

        The keywords are run options, such as `threads`, or the queries' `range`, `bands` and
        `scale`.
        """
        check_keywords(run_options, (*RUN_KEYWORDS, *ADJUSTABLE))
        adjustments = {name: run_options.pop(name, None) for name in ADJUSTABLE}
        index = cls._with(**run_options)
        index._hold(_Items(index._context(), lib.efv_index_load, c_text(path)))
        if any(value is not None for value in adjustments.values()):
            index._adopt(index._encoder._adjusted(adjustments))
        return index

    def save(self, path: StrPath) -> None:
        """Write an index file. Whatever happens, the old file or the new one is left whole."""
        self._context().call_long(lib.efv_index_save, self._items, c_text(path))

    def search(self, X: InputCollection, top: int = 10) -> Matches:
        """Find the `top` items, or all, that are most like each query. One may find itself."""
        vectors, failures = self._encoder._encode(self._run, _inputs_for(self._encoder, X))
        failed = list(failures)
        vectors[failed] = 0
        matches = self.search_vectors(vectors, top)
        matches.items[failed], matches.similarities[failed] = -1, np.nan
        return self._unless_failed(matches, failures)

    def search_vectors(self, vectors: ArrayLike, top: int = 10) -> Matches:
        """Do the same for queries that are short vectors already, one or a row each."""
        rows = np.ascontiguousarray(np.atleast_2d(to_numpy(vectors)), np.float32)
        summary = self._items.summary
        if rows.shape[1:] != (summary.dimension,):
            raise InputError(
                f"the queries have the shape {rows.shape}, but the index's vectors have "
                f"{summary.dimension} entries"
            )
        return self._match(lib.efv_search_vectors, rows.ctypes, len(rows), top, summary.count)

    def neighbours(self, top: int = 10) -> Matches:
        """Find the `top` other items that are most like each item."""
        count = self._items.summary.count
        return self._match(lib.efv_search_neighbours, 0, count, top, count - 1)

    def _match(self, function: Any, queries: object, count: int, top: int, most: int) -> Matches:
        if operator.index(top) < 1:
            raise ValueError(f"top must be at least 1, not {top}")
        found = np.empty((count, min(top, most)), _MATCH)
        summary = self._items.summary
        brief = is_brief(found.size) and is_brief(count, summary.count * summary.dimension)
        apply(self._run, brief, function, self._items, queries, *found.shape, found.ctypes)
        return Matches(found["item"].copy(), found["similarity"].copy())

    def duplicates(self) -> list[list[int]]:
        """Return the groups of items that are near-copies of each other."""
        firsts = np.empty(self._items.summary.count, np.intp)
        self._context().call_long(lib.efv_search_duplicates, self._items, firsts.ctypes)
        groups: dict[int, list[int]] = {}
        for item in np.flatnonzero(firsts != np.arange(len(firsts))).tolist():
            groups.setdefault(int(firsts[item]), []).append(item)
        return [[first, *others] for first, others in sorted(groups.items())]

    @property
    def paths_(self) -> NDArray[np.object_]:
        """Each item's path."""
        return self._items.paths

    @property
    def vectors_(self) -> NDArray[np.float32]:
        """A new array of the items' vectors."""
        summary = self._items.summary
        rows = np.empty((summary.count, summary.dimension), np.float32)
        brief = is_brief(*rows.shape)
        apply(self._run, brief, lib.efv_index_vectors, self._items, 0, len(rows), rows.ctypes)
        return rows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_items_")

    @property
    def _items(self) -> _Items:
        try:
            return self._items_
        except AttributeError:
            raise not_fitted(self) from None

    @property
    def _encoder(self) -> Model:
        if self._items and not hasattr(self, "model_"):
            raise ValueError("the index was made from vectors; query it with search_vectors")
        return self.model_


def _inputs_for(model: Model | None, X: InputCollection) -> Inputs:
    return Inputs.of(X, PIXELS if model and model.info["images"] else DESCRIPTORS)


def reduce(
    vocabulary: Model | Estimator | StrPath, X: InputCollection, entries: int, **run_options: Any
) -> Model:
    """Add a whitening to a vocabulary that exists already, such as an imported one.

    Parameters
    ----------
    vocabulary : fitted estimator, Model or path
        What makes the long vectors.
    X : inputs
        To learn from; up to 2,048 are read.
    entries : int
        The length of the short vectors. `FisherVector.from_model` gives them.
    **run_options
        Such as `threads`.
    """
    check_keywords(run_options, RUN_KEYWORDS)
    model = model_of(vocabulary)
    if model is None:
        raise TypeError("reduce needs a vocabulary; without one, use FisherVector(reduce=N)")
    inputs = _inputs_for(model, X)
    arguments = settings_of({"reduce": entries}), model, inputs, len(inputs)
    return Model._made_by(Context(run_of(run_options)), lib.efv_reduce, *arguments)
