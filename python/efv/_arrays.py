"""Arrays to and from efv_array. Every array that reaches the library passes through `describe`."""

import ctypes
import io
import struct
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._dlpack import export, is_on_gpu

# Packing is several times faster than filling a ctypes.Structure.
RECORD = struct.Struct("PiN3N3nN")  # data, type, rank, shape, strides, device
NO_ARRAY = bytes(RECORD.size)

_DTYPES = [np.dtype(code) for code in "?BbHhIiQqefd"]  # in the order of efv_type
_TYPES = {dtype: index for index, dtype in enumerate(_DTYPES)}


class Described(NamedTuple):
    """An efv_array and the object whose memory it points to. ctypes takes it as an argument."""

    record: bytes
    shape: tuple[int, ...]
    owner: Any
    on_gpu: bool = False

    @property
    def _as_parameter_(self) -> bytes:
        return self.record


def is_encoded(value: object) -> bool:
    """Whether a value seems to be a file's contents, or an open file."""
    return isinstance(value, bytes | bytearray | io.IOBase)


def refuse_encoded(value: object) -> NoReturn:
    raise TypeError(
        f"cannot take {type(value).__name__} as an input; pass a file's path as text, or decode "
        "its contents, as with PIL.Image.open(io.BytesIO(data)) or numpy.frombuffer"
    )


def is_array(value: Any) -> bool:
    if any(hasattr(value, name) for name in ("__array__", "__array_interface__", "__dlpack__")):
        return True
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def is_pillow(value: object) -> bool:
    return hasattr(value, "getbands")


def upright(picture: Any) -> Any:
    """Turn a Pillow image as its EXIF data asks, which is how its file would be read."""
    from PIL import ImageOps

    return ImageOps.exif_transpose(picture) if picture.getexif() else picture


def by_index(mask: Any) -> Any:
    """A mask with a palette counts by its indices, and not by their colours."""
    return np.asarray(upright(mask)) if getattr(mask, "mode", None) == "P" else mask


def to_numpy(value: Any) -> NDArray[Any]:
    """View an array of any library, copying only what NumPy cannot view."""
    if is_encoded(value):
        refuse_encoded(value)
    if hasattr(value, "toarray"):
        raise TypeError("sparse matrices are not supported; pass X.toarray()")
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError("the array has masked entries; remove their rows or fill them")
    if hasattr(value, "detach"):  # PyTorch
        value = value.detach().cpu()
        if value.is_floating_point() and str(value.dtype) not in _TORCH_FLOATS:
            value = value.float()
    elif is_pillow(value):
        value = upright(value)
        if value.mode not in _PLAIN_PILLOW_MODES:
            value = value.convert("RGBA" if value.has_transparency_data else "RGB")
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


_TORCH_FLOATS = ("torch.float16", "torch.float32", "torch.float64")  # those that NumPy has too
# In the others, the stored numbers are not grey or RGB levels: palette indices, CMYK, ...
_PLAIN_PILLOW_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F")


def _converted(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.dtype.kind in "SUmM" or array.dtype.names:
        raise ValueError(f"expected an array of numbers, not of {array.dtype}")
    native = array.dtype.newbyteorder("=")
    return array.astype(native if native in _TYPES else np.float64)


def _record(
    address: int,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    device: int,
) -> bytes:
    rank = len(shape)
    if not 1 <= rank <= 3:
        raise ValueError(f"expected an array with 1 to 3 axes, not one of shape {shape}")
    padding = (0,) * (3 - rank)
    return RECORD.pack(address, _TYPES[dtype], rank, *shape, *padding, *strides, *padding, device)


def describe(value: Any) -> Described:
    """Describe an array in host memory, or descriptors wherever they lie."""
    if type(value) is not np.ndarray:
        if isinstance(value, Described):
            return value
        if is_on_gpu(value):
            address, gpu, dtype, shape, strides, capsule = export(value)
            return Described(_record(address, dtype, shape, strides, 1 + gpu), shape, capsule, True)
        value = to_numpy(value)
    array = value if value.dtype in _TYPES else _converted(value)
    # Strides of zero, as in a broadcast scalar, would be read as C order.
    if not array.flags.aligned or not any(array.strides):
        array = array.copy()
    record = _record(array.ctypes.data, array.dtype, array.shape, array.strides, 0)
    return Described(record, array.shape, array)


class Sets(NamedTuple):
    """Sets of descriptors on a GPU, described together, as one by one would take longer than
    encoding them."""

    records: list[bytes]
    rows: int
    owner: Any


def describe_tensors(items: list[Any]) -> Sets | None:
    """Describe a list, if it holds only contiguous PyTorch matrices of one type on one GPU."""
    if not items or type(items[0]).__name__ != "Tensor" or not getattr(items[0], "is_cuda", False):
        return None
    first = items[0]
    kind, dtype, gpu = type(first), first.dtype, first.get_device()
    if first.element_size() < 4 or not all(
        type(t) is kind and t.dtype is dtype and t.get_device() == gpu and t.is_contiguous()
        for t in items
    ):
        return None
    shapes = [t.shape for t in items]
    if any(len(shape) != 2 for shape in shapes):
        return None
    # They share PyTorch's current stream, so one exchange waits for them all.
    code = _TYPES[export(first).dtype]
    records = [
        RECORD.pack(t.data_ptr(), code, 2, rows, width, 0, 0, 0, 0, 1 + gpu)
        for t, (rows, width) in zip(items, shapes, strict=True)
    ]
    return Sets(records, sum(rows for rows, _ in shapes), tuple(items))


class _Borrowed:
    """The library's memory, offered to NumPy together with the handle that keeps it alive."""

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__, self._owner = interface, owner


def view(address: int, owner: object, *, writable: bool) -> NDArray[Any]:
    """View the efv_array at an address."""
    data, type_index, rank, *fields = RECORD.unpack(ctypes.string_at(address, RECORD.size))
    shape, strides = tuple(fields[:rank]), tuple(fields[3 : 3 + rank])
    if 0 in shape:
        return np.empty(shape, _DTYPES[type_index])
    interface = {
        "version": 3,
        "data": (data, not writable),
        "typestr": _DTYPES[type_index].str,
        "shape": shape,
        "strides": strides if any(strides) else None,
    }
    return np.asarray(_Borrowed(interface, owner))
