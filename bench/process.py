"""Runs a program and measures what it cost."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class ProgramError(Exception):
    """A program ended with a non-zero status."""


@dataclass(frozen=True)
class Outcome:
    output: str
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Outcome:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(words, stdout=output, stderr=errors, env=environment) as child:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        wall = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise ProgramError(
                f"{shlex.join(words)[:400]} ended with status {child.returncode}: "
                f"{errors.read()[-2000:].strip()}"
            )
        # Linux counts this process's peak as the child's too, so it is an upper bound.
        peak = usage.ru_maxrss * 1024
        return Outcome(output.read(), wall, usage.ru_utime + usage.ru_stime, peak)
