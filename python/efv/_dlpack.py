"""Arrays that lie on an NVIDIA GPU, read through DLPack."""

import ctypes
import struct
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

_ON_GPU = (2, 13)  # kDLCUDA and kDLCUDAManaged
_LEGACY_DEFAULT_STREAM = 1
_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
# data, device type and number, rank, type code, bits and lanes, shape, strides, byte offset
_TENSOR = struct.Struct("PiiiBBHPPQ")

_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Exported(NamedTuple):
    address: int
    gpu: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes; all zero for C order
    capsule: object  # holds the memory, and gives it back when it is dropped


def is_on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _ON_GPU


def _integers(address: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f"{count}q", ctypes.string_at(address, 8 * count)) if count else ()


def export(value: Any) -> Exported:
    """Borrow an array. Its library makes the stream that efv waits for wait for its own."""
    current: AbstractContextManager[object] = nullcontext()
    if hasattr(value, "detach"):  # PyTorch, which converts faster on the GPU than efv on the host
        current = sys.modules["torch"].cuda.device(value.device)  # it exports from no other GPU
        value = value.detach() if value.requires_grad else value
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()
        if value.ndim and value.stride(-1) != 1:
            value = value.contiguous()
    with current:
        capsule = value.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    fields = _TENSOR.unpack(ctypes.string_at(_open_capsule(capsule, b"dltensor"), _TENSOR.size))
    data, _, gpu, rank, code, bits, lanes, shape_at, strides_at, offset = fields
    if code not in _KINDS or lanes != 1 or bits not in (8, 16, 32, 64):
        raise ValueError("efv cannot read this array's type on the GPU; convert it to float32")
    size, shape = bits // 8, _integers(shape_at, rank)
    steps = _integers(strides_at, rank) if strides_at else (0,) * rank
    # Wrapping as C does: CuPy divides negative strides as if they were unsigned.
    strides = tuple([ctypes.c_ssize_t(size * step).value for step in steps])
    # efv would read strides of zero as C order.
    if strides_at and not any(strides[-2:]) and all(shape) and max(shape[-2:], default=0) > 1:
        raise ValueError("the array on the GPU repeats one number by broadcasting; copy it")
    return Exported(data + offset, gpu, np.dtype(f"{_KINDS[code]}{size}"), shape, strides, capsule)
