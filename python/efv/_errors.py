"""The library's statuses as exceptions, and its notices as warnings."""

import sys
import warnings
from functools import cache
from typing import Any


class InputError(ValueError):
    """Data that is damaged, outside the family's support or past a limit."""


class FailedInputsError(InputError):
    """Some inputs had no result. The others were finished.

    `failures` maps each one's index to its message, and `result` is what the call would have
    returned with `skip_unreadable=True`.
    """

    def __init__(self, failures: dict[int, str], result: Any) -> None:
        super().__init__(failures, result)
        self.failures, self.result = failures, result

    def __str__(self) -> str:
        first, *others = self.failures.values()
        return f"{first} (and {len(others)} more: see .failures)" if others else first


class UnavailableError(RuntimeError):
    """A part that is loaded on demand is missing: CUDA, MPI or ONNX Runtime."""


class Notice(UserWarning):
    """Something that the library did and the user should know, such as lowering K."""


class ConvergenceWarning(Notice):
    """EM reached its limit of iterations first. A filter for scikit-learn's also catches it."""


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's, in programs that have not imported it."""


USAGE, INPUT, SYSTEM, MEMORY, UNAVAILABLE, CANCELLED = range(1, 7)
EXCEPTIONS: dict[int, type[Exception]] = {
    USAGE: ValueError,
    INPUT: InputError,
    SYSTEM: OSError,
    MEMORY: MemoryError,
    UNAVAILABLE: UnavailableError,
    CANCELLED: RuntimeError,
}


def not_fitted(estimator: object) -> Exception:
    exceptions = sys.modules.get("sklearn.exceptions")
    kind: type[Exception] = exceptions.NotFittedError if exceptions else NotFittedError
    return kind(f"this {type(estimator).__name__} is not fitted yet; call fit or load first")


@cache
def _both(ours: type[Notice], theirs: type[Warning]) -> type[Warning]:
    return type(ours.__name__, (ours, theirs), {})


def _category(text: str) -> type[Warning]:
    if not text.startswith("EM has not converged"):
        return Notice
    exceptions = sys.modules.get("sklearn.exceptions")
    return (
        _both(ConvergenceWarning, exceptions.ConvergenceWarning)
        if exceptions
        else ConvergenceWarning
    )


def warn(text: str) -> None:
    """Issue a notice, attributed to the nearest caller outside the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, _category(text), stacklevel=level)
