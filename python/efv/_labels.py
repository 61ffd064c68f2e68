"""Python's labels and the library's class names.

A label's name is str(label), as a manifest would spell it. The library orders classes by name, so
that 10 comes before 2, while scikit-learn expects them in the order of the labels themselves.
"""

import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._library import BEST_CLASS
from ._model import Model

Form = Literal["single", "lists", "indicator"]

# The types that a model file can keep, and how those other than numbers come back from a name.
_TYPES = {"S", "U", *(np.dtype(code).name for code in "?bhiqBHIQefd")}
_READERS: dict[str, Callable[[str], Any]] = {
    "bool": "True".__eq__,
    "S": lambda name: name.encode(errors="surrogateescape"),
    "U": str,
}
_MOST_COLUMNS = 2**24


def name_of(label: Any) -> str:
    if isinstance(label, bytes):
        label = label.decode(errors="surrogateescape")
    if isinstance(label, float | np.floating):
        if not float(label).is_integer():
            raise ValueError(f"Unknown label type: {label} is continuous or missing, not a class")
        return str(int(label))
    if label is None or type(label).__name__ in ("NAType", "NaTType"):
        raise ValueError("a label is missing; leave out the inputs that have none")
    return unicodedata.normalize("NFC", str(label))  # as the library spells it


def class_index(model: Model, label: Any) -> int:
    """Find a label among the model's classes. None stands for the best."""
    if label is None:
        return BEST_CLASS
    names = [name_of(name) for name in model.classes]
    if name_of(label) not in names:
        raise ValueError(f"the model has no class {label!r}; see classes_")
    return names.index(name_of(label))


def _is_collection(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def _is_indicator(rows: list[Any]) -> bool:
    if any(isinstance(row, set | frozenset) for row in rows):
        return False
    widths = {len(row) for row in rows}
    return len(widths) == 1 and widths != {1} and all(v in (0, 1) for row in rows for v in row)


@dataclass(frozen=True, eq=False)
class Labels:
    """The classes as the user knows them, and the form in which they were given."""

    classes: NDArray[Any]
    form: Form

    @classmethod
    def of_model(cls, model: Model) -> "Labels":
        note = model.info.get("label_type")
        if note is None:
            return cls(np.array(model.classes), "lists" if model.multilabel else "single")
        try:
            labels = cls._noted(model, *note.split())
            labels.positions(model)
        except (KeyError, OverflowError, TypeError, ValueError):
            raise InputError(f"the model's classes are not of its label_type, {note!r}") from None
        return labels

    @classmethod
    def _noted(cls, model: Model, form: str, detail: str) -> "Labels":
        if form == "indicator" and int(detail) <= _MOST_COLUMNS:
            return cls(np.arange(int(detail)), "indicator")
        if detail not in _TYPES:
            raise ValueError
        read = _READERS.get(detail, int)
        classes = np.array(sorted(map(read, model.classes)), detail)
        return cls(classes, "lists" if model.multilabel else "single")

    @property
    def note(self) -> str:
        """The form and type, as a model file's `label_type` keeps them."""
        if self.form == "indicator":
            return f"indicator {len(self.classes)}"
        dtype = self.classes.dtype
        name = dtype.kind if dtype.kind in "SU" else dtype.name
        if name not in _TYPES:
            raise ValueError(f"a model file cannot keep labels of type {dtype}; use pickle")
        return f"{self.form} {name}"

    @classmethod
    def parse(cls, y: Any) -> tuple["Labels", list[list[str]]]:
        """Read labels, collections of labels or an indicator matrix; also give each row's names."""
        if hasattr(y, "toarray"):
            y = y.toarray()
        if hasattr(y, "__array__"):
            y = np.asarray(y)
            y = y[:, 0] if y.shape[1:] == (1,) else y
        rows = list(y)
        form: Form = "lists"
        if not any(map(_is_collection, rows)):
            rows, form = [[label] for label in rows], "single"
        elif not all(map(_is_collection, rows)):
            raise ValueError("y mixes labels with collections of labels; make each a collection")
        elif _is_indicator(rows):
            names = [[str(column) for column in np.flatnonzero(row)] for row in rows]
            return cls(np.arange(len(rows[0])), "indicator"), names
        elif isinstance(y, np.ndarray) and y.ndim == 2 and y.dtype.kind in "iuf":
            raise ValueError("a matrix of labels must hold only 0 and 1, with a column per class")
        names = [sorted(set(map(name_of, row))) for row in rows]
        labels = [label for row in rows for label in row]
        if len({isinstance(label, str | bytes) for label in labels}) > 1:
            raise ValueError("y mixes strings with other labels")
        classes = np.unique(labels)
        spellings = {name_of(label): place for place, label in enumerate(classes)}
        classes = classes[sorted(spellings.values())]  # one for each name, in any Unicode form
        # NumPy may have changed a label, as it does True among integers.
        if set(map(name_of, classes)) != {name for row in names for name in row}:
            raise ValueError("y mixes labels of different types")
        return cls(classes, form), names

    def positions(self, model: Model) -> list[int]:
        """For each of the model's classes, its index in `classes`."""
        index = {name_of(label): position for position, label in enumerate(self.classes)}
        return [index[name_of(name)] for name in model.classes]

    def present(self, predicted: list[list[int]]) -> NDArray[Any] | list[list[Any]]:
        """Turn rows of indices into the form of y. An empty row has no class, or failed."""
        if self.form == "lists":
            return [self.classes[row].tolist() for row in predicted]
        if self.form == "indicator":
            matrix = np.zeros((len(predicted), len(self.classes)), int)
            for flags, row in zip(matrix, predicted, strict=True):
                flags[row] = 1
            return matrix
        if all(predicted):
            return self.classes[[row[0] for row in predicted]]
        labels = self.classes.tolist()
        return np.array([labels[row[0]] if row else None for row in predicted], object)
