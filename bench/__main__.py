"""Times efv beside its peers, keeps the results, and writes them into docs/performance.md. The
status is 1 if a group could not run or gave a wrong result; a missed target is only reported."""

import argparse
import json
import os
import sys
from pathlib import Path

from bench import process, report
from bench.catalogue import GROUPS
from bench.pages import write_whole

# Where they are set, OpenBLAS can run at half its speed.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
PROBE = "bench/libbench_probe.so"


def folder(text: str) -> Path:
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    slow = " and ".join(name for name, group in GROUPS.items() if group.slow)
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add, root = parser.add_argument, process.ROOT
    add("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; default: all but {slow}")
    add("--size", type=float, default=1.0, help="shrink the large inputs to this fraction")
    add("--voc", type=folder, default=os.getenv("EFV_VOC") or None, help="default: $EFV_VOC")
    add("--kth", type=folder, default=os.getenv("EFV_KTH") or None, help="default: $EFV_KTH")
    add("--report-only", action="store_true", help="run nothing")
    add("--build", type=folder, default=root / "build", help="default: build")
    add("--results", type=folder, default=root / "build-results", help="default: build-results")
    add("--docs", type=folder, default=root / "docs", help="default: docs")
    options = parser.parse_args()
    for name in set(options.groups) - set(GROUPS):
        parser.error(f"there is no group '{name}'; --help lists them")
    if not 0 < options.size <= 1:
        parser.error("--size is above 0 and at most 1")
    if options.voc and not (options.voc / "JPEGImages").is_dir():
        parser.error(f"{options.voc} has no JPEGImages; give the VOC2007 folder")
    if options.kth and not any(options.kth.glob("*/*/*.png")):
        parser.error(f"{options.kth} has no CLASS/SAMPLE/*.png; give the KTH-TIPS2-a folder")
    if not (options.report_only or (options.build / PROBE).exists()):
        parser.error(f"{options.build} has no {PROBE}; run make bench")
    return options


def measure(name: str, options: argparse.Namespace) -> report.Record:
    environment = {key: value for key, value in os.environ.items() if key not in BLAS_OVERRIDES}
    environment["EFV_LIBRARY"] = str(options.build / PROBE)
    environment["PYTHONPATH"] = os.pathsep.join(map(str, (process.ROOT / "python", process.ROOT)))
    places = (options.build, options.results / "bench-cache", options.voc or "", options.kth or "")
    command = [sys.executable, "-m", "bench.worker", name, options.size, *places]
    outcome = process.run(command, environment | ONE_THREAD | GROUPS[name].environment)
    record: report.Record = json.loads(outcome.output)
    print(f"{name} ({outcome.wall_seconds:.0f} s)")
    for row in report.rows_of(record):
        print("  " + " | ".join([*report.cells(row), report.verdict(row)]), flush=True)
    return record


def main() -> int:
    options = parse_arguments()
    path = options.results / "bench.json"
    records = json.loads(path.read_text()) if path.exists() else {}
    names = options.groups or [name for name, group in GROUPS.items() if not group.slow]
    succeeded = True
    for name in [] if options.report_only else names:
        try:
            records[name] = measure(name, options)
            succeeded &= all(row.check.passed for row in report.rows_of(records[name]))
        except process.ProgramError as error:
            print(f"{name}: {error}", file=sys.stderr)
            records.pop(name, None)
            succeeded = False
        write_whole(path, json.dumps(records, indent=1))
    if records:
        report.write(records, options.docs)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
