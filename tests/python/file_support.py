"""Writing input files, and seeing what the library reads from them."""

import io
import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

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


def read_image(path, role="image"):
    """All that the library tells of an image, or of a mask."""
    command = [EFV.with_name("read_input"), f"--{role}", path]
    fields, _, arrays = subprocess.check_output(command).partition(b"\n")
    assert arrays, fields
    image, stream = SimpleNamespace(**json.loads(fields)), io.BytesIO(arrays)
    image.pixels, image.valid = (np.load(stream) if stream.readline() else None for _ in range(2))
    image.no_data = image.no_data and float(image.no_data)
    return image


def refusal(path):
    [message] = read_all([path])
    assert isinstance(message, str) and str(path) in message
    return message


def within_memory(limit, path):
    """What read_input writes for a file when it may allocate only `limit` bytes."""
    return subprocess.check_output(
        ["prlimit", f"--data={limit}", EFV.with_name("read_input"), path]
    )


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def noise(*shape, dtype=np.uint8):
    top = 1000 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return np.random.default_rng(0).uniform(0, top, shape).astype(dtype)
