"""Finds similar images from OpenCV's ORB descriptors, with a mixture of Bernoulli laws.

    pip install opencv-python-headless
    python examples/similar_images.py FOLDER [QUERY...]

Without a query, lists the nearest neighbours of a few images in the folder.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import efv

ENDINGS = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}


def orb_bits(path: Path) -> NDArray[np.uint8]:
    """Return 256 bits in 32 bytes for each key point. An image may have none."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise SystemExit(f"OpenCV cannot read {path}")
    _, packed = cv2.ORB_create(nfeatures=500, fastThreshold=5).detectAndCompute(grey, None)
    return np.empty((0, 32), np.uint8) if packed is None else packed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("queries", type=Path, nargs="*")
    parser.add_argument("--top", type=int, default=3, help="neighbours to list")
    options = parser.parse_args()

    paths = sorted(p for p in options.folder.rglob("[!.]*") if p.suffix.lower() in ENDINGS)
    encoder = efv.FisherVector("bernoulli", 16, packed_bits=True, cardinality=False)
    index = encoder.fit_transform([orb_bits(path) for path in paths])

    # The vectors have unit length, so a dot product is a cosine.
    queries = options.queries or paths[:: max(1, len(paths) // 5)]
    similarities = encoder.transform([orb_bits(query) for query in queries]) @ index.T
    for query, row in zip(queries, similarities, strict=True):
        print(query)
        others = [i for i in np.argsort(-row) if not paths[i].samefile(query)]
        for i in others[: options.top]:
            print(f"  {row[i]:.3f} {paths[i]}")


if __name__ == "__main__":
    main()
