"""What the Python and command-line tests share."""

import os
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

EFV = Path(os.environ.get("EFV", Path(__file__).parents[1] / "build" / "efv")).resolve()

# The built program is not installed beside the package onnxruntime, so it must be told.
(RUNTIME,) = Path(find_spec("onnxruntime").origin).parent.glob("capi/libonnxruntime.so.*")
os.environ |= {"EFV_ONNXRUNTIME": str(RUNTIME), "ORT_DISABLE_TELEMETRY": "1"}


def pytest_configure():
    # A shell's background jobs ignore SIGINT, and the tests that send it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The folders train/ and test/, and mixed.png."""
    folder = tmp_path_factory.mktemp("sample")
    subprocess.run([EFV.with_name("efv-sample"), folder], check=True)
    return folder


@pytest.fixture(scope="session")
def images(sample, tmp_path_factory):
    """Three classes of five images."""
    folder = tmp_path_factory.mktemp("images")
    for name in ("bricks", "pebbles", "wood"):
        (folder / name).mkdir()
        for path in sorted((sample / "train" / name).iterdir())[:5]:
            shutil.copy(path, folder / name)
    return folder
