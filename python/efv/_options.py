"""Python keywords for the library's tables of settings and run options."""

import json
import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._library import lib, listed

# As scikit-learn calls them.
RENAMED = {"components": "n_components", "seed": "random_state", "starts": "n_init"}

# What a setting may need in order to have an effect, in the order of the flags EFV_FOR_*.
NEEDS = {
    "images": "images",
    "descriptors": "your own descriptors",
    "vectors": "making vectors",
    "answers": "giving labels",
    "classes": "a classifier",
    "anomaly": "finding anomalies",
    "mixtures": "models other than those of anomalies",
}
_ADJUSTABLE = 128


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
    return {RENAMED.get(k.name, k.name.replace("-", "_")): k for k in keywords}


SETTINGS = _keywords(lib.efv_setting)
RUN_OPTIONS = _keywords(lib.efv_run_option)
RECIPES = tuple(name.decode() for name in listed(lib.efv_recipe_name))
RUN_KEYWORDS = (*RUN_OPTIONS, "progress")
KEYWORDS = (*SETTINGS, *RUN_KEYWORDS)

_TRAITS = {keyword: lib.efv_setting_traits(s.name.encode()) for keyword, s in SETTINGS.items()}
ADJUSTABLE = tuple(k for k, traits in _TRAITS.items() if traits & _ADJUSTABLE)  # after a fit too


def unmet_needs(keyword: str, handles: Collection[str]) -> set[str]:
    """Name what an estimator lacks, such as "images", for a setting to apply to it."""
    needs = {need for bit, need in enumerate(NEEDS) if _TRAITS.get(keyword, 0) >> bit & 1}
    return needs.difference(handles, () if "anomaly" in handles else ["mixtures"])


def c_text(text: str | bytes | os.PathLike[Any]) -> bytes:
    """Encode text or a path for the library, which would read no further than a NUL."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded


def _for_json(value: object) -> object:
    if isinstance(value, np.floating):
        return float(str(value))  # so that float32's 0.3 is 0.3, as it is for a keyword
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a recipe holds numbers, text, lists and dicts, not {value!r}")


def option_text(value: Any) -> bytes:
    """Spell a value as it would be on the command line."""
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, np.random.RandomState):
        value = value.randint(2**31 - 1)
    elif isinstance(value, np.random.Generator):
        value = value.integers(2**31 - 1)
    elif isinstance(value, Mapping):
        value = json.dumps(value, default=_for_json)
    elif isinstance(value, list | tuple | range | np.ndarray):
        value = ",".join(map(str, np.ravel(value).tolist()))
    return c_text(value if isinstance(value, bytes | os.PathLike) else str(value))
