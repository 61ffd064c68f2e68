"""Calls into the library: contexts, errors, and Ctrl-C."""

import os
import queue
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from ctypes import byref
from functools import lru_cache
from typing import Any, TypeVar

from . import _errors
from ._library import (
    ContextHandle,
    Notice,
    Observer,
    Progress,
    SettingsHandle,
    lib,
    load_onnx_runtime,
)
from ._options import RUN_KEYWORDS, RUN_OPTIONS, SETTINGS, option_text

T = TypeVar("T")
Run = tuple[Any, ...]  # a value or None for each of RUN_KEYWORDS
DEFAULT_RUN: Run = (None,) * len(RUN_KEYWORDS)


def run_of(keywords: Mapping[str, Any]) -> Run:
    return tuple(map(keywords.get, RUN_KEYWORDS))


class _Caller:
    """The thread that waits for a long call, and runs the call's Python callbacks meanwhile.

    Python handles signals only between bytecodes of its main thread, so that thread must stay out
    of C. Users' code stays on it too, with its thread-local state and its exceptions.
    """

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._tasks = queue.SimpleQueue()
        self._abandoned: Future[Any] = Future()

    def ask(self, task: Callable[[], T]) -> T | None:
        """From the library's thread, have the caller run a task. None if it has given up."""
        reply: Future[T | None] = Future()
        self._tasks.put((task, reply))
        wait((reply, self._abandoned), return_when=FIRST_COMPLETED)
        return reply.result() if reply.done() else None

    def wait_for(self, call: Callable[[], int], cancel: Callable[[], None]) -> int:
        outcome: Future[int] = Future()

        def work() -> None:
            try:
                outcome.set_result(call())
            except BaseException as error:
                outcome.set_exception(error)
            self._tasks.put(None)

        worker = threading.Thread(target=work, name="efv")
        try:
            worker.start()
            self._serve()
        except BaseException:
            cancel()
            self._abandoned.set_result(None)
            # Inside a blocked read, the worker cannot notice. It holds the call's
            # arguments, so it can be left to end by itself.
            if worker.is_alive():
                worker.join(timeout=0.5)
            raise
        worker.join()
        return outcome.result()

    def _serve(self) -> None:
        while True:
            try:
                # A signal that lands on another thread does not end the wait.
                request = self._tasks.get(timeout=0.1)
            except queue.Empty:
                continue
            if request is None:
                return
            task, reply = request
            reply.set_result(task())


class Context:
    """An efv_context. It serves one call at a time."""

    def __init__(self, run: Run = DEFAULT_RUN) -> None:
        self._handle = ContextHandle(lib.efv_context_new())
        if not self._handle:
            raise MemoryError
        *values, progress = run
        # The callbacks do not refer to self: a cycle would delay freeing the context's buffers.
        notices: list[bytes] = []
        callers: list[_Caller] = []

        def report(_user: int, stage: bytes, done: int, total: int) -> None:
            if callers:
                callers[-1].ask(lambda: progress(stage.decode(), done, total))

        self._notices, self._callers = notices, callers
        self._observer = Observer(
            Progress() if progress is None else Progress(report),
            Notice(lambda _user, text: notices.append(text)),
        )
        lib.efv_context_observe(self._handle, self._observer)
        for option, value in zip(RUN_OPTIONS.values(), values, strict=True):
            if value is not None:
                self.call(lib.efv_context_set, option.name.encode(), option_text(value))

    def call(self, function: Any, *arguments: object) -> None:
        """Make a call that ends too soon to need interrupting."""
        status = function(self._handle, *arguments)
        if status or self._notices:
            self._finish(status)

    def call_long(self, function: Any, *arguments: object) -> None:
        """Make a call that Ctrl-C, or an exception in a callback, can stop."""
        caller = _Caller()
        self._callers[:] = [caller]
        status = caller.wait_for(
            lambda: function(self._handle, *arguments),
            lambda: lib.efv_context_cancel(self._handle, True),
        )
        self._callers.clear()
        self._finish(status)

    def ask_caller(self, task: Callable[[], T]) -> T | None:
        """In a callback of `call_long`, run a task on the thread that made the call."""
        return self._callers[-1].ask(task)

    def _finish(self, status: int) -> None:
        while self._notices:
            _errors.warn(os.fsdecode(self._notices.pop(0)))
        if status:
            raise _errors.EXCEPTIONS[status](os.fsdecode(lib.efv_context_message(self._handle)))


@lru_cache(maxsize=8)
def _idle_contexts(_run: Run) -> list[Context]:
    return []


def apply(run: Run, brief: bool, function: Any, *arguments: object) -> None:
    """Make a call on a context that is kept afterwards, with its working buffers.

    Taking it off a list, which is atomic, keeps it from other threads and from nested calls.
    """
    idle = _idle_contexts(run)
    try:
        context = idle.pop()
    except IndexError:
        context = Context(run)
    if brief and run[-1] is None:  # progress needs a waiting caller
        context.call(function, *arguments)
    else:
        context.call_long(function, *arguments)
    idle.append(context)


def _set_network(settings: SettingsHandle, network: Any) -> None:
    """Take a path, the bytes of an ONNX file, or a Model that holds one."""
    load_onnx_runtime()
    if isinstance(network, str | os.PathLike):
        apply(DEFAULT_RUN, False, lib.efv_settings_set, settings, b"network", option_text(network))
        return
    if hasattr(network, "arrays"):
        network = network.arrays.get("network", b"")
    data = memoryview(network).tobytes()
    apply(DEFAULT_RUN, False, lib.efv_settings_set_network, settings, data, len(data))


def settings_of(keywords: Mapping[str, Any]) -> SettingsHandle:
    """Gather the settings among some keywords."""
    handle = SettingsHandle()
    apply(DEFAULT_RUN, True, lib.efv_settings_new, byref(handle))
    for keyword, setting in SETTINGS.items():
        value = keywords.get(keyword)
        if value is not None and keyword == "network":
            _set_network(handle, value)
        elif value is not None:
            name, text = setting.name.encode(), option_text(value)
            apply(DEFAULT_RUN, True, lib.efv_settings_set, handle, name, text)
    return handle


# A child process may be given other cores, which a context counts when it is made.
os.register_at_fork(after_in_child=_idle_contexts.cache_clear)
