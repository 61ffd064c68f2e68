"""Writing input files, and seeing what the library reads from them."""

import io
import subprocess
from pathlib import Path

import numpy as np
from python_support import EFV


def read_all(paths):
    """What the library reads from each file: an array, or a message."""
    result = subprocess.run([EFV.with_name("read_input"), *paths], capture_output=True, check=True)
    assert result.stderr == b""
    stream = io.BytesIO(result.stdout)
    return [stream.readline().decode().strip() or np.load(stream) for _ in paths]


def read(path):
    [array] = read_all([path])
    assert not isinstance(array, str), array
    return array


def refusal(path):
    [message] = read_all([path])
    assert isinstance(message, str) and str(path) in message
    return message


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def noise(*shape, dtype=np.uint8):
    top = 1000 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return np.random.default_rng(0).uniform(0, top, shape).astype(dtype)
