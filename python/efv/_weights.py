"""scikit-learn's `class_weight` and `sample_weight`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._context import Context
from ._labels import Labels, name_of
from ._library import DatasetHandle, lib
from ._options import c_text
from ._types import ClassWeight


def with_balance(parameters: Mapping[str, Any]) -> Mapping[str, Any]:
    """Turn class_weight="balanced" into the library's setting."""
    class_weight = parameters.get("class_weight")
    if class_weight is None or isinstance(class_weight, Mapping):
        return parameters
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise ValueError(f'class_weight must be a dict, "balanced" or None, not {class_weight!r}')
    return {**parameters, "balance": True}


def one_for_each(sample_weight: Any, count: int) -> NDArray[np.float64]:
    """One number is the weight of every input."""
    weights = np.array(sample_weight, np.float64)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight needs one number an input, not the shape {weights.shape}")
    return weights if weights.ndim else np.full(count, weights)


def set_weights(
    context: Context,
    dataset: DatasetHandle,
    labels: Labels | None,
    class_weight: ClassWeight | None,
    sample_weight: Any,
) -> None:
    """Weigh a data set's classes and inputs."""
    if isinstance(class_weight, Mapping):
        given = {name_of(label): float(weight) for label, weight in class_weight.items()}
        present = set(map(name_of, labels.classes)) if labels else set()
        # A fold may lack a class. An unknown name is a mistake only if some class has no weight.
        for name in present if present and present <= given.keys() else given:
            context.call(lib.efv_dataset_set_class_weight, dataset, c_text(name), given[name])
    if sample_weight is None:
        return
    weights = one_for_each(sample_weight, lib.efv_dataset_count(dataset))
    context.call(lib.efv_dataset_set_weights, dataset, weights.ctypes.data, len(weights))
