"""The benchmark's reference, and the command that runs the experiments."""

import json
import runpy
import shutil
import sys

import numpy as np
import pytest
from python_support import EFV, FAMILIES, ROOT, run


@pytest.mark.parametrize("family", FAMILIES)
def test_the_numpy_baseline_gives_the_golden_vectors(family):
    case = dict(np.load(ROOT / "tests" / "golden" / f"{family}.npz"))
    rows, expected = case["x"][case["offsets"][-2] :], case["efv_block_final"][-1]
    if family == "bernoulli":
        rows = np.packbits(rows.astype(bool), axis=1)
    baseline = runpy.run_path(str(ROOT / "bench" / "baseline.py"))["FAMILIES"][family]
    for dtype, tolerance in (np.float64, 1e-9), (np.float32, 1e-3):
        vector = baseline(case, dtype).encode(rows, case["theta"].item())
        np.testing.assert_allclose(vector, expected, atol=tolerance)


def test_experiments_report_resume_and_keep_data_sets_apart(image_paths, tmp_path):
    for index, path in enumerate(image_paths):
        folder = tmp_path / "data" / path.parent.name / f"sample_{index % 3}"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    page = tmp_path / "accuracy.md"
    page.write_text("Before\n<!-- begin kth -->\nstale\n<!-- end kth -->\nAfter\n")

    def experiments(data):
        options = ("--only", "lbph", "--efv", EFV, "--results", tmp_path, "--docs", tmp_path)
        return run(sys.executable, "-m", "experiments", "kth", data, *options, cwd=ROOT)

    assert "lbph: started" in experiments(tmp_path / "data")
    direct = ("crossval", tmp_path / "data", "--groups", "subfolder", "--recipe", "paper-lbph")
    accuracy = json.loads(run(EFV, *direct, "--json"))["accuracy"]
    text = page.read_text()
    assert f"| LBP histogram | 71.1 | {100 * accuracy:.1f} |" in text
    assert text.startswith("Before\n") and "\nAfter\n" in text and "stale" not in text

    assert "started" not in experiments(tmp_path / "data")
    assert page.read_text() == text
    with pytest.raises(AssertionError, match="give another --results"):
        experiments(tmp_path / "data" / "wood")
