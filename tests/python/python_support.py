"""Where the built programs are, and small data for each family."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EFV = Path(os.environ.get("EFV", ROOT / "build" / "efv")).resolve()
ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join(
        [str(EFV.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    ),
    "PYTHONPATH": str(ROOT / "python"),
}
FAMILIES = ("gaussian", "bernoulli", "exponential", "poisson", "dirichlet", "wishart")
SMALL = {"recipe": "paper-sift", "n_components": 4, "pca": 16, "levels": 2, "samples": 5000}
SMALL_OPTIONS = ("--recipe", "paper-sift", "-k", 4, "--pca", 16, "--levels", 2, "--samples", 5000)


def run(*command, cwd=None):
    """Return a command's standard output, and show both streams if it fails."""
    words = list(map(str, command))
    result = subprocess.run(words, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, f"{words}\n{result.stdout}{result.stderr}"
    return result.stdout


def clusters(family, count=600, seed=0):
    """Rows from two clusters that are far apart, and the cluster of each."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=count)
    high = np.arange(6) % 2 == truth[:, None]
    if family == "wishart":
        readings = random.normal(size=(count, 6, 20)) * np.where(high, 3, 1)[..., None]
        return readings @ readings.transpose(0, 2, 1), truth
    counts = random.gamma(np.where(high, 20, 2))
    rows = {
        "gaussian": random.normal(np.where(high, 5, 0)),
        "bernoulli": random.random(high.shape) < np.where(high, 0.95, 0.05),
        "exponential": random.exponential(np.where(high, 100, 1)),
        "poisson": random.poisson(np.where(high, 15, 2)),
        "dirichlet": counts / counts.sum(1, keepdims=True),
    }
    return rows[family], truth


def labelled_sets(classes=3, each=8, seed=0):
    """Sets of unequal lengths, in which half the rows are shifted along their class's axis."""
    random = np.random.default_rng(seed)
    labels = np.tile(np.arange(classes), each)
    sets = [random.normal(size=(random.integers(40, 80), classes + 2)) for _ in labels]
    for rows, label in zip(sets, labels, strict=True):
        rows[::2, label] += 4
    return [rows.astype(np.float32) for rows in sets], labels
