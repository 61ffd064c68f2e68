"""The types of what users pass. Generated constructors name them too."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import ArrayLike

StrPath: TypeAlias = str | os.PathLike[str]
PATH_TYPES = (str, os.PathLike)


class _HasInterface(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


class _HasDlpack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class _Random(Protocol):
    """NumPy's Generator and RandomState, whose module is slow to import."""

    def standard_normal(self) -> float: ...


Array: TypeAlias = ArrayLike | _HasInterface | _HasDlpack  # Pillow's images and tensors too


@dataclass(frozen=True, eq=False)
class Image:
    """An image, of which only a part may count.

    Parameters
    ----------
    source : path, array or Pillow image
        An array is height x width, with any channels or bands last.
    mask : path, array or Pillow image, optional
        Pixels count where it is not zero.
    boxes : array of shape (n, 4), optional
        Rows of left, top, right, bottom. Each is described as if it had been cut out.
    """

    source: StrPath | Array
    mask: StrPath | Array | None = None
    boxes: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Descriptors:
    """Marks an array as a set of descriptors, where it would be taken for pixels."""

    array: Array


Input: TypeAlias = StrPath | Array | Image | Descriptors
InputCollection: TypeAlias = Input | Iterable[Input] | Mapping[str, Array]
Batches: TypeAlias = Iterable[Array] | Callable[[], Iterable[Array]]
Targets: TypeAlias = ArrayLike | Iterable[Any]  # labels, collections of them, or a 0/1 matrix
Groups: TypeAlias = ArrayLike | Iterable[Any]  # or "subfolder", "column" or "none"
Regions: TypeAlias = StrPath | Iterable[StrPath | Array | None]  # a folder, or each one's mask
ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"]
Recipe: TypeAlias = StrPath | Mapping[str, Any]
Seed: TypeAlias = int | _Random
Progress: TypeAlias = Callable[[str, int, int], object]
