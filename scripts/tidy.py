"""Runs clang-tidy on C files in parallel. Usage: tidy.py BUILD_FOLDER FILE..."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(build: Path, files: list[str]) -> bool:
    # A kernel is compiled once for each instruction set; the last, which is the widest, will do.
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {entry["file"]: entry for entry in sorted(entries, key=is_widest)}
    # Without a CUDA toolkit, these have neither a command nor their headers.
    files = [f for f in files if Path(f).parent.name != "cuda" or os.path.abspath(f) in commands]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def check(file: str) -> bool:
            command = ["clang-tidy", "--quiet", "-p", folder, file]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                print(result.stdout + result.stderr, end="", flush=True)
            return result.returncode == 0

        return all(list(pool.map(check, files)))


def is_widest(entry: dict[str, str]) -> bool:
    return "EFV_ISA_SUFFIX=avx512" in entry["command"]


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]), sys.argv[2:]) else 1)
