"""Data sets: inputs with their labels, groups and regions."""

import ctypes
from ctypes import byref
from typing import Any, TypedDict

from ._arrays import by_index
from ._context import Context
from ._inputs import PIXELS, Inputs
from ._library import DatasetHandle, DatasetOptions, lib
from ._options import c_text
from ._types import PATH_TYPES, Regions, StrPath


class DataOptions(TypedDict, total=False):
    """The keywords that say how a data set is read, as the command's options of the same names."""

    split: str | None  # the part to read, such as "test"
    boxes: bool  # take VOC's bounding boxes as masks
    path_column: str | None  # a manifest's columns, where they are not found by their names
    label_column: str | None
    group_column: str | None
    label_separator: str | None  # between the labels in one cell; "|" by default
    multilabel: bool  # an input may have no label or several, even if none has two


def refuse_options(options: DataOptions) -> None:
    """Refuse the keywords of a path where the inputs are listed."""
    if options.get("split") is not None or options.get("boxes"):
        raise ValueError("split and boxes are for a VOC root; see efv.Image for other boxes")
    if given := [name for name, value in options.items() if value]:
        raise ValueError(f"{given[0]} is for a data set that is given as a path, without y")


def open_dataset(
    context: Context, path: StrPath, *, learning_good: bool | None = None, **options: Any
) -> DatasetHandle:
    """Read a folder of class folders, a manifest or a VOC root, with efv_dataset_options.

    For a model of anomalies, `learning_good` says whether it is to learn or to be measured.
    """
    if not isinstance(options.get("groups"), str | None):
        raise ValueError("the groups of a folder or manifest are 'subfolder', 'column' or 'none'")
    fields = {
        name: bool(value) if name in ("boxes", "multilabel") else c_text(value)
        for name, value in options.items()
        if value is not None
    }
    dataset = DatasetHandle()
    arguments = c_text(path), byref(DatasetOptions(**fields))
    if learning_good is None:
        context.call_long(lib.efv_dataset_open, *arguments, byref(dataset))
    else:
        context.call_long(
            lib.efv_dataset_open_inspection, *arguments, learning_good, byref(dataset)
        )
    return dataset


def make_dataset(
    context: Context, inputs: Inputs, names: list[list[str]], groups: Any
) -> DatasetHandle:
    """Give each input the names of its classes, and its group."""
    ungrouped = isinstance(groups, str) and groups == "none"
    if ungrouped:
        groups = None
    elif isinstance(groups, str):
        raise ValueError(f"groups={groups!r} needs a folder or manifest; give a group per input")
    group_names = [None] * len(inputs) if groups is None else [c_text(str(g)) for g in groups]
    for what, count in ("labels", len(names)), ("groups", len(group_names)):
        if count != len(inputs):
            raise ValueError(f"there are {len(inputs)} inputs but {count} {what}")
    dataset = DatasetHandle()
    dataset.inputs = inputs
    context.call(lib.efv_dataset_new, byref(dataset))
    if ungrouped:
        lib.efv_dataset_ungroup(dataset)
    for index, (own, group) in enumerate(zip(names, group_names, strict=True)):
        labels = (ctypes.c_char_p * len(own))(*map(c_text, own))
        context.call(lib.efv_dataset_add, dataset, inputs.record(index), labels, len(own), group)
    return dataset


def set_regions(context: Context, dataset: DatasetHandle, regions: Regions | None) -> None:
    """Take a folder of masks, or a mask or None for each input."""
    if regions is None:
        return
    if isinstance(regions, PATH_TYPES):
        context.call_long(lib.efv_dataset_find_regions, dataset, c_text(regions))
        return
    masks, count = list(regions), lib.efv_dataset_count(dataset)
    if len(masks) != count:
        raise ValueError(f"there are {count} inputs but {len(masks)} regions")
    dataset.regions = [None if mask is None else Inputs([by_index(mask)], PIXELS) for mask in masks]
    for index, mask in enumerate(dataset.regions):
        context.call(lib.efv_dataset_set_region, dataset, index, mask)
