"""Running the program, and the data that the tests share."""

import csv
import io
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
EFV = Path(os.environ.get("EFV", ROOT / "build" / "efv")).resolve()
GOLDEN = ROOT / "tests" / "golden"
PATIENCE = 300  # seconds after which a run counts as hung


def command(*arguments):
    return [str(EFV), *map(str, arguments)]


def run(*arguments, status=0, launcher=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    result = subprocess.run(
        [*launcher, *command(*arguments)], text=True, timeout=PATIENCE, check=False, **options
    )
    assert result.returncode == status, result.stderr
    return result


def messages(result):
    return [line for line in result.stderr.splitlines() if line.startswith("efv: ")]


def refusal(*arguments, status, **options):
    """The one line that a failing command prints."""
    result = run(*arguments, status=status, **options)
    assert not result.stdout
    (line,) = result.stderr.splitlines()
    assert line.startswith("efv: ")
    return line


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def rows(result):
    header, *body = csv.reader(io.StringIO(result.stdout))
    assert header == ["path", "label", "score"]
    return body


def log_likelihood(model):
    return run_json("info", model)["channels"][0]["log_likelihood"]


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def write_sets(folder, per_class, length, dimension, classes="abc", seed=0):
    """Descriptor files whose classes mix the same overlapping clusters in different shares."""
    world, draw = np.random.default_rng(1), np.random.default_rng(seed)
    centres = world.normal(size=(8, dimension)).astype(np.float32) * 4 / np.sqrt(dimension)
    for name in classes:
        shares = world.dirichlet(np.ones(len(centres)))
        (folder / name).mkdir(parents=True)
        for index in range(per_class):
            noise = draw.standard_normal((length, dimension), dtype=np.float32)
            chosen = centres[draw.choice(len(centres), length, p=shares)]
            np.save(folder / name / f"{index:04}.npy", (chosen + noise).astype(np.float32))
    return folder


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, "the run ended too early"
        assert time.monotonic() < deadline
        time.sleep(0.002)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def has_checkpoint(model, stage):
    files = Path(f"{model}.resume").glob(f"efv-checkpoint-*-{stage}*")
    return any("." not in path.name for path in files)
