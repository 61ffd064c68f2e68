"""Descriptors that arrive in batches, which EM reads once for each iteration."""

import ctypes
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from ._arrays import NO_ARRAY, Described, describe, to_numpy
from ._context import Context
from ._library import BatchReader
from ._shapes import as_rows
from ._types import Batches

_END = object()


class _Recording:
    """Replays an iterator from a temporary file."""

    def __init__(self, source: Iterator[Any], file: IO[bytes]) -> None:
        self._source, self._file, self._recorded = source, file, 0

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        for _ in range(self._recorded):
            yield np.lib.format.read_array(self._file)
        for batch in self._source:
            array = describe(as_rows(to_numpy(batch))).owner
            np.lib.format.write_array(self._file, array)
            self._recorded += 1
            yield array


class _Passes:
    """Answers an efv_batch_reader's requests, and checks that each pass is as long as the first."""

    def __init__(self, start: Callable[[], Iterable[Any]]) -> None:
        self._start = start
        self._batches: Iterator[Any] = iter(())
        self._index = -1
        self._length: int | None = None
        self._current: Described | None = None

    def read(self, index: int) -> bytes:
        # The library looks at the first batch before it starts. Restarting for that would be slow,
        # and would lose the batch of a source that cannot restart.
        repeated, self._index = index == self._index, index
        if repeated and self._current:
            return self._current.record
        if index == 0:
            self._batches = iter(self._start())
        self._current = None  # frees the last batch before the next is made
        batch = next(self._batches, _END)
        if batch is not _END:
            self._current = describe(as_rows(batch))
            return self._current.record
        if self._length not in (None, index):
            raise ValueError(
                f"there were {self._length} batches at first and {index} when they were read "
                "again; give the same batches each time"
            )
        self._length = index
        return NO_ARRAY


@contextmanager
def batch_reader(context: Context, batches: Batches, check: Callable[[Any], Any]) -> Iterator[Any]:
    """Make the efv_batch_reader for a long call on the context. Batches pass through `check`."""
    with ExitStack() as stack:
        if isinstance(batches, Iterator):
            batches = _Recording(map(check, batches), stack.enter_context(tempfile.TemporaryFile()))
        passes = _Passes(lambda: map(check, batches() if callable(batches) else batches))

        def read(_user: int, index: int, destination: int) -> bool:
            record = context.ask_caller(lambda: passes.read(index))
            if record is not None:
                ctypes.memmove(destination, record, len(record))
            return record is not None

        yield BatchReader(read)
