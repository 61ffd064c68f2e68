"""Generated parts for the tests of inspection: a woven texture, with faults drawn on it."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

SIDE = 96


def draw_part(random, fault=None):
    """The pixels, and the mask of the fault, which is "hole", "scratch" or None."""
    y, x = np.mgrid[:SIDE, :SIDE]
    weave = np.sin(x + random.uniform(0, 7)) + gaussian_filter(random.normal(size=x.shape), 1) * 2
    across, down = x - random.integers(16, SIDE - 16), y - random.integers(16, SIDE - 16)
    mask = {
        None: np.zeros(x.shape, bool),
        "hole": across**2 + down**2 < 36,
        "scratch": (abs(across) < 14) & (abs(down) < 2),
    }[fault]
    return np.uint8(np.where(mask, 20 if fault == "hole" else 245, 128 + 20 * weave)), mask


def write_parts(folder, counts, masks=None, seed=0, suffix=""):
    random = np.random.default_rng(seed)
    for name, count in counts.items():
        (folder / name).mkdir(parents=True)
        for index in range(count):
            pixels, mask = draw_part(random, None if name == "good" else name)
            Image.fromarray(pixels).save(folder / name / f"{index:03}.png")
            if masks and mask.any():
                (masks / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(mask).save(masks / name / f"{index:03}{suffix}.png")
    return folder
