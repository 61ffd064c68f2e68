"""A mixture for EM to start from, made of the parameters that the user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._context import Context, run_of
from ._model import Model
from ._unlabelled import Fitter

Arrays = dict[str, NDArray[np.float64]]


def given_arrays(
    weights: ArrayLike | None,
    means: ArrayLike | None,
    precisions: ArrayLike | None,
    parameters: Mapping[str, ArrayLike] | None,
) -> Arrays:
    """Gather starting parameters under the library's names."""
    named = {"weights": weights, "mean": means, "var": precisions}
    given = {name: np.array(a, np.float64, ndmin=1) for name, a in named.items() if a is not None}
    if "var" in given:
        if not (given["var"] > 0).all():
            raise ValueError(
                "precisions_init must be above zero, K x D as the Gaussians are diagonal"
            )
        given["var"] = 1 / given["var"]
    for name, array in (parameters or {}).items():
        if name in given:
            raise ValueError(f"{name!r} is given both in parameters_init and by its own keyword")
        if not name.startswith("frame_"):  # floors and units come from the data at hand
            given[name] = np.array(array, np.float64, ndmin=1)
    return given


def given_start(fit: Fitter, settings: Mapping[str, Any], given: Arrays) -> Model:
    """Lay the given arrays over an ordinary start, which supplies the floors and what they lack."""
    counted = (len(array) for name, array in given.items() if name != "n" and "pca" not in name)
    if settings.get("n_components", "auto") == "auto":
        settings = {**settings, "n_components": next(counted, None)}
    ordinary = fit({**settings, "iterations": 0, "n_init": 1}, None)
    family = ordinary.info["recipe"]["channels"][0]["family"]
    arrays = ordinary._first_channel()
    own = [name for name in arrays if not name.startswith(("frame_", "pca_")) and name != "n"]
    for name, array in given.items():
        if name not in arrays:
            raise ValueError(f"the {family} family has no {name!r}; give parameters_init {own}")
        if array.shape != arrays[name].shape:
            raise ValueError(f"the starting {name!r} is {array.shape}, not {arrays[name].shape}")
    # The ordinary components are in another order than given ones, so only their average serves.
    weights, location = arrays["weights"], own[1]
    if location in given:
        for name in own[2:]:
            average = np.average(arrays[name], axis=0, weights=weights)
            arrays[name] = np.broadcast_to(average, arrays[name].shape)
        arrays["weights"] = np.full(len(weights), 1 / len(weights))
    whole = {**arrays, **given, "theta": ordinary.info["channels"][0]["theta"]}
    return Model._imported(Context(run_of(settings)), {**settings, "family": family}, whole)
