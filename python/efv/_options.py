"""Python keywords for the library's tables of settings and run options."""

import json
import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from ._library import lib, listed

_RENAMED = {"components": "n_components", "seed": "random_state"}  # as scikit-learn calls them

# What scikit-learn's users will try first.
_FOREIGN = {
    "max_iter": "iterations",
    "tol": "tolerance",
    "C": "c",
    "n_jobs": "threads",
    "n_init": "density",
    "reg_covar": "floor",
    "k": "n_components",
    "n_clusters": "n_components",
}


class Keyword(NamedTuple):
    """A setting or run option, under the name that the command line gives it."""

    name: str
    argument: str
    default: str
    help: str


def _keywords(function: Any) -> dict[str, Keyword]:
    options = (pointer.contents for pointer in listed(function))
    fields = ((o.name, o.argument, o.default, o.help) for o in options)
    keywords = (Keyword(*((text or b"").decode() for text in texts)) for texts in fields)
    return {_RENAMED.get(k.name, k.name.replace("-", "_")): k for k in keywords}


SETTINGS = _keywords(lib.efv_setting)
RUN_OPTIONS = _keywords(lib.efv_run_option)
RECIPES = tuple(name.decode() for name in listed(lib.efv_recipe_name))
RUN_KEYWORDS = (*RUN_OPTIONS, "progress")
ADJUSTABLE = ("range", "bands", "scale")  # the settings that a fitted model takes too
KEYWORDS = (*SETTINGS, *RUN_KEYWORDS)


def check_keywords(given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse an unknown keyword, suggesting the nearest."""
    known = tuple(known)
    for name in given:
        if name not in known:
            near = get_close_matches((_RENAMED | _FOREIGN).get(name, name), known, n=1)
            remedy = f"did you mean {near[0]!r}?" if near else "choose from " + ", ".join(known)
            raise ValueError(f"invalid parameter {name!r}; {remedy}")


def c_text(text: str | bytes | os.PathLike[Any]) -> bytes:
    """Encode text or a path for the library, which would read no further than a NUL."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded


def option_text(value: Any) -> bytes:
    """Spell a value as it would be on the command line."""
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, np.random.RandomState):
        value = value.randint(2**31 - 1)
    elif isinstance(value, np.random.Generator):
        value = value.integers(2**31 - 1)
    elif isinstance(value, Mapping):
        value = json.dumps(value)
    elif isinstance(value, list | tuple | range | np.ndarray):
        value = ",".join(map(str, np.ravel(value).tolist()))
    return c_text(value if isinstance(value, bytes | os.PathLike) else str(value))
