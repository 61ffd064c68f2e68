"""What an array's shape says that it holds, and what to pass instead where that is in doubt."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from ._arrays import is_array, is_encoded, refuse_encoded, to_numpy
from ._dlpack import is_on_gpu
from ._errors import InputError, warn

T = TypeVar("T")
_MOST_COLOURS = 4  # red, green, blue and alpha


def collection_of(X: Any, pixels: bool) -> Any:
    """Give X as something whose items are inputs."""
    if is_encoded(X):
        refuse_encoded(X)
    if is_array(X) and not hasattr(X, "__array__") and not is_on_gpu(X):
        X = to_numpy(X)  # a bare buffer, which may have no rows to iterate over
    shape = tuple(getattr(X, "shape", ()))
    if shape[1:] == (1,) and to_numpy(X).dtype.kind in "OU":  # one column of a table
        return to_numpy(X)[:, 0]
    one_image = pixels and len(shape) == 3 and min(shape[1:]) <= _MOST_COLOURS
    if len(shape) == 2 or one_image:
        raise ValueError(
            f"expected several inputs, but an array of shape {shape} looks like one; "
            "pass [X] if it is, or list(X) if it is not"
        )
    if pixels and len(shape) == 3 and (shape[0] == 3 or shape[1] >= 8 * shape[2]):
        warn(
            f"taking an array of shape {shape} for {shape[0]} grey images, as list(X) would; if it "
            "is one image, put its channels last and pass [X]"
        )
    if not isinstance(X, Iterable) and not hasattr(X, "__getitem__"):
        raise TypeError(f"expected a list of paths or arrays, or a folder, not {X!r}")
    return X


def as_rows(X: T) -> T:
    """Refuse a stack or map where the rows of one set are needed."""
    shape = tuple(getattr(X, "shape", ()))
    if len(shape) > 3 or (len(shape) == 3 and shape[1] != shape[2]):
        raise InputError(
            f"expected N x D rows or N x D x D matrices, not an array of shape {shape}; if its "
            f"last axis holds the descriptors, reshape it to (-1, {shape[-1]})"
        )
    return X


def check_pixels(shape: tuple[int, ...]) -> None:
    if shape[0] in (1, 3) and min(shape[1:]) > 4 * _MOST_COLOURS:
        raise ValueError(
            f"an image of shape {shape} seems to have its channels first; put them last, as with "
            "np.moveaxis(image, 0, -1) or tensor.permute(1, 2, 0)"
        )


def _check_map(height: int, width: int, depth: int) -> None:
    """A map whose first axis is its longest, or whose last two match, is likely D x H x W."""
    shape = f"{height} x {width} x {depth}"
    if depth <= _MOST_COLOURS and width != depth:
        raise ValueError(
            f"an array of {shape} looks like pixels; wrap an image in efv.Image, or reshape a map "
            "of descriptors to (height * width, D)"
        )
    if width == depth or height > max(width, depth):
        raise ValueError(
            f"an array of {shape} is neither symmetric matrices nor plainly a map of height x "
            "width x D; move the channels last if they are first, and then reshape each map to "
            "(height * width, D)"
        )


def flatten_map(array: Any) -> Any:
    """Turn the last three axes, height x width x D, into rows of descriptors."""
    *batch, height, width, depth = array.shape
    _check_map(height, width, depth)
    return array.reshape(*batch, height * width, depth)


def _holds_matrices(X: Any) -> bool:
    if X.shape[2] != X.shape[3]:
        return False
    if is_on_gpu(X) or 0 in X.shape:
        return True
    # Loosely, so that the library is the one to say what is wrong with a matrix.
    first = to_numpy(X[0, :8]).astype(float)
    with np.errstate(invalid="ignore"):
        return not np.abs(first - first.swapaxes(1, 2)).sum() > 0.1 * np.abs(first).sum()


def as_sets(X: Any) -> dict[str, Any]:
    """Take S x N x D, S x N x D x D matrices, or S x height x width x D maps."""
    if len(X.shape) == 3 or _holds_matrices(X):
        return {"descriptors": X}
    rows = flatten_map(X if is_on_gpu(X) else to_numpy(X))
    return {"descriptors": rows, "lengths": np.full(len(rows), rows.shape[1])}  # none is padding
