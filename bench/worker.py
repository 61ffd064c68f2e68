"""Runs one group and prints its record. It is a process of its own because BLAS reads its
environment once, and so that one group's memory does not count towards another's."""

import json
import platform
import re
import sys
import tempfile
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from bench.catalogue import GROUPS
from bench.workload import Workload


def processor() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']})"


def main(name: str, size: str, build: str, cache: str, voc: str, kth: str) -> None:
    group = GROUPS[name]
    module, function = group.function.split(".")
    run = getattr(import_module(f"bench.groups.{module}"), function)
    with tempfile.TemporaryDirectory() as scratch:
        sources = (Path(voc) if voc else None, Path(kth) if kth else None)
        load = Workload(Path(build), Path(cache), Path(scratch), *sources, float(size), group.isa)
        rows = list(run(load))
    hardware = f"{processor()}, {load.library.isa}"
    limits = [load.flops, load.bandwidth] if any(row.limit for row in rows) else None
    images = [
        "VOC 2007" if voc else "crops of scikit-image's photographs",
        "KTH-TIPS2-a" if kth else "crops of scikit-image's textures",
    ]
    record = {"hardware": hardware, "limits": limits, "images": images, "size": load.size}
    print(json.dumps({**record, "rows": [asdict(row) for row in rows]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
