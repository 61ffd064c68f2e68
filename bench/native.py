"""Calls into C with no Python inside the timed part. Workers load the efv package over the module
that bench/CMakeLists.txt builds, which is the library plus bench/probe.c."""

from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_double, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import efv
from bench.baseline import Array
from efv._context import Context, run_of
from efv._inputs import DESCRIPTORS, Inputs
from efv._library import Owned, lib


class MixtureHandle(Owned):
    release = lib.bench_mixture_free


def argument(value: object) -> object:
    match value:
        case np.ndarray():
            return value.ctypes.data_as(c_void_p)
        case int():
            return c_size_t(value)
        case float():
            return c_double(value)
        case str():
            return value.encode()
    return value


def bind(function: Any, *values: object) -> Callable[[], Any]:
    """Converts the arguments once, so that the call alone is timed."""
    return partial(function, *map(argument, values))


class Library:
    """One context."""

    def __init__(self, isa: str = "auto", threads: int = 1) -> None:
        self.context = Context(run_of({"isa": isa, "threads": threads}))

    @property
    def isa(self) -> str:
        lib.efv_context_isa.restype = c_char_p
        return str(lib.efv_context_isa(self.context._handle).decode())

    def bind(self, name: str, *values: object) -> Callable[[], None]:
        return bind(partial(self.context.call, lib[name]), *values)

    def encoder(
        self,
        model: efv.Model,
        items: Sequence[Array | Path],
        kind: int = DESCRIPTORS,
        repeats: int = 1,
    ) -> tuple[Callable[[], None], Array]:
        """A call, and the vectors that it fills."""
        vectors = np.empty((len(items), model.dimension), np.float32)
        inputs = Inputs(items, kind)
        return self.bind("bench_encode", model, inputs, len(items), vectors, repeats), vectors
