"""Checks the layout that docs/architecture.md describes. Prints each fault, and fails if any."""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "src"
MOST_C_FILES = 20


def includes(path: Path) -> list[str]:
    return re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)


def layer_faults() -> Iterator[str]:
    [listed] = re.findall(r'set\(EFV_MODULES "(.+)"', (ROOT / "CMakeLists.txt").read_text())
    layers = listed.split(";")
    needs: dict[str, set[str]] = defaultdict(set)
    for path in SOURCE.rglob("*.[ch]"):
        name = path.relative_to(SOURCE)
        for header in map(Path, includes(path)):
            own, other = name.parts[0], header.parts[0]
            if own in layers and other != "efv" and other not in layers[: layers.index(own) + 1]:
                yield f"src/{name} includes {header}, of a later folder"
            if header.with_suffix("") != name.with_suffix(""):
                needs[str(name.with_suffix(""))].add(str(header.with_suffix("")))
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + ", ".join(error.args[1])


def size_faults() -> Iterator[str]:
    folders = Counter(path.parent for top in (SOURCE, ROOT / "cli") for path in top.rglob("*.c"))
    for folder, count in folders.items():
        if count > MOST_C_FILES:
            yield f"{folder.relative_to(ROOT)} has {count} C files; split it"


if __name__ == "__main__":
    sys.exit("\n".join([*layer_faults(), *size_faults()]) or 0)
