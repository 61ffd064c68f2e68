"""What the Python and command-line tests share."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

EFV = Path(os.environ.get("EFV", Path(__file__).parents[1] / "build" / "efv")).resolve()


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
